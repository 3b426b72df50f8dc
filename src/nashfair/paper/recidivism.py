"""Paired comparisons of methods, split by split."""

import pandas as pd

from nashfair.cases.labels import EVERYONE


def combined_errors(metrics: pd.DataFrame) -> pd.DataFrame:
    """Everyone's combined error, with a row a split and a column a method, the baseline first."""
    everyone = metrics[metrics["group"] == EVERYONE]
    wide = everyone.pivot(index="split", columns="method", values="combined_error")
    return wide[everyone["method"].unique()]


def error_differences(metrics: pd.DataFrame) -> pd.DataFrame:
    """Figure 4: each method's combined error minus the baseline's on the same test rows."""
    errors = combined_errors(metrics)
    table = errors.iloc[:, 1:].melt(value_name="combined_error", ignore_index=False)
    table = table.join(errors.iloc[:, 0].rename("baseline_error"))
    table["difference"] = table["combined_error"] - table["baseline_error"]
    return table.sort_index(kind="stable").reset_index()
