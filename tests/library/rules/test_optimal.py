"""The best rule under limits: its traps, its reasons and its errors."""

import json
from dataclasses import replace

import numpy as np
import pytest
from highspy import Highs

from nashfair import Limits, OptimalPostProcessor, Utilities
from nashfair.rules.forms import from_data, to_data
from nashfair.rules.optimal.rule import OptimalRule

REFUSED = {"refused_good": 1, "refused_bad": 1}
BANK = {"granted_good": 1.09, "granted_bad": 0.85, **REFUSED}
rng = np.random.default_rng(0)
GROUP = rng.choice(["a", "b"], 3000, p=[0.7, 0.3])
P = rng.beta(np.where(GROUP == "a", 5, 2), 2)
SIZE = rng.uniform(0.05, 1, 3000)


def utilities(size=SIZE):
    return Utilities(
        {"granted_good": 1 + 0.3 * size, "granted_bad": 1 - 0.3 * size, **REFUSED}, BANK
    )


def fitted(p=P, size=SIZE, **limits):
    best = OptimalPostProcessor(limits=Limits(**limits), random_state=0)
    return best.fit(p, sensitive_features=GROUP, utilities=utilities(size))


def chances(best, p=P, group=GROUP, size=SIZE):
    return best.predict_proba(p, sensitive_features=group, utilities=utilities(size))[:, 1]


@pytest.mark.parametrize("limits", [{}, {"impact_ratio": 0.5}, {"no_group_worse_off": True}])
def test_a_group_whose_rows_all_deserve_a_grant_does_not_grant_any_new_case(limits):
    safe = 0.9 + P / 10
    best = fitted(safe, **limits)
    assert (chances(best, safe) == 1).all()
    assert chances(best, [0.01, 0.01], ["a", "b"], 0.5).tolist() == [0, 0]
    hopeless = fitted(P / 10, **limits)
    assert chances(hopeless, [0.99, 0.99], ["a", "b"], 0.5).tolist() == [1, 1]


@pytest.mark.parametrize("size", [SIZE, 0.5])
def test_rounding_the_rule_to_12_digits_changes_no_decision(size):
    best = fitted(size=size, fpr_gap=0, fnr_gap=0)
    before = chances(best, size=size)
    text = json.dumps(to_data(best.rule_))
    rounded = from_data(
        json.loads(text, parse_float=lambda x: float(f"{float(x):.12g}")), OptimalRule
    )
    best.policy_ = replace(best.policy_, rule=rounded)
    assert chances(best, size=size) == pytest.approx(before, abs=1e-9)
    for cases in (P, 1 - P):
        rates = [before[g == GROUP] @ cases[g == GROUP] / cases[g == GROUP].sum() for g in "ab"]
        assert rates[0] == pytest.approx(rates[1], abs=1e-7)


def test_a_better_score_never_hurts_where_the_prices_fall_with_it():
    best = fitted(fpr_gap=0, fnr_gap=0)
    size, p = (
        grid.ravel() for grid in np.meshgrid(np.linspace(0.05, 1, 20), np.linspace(0, 1, 50))
    )
    falling = 0
    for columns, group in zip(best.rule_.columns, "ab", strict=True):
        chance = chances(best, p, [group] * len(p), size).reshape(50, 20)
        assert (np.diff(chance, axis=0) >= 0).all()
        slopes = [np.log(1.09 / 0.85), np.log(1.015 / 0.985), 0, 0, 1]  # of the smallest loan
        falling += (columns @ slopes < 0).sum()
    assert falling


def test_a_conflict_names_the_limits_that_it_needs_and_no_others():
    with pytest.raises(ValueError, match="No rule can meet") as error:
        fitted(
            grant_rate=0.3, impact_ratio=1, fpr_gap=0.9, no_group_worse_off=True, profit_share=0.5
        )
    assert str(error.value) == (
        "No rule can meet the limits `impact_ratio: 1`, `no_group_worse_off: true` together. "
        "Loosen or drop one of them."
    )


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (
            {"grant_rate": 30},
            r"`grant_rate` must be a share from 0 to 1, not 30\. Write 30% as 0\.3",
        ),
        ({"impact_ratio": "80%"}, "`impact_ratio` must be a share"),
        ({"fpr_gap": np.nan}, "`fpr_gap` must be a share"),
        ({"profit_share": True}, "`profit_share` must be a share"),
        ({"amount_per_case": -1}, "`amount_per_case` must be 0 or more"),
        ({"no_group_worse_off": "yes"}, "must be true or false"),
        ({"amount_per_case": 5}, "`amount_per_case` needs each case's amount. Pass `amount`"),
    ],
)
def test_a_limit_that_cannot_be_used_names_its_key_and_the_remedy(limits, message):
    with pytest.raises(ValueError, match=message):
        fitted(**limits)


def test_each_decision_has_its_reason_and_the_probability_that_it_needed():
    """Stakes of e and 1/e make v = 2p − 1 with a price of 0.5, and v = p / 5 for the third case."""
    e = np.e
    cells = {"granted_good": [e, e, e**0.2, e], "granted_bad": [1 / e, 1 / e, 1, 1 / e], **REFUSED}
    given, p = {"utilities": Utilities(cells, cells)}, [0.75, 0.9, 0.99, 0.6]
    best = OptimalPostProcessor(limits=Limits(grant_rate=0.375), random_state=0).fit(p, **given)
    assert (best.value_, best.bound_) == pytest.approx([(0.8 + 0.5 / 2) / 4] * 2)
    assert best.prices_ == pytest.approx({"grant_rate": 0.5})
    found = best.explain(p, **given)
    assert found["grant_chance"].tolist() == pytest.approx([0.5, 1, 0, 0])
    assert found["required_probability"].tolist() == pytest.approx(
        [0.75, 0.75, np.nan, 0.75], nan_ok=True
    )
    assert found["reason"][0].endswith("by lot: it is at the margin")
    assert found["reason"][2] == "refused: its stakes are too small at any probability"
    assert found["reason"][3] == "refused: its probability is below the one required"


def test_a_small_group_is_left_out_of_the_group_limits_with_a_warning():
    group = np.where(np.arange(3000) < 5, "few", GROUP)
    best = OptimalPostProcessor(limits=Limits(impact_ratio=1))
    with pytest.warns(UserWarning, match="do not cover 'few'"):
        best.fit(P, sensitive_features=group, utilities=utilities())
    few = ["few"] * 3000
    assert (chances(best, group=few) == chances(fitted())).all()


def test_a_fit_can_come_between_other_runs_of_highs_on_more_threads():
    other = Highs()
    other.silent()
    other.setOptionValue("threads", 3)
    other.addVar(0, 1)
    try:
        assert other.run().name == "kOk"
        assert chances(fitted(grant_rate=0.3, fpr_gap=0.01)).mean() <= 0.3 + 1e-9
        assert other.run().name == "kOk"
    finally:
        Highs.resetGlobalScheduler(True)
