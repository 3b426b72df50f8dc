"""Methods under other settings than the study's, measured like those of the study."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from nashfair.policies.settings import Settings
from nashfair.studies.fit.split import Split
from nashfair.studies.judge.measures import Ledger, by_group
from nashfair.studies.judge.overview import overview


class Point(NamedTuple):
    #: The point's columns in the table, with its `method` among them.
    labels: Mapping[str, object]
    settings: Settings


def frontier_table(
    splits: Iterable[Split],
    points: Sequence[Point],
    metrics: pd.DataFrame,
    small: Sequence[str],
    seed: int,
) -> pd.DataFrame:
    """A row for each point, then one for each method in `metrics`."""
    measured = []
    for split in splits:
        ledger, lot = Ledger(split), split.lots(seed)
        for number, (labels, settings) in enumerate(points):
            rule = split.policy(str(labels["method"]), settings).rule
            measured.append(by_group(split, ledger, number, rule.decide(split.testing, lot)))
    swept = overview(pd.concat(measured), small).set_index("method")
    swept = pd.DataFrame([point.labels for point in points]).join(swept)
    return pd.concat([swept, overview(metrics, small)], ignore_index=True)
