"""Which rivals a report need show: those that differ, and could change the decision."""

from collections.abc import Iterable, Sequence

import numpy as np

from nashfair.measures.sums import parties_gains
from nashfair.study.summary import Judgement
from nashfair.study.trials import Trial

#: Two rules decide alike if they differ on under this share of the test rows.
_ALIKE = 0.02


def alike(trials: Sequence[Trial], judgement: Judgement) -> dict[str, list[str]]:
    """Under the first method of each set that decides alike and fares alike, the others."""
    within, named = judgement.summary["within_limits"], (judgement.baseline, judgement.method)
    granted = {name: np.concatenate([t.granted[name] for t in trials]) for name in within.index}
    sets: dict[str, list[str]] = {name: [] for name in named}
    for name in within.index.difference(list(named), sort=False):
        for first, others in sets.items():
            if within[name] == within[first] and (granted[name] != granted[first]).mean() < _ALIKE:
                others.append(name)
                break
        else:
            sets[name] = []
    return sets


def contenders(judgement: Judgement, names: Iterable[str]) -> list[str]:
    """The rivals that keep the limits, and do something that the study's method does not.

    That is to keep them, to leave the group unread, or to give one side clearly more.
    """
    summary, own, rivals = judgement.summary, judgement.method, judgement.rivals
    gains = rivals[rivals["metric"].isin(parties_gains(set(rivals["metric"])))]
    ahead = summary.index.isin(gains["method"][gains["change_low"] > 0])
    reads = summary["uses_group"].fillna(True).astype(bool)
    better = ahead | (reads < reads[own])
    chosen = summary["within_limits"] & (better | (not summary["within_limits"][own]))
    return [name for name in names if chosen[name] and name not in (judgement.baseline, own)]
