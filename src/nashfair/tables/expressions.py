"""Arithmetic and conditions on a table's columns, written as in Python or pandas' `query`.

Expressions are parsed and walked, never run as code. A truth is 1 or 0. A blank cell is NaN and
makes unknown whatever depends on it, as in SQL.
"""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from nashfair.arrays import Floats
from nashfair.errors import InputError
from nashfair.tables import text
from nashfair.tables.table import Table

Expression = str | float

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive,
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
    ast.Eq: np.equal, ast.NotEq: np.not_equal,
}  # fmt: skip
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("abs", 1): np.abs, ("log", 1): np.log, ("exp", 1): np.exp, ("sqrt", 1): np.sqrt,
    ("min", 2): np.minimum, ("max", 2): np.maximum,
}  # fmt: skip
_WORDS = {"&": " and ", "|": " or ", "~": " not "}
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`|[&|~]""")
_GRAMMAR = (
    "Use columns, numbers, quoted labels, + - * / **, comparisons, in, and, or, not, "
    "`a if condition else b`, and abs, log, exp, sqrt, min, max or missing. Put backticks around "
    "a column name that has spaces or signs in it."
)


def parse(expression: Expression) -> ast.expr:
    """The syntax tree, in which a `quoted name` is a plain name."""
    quoted: dict[str, str] = {}

    def rewrite(token: re.Match[str]) -> str:
        if token[1] is None:
            return _WORDS.get(token[0], token[0])
        quoted[key := f"_quoted_{len(quoted)}_"] = token[1]
        return key

    try:
        tree = ast.parse(f"({_TOKEN.sub(rewrite, str(expression))})", mode="eval").body
    except SyntaxError as error:
        raise InputError(f"Cannot read {expression!r}: {error.msg}. {_GRAMMAR}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
    return tree


def mentioned(expression: Expression) -> set[str]:
    """The words of an expression that may be column names."""
    whole = str(expression)
    return {whole, *re.findall(r"`([^`]*)`", whole), *re.findall(r"[^\W\d]\w*", whole)}


@dataclass
class Evaluator:
    """Evaluates expressions on one table. `terms` names expressions for use inside others."""

    table: Table
    terms: Mapping[str, Expression] = field(default_factory=dict)
    _known: dict[str, Floats | None] = field(default_factory=dict)

    def __call__(self, expression: Expression, key: str) -> Floats:
        """One value, or one a row. `key` is the config key to name in an error."""
        try:
            with np.errstate(all="ignore"):
                return np.asarray(self._expression(expression), dtype=float)
        except InputError as error:
            raise InputError(f"In `{key}`: {error}") from None

    def _expression(self, expression: Expression) -> Floats:
        if isinstance(expression, str) and self.table.has(expression):
            return self._named(expression)
        return self._value(parse(expression))

    def _named(self, name: str) -> Floats:
        if name not in self._known:
            self._known[name] = None
            term = self.terms.get(name)
            self._known[name] = self.table.numbers(name) if term is None else self._expression(term)
        if (value := self._known[name]) is None:
            raise InputError(f"the term {name!r} is defined by itself. Give it a new name.")
        return value

    def _value(self, node: ast.expr) -> Floats:
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.array(float(number))
            case ast.Name(id=name):
                return self._named(name)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return 1 - self._truth(operand)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(left), self._value(right))
            case ast.BoolOp(op=op, values=values):
                truths = [self._truth(value) for value in values]
                return reduce(_both if isinstance(op, ast.And) else _either, truths)
            case ast.Compare(left=left, ops=ops, comparators=rights):
                return reduce(_both, map(self._compared, [left, *rights], ops, rights))
            case ast.IfExp(test=test, body=yes, orelse=no):
                truth = self._truth(test)
                return np.where(truth == 1, self._value(yes), self._value(no)) + 0 * truth
            case ast.Call(func=ast.Name(id="missing"), args=[ast.Name(id=name)], keywords=[]):
                return self.table.blank(name).astype(float)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
                if (name, len(args)) in _FUNCTIONS:
                    return _FUNCTIONS[name, len(args)](*map(self._value, args))
        raise InputError(f"{ast.unparse(node)} is not allowed here. {_GRAMMAR}")

    def _truth(self, node: ast.expr) -> Floats:
        return np.abs(np.sign(self._value(node)))

    def _compared(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Floats:
        match left, op, right:
            case _, ast.NotIn() | ast.NotEq(), _:
                return 1 - self._compared(
                    left, ast.In() if isinstance(op, ast.NotIn) else ast.Eq(), right
                )
            case _, ast.In(), ast.List(elts=[_, *_] as items) | ast.Tuple(elts=[_, *_] as items):
                return reduce(_either, (self._compared(left, ast.Eq(), item) for item in items))
            case (ast.Name(id=name), ast.Eq(), ast.Constant(value=str() | bool() as value)) | (
                ast.Constant(value=str() | bool() as value),
                ast.Eq(),
                ast.Name(id=name),
            ) if name not in self.terms:
                return self._has_label(name, value)
            case _ if type(op) in _OPERATORS:
                a, b = self._value(left), self._value(right)
                return np.where(np.isnan(a) | np.isnan(b), np.nan, _OPERATORS[type(op)](a, b))
        raise InputError(f"this comparison of {ast.unparse(left)} is not allowed. {_GRAMMAR}")

    def _has_label(self, name: str, value: str | bool) -> Floats:
        labels, wanted = self.table.labels(name), text.spellings(value)
        blank = labels.among(self.table.source.blanks - wanted)
        return np.where(blank, np.nan, labels.among(wanted))


def _both(a: Floats, b: Floats) -> Floats:
    return np.where((a == 0) | (b == 0), 0, a * b)


def _either(a: Floats, b: Floats) -> Floats:
    return 1 - _both(1 - a, 1 - b)
