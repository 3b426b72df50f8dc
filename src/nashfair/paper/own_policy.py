"""A user's own policy: a function `offer` in a Python file, run as a lender."""

import logging
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nashfair.arrays import Floats, Ints
from nashfair.errors import InputError
from nashfair.simulation.applications import Applications
from nashfair.simulation.lenders import Lender, Offers
from nashfair.welfare.settings import NashSettings

logger = logging.getLogger(__name__)

_DECIMALS = 6
_ANSWERS = "True or False for each applicant, or an interest rate with NaN for a refusal"


@dataclass(frozen=True, eq=False)
class Applicants:
    """What `offer` is shown: one replicate, so that no answer can depend on the others in a job."""

    epoch: int
    epochs: int
    margin: Floats
    probability: Floats
    income: Floats
    request: Floats
    group: Ints
    lot: Floats


@dataclass(frozen=True)
class OwnLender(Lender):
    """Makes the offers of a user's function. A short budget goes by the classifier's order."""

    name: str
    path: str
    function: Callable[[Applicants], Any]
    draws_lots: ClassVar[bool] = True

    @classmethod
    def load(cls, name: str, path: str, settings: NashSettings) -> "OwnLender":
        """Run the file, and take its `offer`."""
        who = f"The policy `{name}`"
        if not Path(path).is_file():
            raise InputError(f"{who} has no file at {path}. Correct `simulation.policies.{name}`.")
        sys.path.append(str(Path(path).resolve().parent))  # for the modules beside it
        with _blaming(who, path):
            function = runpy.run_path(path).get("offer")
        if not callable(function):
            raise InputError(f"{who} needs a function `offer(applicants)`, and {path} has none.")
        return cls(settings, name, path, function)

    def offer(self, asked: Applications, lot: Floats) -> Offers:
        who, terms = f"The policy `{self.name}`, in epoch {asked.epoch},", asked.scenario.lending
        group = np.broadcast_to(asked.group, lot.shape)
        shown = (asked.margin, asked.probability, asked.income, asked.amount, group, lot)
        rate = np.empty(lot.shape)
        for row, arrays in enumerate(zip(*map(_sealed, shown), strict=True)):
            with _blaming(who, self.path):
                answer = self.function(Applicants(asked.epoch, asked.scenario.epochs, *arrays))
            given = _checked(answer, asked.borrowers, who)
            # Rounded, so that a float32's 0.3 is no dearer than a rival's.
            usual = np.where(given, terms.interest, np.nan)
            rate[row] = usual if given.dtype == bool else given.astype(float).round(_DECIMALS)
        if free := int((rate == 0).sum()):
            logger.warning(
                "Warning: %s offers %d loans at a rate of 0. To refuse, return NaN.", who, free
            )
        highest = np.round(terms.interest + terms.gain, _DECIMALS)
        if (wrong := rate[(rate < 0) | (rate > highest)]).size:
            raise InputError(
                f"{who} offered a rate of {wrong[0]}. A rate must be from 0 to {highest:g}, which "
                "is all that a repaid loan earns the bank and the borrower. To refuse, return NaN."
            )
        return Offers(~np.isnan(rate), rate)


def _sealed(values: NDArray[Any]) -> Any:
    """A read-only copy, which leads back to none of the engine's arrays."""
    copy = values.copy()
    copy.flags.writeable = False
    return copy


def _checked(answer: Any, people: int, who: str) -> NDArray[Any]:
    """The answer as an array. Whole numbers are refused, since 0 could be a refusal or a rate."""
    try:
        given = np.asarray(answer)
    except (TypeError, ValueError):
        given = np.array(None)
    if np.ma.is_masked(answer):
        raise InputError(f"{who} returned masked values. Return {_ANSWERS}.")
    if given.dtype.kind not in "bf":
        kind = f"values of type {given.dtype}" if given.ndim else f"a {type(answer).__name__}"
        raise InputError(f"{who} returned {kind}. Return {_ANSWERS}.")
    if given.shape != (people,):
        raise InputError(
            f"{who} returned the shape {given.shape}, not {(people,)}. Return {_ANSWERS}."
        )
    return given


@contextmanager
def _blaming(who: str, path: str) -> Iterator[None]:
    """Turn an exception in the user's code into an error that gives the last line of their file."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == path]
        if isinstance(error, SyntaxError) and error.filename == path:
            lines.append(error.lineno)
        place = f"at line {lines[-1]} of {path}" if lines else f"in {path}"
        raise InputError(f"{who} failed {place}: {type(error).__name__}: {error}") from error
