"""Write format1/. Run it with the Python of a checkout of commit 70685d3, and with no other.

    PYTHONPATH=tests python -m released.make_format1 RESULTS

RESULTS is that checkout's results/ after `all` and after the guide's study.
"""

import json
import pickle
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from nashfair import CalibratedEqualizedOdds, NashWelfarePostProcessor, Utilities

FOLDER = Path(__file__).with_name("format1")


class Margin:
    """A fitted classifier, which keeps the fixtures free of any version of scikit-learn."""

    def decision_function(self, X):
        return 4 * np.asarray(X)[:, 0] - 2


def estimators():
    rng = np.random.default_rng(0)
    p, standing = rng.uniform(0.02, 0.98, 60).round(2), rng.uniform(1, 5, 60).round(1)
    y, refused = rng.random(60) < p, {"refused_good": 1, "refused_bad": 1}
    utilities = Utilities(
        {"granted_good": 1 + 1 / standing, "granted_bad": 0.8, **refused},
        {"granted_good": 1.09, "granted_bad": 0.85, **refused},
    )
    groups = {"sex": rng.choice(["f", "m"], 60).tolist(), "old": [0, 1] * 30}
    both = {"sensitive_features": groups, "utilities": utilities}
    nwp, pleiss = NashWelfarePostProcessor, CalibratedEqualizedOdds(random_state=0)
    for name, estimator, X, given in [
        ("nwp", nwp(epochs=2, cutoff=0.6), p, both | {"standing": standing}),
        ("blind", nwp(group_blind=True, reading="deltas"), p, {"utilities": utilities}),
        ("balanced", nwp(balanced=True), p, both),
        ("margin", nwp(Margin(), prefit=True), p[:, None], both),
        ("pleiss", pleiss, p, {"sensitive_features": groups["sex"]}),
    ]:
        estimator.fit(X, y, **given)
        said = estimator.explain(X, **given).to_dict("list") if name != "pleiss" else None
        learnt = {k: v for k, v in vars(estimator).items() if k.endswith(("rates_", "weights_"))}
        yield name, {"estimator": estimator, "X": X, "given": given, "said": said, "learnt": learnt}


def main(results):
    (FOLDER / "estimators.pkl").write_bytes(pickle.dumps(dict(estimators()), protocol=4))
    files = [path for path in sorted(results.rglob("*.*")) if "work" not in path.parts]
    columns = {
        str(path.relative_to(results)): list(pd.read_csv(path)) if path.suffix == ".csv" else []
        for path in files
        if not path.name.startswith(".")
    }
    lines = (f"{json.dumps(name)}: {json.dumps(names)}" for name, names in columns.items())
    (FOLDER / "targets.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    # Through the module, so that the pickles name it and not __main__.
    import_module("released.make_format1").main(Path(sys.argv[1]))
