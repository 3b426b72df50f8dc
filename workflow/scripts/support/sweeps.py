"""A sweep is a list of overrides. Controls, variants, the trade-off and the frontier are sweeps."""

from collections.abc import Sequence
from dataclasses import asdict

from nashfair.errors import InputError
from nashfair.rules.limits import ALL_LIMITS, GROUP_LIMITS, MOST_PROFIT, Limits
from nashfair.welfare.settings import NashSettings
from support.configuration import Config, checked, merged

#: Among the worlds of the bargaining extension, that of the config as it stands.
DEFAULT_WORLD = "default"


def overridden(config: Config, override: Config) -> Config:
    """The config at one point of a sweep. Its own goal is not let undo an override of `nwp`."""
    nwp = override.get("nwp")
    if isinstance(nwp, dict) and "goal" not in nwp:
        config = {**config, "nwp": asdict(NashSettings(**config["nwp"]).adjustable())}
    return merged(config, override)


def nwp_grid(institution_weights: Sequence[float], strengths: Sequence[float]) -> list[Config]:
    return [
        {"nwp": {"strength": strength, "institution_weight": weight}}
        for strength in strengths
        for weight in institution_weights
    ]


def worlds(config: Config) -> dict[str, Config]:
    """The checked config of each world in which the parties bargain, the default first."""
    found = {DEFAULT_WORLD: config}
    for name, override in config["evidence"]["bargaining"].get("worlds", {}).items():
        origin = f"`evidence.bargaining.worlds.{name}`"
        if name == DEFAULT_WORLD:
            raise InputError(f"{origin}: the tables use this name. Choose another.")
        found[name] = checked(overridden(config, override), origin)
    return found


def frontier(study: Config) -> list[Config]:
    """NWP's grid, then the best rule from all weight on people to all on the institution.

    `profit_share` would cut that curve short, so it is left out.
    """
    grid = study["frontier"]
    sweep = [{"name": "nwp", "method": "nwp", **point} for point in nwp_grid(**grid)]
    dropped: dict[str, tuple[str, ...]] = {"limits": ("profit_share",)}
    if Limits(**study.get("limits", {})).on_groups:
        dropped["capacities"] = ("profit_share", *GROUP_LIMITS)
    return sweep + [
        _best(name, *keys) | {"optimal": {"institution_weight": weight}}
        for name, keys in dropped.items()
        for weight in sorted({0, *grid["institution_weights"]})
    ]


def each_limit_dropped(study: Config) -> list[Config]:
    keys = Limits(**study.get("limits", {})).given
    sweep = [_best(ALL_LIMITS), *(_best(key, key) for key in keys)]
    if "profit_share" in keys:
        sweep.append(_best(MOST_PROFIT, "profit_share") | {"optimal": {"institution_weight": 1}})
    return sweep


def _best(name: str, *dropped: str) -> Config:
    return {"name": name, "method": "nwp_optimal", "limits": dict.fromkeys(dropped)}
