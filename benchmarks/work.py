"""The rows that every contestant gets, and our side of each contest."""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from nashfair import (
    CalibratedEqualizedOdds,
    Limits,
    NashWelfarePostProcessor,
    OptimalPostProcessor,
    Utilities,
)
from nashfair.bundle import workflow_root
from nashfair.cases.cases import read_cases, value_cases
from nashfair.cases.columns import Columns, Outcome
from nashfair.cases.utilities import LoanColumns, StudyUtilities
from nashfair.measures.resampling import Resamples, bootstrap
from nashfair.paper import datasets
from nashfair.paper.applicants import Incomes, applicants, features, high_income, sample_with_labels
from nashfair.scores.models import Svm
from nashfair.scores.scale import Scale
from nashfair.simulation.engine import simulate
from nashfair.simulation.lenders import NashLender
from nashfair.simulation.population import Pool
from nashfair.simulation.world import Scenario, World
from nashfair.study.drawing import score_split
from nashfair.study.splits import Split
from nashfair.tables.source import Source
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings

TERMS = Lending(interest=0.3, loss=0.5, gain=0.5, harm=0.15)
#: Both bind. Without the second the impact ratio is 0.82, so the four-fifths rule would be idle.
#: The peers take no margin for new cases.
LIMITS = Limits(grant_rate=0.3, impact_ratio=0.9, confidence=None)
#: One for each way in which the solver works.
MIXES = [
    Limits(grant_rate=0.3, impact_ratio=0.9),
    Limits(grant_rate=0.3, impact_ratio=0.9, profit_share=0.95),
    Limits(amount_per_case=40, no_group_worse_off=True),
    Limits(grant_rate=0.3, fpr_gap=0.02),
    Limits(fpr_gap=0.03, fnr_gap=0.03),
]


@dataclass
class Rows:
    p: np.ndarray
    y: np.ndarray
    group: np.ndarray
    income: np.ndarray
    amount: np.ndarray

    @classmethod
    def draw(cls, count: int, groups: int = 2) -> "Rows":
        """Three in ten have lower scores. Further groups split both kinds of people evenly."""
        rng = np.random.default_rng(0)
        group = (rng.random(count) < 0.3).astype(int)
        p = rng.beta(np.where(group, 2, 2.4), 2)
        income = rng.uniform(100, 1000, count)
        amount = income * rng.uniform(0.1, 0.5, count)
        y = (rng.random(count) < p).astype(int)
        return cls(p, y, group + 2 * rng.integers(groups // 2, size=count), income, amount)

    @property
    def stakes(self):
        return TERMS.stakes(self.amount, self.income, np.full(len(self.p), 550.0), 1)


def nwp(rows: Rows, *, balanced: bool = False):
    """Fit and predict, with all eight utilities given for each row and checked on the clock."""
    stakes = rows.stakes

    def work():
        utilities = Utilities(stakes.subject._asdict(), stakes.institution._asdict())
        given = {"sensitive_features": rows.group, "utilities": utilities}
        post = NashWelfarePostProcessor(balanced=balanced).fit(rows.p, rows.y, **given)
        return post.predict(rows.p, **given)

    return work


def optimal(rows: Rows):
    """As `nwp`, under LIMITS and with p taken as given. Gives the value and the decisions."""
    stakes = rows.stakes

    def work():
        utilities = Utilities(stakes.subject._asdict(), stakes.institution._asdict())
        given = {"sensitive_features": rows.group, "utilities": utilities}
        best = OptimalPostProcessor(limits=LIMITS, random_state=0).fit(rows.p, None, **given)
        return best.value_, best.predict(rows.p, **given)

    return work


def optimal_fit(rows: Rows, limits: Limits):
    """The fit alone, with the outcomes."""
    utilities = Utilities(rows.stakes.subject._asdict(), rows.stakes.institution._asdict())
    given = {"sensitive_features": rows.group, "utilities": utilities, "amount": rows.amount}
    return lambda: OptimalPostProcessor(limits=limits).fit(rows.p, rows.y, **given)


def pleiss(rows: Rows):
    def work():
        fitted = CalibratedEqualizedOdds(random_state=0)
        fitted.fit(rows.p, rows.y, sensitive_features=rows.group)
        fitted.predict(rows.p, sensitive_features=rows.group)
        return list(fitted.unclipped_mix_rates_.values())

    return work


def group_metrics(rows: Rows, folder: Path, resamples: int):
    """The report's own bootstrap, of all its metrics, with every row a test row."""
    pd.DataFrame(vars(rows)).to_parquet(folder / "rows.parquet")
    columns = Columns(Outcome("y", (1,)), ("group",), score="p", scale=Scale("probability"))
    cases = read_cases(Source(str(folder / "rows.parquet")), columns)
    utilities = StudyUtilities(LoanColumns("amount", "income", *astuple(TERMS)))
    valued = value_cases(cases, utilities)
    scored = score_split(cases, 0, np.zeros(len(cases), dtype=bool), None)

    def work():
        split = Split(cases, scored, valued)
        weights = Resamples(cases, 1 * cases.has_outcome, resamples, 0)
        return bootstrap(weights, [(split.record, {"baseline": rows.p >= 0.5})])

    return work


def simulation(data: Path, replicates: int):
    """The paper's simulation on Adult under NWP, with the default config."""
    config = yaml.safe_load((workflow_root() / "config/config.yaml").read_text("utf-8"))
    world, adult = config["simulation"], datasets.adult(data / "adult.data", data / "adult.test")
    seen, train = features(adult, world["features"]), (adult["part"] == "train").to_numpy()
    svm = Svm(**config["svm"]).fit(seen[train], high_income(adult)[train])
    rows, group, label = applicants(adult, "test", world["groups"])
    margin = svm(seen.iloc[rows])

    incomes = Incomes(**world["incomes"])
    population = sample_with_labels(group, label, 100, incomes, range(replicates), 0)
    pool = Pool(margin, margin, np.array(0.3), np.array(np.inf))
    scenario = Scenario(6, 1, 1, 0.1, (0.01, 1), 1, 1000, TERMS)
    return lambda: simulate(NashLender(NashSettings()), World(population, pool, scenario, 0))


def random_numbers(decisions: int):
    """The floor: two normals a decision, from one stream into one cache-sized buffer."""
    rng, buffer = np.random.default_rng(0), np.empty(20_000)

    def work():
        for _ in range(2 * decisions // len(buffer)):
            rng.standard_normal(out=buffer)

    return work
