"""A world of the bargaining extension, from its part of a job's settings."""

from dataclasses import replace
from typing import Any

from nashfair.simulation.bargaining.problem import Problem
from nashfair.simulation.world import Scenario
from support.simulating import scenario_of


def bargaining_scenario(world: dict[str, Any]) -> Scenario:
    """Unlike the paper's, it heeds `simulation.bargain`."""
    bargain = world["bargain"]
    return replace(
        scenario_of(world), price_response=bargain["price_response"], rival=bargain["rival"]
    )


def problem_of(world: dict[str, Any]) -> Problem:
    scenario = bargaining_scenario(world)
    return Problem.of(scenario, world["requests"]["mean"], world["bargain"]["rates"])
