"""How good a score is: against scikit-learn, SciPy and plain sums, and what stays hidden."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from book import BOOK, study_of
from nashfair.measures.ranking import Forecast, Quality
from nashfair.measures.record import Record
from nashfair.rules.batch import Attribute
from nashfair.study import steps


def measured(p, good, cell=None, samples=(slice(None),), least=0, **columns):
    cell = np.zeros(len(p), dtype=int) if cell is None else cell
    n = cell.max() + 1
    groups = Attribute("g", list("abcd")[:n], np.arange(n), np.zeros(n, dtype=bool))
    columns = {"has_outcome": np.ones(len(p), dtype=bool)} | columns
    record = Record(cell=cell, attributes=[groups], good=good & columns["has_outcome"], **columns)
    quality = Quality(record)
    for rows in samples:
        quality.add(record.take(rows, is_sample=True), Forecast(p[rows], p[rows]))
    return quality.figures(least).set_index("group"), quality.tenths(least)


def cases(n, seed=0):
    rng = np.random.default_rng(seed)
    p = rng.uniform(0.2, 1, n)
    return p, rng.random(n) < p, rng


@pytest.mark.parametrize("decimals", [1, 9])
def test_figures_are_those_of_scikit_learn_and_scipy_with_ties_weights_and_splits(decimals):
    p, good, rng = cases(900)
    p, cell, weight = p.round(decimals), rng.integers(0, 3, 900), rng.integers(1, 5, 900)
    known, samples = rng.random(900) < 0.8, rng.random((3, 900)) < 0.5
    figures, _ = measured(p, good, cell, samples, weight=weight / 2.5, has_outcome=known)
    for group, among in {"all": known, "b": known & (cell == 1)}.items():
        each = [np.flatnonzero(among & rows).repeat(weight[among & rows]) for rows in samples]
        areas = [
            roc_auc_score(good[among & s], p[among & s], sample_weight=weight[among & s])
            for s in samples
        ]
        ks = [ks_2samp(p[k][good[k]], p[k][~good[k]], method="asymp").statistic for k in each]
        pooled = np.concatenate(each)
        assert figures.loc[
            group, ["gini", "ks", "predicted", "observed"]
        ].tolist() == pytest.approx(
            [2 * np.mean(areas) - 1, np.mean(ks), 1 - p[pooled].mean(), 1 - good[pooled].mean()]
        )


def test_a_persons_repeated_rows_and_repeated_splits_do_not_narrow_the_interval():
    p, good, rng = cases(300)
    cell, person = rng.integers(0, 2, 300), np.arange(300).repeat(3)
    thrice, _ = measured(p[person], good[person], cell[person], [slice(None)] * 2, person=person)
    pd.testing.assert_frame_equal(thrice, measured(p, good, cell)[0])


def test_tenths_are_each_groups_own_from_the_safest():
    p, good, _ = cases(400)
    cell = np.arange(400) % 2
    _, tenths = measured(p, good, cell)
    for group, rows in {"all": cell >= 0, "b": cell == 1}.items():
        table = pd.DataFrame({"predicted": 1 - p[rows], "observed": ~good[rows]})
        expected = table.groupby(pd.qcut(table["predicted"], 10, labels=False) + 1).mean()
        shown = tenths[tenths["group"] == group].set_index("tenth")[["predicted", "observed"]]
        pd.testing.assert_frame_equal(shown, expected, check_names=False)


def test_a_tenth_of_few_people_is_neither_shown_nor_left_to_be_worked_out():
    p, good, _ = cases(200)
    assert measured(p[:40], good[:40], samples=[slice(None)] * 3)[1].empty
    assert measured(np.sort(p), good, person=np.arange(200) // 5)[1].empty
    tied = np.repeat([0.9, 0.7, 0.5, 0.3], [100, 60, 37, 3])
    assert measured(tied, good)[1]["predicted"].tolist() == pytest.approx([0.1, 0.3])


def test_small_groups_have_no_figures_and_hidden_people_are_in_no_total():
    p, good, _ = cases(445)
    cell = np.repeat([0, 1, 2, 3], [385, 40, 18, 2])
    figures, tenths = measured(p, good, cell, least=20)
    assert figures.loc[["c", "d"]].drop(columns="attribute").isna().all(axis=None)
    assert figures.loc["b", ["gini", "gini_low"]].isna().tolist() == [False, True]
    assert figures.loc["all", "observed"] == pytest.approx(1 - good[:443].mean())
    assert set(tenths["group"]) == {"all", "a"}


def test_a_study_ranks_by_the_users_own_score_and_says_whom_the_figures_cover():
    book = BOOK.assign(points=(800 - 400 * BOOK["risk"]).round())
    book["paid"] = book["paid"].where(book["points"] >= 700)
    score = {"column": "points", "kind": "rank", "higher_is": "better", "cutoff": 700}
    study, later = study_of(book[:2000], test=book[2000:], score=score), book[2000:].dropna()
    row = study.score.iloc[0]
    assert (row["score"], row["attribute"], row["group"]) == ("today", "group", "all")
    assert row["gini"] == pytest.approx(2 * roc_auc_score(later["paid"], later["points"]) - 1)
    assert row["observed"] == pytest.approx(1 - later["paid"].mean())
    assert "Only approved cases have outcomes, so these figures cover those alone" in study.html()


def test_a_study_measures_its_model_and_the_reweighted_score():
    keys = {"features": ["risk", "amount"], "methods": ["reweighted"], "method": "reweighted"}
    study = study_of(score=None, limits={"grant_rate": 0.5, "impact_ratio": 0.9}, **keys)
    split, rule = steps.splits(study._work).first, steps.trial(study._work, 0).rules["reweighted"]
    everyone = study.score.query("group == 'all'").set_index("score")
    scores = {"model": split.testing.probability, "reweighted": rule.probability(split.testing)}
    for name, p in scores.items():
        assert everyone["gini"][name] == pytest.approx(2 * roc_auc_score(split.sample.good, p) - 1)
        assert everyone["predicted"][name] == pytest.approx(1 - p.mean())
    assert everyone["gini"].nunique() == 2
    assert "The reweighted score</b>" in study.html()
