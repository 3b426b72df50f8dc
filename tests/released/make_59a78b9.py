"""Write 59a78b9/. Run it with the Python of a checkout of that commit, and with no other.

PYTHONPATH=tests python -m released.make_59a78b9
"""

import json
import pickle
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from nashfair.policies.methods import METHODS
from nashfair.policies.settings import Settings
from nashfair.scores.regression import Logistic
from nashfair.scores.svm import Svm
from nashfair.studies.decide.frozen import freeze
from nashfair.studies.decide.storing import save_rule
from nashfair.studies.fit.scoring import score_split
from nashfair.studies.fit.split import Split
from nashfair.studies.read.cases import read_cases
from nashfair.studies.read.columns import Columns, Outcome
from nashfair.studies.read.utilities import LoanColumns, StudyUtilities
from nashfair.studies.read.valuing import value_cases

from nashfair import (
    CalibratedEqualizedOdds,
    Limits,
    NashWelfarePostProcessor,
    OptimalPostProcessor,
    Utilities,
    load_rule,
)
from nashfair.scores.scale import Scale
from nashfair.tables.table import Source
from released.make_format1 import Margin
from released.subclass import OwnPostProcessor

FOLDER = Path(__file__).with_name("59a78b9")
REFUSED = {"refused_good": 1, "refused_bad": 1}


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
    fair = Limits(grant_rate=0.4, impact_ratio=0.9, fpr_gap=0.1)
    budget = Limits(amount_per_case=1, profit_share=0.9)
    nwp, best, pleiss = NashWelfarePostProcessor, OptimalPostProcessor, CalibratedEqualizedOdds
    for name, estimator, X, outcomes, given in [
        ("nwp", nwp(epochs=2, cutoff=np.float32(0.6)), p, y, both | {"standing": standing}),
        ("blind", nwp(group_blind=True, reading="deltas"), p, y, stakes),
        ("balanced", nwp(balanced=True), p, y, both),
        ("margin", nwp(**margin, cutoff=0.3), p[:, None], y, both),
        ("subclass", OwnPostProcessor(strength=0.8), p, y, both),
        ("free", best(aversion=2, random_state=0), p, None, stakes),
        ("fair", best(limits=fair, small_group=0, random_state=1), p, y, stakes | sex),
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
    risk = rng.beta(np.where(age <= 30, 2, 1), 5).round(3)
    columns = {
        "loan": [f"L{seed}-{k}" for k in range(rows)],
        "age": age,
        "home": rng.choice(["rent", "own", "?"], rows),
        "insured": rng.random(rows) < 0.5 - risk,
        "income": rng.integers(2000, 9000, rows),
        "amount": 500 * rng.integers(1, 4, rows),
        "risk": risk,
        "decile": np.ceil(10 * risk),
        "points": (800 - 400 * risk).round(),
    }
    return pd.DataFrame(columns).assign(paid=np.where(rng.random(rows) < risk, "no", "yes"))


def rules(past):
    """Every method with no limits, with a capacity and with group limits; the scores take turns."""
    base = Columns(Outcome("paid", ("yes",)), ("band",))
    trained = replace(base, features=("risk", "home", "insured"))
    scores = [
        (replace(base, score="risk", scale=Scale("probability", "worse", 0.25)), None),
        (replace(base, score="points", scale=Scale("margin", "better", 700)), None),
        (replace(base, score="decile", scale=Scale("rank", "worse", 4)), None),
        (trained, Svm("linear", 1, None, 10**7, "balanced")),
        (replace(trained, groups=("band", "home")), Logistic()),
    ]
    loans = StudyUtilities(LoanColumns("amount", "income", 0.2, 0.6, 0.3, 0.3))
    cells = StudyUtilities(
        subject={"granted_good": "1 + share", "granted_bad": "1 - share / 2", **REFUSED},
        institution={"granted_good": 1.09, "granted_bad": 0.8, **REFUSED},
        terms={"share": "amount / income"},
        standing="income",
    )
    kinds = {
        "cells": (cells, Limits(), "loan"),
        "capacity": (loans, Limits(amount_per_case=400), None),
        "fair": (loans, Limits(grant_rate=0.4, impact_ratio=0.9, fnr_gap=0.1), "loan"),
    }
    pairs = [(method, kind) for method in METHODS if method != "svm" for kind in kinds]
    for turn, (method, kind) in enumerate(pairs):
        (columns, learner), (utilities, limits, key) = scores[turn % len(scores)], kinds[kind]
        derived = {"band": '"young" if age <= 30 else "older"'}
        cases = read_cases(Source(past, derived=derived, id=key, missing=(-9,)), columns)
        scored = score_split(cases, 0, cases.in_later_file, learner)
        whole = Split(cases, scored, value_cases(cases, utilities))
        yield f"{method} {kind}", freeze(whole, method, Settings(limits=limits), turn)


def main(scratch):
    (FOLDER / "estimators.pkl").write_bytes(pickle.dumps(dict(estimators()), protocol=4))
    book(1500, 0).to_csv(scratch / "past.csv", index=False)
    (new := book(30, 1).drop(columns="paid")).to_csv(FOLDER / "new.csv", index=False)
    lines, added = [], {}
    for name, rule in rules(str(scratch / "past.csv")):
        save_rule(rule, path := scratch / "rule.json")
        lines.append(f"{json.dumps(name)}: {json.dumps(json.loads(path.read_text()))}")
        added[name] = load_rule(path).decide(FOLDER / "new.csv").drop(columns=list(new))
    (FOLDER / "rules.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    decided = pd.concat(added, names=["rule", "row"])
    decided.to_csv(FOLDER / "decided.csv.gz", float_format="%.7g")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
