"""Slips that YAML accepts, and by which a setting would be lost without a word."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

import yaml

from nashfair.errors import suggestion


def slips(given: Mapping[Any, Any], shipped: Any, schema: Any, above: str = "") -> Iterator[str]:
    """A sentence for each key that a slip left with no value, which merging takes for a removal.

    `shipped` and `schema` are those of the same section as `given`.
    """
    shipped = shipped if isinstance(shipped, Mapping) else {}
    schema = schema if isinstance(schema, Mapping) else {}
    known = schema.get("properties", {})
    for key, value in ((str(key), value) for key, value in given.items()):
        place = above + key
        if isinstance(value, Mapping):
            below = known.get(key, schema.get("additionalProperties"))
            yield from slips(value, shipped.get(key), below, f"{place}.")
        elif value not in (None, "null") or key in shipped or key in known:
            continue
        elif ":" in key:
            yield f"`{place}` has no value. Put a space after the colon."
        elif key.replace(".", "").isdigit():
            yield f"`{place}` has no value. Write the number before it with a point and no comma."
        elif known:
            yield f"Unknown key `{place}`. {suggestion(key, known)}"
        elif get_close_matches(key, shipped, cutoff=0.85):  # others may come from another file
            yield f"There is no `{place}` to drop. {suggestion(key, shipped)}"


def repeated_keys(node: yaml.Node | None, seen: set[int], above: str = "") -> Iterator[str]:
    """A sentence for each. Keys that `<<` merges in are there to be overridden, so don't count."""
    if id(node) in seen:  # an alias
        return
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from repeated_keys(item, seen, above)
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
            yield from repeated_keys(value, seen, f"{above}{name}.")
