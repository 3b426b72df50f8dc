"""The lender's own requirements, which no score overrides."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.errors import InputError
from nashfair.tables.expressions import Evaluator, Expression, mentioned, within
from nashfair.tables.source import Source
from nashfair.tables.table import Table
from nashfair.tables.text import name_among


@dataclass(frozen=True)
class Requirements:
    #: Each condition, by the words that an applicant who fails it reads.
    conditions: Mapping[str, Expression] = field(default_factory=dict)

    @property
    def wanted(self) -> set[str]:
        return set().union(*map(mentioned, self.conditions.values()))

    def needs(self, source: Source) -> list[list[str]]:
        """For each, the file's columns in which a blank can leave it unknown."""
        trees = map(source.tree, self.conditions.values())
        return [list(dict.fromkeys(_needed(tree, source))) for tree in trees]

    def evaluate(self, table: Table) -> dict[str, Floats]:
        """For each, 1 where it is met, 0 where it is failed, and NaN where it is unknown."""
        evaluator = Evaluator(table)
        return {
            words: np.broadcast_to(np.abs(np.sign(evaluator(each, f"require.{words}"))), len(table))
            for words, each in self.conditions.items()
        }

    def require_sound(self, table: Table, outcomes: tuple[str, ...]) -> None:
        """On a study's own file."""
        evaluator, later = Evaluator(table), table.source.origins(outcomes)
        for words, condition in self.conditions.items():
            evaluator.require_quoted_dates(condition, key := f"require.{words}")
            with within(key):
                if not (names := evaluator.names(condition)):
                    raise InputError("it names no column. Write a condition such as `age >= 18`.")
                if seen := sorted(filter(table.has, table.source.origins(names) & later)):
                    raise InputError(f"{seen[0]!r} is not known when a case is decided. Remove it.")
        met = self.evaluate(table)
        if (passing := eligible(met)) is not None and not passing.any():
            alone = [words for words in met if not (met[words] == 1).any()]
            names = [f"`require.{words}`" for words in alone[:1] or met]
            raise InputError(
                f"No row of {table.source.path} meets {' and '.join(names)}. A requirement says "
                "what an approved case must meet: check its direction and its units."
            )


def _needed(tree: ast.expr, source: Source) -> Iterator[str]:
    """Not those that it tests with `missing`, since it provides for their blanks."""
    nodes = list(ast.walk(tree))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    tested = {ast.dump(call.args[0]) for call in calls if ast.unparse(call.func) == "missing"}
    functions = {call.func for call in calls}
    for node in nodes:
        if isinstance(node, ast.Name) and node not in functions and ast.dump(node) not in tested:
            own = name_among(node.id, source.derived)
            yield from _needed(source.tree(source.derived[own]), source) if own else [node.id]


def eligible(met: Mapping[str, Floats]) -> Bools | None:
    """The cases that meet every requirement, or None if there is no requirement."""
    return np.all([each == 1 for each in met.values()], axis=0) if met else None
