"""One split of a study, scored and valued: all that fitting and measuring a method needs."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from nashfair.arrays import Bools, Floats, divide
from nashfair.cases.cases import Valued
from nashfair.cases.reader import TableReader, group_names
from nashfair.cases.record import Cases
from nashfair.cases.requirements import eligible
from nashfair.cases.utilities import Bank
from nashfair.deploy.breaches import Asked
from nashfair.deploy.frozen import FrozenRule, freeze
from nashfair.deploy.storing import Champion
from nashfair.errors import InputError
from nashfair.measures.record import CUTOFF, RECORDED, Record
from nashfair.randomness import Stream
from nashfair.rules.baseline import today
from nashfair.rules.batch import Batch, Inputs, Training
from nashfair.rules.methods import BASELINES, METHODS, fit_rule
from nashfair.rules.optimal.recalibration import recalibrate
from nashfair.rules.policy import Policy
from nashfair.rules.rule import Rule
from nashfair.rules.settings import Settings
from nashfair.scores.points import Additive
from nashfair.scores.scale import riskier
from nashfair.scores.scorer import Scorer
from nashfair.study.drawing import Scored
from nashfair.welfare.lending import loans_of


class Split:
    def __init__(self, cases: Cases, scored: Scored, valued: Valued) -> None:
        self.cases, self.scored, self.valued = cases, scored, valued
        self.number, self.test, _, score, self.baseline, champion = scored
        utilities, stakes, standing, formats, _, required, met, risk = valued
        #: The cases that today refuses and that have no outcome.
        self.unseen = ~cases.has_outcome & ~_approved_today(cases, champion or scored)
        unseen = self.unseen[~self.test]
        share = np.average(unseen, weights=cases.weight_of(~self.test)) if unseen.any() else 0
        #: A new case bears no mark of what today would decide, so all scores allow for those.
        self.odds_factor = float(f"{risk.middle**share:.6g}")
        self.scorer = self._allowing(scored.scorer)
        #: The training rows that have an outcome.
        self.train = ~self.test & cases.has_outcome
        if loans := loans_of(stakes):
            bank = Bank.of(loans, self.train, cases.weight_of(self.train))
            utilities = replace(utilities, bank=bank)
            stakes = bank.lending(loans, cases.source.path, cases.rows)
        source, groups = replace(cases.source, formats=formats), group_names(cases.groups)
        self.reader = TableReader(
            source, cases.columns, cases.numeric, groups, utilities, requirements=required
        )
        #: For a score that is a sum of points: its inputs, and the model without the group's.
        self.inputs, self._groupless, points = None, self.scorer.model, None
        if isinstance(model := self.scorer.model, Additive):
            unread = tuple(name for name in model.names if self.reader.reads_group([name]))
            self._groupless = model = model.without(unread)
            direction = 1 if self.scorer.scale.higher_is == "better" else -1
            in_stakes = self.reader.reads_group(utilities.wanted)
            self.inputs = Inputs(model.names, unread, direction, in_stakes)
            points = model.points(cases.inputs)
        scores = self.scorer.scale.read(score)
        #: All rows.
        self.batch = Batch(
            *scores,
            cases.groups.codes,
            stakes,
            standing,
            points=points,
            eligible=eligible(met),
            recorded=cases.decisions.get(RECORDED),
            champion=champion
            and Batch(*self._allowing(champion.scorer).scale.read(champion.score), cases.cell),
        )
        is_own = cases.by_todays_score.columns.scale
        cutoff = {CUTOFF: self.batch.by_todays_score.epsilon >= 0} if is_own else {}
        #: All rows, with the recorded decisions and those of the user's own score.
        self.record = replace(cases, batch=self.batch, decisions={**cases.decisions, **cutoff})

    def _allowing(self, scorer: Scorer) -> Scorer:
        return replace(scorer, scale=replace(scorer.scale, odds_factor=self.odds_factor))

    def as_fitted(self, p: Floats) -> Floats:
        """Without the allowance for the refused, and so for cases that have an outcome."""
        return riskier(p, 1 / self.odds_factor)

    @cached_property
    def _probability(self) -> Floats:
        """Fitted to the known outcomes, unless only approvals have them, when that isn't sound."""
        p = self.batch.probability
        if not (self.record.selective or self.cases.has_outcome.all()):
            p = self.training.once(recalibrate, False)(p, self.cases.cell)
        return self.as_fitted(p)

    def chance_at(self, risk: float) -> Floats:
        """Each case's chance of a good outcome, if the unseen have `risk` times the odds."""
        return np.where(self.unseen, riskier(self._probability, risk), self._probability)

    @cached_property
    def training(self) -> Training:
        cases, boundary = self.cases, self.scorer.scale.boundary
        outcomes = cases.has_outcome[~self.test], cases.good[self.train]
        applicants = self.batch.take(~self.test)
        groups, attributes = cases.groups.names, cases.attributes
        return Training(
            applicants,
            *outcomes,
            groups,
            boundary,
            self.record.selective,
            cases.weight_of(~self.test),
            attributes=attributes,
            weights_are_cases=False,
            inputs=self.inputs,
            person=None if cases.person is None else cases.person[~self.test],
            odds_factor=self.odds_factor,
        )

    @cached_property
    def sample(self) -> Record:
        return self.sample_at(self.valued.refused_risk.middle)

    def sample_at(self, risk: float) -> Record:
        """The test rows. One with no outcome counts by its chance of each."""
        sample = self.record.take(self.test, is_sample=True)
        if self.cases.has_outcome.all():
            return sample
        return replace(sample, assumed=self.chance_at(risk)[self.test])

    @property
    def testing(self) -> Batch:
        assert self.sample.batch is not None
        return self.sample.batch

    def lots(self, seed: int) -> Floats:
        """For the test rows. Like the split itself, they are drawn for the table as a whole."""
        return Stream.METHODS.generator(seed, self.number).random(len(self.test))[self.test]

    def rule(self, name: str, settings: Settings) -> Rule:
        """Raises InputError, with the reason, if the method cannot be fitted on these rows."""
        return fit_rule(name, self.training, self.settled(settings))

    def settled(self, settings: Settings) -> Settings:
        """With a number for each limit that is to be as today."""
        if not (keys := [key for key in settings.as_today if key in settings.limits.given]):
            return settings
        training, limits = self.training, settings.todays_limits or settings.limits
        own = replace(settings, todays_limits=limits.without(*settings.as_today))
        approved = today(training, own).chance(training.applicants) * training.weights
        assumed = self.chance_at(self.valued.refused_risk.middle)
        good = np.where(self.cases.has_outcome, self.cases.good, assumed)[~self.test]
        amount, cases = training.applicants.amount, training.weights.sum()
        found = {
            "grant_rate": approved.sum() / cases,
            "amount_per_case": 0 if amount is None else approved @ amount / cases,
            "bad_grant_share": divide(approved @ (1 - good), approved.sum(), empty=0),
        }
        values: dict[str, Any] = {key: float(f"{found[key]:.4g}") for key in keys}
        return replace(own, limits=replace(settings.limits, **values))

    def named(self, method: str) -> str:
        """Today's score at its cut-off is today's rule, unless the decisions are recorded."""
        if method not in BASELINES:
            return method
        return CUTOFF if self.cases.columns.decision else self.baseline

    def frozen(self, method: str, settings: Settings, seed: int) -> FrozenRule:
        """The method, fitted on the training rows and ready for new cases."""
        name, settings = self.named(method), self.settled(settings)
        training, reader = self.training, self.reader
        if METHODS[name].any_intersection and len(training.attributes) > 1:
            groups = self.cases.groups.completed()
            attributes = groups.attributes(self.cases.columns)
            training = replace(training, groups=groups.names, attributes=attributes)
            reader = replace(reader, groups=group_names(groups))
        try:
            rule = fit_rule(name, training, settings)
        except InputError as error:
            raise InputError(
                f"`method: {method}` can't be fitted. {error} Or choose another."
            ) from None
        split = self
        if rule.blind and self.inputs:
            split = self._blinded(self.inputs.unread)
            reader = replace(split.reader, blind=True)
        own = replace(split.training, applicants=replace(split.training.applicants, champion=None))
        held = replace(settings, limits=settings.todays_limits or settings.limits)
        policy = Policy(name, reader, split.scorer, rule, fit_rule(CUTOFF, own, held))
        asked = Asked(settings.limits, settings.small_group)
        frozen = freeze(policy, split.training, split.cases.inputs[~split.test], seed, asked)
        if not (champion := self.scored.champion):
            return frozen
        cutoff = fit_rule(CUTOFF, self.training, held)
        return replace(frozen, champion=Champion(self._allowing(champion.scorer), cutoff))

    def _blinded(self, unread: tuple[str, ...]) -> "Split":
        """With a score that needs none of these inputs."""
        if not unread:
            return self
        inputs = self.cases.inputs.drop(columns=list(unread))
        cases = replace(self.cases, inputs=inputs, columns=self.cases.columns.without(unread))
        scorer = replace(self.scored.scorer, model=self._groupless)
        scored = self.scored._replace(scorer=scorer, score=scorer.model(inputs))
        return Split(cases, scored, self.valued)


def _approved_today(cases: Cases, scored: Scored) -> Bools:
    """As recorded, or else by the score's cut-off. With neither, a row with no outcome was not."""
    if cases.columns.decision:
        return cases.decisions[RECORDED]
    scale = scored.scorer.scale
    return cases.has_outcome if scale.cutoff is None else scale.grants(scored.score)
