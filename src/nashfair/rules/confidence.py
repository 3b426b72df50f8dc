"""Margins that make the limits on groups' rates hold on new cases, and the chance that they do.

Each such limit is a band that every group's rate must lie in. A rule keeps each group z standard
errors from both edges, or in the middle if it is too uncertain for that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import NormalDist

import numpy as np

from nashfair.arrays import Floats, Ints, divide
from nashfair.intervals import effective_size
from nashfair.randomness import Stream
from nashfair.rules.batch import Attribute, Training
from nashfair.rules.constraints import GOOD, ONE
from nashfair.rules.limits import Band, Limits
from nashfair.rules.settings import Settings

_DRAWS = 4000
#: z rises in so many equal steps, and the one that reaches the confidence is halved so many times.
_STEPS, _HALVINGS = 5, 5
#: A refit lands only near the rates that its margins were chosen for, so its chance has this play.
_NEAR = 0.02
#: A rule is within the limits only if they hold on new cases with at least this chance.
LIKELY = 0.8


@dataclass(frozen=True, eq=False)
class Rates:
    """A rule's observed rates in the groups of one attribute, which one limit keeps in a band."""

    limit: Band
    attribute: Attribute
    #: The places in `attribute.groups` of the groups that are bound. The arrays follow them.
    groups: Ints
    rate: Floats
    #: The weight of the cases that each rate is a share of, and their effective number.
    weight: Floats
    seen: Floats
    #: The size of a batch that the limit must hold in, and what each case of one adds to a number.
    cases: int | None
    per_case: Floats

    @property
    def n(self) -> Floats:
        """As uncertain as a rate of so many cases: in the long run, or in a batch."""
        if self.cases is None:
            return self.seen
        batch = self.cases * self.per_case
        return divide(self.seen * batch, self.seen + batch, empty=0)

    @property
    def level(self) -> float:
        """The impact ratio or the gap."""
        return float(self.limit.level(self.rate.min(), self.rate.max()))

    def margins(self, z: float) -> Floats:
        errors = self.limit.standard_error(self.rate, self.n)
        return np.minimum(z * errors, self.limit.width / 2) if z else np.zeros(len(errors))

    def clipped(self, z: float) -> "Rates":
        """Moved into the tightened band, at the t that keeps their mean: a guess at the refit."""
        low, high = self.limit.edges(self.margins(z))
        corners = np.sort(np.concatenate([low.reaching(self.rate), high.reaching(self.rate)]))
        totals = np.clip(self.rate, low.at(corners[:, None]), high.at(corners[:, None]))
        t = np.interp(self.rate @ self.weight, totals @ self.weight, corners)
        return replace(self, rate=np.clip(self.rate, low.at(t), high.at(t)).clip(0, 1))

    @property
    def beta(self) -> tuple[Floats, Floats]:
        """The parameters of each rate's distribution in the population, as columns."""
        rate, n = self.rate[:, None], self.n[:, None]
        return rate * n + 0.5, (1 - rate) * n + 0.5

    @property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of that distribution."""
        a, b = self.beta
        return a / (a + b), np.sqrt(a * b / (a + b + 1)) / (a + b)


@dataclass(frozen=True)
class Assurance:
    """How sure a fit is that its limits hold on new cases."""

    chance: float
    #: For each limit that the chance covers, the impact ratio or the gap on the training rows.
    aims: dict[str, float]
    #: The group whose rate is least certain, for the width of its band.
    weakest: str
    rates: Sequence[Rates] = field(default=(), compare=False, metadata={"stored": False})

    @classmethod
    def of(cls, found: Sequence[Rates]) -> "Assurance":
        aims: dict[str, float] = {}
        doubts = []
        for rates in found:
            limit, worse = rates.limit, min if rates.limit.is_floor else max
            aims[limit.key] = worse(rates.level, aims.get(limit.key, rates.level))
            errors = limit.standard_error(rates.moments[0][:, 0], rates.n)
            group = rates.attribute.groups[rates.groups[errors.argmax()]]
            doubts.append((errors.max() / (limit.width or 1e-9), str(group)))
        return cls(chance_of(found), aims, max(doubts)[1], found)

    def shortfall(self, limits: Limits, rule: str) -> str | None:
        """A warning, if the chance is clearly below the one that `limits` ask for."""
        if not falls_short(self.chance, limits):
            return None
        covered = [each for each in limits if isinstance(each, Band) and each.key in self.aims]
        if exact := [each for each in covered if not each.width]:
            cause = f"No rule can keep {exact[0]} exactly on new cases. Loosen it"
        else:
            cause = (
                f"The group {self.weakest!r} holds it down, since its rate rests on too few cases. "
                f"{'Raise `cases`, fit' if limits.cases else 'Fit'} on more of them, join it to "
                "another group, loosen a limit"
            )
        return (
            f"The chance of keeping {' and '.join(map(str, covered))} on new cases with {rule} "
            f"is only {self.chance:.0%}, short of `confidence: {limits.confidence}`. {cause}, or "
            "set `confidence` lower, or to null for limits that hold on average."
        )


def falls_short(chance: float, limits: Limits) -> bool:
    return chance < (limits.confidence or 0) - _NEAR


def rates_of(training: Training, settings: Settings, granted: Floats) -> list[Rates]:
    """The rates that need a margin, where each training row has this chance of a grant.

    An error rate is that of the observed outcomes, and without them it is left out.
    """
    limits, found = settings.limits, []
    if limits.confidence is None or not granted @ training.weights:
        return []
    for limit in limits:
        if not (isinstance(limit, Band) and limit.width < np.inf):
            continue
        if limit.on_errors and training.selective:
            continue
        count = np.ones(len(granted))
        if limit.on_errors:
            count[~training.has_outcome] = 0
            count[training.has_outcome] = limit.counted[ONE] + limit.counted[GOOD] * training.good
        weights = count * training.weights
        by_cell = [training.by_cell(each) for each in (weights, weights * granted)]
        known = (training.weights @ training.has_outcome) if limit.on_errors else weights.sum()
        for attribute, groups in training.once(Training.bound, settings.small_group):
            weight, grants = (attribute.totals(each)[groups] for each in by_cell)
            if len(groups) > 1 and weight.any():
                rate = divide(grants, weight, empty=grants.sum() / weight.sum()).clip(0, 1)
                n = unrelated = weight
                if training.sample_weight is not None or training.person is not None:
                    group = attribute.of_cell[training.applicants.group], len(attribute.groups)
                    size = partial(effective_size, granted, *group, count, training.sample_weight)
                    n, unrelated = size(training.person)[groups], size(None)[groups]
                # In a batch too, a person's rows go together.
                per_case = divide(n, unrelated, empty=0) * weight / known
                found.append(
                    Rates(limit, attribute, groups, rate, weight, n, limits.cases, per_case)
                )
    return found


def chance_of(found: Sequence[Rates]) -> float:
    """The chance that all these limits hold in the population that the rows came from."""
    return _holding(found, _draws(found))


def least_z(found: Sequence[Rates], confidence: float) -> float:
    """The smallest z whose chance reaches `confidence` or, if none does, that with the best."""
    groups = sum(len(rates.groups) for rates in found)
    most = NormalDist().inv_cdf(1 - (1 - confidence) / (2 * groups))
    chance, tried = _chance_by_z(found), {}
    for z in np.linspace(0, most, _STEPS + 1).tolist():
        tried[z] = chance(z)
        if tried[z] >= confidence:
            break
    else:
        return max(tried, key=tried.__getitem__)
    for halving in range(1, _HALVINGS + 1 if z else 0):
        if chance(lower := z - most / _STEPS / 2**halving) >= confidence:
            z = lower
    return z


def times_the_rows(found: Sequence[Rates], *, aims: bool) -> float | None:
    """How many times the rows would make the limits likely. A fit that `aims` sets new margins."""
    for times in (1.25, 1.5, 2, 3, 4, 6, 10, 20, 50):
        more = [replace(rates, seen=times * rates.seen) for rates in found]
        if (_chance_by_z(more)(least_z(more, LIKELY)) if aims else chance_of(more)) >= LIKELY:
            return times
    return None


def _chance_by_z(found: Sequence[Rates]) -> Callable[[float], float]:
    """With no refit, and with one set of draws, moved and stretched to each z's rates."""
    moments = [rates.moments for rates in found]
    deviates = [(x - mean) / sd for x, (mean, sd) in zip(_draws(found), moments, strict=True)]

    def chance(z: float) -> float:
        moved = [rates.clipped(z).moments for rates in found]
        return _holding(found, [m + sd * x for x, (m, sd) in zip(deviates, moved, strict=True)])

    return chance


def _draws(found: Sequence[Rates]) -> list[Floats]:
    generator = Stream.CONFIDENCE.generator(0)
    return [generator.beta(*rates.beta, (len(rates.groups), _DRAWS)) for rates in found]


def _holding(found: Sequence[Rates], draws: Sequence[Floats]) -> float:
    holds = [
        rates.limit.keeps(rates.limit.level(x.min(axis=0), x.max(axis=0)))
        for rates, x in zip(found, draws, strict=True)
    ]
    return float(np.all(holds, axis=0).mean())
