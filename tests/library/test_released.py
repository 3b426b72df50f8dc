"""What users stored with an earlier release still opens, and gives what it gave."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from helpers import ROOT

STORED = (ROOT / "tests/released/format1/estimators.pkl").read_bytes()


@pytest.mark.parametrize("name", ["nwp", "blind", "balanced", "margin"])
def test_a_pickled_nwp_explains_every_case_as_it_did(name):
    stored = pickle.loads(STORED)[name]
    post, said = stored["estimator"], pd.DataFrame(stored["said"])
    for each in (post, pickle.loads(pickle.dumps(post))):
        pd.testing.assert_frame_equal(each.explain(stored["X"], **stored["given"]), said)
        assert each.predict(stored["X"], **stored["given"]).tolist() == said["decision"].tolist()
    assert post.group_weights_ == stored["learnt"]["group_weights_"]
    assert post.uses_standing_ == ("standing" in stored["given"])
    scores = post.classifier_.scale.read(post.classifier_.score(stored["X"]))
    assert scores.probability.tolist() == pytest.approx(said["probability"].tolist())
    assert clone(post).get_params().keys() == post.get_params().keys()


def test_a_pickled_pleiss_mixes_at_the_rates_that_it_learnt():
    stored = pickle.loads(STORED)["pleiss"]
    pleiss, learnt = stored["estimator"], stored["learnt"]
    assert max(learnt["mix_rates_"].values()) > 0.05
    for group, rate in learnt["mix_rates_"].items():
        mixed = pleiss.predict_proba([0.01] * 10_000, sensitive_features=[group] * 10_000)[:, 1]
        assert np.isin(mixed, [0.01, learnt["base_rates_"][group]]).all()
        assert (mixed != 0.01).mean() == pytest.approx(rate, abs=0.02)
