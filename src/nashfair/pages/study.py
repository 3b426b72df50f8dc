"""The report on a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from nashfair.pages.rendering import write_page
from nashfair.studies.decide.storing import RBF_REFUSAL
from nashfair.studies.judge.parity import LEAST_IMPACT_RATIO
from nashfair.studies.judge.summary import Summary
from nashfair.studies.read.labels import EVERYONE


def write_study(
    path: str | Path,
    summary: Summary,
    audit: pd.DataFrame | None,
    simulation: pd.DataFrame | None,
    limits: pd.DataFrame | None,
    **values: Any,
) -> None:
    """`values` has the name, pictures, config and checksums, and the notes on new cases."""
    own = _nested(summary.intervals, ["method", "group", "metric"])
    welfare = summary.metric("subject_welfare")
    changes = {
        method: [
            groups[name][welfare] | {"effect": _effect(groups[name][welfare])}
            for name in summary.sizes
        ]
        for method, groups in own.items()
        if method != summary.baseline
    }
    last = (
        None if simulation is None else simulation[simulation["epoch"] == simulation["epoch"].max()]
    )
    write_page(
        "study.html.j2",
        path,
        summary=summary,
        everyone=EVERYONE,
        own=own,
        equal=_nested(summary.at_equal_rates, ["method", "group", "metric"]),
        overview=_nested(summary.overview, ["method"]),
        changes=changes,
        worse_for_all=[m for m, groups in changes.items() if _only_losses(groups)],
        limits=None if limits is None else limits.to_dict("records"),
        rbf_refusal=RBF_REFUSAL,
        least_ratio=LEAST_IMPACT_RATIO,
        audit=None if audit is None else audit.to_dict("records"),
        simulation=None if last is None else _nested(last, ["policy", "metric", "group"]),
        **values,
    )


def _effect(cell: Mapping[str, float]) -> str:
    if cell["change_low"] > 0:
        return "gains"
    if cell["change_high"] < 0:
        return "loses"
    return "same" if cell["change_low"] == cell["change_high"] == 0 else "unclear"


def _only_losses(groups: Sequence[Mapping[str, Any]]) -> bool:
    measured = [group["change"] for group in groups if not pd.isna(group["change"])]
    return bool(measured) and max(measured) <= 0 and min(measured) < 0


def _nested(table: pd.DataFrame, keys: Sequence[str]) -> dict[str, Any]:
    """The rows as dicts, under one level of dicts for each key."""
    tree: dict[str, Any] = {}
    for row in table.to_dict("records"):
        branch = tree
        for key in keys[:-1]:
            branch = branch.setdefault(row[key], {})
        branch[row[keys[-1]]] = row
    return tree
