"""The types of config keys.

A key is a field of a dataclass. Its type gives its range, and the `#:` comment above it gives its
meaning. The config's schema, config.yaml's defaults and the reference are all made from these.
"""

import operator
from functools import cache
from numbers import Real
from typing import Annotated, Any, TypeVar

from msgspec import Meta, inspect

from nashfair.errors import InputError, suggestion

T = TypeVar("T")

Whole = Annotated[int, Meta(ge=0)]
Count = Annotated[int, Meta(ge=1)]
Size = Annotated[float, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
PositiveShare = Annotated[float, Meta(gt=0, le=1)]
Several = Annotated[tuple[T, ...], Meta(min_length=1, extra_json_schema={"uniqueItems": True})]


def _matching(pattern: str, remedy: str) -> Meta:
    return Meta(pattern=pattern, extra_json_schema={"remedy": remedy})


File = Annotated[
    str,
    _matching("^[^{}]+$", "Snakemake takes braces in a path for a wildcard, so rename the file"),
]
Name = Annotated[
    str,
    _matching(
        "^[A-Za-z0-9][A-Za-z0-9_.-]*$",
        "A name becomes a folder, so use only letters, digits, _, . and -",
    ),
]
#: Named changes to other keys, in which null removes a key.
Overrides = dict[Name, dict[str, Any]]


class Checked:
    """For keys that are Python arguments too, whose choices and ranges are then checked here."""

    def __post_init__(self) -> None:
        for field in _described(self.__class__).fields:
            kind, name, value = field.type, field.name, getattr(self, field.name)
            if isinstance(kind, inspect.LiteralType) and value not in kind.values:
                choices = map(str, kind.values)
                raise InputError(f"Unknown {name} {value!r}. {suggestion(str(value), choices)}")
            if isinstance(kind, inspect.FloatType) and not _within(value, kind):
                raise InputError(f"{name} must be a number {_range(kind)}, not {value!r}.")


_described: Any = cache(inspect.type_info)


def _within(value: Any, kind: inspect.FloatType) -> bool:
    bounds = (operator.ge, kind.ge), (operator.gt, kind.gt), (operator.le, kind.le)
    return isinstance(value, Real) and all(test(value, x) for test, x in bounds if x is not None)


def _range(kind: inspect.FloatType) -> str:
    if kind.gt is not None:
        return f"above {kind.gt}" + f" and at most {kind.le}" * (kind.le is not None)
    return f"of {kind.ge} or more" if kind.le is None else f"from {kind.ge} to {kind.le}"
