"""The page on the paper's claims."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from nashfair.config.loading import DEFAULT
from nashfair.display.rendering import nested, rendered
from nashfair.messages import texts
from nashfair.paper.bargaining.problem import usable_rates
from nashfair.paper.claims import oriented
from nashfair.paper.words import in_words
from nashfair.rules.rule import Rule
from nashfair.study.trials import Trial, shortfalls
from nashfair.tables.writing import write_file


def write_replication(
    path: str | Path,
    tables: Mapping[str, pd.DataFrame],
    **values: Any,
) -> None:
    """`tables` has claims, controls, simulation, tradeoff and those of bargaining, and as `bearing`
    the rows of sensitivity in which a variant bears on the claim. It may have figure4 and policies.

    `values` has the pictures, captions, caveats, config and checksums.
    """
    bearing, config = tables["bearing"], values["config"]
    ratios = tables["simulation"].query("policy == 'nwp' and metric == 'weight_ratio'")
    incomes = tables["tradeoff"].query("metric == 'income_ratio'")
    page = rendered(
        __package__,
        "replication.html.j2",
        claims=_with_survival(tables["claims"], bearing).to_dict("records"),
        controls=nested(tables["controls"], "control", "metric"),
        variants=bearing["variant"].value_counts(sort=False).drop(DEFAULT).to_dict(),
        moved=oriented(bearing).to_dict("records"),
        in_words=partial(in_words, config=config),
        splits_drawn=tables["figure4"]["split"].nunique() if "figure4" in tables else 0,
        weight_ratios=ratios.sort_values("epoch")["mean"].tolist(),
        tradeoff=nested(tables["tradeoff"], "policy", "metric"),
        best=incomes.nlargest(1, "mean").to_dict("records")[0],
        bargaining=_bargaining(tables, config["simulation"]),
        own_policies=tables.get("policies", pd.DataFrame()).to_dict("records"),
        **values,
    )
    write_file(page.encode(), path)


def _with_survival(claims: pd.DataFrame, bearing: pd.DataFrame) -> pd.DataFrame:
    """With how many variants each claim is `tried` by, and how many its verdict `survives`."""
    tried = bearing["claim"].value_counts() - 1  # the default is no variant
    survives = tried.sub(oriented(bearing)["claim"].value_counts(), fill_value=0).astype(int)
    found = pd.DataFrame({"tried": tried, "survives": survives})
    found["steady"] = (found["tried"] > 0) & (found["tried"] == found["survives"])
    return claims.join(found, on="claim")


def caveats(pleiss: Rule, groups: Sequence[str], trials: Sequence[Trial]) -> dict[str, list[str]]:
    """What limits the verdicts. `pleiss` is the simulation's, and `trials` are COMPAS's splits."""
    shortfall = pleiss.shortfall(groups)
    return {
        "Simulation": [shortfall] if shortfall else [],
        "COMPAS": texts(shortfalls(trials), "caution"),
    }


def _bargaining(tables: Mapping[str, pd.DataFrame], world: Mapping[str, Any]) -> dict[str, Any]:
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
