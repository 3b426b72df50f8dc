"""The two pages in Chromium: on a phone, by keyboard and on paper."""

import base64
import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from book import BOOK
from nashfair import Study

CHROMIUM = shutil.which("chromium")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not CHROMIUM and "NASHFAIR_REQUIRE_CHROMIUM" not in os.environ,
        reason="chromium is not on the PATH",
    ),
]

PHONE, LAPTOP = 390, 1280
#: A4's 210 mm less the pages' margins, in pixels.
PAPER = int((210 - 2 * 12) / 25.4 * 96)

UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "chromium is not on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def show(request, browser, tmp_path):
    """`show(name, width)` opens a copy of the page that has no other file beside it."""
    context = browser.new_context(offline=True)

    def file(name):
        if name == "index":
            return request.getfixturevalue("replication").folder / "results/index.html"
        if name == "audit":
            decision = {"column": "paid", "granted": 1}
            Study(BOOK, decision=decision, groups=["group"]).report(page := tmp_path / "a/a.html")
            return page
        return request.getfixturevalue("guide") / "results/studies/loans/report.html"

    def opened(name, width):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(f"file://{shutil.copy(file(name), tmp_path)}")
        return page

    yield opened
    context.close()


both_pages = pytest.mark.parametrize("name", ["index", "report"])


@both_pages
def test_on_a_phone_only_tables_scroll_and_a_rows_name_stays_and_covers_nothing(show, name):
    page = show(name, PHONE)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    moved = page.evaluate("""[...document.querySelectorAll('table')].flatMap(table => {
        const box = table.parentElement;
        box.scrollTo(box.scrollWidth, box.scrollHeight);
        const row = table.rows[table.rows.length - 1];
        const [frame, head, first, last] = [box, table.tHead, row.cells[0], row.lastElementChild]
            .map(each => each.getBoundingClientRect());
        const offsets = [first.left - frame.left, last.right - frame.right, head.top - frame.top];
        return box.scrollLeft ? [[offsets, last.top - first.bottom]] : [];
    })""")
    assert moved
    for offsets, below_the_name in moved:
        assert offsets == pytest.approx([0, 0, 0], abs=1)
        assert below_the_name >= 0


@both_pages
@pytest.mark.parametrize("width", [PHONE, 801])  # the least width for each of the two drawings
def test_figure_text_is_ten_pixels_high_and_inside_its_figure(show, name, width):
    page = show(name, width)
    page.evaluate(UNFOLD)
    images = page.evaluate("""[...document.images].map(
        image => [image.alt, image.currentSrc, image.naturalWidth && image.width])""")
    assert len(images) >= 2
    for alt, source, shown in images:
        assert alt
        assert shown, alt
        drawing = base64.b64decode(source.partition(",")[2]).decode()
        smallest, cut = page.evaluate(
            """([drawing, width]) => {
                const parsed = new DOMParser().parseFromString(drawing, 'image/svg+xml');
                const svg = document.body.appendChild(parsed.documentElement);
                svg.style = `width: ${width}px; height: auto`;
                const frame = svg.getBoundingClientRect();
                const texts = [...svg.querySelectorAll('text')];
                const size = text => parseFloat(getComputedStyle(text).fontSize)
                    * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b);
                const outside = text => {
                    const box = text.getBoundingClientRect();
                    return Math.max(frame.left - box.left, box.right - frame.right,
                        frame.top - box.top, box.bottom - frame.bottom) > 2;
                };
                const cut = texts.filter(outside).map(text => text.textContent);
                return [Math.min(...texts.map(size)), cut];
            }""",
            [drawing, shown],
        )
        assert 10 <= smallest < 20, alt
        assert cut == [], alt


@both_pages
def test_tab_reaches_every_link_fold_and_table_in_order_and_shows_where_it_is(show, name):
    page = show(name, PHONE)
    page.evaluate(UNFOLD)
    stops = page.evaluate_handle("""[...document.querySelectorAll(
        'a, summary, :checked, :has(> table)')].filter(each => each.checkVisibility())""")
    page.evaluate(
        """stops => {
            window.visited = [];
            addEventListener('focusin', ({target}) => {
                const {outlineStyle, outlineWidth} = getComputedStyle(target);
                const outlined = outlineStyle != 'none' && parseFloat(outlineWidth) >= 2;
                const name = target.ariaLabel || target.innerText;
                visited.push([stops.indexOf(target), outlined, Boolean(name)]);
            });
        }""",
        stops,
    )
    count = stops.evaluate("stops => stops.length")
    assert count >= 4
    for _ in range(count):
        page.keyboard.press("Tab")
    assert page.evaluate("visited") == [[place, True, True] for place in range(count)]


@both_pages
def test_on_a4_no_column_is_cut_and_folded_sections_print(show, name):
    page = show(name, PAPER)
    folded = "[...document.querySelectorAll('.fold, details > :not(summary)')]"
    hidden = f"{folded}.filter(each => !each.checkVisibility()).length"
    assert page.evaluate(hidden) > 0
    page.emulate_media(media="print")
    assert page.evaluate(hidden) == 0
    assert not page.locator("details > :not(summary)").count()  # older browsers can't print those
    edges = page.evaluate("""[...document.querySelectorAll('th, td, img, pre')].map(
        each => each.getBoundingClientRect().left + each.scrollWidth)""")
    assert PAPER - 20 < max(edges) <= PAPER + 1


def test_the_whole_answer_is_on_a_laptops_first_screen(show):
    box = show("report", LAPTOP).locator("#answer").bounding_box()
    assert box["y"] + box["height"] <= 800
    assert box["x"] + box["width"] <= LAPTOP


def test_arrow_keys_move_through_the_choices_which_on_paper_are_one_table(show):
    page = show("report", LAPTOP)
    assert not page.locator("script").count()
    panel, on_paper = page.locator(".panel:visible"), page.locator(".on-paper")
    assert "at most 30%" in panel.inner_text()
    before = panel.locator("table").inner_text()
    page.focus("input:checked")
    page.keyboard.press("ArrowRight")
    assert "at most 35%" in panel.inner_text()
    assert panel.locator("table").inner_text() != before
    assert not on_paper.is_visible()
    page.emulate_media(media="print")
    assert not panel.count()
    assert on_paper.locator("tbody tr:not(.group):visible").count() == page.locator("input").count()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH")
def test_a_printed_page_is_numbered_and_has_no_header_or_footer_of_the_browsers(show):
    pdf = show("report", PAPER).pdf(format="A4", display_header_footer=True)
    text = subprocess.check_output(["pdftotext", "-", "-"], input=pdf).decode()
    sheets = text.split("\f")[:-1]
    for number, sheet in enumerate(sheets, start=1):
        assert f"Page {number} of {len(sheets)}" in sheet
    assert "file://" not in text
    assert text.count("Who gains and who loses") == 1


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH")
def test_a_printed_audit_has_one_number_on_each_sheet(show):
    pdf = show("audit", PAPER).pdf(format="A4", display_header_footer=True)
    text = subprocess.check_output(["pdftotext", "-", "-"], input=pdf).decode()
    sheets = text.split("\f")[:-1]
    numbers = [sheet.count(f"{k} of {len(sheets)}\n") for k, sheet in enumerate(sheets, start=1)]
    assert set(numbers) == {1}
    assert "file://" not in text


def test_the_guides_report_takes_few_sheets(show):
    assert len(re.findall(rb"/Type /Page\b", show("report", PAPER).pdf(format="A4"))) <= 10
