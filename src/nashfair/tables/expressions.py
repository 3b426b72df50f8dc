"""Arithmetic and conditions on a table's columns, written as in Python or pandas' `query`.

Expressions are parsed and walked, never run as code, and each part is worked out once. A truth is
1 or 0. A blank cell is NaN and makes unknown whatever depends on it, as in SQL. Dates can be
compared, and one less another is a number of days.
"""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from nashfair.arrays import Bools, Floats, Ints
from nashfair.errors import InputError
from nashfair.tables.dates import ISO, Dates, dates_of

Expression = str | float

_GRAMMAR = (
    "Use columns, numbers, quoted labels or dates, + - * / **, comparisons, in, and, or, not, "
    "`a if condition else b`, and abs, log, exp, sqrt, min, max or missing. Put backticks around "
    "a column name that has spaces or signs in it."
)
_MOST_CHARACTERS = 1_000_000
#: Names and operations, each of which costs a pass over the rows.
_MOST_STEPS = 5_000
_TOO_MUCH = "it is too long or too deeply nested. Simplify it, or put its result in the table."
_WORDS = {"&": " and ", "|": " or ", "~": " not "}
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`|[&|~]""")
_YEAR, _PART = r"(?:19|20)\d\d", r"\d\d?"
#: Such as 2022-12-31, 2022/12/31, 31/12/2022, 31.12.2022 and 2022-12.
_BARE_DATE = re.compile(
    rf"(?<![\w.])(?:{_YEAR}([-/.]){_PART}\1{_PART}|{_PART}([-/.]){_PART}\2{_YEAR}"
    rf"|{_YEAR}-(?:0[1-9]|1[0-2]))(?![\d.])"
)
_QUOTE_DATES = 'Write a date in quotes, with the year first, as in applied >= "2022-12-31".'
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive,
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
}  # fmt: skip
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("abs", 1): np.abs, ("log", 1): np.log, ("exp", 1): np.exp, ("sqrt", 1): np.sqrt,
    ("min", 2): np.minimum, ("max", 2): np.maximum,
}  # fmt: skip

_EPOCH, _DAY = np.datetime64("1970-01-01"), np.timedelta64(1, "D")

_Value = Callable[[ast.expr], Floats]


class Scope(Protocol):
    """What an expression needs of a table."""

    @property
    def rows(self) -> Ints: ...
    def has(self, name: str) -> bool: ...
    def blank(self, name: str) -> Bools: ...
    def text(self, name: str) -> "pd.Series[str]": ...
    def holds_numbers(self, name: str) -> bool: ...
    def numbers(self, name: str, *, finite: bool) -> Floats: ...
    def holds_dates(self, name: str) -> bool: ...
    def dates(self, name: str) -> Dates: ...
    def matches(self, name: str, labels: Sequence[str | bool], key: str) -> Floats: ...


@dataclass
class Evaluator:
    """Evaluates expressions on one table. `terms` names expressions for use inside others."""

    table: Scope
    terms: Mapping[str, Expression] = field(default_factory=dict)
    _known: dict[str, Floats | None] = field(default_factory=dict)
    _key: str = ""

    def __call__(self, expression: Expression, key: str) -> Floats:
        """One value, or one a row. `key` is the config key to name in an error or a warning."""
        self._key = key
        with within(key), np.errstate(all="ignore"):
            return np.asarray(self._value(self._tree(expression)), dtype=float)

    def text(self, expression: Expression, key: str) -> "pd.Series[str]":
        """Each row's value as a label, which is empty where it is unknown."""
        self._key = key
        with within(key), np.errstate(all="ignore"):
            return self._text(self._tree(expression))

    def names(self, expression: Expression) -> list[str]:
        """The columns that it uses."""
        nodes = list(ast.walk(self._tree(expression)))
        functions = {node.func for node in nodes if isinstance(node, ast.Call)}
        return [node.id for node in nodes if isinstance(node, ast.Name) and node not in functions]

    def require_quoted_dates(self, expression: Expression, key: str) -> None:
        """For a study's own expressions. In a stored rule, 2022-12-31 stays a subtraction."""
        whole = str(expression)
        if not self.table.has(whole) and (bare := _BARE_DATE.search(_TOKEN.sub(" ", whole))):
            raise InputError(
                f"In `{key}`: {bare[0]} is not a date. {_QUOTE_DATES} If it is arithmetic, put "
                "spaces around its signs."
            )

    def is_numeric(self, expression: Expression, key: str) -> bool:
        """Whether every value that it can give is a number."""
        with within(key):
            return self._is_numeric(self._tree(expression))

    def _is_numeric(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant(value=str()):
                return False
            case ast.Name(id=name):
                return self.table.holds_numbers(name)
            case ast.IfExp(body=yes, orelse=no):
                return self._is_numeric(yes) and self._is_numeric(no)
        return True

    def _tree(self, expression: Expression) -> ast.expr:
        """A column's name is an expression, whatever signs are in it."""
        if isinstance(expression, str) and self.table.has(expression):
            return ast.Name(expression)
        return parse(expression)

    def _named(self, name: str) -> Floats:
        if name not in self.terms:
            return self.table.numbers(name, finite=False)
        if name not in self._known:
            self._known[name] = None
            self._known[name] = self._value(self._tree(self.terms[name]))
        if (value := self._known[name]) is None:
            raise InputError(f"the term {name!r} is defined by itself. Give it a new name.")
        return value

    def _text(self, node: ast.expr) -> "pd.Series[str]":
        rows = self.table.rows
        match node:
            case ast.Constant(value=str() as label):
                return pd.Series(label, rows, dtype="str")
            case ast.Name(id=name):
                return self.table.text(name)
            case ast.IfExp(test=test, body=yes, orelse=no):
                truth = np.broadcast_to(self._truth(test), len(rows))
                return self._text(yes).where(truth == 1, self._text(no)).mask(np.isnan(truth), "")
        numbers = np.broadcast_to(self._value(node), len(rows)) + 0.0  # so that -0 is 0
        written = pa.array(numbers, from_pandas=True).cast(pa.large_string()).fill_null("")
        return pd.Series(written, dtype="str").set_axis(rows)

    def _value(self, node: ast.expr) -> Floats:
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.array(float(number) if number < 1e308 else np.inf)
            case ast.Constant(value=str() as label):
                hint = f" {_QUOTE_DATES}" * bool(_BARE_DATE.match(label))
                raise InputError(
                    f"{_shortened(label)!r} is text, and a number is needed here." + hint
                )
            case ast.Name(id=name):
                return self._named(name)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return 1 - self._truth(operand)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(operand))
            case ast.BinOp(left=left, op=ast.Sub(), right=right) if self._any_dates(left, right):
                return self._days(left) - self._days(right)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(left), self._value(right))
            case ast.BoolOp(op=op, values=values):
                truths = map(self._truth, values)
                return reduce(_both if isinstance(op, ast.And) else _either, truths)
            case ast.Compare(left=left, ops=ops, comparators=rights):
                once, pairs = cache(self._value), zip([left, *rights], ops, rights, strict=False)
                return reduce(_both, (self._compared(*pair, once) for pair in pairs))
            case ast.IfExp(test=test, body=yes, orelse=no):
                truth = self._truth(test)
                return np.where(truth == 1, self._value(yes), self._value(no)) + 0 * truth
            case ast.Call(func=ast.Name(id="missing"), args=[ast.Name(id=name)], keywords=[]):
                return self.table.blank(name).astype(float)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
                if (name, len(args)) in _FUNCTIONS:
                    return _FUNCTIONS[name, len(args)](*map(self._value, args))
        raise InputError(f"{_shortened(ast.unparse(node))} is not allowed here. {_GRAMMAR}")

    def _any_dates(self, *nodes: ast.expr) -> bool:
        """Whether one of them is a date or a column of dates."""
        for node in nodes:
            match node:
                case ast.Constant(value=str() as label) if ISO.fullmatch(label):
                    return True
                case ast.Name(id=name) if name not in self.terms and self.table.holds_dates(name):
                    return True
        return False

    def _days(self, node: ast.expr) -> Floats:
        """A date as the number of days since 1970."""
        match node:
            case ast.Name(id=name) if name not in self.terms:
                return (self.table.dates(name) - _EPOCH) / _DAY
            case ast.Constant(value=str() as label) if ISO.fullmatch(label):
                if not np.isnat(day := dates_of(pd.Series([label]))[0]):
                    return np.array((day - _EPOCH) / _DAY)
        raise InputError(f"{_shortened(ast.unparse(node))} is not a date. {_QUOTE_DATES}")

    def _truth(self, node: ast.expr) -> Floats:
        return np.abs(np.sign(self._value(node)))

    def _compared(self, left: ast.expr, op: ast.cmpop, right: ast.expr, value: _Value) -> Floats:
        match left, op, right:
            case _, ast.NotIn() | ast.NotEq(), _:
                opposite = ast.In() if isinstance(op, ast.NotIn) else ast.Eq()
                return 1 - self._compared(left, opposite, right, value)
            case _, ast.In(), ast.List(elts=[_, *_] as items) | ast.Tuple(elts=[_, *_] as items):
                return self._among(left, items, value)
            case ast.Constant(), ast.Eq(), _:
                return self._among(right, [left], value)
            case _, ast.Eq(), _:
                return self._among(left, [right], value)
            case _ if type(op) in _OPERATORS:
                value = self._days if self._any_dates(left, right) else value
                return _unless_blank(_OPERATORS[type(op)], value(left), value(right))
        shown = _shortened(ast.unparse(left))
        raise InputError(f"this comparison of {shown} is not allowed. {_GRAMMAR}")

    def _among(self, left: ast.expr, items: Sequence[ast.expr], value: _Value) -> Floats:
        """Whether `left` equals an item. All the labels take one pass, as do all the numbers."""
        column = left.id if isinstance(left, ast.Name) and left.id not in self.terms else None
        if column and self._any_dates(*items) and self.table.holds_dates(column):
            equal = (_unless_blank(np.equal, self._days(left), self._days(item)) for item in items)
            return reduce(_either, equal)
        labels, numbers, found = [], [], np.array(0.0)
        for item in items:
            match item:
                case ast.Constant(value=str() | bool() as label) if column:
                    labels.append(label)
                case ast.Constant():
                    numbers.append(value(item))
                case _:
                    found = _either(found, _unless_blank(np.equal, value(left), value(item)))
        if numbers:
            listed = np.where(np.isnan(value(left)), np.nan, np.isin(value(left), numbers))
            found = _either(found, listed)
        if column and labels:
            found = _either(found, self.table.matches(column, labels, self._key))
        return found


@contextmanager
def within(key: str) -> Iterator[None]:
    """Makes an error name the innermost config key whose expression was being read."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith("In `"):
            error.args = (f"In `{key}`: {error}",)
        raise
    except RecursionError:
        raise InputError(f"In `{key}`: {_TOO_MUCH}") from None


