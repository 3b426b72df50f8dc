"""`reweighted`: its time and welfare beside fairlearn's, and how often its limit holds."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ErrorRate, ExponentiatedGradient
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.holding import FEATURES, UTILITIES
from nashfair import Limits
from nashfair.paper import datasets
from nashfair.rules.batch import Batch, Inputs, Training
from nashfair.rules.methods import fit_rule
from nashfair.rules.settings import Settings
from nashfair.scores.models import Logistic
from nashfair.scores.scale import Scale
from nashfair.scores.scorer import GivenScore, Scorer, fit_scorer
from nashfair.welfare.stakes import Cells, GivenStakes

ROWS, INPUTS, SAMPLES = 20_000, 20, 100
STAKES = GivenStakes(
    *(
        Cells(**{k: np.array(float(v)) for k, v in side.items()})
        for side in (UTILITIES.subject, UTILITIES.institution)
    ),
    1,
)
#: The joint welfare of a grant that turns out well, and of one that turns out badly.
GAIN, LOSS = np.log([1.15 * 1.09, 0.95 * 0.85]) / 2


def batch_of(scorer: Scorer, inputs: pd.DataFrame, group, score=None) -> Batch:
    scores = scorer(inputs) if score is None else scorer.scale.read(score)
    return Batch(*scores, group, STAKES, points=scorer.points(inputs))


def fitted(scorer: Scorer, batch: Batch, good, limits: Limits):
    known, inputs = np.ones(len(good), dtype=bool), Inputs(scorer.model.names)
    training = Training(batch, known, good, ["0", "1"], 0.5, inputs=inputs)
    return fit_rule("reweighted", training, Settings(limits=limits))


def ratio(granted, group) -> float:
    rates = np.bincount(group, granted) / np.bincount(group)
    return rates.min() / rates.max()


def welfare(granted, good) -> float:
    return 1000 * np.mean(granted * np.where(good, GAIN, LOSS))


def draw(rows: int, seed: int):
    """Five of the inputs are lower in the second group, each by another amount."""
    rng = np.random.default_rng(seed)
    group, inputs = rng.integers(2, size=rows), rng.normal(size=(rows, INPUTS))
    inputs[:, :5] -= np.outer(group, np.linspace(0.2, 1, 5))
    good = rng.random(rows) < expit(inputs @ np.linspace(0.5, 0.1, INPUTS) + 0.5)
    return pd.DataFrame(inputs).add_prefix("x"), good, group


def contest() -> None:
    """Both sides train their model, fit their rule and decide. Neither reads the group for that."""
    (inputs, good, group), (new, new_good, new_group) = draw(ROWS, 0), draw(5 * ROWS, 1)

    def trained():
        return fit_scorer(Scale("margin"), inputs, good, GivenScore(), Logistic())

    def ours(scorer: Scorer, score):
        rule = fitted(
            scorer, batch_of(scorer, inputs, group, score), good, Limits(impact_ratio=0.8)
        )
        return rule.chance(batch_of(scorer, new, 0 * new_group))

    def theirs(aim: float):
        # Its bound is on a group's rate against everyone's, and the groups are of one size.
        parity = DemographicParity(ratio_bound=2 * aim / (1 + aim))
        costs = ErrorRate(costs={"fp": -LOSS / GAIN, "fn": 1})
        peer = ExponentiatedGradient(LogisticRegression(), parity, objective=costs)
        return peer.fit(inputs, 1 * good, sensitive_features=group).predict(new, random_state=0)

    def measured(name: str, work) -> float:
        times = []
        for _ in range(3):
            start, granted = time.process_time(), work()
            times.append(time.process_time() - start)
        found = f"{ratio(granted, new_group):.3f} | {welfare(granted, new_good):.2f}"
        print(f"| {name} | {min(times):.2f} s | {found} |", flush=True)
        return min(times)

    print("\n| Rule | CPU time | Impact ratio | Joint welfare × 1,000 |\n" + "| --- " * 4 + "|")
    score = trained()
    own = measured("`reweighted`, with training its score", lambda: ours(*trained()))
    measured("`reweighted`, given the score", lambda: ours(*score))
    aim = ratio(ours(*score), new_group)
    faster = measured("`ExponentiatedGradient`", lambda: theirs(aim)) / own
    missed = " (MISSED)" * (faster < 1)
    print(f"\nThe peer's time over ours is {faster:.1f}, and the target is at least 1{missed}.")


def holding(data: Path) -> None:
    """Adult's White and Black people are the population, and rules are fitted on samples of it."""
    adult = datasets.adult(data / "adult.data", data / "adult.test")
    adult = adult[adult["race"].isin(["White", "Black"])]
    good = (adult["income"] == ">50K").to_numpy()
    scorer = Scorer(Logistic().fit(adult[FEATURES], good), Scale("margin"))
    scorer, _ = fit_scorer(scorer.scale, adult[FEATURES], good, scorer.model)
    print(
        "\n| Four-fifths by | Training rows | Holds on average | With 0.95 | Chance claimed "
        "| Welfare kept |\n" + "| --- " * 6 + "|"
    )
    for by, size in ("sex", 5000), ("sex", 20_000), ("race", 20_000):
        everyone, found = batch_of(scorer, adult[FEATURES], pd.factorize(adult[by])[0]), []
        for rows in np.random.default_rng(0).integers(len(adult), size=(SAMPLES, size)):
            sample, limits = everyone.take(rows), Limits(impact_ratio=0.8)
            rules = [
                fitted(scorer, sample, good[rows], replace(limits, confidence=c))
                for c in (None, 0.95)
            ]
            granted = [rule.chance(everyone) for rule in rules]
            held = [ratio(each, everyone.group) >= 0.8 for each in granted]
            found.append([*held, rules[1].assurance.chance, *(welfare(d, good) for d in granted)])
        *shares, most, kept = np.mean(found, axis=0)
        cells = " | ".join(f"{share:.0%}" for share in (*shares, kept / most))
        print(f"| {by} | {size:,} | {cells} |", flush=True)


def main(data: Path, rows: list[str]) -> None:
    with threadpool_limits(1):
        if "reweighted" in rows:
            contest()
        if "reweighted_holding" in rows:
            holding(data)
