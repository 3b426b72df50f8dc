"""What the user's own rule does on all rows."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from nashfair.arrays import Floats, Ints, divide
from nashfair.cases.labels import EVERYONE
from nashfair.measures.parity import impact_ratios
from nashfair.scores.rates import Confusion
from nashfair.study.split import Split


def audit_table(whole: Split, least: float) -> pd.DataFrame:
    """`n` is the sum of the four cells and `no_outcome`. An interval takes `least` rows."""
    cases, granted = whole.cases, whole.batch.epsilon >= 0
    known, group, names = cases.labelled, cases.groups.codes, cases.groups.names
    columns = {
        "n": np.bincount(group),
        **Confusion.tally(granted[known], cases.good[known], group[known], len(names))._asdict(),
        "no_outcome": np.bincount(group[~known], minlength=len(names)),
        "granted": np.bincount(group[granted], minlength=len(names)),
    }
    totals = {name: np.r_[values.sum(), values] for name, values in columns.items()}
    table, cells = (
        pd.DataFrame({"group": [EVERYONE, *names], **totals}),
        Confusion(*map(totals.__getitem__, Confusion._fields)),
    )
    # Where only grants have outcomes, the two error rates would be 0 and 1 whatever the rule.
    measurable = int(not whole.selective)
    for name, top, bottom in (
        ("selection_rate", totals["granted"], totals["n"]),
        ("good_refused_rate", cells.refused_good * measurable, cells.good * measurable),
        ("bad_granted_rate", cells.granted_bad * measurable, cells.bad * measurable),
    ):
        table[name] = divide(top, bottom)
        ends = np.where(bottom >= max(least, 1), _clopper_pearson(top, bottom), np.nan)
        table[f"{name}_low"], table[f"{name}_high"] = ends
    rates, judged = table["selection_rate"].to_numpy()[1:], totals["n"][1:] >= least
    reference = names[np.where(judged, rates, -1).argmax()] if judged.any() else None
    return table.assign(impact_ratio=impact_ratios(rates, judged), reference_group=reference)


def _clopper_pearson(top: Ints | Floats, bottom: Ints | Floats) -> tuple[Floats, Floats]:
    low = np.where(top > 0, betaincinv(top, bottom - top + 1, 0.025), 0)
    return low, np.where(top < bottom, betaincinv(top + 1, bottom - top, 0.975), 1)
