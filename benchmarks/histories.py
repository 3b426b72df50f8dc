"""How often a verdict is false, on histories whose hidden outcomes are known.

A table with every outcome is the population. A past policy refuses some of it, and a history is a
sample without their outcomes. The truth is what the fitted rule would earn on the population.
"""

import runpy
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair import Study
from nashfair.bundle import workflow_root
from nashfair.paper import datasets
from nashfair.scores.models import Logistic

SEEDS, ROWS, APPROVED = 35, 6000, 0.7
POLICIES = ["same columns", "more columns", "noise"]


class Book(NamedTuple):
    #: With the outcome as `good`.
    table: pd.DataFrame
    #: The columns that the study has, and those that only a past policy may read.
    seen: list[str]
    unseen: list[str]


def books(data: Path) -> Iterator[tuple[str, Book]]:
    """Adult has no loans. Its rarer outcome, a high income, stands in for a default."""
    adult = datasets.adult(data / "adult.data", data / "adult.test")
    seen, unseen = ["age", "hours_per_week", "education_num", "workclass"], ["occupation"]
    yield "Adult", Book(adult.assign(good=adult["income"] != ">50K"), seen, unseen)
    examples = runpy.run_path(str(workflow_root() / "config/examples/make_lending.py"))
    made = examples["applications"](40_000, np.random.default_rng(0))
    made["good"] = made["status"] == "repaid"
    yield "Synthetic", Book(made, ["income", "debt_ratio"], ["late_payments"])
    if (path := workflow_root() / "data/credit_data.csv").exists():
        yield "Credit", credit(path)


def credit(path: Path) -> Book:
    table = pd.read_csv(path).dropna()
    seen = "Seniority Home Time Expenses Income Assets Debt Amount Price".split()
    return Book(table.assign(good=table["Status"] == "good"), seen, ["Records", "Job"])


def approved(book: Book, policy: str, rng: np.random.Generator) -> np.ndarray:
    inputs = book.table[book.seen + book.unseen * (policy == "more columns")]
    merit = Logistic().fit(inputs, book.table["good"].to_numpy())(inputs)
    noise = {"same columns": 0.3, "more columns": 0.3, "noise": 1}[policy]
    merit = merit + rng.normal(0, noise * merit.std(), len(merit))
    return merit > np.quantile(merit, 1 - APPROVED)


def history(book: Book, policy: str, seed: int) -> Iterator[dict]:
    """What each way of judging says, beside the truth."""
    rng = np.random.default_rng(seed)
    people = book.table[book.seen].reset_index(drop=True)
    people = people.assign(good=1.0 * book.table["good"].to_numpy(), everyone="everyone")
    people["today"] = 1 * approved(book, policy, rng)
    # A loan of 1 breaks even where today's refusals begin, at about the usual rate of default.
    interest = round(0.6 * (1 / people["good"].mean() - 1) * 1.3, 2)
    profit = np.where(people["good"], interest, -0.6)

    def sample(rows: int) -> pd.DataFrame:
        return people.sample(rows, replace=True, random_state=rng, ignore_index=True)

    past = sample(ROWS)
    terms = {"amount": 1, "income": 10, "interest": interest, "loss": 0.6, "gain": 0.5, "harm": 0.3}
    study = Study(
        past.assign(good=past["good"].where(past["today"] == 1)),
        decision={"column": "today", "granted": 1},
        outcome={"column": "good", "good": 1},
        groups=["everyone"],
        features=book.seen,
        utilities={"lending": terms},
        limits={"grant_rate": "today"},
        methods=["nwp_optimal"],
        resamples=400,
    )
    for way, each in {"Trusting the score": study.vary(refused_risk=1), "The range": study}.items():
        [own] = each.summary.query("best").to_dict("records")
        decided = each.rule.decide(people.drop(columns="today"))["decision"]
        truth = np.mean((decided - people["today"]) * profit)
        low, high = own["profit_change_low"], own["profit_change_high"]
        yield {"way": way, "verdict": own["verdict"], "low": low, "high": high, "truth": truth}

    if np.isfinite(own["pilot_loans"]):
        swap_ins = study.swaps.query("today < proposed")["share"].item()
        later = sample(min(int(own["pilot_loans"] / swap_ins), 200_000))
        log = study.rule.decide(later.drop(columns="good"), pilot=1)
        log["good"] = later["good"].where(log["decision"] == 1)
        [read] = study.rule.monitor(log).query("check == 'pilot'").to_dict("records")
        ends = {"low": read["low"], "high": read["high"], "truth": truth}
        yield {"way": "A pilot, counted", "verdict": read["status"]} | ends


def histories(named: dict[str, Book], seeds: int = SEEDS) -> pd.DataFrame:
    warnings.simplefilter("ignore")
    found = pd.DataFrame(
        row | {"book": name, "policy": policy}
        for name, book in named.items()
        for policy in POLICIES
        for seed in range(seeds)
        for row in history(book, policy, seed)
    )
    adopts, rejects = (found["verdict"].isin(k) for k in (["adopt"], ["trade-off", "do not adopt"]))
    counts = {
        "Histories": 1,
        "Truly better": found["truth"] > 0,
        "Says `adopt`": adopts,
        "Falsely": adopts & (found["truth"] <= 0),
        "Says it is worse": rejects,
        "Wrongly": rejects & (found["truth"] > 0),
        "Interval holds the truth": found["truth"].between(found["low"], found["high"]),
    }
    return pd.DataFrame(counts).set_index([found[key] for key in ("way", "book", "policy")])


def main(data: Path) -> None:
    found = histories(dict(books(data)))
    for by in (["way", "book", "policy"], ["way"]):
        print(f"\n{found.groupby(by, sort=False).sum().reset_index().to_markdown(index=False)}")
