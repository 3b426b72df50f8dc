"""The raw Adult and COMPAS files as plain tables, which any study can then read."""

from pathlib import Path

import pandas as pd

from nashfair.tables.checksums import verify

_ADULT_COLUMNS = (
    "age workclass fnlwgt education education_num marital_status occupation relationship race "
    "sex capital_gain capital_loss hours_per_week native_country income"
)

#: Nothing else is kept: the file also has names, dates of birth and case numbers.
_COMPAS_COLUMNS = (
    "sex age race juv_fel_count juv_misd_count juv_other_count priors_count c_charge_degree "
    "days_b_screening_arrest is_recid decile_score score_text two_year_recid"
)


def adult(train: str | Path, test: str | Path) -> pd.DataFrame:
    """Both files in one table. The column `part` keeps UCI's own split."""
    verify(train, "adult.data")
    verify(test, "adult.test")
    table = pd.concat(
        pd.read_csv(path, names=_ADULT_COLUMNS.split(), skipinitialspace=True, comment="|").assign(
            part=part
        )
        for part, path in (("train", train), ("test", test))
    )
    return table.assign(income=table["income"].str.rstrip("."))


def compas(path: str | Path) -> pd.DataFrame:
    """All 7,214 rows. Of each repeated header, the first column is the one kept."""
    verify(path, "compas-scores-two-years.csv")
    return pd.read_csv(path, usecols=_COMPAS_COLUMNS.split(), dtype=str, keep_default_na=False)
