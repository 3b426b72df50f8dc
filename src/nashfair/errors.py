"""The error that users can mend, and the phrases that its messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from numpy.typing import ArrayLike, NDArray


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


class RowError(InputError):
    """Some rows can't be used, though the others might be. `cause` is what one of them is told."""

    def __init__(self, message: str, rows: ArrayLike = (), cause: str = "") -> None:
        super().__init__(message)
        #: By their numbers in the file.
        self.rows, self.cause = rows, cause


def listing(items: Sequence[object] | NDArray[Any], most: int = 5) -> str:
    """The first few items, and a count of the rest.

    >>> listing(range(1, 9))
    '1, 2, 3, 4, 5 and 3 more'
    """
    shown = ", ".join(str(item) for item in items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def kind_of(value: object) -> str:
    """With its package, since several have a DataFrame.

    >>> kind_of([])
    'builtins.list'
    """
    return f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}"


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 row" or "2,000 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word or, if none is near, lists them."""
    spellings = {name.casefold(): name for name in known}
    if near := get_close_matches(word.casefold(), spellings, n=1):
        return f"Did you mean {spellings[near[0]]!r}?"
    return f"Choose from {listing([repr(name) for name in spellings.values()], most=30)}."
