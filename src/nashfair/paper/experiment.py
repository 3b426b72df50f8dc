"""The paper's lending experiment: its world and its policies, from the config's settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.rules.rule import Rule
from nashfair.simulation.applications import Applications
from nashfair.simulation.engine import Keep, Trace, simulate_each
from nashfair.simulation.lenders import Lender, NashLender, RuleLender
from nashfair.simulation.population import Pool, Population
from nashfair.simulation.world import Scenario, World
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings

_TRADED = ("profit", "welfare", "group_welfare", "income_ratio")


def world_of(
    settings: Mapping[str, Any], population: Population, margin: Floats, seed: int
) -> World:
    """The paper's world, unless the settings have `bargain`. `margin` is for all of Adult."""
    requests, market = settings["requests"], settings.get("bargain", {})
    scenario = Scenario(
        epochs=settings["epochs"],
        feedback=settings["feedback"],
        outcome_noise=settings["outcome_noise"],
        request_spread=requests["spread"],
        request_bounds=(requests["lowest"], requests["highest"]),
        lend_fraction=settings["lend_fraction"],
        standing_unit=settings["standing_unit"],
        lending=Lending(**settings["lending"]),
        **{key: market[key] for key in ("price_response", "rival") if key in market},
    )
    pool = Pool(margin, margin, np.array(requests["mean"]), ceiling=np.array(np.inf))
    return World(population, pool, scenario, seed)


def run(world: World, lenders: Mapping[str, Lender], keep: Keep = None) -> dict[str, Trace]:
    return dict(zip(lenders, simulate_each(lenders.values(), world, keep), strict=True))


class BorrowersLender(Lender):
    """Grants whenever the borrower expects to gain."""

    def approve(self, asked: Applications, lot: Floats) -> Bools:
        return asked.stakes.subject_gains.expected(asked.probability) >= 0


def simulate_policies(
    world: World, comparators: Mapping[str, Rule], settings: Mapping[str, Any]
) -> dict[str, Trace]:
    """The paper's four policies or, if the settings have `points`, the trade-off over those."""
    nash = NashSettings(**settings["nwp"])
    fixed = {name: RuleLender(nash, rule) for name, rule in comparators.items()}
    if "points" not in settings:
        return run(world, {"svm": Lender(nash), "nwp": NashLender(nash), **fixed})
    points = (NashSettings(**point["nwp"]) for point in settings["points"])
    grid = {f"nwp {each.institution_weight} {each.strength}": NashLender(each) for each in points}
    lenders = {"svm": Lender(nash), **fixed, "borrower": BorrowersLender(nash), **grid}
    return run(world, lenders, keep=_TRADED)
