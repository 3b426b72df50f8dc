"""A shard of the paper's simulation, from a job's inputs and settings."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from nashfair.arrays import Floats, Ints
from nashfair.simulation.engine import simulate
from nashfair.simulation.epoch import Scenario
from nashfair.simulation.lenders import Lender
from nashfair.simulation.population import Pool
from nashfair.tables.files import load
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings
from support.job import Job


def lenders(job: Job) -> dict[str, Lender]:
    nash = NashSettings(**job.params.settings["nwp"])
    rules = {"svm": "baseline", "nwp": "nwp", **load(job.input.comparators)}
    return {name: Lender(rule, nash) for name, rule in rules.items()}


def traces(
    job: Job, policies: Mapping[str, Lender], keep: Collection[str] | None = None
) -> Iterator[tuple[str, dict[str, Floats], Ints]]:
    """Each policy's metrics, all of them or those to `keep`, and its histograms."""
    settings, requests = job.params.settings, job.params.settings["requests"]
    scenario = Scenario(
        epochs=settings["epochs"],
        feedback=settings["feedback"],
        outcome_noise=settings["outcome_noise"],
        request_spread=requests["spread"],
        request_bounds=(requests["lowest"], requests["highest"]),
        lend_fraction=settings["lend_fraction"],
        standing_unit=settings["standing_unit"],
        lending=Lending(**settings["lending"]),
    )
    margin = load(job.input.classifier)["margin"][load(job.input.applicants)["test"]["rows"]]
    pool = Pool(margin, margin, request=np.array(requests["mean"]), ceiling=np.array(np.inf))
    population = load(job.input.population)
    for name, lender in policies.items():
        metrics, histograms = simulate(lender, population, pool, scenario, settings["seed"])
        yield name, {metric: metrics[metric] for metric in keep or metrics}, histograms
