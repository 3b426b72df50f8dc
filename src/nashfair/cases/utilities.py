"""A study's utilities as its config gives them, and the stakes that they come to on a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.errors import InputError, RowError, suggestion
from nashfair.tables.expressions import Evaluator, Expression, mentioned
from nashfair.tables.table import Table, rows_named
from nashfair.welfare.lending import PAPERS_TERMS, Lending, LoanStakes, loans_of
from nashfair.welfare.stakes import Cells, GivenStakes, Stakes

#: The most that each term of a loan can be, as a share of its amount.
MOST = {"interest": 2.0, "loss": 1.0, "gain": np.inf, "harm": np.inf}
#: As a share of the income, the amount of a loan that has nothing at stake.
_NOTHING = 1e-12


@dataclass(frozen=True)
class LoanColumns:
    #: The amount of the loan. Each key of `lending` can be a column or an expression.
    amount: Expression
    #: The borrower's income, in the same unit.
    income: Expression
    #: The bank's gain, as a share of a repaid loan: 0.08 for 8%.
    interest: Expression
    #: Its loss on a default, as a share of the loan.
    loss: Expression
    #: The borrower's gain, as a share of a repaid loan.
    gain: Expression = PAPERS_TERMS["gain"]
    #: Their loss on a default, as a share of the loan.
    harm: Expression = PAPERS_TERMS["harm"]


@dataclass(frozen=True)
class Bank:
    """V and K: the sum of the training rows' incomes, and their number."""

    capital: float
    borrowers: int

    @classmethod
    def of(cls, loans: LoanStakes, train: Bools, weight: Floats | None) -> "Bank":
        """`weight` is that of the training rows, with a mean of 1."""
        income = loans.income[train] * (1 if weight is None else weight)
        return cls(float(income.sum()), int(train.sum()))

    def lending(self, loans: LoanStakes, path: str, rows: Ints) -> LoanStakes:
        """The stakes of these loans, those `rows` of the file, if this bank makes them."""
        if (ruinous := loans.terms.loss * loans.amount >= self.capital).any():
            raise RowError(
                f"{path}, {rows_named(rows[ruinous])}: a default on this loan would "
                "cost more than the bank's capital, the sum of the training rows' incomes. Check "
                "that `amount` and `income` are in the same unit, or leave these rows out.",
                rows[ruinous],
                "a default would cost more than the bank's capital",
            )
        return self.making(loans)

    def making(self, loans: LoanStakes) -> LoanStakes:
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
    def expressions(self) -> dict[str, Expression]:
        """By their keys in the config."""
        parts = {"subject": self.subject, "institution": self.institution}
        parts["lending"] = vars(self.lending) if self.lending else {}
        found = {
            f"utilities.{name}.{key}": part[key] for name, part in parts.items() for key in part
        }
        return found if self.standing is None else found | {"standing": self.standing}

    @property
    def wanted(self) -> set[str]:
        return set().union(*map(mentioned, [*self.expressions.values(), *self.terms.values()]))

    def evaluate(self, table: Table, excused: Bools | None = None) -> dict[str, Floats]:
        """Each of `expressions`, as one value or as one a row.

        A row that is `excused` is refused anyway. If it can't be valued, it has nothing at stake.
        """
        if unused := [term for term in self.terms if term not in self.wanted]:
            others = [term for term in self.terms if term in self.wanted]
            raise InputError(
                f"No utility uses the term `utilities.terms.{unused[0]}`. Use it or remove it. "
                + suggestion(unused[0], others) * bool(others)
            )
        evaluator = Evaluator(table, self.terms)
        values = {key: evaluator(given, key) for key, given in self.expressions.items()}
        if excused is not None and excused.any():
            values = self._without_stakes(values, excused)
        for key, given in self.expressions.items():
            _check(values[key], table, given, key)
        if self.lending:
            _require_survivable(_loans(values, len(table)), self.lending, table)
        return values

    def _without_stakes(self, values: dict[str, Floats], excused: Bools) -> dict[str, Floats]:
        unsound = {key: excused & ~_is_sound(each, key) for key, each in values.items()}
        void, filled = np.any(list(unsound.values()), axis=0), dict(values)
        for key, each in values.items():
            if each.ndim and unsound[key].any():
                sound = each[_is_sound(each, key)]
                filled[key] = np.where(unsound[key], np.median(sound) if len(sound) else 1, each)
        if self.lending:
            loans, key = _loans(filled, len(void)), "utilities.lending.amount"
            void |= excused & (loans.terms.harm * loans.amount >= loans.income)
            filled[key] = (
                np.where(void, _NOTHING * loans.income, loans.amount) if void.any() else values[key]
            )
        return filled

    def can_value(self, table: Table) -> Bools:
        """The rows that `evaluate` need not excuse."""
        evaluator = Evaluator(table, self.terms)
        values = {key: evaluator(given, key) for key, given in self.expressions.items()}
        sound = [_is_sound(_column(each, len(table)), key) for key, each in values.items()]
        if self.lending:
            loans = _loans(values, len(table))
            sound.append(loans.terms.harm * loans.amount < loans.income)
        return np.all(sound, axis=0)

    def supposed(self, table: Table) -> tuple[Stakes, Floats | None]:
        """As `stakes`, for a table of made-up values. What those leave undefined is not refused."""
        evaluator = Evaluator(table, self.terms)
        values = {key: evaluator(given, key) for key, given in self.expressions.items()}
        stakes, standing = self.stakes(values, len(table))
        if self.bank and (loans := loans_of(stakes)):
            stakes = self.bank.making(loans)
        return stakes, standing

    def stakes(self, values: Mapping[str, Floats], rows: int) -> tuple[Stakes, Floats | None]:
        """Each row's stakes and its standing, from what `evaluate` gave."""
        standing = _column(values["standing"], rows) if "standing" in values else None
        if self.lending:
            loans = _loans(values, rows)
            return loans, loans.income if standing is None else standing
        subject, institution = (
            Cells(*(values[f"utilities.{party}.{key}"] for key in Cells._fields))
            for party in ("subject", "institution")
        )
        return GivenStakes(subject, institution, shared_by=1), standing


