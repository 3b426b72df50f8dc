"""The report on a study."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from nashfair.cases.labels import EVERYONE
from nashfair.display.rendering import Picture, nested, rendered
from nashfair.display.style import as_file, house_style
from nashfair.measures.sums import FOUR_FIFTHS
from nashfair.messages import texts
from nashfair.report import frontier, gains, nwp_sweep, outlook, scorecard
from nashfair.report.findings import Findings, Setting
from nashfair.rules.confidence import falls_short
from nashfair.rules.methods import METHODS


class Drawing(NamedTuple):
    table: str
    draw: Callable[[pd.DataFrame, Setting], Figure]


FIGURES = {
    "gains": Drawing("intervals", gains.draw),
    "frontier": Drawing("frontier", frontier.draw),
    "nwp_sweep": Drawing("frontier", nwp_sweep.draw),
    "outlook": Drawing("simulation", outlook.draw),
    "scorecard": Drawing("scorecard", scorecard.draw),
}


def drawn(name: str, table: pd.DataFrame, setting: Setting) -> bytes:
    """The figure as SVG. It is as wide as a phone, so one drawing serves every screen."""
    with house_style():
        return as_file(FIGURES[name].draw(setting.titled(table), setting), "svg")


def page(findings: Findings, figures: Mapping[str, bytes]) -> str:
    """With no `figures`, the first screen alone."""
    setting = findings.setting
    tables = {name: setting.titled(table) for name, table in findings.tables.items()}
    intervals = nested(tables["intervals"], "grant_rate", "method", "group", "metric")
    changes = {
        method: {name: _with_effect(groups[name]["subject_welfare"]) for name in setting.sizes}
        for method, groups in intervals["own"].items()
        if method != setting.baseline
    }
    parts: dict[str, Any] = {
        name: tables[name].to_dict("records") if name in tables else None
        for name in ("limits", "values", "what_if", "reasons")
    }
    runs = tables.get("simulation")
    last = None if runs is None else runs[runs["epoch"] == runs["epoch"].max()]
    return rendered(
        __package__,
        "study.html.j2",
        study=findings,
        audit=findings.audit,
        setting=setting,
        words=setting.words,
        config=findings.config,
        checksums=findings.checksums,
        pick=findings.method,
        texts=texts,
        everyone=EVERYONE,
        about={name: method.about for name, method in METHODS.items()},
        rows=nested(tables["summary"], "method"),
        rivals=nested(findings.rivals, "method", "metric"),
        own=intervals["own"],
        equal=intervals["equal"],
        changes=changes,
        worse_for_all=[method for method, groups in changes.items() if _only_losses(groups)],
        falls_short=falls_short,
        least_ratio=FOUR_FIFTHS,
        simulation=None if last is None else nested(last, "policy", "metric", "group"),
        pictures={name: Picture(svg) for name, svg in figures.items()},
        **parts,
    )


def _with_effect(cell: dict[str, Any]) -> dict[str, Any]:
    """A group too small to judge has no interval, and so no verdict."""
    low, high = cell["change_low"], cell["change_high"]
    effect = "gains" if low > 0 else "loses" if high < 0 else "same" if low == high else "unclear"
    return cell | {"effect": None if pd.isna(low) else effect}


def _only_losses(groups: Mapping[str, Mapping[str, Any]]) -> bool:
    judged = [group for group in groups.values() if group["effect"]]
    return any(g["effect"] == "loses" for g in judged) and max(g["change"] for g in judged) <= 0
