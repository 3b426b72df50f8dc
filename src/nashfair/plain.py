"""Dataclasses as plain data, fit for JSON, and back."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")


def to_data(value: object) -> Any:
    """JSON has no infinity, so an array gets the largest float in its place."""
    return msgspec.to_builtins(value, enc_hook=lambda array: np.nan_to_num(array).tolist())


def from_data(data: Any, kind: type[T], among: Iterable[type] = ()) -> T:
    """Where a field can hold any of the dataclasses `among`, their keys tell them apart."""
    by_keys = {frozenset(field.name for field in fields(each)): each for each in among}

    def decode(_: Any, value: Any) -> Any:
        if isinstance(value, dict):
            return from_data(value, by_keys[frozenset(value)], among)
        return np.array(value, dtype=float)

    return msgspec.convert(data, kind, dec_hook=decode)
