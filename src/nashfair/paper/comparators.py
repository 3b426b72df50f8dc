"""Fitting the two equalized-odds policies for the paper's simulation."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from scipy.special import ndtr
from sklearn.base import BaseEstimator

from nashfair.arrays import Floats, Ints
from nashfair.randomness import Stream
from nashfair.rules.batch import Batch, Training
from nashfair.rules.hardt import HardtRule
from nashfair.rules.pleiss import fit_pleiss
from nashfair.rules.rule import Rule
from nashfair.rules.settings import Cost, Settings

logger = logging.getLogger(__name__)


def fit_comparators(
    margin: Floats, group: Ints, names: Sequence[str], outcome_noise: float, cost: Cost, seed: int
) -> dict[str, Rule]:
    """Fit on training rows' margins, with p and outcomes made as the simulation makes them."""
    batch = Batch(ndtr(margin / outcome_noise), np.tanh(margin), margin, group)
    good = Stream.TRAINING_OUTCOMES.generator(seed).normal(margin, outcome_noise) > 0
    training = Training(batch, np.ones_like(good), good, names, boundary=0.5)
    pleiss = fit_pleiss(training, Settings(cost=cost))
    if shortfall := pleiss.shortfall(names):
        logger.warning(shortfall)
    return {"calibrated_eq_odds": pleiss, "eq_odds": _fairlearns(training)}


class _GivenScore(BaseEstimator):
    def fit(self, X: Floats, y: Any) -> "_GivenScore":
        self.fitted_ = True
        return self

    def predict(self, X: Floats) -> Floats:
        return X[:, 0]


def _fairlearns(training: Training) -> HardtRule:
    batch = training.batch
    optimizer = ThresholdOptimizer(
        estimator=_GivenScore(), constraints="equalized_odds", predict_method="predict"
    ).fit(batch.probability[:, None], training.good.astype(int), sensitive_features=batch.group)
    by_group = optimizer.interpolated_thresholder_.interpolation_dict
    fitted = [by_group[g] for g in range(len(training.groups))]
    return HardtRule(
        floor=np.array([g.p_ignore * g.prediction_constant for g in fitted]),
        thresholds=np.array([(g.operation0.threshold, g.operation1.threshold) for g in fitted]).T,
        steps=np.array([((1 - g.p_ignore) * g.p0, (1 - g.p_ignore) * g.p1) for g in fitted]).T,
    )
