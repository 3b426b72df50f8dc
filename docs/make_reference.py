"""Rewrite the reference at the end of config/README.md from the schema and the defaults."""

import sys
from collections.abc import Collection, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "config/README.md"
MARK = "<!-- docs/make_reference.py writes all that follows. -->\n"
#: A longer default would stretch the table, so it is left to config.yaml.
LONGEST_DEFAULT = 60

Tree = dict[str, Any]


def page() -> str:
    sys.path.insert(0, str(ROOT / "workflow/scripts"))
    schema = import_module("support.configuration").schema()
    defaults = yaml.safe_load((ROOT / "config/config.yaml").read_text("utf-8"))
    sections = schema["properties"]
    options = sections["study_defaults"]
    tables = {
        "The run": rows(schema, defaults, without=("study_defaults", "studies")),
        "An entry of `studies`": rows(
            sections["studies"]["additionalProperties"], {}, without=options["properties"]
        ),
        "`study_defaults`, or an entry of `studies`": rows(options, defaults["study_defaults"]),
    }
    head = "| Key | Default | Meaning |\n| --- | --- | --- |\n"
    reference = (f"\n### {title}\n\n{head}{''.join(body)}" for title, body in tables.items())
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "".join(reference)


def rows(
    schema: Tree, defaults: Tree, above: str = "", without: Collection[str] = ()
) -> Iterator[str]:
    for key, entry in schema["properties"].items():
        if key in without:
            continue
        if "description" not in entry:
            yield from rows(entry, defaults.get(key, {}), f"{above}{key}.")
            continue
        default = "required" if key in schema.get("required", ()) else shown(defaults.get(key))
        choices = ", ".join(f"`{name}`" for name in entry.get("items", entry).get("enum", ()))
        meaning = entry["description"] + f" Values: {choices}." * bool(choices)
        yield f"| `{above}{key}` | {default} | {meaning} |\n"


def shown(default: Any) -> str:
    if default is None:
        return ""
    text = yaml.safe_dump([default], default_flow_style=True, width=10_000).strip()[1:-1]
    return f"`{text}`" if len(text) <= LONGEST_DEFAULT else "see config.yaml"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
