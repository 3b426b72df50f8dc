"""rule.json: a frozen rule as plain data, with no pickle and no row of the table."""

import hashlib
import json
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

from nashfair import plain
from nashfair.cases.reader import TableReader
from nashfair.deploy.drift import Seen
from nashfair.errors import InputError, listing
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.methods import method
from nashfair.rules.policy import Policy
from nashfair.scores.calibration import Sigmoid, Staircase
from nashfair.scores.models import LinearMargin
from nashfair.scores.scorer import GivenScore, Scorer
from nashfair.tables.table import Table
from nashfair.tables.writing import atomic

#: The dataclasses that a file holds are part of its format. A change to their fields takes a new
#: number, and a migration from each earlier one.
FORMAT = 1
RBF_REFUSAL = (
    "An `rbf` SVM can't be frozen: its support vectors are rows of the table, which rule.json "
    "must not hold. Use `svm: {kernel: linear}` or `model: logistic`."
)
_MODELS, _CALIBRATIONS = (GivenScore, LinearMargin), (Sigmoid, Staircase)


@dataclass(frozen=True)
class _Stored:
    format: int
    uses_group: bool
    note: str
    method: str
    seed: int
    reader: TableReader
    scorer: Scorer
    rule: dict[str, Any]
    baseline: BaselineRule
    training_rows: Seen


def write(path: str | PathLike[str], policy: Policy[Table], seed: int, seen: Seen) -> None:
    reader = cast(TableReader, policy.reader)
    if not isinstance(policy.scorer.model, _MODELS):
        raise InputError(RBF_REFUSAL)
    ways = ["the rule"] * policy.rule.uses_group + reader.uses_of_groups
    note = f"The group ({listing(reader.columns.groups)}) "
    if ways:
        note += f"enters {' and '.join(ways)}. Deciding by it is unlawful in many settings."
    else:
        note += "does not enter a decision, though other columns can stand in for it."
    reader = replace(reader, source=replace(reader.source, path=Path(reader.source.path).name))
    rule: Any = policy.rule.to_data(), policy.baseline
    heading = FORMAT, bool(ways), note, policy.method, seed
    data = plain.to_data(_Stored(*heading, reader, policy.scorer, *rule, seen))  # type: ignore[call-arg]
    text = json.dumps(data | {"checksum": _checksum(data)}, indent=1, ensure_ascii=False)
    with atomic(Path(path)) as partial:
        partial.write_text(text + "\n", encoding="utf-8")


def read(path: str | PathLike[str]) -> tuple[Policy[Table], int, Seen]:
    remedy = "Copy it again, or make it anew with `nashfair report`."
    try:
        data = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged, or is not a rule: {error}. {remedy}") from None
    if not (isinstance(data, dict) and type(data.get("format")) is int):
        raise InputError(f"{path} is not a rule: it has no `format`. {remedy}")
    if data["format"] > FORMAT:
        raise InputError(
            f"{path} has format {data['format']}, and this nashfair reads up to format {FORMAT}. "
            "Upgrade nashfair."
        )
    if data.pop("checksum", None) != _checksum(data):
        raise InputError(f"{path} is damaged: it was changed after it was written. {remedy}")
    stored = plain.from_data(data, _Stored, among=(*_MODELS, *_CALIBRATIONS))
    rule = method(stored.method).rule.from_data(stored.rule)
    policy = Policy(stored.method, stored.reader, stored.scorer, rule, stored.baseline)
    return policy, stored.seed, stored.training_rows


def _checksum(data: Any) -> str:
    """Of the content, with numbers at six digits, so that a tool may lay the file out anew."""

    def number(text: str) -> str:
        return f"{float(text) + 0.0:.6g}"

    content = json.loads(json.dumps(data), parse_float=number, parse_int=number)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
