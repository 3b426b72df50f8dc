"""rule.json: a frozen rule as plain data, with no pickle and no row of the table."""

import hashlib
import json
import sys
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from nashfair.arrays import Bools
from nashfair.cases.columns import Outcome
from nashfair.cases.reader import TableReader
from nashfair.deploy.breaches import Asked
from nashfair.deploy.causes import Profile
from nashfair.deploy.drift import Seen
from nashfair.deploy.reasons import Factor
from nashfair.errors import InputError, RowError, listing
from nashfair.rules import forms
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.batch import Batch
from nashfair.rules.methods import METHODS
from nashfair.rules.policy import Policy
from nashfair.rules.rule import Rule
from nashfair.scores.scorer import Scorer
from nashfair.tables.table import Table
from nashfair.tables.writing import write_file

#: A new field with a default needs no new number. Any other change does, and a migration.
FORMAT = 2
RBF_REFUSAL = (
    "An `rbf` SVM can't be frozen: its support vectors are rows of the table, which rule.json "
    "must not hold. Use `svm: {kernel: linear}` or `model: logistic`."
)


@dataclass(frozen=True, eq=False)
class Champion:
    """Today's score at its cut-off, where a model challenges it."""

    scorer: Scorer
    rule: Rule


@dataclass(frozen=True, eq=False)
class StoredRule:
    """All that the file holds under its heading."""

    method: str
    #: Of the lots.
    seed: int
    reader: TableReader
    scorer: Scorer
    rule: Rule
    baseline: BaselineRule
    training_rows: Seen
    #: None in a file of format 1.
    asked: Asked | None = None
    #: What the monitor explains a change by, and the study's `labels` and `currency` for its page.
    profile: Profile | None = None
    words: dict[str, str | None] = field(default_factory=dict)
    currency: str | None = None
    #: By column, what the reasons for a refusal are measured against. Empty if it gives none.
    factors: dict[str, Factor] = field(default_factory=dict)
    champion: Champion | None = None

    @property
    def outcome(self) -> Outcome:
        assert self.reader.columns.outcome  # no rule is fitted without one
        return self.reader.columns.outcome

    @property
    def policy(self) -> Policy[Table]:
        return Policy(self.method, self.reader, self.scorer, self.rule, self.baseline)

    def usable(self, table: Table) -> tuple[Table, Batch | None, list[tuple[str, Bools]]]:
        """The rows that it can decide and their batch; then the others, by what stops them."""
        rest, causes = table, list[tuple[str, Bools]]()
        while len(rest):
            try:
                return rest, self.policy.batch(rest), causes
            except RowError as error:
                causes.append((error.cause, np.isin(table.rows, error.rows)))
                rest = rest.take(~np.isin(rest.rows, error.rows))
        return rest, None, causes


def write(stored: StoredRule, path: str | PathLike[str]) -> None:
    write_file(as_bytes(stored), path)


def as_bytes(stored: StoredRule) -> bytes:
    if type(stored.scorer.model) not in forms.SCORE_TAGS:
        raise InputError(RBF_REFUSAL)
    reader = stored.reader
    ways = reader.uses_of_groups(stored.rule)
    note = f"The group ({listing(reader.columns.groups)}) "
    if ways:
        note += f"enters {' and '.join(ways)}. Deciding by it is unlawful in many settings."
    else:
        note += "does not enter a decision, though other columns can stand in for it."
    reader = replace(reader, source=replace(reader.source, path=Path(reader.source.path).name))
    content = forms.to_data(replace(stored, reader=reader))
    data = {"format": FORMAT, "uses_group": bool(ways), "note": note, **_finite(content)}
    text = json.dumps(data | {"checksum": _checksum(data)}, indent=1, ensure_ascii=False)
    return f"{text}\n".encode()


def read(path: str | PathLike[str]) -> StoredRule:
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
    if data.pop("format") == 1:
        _tag_format_1(data)
    del data["uses_group"], data["note"]
    try:
        stored: StoredRule = forms.from_data(data, StoredRule)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{path} holds what this nashfair does not know: {error}. Upgrade nashfair."
        ) from None
    if stored.method not in METHODS:
        raise InputError(f"{path} has the unknown method {stored.method!r}. Upgrade nashfair.")
    return stored


def _tag_format_1(data: dict[str, Any]) -> None:
    """It told models and calibrations apart by their keys."""
    forms.tag_early_rule(data["rule"], data["method"])
    model, calibration = data["scorer"]["model"], data["scorer"]["scale"]["calibration"]
    model["type"] = "linear" if model else "given"
    if calibration:
        calibration["type"] = "staircase" if "scores" in calibration else "sigmoid"


def _finite(data: Any) -> Any:
    """JSON has no infinity or NaN, so the largest float and null take their places."""
    largest = {"Infinity": sys.float_info.max, "-Infinity": -sys.float_info.max, "NaN": None}
    return json.loads(json.dumps(data), parse_constant=largest.get)


def _checksum(data: Any) -> str:
    """Of the content, with numbers at six digits, so that a tool may lay the file out anew."""

    def number(text: str) -> str:
        return f"{float(text) + 0.0:.6g}"

    content = json.loads(json.dumps(data), parse_float=number, parse_int=number)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
