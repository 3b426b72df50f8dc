"""Run a shard of replicates in each world, under the terms that were settled."""

from collections import defaultdict
from typing import Any

from support.job import Job, run

from nashfair.paper.bargaining import measures
from nashfair.paper.bargaining.loan_book import LoanBook
from nashfair.simulation.engine import simulate_each
from nashfair.simulation.lenders import Lender, NashLender
from nashfair.welfare.settings import NashSettings
from support.bargaining import problem_of
from support.kept import load, save
from support.simulating import pool_of, scenario_of


def main(job: Job) -> None:
    settings, settled = job.params.settings, load(job.input.terms)
    margin = load(job.input.classifier)["margin"][load(job.input.applicants)["test"]["rows"]]
    population, default = load(job.input.population), settings["worlds"][0]
    kept: dict[str, Any] = {"outcomes": defaultdict(dict), "loans": defaultdict(dict)}
    for world in settings["worlds"]:
        name = world["name"]
        setting = population, pool_of(margin, world), scenario_of(world), settings["seed"]
        for policy, lender in lenders(settled, name, settings).items():
            book = LoanBook(problem_of(world).rates)
            [trace] = simulate_each([lender], *setting, keep=measures.METRICS, watch=book)
            seen = trace.metrics, book, population.income
            kept["outcomes"][name][policy] = measures.outcomes(*seen, settings["groups"])
            kept["loans"][name][policy] = measures.loans(*seen)
    bargain, svm = settled["agreements"][default["name"]]["bargain"], settled["plans"]["bystander"]
    people = margin[population.people], population.income
    save(kept | {"prospects": measures.prospects(bargain.lender, svm, *people)}, job.output[0])


def lenders(settled: dict[str, Any], world: str, settings: dict[str, Any]) -> dict[str, Lender]:
    """The SVM and those agreed on. The first world has the other policies too."""
    nash, plans = NashSettings(**settings["nwp"]), settled["plans"]
    agreed = {name: each.lender for name, each in settled["agreements"][world].items()}
    others = {
        "nwp": NashLender(nash),
        "lookahead": plans["lookahead"].at(nash.adjustable().institution_weight),
        "most_income": plans["most_income"],
    }
    return {
        "svm": Lender(nash),
        **agreed,
        **(others if world == settings["worlds"][0]["name"] else {}),
    }


if __name__ == "__main__":
    run(main)
