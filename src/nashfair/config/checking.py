"""Finding every fault in a config before any work starts."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

import msgspec
import yaml
from jsonschema import Draft202012Validator, ValidationError, validators

from nashfair.errors import InputError, suggestion

T = TypeVar("T")
Keys = dict[str, Any]

#: `--config` delivers null as the word.
NULLS = (None, "null")
#: Not 010, 0x10, 1:30 or 1_2, which YAML takes for 8, 16, 90 and 12.
_DECIMAL = re.compile(r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}(_\d{3})+)?(\.[^_]*)?")
_Validator = validators.extend(
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, x: type(x) is int),
)


@cache
def schema(section: type) -> Keys:
    """The JSON schema of a dataclass of keys. It has no references, and admits no other key."""
    whole = msgspec.json.schema(section)

    def plain(node: Keys) -> Keys:
        if "$ref" in node:
            found = whole["$defs"][node["$ref"].rpartition("/")[2]]
            keys = {key: plain(each) for key, each in found["properties"].items()}
            return {**found, "properties": keys, "additionalProperties": False}
        if "anyOf" in node:  # as one schema with several types, whose errors are plainer
            options = [plain(each) for each in node["anyOf"]]
            if node.get("default") is None:  # null then removes the key, and is never checked
                options = [each for each in options if each.get("type") != "null"]
            types = {"type": [each.get("type") for each in options]} if len(options) > 1 else {}
            return {key: value for each in options for key, value in each.items()} | types
        parts = {"items", "additionalProperties"}.intersection(node)
        return node | {key: plain(node[key]) for key in parts}

    return plain(whole)


def check(keys: Keys, section: type, origin: str) -> None:
    """Give the values their proper types in place, or raise an error that lists every fault."""
    validator = _Validator(schema(section))
    if errors := list(validator.iter_errors(keys)):
        for error in errors:
            _convert(keys, error)
        errors = list(validator.iter_errors(keys))
    refuse(origin, [*not_finite(keys), *(text for error in errors for text in _described(error))])


def not_finite(value: Any, above: str = "") -> Iterator[str]:
    """A sentence for each NaN and infinity. NaN passes every bound, and JSON makes both null."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from not_finite(each, f"{above}{key}.")
    elif isinstance(value, list | tuple):
        for each in value:
            yield from not_finite(each, above)
    elif isinstance(value, float) and not math.isfinite(value):
        yield f"`{above.rstrip('.')}` can't be {value}. Give a finite number, or leave it out."


def typed(keys: Keys, section: type[T], origin: str, above: str = "") -> T:
    """The checked keys as their dataclass, which finds those that contradict one another."""
    try:
        return msgspec.convert(keys, section)
    except msgspec.ValidationError as error:
        text, _, path = str(error).partition(" - at `$")
        place = (above + path.strip("`.")).rstrip(".")
        raise _refusal(origin, [f"`{place}`: {text}" if place else text]) from None


def refuse(origin: str, faults: Iterable[str]) -> None:
    if distinct := list(dict.fromkeys(faults)):
        raise _refusal(origin, distinct)


def _refusal(origin: str, faults: list[str]) -> InputError:
    lines = "".join(f"\n  {fault}" for fault in faults)
    return InputError(f"Cannot use {origin}:{lines}\nconfig/README.md describes every key.")


def _convert(keys: Keys, error: ValidationError) -> None:
    """Mend a type that only YAML or the command line got wrong, such as "10" or 1e5 for 10."""
    if error.validator not in ("type", "pattern") or not error.path:
        return
    *parents, key = error.path
    holder: Any = keys
    for step in parents:
        holder = holder[step]
    value, wanted = error.instance, error.schema.get("type")
    if isinstance(wanted, list):
        wanted = "number" if "number" in wanted else wanted[0] if wanted[1:] == ["null"] else wanted
    with suppress(ValueError, KeyError, OverflowError):
        if wanted in ("integer", "number") and type(value) in (str, float):
            number = float(value)
            holder[key] = int(number) if wanted == "integer" and number.is_integer() else number
        elif wanted == "boolean" and isinstance(value, str):
            holder[key] = {"true": True, "false": False}[value.lower()]
        elif wanted == "string" and type(value) is int:
            holder[key] = str(value)
        elif wanted == "array" and isinstance(value, str):
            holder[key] = [value]


def _described(error: ValidationError) -> Iterator[str]:
    path = [str(step) for step in error.path]
    place = ".".join(path) or "top level"
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        for key in error.instance:
            if key not in known:
                yield f"Unknown key `{'.'.join([*path, key])}`. {suggestion(key, known)}"
    elif error.validator == "pattern":
        yield f"`{place}`, {error.instance!r}: {error.schema['remedy']}"
    else:
        yield f"`{place}`: {error.message}."


def slips(given: Mapping[Any, Any], defaults: Any, schema: Any, above: str = "") -> Iterator[str]:
    """A sentence for each key that a slip left with no value, which merging takes for a removal.

    `defaults` and `schema` are those of the same section as `given`.
    """
    defaults = defaults if isinstance(defaults, Mapping) else {}
    schema = schema if isinstance(schema, Mapping) else {}
    known = schema.get("properties", {})
    for key, value in ((str(key), value) for key, value in given.items()):
        place = above + key
        if key in ("variants", "controls", "what_if") and isinstance(value, Mapping):
            # Each entry overrides the section that holds it.
            entries = {"additionalProperties": schema}
            present = (name for name, override in value.items() if override not in NULLS)
            below = {**defaults.get(key, {}), **dict.fromkeys(map(str, present), defaults)}
            yield from slips(value, below, entries, f"{place}.")
        elif isinstance(value, Mapping):
            below = known.get(key, schema.get("additionalProperties"))
            yield from slips(value, defaults.get(key), below, f"{place}.")
        elif value not in NULLS or key in defaults or key in known:
            continue
        elif ":" in key:
            yield f"`{place}` has no value. Put a space after the colon."
        elif key.replace(".", "").isdigit():
            yield f"`{place}` has no value. Write the number before it with a point and no comma."
        elif known:
            yield f"Unknown key `{place}`. {suggestion(key, known)}"
        elif get_close_matches(key, defaults, cutoff=0.85):  # others may come from another file
            yield f"There is no `{place}` to drop. {suggestion(key, defaults)}"


def misreadings(node: yaml.Node | None, seen: set[int], above: str = "") -> Iterator[str]:
    """A sentence for each repeated key, and each value that YAML would turn into another.

    Keys that `<<` merges in are there to be overridden, so don't count.
    """
    if id(node) in seen:  # an alias
        return
    seen.add(id(node))
    if isinstance(node, yaml.ScalarNode):
        kind = node.tag.rpartition(":")[2]
        if kind == "timestamp" or (kind in ("int", "float") and not _DECIMAL.fullmatch(node.value)):
            yield (
                f"`{above.rstrip('.')}`, line {node.start_mark.line + 1}: YAML does not read "
                f'{node.value} as it is typed. Put it in quotes: "{node.value}".'
            )
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from misreadings(item, seen, above)
    elif isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines and name != "<<":
                yield (
                    f"`{above}{name}` is given twice, on lines {lines[name]} and {line}. "
                    "Keep one, or join them into one."
                )
            lines[name] = line
            yield from misreadings(key, seen, f"{above}{name}.")
            yield from misreadings(value, seen, f"{above}{name}.")
