"""A study's utilities as its config gives them, and the stakes that they come to on a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.errors import InputError, suggestion
from nashfair.tables.expressions import Evaluator, Expression, mentioned
from nashfair.tables.table import Table, rows_named
from nashfair.welfare.lending import Lending, LoanStakes
from nashfair.welfare.stakes import Cells, GivenStakes, Stakes


@dataclass(frozen=True)
class LoanColumns:
    amount: Expression
    income: Expression
    terms: Lending


@dataclass(frozen=True)
class Bank:
    """V and K: the sum of the training rows' incomes, and their number."""

    capital: float
    borrowers: int

    @classmethod
    def of(cls, loans: LoanStakes, train: Bools) -> "Bank":
        return cls(float(loans.income[train].sum()), int(train.sum()))

    def lending(self, loans: LoanStakes, path: str, rows: Ints) -> LoanStakes:
        """The stakes of these loans, those `rows` of the file, if this bank makes them."""
        if (ruinous := loans.terms.loss * loans.amount >= self.capital).any():
            raise InputError(
                f"{path}, {rows_named(rows[ruinous])}: a default on this loan would "
                "cost more than the bank's capital, the sum of the training rows' incomes. Check "
                "that `amount` and `income` are in the same unit, or leave these rows out."
            )
        return replace(loans, capital=np.array(self.capital), shared_by=self.borrowers)


@dataclass(frozen=True)
class StudyUtilities:
    """Either `lending`, or an expression for each cell of `subject` and `institution`."""

    lending: LoanColumns | None = None
    subject: Mapping[str, Expression] = field(default_factory=dict)
    institution: Mapping[str, Expression] = field(default_factory=dict)
    terms: Mapping[str, Expression] = field(default_factory=dict)
    standing: Expression | None = None
    #: Set by a fit. Until then a loan's stakes are those of a bank without limit.
    bank: Bank | None = None

    @property
    def wanted(self) -> set[str]:
        used = [*self.subject.values(), *self.institution.values(), *self.terms.values()]
        used += [self.lending.amount, self.lending.income] if self.lending else []
        return set().union(*map(mentioned, [*used, self.standing or 1]))

    def stakes(self, table: Table) -> tuple[Stakes, Floats | None]:
        """Each row's stakes, and its standing."""
        if unused := [term for term in self.terms if term not in self.wanted]:
            others = [term for term in self.terms if term in self.wanted]
            raise InputError(
                f"No utility uses the term `utilities.terms.{unused[0]}`. Use it or remove it. "
                + suggestion(unused[0], others) * bool(others)
            )
        evaluate = Evaluator(table, self.terms)

        def column(expression: Expression, key: str) -> Floats:
            return np.broadcast_to(_positive(evaluate, expression, key), len(table)).copy()

        def cells(party: str, given: Mapping[str, Expression]) -> Cells:
            keys = Cells._fields
            return Cells(*(_positive(evaluate, given[k], f"utilities.{party}.{k}") for k in keys))

        standing = None if self.standing is None else column(self.standing, "standing")
        if (lending := self.lending) is None:
            parties = cells("subject", self.subject), cells("institution", self.institution)
            return GivenStakes(*parties, shared_by=1), standing
        amount = column(lending.amount, "utilities.lending.amount")
        income = column(lending.income, "utilities.lending.income")
        loans = lending.terms.stakes(amount, income, np.array(np.inf), 1)
        _require_survivable(loans, lending, table)
        if self.bank:
            loans = self.bank.lending(loans, table.source.path, table.rows)
        return loans, income if standing is None else standing


def _positive(evaluate: Evaluator, expression: Expression, key: str) -> Floats:
    found, table = evaluate(expression, key), evaluate.table
    every = np.broadcast_to(found, len(table))
    if (wrong := ~((every > 0) & (every < np.inf))).any():
        first = every[wrong][0]
        raise InputError(
            f"{table.source.path}, {rows_named(table.rows[wrong])}: `{key}: {expression}` "
            f"must be positive, but is {'blank or undefined' if np.isnan(first) else first}. "
            "Correct the rows or the expression, or leave the rows out of a study with `where`."
        )
    return found


def _require_survivable(loans: LoanStakes, columns: LoanColumns, table: Table) -> None:
    harm = loans.terms.harm
    if (ruined := harm * loans.amount >= loans.income).any():
        largest = (loans.amount / loans.income).max()
        raise InputError(
            f"{table.source.path}, {rows_named(table.rows[ruined])}: {columns.amount!r} is at "
            f"least {1 / harm:.3g} times {columns.income!r}, so the borrower's utility "
            "after a default would not be positive. Check that both are in the same unit, set "
            f"`utilities.lending.harm` below {0.995 / largest:.3g}, or leave the rows out of a "
            f'study with where: "{columns.amount} / ({columns.income}) < {0.995 / harm:.3g}".'
        )
