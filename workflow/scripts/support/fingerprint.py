"""A hash of the code behind a script. As a rule's `params`, it re-runs the rule after a change."""

import ast
import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import nashfair

_SCRIPTS = Path(__file__).parents[1]
_ROOTS = {"nashfair": Path(nashfair.__file__).parents[1], "support": _SCRIPTS}
#: Libraries that are installed under another name than they are imported by.
_INSTALLED_AS = {"sklearn": "scikit-learn", "yaml": "pyyaml", "PIL": "pillow"}


@cache
def fingerprint(script: str, *also: str) -> str:
    """Covers the script, the `also` modules or folders of templates, and all that they import.

    This project's modules count by their text, and libraries by their version.
    """
    modules = _reached([script, *also], lambda name: _module(name)[1])
    tops = {name.partition(".")[0] for name in modules} - {script, *_ROOTS}
    imported = (_INSTALLED_AS.get(top, top) for top in tops - sys.stdlib_module_names)
    libraries = _reached(imported, lambda name: _library(name)[1])
    marks = [_module(name)[0] for name in modules] + [_library(name)[0] for name in libraries]
    return hashlib.sha256("".join(sorted(marks)).encode()).hexdigest()[:16]


def _reached(names: Iterable[str], needs: Callable[[str], list[str]]) -> set[str]:
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += needs(name)
    return found


@cache
def _module(name: str) -> tuple[str, list[str]]:
    """The hash of what this project has under a dotted name, and the names that it imports."""
    steps = name.split(".")
    path = _ROOTS.get(steps[0], _SCRIPTS).joinpath(*steps)
    files = sorted(path.glob("*.j2"))
    imported = [name.rpartition(".")[0] or name]  # a module's package is imported before it
    for file, package in (path.with_suffix(".py"), steps[:-1]), (path / "__init__.py", steps):
        if file.is_file():
            files.append(file)
            imported += _imports(ast.parse(file.read_bytes()).body, package)
    return "".join(hashlib.sha256(file.read_bytes()).hexdigest() for file in files), imported


def _imports(nodes: Iterable[ast.AST], package: list[str]) -> Iterator[str]:
    """At any depth, but for those that only a type checker follows."""
    for node in nodes:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                above = package[: len(package) + 1 - level] if level else []
                yield from (".".join(filter(None, [*above, module, a.name])) for a in names)
            case ast.If(ast.Name("TYPE_CHECKING"), orelse=otherwise):
                yield from _imports(otherwise, package)
            case ast.stmt() | ast.ExceptHandler() | ast.match_case():
                yield from _imports(ast.iter_child_nodes(node), package)


@cache
def _library(name: str) -> tuple[str, list[str]]:
    """An installed library's version, and the libraries that it requires."""
    try:
        about = metadata.metadata(name)
    except metadata.PackageNotFoundError:
        return "", []
    required = (line for line in about.get_all("Requires-Dist", []) if "extra ==" not in line)
    return f"{name} {about['Version']}", [re.split(r"[^\w.-]", line)[0] for line in required]
