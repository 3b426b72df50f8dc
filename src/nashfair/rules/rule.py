"""What every fitted method can do."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.privacy import between
from nashfair.rules.batch import Batch, Training
from nashfair.rules.screen import Screen

NO_CAPACITY = "refused for lack of capacity"
#: Merits are compared to so many decimals, so that another processor finds the same ties.
_DECIMALS = 9


def _just_above(value: float, values: Floats) -> float:
    higher = values[values > value]
    return between(value, higher.min() if higher.size else value + (abs(value) or 1) / 10)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    """A frozen dataclass of numbers that decides each case on that case's values alone."""

    screen: Screen = field(default_factory=Screen)

    @property
    def safest_first(self) -> bool:
        """Whether it is a `SafestFirst`: the screen, and then a cut-off."""
        return False

    @property
    def uses_group(self) -> bool:
        return True

    @property
    def blind(self) -> bool:
        """Whether it reads the inputs' points, and nothing that is made from a group's column."""
        return False

    @property
    def missed(self) -> str | None:
        """What the fit has to say, if it found no rule within the limits."""
        return None

    def input_weights(self) -> dict[str, float]:
        """If it weights the score's inputs anew, each one's weight: NaN if it is not read."""
        return {}

    def on_one_score(self, batch: Batch) -> "tuple[Rule, Floats | None]":
        """For a simulation, whose score is p: the same rule, and its own score if it has one."""
        return self, None

    def calibrated(self, batch: Batch) -> Floats:
        """The chance of a good outcome that the rule goes by."""
        return batch.probability

    def risk(self, batch: Batch, calibrated: Floats) -> Floats:
        """What `max_risk` bounds: the chance of a bad outcome, as given and as calibrated."""
        return 1 - np.minimum(batch.probability, calibrated)

    def passes(self, batch: Batch) -> Bools:
        """The cases that the screen lets through."""
        if self.screen == Screen():
            return np.ones(len(batch), dtype=bool) if batch.eligible is None else batch.eligible
        p = self.calibrated(batch)
        return self.screen.passes(batch, p, self.risk(batch, p))

    def probability(self, batch: Batch) -> Floats:
        """Of a good outcome, by the score that the rule goes by."""
        return batch.probability

    def merit(self, batch: Batch) -> Floats:
        """The order in which cases are served when there is not enough for all: highest first."""
        return batch.probability

    def chance(self, batch: Batch) -> Floats:
        """The probability of a grant."""
        chance = self.unscreened_chance(batch)
        unscreened = batch.eligible is None and self.screen == Screen()
        return chance if unscreened else chance * self.passes(batch)

    def unscreened_chance(self, batch: Batch) -> Floats:
        raise NotImplementedError

    def decide(self, batch: Batch, lot: Floats) -> Bools:
        """`lot` is a uniform draw for each case."""
        return lot < self.chance(batch)

    def explain(self, batch: Batch, granted: Bools, baseline: Bools) -> dict[str, Any]:
        """Columns with the `reason` for each decision, and the numbers behind it.

        `baseline` has the classifier's decisions under the same capacities.
        """
        raise NotImplementedError

    def moved(self, training: Training, use: Floats, room: float) -> Self:
        """Made stricter or laxer until its training grants, each with its `use`, fill `room`."""
        raise NotImplementedError

    def anonymised(self, batch: Batch) -> Self:
        """With its bar off the values of any one of these rows, so that it can be stored."""
        return self

    def shortfall(self, groups: Sequence[object]) -> str | None:
        """A warning, if the fit could not do what the method promises."""
        return None


