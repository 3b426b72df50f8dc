"""Write ffcd557/. Run it with the Python of a checkout of that commit, and with no other.

PYTHONPATH=tests python -m released.make_ffcd557
"""

import gzip
import json
import pickle
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from nashfair import (
    CalibratedEqualizedOdds,
    Limits,
    NashWelfarePostProcessor,
    OptimalPostProcessor,
    Study,
    Utilities,
    load_rule,
)
from released.make_format1 import Margin
from released.subclass import OwnPostProcessor

FOLDER = Path(__file__).with_name("ffcd557")
REFUSED = {"refused_good": 1, "refused_bad": 1}
TABLES = ["summary", "metrics", "intervals", "limits", "audit", "reasons", "decisions"]


def estimators():
    rng = np.random.default_rng(0)
    p, standing = rng.uniform(0.02, 0.98, 40).round(1), rng.uniform(1, 5, 40).round(1)
    y, ids = rng.random(40) < p, list(range(40))
    utilities = Utilities(
        {"granted_good": 1 + 1 / standing, "granted_bad": 0.8, **REFUSED},
        {"granted_good": 1.09, "granted_bad": 0.85, **REFUSED},
    )
    groups = {"sex": rng.choice(["f", "m"], 40).tolist(), "old": [0, 1] * 20}
    stakes, sex = {"utilities": utilities}, {"sensitive_features": groups["sex"]}
    both, margin = stakes | {"sensitive_features": groups}, {"estimator": Margin(), "prefit": True}
    fair = Limits(grant_rate=0.4, impact_ratio=0.9, fpr_gap=0.1, confidence=None)
    sure = Limits(impact_ratio=0.6, confidence=0.8, cases=500)
    budget = Limits(amount_per_case=1, profit_share=0.9, bad_grant_share=0.2)
    nwp, best, pleiss = NashWelfarePostProcessor, OptimalPostProcessor, CalibratedEqualizedOdds
    for name, estimator, X, outcomes, given in [
        ("nwp", nwp(epochs=2, cutoff=np.float32(0.6)), p, y, both | {"standing": standing}),
        ("blind", nwp(group_blind=True, reading="deltas"), p, y, stakes),
        ("balanced", nwp(balanced=True), p, y, both),
        ("margin", nwp(**margin, cutoff=0.3), p[:, None], y, both),
        ("subclass", OwnPostProcessor(strength=0.8), p, y, both),
        ("free", best(aversion=2, random_state=0), p, None, stakes),
        ("fair", best(limits=fair, small_group=0, random_state=1), p, y, stakes | sex),
        ("sure", best(limits=sure, small_group=0, random_state=1), p, y, stakes | sex),
        ("budget", best(**margin, limits=budget), p[:, None], y, stakes | {"amount": standing}),
        ("pleiss", pleiss("fnr", cutoff=0.6, random_state=2), p, y, sex),
    ]:
        estimator.fit(X, outcomes, **given)
        given = given | {"case_id": ids}
        said = {"decision": estimator.predict(X, **given).tolist()}
        if name != "pleiss":
            said = estimator.explain(X, **given).to_dict("list")
        learnt = {k: v for k, v in vars(estimator).items() if k.endswith("_")}
        del learnt["policy_"], learnt["estimator_"]
        yield name, {"estimator": estimator, "X": X, "given": given, "said": said, "learnt": learnt}
    yield "unfitted", {"estimator": best(limits=fair), "limits": fair}


def book(rows, seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 70, rows)
    risk = rng.beta(np.where(age <= 30, 1.5, 1), 4).clip(0.01).round(2)
    insured = rng.random(rows) < 0.5 - risk
    columns = {
        "loan": [f"L{seed}-{k}" for k in range(rows)],
        "client": rng.integers(0, 2 * rows, rows),
        "stands_for": rng.integers(1, 4, rows),
        "age": age,
        "home": rng.choice(["rent", "own", "?"], rows),
        "insured": 1 * insured,
        "income": 100 * rng.integers(20, 90, rows),
        "amount": 500 * rng.integers(1, 4, rows),
        "risk": risk,
        "decile": np.ceil(10 * risk).astype(int),
        "points": (800 - 400 * risk).round().astype(int),
        "history": np.log((1 - risk) / risk).round(1),
        "cover": 0.2 * insured,
    }
    paid = np.where(rng.random(rows) < risk, "no", "yes")
    return pd.DataFrame(columns).assign(paid=paid, approved=1 * (risk < 0.3))


