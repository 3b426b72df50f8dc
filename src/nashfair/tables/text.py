"""When two pieces of typed text mean the same."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

#: How spreadsheets, R and SQL write "no value", once folded.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?", "-", "."})

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")


def tidy(text: str) -> str:
    """The text without stray or invisible spaces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """The text as it is compared: tidy, and without letter case or full-width forms."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


#: Names are few, and are compared again and again.
_fold_name = lru_cache(maxsize=10_000)(fold)


def spelt(name: str, names: Iterable[str]) -> str | None:
    """The name as it is spelt among these, if it is one of them."""
    folded = fold(name)
    return next((other for other in names if _fold_name(other) == folded), None)


def label(text: str) -> str:
    """A label as it is compared: folded, and with 1.0 the same as 1.

    >>> label("  Paid   BACK "), label("1.0"), label("01")
    ('paid back', '1', '01')
    """
    folded = fold(text)
    whole = _WHOLE_NUMBER.fullmatch(folded)
    return whole[1] if whole else folded


def spellings(*values: object) -> set[str]:
    """The labels that config values stand for. YAML turns an unquoted yes or no into a bool."""
    found = set()
    for value in values:
        if isinstance(value, bool):
            found |= {"true", "yes", "on", "1"} if value else {"false", "no", "off", "0"}
        else:
            found.add(label(str(value)))
    return found
