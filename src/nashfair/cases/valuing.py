"""The stakes of a study's cases."""

from typing import NamedTuple

from nashfair.arrays import Floats
from nashfair.cases.cases import Cases
from nashfair.cases.utilities import StudyUtilities, stacked
from nashfair.messages import Message
from nashfair.tables.source import Format
from nashfair.welfare.stakes import Stakes


class Valued(NamedTuple):
    utilities: StudyUtilities
    stakes: Stakes
    standing: Floats | None
    #: How every column of the study was read, and what a reader must check about the utilities'.
    formats: dict[str, Format]
    messages: list[Message]


def value_cases(cases: Cases, utilities: StudyUtilities) -> Valued:
    table = cases.table(utilities.wanted)
    parts = [(utilities.evaluate(table), len(table))]
    formats = cases.source.formats | table.formats
    if later := cases.later:
        tested = later.table(utilities.wanted, formats)
        parts.append((utilities.evaluate(tested), len(tested)))
    return Valued(utilities, *utilities.stakes(stacked(parts), len(cases)), formats, table.messages)
