"""The study's `columns`, each worked out from others when it is first used."""

import ast
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.errors import InputError
from nashfair.tables.expressions import Evaluator
from nashfair.tables.syntax import names, within
from nashfair.tables.text import spelt

if TYPE_CHECKING:
    from nashfair.tables.table import Table


def require_sound(table: "Table", name: str, sound: set[str]) -> None:
    """Refuse a clash, a cycle or an unknown name, in this column or one that it depends on.

    `sound` has the columns that are known to pass, and gains those that do.
    """
    formulas = table.source.derived

    def visit(path: list[str]) -> None:
        *users, own = path
        with within(f"columns.{own}"):
            if own in users:
                cycle = " uses ".join(map(repr, path[users.index(own) :]))
                raise InputError(f"the column is defined by itself: {cycle}. Break the cycle.")
            if spelt(own, table.cells.columns):
                raise InputError(f"{table.source.path} already has such a column. Rename one.")
            if spelt(own, formulas) != own:
                raise InputError("another derived column has the same name. Rename one.")
            for used in names(Evaluator(table).tree(formulas[own])):
                if (other := spelt(used, formulas)) is None:
                    table.column(used)
                elif other not in sound:
                    visit([*path, other])
        sound.add(own)

    visit([name])


def numbers(table: "Table", name: str) -> Floats:
    values = Evaluator(table)(table.source.derived[name], f"columns.{name}")
    return np.broadcast_to(values, len(table))


def text(table: "Table", name: str) -> "pd.Series[str]":
    return Evaluator(table).text(table.source.derived[name], f"columns.{name}")


def holds_numbers(table: "Table", name: str) -> bool:
    """Whether every value that the formula can give is a number."""

    def numeric(node: ast.expr) -> bool:
        match node:
            case ast.Constant(value=str()):
                return False
            case ast.Name(id=used):
                return table.holds_numbers(used)
            case ast.IfExp(body=yes, orelse=no):
                return numeric(yes) and numeric(no)
        return True

    with within(f"columns.{name}"):
        return numeric(Evaluator(table).tree(table.source.derived[name]))
