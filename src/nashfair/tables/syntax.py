"""The text of an expression as a syntax tree, and the names in it."""

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager

from nashfair.errors import InputError

Expression = str | float

GRAMMAR = (
    "Use columns, numbers, quoted labels, + - * / **, comparisons, in, and, or, not, "
    "`a if condition else b`, and abs, log, exp, sqrt, min, max or missing. Put backticks around "
    "a column name that has spaces or signs in it."
)
_MOST_CHARACTERS = 1_000_000
#: Names and operations, each of which costs a pass over the rows.
_MOST_STEPS = 5_000
_TOO_MUCH = "it is too long or too deeply nested. Simplify it, or put its result in the table."
_WORDS = {"&": " and ", "|": " or ", "~": " not "}
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`|[&|~]""")


class _KeyedError(InputError):
    """An error that already names its config key."""


@contextmanager
def within(key: str) -> Iterator[None]:
    """Makes an error name the innermost config key whose expression was being read."""
    try:
        yield
    except _KeyedError:
        raise
    except InputError as error:
        raise _KeyedError(f"In `{key}`: {error}") from None
    except RecursionError:
        raise _KeyedError(f"In `{key}`: {_TOO_MUCH}") from None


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
        raise InputError(f"Cannot read {shortened(whole)!r}: {error.args[0]}. {GRAMMAR}") from None
    steps = [n for n in ast.walk(tree) if isinstance(n, ast.expr) and type(n) is not ast.Constant]
    compared = sum(len(node.ops) for node in steps if isinstance(node, ast.Compare))
    if len(steps) + compared > _MOST_STEPS:
        raise InputError(_TOO_MUCH)
    for node in steps:
        if isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
    return tree


def names(tree: ast.expr) -> list[str]:
    """The columns that a tree uses."""
    nodes = list(ast.walk(tree))
    functions = {node.func for node in nodes if isinstance(node, ast.Call)}
    return [node.id for node in nodes if isinstance(node, ast.Name) and node not in functions]


def mentioned(expression: Expression) -> set[str]:
    """The words of an expression that may be column names."""
    whole = str(expression)
    return {whole, *re.findall(r"`([^`]*)`", whole), *re.findall(r"[^\W\d]\w*", whole)}


def shortened(expression: str) -> str:
    return expression if len(expression) <= 200 else f"{expression[:200]}..."
