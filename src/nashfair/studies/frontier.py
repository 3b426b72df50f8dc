"""NWP over a grid of w_inst and strength, with every method as a point beside it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd

from nashfair.policies.nash import NashRule
from nashfair.studies.folds import Fold
from nashfair.studies.measures import Ledger, by_group
from nashfair.studies.methods import Fitting, fit_method
from nashfair.studies.overview import overview


def frontier_table(
    folds: Iterable[Fold],
    metrics: pd.DataFrame,
    fitting: Fitting,
    small: Sequence[str],
    institution_weights: Sequence[float],
    strengths: Sequence[float],
) -> pd.DataFrame:
    """Fitted on training rows and measured on test rows, like the methods in `metrics`."""
    grid, measured = list(product(strengths, institution_weights)), []
    for fold in folds:
        ledger = Ledger(fold)
        for point, (strength, weight) in enumerate(grid):
            nash = replace(fitting.nash.adjustable(), strength=strength, institution_weight=weight)
            rule = fit_method("nwp", fold, replace(fitting, nash=nash))
            assert isinstance(rule, NashRule)
            measured.append(by_group(fold, ledger, point, rule.decide(fold.testing)))
    settings = pd.DataFrame(grid, columns=["strength", "institution_weight"], dtype=float)
    swept = settings.join(overview(pd.concat(measured), small)).assign(method="nwp")
    table = pd.concat([swept, overview(metrics, small)], ignore_index=True)
    return table[["method", *table.columns.drop("method")]]
