"""A study's utilities and standings, evaluated on its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.errors import InputError, suggestion
from nashfair.tables.expressions import Evaluator, Expression, mentioned
from nashfair.tables.table import Table, rows_named
from nashfair.welfare.lending import Lending
from nashfair.welfare.stakes import Cells, GivenStakes, Stakes


@dataclass(frozen=True)
class LoanColumns:
    amount: Expression
    income: Expression
    terms: Lending


@dataclass(frozen=True)
class Values:
    """Either `lending`, or an expression for each cell of `subject` and `institution`."""

    lending: LoanColumns | None = None
    subject: Mapping[str, Expression] = field(default_factory=dict)
    institution: Mapping[str, Expression] = field(default_factory=dict)
    terms: Mapping[str, Expression] = field(default_factory=dict)
    standing: Expression | None = None

    @property
    def wanted(self) -> set[str]:
        used = [*self.subject.values(), *self.institution.values(), *self.terms.values()]
        used += [self.lending.amount, self.lending.income] if self.lending else []
        return set().union(*map(mentioned, [*used, self.standing or 1]))


class Loans(NamedTuple):
    amount: Floats
    income: Floats
    terms: Lending


class Bank(NamedTuple):
    """V and K: the sum of the training rows' incomes, and their number."""

    capital: float
    borrowers: int


@dataclass(frozen=True, eq=False)
class Valuation:
    values: Values
    path: str
    rows: Ints
    #: Loans, whose stakes depend on the bank, or the stakes themselves.
    worth: Loans | GivenStakes
    standing: Floats | None

    @property
    def loans(self) -> Loans | None:
        return self.worth if isinstance(self.worth, Loans) else None

    def bank(self, train: Bools) -> Bank | None:
        return self.loans and Bank(float(self.loans.income[train].sum()), int(train.sum()))

    def stakes(self, bank: Bank | None) -> Stakes:
        if isinstance(self.worth, GivenStakes):
            return self.worth
        assert bank is not None
        amount, income, terms = self.worth
        if (ruinous := terms.loss * amount >= bank.capital).any():
            raise InputError(
                f"{self.path}, {rows_named(self.rows[ruinous])}: a default on this loan would "
                "cost more than the bank's capital, the sum of the training rows' incomes. Check "
                "that `amount` and `income` are in the same unit, or leave these rows out."
            )
        return terms.stakes(amount, income, np.array(bank.capital), bank.borrowers)


def value_table(table: Table, values: Values) -> Valuation:
    if unused := [term for term in values.terms if term not in values.wanted]:
        others = [term for term in values.terms if term in values.wanted]
        raise InputError(
            f"No utility uses the term `utilities.terms.{unused[0]}`. Use it or remove it. "
            + suggestion(unused[0], others) * bool(others)
        )
    evaluate = Evaluator(table, values.terms)

    def positive(expression: Expression, key: str, *, each_row: bool = False) -> Floats:
        found = evaluate(expression, key)
        every = np.broadcast_to(found, len(table))
        if (wrong := ~((every > 0) & (every < np.inf))).any():
            first = every[wrong][0]
            raise InputError(
                f"{table.source.path}, {rows_named(table.rows[wrong])}: `{key}: {expression}` "
                f"must be positive, but is {'blank or undefined' if np.isnan(first) else first}. "
                "Correct the rows or the expression, or leave the rows out of a study with `where`."
            )
        return every.copy() if each_row else found

    def cells(party: str, given: Mapping[str, Expression]) -> Cells:
        return Cells(*(positive(given[key], f"utilities.{party}.{key}") for key in Cells._fields))

    worth: Loans | GivenStakes
    standing = None
    if lending := values.lending:
        amount = positive(lending.amount, "utilities.lending.amount", each_row=True)
        standing = positive(lending.income, "utilities.lending.income", each_row=True)
        worth = Loans(amount, standing, lending.terms)
        _require_survivable(worth, lending, table)
    else:
        worth = GivenStakes(
            cells("subject", values.subject), cells("institution", values.institution), 1
        )
    if values.standing is not None:
        standing = positive(values.standing, "standing", each_row=True)
    return Valuation(values, table.source.path, table.rows, worth, standing)


def _require_survivable(loans: Loans, columns: LoanColumns, table: Table) -> None:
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
