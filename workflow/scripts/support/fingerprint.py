"""A hash of the code behind a script. As a rule's `params`, it re-runs the rule after an edit."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import nashfair

_SCRIPTS = Path(__file__).parents[1]
_ROOTS = {"nashfair": Path(nashfair.__file__).parents[1], "support": _SCRIPTS}


@cache
def fingerprint(script: str, *also: str) -> str:
    """Covers the script, whatever of this project it imports, and the `also` modules or folders."""
    pending = [_SCRIPTS / f"{script}.py", *(path for name in also for path in _files(name))]
    digests: dict[Path, bytes] = {}
    while pending:
        if (path := pending.pop()) not in digests:
            digests[path], imported = _read(path)
            pending += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()[:16]


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    source = path.read_bytes()
    names = _imports(ast.parse(source)) if path.suffix == ".py" else ()
    modules = [path for name in names for path in _files(name) if path.suffix == ".py"]
    return hashlib.sha256(source).digest(), modules


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in tree.body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _files(name: str) -> list[Path]:
    """The module of that dotted name, or the files of a folder of templates."""
    if (root := _ROOTS.get(name.partition(".")[0])) is None:
        return []
    path = root.joinpath(*name.split("."))
    return [path.with_suffix(".py")] if path.with_suffix(".py").is_file() else [*path.glob("*.j2")]