@dataclass(frozen=True, order=True)
class Bar:
    """The point in an order of merit at which grants stop.

    Equal merits go by score. Of the cases that tie in both, the share `refused` lose by lot.
    """

    merit: float
    score: float
    refused: float

    @classmethod
    def filling(cls, merit: Floats, score: Floats, use: Floats, room: float) -> "Bar":
        """The bar at which the grants, each with its `use`, just fill the `room`."""
        edges, keys = [], [merit.round(_DECIMALS), score]
        while keys:
            order = keys.pop(0)
            below = np.clip(1 - room / (use.sum() or 1), 0, 1)
            weights = use if np.ptp(use) else None  # without weights, no sort is needed
            edges.append(float(np.quantile(order, below, weights=weights, method="inverted_cdf")))
            room, tied = room - float(use @ (order > edges[-1])), order == edges[-1]
            use, keys = use[tied], [key[tied] for key in keys]
        refused = np.clip(1 - room / (use.sum() or 1), 0, 1)
        return cls(edges[0], edges[1], float(refused.round(9)))

    def off_its_row(self, merit: Floats, score: Floats) -> "Bar":
        """If the bar is at one row's values, a bar just above them, which refuses that row."""
        merit = merit.round(_DECIMALS)
        tied = score[merit == self.merit]
        if len(tied) == 1:
            return Bar(_just_above(self.merit, merit), 0.0, 1.0)
        if (tied == self.score).sum() == 1:
            return replace(self, score=_just_above(self.score, tied), refused=1.0)
        return self

    def chance(self, merit: Floats, score: Floats) -> Floats:
        merit, tied = merit.round(_DECIMALS), np.isclose(score, self.score, rtol=1e-11, atol=0)
        at_bar = np.where(tied, 1 - self.refused, score > self.score)
        return np.where(merit == self.merit, at_bar, merit > self.merit)


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking(Rule):
    """A rule that is moved by putting a bar across its order of merit."""

    bar: Bar | None = None

    def tiebreak(self, batch: Batch) -> Floats:
        """The order of cases with equal merit."""
        return batch.oriented

    def chance_without_bar(self, batch: Batch) -> Floats:
        """The probability of a grant while no bar is set."""
        raise NotImplementedError

    def explanation_without_bar(
        self, batch: Batch, granted: Bools, baseline: Bools
    ) -> dict[str, Any]:
        """Columns with the `reason` for each decision while no bar is set."""
        raise NotImplementedError

    def explain(self, batch: Batch, granted: Bools, baseline: Bools) -> dict[str, Any]:
        if self.bar is None:
            return self.explanation_without_bar(batch, granted, baseline)
        own = self.chance_without_bar(batch) > 0
        columns = self.explanation_without_bar(batch, own, baseline)
        reason = np.where(own & ~granted, NO_CAPACITY, columns["reason"])
        return columns | {"grant_chance": self.chance(batch), "reason": reason}

    def unscreened_chance(self, batch: Batch) -> Floats:
        if self.bar is None:
            return self.chance_without_bar(batch)
        return self.bar.chance(self.merit(batch), self.tiebreak(batch))

    def moved(self, training: Training, use: Floats, room: float) -> Self:
        batch = training.applicants
        return replace(self, bar=Bar.filling(self.merit(batch), self.tiebreak(batch), use, room))

    def anonymised(self, batch: Batch) -> Self:
        return replace(
            self, bar=self.bar and self.bar.off_its_row(self.merit(batch), self.tiebreak(batch))
        )


def reasons(sentences: Sequence[str], which: Ints | Bools) -> Any:
    """For each case, the sentence of that number."""
    return np.array(sentences, dtype=object)[which.astype(np.intp)]


def explain_lots(chance: Floats, granted: Bools, baseline: Bools) -> dict[str, Any]:
    """The explanation of a rule that has a threshold and a draw for each group."""
    sentences = (
        "the classifier and the group's rule agree",
        "a draw kept the classifier's decision",
        "the group's rule or its draw overrules the classifier",
    )
    which = np.where(granted != baseline, 2, ~np.isin(chance.round(12), (0, 1)))
    return {"grant_chance": chance, "reason": reasons(sentences, which)}
