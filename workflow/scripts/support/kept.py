"""The files that pass between jobs."""

import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from nashfair.tables.writing import atomic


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


def read_csv(path: str | Path) -> pd.DataFrame:
    """Read one of the replication's own tables."""
    names = {"variant": str, "policy": str}
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=names)
