"""Limits that hold on new cases: how often they do, and what is claimed of that."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from nashfair import Limits, OptimalPostProcessor, Utilities

REFUSED = {"refused_good": 1, "refused_bad": 1}
BANK = {"granted_good": 1.09, "granted_bad": 0.85, **REFUSED}
FOUR_FIFTHS = {"grant_rate": 0.4, "impact_ratio": 0.8}


def population(size=6000):
    """Women and the young score lower. Women's true risk also depends on the loan, unscored."""
    rng = np.random.default_rng(0)
    woman, young, loan = rng.random(size) < 0.4, rng.random(size) < 0.35, rng.uniform(0.2, 1, size)
    z = rng.normal(1.2 - 0.7 * woman - 0.6 * young, 1.2)
    true = expit(np.where(woman, 0.7 * z + 0.5 * np.sin(2 * z) + loan - 0.6, z))
    sex, age = np.where(woman, "f", "m"), np.where(young, "young", "old")
    return pd.DataFrame({"p": expit(z), "true": true, "loan": loan, "sex": sex, "age": age}).assign(
        y=rng.random(size) < true, woman=1 * woman, young=1 * young
    )


ALL = population()


def arguments(rows, by):
    loan = rows["loan"].to_numpy()
    subject = {"granted_good": 1 + 0.3 * loan, "granted_bad": 1 - 0.3 * loan, **REFUSED}
    return {"sensitive_features": rows[by], "utilities": Utilities(subject, BANK)}


def fit(limits, rows=ALL, by="sex", *, outcomes=True, weight=None, **parameters):
    best = OptimalPostProcessor(limits=Limits(**limits), **parameters)
    y = rows["y"] if outcomes else None
    return best.fit(rows["p"], y, sample_weight=weight, **arguments(rows, by))


def chances(best, rows=ALL, by="sex"):
    return best.predict_proba(rows["p"], **arguments(rows, by))[:, 1]


def ratio(granted, group):
    rates = pd.Series(granted).groupby(np.asarray(group)).mean()
    return rates.min() / rates.max()


def holds(limits, granted, group):
    def rates(among):
        return np.bincount(group, granted * among) / np.bincount(group, among)

    selected, true = rates(np.ones(len(group))), ALL["true"].to_numpy()
    return (
        selected.min() >= limits.get("impact_ratio", 0) * selected.max()
        and np.ptp(rates(1 - true)) <= limits.get("fpr_gap", 1)
        and np.ptp(rates(true)) <= limits.get("fnr_gap", 1)
    )


