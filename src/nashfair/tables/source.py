"""What a study says about its files, and what it has learnt about their columns. Plain data."""

import ast
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from nashfair.errors import InputError
from nashfair.tables import text
from nashfair.tables.expressions import Expression, mentioned, parse

#: A cell's text, as a config gives it.
Label = str | float | int | bool
Mark = Literal[".", ","]

MARKS = {".": "a decimal point", ",": "a decimal comma"}


@dataclass(frozen=True)
class Format:
    """How a column was read, and so how it is read in every later file.

    >>> print(Format("number", ",", "kr"))
    numbers with a decimal comma, in kr
    """

    kind: Literal["number", "label"]
    #: None if nothing showed the mark. A cell that could be read in two ways is then refused.
    decimal: Mark | None = None
    #: Per cent, a currency sign or a word. Only per cent changes the value.
    unit: str = ""
    #: If an expression compares it with labels, those that the study knows. None if not recorded.
    labels: tuple[str, ...] | None = field(default=(), metadata={"if_absent": None})

    def __str__(self) -> str:
        if self.kind == "label":
            return "labels"
        mark = f" with {MARKS[self.decimal]}" if self.decimal else ""
        unit = "per cent (5% is 0.05)" if self.unit == "%" else self.unit
        return f"numbers{mark}, in {unit}" if unit else f"numbers{mark}"


@dataclass(frozen=True)
class Source:
    """A file, and what the file cannot say about itself."""

    path: str
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    #: Further ways in which this file writes "no value".
    missing: tuple[Label, ...] = ()
    missing_by_column: dict[str, tuple[Label, ...]] = field(default_factory=dict)
    #: Columns that are worked out from others, and the column that identifies a case.
    derived: dict[str, str | float] = field(default_factory=dict)
    id: str | None = None
    #: By column, as settled on the study's own table.
    formats: dict[str, Format] = field(default_factory=dict)
    #: By column, the `strptime` format of dates that are not written as in ISO 8601.
    dates: dict[str, str] = field(default_factory=dict)

    def needs(self, wanted: Collection[str]) -> set[str]:
        """The words that may name a column of the file that these columns depend on."""
        unopened = {text.fold(name): formula for name, formula in self.derived.items()}
        found, waiting = set(), [*wanted]
        while waiting:
            found.add(word := waiting.pop())
            if (formula := unopened.pop(text.fold(word), None)) is not None:
                waiting += mentioned(formula)
        return found

    def origins(self, names: Collection[str]) -> set[str]:
        """The same, folded."""
        return set(map(text.fold, self.needs(names)))

    def tree(self, expression: Expression) -> ast.expr:
        """A stored expression's syntax tree, with no table at hand. It may be a column's name."""
        whole = str(expression)
        with suppress(InputError):
            if not text.name_among(whole, [*self.formats, *self.derived]):
                return parse(whole)
        return ast.Name(whole)

    @property
    def blanks(self) -> frozenset[str]:
        """The labels that mean no value in every column of the file."""
        return text.MISSING | text.spellings(*self.missing)

    def missing_in(self, name: str) -> tuple[Label, ...]:
        """The user's words for no value in a column. The plain list is about the file's cells."""
        own = self.missing_by_column.items()
        listed = [word for key, words in own if text.fold(key) == text.fold(name) for word in words]
        return (*listed, *(() if text.name_among(name, self.derived) else self.missing))

    def blanks_in(self, name: str) -> frozenset[str]:
        return text.MISSING | text.spellings(*self.missing_in(name))
