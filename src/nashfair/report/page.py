"""The report on a study."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display.rendering import Picture, rendered
from nashfair.display.style import as_file, house_style
from nashfair.messages import texts
from nashfair.report import (
    answer,
    choices,
    factors,
    frontier,
    gains,
    groups,
    limits,
    nwp_sweep,
    outlook,
    rivals,
    rule,
    score,
    scorecard,
    swaps,
    values,
)
from nashfair.report.amounts import CASES
from nashfair.report.findings import Findings, Setting
from nashfair.report.headline import Headline


class Drawing(NamedTuple):
    table: str
    draw: Callable[[pd.DataFrame, Setting], Figure]
    #: Whether it would tell a reader anything. If not, the page leaves it out.
    tells: Callable[[pd.DataFrame, Setting], object] = lambda table, setting: True


FIGURES = {
    "gains": Drawing("intervals", gains.draw, gains.tells),
    "frontier": Drawing("frontier", frontier.draw, frontier.tells),
    "nwp_sweep": Drawing("frontier", nwp_sweep.draw, nwp_sweep.tells),
    "refused_risk": Drawing("refused_risk", swaps.draw, swaps.tells),
    "outlook": Drawing("simulation", outlook.draw, outlook.telling_panels),
    "score": Drawing("tenths", score.draw, score.tells),
    "scorecard": Drawing("scorecard", scorecard.draw),
}


def drawn(name: str, table: pd.DataFrame, setting: Setting) -> bytes:
    """The figure as SVG. It is as wide as a phone, so one drawing serves every screen."""
    with house_style():
        return as_file(FIGURES[name].draw(setting.titled(table), setting), "svg")


def page(findings: Findings, figures: Mapping[str, bytes]) -> str:
    """With no `figures`, the first screen alone."""
    setting, tables = findings.setting, findings.tables
    leading = list(dict.fromkeys((setting.baseline, setting.method, *setting.contenders)))
    warnings = texts(findings.messages, "warning")
    cautions = texts(findings.messages, "caution")
    if shortfall := findings.shortfalls.get(setting.method):
        warnings += [text for text in cautions if text.startswith(shortfall)]
    if levelling := findings.levelling.get(setting.method):
        warnings.append(f"The proposed rule {levelling}")
    return rendered(
        __package__,
        "study.html.j2",
        study=findings,
        setting=setting,
        words=setting.words,
        config=findings.config,
        checksums=findings.checksums,
        cases=f"{CASES:,}",
        comparison=Headline(findings.result, setting, findings.losses),
        sections=_sections(findings) if figures else {},
        leading=leading,
        others=[method for method in setting.alike if method not in leading],
        warnings=warnings,
        cautions=[*rivals.cautions(findings), *(text for text in cautions if text not in warnings)],
        notes=texts(findings.messages, "note"),
        pictures={
            name: Picture(svg)
            for name, svg in figures.items()
            if FIGURES[name].tells(tables[FIGURES[name].table], setting)
        },
        audit=findings.audit,
        answer=answer,
        choices=choices,
        factors=factors,
        groups=groups,
        limits=limits,
        outlook=outlook,
        rivals=rivals,
        rule=rule,
        score=score,
        swaps=swaps,
        values=values,
    )


def _sections(findings: Findings) -> dict[str, str]:
    """The headings of those that the study has, by their ids."""
    tables, refused = findings.tables, findings.setting.words.is_refused
    reweighted = "reweighted" in findings.summary and findings.result.limits.on_groups
    sections = {
        "refused": (f"What is not known of the {refused}", findings.refused_risk is not None),
        "choices": ("Other choices", "options" in tables),
        "limits": ("The price of each limit", "limits" in tables),
        "groups": ("Each group", True),
        "score": ("How good the score is", True),
        "reweighted": ("Without reading the group", reweighted),
        "values": ("What if the values are wrong?", "values" in tables or "what_if" in tables),
        "rivals": ("Rival rules", True),
        "audit": ("An audit of today's decisions", findings.audit is not None),
        "time": ("Over time", "simulation" in tables),
        "scorecard": ("The scorecard", "scorecard" in tables),
        "rule": ("The rule, and new cases", True),
        "assumptions": ("Assumptions", True),
    }
    return {name: title for name, (title, present) in sections.items() if present}
