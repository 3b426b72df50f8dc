"""The peers' side of each contest. Converting rows to a peer's own input type is off the clock."""

import numpy as np
import oxonfair
import pandas as pd
from aif360.algorithms.postprocessing import CalibratedEqOddsPostprocessing
from aif360.datasets import BinaryLabelDataset
from error_parity import RelaxedThresholdOptimizer
from fairlearn import metrics
from fairlearn.postprocessing import ThresholdOptimizer
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score

from benchmarks.work import LIMITS, Rows


def fairlearn(rows: Rows):
    score, identity = rows.p[:, None], LinearRegression().fit([[0], [1]], [0, 1])

    def work():
        peer = ThresholdOptimizer(estimator=identity, constraints="equalized_odds", prefit=True)
        peer.fit(score, rows.y, sensitive_features=rows.group)
        return peer.predict(score, sensitive_features=rows.group, random_state=0)

    return work


def error_parity(rows: Rows):
    def work():
        peer = RelaxedThresholdOptimizer(predictor=lambda p: p, tolerance=0.0)
        peer.fit(rows.p, rows.y, group=rows.group)
        return peer(rows.p, group=rows.group)

    return work


def oxon(rows: Rows, gap: float):
    return _oxon(rows, oxonfair.group_metrics.equalized_odds_max, gap)


def oxon_impact(rows: Rows, ratio: float):
    return _oxon(rows, oxonfair.group_metrics.disparate_impact, ratio)


def _oxon(rows: Rows, measure, limit: float):
    data = oxonfair.DataDict(rows.y, np.column_stack([1 - rows.p, rows.p]), rows.group)

    def work():
        peer = oxonfair.FairPredictor(lambda scores: scores.copy(), data)
        peer.fit(oxonfair.group_metrics.accuracy, measure, limit)
        return np.asarray(peer.predict(data))

    return work


def programme(rows: Rows):
    """The problem of `work.optimal`, with a variable for each row, and t. Gives its value."""
    stakes, count, sizes = rows.stakes, len(rows.p), np.bincount(rows.group)
    v = (stakes.institution_gains.expected(rows.p) + stakes.subject_gains.expected(rows.p)) / 2
    grants = sparse.csr_array((np.ones(count), (rows.group, np.arange(count))))
    constraints = sparse.block_array(
        [
            [np.ones((1, count)), None],
            [grants, -sizes[:, None]],
            [-grants, LIMITS.impact_ratio * sizes[:, None]],
        ],
        format="csc",
    )
    most = np.r_[LIMITS.grant_rate * count, np.zeros(2 * len(sizes))]
    how = {"bounds": (0, 1), "method": "highs-ipm", "options": {"presolve": False}}
    return lambda: -linprog(np.r_[-v, 0], constraints, most, **how).fun / count


def aif360(rows: Rows):
    frame = pd.DataFrame({"group": rows.group, "y": rows.y})
    truth = BinaryLabelDataset(df=frame, label_names=["y"], protected_attribute_names=["group"])
    scored = truth.copy(deepcopy=True)
    scored.scores = rows.p[:, None]

    def work():
        peer = CalibratedEqOddsPostprocessing([{"group": 0}], [{"group": 1}], "weighted", seed=0)
        peer.fit(truth, scored).predict(scored)
        return [peer.unpriv_mix_rate, peer.priv_mix_rate]

    return work


def metric_frame(rows: Rows, resamples: int):
    measured = {
        "accuracy": accuracy_score,
        "selection_rate": metrics.selection_rate,
        "fpr": metrics.false_positive_rate,
        "fnr": metrics.false_negative_rate,
    }
    return lambda: metrics.MetricFrame(
        metrics=measured,
        y_true=rows.y,
        y_pred=(rows.p >= 0.5).astype(int),
        sensitive_features=rows.group,
        n_boot=resamples,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
