"""Methods under other settings than the study's own, decided on the same test rows."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from nashfair.arrays import Bools
from nashfair.rules.limits import ConflictError
from nashfair.rules.settings import Settings
from nashfair.study.split import Split


class Point(NamedTuple):
    method: str
    settings: Settings


def sweep(
    splits: Iterable[Split], points: Mapping[str, Point], seed: int
) -> Iterator[tuple[Split, dict[str, Bools]]]:
    """Each split with the decisions of each point, but for those whose limits conflict."""
    for split in splits:
        granted, lot = {}, split.lots(seed)
        for name, point in points.items():
            with suppress(ConflictError):
                granted[name] = split.rule(*point).decide(split.testing, lot)
        yield split, granted
