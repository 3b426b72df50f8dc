"""The peers' side of each contest. Converting rows to a peer's own input type is off the clock."""

import numpy as np
import oxonfair
import pandas as pd
from aif360.algorithms.postprocessing import CalibratedEqOddsPostprocessing
from aif360.datasets import BinaryLabelDataset
from error_parity import RelaxedThresholdOptimizer
from fairlearn import metrics
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score

from benchmarks.work import Rows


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
    data = oxonfair.DataDict(rows.y, np.column_stack([1 - rows.p, rows.p]), rows.group)

    def work():
        peer = oxonfair.FairPredictor(lambda scores: scores.copy(), data)
        peer.fit(oxonfair.group_metrics.accuracy, oxonfair.group_metrics.equalized_odds_max, gap)
        return np.asarray(peer.predict(data))

    return work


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
