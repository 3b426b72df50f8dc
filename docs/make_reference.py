"""Rewrite the config's defaults and reference from the keys, and the jobs' conda environment."""

import inspect
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from nashfair.config.checking import Keys, schema
from nashfair.config.description import Description, Options, Shared
from nashfair.config.loading import defaults, plain
from nashfair.config.paper import Config

ROOT = Path(__file__).parents[1]
MARKS = {
    "config/README.md": "<!-- docs/make_reference.py writes all that follows. -->\n",
    "config/config.yaml": "# docs/make_reference.py writes all that follows.\n",
    "workflow/rules/environment.yaml": "# docs/make_reference.py writes all that follows.\n",
}
JOBS_PYTHON = "3.13"
#: A longer default would stretch the table, so it is left to config.yaml.
LONGEST_DEFAULT = 60


def made() -> dict[str, str]:
    """Each file's text, as it should be."""
    inherited = [field.name for section in (Options, Shared) for field in fields(section)]
    tables = {
        "The run": rows(Config, defaults(), without=("study_defaults", "studies")),
        "An entry of `studies`": rows(Description, without=inherited),
        "`study_defaults`, or an entry of `studies`": rows(Options, defaults()["study_defaults"]),
    }
    head = "| Key | Default | Meaning |\n| --- | --- | --- |\n"
    reference = "".join(f"\n### {title}\n\n{head}{''.join(body)}" for title, body in tables.items())
    keys = {key: value for key, value in defaults().items() if value != {}}
    texts = reference, dumped(keys), jobs_environment()
    return {path: by_hand(path) + text for path, text in zip(MARKS, texts, strict=True)}


def jobs_environment() -> str:
    """The package's dependencies, as requirements.txt pins them for the jobs' Python."""
    python = {"python_version": JOBS_PYTHON, "python_full_version": f"{JOBS_PYTHON}.0"}
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    pins = (Requirement(line) for line in lines if not line.startswith("#"))
    versions = {
        pin.name: pin.specifier for pin in pins if not pin.marker or pin.marker.evaluate(python)
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    names = (canonicalize_name(Requirement(each).name) for each in project["dependencies"])
    # Conda supplies pip, and jobs find Snakemake where they find nashfair.
    pinned = [f"{name}{versions[name]}" for name in names if name not in ("pip", "snakemake")]
    dependencies = [f"python={JOBS_PYTHON}", "pip", {"pip": pinned}]
    return yaml.safe_dump({"channels": ["conda-forge"], "dependencies": dependencies})


def by_hand(path: str) -> str:
    return (ROOT / path).read_text("utf-8").partition(MARKS[path])[0] + MARKS[path]


def dumped(keys: Keys) -> str:
    sections = ({key: value} for key, value in keys.items())
    style = {"sort_keys": False, "width": 96}
    return "".join(
        yaml.safe_dump(each, default_flow_style=None if is_nested(each) else False, **style)
        for each in sections
    )


def is_nested(keys: Keys) -> bool:
    return any(isinstance(value, dict | list) for value in keys.values())


def rows(
    section: type, values: Keys | None = None, above: str = "", without: Collection[str] = ()
) -> Iterator[str]:
    for field in fields(section):
        key, kind = field.name, get_type_hints(section)[field.name]
        if key in without:
            continue
        if not (meaning := comment(section, key)):
            [inner] = filter(is_dataclass, (kind, *get_args(kind)))
            yield from rows(inner, values and values[key], f"{above}{key}.")
            continue
        entry = schema(section)["properties"][key]
        choices = ", ".join(f"`{name}`" for name in entry.get("items", entry).get("enum", ()))
        default = shown(
            values.get(key) if values else None if field.default is MISSING else field.default
        )
        default = "required" if key in schema(section)["required"] else default
        meaning += f" Values: {choices}." * bool(choices)
        yield f"| `{above}{key}` | {default} | {meaning} |\n"


def comment(section: type, key: str) -> str:
    """The `#:` comment above a field, in the first of the classes that has one."""
    for each in filter(is_dataclass, section.__mro__):
        if found := re.search(rf"((?:^    #: .*\n)+)    {key}:", inspect.getsource(each), re.M):
            return " ".join(found[1].replace("#:", "").split())
    return ""


def shown(default: Any) -> str:
    if (default := plain(default)) in (None, [], {}):
        return ""
    text = yaml.safe_dump([default], default_flow_style=True, width=10_000).strip()[1:-1]
    return f"`{text}`" if len(text) <= LONGEST_DEFAULT else "see config.yaml"


if __name__ == "__main__":
    for path, text in made().items():
        (ROOT / path).write_text(text, "utf-8")
