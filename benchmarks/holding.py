"""How often a limit holds in the population, of many rules fitted on samples from it."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from nashfair import Limits, OptimalPostProcessor, Utilities
from nashfair.paper import datasets
from nashfair.scores.models import Logistic

SAMPLES = 400
FEATURES = """age education_num capital_gain capital_loss hours_per_week workclass marital_status
occupation relationship""".split()
#: Those of config/examples/adult.yaml.
UTILITIES = Utilities(
    {"granted_good": 1.15, "granted_bad": 0.95, "refused_good": 1, "refused_bad": 1},
    {"granted_good": 1.09, "granted_bad": 0.85, "refused_good": 1, "refused_bad": 1},
)
BOTH = ["race", "sex"]
#: A high income is rare, so the usual `max_risk` would leave next to no one.
SAFEST = Limits(impact_ratio=0.8, safest_first=True, max_risk=1)
#: The limits, the columns, how they are compared, the score, and the number of training rows.
TRIALS = [
    (Limits(impact_ratio=0.8), ["sex"], "each", "logistic", 5000),
    (Limits(impact_ratio=0.8, cases=10_000), ["sex"], "each", "logistic", 5000),
    (Limits(impact_ratio=0.8), BOTH, "each", "logistic", 5000),
    (Limits(impact_ratio=0.8), BOTH, "intersections", "logistic", 5000),
    (Limits(impact_ratio=0.8), BOTH, "intersections", "logistic", 30_000),
    (Limits(fpr_gap=0.05), ["sex"], "each", "logistic", 5000),
    (Limits(fpr_gap=0.05), ["sex"], "each", "miscalibrated", 5000),
    (Limits(fnr_gap=0.1), ["sex"], "each", "logistic", 5000),
    (Limits(fnr_gap=0.1), ["sex"], "each", "miscalibrated", 5000),
    (Limits(fpr_gap=0.05), BOTH, "each", "miscalibrated", 5000),
    (SAFEST, ["sex"], "each", "logistic", 5000),
    (replace(SAFEST, cases=10_000), ["sex"], "each", "logistic", 5000),
    (SAFEST, BOTH, "each", "logistic", 5000),
    (SAFEST, BOTH, "intersections", "logistic", 30_000),
]


def population(data: Path) -> pd.DataFrame:
    """Adult's White and Black people. The second score bends women's, as no line can undo."""
    adult = datasets.adult(data / "adult.data", data / "adult.test")
    adult = adult[adult["race"].isin(["White", "Black"])]
    y = (adult["income"] == ">50K").to_numpy()
    margin = Logistic().fit(adult[FEATURES], y)(adult[FEATURES])
    bent = np.where(adult["sex"] == "Female", 1.5 * margin + np.sin(1.5 * margin) + 1, margin)
    codes = {name: pd.factorize(adult[name])[0] for name in BOTH}
    codes["intersection"] = 2 * codes["race"] + codes["sex"]
    return pd.DataFrame({"y": y, "logistic": expit(margin), "miscalibrated": expit(bent), **codes})


def holds(limits: Limits, granted, good, group) -> bool:
    def rates(among):
        return np.bincount(group, granted * among) / np.bincount(group, among)

    selected = rates(np.ones(len(good)))
    return (
        selected.min() >= (limits.impact_ratio or 0) * selected.max()
        and np.ptp(rates(~good)) <= (limits.fpr_gap or 1)
        and np.ptp(rates(good)) <= (limits.fnr_gap or 1)
    )


def trial(everyone: pd.DataFrame, limits: Limits, by, compare: str, score: str, size: int):
    """The share of samples whose rule holds, the mean chance claimed, and the mean welfare."""
    rng, found = np.random.default_rng(0), []
    best = OptimalPostProcessor(limits=limits, compare=compare)
    attributes = by if compare == "each" else ["intersection"]
    for _ in range(SAMPLES):
        rows = everyone.sample(size, replace=True, random_state=rng)
        best.fit(rows[score], rows["y"], sensitive_features=rows[by], utilities=UTILITIES)
        judged = everyone
        if limits.cases:
            judged = everyone.sample(limits.cases, replace=True, random_state=rng)
        given = {"sensitive_features": judged[by], "utilities": UTILITIES}
        granted = best.predict_proba(judged[score], **given)[:, 1]
        good = judged["y"].to_numpy()
        # Twice the joint welfare, by the true outcomes.
        welfare = np.mean(granted * np.log(np.where(good, 1.15 * 1.09, 0.95 * 0.85)))
        held = all(holds(limits, granted, good, judged[name].to_numpy()) for name in attributes)
        found.append((held, best.confidence_ or 0, welfare))
    return np.mean(found, axis=0)


def main(data: Path) -> None:
    warnings.simplefilter("ignore")
    everyone = population(data)
    print(
        "\n| Limit | Groups | Score | Training rows | Holds with no margin | With 0.95 "
        "| Chance claimed | Welfare kept |\n" + "| --- " * 8 + "|"
    )
    for limits, by, compare, score, size in TRIALS:
        held, claimed, welfare = trial(everyone, limits, by, compare, score, size)
        plain = limits.on_average
        before, _, most = trial(everyone, plain, by, compare, score, size)
        asked = ", ".join(
            [
                *map(str, limits.without("max_risk").priced),
                *[f"`cases: {limits.cases}`"] * bool(limits.cases),
            ]
        )
        groups = f"{' and '.join(by)}, {compare}" if len(by) > 1 else by[0]
        shares = " | ".join(f"{share:.0%}" for share in (before, held, claimed, welfare / most))
        print(f"| {asked} | {groups} | {score} | {size:,} | {shares} |", flush=True)
