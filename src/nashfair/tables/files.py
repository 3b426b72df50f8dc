"""Writing files whole or not at all, and the pickles that pass between jobs."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A hidden file to write to, which takes the place of `path` only if the block ends well."""
    path = Path(path)
    if path.exists() and not path.is_file():  # a device or a pipe, which can't be replaced
        yield path
        return
    path = path.resolve()  # a link stays, and its target changes
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save(value: object, path: str | Path) -> None:
    with atomic(path) as partial, partial.open("wb") as file:
        pickle.dump(value, file, protocol=5)


def load(path: str | Path) -> Any:
    with Path(path).open("rb") as file:
        return pickle.load(file)


def load_shards(paths: Iterable[str | Path]) -> Iterator[Any]:
    """The items of each shard's list, in order, with one shard in memory at a time."""
    for path in paths:
        yield from load(path)