def parse(expression: Expression) -> ast.expr:
    """The syntax tree, in which a `quoted name` is a plain name."""
    whole = str(expression)
    if len(whole) > _MOST_CHARACTERS:
        raise InputError(_TOO_MUCH)
    quoted: dict[str, str] = {}

    def rewrite(token: re.Match[str]) -> str:
        if token[1] is None:
            return _WORDS.get(token[0], token[0])
        quoted[key := f"_quoted_{len(quoted)}_"] = token[1]
        return key

    try:
        tree = ast.parse(f"({_TOKEN.sub(rewrite, whole)})", mode="eval").body
    except MemoryError:  # how Python's parser says that its stack is full
        raise InputError(_TOO_MUCH) from None
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"Cannot read {_shortened(whole)!r}: {error.args[0]}. {_GRAMMAR}"
        ) from None
    steps = [n for n in ast.walk(tree) if isinstance(n, ast.expr) and type(n) is not ast.Constant]
    compared = sum(len(node.ops) for node in steps if isinstance(node, ast.Compare))
    if len(steps) + compared > _MOST_STEPS:
        raise InputError(_TOO_MUCH)
    for node in steps:
        if isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
    return tree


def mentioned(expression: Expression) -> set[str]:
    """The words of an expression that may be column names."""
    whole = str(expression)
    return {whole, *re.findall(r"`([^`]*)`", whole), *re.findall(r"[^\W\d]\w*", whole)}


def _shortened(expression: str) -> str:
    return expression if len(expression) <= 200 else f"{expression[:200]}..."


def _unless_blank(compare: Callable[..., Any], a: Floats, b: Floats) -> Floats:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, compare(a, b))


def _both(a: Floats, b: Floats) -> Floats:
    return np.where((a == 0) | (b == 0), 0, a * b)


def _either(a: Floats, b: Floats) -> Floats:
    return 1 - _both(1 - a, 1 - b)
