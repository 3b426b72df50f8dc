"""One split of a study, scored and valued: all that fitting and measuring a method needs."""

from dataclasses import replace
from functools import cached_property

from nashfair.arrays import Floats
from nashfair.cases.cases import Valued
from nashfair.cases.reader import TableReader, group_names
from nashfair.cases.record import Cases
from nashfair.cases.requirements import eligible
from nashfair.cases.utilities import Bank
from nashfair.deploy.breaches import Asked
from nashfair.deploy.frozen import FrozenRule, freeze
from nashfair.errors import InputError
from nashfair.measures.record import CUTOFF, Record
from nashfair.randomness import Stream
from nashfair.rules.batch import Batch, Inputs, Training
from nashfair.rules.methods import BASELINES, METHODS, fit_rule
from nashfair.rules.optimal.recalibration import recalibrate
from nashfair.rules.policy import Policy
from nashfair.rules.rule import Rule
from nashfair.rules.settings import Settings
from nashfair.scores.points import Additive
from nashfair.study.drawing import Scored
from nashfair.welfare.lending import loans_of


class Split:
    def __init__(self, cases: Cases, scored: Scored, valued: Valued) -> None:
        self.cases, self.scored, self.valued = cases, scored, valued
        self.number, self.test, self.scorer, score, self.baseline = scored
        utilities, stakes, standing, formats, _, required, met = valued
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
            *scores, cases.groups.codes, stakes, standing, points=points, eligible=eligible(met)
        )
        cutoff = {CUTOFF: scores.epsilon >= 0} if cases.columns.scale else {}
        #: All rows, with the recorded decisions and those of the user's own score.
        self.record = replace(cases, batch=self.batch, decisions={**cases.decisions, **cutoff})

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
        )

    @cached_property
    def sample(self) -> Record:
        """The test rows. A missing outcome counts by its probability, fitted to the known ones.

        That is not sound if only approvals have outcomes, and then the score is taken as it is.
        """
        sample = self.record.take(self.test, is_sample=True)
        if self.record.selective or sample.has_outcome.all():
            return sample
        line = recalibrate(self.training, by_group=False)
        return replace(sample, assumed=line(self.batch.probability[self.test], sample.cell))

    @property
    def testing(self) -> Batch:
        assert self.sample.batch is not None
        return self.sample.batch

    def lots(self, seed: int) -> Floats:
        """For the test rows. Like the split itself, they are drawn for the table as a whole."""
        return Stream.METHODS.generator(seed, self.number).random(len(self.test))[self.test]

    def rule(self, name: str, settings: Settings) -> Rule:
        """Raises InputError, with the reason, if the method cannot be fitted on these rows."""
        return fit_rule(name, self.training, settings)

    def frozen(self, method: str, settings: Settings, seed: int) -> FrozenRule:
        """The method, fitted on the training rows and ready for new cases."""
        name = self.baseline if method in BASELINES else method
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
        policy = Policy(name, reader, split.scorer, rule, split.rule(self.baseline, settings))
        asked = Asked(settings.limits, settings.small_group)
        return freeze(policy, split.training, split.cases.inputs[~split.test], seed, asked)

    def _blinded(self, unread: tuple[str, ...]) -> "Split":
        """With a score that needs none of these inputs."""
        if not unread:
            return self
        inputs = self.cases.inputs.drop(columns=list(unread))
        cases = replace(self.cases, inputs=inputs, columns=self.cases.columns.without(unread))
        scorer = replace(self.scorer, model=self._groupless)
        scored = self.scored._replace(scorer=scorer, score=scorer.model(inputs))
        return Split(cases, scored, self.valued)
