"""Write docs/report.png, the first screen of a report. It needs Chromium.

./run nashfair report config/examples/credit.yaml
./run python docs/make_picture.py results/studies/credit/report.html
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright


def main(report: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(report.resolve().as_uri())
        bottom = page.locator("#answer").evaluate("each => each.getBoundingClientRect().bottom")
        clip = {"x": 0, "y": 0, "width": 1280, "height": bottom}
        picture = page.screenshot(clip=clip, full_page=True)
    few_colours = Image.open(io.BytesIO(picture)).quantize(64, Image.Quantize.FASTOCTREE)
    few_colours.save(Path(__file__).with_name("report.png"), optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
