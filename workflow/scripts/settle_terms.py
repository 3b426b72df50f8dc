"""Solve each world's plans, and choose Nash's terms on populations drawn from adult.data."""

from itertools import product
from typing import Any

from support.job import Job, run

from nashfair.paper.bargaining.agreement import Candidate, Terms, agree, training_seed
from nashfair.paper.bargaining.lenders import (
    FlatLender,
    Planner,
    bystander,
    lookahead,
    most_income,
)
from nashfair.simulation.population import Incomes, sample_with_labels
from nashfair.welfare.settings import NashSettings
from support.bargaining import problem_of
from support.kept import load, save
from support.simulating import pool_of, scenario_of


def main(job: Job) -> None:
    settings, train = job.params.settings, load(job.input.applicants)["train"]
    margin, seed = (
        load(job.input.classifier)["margin"][train["rows"]],
        training_seed(settings["seed"]),
    )
    sample = settings["population"], Incomes(**settings["incomes"]), range(settings["populations"])
    population = sample_with_labels(train["group"], train["high_income"], *sample, seed)
    agreements, default = {}, settings["worlds"][0]
    for world in settings["worlds"]:
        families = {"bargain": planners(world, world["epochs"], settings)}
        if world is default:
            families |= {"one_epoch": planners(world, 1, settings), "flat": flat(world, settings)}
        setting = population, pool_of(margin, world), scenario_of(world), seed
        agreements[world["name"]] = {name: agree(each, *setting) for name, each in families.items()}
    solving = problem_of(default), default["epochs"], settings["steps"]
    plans = {plan.__name__: plan(*solving) for plan in (lookahead, most_income, bystander)}
    save({"agreements": agreements, "plans": plans}, job.output[0])


def planners(world: dict[str, Any], horizon: int, settings: dict[str, Any]) -> list[Candidate]:
    planner = Planner.solving(problem_of(world), horizon, settings["steps"])
    return [Candidate(Terms(w), planner.at(w)) for w in sorted(settings["institution_weights"])]


def flat(world: dict[str, Any], settings: dict[str, Any]) -> list[Candidate]:
    rates = [world["lending"]["interest"] + markup for markup in settings["markups"]]
    return [
        Candidate(Terms(rate=rate, cutoff=cutoff), FlatLender(NashSettings(), rate, cutoff))
        for rate, cutoff in product(rates, settings["cutoffs"])
    ]


if __name__ == "__main__":
    run(main)
