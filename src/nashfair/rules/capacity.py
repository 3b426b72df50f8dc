"""Holding any rule to the grants and the money that there are."""

from dataclasses import replace
from typing import TypeVar

from nashfair.arrays import Floats
from nashfair.errors import InputError
from nashfair.rules.batch import Batch, Training
from nashfair.rules.limits import Limits
from nashfair.rules.rule import Rule

AnyRule = TypeVar("AnyRule", bound=Rule)

#: A rule that was fitted to a capacity can exceed it by this share, through rounding.
_SLACK = 1e-7


def amounts(batch: Batch) -> Floats:
    if batch.amount is None:
        raise InputError(
            "The limit `amount_per_case` needs each case's amount. Pass `amount` to the estimator, "
            "give a study `utilities.lending`, or limit `grant_rate` instead."
        )
    return batch.amount


def uses(training: Training, limits: Limits) -> list[tuple[Floats, float]]:
    """For each capacity, what granting each training row would use of it, and its size."""
    found = []
    if limits.grant_rate is not None:
        found.append((training.weights, limits.grant_rate))
    if limits.amount_per_case is not None:
        found.append((training.weights * amounts(training.applicants), limits.amount_per_case))
    return [(use, per_case * training.weights.sum()) for use, per_case in found]


def within_budget(rule: AnyRule, training: Training, limits: Limits) -> AnyRule:
    """The rule with any `max_risk`, and with its bar raised if its training grants do not fit."""
    if limits.max_risk is not None:
        rule = replace(rule, screen=replace(rule.screen, max_risk=limits.max_risk))
    for use, room in uses(training, limits):
        if rule.chance(training.applicants) @ use > room * (1 + _SLACK):
            rule = rule.moved(training, use * rule.passes(training.applicants), room)
    return rule
