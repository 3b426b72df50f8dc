"""The bargaining tables, arranged for their section of the page."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from nashfair.display.rendering import nested
from nashfair.paper.bargaining.problem import usable_rates


def section(tables: Mapping[str, pd.DataFrame], world: Mapping[str, Any]) -> dict[str, Any]:
    policies, choice = tables["bargaining"], tables["bargaining_choice"]
    gaps = policies.query("policy == 'svm' and metric == 'income_gap'").set_index("group")["mean"]
    loans = tables["bargaining_loans"].query("policy == 'bargain'")
    parts = nested(tables["bargaining_parts"], "policy", "metric", "group")
    return {
        "policies": nested(policies, "policy", "metric", "group"),
        "rates": usable_rates(world["bargain"]["rates"], world["lending"]),
        "parts": parts,
        "strongest": max(parts, key=lambda name: _strength(parts[name])),
        "worlds": nested(tables["bargaining_worlds"], "world", "policy", "metric", "group"),
        "people": nested(tables["bargaining_people"], "metric", "group"),
        "series": {name: rows["mean"].dropna().tolist() for name, rows in loans.groupby("metric")},
        "chosen": nested(choice[choice["chosen"]], "world", "policy"),
        "poorer": gaps.idxmax(),
        "richer": gaps.idxmin(),
    }


def _strength(policy: Mapping[str, Any]) -> tuple[float, float]:
    """Nash's product of its gains, in which a loss counts as no gain, and then their sum."""
    bank, people = (policy[name]["all"]["mean"] for name in ("profit_change", "welfare_change"))
    return max(bank, 0) * max(people, 0), bank + people
