"""Why a limit's value has changed since the study.

It goes from the study's value to the log's in three steps, so the parts add up: to the log's mix of
groups, then to the log's applicants within each group, and then to what was really decided.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.cases.record import Cases
from nashfair.measures.record import Record
from nashfair.measures.sums import OF_DECISIONS
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Attribute, Batch
from nashfair.rules.limits import Band, Limit
from nashfair.rules.policy import Policy
from nashfair.scores.points import Additive
from nashfair.tables.table import Table

#: The columns of monitor.csv: the study's value, and the three parts of the change.
IN_STUDY, PARTS = "in_study", ("by_overrides", "by_mix", "by_applicants")
#: An input has moved if by so many standard errors, and by this share of the largest move.
_CLEARLY, _BESIDE_LARGEST, _MOST_MOVED = 3.5, 0.2, 3


@dataclass(frozen=True, eq=False)
class Profile:
    """The training rows by intersection of groups. No figure is that of a few people."""

    #: Small intersections are pooled under no label or, if they are few in all, with the largest.
    keys: list[tuple[str, ...]]
    share: Floats
    approved: Floats
    #: Means of the approved, and of the refused. Where either are few, those of the other groups.
    amount: Floats
    risk: Floats
    refused_risk: Floats
    #: By input, the mean points.
    points: dict[str, Floats]

    @classmethod
    def of(
        cls,
        policy: Policy[Table],
        record: Record,
        keys: list[tuple[str, ...]],
        batch: Batch,
        inputs: pd.DataFrame,
    ) -> "Profile":
        people = record.people_by_cell(slice(None))
        few = (people < FEWEST_ROWS)[record.cell]
        rest = len(keys) if record.people(few) >= FEWEST_ROWS else people.argmax()
        kept, cell = np.unique(np.where(few, rest, record.cell), return_inverse=True)
        weight = record.weights
        chance, risk = policy.rule.chance(batch), 1 - policy.rule.calibrated(batch)

        def means(values: Floats, among: Floats | float = 1) -> Floats:
            sums = (np.bincount(cell, weight * among * each) for each in (values, 1))
            return divide(*sums, empty=0)

        pooled = replace(record, cell=cell)
        sides = [pooled.people_by_cell(rows)[: len(kept)] for rows in (chance > 0, chance < 1)]
        exposed = np.logical_or(*np.isin(sides, range(1, FEWEST_ROWS)))

        def guarded(values: Floats, among: Floats) -> Floats:
            others = weight * among * ~exposed[cell]
            return np.where(exposed, divide(others @ values, others.sum()), means(values, among))

        return cls(
            keys=[[*keys, ()][k] for k in kept],
            share=np.bincount(cell, weight) / weight.sum(),
            approved=means(chance),
            amount=guarded(0 * risk if batch.amount is None else batch.amount, chance),
            risk=guarded(risk, chance),
            refused_risk=guarded(risk, 1 - chance),
            points={name: means(each) for name, each in _points(policy, batch, inputs).items()},
        )

    def fraction(self, metric: str) -> Floats:
        """Its top and its bottom for one case of each intersection."""
        sides = (
            (self.approved, _fraction(metric, 1, self.amount, self.risk, 1)),
            (1 - self.approved, _fraction(metric, 0, self.amount, self.refused_risk, 1)),
        )
        return np.sum([[share * each for each in parts] for share, parts in sides], axis=0)


@dataclass(frozen=True, eq=False)
class Causes:
    policy: Policy[Table]
    profile: Profile
    #: The study's columns of groups, of which the log may lack some.
    groups: tuple[str, ...]
    log: Cases
    #: The log, or one period's part of it.
    record: Record
    #: The decisions that are judged, and what they would be with no override and no cap.
    decided: Bools
    ruled: Bools

    def split(self, limit: Limit, attribute: Attribute | None, compared: Ints) -> dict[str, float]:
        """`compared` has the places of the attribute's groups that the limit is judged on."""
        in_study, in_log = self._groups(attribute)

        def value(sums: Floats, group: Ints) -> float:
            rates = np.array([divide(*sums[:, group == k].sum(axis=1)) for k in compared])
            lowest, highest = np.fmin.reduce(rates), np.fmax.reduce(rates)
            return float(limit.level(lowest, highest) if isinstance(limit, Band) else lowest)

        each = self.profile.fraction(limit.metric)
        study = value(each * self.profile.share, in_study)
        mixed = value(self._in_log(each) * self._sizes, in_log)
        ruled, decided = (
            value(self._sums(limit.metric, approved), in_log)
            for approved in (self.ruled, self.decided)
        )
        parts = decided - ruled, mixed - study, ruled - mixed
        return {IN_STUDY: study, **dict(zip(PARTS, np.round(parts, 12).tolist(), strict=True))}

    def effect_of_mix(self) -> float:
        """On the approval rate."""
        approved = self.profile.approved
        mixed = np.average(self._in_log(approved), weights=self._sizes)
        return float(mixed - approved @ self.profile.share)

    def moved(self, attribute: Attribute | None, groups: Ints, rows: int) -> list[str]:
        """The inputs whose points moved the most within one of these groups of `rows` rows."""
        cell, weight, shifts = self._shifts
        in_study, in_log = self._groups(attribute)
        moves = dict.fromkeys(shifts, 0.0)
        for group in groups:
            own, before = in_log[cell] == group, rows * self.profile.share[in_study == group].sum()
            if not (before and own.any()):
                continue
            noise = np.sqrt((weight[own] ** 2).sum() / weight[own].sum() ** 2 + 1 / before)
            for name, shift in shifts.items():
                move = abs(float(np.average(shift[own], weights=weight[own])))
                if move > _CLEARLY * noise * shift[own].std():
                    moves[name] = max(moves[name], move)
        least = _BESIDE_LARGEST * max(moves.values(), default=0)
        return sorted((k for k in moves if moves[k] > least), key=lambda k: -moves[k])[:_MOST_MOVED]

    @cached_property
    def _shifts(self) -> tuple[Ints, Floats, Mapping[str, Floats]]:
        """Some of the cases: their cells, their weights, and their points less the study's."""
        record, rows = self.record, sampled(len(self.record))
        assert record.batch is not None
        inputs = self.log.inputs.iloc[rows if record.places is None else record.places[rows]]
        points, cell = _points(self.policy, record.batch.take(rows), inputs), record.cell[rows]
        shifts = {k: points[k] - self._in_log(self.profile.points[k])[cell] for k in points}
        return cell, record.weights[rows], shifts

    @cached_property
    def _keys(self) -> list[tuple[str, ...]]:
        """The study's, with just the labels that the log has."""
        places = [self.groups.index(name) for name in self.log.columns.groups]
        return [key and tuple(key[k] for k in places) for key in self.profile.keys]

    @cached_property
    def _sizes(self) -> Floats:
        return np.bincount(self.record.cell, self.record.weight, self.record.cells).astype(float)

    def _in_log(self, values: Floats) -> Floats:
        """The study's values for each of the log's cells. One that it lacked has everyone's."""
        places = {key: place for place, key in enumerate(self.log.groups.keys)}
        same = np.equal.outer([places.get(key, -1) for key in self._keys], range(len(places)))
        shares = (same | ~same.any(axis=0)) * self.profile.share[:, None]
        return values @ (shares / shares.sum(axis=0))

    def _groups(self, attribute: Attribute | None) -> tuple[Ints, Ints]:
        """The group of each of the study's cells, or -1, and of each of the log's."""
        if attribute is None:
            return np.zeros(len(self._keys), dtype=int), np.zeros(self.record.cells, dtype=int)
        names, own = self.log.columns.groups, slice(None)
        if attribute.name in names:
            own = slice(names.index(attribute.name), names.index(attribute.name) + 1)
        keys = (key[own] for key in self.log.groups.keys)
        places = dict(zip(keys, attribute.of_cell, strict=True))
        return np.array([places.get(key[own], -1) for key in self._keys]), attribute.of_cell

    def _sums(self, metric: str, approved: Bools) -> Floats:
        """By cell. A loan that an override kept from being made counts by its score."""
        record, weight = self.record, self.record.weights
        assert record.batch is not None
        if metric in OF_DECISIONS:
            parts = _fraction(metric, approved, 0, 0, 0)
        else:
            weight = weight * record.counted
            bad = np.where(record.has_outcome, ~record.good, 1 - record.batch.probability)
            known = record.has_outcome | (approved & ~self.decided)
            parts = _fraction(metric, 1.0 * approved, record.batch.amount, bad, known)
        return np.array([np.bincount(record.cell, weight * each, record.cells) for each in parts])