def studies():
    """Every method on a given score and on a model, with each kind of score and of limit."""
    given = {"column": "risk", "kind": "probability", "higher_is": "worse", "cutoff": 0.25}
    trained = {"features": ["risk", "home", "insured", "income"], "reasons": {"risk": "High risk"}}
    scores = {
        "probability": {"score": given},
        "margin": {"score": {"column": "points", "kind": "margin", "higher_is": "better"}},
        "rank": {"score": given | {"column": "decile", "kind": "rank", "cutoff": 4}},
        "parts": {"score": {"parts": ["history", "cover"], "higher_is": "better"}},
        "logistic": trained | {"model": "logistic"},
        "svm": trained | {"model": "svm", "svm": {"class_weight": "balanced"}},
        "scorecard": trained | {"model": "scorecard"},
    }
    scores["margin"]["score"]["cutoff"] = 700
    cells = {
        "subject": {"granted_good": "1 + share", "granted_bad": "1 - share / 2", **REFUSED},
        "institution": {"granted_good": 1.09, "granted_bad": 0.8, **REFUSED},
        "terms": {"share": "amount / income"},
    }
    kinds = {
        "cells": {"utilities": cells, "standing": "income"},
        "capacity": {"limits": {"amount_per_case": 400}, "id": None},
        "fair": {"limits": {"grant_rate": 0.5, "impact_ratio": 0.8}},
        "average": {"limits": {"fnr_gap": 0.1, "bad_grant_share": 0.12, "confidence": None}},
        "weighted": {"limits": {"impact_ratio": 0.8}, "weight": "stands_for", "person": "client"},
        "counted": {"count": "stands_for", "groups": ["band", "insured"], "compare": "each"},
    }
    loans = {"amount": "amount", "income": "income", "interest": 0.2, "loss": 0.6}
    common = {
        "id": "loan",
        "columns": {"band": '"young" if age <= 30 else "older"'},
        "outcome": {"column": "paid", "good": "yes"},
        "groups": ["band"],
        "utilities": {"lending": loans},
        "splits": 1,
        "resamples": 100,
    }
    for name in [
        "baseline probability capacity",
        "baseline scorecard cells",
        "nwp margin cells",
        "nwp logistic capacity",
        "nwp_blind parts weighted",
        "nwp_balanced rank fair",
        "calibrated_eq_odds probability cells",
        "calibrated_eq_odds svm capacity",
        "eq_odds rank counted",
        "eq_odds logistic fair",
        "nwp_optimal probability fair",
        "nwp_optimal parts average",
        "nwp_optimal scorecard weighted",
        "nwp_optimal svm cells",
        "reweighted logistic fair",
        "reweighted parts weighted",
        "reweighted scorecard capacity",
        "most_profit margin capacity",
        "most_profit logistic fair",
    ]:
        method, score, kind = name.split()
        methods = {"method": method, "methods": ["nwp" if method == "baseline" else method]}
        keys = common | scores[score] | kinds[kind] | methods
        yield name, {key: value for key, value in keys.items() if value is not None}


def pack(name, content):
    (FOLDER / name).write_bytes(gzip.compress(json.dumps(content).encode(), mtime=0))


def main(scratch):
    (FOLDER / "estimators.pkl").write_bytes(pickle.dumps(dict(estimators()), protocol=4))
    book(600, 0).to_csv("past.csv", index=False)
    (new := book(30, 1).drop(columns=["paid", "approved"])).to_csv("new.csv", index=False)
    rules, added = {}, {}
    for name, keys in studies():
        Study("past.csv", **keys).rule.save(path := scratch / "rule.json")
        rules[name] = json.loads(path.read_text())
        decided = load_rule(path).decide("new.csv").drop(columns=list(new))
        added[name] = decided.to_csv(index=False, float_format="%.7g")
    pack("rules.json.gz", rules)
    pack("decided.json.gz", added)
    study = Study.from_config("config.yaml", "loans")
    tables = {name: getattr(study, name) for name in TABLES}
    pack(
        "tables.json.gz", {k: v.to_csv(index=False, float_format="%.7g") for k, v in tables.items()}
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(FOLDER):
        main(Path(folder))
