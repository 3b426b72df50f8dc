"""What the user's own rule does on all rows."""

import numpy as np
import pandas as pd

from nashfair.scores.rates import Confusion
from nashfair.scores.scale import Scores
from nashfair.studies.read.cases import Cases
from nashfair.studies.read.labels import EVERYONE


def audit_table(cases: Cases, scores: Scores) -> pd.DataFrame:
    """`n` is the sum of the four cells and `no_outcome`."""
    known, group, groups = cases.labelled, cases.groups.codes, len(cases.groups.names)
    counts = Confusion.tally(scores.epsilon[known] >= 0, cases.good[known], group[known], groups)
    columns = {
        "n": np.bincount(group),
        **counts._asdict(),
        "no_outcome": np.bincount(group[~known], minlength=groups),
    }
    totals = {name: np.r_[values.sum(), values] for name, values in columns.items()}
    return pd.DataFrame({"group": [EVERYONE, *cases.groups.names], **totals})