def changes(log: Cases, periods: Collection[Ints], changed: Bools, metric: str) -> Bools:
    """Of the decisions that are not the rule's, those whose part in a metric may be shown.

    A few in one period would give their money or outcomes away, so they count as the rule's.
    """
    if metric in OF_DECISIONS:
        return changed
    shown, changed = np.zeros(len(log), dtype=bool), changed & log.counted
    kinds = [True] if metric == "lent_per_case" else [log.has_outcome, ~log.has_outcome]
    for own in (changed & kind for kind in kinds):
        for places in periods or [np.arange(len(log))]:
            shown[places[own[places]]] = log.people(places[own[places]]) >= FEWEST_ROWS
    return shown


def sampled(rows: int, most: int = 50_000) -> Ints:
    """The places of enough of so many rows to explain a change by."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))


def _fraction(metric: str, approved: Any, amount: Any, bad: Any, known: Any) -> tuple[Any, Any]:
    """What a case adds to the top and to the bottom of the rate behind a limit."""
    match metric:
        case "lent_per_case":
            return approved * amount, 1
        case "bad_grant_share":
            return approved * known * bad, approved * known
        case "fpr_gap":
            return approved * known * bad, known * bad
        case "fnr_gap":
            return (1 - approved) * known * (1 - bad), known * (1 - bad)
    return approved, 1


def _points(policy: Policy[Table], batch: Batch, inputs: pd.DataFrame) -> dict[str, Floats]:
    """What each input adds to the score that the rule goes by. One that is no sum is its own."""
    model, weights = policy.scorer.model, policy.rule.input_weights()
    if not isinstance(model, Additive):
        return {str(inputs.columns[0]) if inputs.shape[1] == 1 else "score": batch.oriented}
    points = zip(model.names, model.points(inputs).T, strict=True)
    return {name: np.nan_to_num(weights.get(name, 1)) * each for name, each in points}
