"""Fitting the two equalized-odds policies for the simulation."""

import logging
from collections.abc import Sequence

from scipy.special import ndtr

from nashfair.arrays import Floats, Ints
from nashfair.policies.hardt import HardtRule, fit_hardt
from nashfair.policies.pleiss import Cost, PleissRule, fit_pleiss
from nashfair.randomness import Stream

logger = logging.getLogger(__name__)


def fit_comparators(
    margin: Floats, group: Ints, names: Sequence[str], outcome_noise: float, cost: Cost, seed: int
) -> dict[str, PleissRule | HardtRule]:
    """Fit on training rows' margins, with p and outcomes made as the simulation makes them."""
    p = ndtr(margin / outcome_noise)
    good = Stream.TRAINING_OUTCOMES.generator(seed).normal(margin, outcome_noise) > 0
    pleiss = fit_pleiss(p, good, group, names, cost, None)
    if shortfall := pleiss.shortfall(names):
        logger.warning(shortfall)
    return {"calibrated_eq_odds": pleiss, "eq_odds": fit_hardt(p, good, group, names, None)}
