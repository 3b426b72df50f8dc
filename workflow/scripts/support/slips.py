"""Slips that YAML reads as a key with no value, which merging would take for a removal."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from nashfair.errors import suggestion


def slips(given: Mapping[Any, Any], shipped: Any, schema: Any, above: str = "") -> Iterator[str]:
    """A sentence for each. `shipped` and `schema` are those of the same section as `given`."""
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
