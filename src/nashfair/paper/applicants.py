"""The paper's loan applicants: Adult's people, and the SVM's margin for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Ints
from nashfair.errors import InputError, suggestion


class Eligible(NamedTuple):
    """The rows of one part of Adult that belong to the simulated groups."""

    rows: Ints
    group: Ints
    high_income: Bools


def high_income(adult: pd.DataFrame) -> Bools:
    """The label, which stands in for creditworthiness."""
    return (adult["income"] == ">50K").to_numpy()


def applicants(adult: pd.DataFrame, part: str, groups: Sequence[str]) -> Eligible:
    races = adult["race"].unique()
    for name in groups:
        if name not in races:
            raise InputError(f"simulation.groups: Adult has no {name!r}. {suggestion(name, races)}")
    group = pd.Index(groups).get_indexer(pd.Index(adult["race"]))
    rows = np.flatnonzero((group >= 0) & (adult["part"] == part).to_numpy())
    return Eligible(rows, group[rows], high_income(adult)[rows])


def features(adult: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    allowed = adult.columns.drop(["income", "part"])
    for name in names:
        if name not in allowed:
            raise InputError(f"simulation.features: no {name!r}. {suggestion(name, allowed)}")
    return adult[list(names)]
