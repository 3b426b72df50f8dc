"""Fitting `reweighted`. The search is on a smoothed rule, and only the real one is judged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Floats, Ints, divide
from nashfair.errors import InputError, listing
from nashfair.randomness import Stream
from nashfair.rules.batch import Training
from nashfair.rules.capacity import amounts, within_budget
from nashfair.rules.confidence import Assurance, Rates, chance_of, least_z, rates_of
from nashfair.rules.constraints import GOOD, INSTITUTION, ONE, TERM
from nashfair.rules.limits import ImpactRatio
from nashfair.rules.optimal.cutoffs import Ladders, common_step
from nashfair.rules.optimal.fitting import for_profit, limit_rows, tightening
from nashfair.rules.optimal.pools import Pools
from nashfair.rules.optimal.recalibration import recalibrate
from nashfair.rules.optimal.terms import Terms, welfare
from nashfair.rules.reweighted.rule import ReweightedCutoffRule, ReweightedRule
from nashfair.rules.reweighted.smoothing import Constraints, Smoothed, Softness
from nashfair.rules.settings import Settings
from nashfair.scores.calibration import Sigmoid, fit_sigmoid

_ROUNDS, _FOLDS = 6, 3
#: A constraint that a round misses is tightened by this, so a pair of groups by twice as much.
_TIGHTER = 0.002
#: Margins leave a band of at least this, in the logarithm of a grant rate.
_NARROWEST = 0.02
#: A constraint is kept if it is missed by under the first, and binds if it is within the second.
_KEPT, _BINDS = 1e-7, 1e-4
#: A rule that misses its limits is absurd if it grants under this share of what α = 1 does.
_FEWEST_GRANTS = 0.25
#: A search can rush to meet the limits and end at a poor rule. Unless it keeps this share of the
#: value of α = 1, a second one sets out with a softer step and cheaper slack.
_GOOD_ENOUGH = 0.9
#: The margins are chosen again if the chance falls short of the confidence by more than this.
_SHORT = 0.01
_USUAL, _GENTLE = Softness(), Softness(width=0.15, slack_cost=0.5)


def fit_reweighted(training: Training, settings: Settings) -> ReweightedRule:
    if training.inputs is None:
        raise InputError(
            "It needs a score that is a sum of points, one for each input. Give `features`, with "
            "any model but an `rbf` SVM, or your own model's `score.parts`."
        )
    if training.inputs.group_in_stakes:
        raise InputError("It must not read the group, which the utilities use.")
    if not training.inputs.names:
        raise InputError("Every input is made from a group's column, which it must not read.")
    search, trial = training.once(_searched, settings)
    return search.finished(trial)


def _searched(training: Training, settings: Settings) -> "tuple[_Search, _Trial]":
    """With `profit_share`, the most profit is found first, and the search goes on from there."""
    if (share := settings.limits.profit_share) is None:
        search = _Search(training, settings).cautious()
        return search.surer(search.best(search.plain))
    search, most = training.once(_searched, for_profit(settings, "profit_share"))
    profit = float(most.totals[:, INSTITUTION].sum())
    search = replace(search, settings=settings, least=profit - (1 - share) * abs(profit))
    return search, search.best(replace(most.rule, limits=settings.limits))


class _Trial(NamedTuple):
    """A rule as it is on the training rows."""

    rule: ReweightedRule
    #: Each pool's totals of the terms, and the mean of d v.
    totals: Floats
    value: float
    #: The groups' rates as they are expected on new cases, and the limits with their margins.
    rates: list[Rates]
    constraints: Constraints

    @property
    def excess(self) -> float:
        """By how much it misses the tightened limits, or 0."""
        most = self.constraints.excess(self.totals).max(initial=0)
        return float(most) if most > _KEPT else 0


@dataclass(frozen=True, eq=False)
class _Search:
    training: Training
    settings: Settings
    #: The rates that set the margins, and how many of their standard errors make a margin.
    first: Sequence[Rates] = ()
    z: float = 0
    #: The share of each pool's grant rate that lasts on new cases, if it has been measured.
    lasting: Floats | None = None
    #: The least B that `profit_share` asks for.
    least: float = 0

    @cached_property
    def pools(self) -> Pools:
        return Pools.of(self.training, self.settings)

    @cached_property
    def aim(self) -> Floats:
        """What the search maximises, as a column. Safest first, all cases get the mean stakes.

        Otherwise it would turn down the income and the amount, to reach large loans to the poor.
        """
        v, batch = welfare(self.settings.objective), self.training.applicants
        if not self.settings.limits.safest_first:
            return v
        aversion, p = self.settings.objective.aversion, batch.probability
        line = Terms.of(batch, p, aversion, self.pools.unit, lends=False).line(v, 0)
        start, slope = (np.average(k + 0 * p, weights=self.training.weights) for k in line)
        return start * TERM[ONE] + slope * TERM[GOOD]

    @cached_property
    def plain(self) -> ReweightedRule:
        """The rule that turns no input down."""
        training, settings, batch = self.training, self.settings, self.training.applicants
        rule = _plain(training, settings, self.pools)
        if isinstance(rule, ReweightedCutoffRule):
            ladders = Ladders(self.pools, rule.score(batch), batch.probability, rule.passes(batch))
            rows, v = limit_rows(training, settings), welfare(settings.objective)
            step = common_step(ladders.common, v, settings.limits, rows)
            return replace(rule, price=ladders.cutoff(step)[0])
        return self._within_budget(rule)

    def cautious(self) -> "_Search":
        """With the margins that new cases need."""
        training, confidence = self.training, self.settings.limits.confidence
        first = rates_of(training, self.settings, self.plain.chance(training.applicants))
        if not (first and confidence):
            return self
        search = replace(self, first=first, z=least_z(first, confidence))
        if not search._tried(search.plain).excess:
            return search
        return replace(search, lasting=search._overfit())

    def best(self, start: ReweightedRule) -> _Trial:
        """The best rule that is found within the limits, or else the nearest that is sane."""
        plain = self._tried(self.plain)
        if not plain.excess and not self._can_trade_capacities:
            return plain
        smoothed, first = self._smoothed(self._every_row), self._tried(start)
        x, v = smoothed.place(start), self.aim
        found = _nearest([first, *self._rounds(smoothed, x, first.constraints)], plain)
        if found.excess or found.value < _GOOD_ENOUGH * plain.value:
            x = self._smoothed(self._every_row, _GENTLE).search(x, v, first.constraints)
            found = _nearest([found, *self._rounds(smoothed, x, first.constraints)], plain)
        if found.excess and (stricter := self._stricter(found)):
            x = smoothed.place(stricter.rule)
            found = _nearest([stricter, *self._rounds(smoothed, x, first.constraints)], plain)
        return found

    def _stricter(self, found: _Trial) -> _Trial | None:
        """A screen can pass too few of a group for any weights. Fewer approvals may then do."""
        rule, training = found.rule, self.training
        use = training.weights * rule.passes(training.applicants)
        approved = found.totals[:, ONE].sum() * training.weights.sum()
        shares = np.linspace(0.9, _FEWEST_GRANTS, 8) if rule.safest_first else ()
        trials = (self._tried(rule.moved(training, use, share * approved)) for share in shares)
        return next((trial for trial in trials if not trial.excess), None)

    def surer(self, found: _Trial) -> "tuple[_Search, _Trial]":
        """A rule that grants fewer than α = 1 has less certain rates, and needs wider margins."""
        confidence = self.settings.limits.confidence or 0
        if found.excess or not found.rates or chance_of(found.rates) >= confidence - _SHORT:
            return self, found
        search = replace(self, first=found.rates, z=least_z(found.rates, confidence))
        smoothed, start = search._smoothed(self._every_row), search._tried(found.rule)
        rounds = search._rounds(smoothed, smoothed.place(found.rule), start.constraints)
        again = _nearest([start, *rounds], search._tried(search.plain))
        return (self, found) if again.excess else (search, again)

    def _rounds(self, smoothed: Smoothed, x: Floats, constraints: Constraints) -> Iterator[_Trial]:
        """Each round makes up for what the smoothing hid, and tightens what the last one missed."""
        offsets = tighter = np.zeros(len(constraints.keys))
        for done in range(_ROUNDS):
            x = smoothed.search(x, self.aim, constraints, offsets + tighter)
            yield (trial := self._tried(self._exact(smoothed, x, constraints)))
            if done and not trial.excess:
                break
            constraints, soft = trial.constraints, ~constraints.is_capacity
            smooth = constraints.levels(smoothed.totals(x))
            offsets = soft * (constraints.levels(trial.totals) - smooth)
            tighter = tighter + soft * _TIGHTER * (constraints.excess(trial.totals) > _KEPT)

    def finished(self, trial: _Trial) -> ReweightedRule:
        """With its chance on new cases, and a warning if it misses a limit even without margins."""
        rule = replace(trial.rule, assurance=Assurance.of(trial.rates) if trial.rates else None)
        bare = self._constraints(trial.rule, 0)[1]
        keys = bare.keys[bare.excess(trial.totals) > _KEPT]
        if not (missed := [limit for limit in self.settings.limits if limit.key in keys]):
            return rule
        own, plain = (each.totals.sum(axis=0) for each in (trial, self._tried(self.plain)))
        said = (
            f"No rule was found that keeps {listing(missed, most=7)} without reading the group. "
            f"The search is local, so one may exist. The nearest approves {own[ONE]:.1%} of the "
            f"training cases, against {plain[ONE]:.1%} with no input turned down"
        )
        if plain[INSTITUTION] > 0:
            said += f", and keeps {own[INSTITUTION] / plain[INSTITUTION]:.0%} of that rule's profit"
        return replace(rule, missed=f"{said}.")

    @property
    def _every_row(self) -> list[Ints]:
        return [np.arange(len(pool.p)) for pool in self.pools.each]

    @property
    def _can_trade_capacities(self) -> bool:
        limits = self.settings.limits
        return len(limits.capacities.given) > 1 and not limits.safest_first

    def _smoothed(self, chosen: Sequence[Ints], softness: Softness = _USUAL) -> Smoothed:
        start = replace(self.plain, bar=None)
        return Smoothed(start, self.training.applicants, self.pools, chosen, softness)

    def _exact(self, smoothed: Smoothed, x: Floats, constraints: Constraints) -> ReweightedRule:
        """Where the smoothed rule fills a capacity, this one fills it exactly."""
        rule = smoothed.rule(x)
        if (constraints.levels(smoothed.totals(x))[constraints.is_capacity] > -_BINDS).any():
            rule = replace(rule, price=rule.least_price)
        return self._within_budget(rule)

    def _within_budget(self, rule: ReweightedRule) -> ReweightedRule:
        return within_budget(rule, self.training, self.settings.limits).anonymised(
            self.training.applicants
        )

    def _tried(self, rule: ReweightedRule) -> _Trial:
        totals = self.pools.totals(rule.chance(self.training.applicants))
        value = float(totals.sum(axis=0) @ self.aim)
        return _Trial(rule, totals, value, *self._constraints(rule, self.z))

    def _constraints(self, rule: ReweightedRule, z: float) -> tuple[list[Rates], Constraints]:
        training, limits = self.training, self.settings.limits
        granted = rule.chance(training.applicants)
        lasting = np.ones(len(self.pools.rows)) if self.lasting is None else self.lasting
        for rows, share in zip(self.pools.rows, lasting, strict=True):
            granted[rows] *= share
        rates = rates_of(training, self.settings, granted) if self.first else []
        tightened = tightening(self.pools, self.first, z, granted, rates or self.first)
        widest = max(ImpactRatio(limits.impact_ratio or 0).width - _NARROWEST, 0) / 2
        for own in tightened.values():
            if ratio := own.get(ImpactRatio.key):
                own[ImpactRatio.key] = ratio._replace(margin=min(ratio.margin, widest))
        by_key = limit_rows(training, self.settings, tightened, self.least)
        return rates, Constraints(by_key, limits, lasting)

    def _overfit(self) -> Floats:
        """e^−o: each pool's grant rate in held-out folds, over that in the folds that were fitted.

        The α's are chosen for how they fall on these very rows, so they meet a limit too easily.
        """
        generator, pools = Stream.CONFIDENCE.generator(1), self.pools
        folds = [generator.permutation(len(pool.p)) % _FOLDS for pool in pools.each]
        if (person := self.training.person) is not None:
            of_person = generator.permutation(person.max() + 1) % _FOLDS
            folds = [of_person[person[rows]] for rows in pools.rows]
        constraints, v = self._tried(self.plain).constraints, self.aim
        grants = np.zeros((len(folds), 2))
        for fold in range(_FOLDS):
            smoothed = self._smoothed([np.flatnonzero(own != fold) for own in folds])
            x = smoothed.search(smoothed.place(self.plain), v, constraints)
            granted = smoothed.rule(x).chance(self.training.applicants)
            for place, (pool, rows) in enumerate(zip(pools.each, pools.rows, strict=True)):
                grants[place] += np.bincount(
                    folds[place] == fold, granted[rows] * pool.whole_weight, 2
                )
        return divide((_FOLDS - 1) * grants[:, 1], grants[:, 0], empty=1).clip(0.5, 2)


def _plain(training: Training, settings: Settings, pools: Pools) -> ReweightedRule:
    """α = 1, with points put on the scale of the recalibrated p."""
    batch, inputs, weights = training.applicants, training.inputs, training.weights
    assert batch.points is not None
    assert inputs is not None
    p = batch.probability
    if not training.selective:
        p = training.once(recalibrate, False)(p, batch.group)
    # By log loss, since least squares on the log odds would be ruled by the surest cases.
    total = inputs.direction * batch.points.sum(axis=1)
    line = fit_sigmoid(total, p, weights, Sigmoid(1, 0), 1e-9 * weights.sum(), 1e-3)
    lends = pools.layout.lends
    return (ReweightedCutoffRule if settings.limits.safest_first else ReweightedRule)(
        dict.fromkeys(inputs.names, 1.0),
        inputs.unread,
        line.intercept,
        inputs.direction * line.slope,
        settings.objective,
        settings.limits,
        pools.unit,
        float(np.average(p, weights=weights)),
        float(np.average(amounts(batch), weights=weights) or 1) if lends else 1,
        float(lends),
        full_intercept=line.intercept,
        screen=pools.screen,
    )


def _nearest(trials: list[_Trial], plain: _Trial) -> _Trial:
    """The best within the limits, or else the nearest to them. `plain` stands in for the absurd."""

    def is_sane(trial: _Trial) -> bool:
        own, usual = trial.totals.sum(axis=0), plain.totals.sum(axis=0)
        enough = own[ONE] >= _FEWEST_GRANTS * usual[ONE]
        pays = own[INSTITUTION] >= min(usual[INSTITUTION], 0)
        # Approving no one only seems to keep a ratio, and a cut-off can come close to that.
        within = not trial.excess and (enough if trial.rule.safest_first else own[ONE] > 0)
        return trial.value >= min(plain.value, 0) and bool(within or (enough and pays))

    return min([plain, *filter(is_sane, trials)], key=lambda each: (each.excess, -each.value))
