"""The page on the paper's claims."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from nashfair.display.rendering import nested, write_page
from nashfair.paper.bargaining.section import section
from nashfair.paper.verdicts import turned


def write_replication(
    path: str | Path,
    tables: Mapping[str, pd.DataFrame],
    **values: Any,
) -> None:
    """`tables` has claims, controls, sensitivity, simulation, tradeoff and those of bargaining.
    It may have policies.

    `values` has the pictures, captions, caveats, config and checksums.
    """
    sensitivity = tables["sensitivity"]
    ratios = tables["simulation"].query("policy == 'nwp' and metric == 'weight_ratio'")
    write_page(
        __package__,
        "replication.html.j2",
        path,
        claims=tables["claims"].to_dict("records"),
        controls=nested(tables["controls"], "control", "metric"),
        variant_count=sensitivity["variant"].nunique() - 1,
        moved=turned(sensitivity).to_dict("records"),
        weight_ratios=ratios.sort_values("epoch")["mean"].tolist(),
        tradeoff=_extremes(tables["tradeoff"]),
        bargaining=section(tables, values["config"]["simulation"]),
        own_policies=_at_the_end(tables["policies"]) if "policies" in tables else [],
        **values,
    )


def _at_the_end(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table[table["epoch"] == table["epoch"].max()].to_dict("records")


def _extremes(tradeoff: pd.DataFrame) -> dict[str, Any]:
    """What the SVM and the borrowers' own rule achieve, and the best income ratio of any policy."""
    ratios = tradeoff[tradeoff["metric"] == "income_ratio"]
    points = {
        policy: tradeoff[tradeoff["policy"] == policy].set_index("metric")["mean"].to_dict()
        for policy in ("svm", "borrower")
    }
    return {
        **points,
        "groups": tradeoff.groupby("metric")["group"].first().to_dict(),
        "best": ratios.nlargest(1, "mean").to_dict("records")[0],
    }
