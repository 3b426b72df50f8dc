"""How today's decisions treat each group, on all rows."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from nashfair.arrays import Bools, Floats, divide
from nashfair.cases.labels import EVERYONE
from nashfair.measures.sums import Ledger, Sample, Tally, by_group, fractions
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Attribute

#: The audit's names for the two error rates.
_ERROR_RATES = {"good_refused_rate": "fnr", "bad_granted_rate": "fpr"}


def audit_table(sample: Sample, granted: Bools, least: float) -> pd.DataFrame:
    """A row for everyone and one for each group. An interval takes `least` rows."""
    tally = Ledger(sample, granted, worth=lambda _: ()).tally({"audited": granted})
    return pd.concat((_audited(tally, each, least) for each in tally.attributes), ignore_index=True)


def _audited(tally: Tally, attribute: Attribute, least: float) -> pd.DataFrame:
    sums = {name: by_group(each[:, 0], attribute) for name, each in tally.sums.items()}
    shown = np.where(by_group(tally.people, attribute) >= FEWEST_ROWS, 1, np.nan)
    table = pd.DataFrame({"group": [EVERYONE, *attribute.groups], "n": sums["n"].astype(int)})
    for outcome in ("good", "bad"):
        table[f"granted_{outcome}"] = shown * sums[f"granted_{outcome}"]
    for outcome in ("good", "bad"):
        table[f"refused_{outcome}"] = shown * sums[outcome] - table[f"granted_{outcome}"]
    table["no_outcome"] = (sums["n"] - sums["good"] - sums["bad"]).astype(int)
    table["granted"] = sums["granted"].astype(int)
    found = fractions(sums, selective=tally.selective)
    for name, metric in {"selection_rate": "selection_rate", **_ERROR_RATES}.items():
        top, bottom = found[metric]
        table[name] = divide(top, bottom) * (shown if name in _ERROR_RATES else 1)
        judged = (bottom >= least) & table[name].notna()
        table[f"{name}_low"], table[f"{name}_high"] = np.where(
            judged, _clopper_pearson(top, bottom), np.nan
        )
    rates, among = table["selection_rate"][1:], tally.judged(attribute, least)["selection_rate"]
    highest = attribute.groups[int(np.where(among, rates, -1).argmax())]
    return table.assign(
        impact_ratio=tally.metrics(attribute, least)["impact_ratio"][:, 0],
        reference_group=highest if among.any() else None,
        attribute=attribute.name,
    )


def _clopper_pearson(top: Floats, bottom: Floats) -> tuple[Floats, Floats]:
    low = np.where(top > 0, betaincinv(top, bottom - top + 1, 0.025), 0)
    return low, np.where(top < bottom, betaincinv(top + 1, bottom - top, 0.975), 1)
