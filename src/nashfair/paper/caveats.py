"""What limits the verdicts, though the claims table cannot show it."""

from collections.abc import Sequence

from nashfair.rules.rule import Rule
from nashfair.study.trials import Trial, setbacks


def caveats(pleiss: Rule, groups: Sequence[str], trials: Sequence[Trial]) -> dict[str, list[str]]:
    """Sentences by experiment. `pleiss` is the simulation's, and `trials` are COMPAS's splits."""
    shortfall = pleiss.shortfall(groups)
    return {"Simulation": [shortfall] if shortfall else [], "COMPAS": list(setbacks(trials))}
