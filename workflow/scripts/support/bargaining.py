"""A person's problem in a world of the bargaining extension, from that world's settings."""

from typing import Any

from nashfair.paper.bargaining.problem import Problem
from support.simulating import scenario_of


def problem_of(world: dict[str, Any]) -> Problem:
    return Problem.of(scenario_of(world), world["requests"]["mean"], world["bargain"]["rates"])
