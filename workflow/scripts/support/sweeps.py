"""A sweep is a list of overrides. Controls, variants, the trade-off and the frontier are sweeps."""

from collections.abc import Sequence
from dataclasses import asdict

from nashfair.welfare.settings import NashSettings
from support.configuration import Config, merged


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
