"""The template engine, and how pages write numbers. Everything put into a page is escaped."""

import base64
import math
import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any, NamedTuple

import jinja2
import pandas as pd
import yaml

from nashfair.display.looks import LOOKS
from nashfair.display.paths import short_names, with_names, without_paths

_PACKAGES = "nashfair snakemake numpy scipy pandas scikit-learn fairlearn matplotlib"


class Picture(NamedTuple):
    """A figure as SVG, and another drawing of it for a small screen if it needs one."""

    wide: bytes
    narrow: bytes | None = None


def pictures(paths: Iterable[str]) -> dict[str, Picture]:
    """By name, each figure whose NAME.svg and NAME.narrow.svg are among the paths."""
    files = {Path(path).name: Path(path).read_bytes() for path in paths if path.endswith(".svg")}
    names = [name.removesuffix(".narrow.svg") for name in files if name.endswith(".narrow.svg")]
    return {name: Picture(files[f"{name}.svg"], files[f"{name}.narrow.svg"]) for name in names}


@cache
def _engine(package: str) -> jinja2.Environment:
    engine = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(home) for home in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    engine.filters |= {"number": number, "percent": percent, "embedded": _embedded, "yaml": _yaml}
    engine.filters["between_backticks"] = re.compile("`([^`]+)`").split
    labels = {name: look.label for name, look in LOOKS.items()}
    engine.filters["method"], engine.tests["finite"] = labels.get, math.isfinite
    versions = {"Python": python_version(), **{name: version(name) for name in _PACKAGES.split()}}
    engine.globals |= {"rounded_alike": rounded_alike, "methods": labels, "versions": versions}
    return engine


def rendered(package: str, template: str, **values: Any) -> str:
    """A page from one of the package's templates. It shows no absolute path of a user's file."""
    engine = _engine(package)
    names = short_names(values["config"], values["checksums"])
    values["config"] = with_names(values["config"], names)  # first, since YAML folds long lines
    page = engine.get_template(template).render(**values)
    return without_paths(page, names, engine.filters["escape"])


def nested(table: pd.DataFrame, *keys: str) -> dict[Any, Any]:
    """Each row as a dict, under its value of each key in turn."""
    tree: dict[Any, Any] = {}
    for row in table.to_dict("records"):
        branch = tree
        for key in keys[:-1]:
            branch = branch.setdefault(row[key], {})
        branch[row[keys[-1]]] = row
    return tree


def number(value: float, signed: bool = False, digits: int = 3) -> str:
    """With `digits` significant digits, but never in powers of ten.

    >>> number(0.012345, signed=True), number(-1234.5), number(0.0), number(float("nan"))
    ('+0.0123', '−1,234', '0', '–')
    """
    return fixed(value, _decimals(value, digits), signed)


def rounded_alike(
    value: float, low: float, high: float, signed: bool = False, beside: Iterable[float] = ()
) -> list[str]:
    """An estimate and its interval's ends, all to one decimal place that tells the ends apart.

    The largest of them, or of the numbers `beside` them in a column, gets three digits.

    >>> rounded_alike(0.1183, 0.1152, 0.1214), rounded_alike(55.31, 55.29, 55.33, signed=True)
    (['0.118', '0.115', '0.121'], ['+55.31', '55.29', '55.33'])
    """
    largest = max(filter(math.isfinite, (value, low, high, *beside)), key=abs, default=0)
    decimals = max(_decimals(largest, 3), _decimals(high - low, 1))
    return [fixed(value, decimals, signed), fixed(low, decimals), fixed(high, decimals)]


def percent(value: float, decimals: int = 1) -> str:
    """
    >>> percent(0.1234), percent(-0.0001), percent(-0.25, 0)
    ('12.3%', '0.0%', '−25%')
    """
    return f"{value:z,.{decimals}%}".replace("-", "−") if math.isfinite(value) else "–"


def _decimals(value: float, digits: int) -> int:
    if not math.isfinite(value) or round(value, 9) == 0:
        return 0
    return max(0, digits - 1 - math.floor(math.log10(abs(value))))


def fixed(value: float, decimals: int, signed: bool = False) -> str:
    """What rounds to nothing has no sign. Negative `decimals` round to tens, hundreds and so on.

    >>> fixed(-0.3, 0, signed=True), fixed(2e-7, 5, signed=True), fixed(-12_345.6, -2)
    ('0', '0', '−12,300')
    """
    if not math.isfinite(value):
        return "–"
    if round(value, 9) == 0 or (rounded := round(float(value), decimals)) == 0:
        return "0"
    return f"{rounded:{'+' * signed},.{max(decimals, 0)}f}".replace("-", "−")


def _embedded(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _yaml(value: Any, inline: bool | None = None) -> str:
    return yaml.safe_dump(value, sort_keys=False, default_flow_style=inline, allow_unicode=True)
