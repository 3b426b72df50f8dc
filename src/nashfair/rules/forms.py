"""Scores and rules as plain data, for rule.json and for pickled estimators.

A dataclass is stored as its fields, by name, and is read back by their annotations. A field that a
file lacks takes its default, or `metadata={"if_absent": ...}` if earlier files meant otherwise.
"""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from itertools import repeat
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from msgspec import ValidationError, convert

from nashfair.arrays import Bools, Floats, Ints
from nashfair.rules.methods import method
from nashfair.rules.rule import Rule
from nashfair.scores.calibration import Sigmoid, Staircase
from nashfair.scores.models import LinearMargin
from nashfair.scores.points import GivenParts
from nashfair.scores.scale import Calibration
from nashfair.scores.scorecard import ScorecardMargin
from nashfair.scores.scorer import GivenScore, Model

#: Classes that share one place in a file are told apart by a tag, which is written as `type`.
SCORE_TAGS: dict[type, str] = {
    Sigmoid: "sigmoid",
    Staircase: "staircase",
    GivenScore: "given",
    GivenParts: "parts",
    LinearMargin: "linear",
    ScorecardMargin: "scorecard",
}
_DTYPES: dict[Any, type] = {Floats: float, Ints: int, Bools: bool}
_annotations: Any = cache(get_type_hints)


def tag(kind: type) -> str | None:
    """A rule's tag comes from its name: `NashRule` has `nash`."""
    is_rule = Rule in kind.__mro__
    return kind.__name__.removesuffix("Rule").lower() if is_rule else SCORE_TAGS.get(kind)


def rule_classes(base: type = Rule) -> list[type]:
    children: list[type] = base.__subclasses__()
    return [each for kind in children for each in (kind, *rule_classes(kind))]


def to_data(value: Any) -> Any:
    """The value as dicts, lists, numbers and text."""
    if is_dataclass(value):
        stored = (each.name for each in fields(value) if each.metadata.get("stored", True))
        data = {name: to_data(getattr(value, name)) for name in stored}
        return {"type": name} | data if (name := tag(type(value))) else data
    if isinstance(value, Mapping):
        return {key: to_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(to_data, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def from_data(data: Any, kind: Any) -> Any:
    """Raises msgspec.ValidationError if the data does not fit the annotation `kind`."""
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    if data is None and NoneType in options:
        return None
    for option in options:
        origin, inner = get_origin(option), get_args(option)
        if option in _DTYPES:
            return np.array(data, _DTYPES[option])
        if isinstance(data, dict) and (
            is_dataclass(option) or option in (Rule, Model, Calibration)
        ):
            return _instance(dict(data), option)
        if isinstance(data, dict) and origin in (dict, Mapping):
            return {from_data(k, inner[0]): from_data(v, inner[1]) for k, v in data.items()}
        if isinstance(data, list | tuple) and (origin is list or ... in inner):
            return origin(map(from_data, data, repeat(inner[0])))
    return convert(data, kind, strict=False)


def _instance(data: dict[str, Any], kind: Any) -> Any:
    if "type" in data:
        tagged = {tag(each): each for each in (*SCORE_TAGS, *rule_classes())}
        if (name := data.pop("type")) not in tagged:
            raise ValidationError(f"the type `{name}`")
        kind = tagged[name]
    if unknown := data.keys() - {field.name for field in fields(kind)}:
        raise ValidationError(f"the field `{min(unknown)}` of {kind.__name__}")
    values = {name: from_data(each, _annotations(kind)[name]) for name, each in data.items()}
    for field in fields(kind):
        if "if_absent" in field.metadata:
            values.setdefault(field.name, field.metadata["if_absent"])
        elif field.name not in data and field.default is field.default_factory is MISSING:
            raise ValidationError(f"{kind.__name__} without `{field.name}`")
    return kind(**values)


def tag_early_rule(rule: dict[str, Any], name: str) -> None:
    """A rule that was stored before there were tags is of the class of its method, `name`."""
    rule["type"] = tag(method(name).rule)
    if "unbound" in rule:  # a flag for each group, in place of names, which no decision reads
        rule["unbound"] = []
