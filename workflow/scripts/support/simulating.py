"""A shard of the paper's simulation, from a job's inputs and settings."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from support.job import Job

import numpy as np

from nashfair.arrays import Floats, Ints
from nashfair.simulation.engine import simulate_each
from nashfair.simulation.lenders import Lender, NashLender, RuleLender
from nashfair.simulation.population import Pool
from nashfair.simulation.world import Scenario
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings
from support.kept import load


def lenders(job: Job, nash: NashSettings) -> dict[str, Lender]:
    """The paper's four policies."""
    comparators = load(job.input.comparators).items()
    fixed = {name: RuleLender(nash, rule) for name, rule in comparators}
    return {"svm": Lender(nash), "nwp": NashLender(nash), **fixed}


def scenario_of(settings: Mapping[str, Any]) -> Scenario:
    """The world is the paper's, unless the settings have `bargain`."""
    requests, market = settings["requests"], settings.get("bargain", {})
    return Scenario(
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


def pool_of(margin: Floats, settings: Mapping[str, Any]) -> Pool:
    request = np.array(settings["requests"]["mean"])
    return Pool(margin, margin, request, ceiling=np.array(np.inf))


def traces(
    job: Job, policies: Mapping[str, Lender], keep: Collection[str] | None = None
) -> Iterator[tuple[str, dict[str, Floats], Ints]]:
    """Each policy's metrics, all of them or those to `keep`, and its histograms."""
    settings = job.params.settings
    margin = load(job.input.classifier)["margin"][load(job.input.applicants)["test"]["rows"]]
    pool, scenario = pool_of(margin, settings), scenario_of(settings)
    population, seed = load(job.input.population), settings["seed"]
    found = simulate_each(list(policies.values()), population, pool, scenario, seed, keep=keep)
    for name, trace in zip(policies, found, strict=True):
        yield name, *trace
