"""The raw Adult, COMPAS and FICO files as plain tables."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nashfair.paper.checksums import verified

_ADULT_COLUMNS = (
    "age workclass fnlwgt education education_num marital_status occupation relationship race "
    "sex capital_gain capital_loss hours_per_week native_country income"
)

#: Nothing else is kept: the file also has names, dates of birth and case numbers.
_COMPAS_COLUMNS = (
    "sex age race juv_fel_count juv_misd_count juv_other_count priors_count c_charge_degree "
    "days_b_screening_arrest is_recid decile_score score_text two_year_recid"
)

#: The groups that Liu et al. compare, and their columns in the TransRisk tables.
_FICO_GROUPS = {"Black": "Black", "White": "Non- Hispanic white"}


def adult(train: str | Path, test: str | Path) -> pd.DataFrame:
    """Both files in one table. The column `part` keeps UCI's own split."""
    files = {"train": verified(train, "adult.data"), "test": verified(test, "adult.test")}
    layout: Any = {"names": _ADULT_COLUMNS.split(), "skipinitialspace": True, "comment": "|"}
    table = pd.concat(pd.read_csv(path, **layout).assign(part=part) for part, path in files.items())
    return table.assign(income=table["income"].str.rstrip("."))


def compas(path: str | Path) -> pd.DataFrame:
    """All 7,214 rows. Of each repeated header, the first column is the one kept."""
    path = verified(path, "compas-scores-two-years.csv")
    return pd.read_csv(path, usecols=_COMPAS_COLUMNS.split(), dtype=str, keep_default_na=False)


def fico(totals: str | Path, cumulative: str | Path, defaults: str | Path) -> pd.DataFrame:
    """A row for each group and percentile of the score: its people, and the share who repay."""
    size = _transrisk(totals, "fico/totals.csv").iloc[0]
    at_or_below = _transrisk(cumulative, "fico/transrisk_cdf_by_race_ssa.csv") / 100
    defaulting = _transrisk(defaults, "fico/transrisk_performance_by_race_ssa.csv") / 100
    groups = (
        {
            "group": group,
            "percentile": at_or_below.index,
            "people": size[column] * np.diff(at_or_below[column], prepend=0),
            "repaid": 1 - defaulting[column],
        }
        for group, column in _FICO_GROUPS.items()
    )
    return pd.concat(map(pd.DataFrame, groups), ignore_index=True)


def _transrisk(path: str | Path, name: str) -> pd.DataFrame:
    return pd.read_csv(verified(path, name), index_col=0)
