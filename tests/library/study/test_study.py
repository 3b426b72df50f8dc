"""`Study`: its sources, its parts and its errors."""

import hashlib
import html
import re

import pandas as pd
import pytest
import yaml

from book import BOOK, KEYS, study_of
from nashfair import Limits, Study, load_rule
from nashfair.config.description import RESULTS
from nashfair.errors import InputError
from nashfair.study import sources, steps

TABLE = BOOK.head(1200).round(3)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def calls(monkeypatch):
    """The costly steps, by name, in the order in which they are taken."""
    taken = []

    def watch(module, name):
        step = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: taken.append(name) or step(*given))

    watch(sources, "read_table")
    for name in ("read_cases", "value_cases", "score_split", "try_methods", "judge"):
        watch(steps, name)
    return taken


@pytest.mark.slow
def test_a_frame_a_file_and_a_config_give_the_same_study_on_any_cores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("book.csv", index=False)
    keys = {
        "splits": 2,
        "apply_to": "book.csv",
        "what_if": {"free": {"limits": {"grant_rate": None}}},
    }
    keys |= {"limits": {"grant_rate": 0.3, "impact_ratio": 0.8, "safest_first": True}}
    config = {"studies": {"study": KEYS | keys | {"table": "book.csv"}}}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
    study_of(tmp_path.joinpath("book.csv").relative_to(tmp_path), **keys).save("file")
    Study.from_config("c.yaml", "study").save("config", cores=2)
    written = files(tmp_path / "file")
    assert written == files(tmp_path / "config")

    limits = Limits(grant_rate=0.3, impact_ratio=0.8, safest_first=True)
    study = Study(
        TABLE.set_axis(TABLE.index * 2), **KEYS | keys | {"limits": limits, "apply_to": TABLE}
    )
    tables = [name for name in written if name.endswith(".csv")]
    assert len(tables) >= 10
    for name in tables:
        found = getattr(study, name.removesuffix(".csv"))
        numbers = found.select_dtypes("number")
        expected = pd.read_csv(tmp_path / "file" / name)
        assert list(found) == list(expected)
        pd.testing.assert_frame_equal(numbers, expected[list(numbers)], check_dtype=False, obj=name)
    study.rule.save("rule.json")
    decided = load_rule("rule.json").decide(TABLE)["decision"]
    assert decided.tolist() == study.decisions["decision"].tolist()


def test_parts_are_worked_out_on_first_use_and_kept(calls):
    study = study_of(TABLE, splits=2)
    assert sorted(calls) == ["read_cases", "read_table", "value_cases"]
    first = study.summary
    first["method"] = "spoilt"
    assert study.summary["method"][0] == "baseline"
    assert sorted(calls[3:]) == ["judge", *["score_split"] * 2, *["try_methods"] * 2]


@pytest.mark.parametrize(
    ("changes", "again"),
    [
        ({"limits": {"grant_rate": 0.2}}, []),
        ({"utilities": {"lending": {"harm": 0.5}}}, ["value_cases"]),
        ({"test_share": 0.5}, ["score_split"]),
        ({"where": "income > 30"}, ["read_cases", "score_split", "value_cases"]),
        ({"table": TABLE.tail(900)}, ["read_cases", "read_table", "score_split", "value_cases"]),
    ],
)
def test_a_varied_study_is_the_study_anew_and_shares_what_it_can(calls, changes, again):
    study = study_of(TABLE)
    before = study.summary
    calls.clear()
    found = study.vary(**changes).summary
    assert sorted(calls) == sorted([*again, "judge", "try_methods"])
    assert found.equals(study_of(**{"table": TABLE} | changes).summary)
    assert not found.equals(before)


def test_a_later_change_to_the_frame_does_not_reach_the_study():
    table = TABLE.copy()
    study = study_of(table)
    table["paid"] = 1 - table["paid"]
    assert study.vary(where="risk < 2").summary.equals(study_of(TABLE).summary)


