"""Several attributes in one study, and groups that are not known."""

import numpy as np
import pandas as pd
import pytest

from book import BOOK, study_of
from nashfair.messages import texts

rng = np.random.default_rng(2)
#: Both columns have the label "a", and the second a rarely granted group that is not known.
PEOPLE = BOOK.assign(region=rng.choice(["a", "c", "Not given", ""], 4000, p=[0.4, 0.4, 0.1, 0.1]))
PEOPLE.loc[PEOPLE["region"] == "c", "risk"] *= 0.7
PEOPLE.loc[PEOPLE["region"].isin(["Not given", ""]), "risk"] **= 0.5
KEYS = {"groups": ["group", "region"], "unknown": ["not given"]}


@pytest.fixture(scope="module")
def both():
    return study_of(PEOPLE, compare="both", limits={"impact_ratio": 0.9}, **KEYS)


@pytest.mark.parametrize("table", ["metrics", "intervals", "audit", "simulation"])
def test_each_table_by_group_has_every_attribute(both, table):
    groups = getattr(both, table).groupby("attribute", sort=False)["group"].agg(set)
    assert groups.index.tolist() == ["group", "region", "group & region"]
    assert groups["region"] >= {"all", "a", "c", "Not given", "(blank)"}
    assert groups["group & region"] >= {"all", "a / a", "b / (blank)"}


def test_an_attribute_has_the_figures_of_a_study_of_it_alone(both):
    alone = both.vary(groups=["region"]).audit
    found = both.audit.query("attribute == 'region'").reset_index(drop=True)
    pd.testing.assert_frame_equal(found, alone)


def test_unknown_groups_are_counted_and_set_no_ratio(both):
    rates = (PEOPLE["risk"] < 0.2).groupby(PEOPLE["region"]).mean()
    audit = both.audit.query("attribute == 'region'").set_index("group")
    assert audit["n"]["(blank)"] == (PEOPLE["region"] == "").sum()
    assert audit["selection_rate"]["Not given"] == rates["Not given"] < rates["a"] / 2
    assert audit["impact_ratio"]["all"] == pytest.approx(rates["a"] / rates["c"])
    assert audit["impact_ratio"][["Not given", "(blank)"]].isna().all()
    rows = PEOPLE["region"].isin(["Not given", ""]).sum()
    assert any(f"unknown in {rows} rows" in text for text in texts(both.messages, "caution"))


def test_a_misspelt_unknown_label_is_warned_of():
    study = study_of(PEOPLE, groups=["region"], unknown="Not givn")
    warned = texts(study.messages, "warning")[0]
    assert "no row has the group 'Not givn'. Did you mean 'Not given'" in warned


def test_the_summary_has_the_worst_attribute(both):
    ratios = both.intervals.query("metric == 'impact_ratio' and group == 'all'")
    lowest = ratios.query("grant_rate == 'own'").groupby("method")["estimate"].min()
    assert both.summary.set_index("method")["impact_ratio"].to_dict() == lowest.to_dict()


def test_the_page_tells_apart_groups_with_the_same_label(both, tmp_path):
    both.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "group: a" in page
    assert "region: a" in page