def stacked(parts: Sequence[tuple[Mapping[str, Floats], int]]) -> dict[str, Floats]:
    """The values of several tables, each with its number of rows, as those of one."""
    return {
        key: np.concatenate([_column(values[key], rows) for values, rows in parts])
        if own.ndim
        else own
        for key, own in parts[0][0].items()
    }


def _column(values: Floats, rows: int) -> Floats:
    return values if values.ndim else np.full(rows, values)


def _loans(values: Mapping[str, Floats], rows: int) -> LoanStakes:
    amount, income = (_column(values[f"utilities.lending.{k}"], rows) for k in ("amount", "income"))
    terms = Lending(*(values[f"utilities.lending.{term}"] for term in MOST))
    return terms.stakes(amount, income, np.array(np.inf), 1)


def _is_sound(values: Floats, key: str) -> Bools:
    most = MOST.get(key.rpartition(".")[2])
    return np.isfinite(values) & (values > 0 if most is None else (values >= 0) & (values <= most))


def _check(values: Floats, table: Table, expression: Expression, key: str) -> None:
    every, most = np.broadcast_to(values, len(table)), MOST.get(key.rpartition(".")[2])
    if (wrong := ~_is_sound(every, key)).any():
        needed = "positive"
        if most is not None:
            needed = "a share of the loan, such as 0.08 for 8%, "
            needed += f"from 0 to {most:g}" if most < np.inf else "of 0 or more"
        first = every[wrong][0]
        blank = np.isnan(first)
        raise RowError(
            f"{table.source.path}, {table.named(wrong)}: `{key}: {expression}` "
            f"must be {needed}, but is {'blank or undefined' if blank else first}. "
            "Correct the rows or the expression, or leave the rows out of a study with `where`."
            + table.blanked(str(expression), wrong),
            table.rows[wrong & (np.isnan(every) == blank)],
            f"`{expression}` {'is blank or undefined' if blank else f'must be {needed}'}",
        )


def _require_survivable(loans: LoanStakes, columns: LoanColumns, table: Table) -> None:
    if (ruined := loans.terms.harm * loans.amount >= loans.income).any():
        harm = np.broadcast_to(loans.terms.harm, len(table))[ruined].max()
        largest = (loans.amount / loans.income).max()
        raise RowError(
            f"{table.source.path}, {table.named(ruined)}: {columns.amount!r} is at "
            f"least {1 / harm:.3g} times {columns.income!r}, so the borrower's utility "
            "after a default would not be positive. Check that both are in the same unit, set "
            f"`utilities.lending.harm` below {0.995 / largest:.3g}, or leave the rows out of a "
            f'study with where: "{columns.amount} / ({columns.income}) < {0.995 / harm:.3g}".',
            table.rows[ruined],
            f"{columns.amount!r} is too large for {columns.income!r}",
        )
