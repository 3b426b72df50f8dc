"""One split of a study, scored and valued: all that fitting and measuring a method needs."""

from dataclasses import replace
from functools import cached_property

from nashfair.arrays import Floats
from nashfair.policies.batch import Batch, Training
from nashfair.policies.methods import fit_rule
from nashfair.policies.policy import Policy
from nashfair.policies.rule import Rule
from nashfair.policies.settings import Settings
from nashfair.randomness import Stream
from nashfair.studies.fit.scoring import Scored
from nashfair.studies.read.cases import Cases
from nashfair.studies.read.reader import TableReader
from nashfair.studies.read.utilities import Bank, StudyUtilities
from nashfair.tables.table import Table
from nashfair.welfare.lending import loans_of
from nashfair.welfare.stakes import Stakes

#: Outcomes count as known for the granted alone if refusals have them under this many times
#: as often. A few overrides do not make error rates measurable.
_SELECTIVE_BELOW = 0.1
#: In a table of booked cases, refusals this few in number and in share are such overrides.
_FEW_REFUSALS, _FEW_REFUSALS_SHARE = 20, 0.01


class Split:
    def __init__(
        self,
        cases: Cases,
        scored: Scored,
        utilities: StudyUtilities,
        stakes: Stakes,
        standing: Floats | None,
    ) -> None:
        self.cases, self.utilities = cases, utilities
        self.number, self.test, self.scorer, score = scored
        #: The training rows that have an outcome.
        self.train = ~self.test & cases.labelled
        if loans := loans_of(stakes):
            bank = Bank.of(loans, self.train)
            self.utilities = replace(utilities, bank=bank)
            stakes = bank.lending(loans, cases.source.path, cases.rows)
        #: All rows.
        self.batch = Batch(*self.scorer.scale.read(score), cases.groups.codes, stakes, standing)

    @cached_property
    def training(self) -> Training:
        cases, boundary = self.cases, self.scorer.scale.boundary
        outcomes = cases.labelled[~self.test], cases.good[self.train]
        applicants = self.batch.take(~self.test)
        return Training(applicants, *outcomes, cases.groups.names, boundary, self.selective)

    @cached_property
    def testing(self) -> Batch:
        return self.batch.take(self.test)

    def lots(self, seed: int) -> Floats:
        """For the test rows. Like the split itself, they are drawn for the table as a whole."""
        return Stream.METHODS.generator(seed, self.number).random(len(self.test))[self.test]

    @cached_property
    def reader(self) -> TableReader:
        cases = self.cases
        numeric = frozenset(cases.inputs.select_dtypes("number").columns)
        groups = dict(zip(cases.groups.keys, cases.groups.names, strict=True))
        return TableReader(cases.source, cases.columns, numeric, groups, self.utilities)

    def rule(self, name: str, settings: Settings) -> Rule:
        """Raises InputError, with the reason, if the method cannot be fitted on these rows."""
        return fit_rule(name, self.training, settings)

    def policy(self, name: str, settings: Settings) -> Policy[Table]:
        rules = (self.rule(each, settings) for each in (name, self.cases.baseline))
        return Policy(name, self.reader, self.scorer, *rules)

    @cached_property
    def selective(self) -> bool:
        """Whether outcomes are known only where the user's own rule granted."""
        if self.cases.columns.score is None:
            return False
        granted, labelled = self.batch.epsilon[~self.test] >= 0, self.cases.labelled[~self.test]
        if (~granted).sum() < min(_FEW_REFUSALS, _FEW_REFUSALS_SHARE * len(granted)):
            return True
        if not granted.any():
            return False
        return bool(labelled[~granted].mean() < _SELECTIVE_BELOW * labelled[granted].mean())
