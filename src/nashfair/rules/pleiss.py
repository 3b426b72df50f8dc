"""Calibrated equalized odds (Pleiss et al. 2017, "On Fairness and Calibration")."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, get_args

import numpy as np

from nashfair.arrays import Bools, Floats, divide
from nashfair.errors import InputError, listing, suggestion
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.batch import Batch, Training
from nashfair.rules.capacity import within_budget
from nashfair.rules.rule import Bar, Rule, explain_lots
from nashfair.rules.settings import Cost, Settings

_BASELINE = BaselineRule()


@dataclass(frozen=True, eq=False)
class PleissRule(Rule):
    """In each group, a random share of cases has its score replaced by the group's base rate."""

    base_rates: Floats
    #: The shares that would equalise costs. Outside [0, 1], parity is out of reach.
    unclipped_mix_rates: Floats
    #: p_c, which a base rate must reach, unless a `bar` on the mixed scores takes its place.
    cutoff: float
    bar: Bar | None = None
    #: For each group, whether it was too small to count in the fit, and the rule of those groups.
    unjudged: tuple[bool, ...] = ()
    otherwise: BaselineRule = _BASELINE

    @property
    def mix_rates(self) -> Floats:
        return np.clip(self.unclipped_mix_rates, 0, 1)

    def shortfall(self, groups: Sequence[object]) -> str | None:
        clipped = self.unclipped_mix_rates != self.mix_rates
        sentences = [left_out("Calibrated equalized odds", groups, self.unjudged)] * any(
            self.unjudged
        )
        if clipped.any():
            sentences.append(
                "Calibrated equalized odds cannot reach parity for group "
                f"{_named(groups, clipped)}: the mix rate was clipped to [0, 1]."
            )
        return " ".join(sentences) or None

    def mixed(self, batch: Batch, lot: Floats) -> Floats:
        group = batch.group
        return np.where(lot < self.mix_rates[group], self.base_rates[group], batch.probability)

    def unscreened_chance(self, batch: Batch) -> Floats:
        kept, replaced = self._chances(batch)
        return kept + self.mix_rates[batch.group] * (1.0 * replaced - kept)

    def decide(self, batch: Batch, lot: Floats) -> Bools:
        """The lots below the mix rate are those that `mixed` replaces."""
        (kept, replaced), mix = self._chances(batch), self.mix_rates[batch.group]
        drawn = (lot < mix * replaced) | ((lot >= mix) & (lot - mix < (1 - mix) * kept))
        return drawn & self.passes(batch)

    def explain(self, batch: Batch, granted: Bools, baseline: Bools) -> dict[str, Any]:
        return explain_lots(self.chance(batch), granted, baseline)

    def moved(self, training: Training, use: Floats, room: float) -> "PleissRule":
        batch, groups = training.applicants, len(self.base_rates)
        rest = use * np.isin(batch.group, np.flatnonzero(self.unjudged))
        use, room = use - rest, room - float(rest @ self.otherwise.chance(batch))
        mixed = use * self.mix_rates[batch.group]
        uses = np.r_[use - mixed, np.bincount(batch.group, mixed, groups)]
        return replace(self, bar=Bar.filling(*self._order(batch), uses, room))

    def anonymised(self, batch: Batch) -> "PleissRule":
        if self.bar is None or np.isclose(self.base_rates, self.bar.merit, 0, 1e-9).any():
            return self
        return replace(self, bar=self.bar.off_its_row(*self._order(batch)))

    def _order(self, batch: Batch) -> tuple[Floats, Floats]:
        """The merits and scores that a bar lies across: the cases' own, then the base rates."""
        scores = np.r_[batch.oriented, np.zeros_like(self.base_rates)]
        return np.r_[batch.probability, self.base_rates], scores

    def _chances(self, batch: Batch) -> tuple[Any, Any]:
        """Of a grant, if a case keeps its score and if it gets the base rate."""
        kept: Any = batch.epsilon >= 0
        replaced: Any = self.base_rates >= self.cutoff
        if self.bar:
            kept = self.bar.chance(batch.probability, batch.oriented)
            replaced = self.bar.chance(self.base_rates, np.zeros(()))
        if any(self.unjudged):
            kept = np.where(
                np.array(self.unjudged)[batch.group], self.otherwise.chance(batch), kept
            )
        return kept, replaced[batch.group]


def fit_pleiss(training: Training, settings: Settings) -> PleissRule:
    if (cost := settings.cost) not in get_args(Cost):
        raise InputError(f"Unknown cost {cost!r}. {suggestion(str(cost), get_args(Cost))}")
    training.require_error_rates()
    p, weight = training.batch.probability, training.batch_weight
    judged = judged_groups(training, settings)
    cases = training.outcomes if weight is None else training.by_outcome(weight)
    mean_p = divide(training.by_outcome(p if weight is None else weight * p), cases, empty=0)
    base = divide(cases[:, 1], cases.sum(axis=1), empty=0)

    fn_weight = base if cost == "weighted" else float(cost == "fnr")
    fp_weight = 1 - fn_weight
    own = fp_weight * mean_p[:, 0] + fn_weight * (1 - mean_p[:, 1])
    trivial = fp_weight * base + fn_weight * (1 - base)
    highest = own[judged].max()
    shares = np.where(
        judged & (own < highest), divide(highest - own, trivial - own, empty=np.inf), 0
    )
    rest = tuple((~judged).tolist()), for_the_rest(judged, training, settings)
    # A tiny group's base rate is not used, and would give its members' outcomes away.
    tiny = training.outcomes.sum(axis=1) < FEWEST_ROWS
    base[~judged & tiny] = cases[judged, 1].sum() / cases[judged].sum()
    return PleissRule(base, shares, training.boundary, None, *rest)


def judged_groups(training: Training, settings: Settings) -> Bools:
    """With a `small_group` of 0 all groups are to be judged, so each needs both outcomes."""
    judged = training.equalised(settings.small_group)
    if not (judged.any() and (settings.small_group or judged[training.known].all())):
        raise InputError(
            "Equalizing odds takes training rows of both outcomes in every group, and group "
            f"{_named(training.groups, ~judged)} lacks one, or is not known."
            " Merge it or leave it out."
        )
    return judged


def for_the_rest(judged: Bools, training: Training, settings: Settings) -> BaselineRule:
    """The baseline of the study, which no later move of the method's own bar changes."""
    if judged.all():
        return _BASELINE
    return within_budget(_BASELINE, training, settings.limits).anonymised(training.applicants)


def left_out(method: str, names: Sequence[object], unjudged: Sequence[bool]) -> str:
    return (
        f"{method} leaves out {_named(names, unjudged)}, with too few training rows of an outcome "
        "to judge both error rates, or of no known group. The baseline decides those cases."
        + " That leaves one group, and nothing to equalise."
        * (sum(unjudged) == len(unjudged) - 1)
    )


def _named(names: Sequence[object], chosen: Iterable[bool]) -> str:
    return listing([repr(name) for name in compress(names, chosen)])
