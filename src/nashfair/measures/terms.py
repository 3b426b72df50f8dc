"""How the terms of approved cases, such as their interest rate, differ between groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats
from nashfair.measures.compared import Compared, with_ends
from nashfair.measures.controls import Controls
from nashfair.measures.record import Record
from nashfair.measures.regression import Design, Estimates, least_squares
from nashfair.privacy import FEWEST_ROWS

COLUMNS = """term attribute group reference_group n mean difference difference_low difference_high
controlled_difference controlled_difference_low controlled_difference_high p_corrected""".split()


def priced(cases: Record, has_term: Bools) -> tuple[Bools, dict[str, Bools]]:
    """The cases whose term may enter a mean and, by attribute, the groups that show none."""
    part, counted = cases.take(has_term, is_sample=True), has_term.copy()
    counted[has_term] = part.counted
    return counted, part.hidden.groups


def term_table(
    cases: Record,
    values: Floats,
    compared: Compared,
    controls: Controls | None,
    least: float,
    shown: tuple[Bools, dict[str, Bools]],
) -> pd.DataFrame:
    """A row for each group, from what `priced` gives. The p-value is the controlled one, if any."""
    among, members, reference = shown[0], compared.members, compared.reference
    n = (among * (1 if cases.count is None else cases.count)) @ members
    hidden = shown[1].get(compared.name, n < FEWEST_ROWS)
    # Not in the term's own unit, so that what is only rounding can be told in any.
    scale = np.abs(values[among]).max(initial=0) or 1
    values = values / scale
    means = least_squares(Design(np.zeros((len(cases), 0)), members), values, cases, among)
    mean = np.where(hidden, np.nan, means.known)
    judged = compared.known & (n >= least) & ~np.isnan(mean - mean[reference])
    # The reference was not chosen by its terms, so only its own pairs count as tests.
    compared = replace(compared, judged=judged, named=True)
    tested = np.isin(np.arange(len(n)), compared.tested)
    freedom, covariance = compared.freedom(compared.sizes(cases, among)), means.covariance
    variance = covariance.diagonal() - 2 * covariance[reference] + covariance[reference, reference]
    difference = np.where(tested, mean - mean[reference], np.nan)
    found = {"difference": (last := Estimates(difference, variance, freedom))}
    if controls and tested.any():
        (others, rows), width = compared.regressors(), controls.design.width
        fit = least_squares(controls.design.beside(members[:, others]), values, cases, among & rows)
        value, variance = np.full((2, len(n)), np.nan)
        value[others], variance[others] = fit.known[width:], fit.covariance.diagonal()[width:]
        last = found["controlled_difference"] = Estimates(value + 0 * difference, variance, freedom)
    table = pd.DataFrame({"attribute": compared.name, "group": compared.groups, "n": n.round()})
    table = table.assign(reference_group=compared.groups[reference], mean=scale * mean)
    for name, estimates in found.items():
        table = table.assign(**with_ends(name, scale * estimates.intervals.round(12)))
        table.loc[reference, name] = 0 * mean[reference]
    return table.assign(p_corrected=compared.corrected(last.p)).astype({"n": int})[1:]
