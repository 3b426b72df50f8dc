"""The report on a study."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from nashfair.cases.labels import EVERYONE
from nashfair.deploy.storing import RBF_REFUSAL
from nashfair.display.rendering import nested, write_page
from nashfair.measures.parity import LEAST_IMPACT_RATIO
from nashfair.rules.methods import METHODS
from nashfair.study.summary import Summary
from nashfair.study.values import ranges


def write_study(
    path: str | Path, summary: Summary, tables: Mapping[str, pd.DataFrame], **values: Any
) -> None:
    """`tables` has those of audit, limits, simulation, values and what_if that the study has.

    `values` has the name, pictures, config and checksums, and what is known of the rule and of
    new cases.
    """
    own = nested(summary.intervals, "method", "group", "metric")
    welfare, table = summary.metric("subject_welfare"), summary.table.set_index("method")
    changes = {
        method: {name: _with_effect(groups[name][welfare]) for name in summary.sizes}
        for method, groups in own.items()
        if method != summary.baseline
    }
    parts: dict[str, Any] = dict.fromkeys(("audit", "limits", "simulation", "values", "what_if"))
    parts |= {name: found.to_dict("records") for name, found in tables.items()}
    if (runs := tables.get("simulation")) is not None:
        last = runs[runs["epoch"] == runs["epoch"].max()]
        parts["simulation"] = nested(last, "policy", "metric", "group")
    write_page(
        __package__,
        "study.html.j2",
        path,
        summary=summary,
        words=summary.labels,
        everyone=EVERYONE,
        about={name: method.about for name, method in METHODS.items()},
        rows=nested(summary.table, "method"),
        pick=next(iter(table.index[table["best"]]), None),
        rivals=nested(summary.rivals, "method", "metric"),
        ranges=list(ranges(tables["values"], summary.table)) if "values" in tables else [],
        own=own,
        equal=nested(summary.at_equal_rates, "method", "group", "metric"),
        changes=changes,
        worse_for_all=[method for method, groups in changes.items() if _only_losses(groups)],
        least_ratio=LEAST_IMPACT_RATIO,
        rbf_refusal=RBF_REFUSAL,
        **parts,
        **values,
    )


def _with_effect(cell: dict[str, Any]) -> dict[str, Any]:
    """A group too small to judge has no interval, and so no verdict."""
    low, high = cell["change_low"], cell["change_high"]
    effect = "gains" if low > 0 else "loses" if high < 0 else "same" if low == high else "unclear"
    return cell | {"effect": None if pd.isna(low) else effect}


def _only_losses(groups: Mapping[str, Mapping[str, Any]]) -> bool:
    judged = [group for group in groups.values() if group["effect"]]
    return any(g["effect"] == "loses" for g in judged) and max(g["change"] for g in judged) <= 0
