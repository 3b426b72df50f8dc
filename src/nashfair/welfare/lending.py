"""The stakes of a loan. For both parties, utility is money and a refusal changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nashfair.arrays import Floats, Rows, take
from nashfair.welfare.stakes import Cells, Gains, Stakes

#: The terms of the paper's simulation, which a study assumes where it gives none.
PAPERS_TERMS = {"interest": 0.3, "loss": 0.5, "gain": 0.5, "harm": 0.15}


@dataclass(frozen=True)
class Lending:
    """Gains and losses, as shares of the loan's amount. Each is one number, or one a loan."""

    #: What the bank earns if the loan is repaid, and loses if it is not.
    interest: Floats | float
    loss: Floats | float
    #: What the borrower's income gains if the loan is repaid, and loses if it is not.
    gain: Floats | float
    harm: Floats | float

    def each(self, change: Callable[[Floats], Floats]) -> "Lending":
        """With `change` made to the terms that differ from loan to loan."""
        return Lending(*(change(term) if np.ndim(term) else term for term in vars(self).values()))

    def stakes(
        self, amount: Floats, income: Floats, capital: Floats, borrowers: int
    ) -> "LoanStakes":
        return LoanStakes(self, amount, income, capital, borrowers)


@dataclass(frozen=True, eq=False)
class LoanStakes:
    """Gains come straight from the loan's share of each balance, which is faster and more exact."""

    terms: Lending
    amount: Floats
    income: Floats
    capital: Floats
    shared_by: float

    @property
    def subject(self) -> Cells:
        return self._cells(self.income, self.terms.gain, self.terms.harm)

    @property
    def institution(self) -> Cells:
        return self._cells(self.capital, self.terms.interest, self.terms.loss)

    @cached_property
    def subject_gains(self) -> Gains:
        return self._gains(self.income, self.terms.gain, self.terms.harm)

    @cached_property
    def institution_gains(self) -> Gains:
        return self._gains(self.capital, self.terms.interest, self.terms.loss)

    def take(self, rows: Rows) -> "LoanStakes":
        terms, capital = self.terms.each(lambda term: term[rows]), take(self.capital, rows)
        return LoanStakes(terms, self.amount[rows], self.income[rows], capital, self.shared_by)

    def _cells(self, balance: Floats, won: Floats | float, lost: Floats | float) -> Cells:
        return Cells(balance + won * self.amount, balance - lost * self.amount, balance, balance)

    def _gains(self, balance: Floats, won: Floats | float, lost: Floats | float) -> Gains:
        share = self.amount / balance
        return Gains(np.log1p(won * share), np.log1p(-lost * share))


def loans_of(stakes: Stakes) -> LoanStakes | None:
    """The stakes with their amounts and terms, if they are those of loans."""
    return stakes if isinstance(stakes, LoanStakes) else None