def test_a_report_has_the_checksum_of_the_file_as_it_was_read(tmp_path):
    TABLE.to_csv(file := tmp_path / "book.csv", index=False)
    study, read = study_of(file), hashlib.sha256(file.read_bytes()).hexdigest()
    TABLE[:10].to_csv(file, index=False)
    assert read in study.html()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"grups": ["a"]}, "Unknown key `(studies.s.)?grups`. Did you mean 'groups'"),
        ({"limits": {"grant_rate": 30}}, r"limits`: The limit `grant_rate` .* 30% as 0\.3"),
        ({"splits": 0}, "splits`: 0 is less than the minimum of 1"),
        ({"features": ["risk"], "method": "baseline"}, "has no use for `features`"),
        ({"refused_risk": [4, 1]}, r"`refused_risk` has its highest value first. Write \[1, 4\]"),
        ({"refused_risk": [0, 4]}, "`refused_risk` must be a number above 0.* 1 trusts the score"),
        ({"refused_risk": -1}, "`refused_risk` must be a number above 0"),
        ({"refused_risk": [1, 2, 4]}, "`refused_risk` must be .* not \\[1"),
        ({"limits": {"grant_rate": "now"}}, "grant_rate`, 'now': Give a number, or `today`"),
        ({"limits": {"impact_ratio": "today"}}, "impact_ratio`: 'today' is not of type"),
        ({"groups": ["grop"]}, "has no column 'grop'. Did you mean 'group'"),
        ({"test": "lost.csv"}, "test`: there is no file lost.csv"),
        ({"what_if": {"odd": {"limit": {}}}}, r"(?s)what_if\.odd`.*Did you mean 'limits'"),
    ],
)
def test_arguments_get_the_errors_of_a_config_file(tmp_path, keys, message):
    TABLE.to_csv(table := tmp_path / "book.csv", index=False)
    config = {"studies": {"s": KEYS | keys | {"table": str(table)}}}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
    with pytest.raises(InputError, match=message):
        Study(TABLE, **KEYS | keys)
    with pytest.raises(InputError, match=message):
        Study.from_config(tmp_path / "c.yaml", "s")


def test_what_a_study_lacks_is_named_with_the_key_to_add(tmp_path):
    study = study_of(TABLE)
    for part, key in {"limits": "limits", "what_if": "what_if", "decisions": "apply_to"}.items():
        with pytest.raises(InputError, match=f"has no {part}.csv. Add `{key}`"):
            getattr(study, part)
    with pytest.raises(InputError, match="Give a table as a pandas DataFrame or a path"):
        study_of(object())
    (tmp_path / "c.yaml").write_text("seed: 1")
    with pytest.raises(InputError, match=r"has no study 'compass'\. Did you mean 'compas'"):
        Study.from_config(tmp_path / "c.yaml", "compass")


def test_a_notebook_shows_the_first_screen_in_a_frame():
    shown = study_of(TABLE, name="<b>loans")._repr_html_()
    page = html.unescape(re.fullmatch(r'<iframe [^<>]* srcdoc="([^<>"]*)"></iframe>', shown)[1])
    assert "&lt;b&gt;loans" in page
    assert 'id="answer"' in page
    assert 'id="assumptions"' not in page


def test_a_save_that_fails_replaces_nothing(tmp_path, monkeypatch):
    study = study_of(TABLE)
    others = [name for name in RESULTS if name not in ("summary.csv", "rule.json")]
    (tmp_path / "summary.csv").write_text("earlier")

    def refuse(_):
        raise InputError("The rule can't be stored.")

    monkeypatch.setattr("nashfair.study.study.as_bytes", refuse)
    with pytest.raises(InputError, match="can't be stored"):
        study.save(tmp_path, progress=lambda *_: None, without=others)
    assert files(tmp_path) == {"summary.csv": b"earlier"}
