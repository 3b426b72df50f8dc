"""Files to read side by side: a group's refusal, and a like approval that looks no stronger."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from nashfair.arrays import Floats, Ints
from nashfair.measures.controls import Controls, Model

MOST_PAIRS = 50
#: The squared distance between two labels: the mean of that between two standardised numbers.
_OTHER_LABEL = 2


def pairs_table(controls: Controls, models: list[Model], ids: "pd.Series[Any]") -> pd.DataFrame:
    """Ties go by `ids`, so that the order of the rows does not matter."""
    order = ids.argsort(kind="stable").to_numpy()
    order = order[~ids.duplicated().to_numpy()[order]]  # a row with a count may be repeated
    found = [pair for model in models if not model.compared.estimated for pair in _of(model, order)]
    names = "attribute group reference_group refused_id granted_id".split()
    table = pd.DataFrame(found, columns=[*names, "refused_strength", "granted_strength"])
    rows = {side: table[f"{side}_id"].to_numpy(int) for side in ("refused", "granted")}
    columns = {f"{side}_id": ids.iloc[places].to_numpy() for side, places in rows.items()}
    for control in controls.each:
        name = control.name + " (control)" * (control.name in ("id", "strength"))
        columns |= {f"{side}_{name}": control.shown(places) for side, places in rows.items()}
    return table.assign(**columns)


def _of(model: Model, order: Ints) -> Iterator[tuple[Any, ...]]:
    """No approval is used twice for one attribute."""
    compared, strength = model.compared, expit(model.strength).round(10)
    member, granted = compared.member[order], model.granted[order]

    def strongest_first(rows: Ints) -> Ints:
        return rows[np.argsort(-strength[rows], kind="stable")]

    refused = strongest_first(order[~granted & np.isin(member, compared.tested)])
    refused = refused[pd.Series(refused).groupby(compared.member[refused]).cumcount() < MOST_PAIRS]
    approved = strongest_first(order[granted & (member == compared.reference)])
    matched = dict(_nearest(model.controls, strength, refused, approved))
    for own in sorted(matched, key=lambda row: compared.member[row]):
        groups = compared.groups[int(compared.member[own])], compared.groups[compared.reference]
        yield compared.name, *groups, own, matched[own], strength[own], strength[matched[own]]


def _nearest(
    controls: Controls, strength: Floats, refused: Ints, approved: Ints
) -> Iterator[tuple[int, int]]:
    """Both come with the strongest first. Of approvals that are as near, it takes the first."""
    numbers = controls.design.numbers[:, 1:]
    theirs = np.ascontiguousarray(numbers[approved].T)
    labels = [(each.codes, each.codes[approved]) for each in controls.each if each.labels]
    half_squares = (theirs**2).sum(axis=0) / 2
    firsts = np.searchsorted(-strength[approved], -strength[refused])
    for row, first in zip(refused, firsts, strict=True):
        # Half the squared distance, less a part that is the same for all.
        distance = half_squares[first:] - numbers[row] @ theirs[:, first:]
        for codes, their_codes in labels:
            distance += _OTHER_LABEL // 2 * (their_codes[first:] != codes[row])
        if (least := distance.min(initial=np.inf)) == np.inf:
            return
        nearest = first + (distance <= least + 1e-9).argmax()
        half_squares[nearest] = np.inf
        yield row, approved[nearest]
