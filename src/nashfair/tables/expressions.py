"""Arithmetic and conditions on a table's columns, written as in Python or pandas' `query`.

Expressions are parsed and walked, never run as code, and each part is worked out once. A truth is
1 or 0. A blank cell is NaN and makes unknown whatever depends on it, as in SQL.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nashfair.arrays import Floats
from nashfair.errors import InputError
from nashfair.tables import text
from nashfair.tables.syntax import GRAMMAR, Expression, mentioned, parse, shortened, within

if TYPE_CHECKING:
    from nashfair.tables.table import Table

__all__ = ["Evaluator", "Expression", "mentioned"]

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

_Value = Callable[[ast.expr], Floats]


@dataclass
class Evaluator:
    """Evaluates expressions on one table. `terms` names expressions for use inside others."""

    table: "Table"
    terms: Mapping[str, Expression] = field(default_factory=dict)
    _known: dict[str, Floats | None] = field(default_factory=dict)
    _key: str = ""

    def __call__(self, expression: Expression, key: str) -> Floats:
        """One value, or one a row. `key` is the config key to name in an error or a warning."""
        self._key = key
        with within(key), np.errstate(all="ignore"):
            return np.asarray(self._value(self.tree(expression)), dtype=float)

    def text(self, expression: Expression, key: str) -> "pd.Series[str]":
        """Each row's value as a label, which is empty where it is unknown."""
        self._key = key
        with within(key), np.errstate(all="ignore"):
            return self._text(self.tree(expression))

    def tree(self, expression: Expression) -> ast.expr:
        """A column's name is an expression, whatever signs are in it."""
        if isinstance(expression, str) and self.table.has(expression):
            return ast.Name(expression)
        return parse(expression)

    def _named(self, name: str) -> Floats:
        if name not in self.terms:
            return self.table.numbers(name, finite=False)
        if name not in self._known:
            self._known[name] = None
            self._known[name] = self._value(self.tree(self.terms[name]))
        if (value := self._known[name]) is None:
            raise InputError(f"the term {name!r} is defined by itself. Give it a new name.")
        return value

    def _text(self, node: ast.expr) -> "pd.Series[str]":
        table = self.table
        match node:
            case ast.Constant(value=str() as label):
                return pd.Series(label, table.cells.index, dtype="str")
            case ast.Name(id=name):
                return table.column(name).mask(table.left_blank(name), "")
            case ast.IfExp(test=test, body=yes, orelse=no):
                truth = np.broadcast_to(self._truth(test), len(table))
                return self._text(yes).where(truth == 1, self._text(no)).mask(np.isnan(truth), "")
        numbers = np.broadcast_to(self._value(node), len(table)) + 0.0  # so that -0 is 0
        written = pa.array(numbers, from_pandas=True).cast(pa.large_string()).fill_null("")
        return pd.Series(written, dtype="str").set_axis(table.cells.index)

    def _value(self, node: ast.expr) -> Floats:
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.array(float(number) if number < 1e308 else np.inf)
            case ast.Constant(value=str() as label):
                raise InputError(f"{shortened(label)!r} is text, and a number is needed here.")
            case ast.Name(id=name):
                return self._named(name)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return 1 - self._truth(operand)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(operand))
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
        raise InputError(f"{shortened(ast.unparse(node))} is not allowed here. {GRAMMAR}")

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
                return _unless_blank(_OPERATORS[type(op)], value(left), value(right))
        shown = shortened(ast.unparse(left))
        raise InputError(f"this comparison of {shown} is not allowed. {GRAMMAR}")

    def _among(self, left: ast.expr, items: Sequence[ast.expr], value: _Value) -> Floats:
        """Whether `left` equals an item. All the labels take one pass, as do all the numbers."""
        column = left.id if isinstance(left, ast.Name) and left.id not in self.terms else None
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
            equal = np.where(np.isnan(value(left)), np.nan, np.isin(value(left), numbers))
            found = _either(found, equal)
        return _either(found, self._has_label(column, labels)) if column and labels else found

    def _has_label(self, name: str, given: Sequence[str | bool]) -> Floats:
        self.table.expect(name, given, self._key)
        labels, wanted = self.table.labels(name), text.spellings(*given)
        blank = labels.among(self.table.source.blanks_in(name) - wanted)
        return np.where(blank, np.nan, labels.among(wanted))


def _unless_blank(compare: Callable[..., Any], a: Floats, b: Floats) -> Floats:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, compare(a, b))


def _both(a: Floats, b: Floats) -> Floats:
    return np.where((a == 0) | (b == 0), 0, a * b)


def _either(a: Floats, b: Floats) -> Floats:
    return 1 - _both(1 - a, 1 - b)