@pytest.mark.parametrize(
    ("limit", "by"),
    [
        ({"impact_ratio": 0.8}, ["woman"]),
        ({"impact_ratio": 0.8}, ["woman", "young"]),
        ({"fpr_gap": 0.07}, ["woman"]),
        ({"fnr_gap": 0.07}, ["woman"]),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:The chance of keeping")
@pytest.mark.slow
def test_a_limit_holds_in_the_population_as_often_as_is_claimed(limit, by):
    rng, found = np.random.default_rng(0), []
    numbers, columns = ALL.drop(columns=["sex", "age"]), by if len(by) > 1 else by[0]
    for _ in range(80):
        rows = numbers.iloc[rng.integers(len(ALL), size=4000)]
        rows = rows.assign(y=rng.random(len(rows)) < rows["true"])
        best = fit({"grant_rate": 0.4, **limit}, rows, columns, compare="each")
        granted = chances(best, ALL, columns)
        found.append((all(holds(limit, granted, ALL[name]) for name in by), best.confidence_))
    held, claimed = np.mean(found, axis=0)
    assert held >= 0.9
    assert claimed == pytest.approx(held, abs=0.05)


@pytest.mark.parametrize(("confidence", "cases"), [(0.8, None), (0.95, None), (0.95, 2000)])
def test_with_two_groups_the_margin_is_that_of_katzs_interval_for_a_ratio(confidence, cases):
    best = fit(FOUR_FIFTHS | {"confidence": confidence, "cases": cases})
    by_sex = pd.Series(chances(best)).groupby(ALL["sex"])
    r, n = by_sex.mean(), by_sex.size()
    variance = ((1 - r) / (n * r)).sum() * (1 + len(ALL) / (cases or np.inf))
    chance = stats.norm.cdf(np.log(r.min() / r.max() / 0.8) / np.sqrt(variance))
    assert chance == pytest.approx(confidence, abs=0.015)
    assert best.confidence_ == pytest.approx(confidence, abs=0.01)


def test_a_limit_with_room_to_spare_takes_no_margin():
    loose = {"grant_rate": 0.4, "impact_ratio": 0.3}
    sure, on_average = fit(loose), fit(loose | {"confidence": None})
    assert (chances(sure) == chances(on_average)).all()
    assert (sure.confidence_, on_average.confidence_) == (1, None)


def test_uneven_weights_count_as_kishs_effective_size_and_their_scale_not_at_all():
    """Each row twice, with weights 1 and 3, is worth 1.6 rows."""
    twice, weight = pd.concat([ALL, ALL]), np.repeat([1, 3], len(ALL))
    best, scaled = (fit(FOUR_FIFTHS, twice, weight=weight * k, outcomes=False) for k in (1, 50))
    assert chances(scaled) == pytest.approx(chances(best), abs=1e-6)
    r, n = pd.Series(chances(best)).groupby(ALL["sex"]).agg(["mean", "size"]).to_numpy().T
    z = np.log(r.min() / r.max() / 0.8) / np.sqrt(((1 - r) / (1.6 * n * r)).sum())
    assert z == pytest.approx(1.645, abs=0.1)


def test_a_group_too_small_for_the_confidence_is_named_and_put_in_the_middle_of_the_band():
    rows = ALL.assign(sex=ALL["sex"].mask(ALL.index < 40, "x"))
    with pytest.warns(
        UserWarning, match=r"is only \d\d%, short of `confidence: 0.95`. The group 'x'"
    ):
        best = fit(FOUR_FIFTHS, rows)
    f, m, x = pd.Series(chances(best, rows)).groupby(rows["sex"]).mean()
    assert f < x < m
    assert best.confidence_ < 0.7


def test_exact_equality_has_no_chance():
    with pytest.warns(UserWarning, match="No rule can keep `impact_ratio: 1` exactly"):
        best = fit({"impact_ratio": 1})
    assert (best.confidence_, ratio(chances(best), ALL["sex"])) == pytest.approx((0, 1))


def test_margins_that_conflict_with_another_limit_are_given_up_with_a_warning():
    limits, rows = {"no_group_worse_off": True, "impact_ratio": 0.7, "grant_rate": 0.4}, ALL[:1000]
    with pytest.raises(ValueError, match="No rule can meet"):
        fit(limits | {"impact_ratio": 0.75, "confidence": None}, rows)
    with pytest.warns(UserWarning, match="short of `confidence: 0.95`"):
        best = fit(limits, rows)
    assert best.value_ == fit(limits | {"confidence": None}, rows).value_


def test_without_outcomes_a_gap_holds_on_average_and_claims_no_chance():
    limits = {"grant_rate": 0.4, "fpr_gap": 0.02}
    best = fit(limits, outcomes=False)
    assert best.confidence_ is None
    assert best.value_ == fit(limits | {"confidence": None}, outcomes=False).value_
    assert fit(limits | FOUR_FIFTHS, outcomes=False).confidence_ is None


def test_an_intersection_that_training_lacked_gets_the_sum_of_its_groups_prices():
    by, lacked = ["sex", "age"], (ALL["woman"] & ALL["young"]) == 1
    best = pickle.loads(pickle.dumps(fit(FOUR_FIFTHS, ALL[~lacked], by, compare="each")))
    four = ALL.iloc[[0] * 4].assign(sex=[*"mfmf"], age=["old", "old", "young", "young"])
    neither, woman, young, both = best.explain(four["p"], **arguments(four, by))["price"]
    assert max(woman, young) < neither - 1e-3
    assert both == pytest.approx(woman + young - neither, abs=1e-8)
    with pytest.raises(ValueError, match=r"Unseen group \('x', 'old'\)"):
        chances(best, four.assign(sex="x"), by)
    with pytest.raises(ValueError, match=r"Unseen group \('f', 'young'\)"):
        chances(fit(FOUR_FIFTHS, ALL[~lacked], by), four, by)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"confidence": 95}, r"`confidence` must be a chance .* not 95\. Write 95% as 0\.95"),
        ({"confidence": 1}, "`confidence` must be a chance above 0 and below 1"),
        ({"confidence": False}, "or null for limits that hold on average"),
        ({"cases": 0.5}, "`cases` must be a whole number of 1 or more"),
        ({"cases": 100, "confidence": None}, "`cases` has no effect while `confidence` is null"),
        ({"bad_grant_share": 6}, r"`bad_grant_share` must be a share .* Write 6% as 0\.06"),
    ],
)
def test_a_value_that_cannot_apply_names_its_key_and_the_remedy(limits, message):
    with pytest.raises(ValueError, match=message):
        Limits(**limits)


def test_an_unknown_way_to_compare_is_refused():
    with pytest.raises(ValueError, match=r"Unknown compare 'eahc'\. Did you mean 'each'"):
        fit(FOUR_FIFTHS, compare="eahc")
