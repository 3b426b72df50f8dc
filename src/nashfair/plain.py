"""Dataclasses as plain data, fit for JSON, and back."""

from typing import Any, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")


def to_data(value: object) -> Any:
    """JSON has no infinity, so an array gets the largest float in its place."""
    return msgspec.to_builtins(value, enc_hook=lambda array: np.nan_to_num(array).tolist())


def from_data(data: Any, kind: type[T]) -> T:
    """Raises a ValueError that names the first key at fault."""
    return msgspec.convert(data, kind, dec_hook=lambda _, values: np.array(values, dtype=float))
