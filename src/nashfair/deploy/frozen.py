"""A study's policy, fitted on all rows, as it decides new cases: for `apply_to` and ever after."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike, fspath
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from nashfair.arrays import Floats, blocks
from nashfair.cases.inputs import imputation_notes
from nashfair.cases.record import Cases
from nashfair.deploy import storing
from nashfair.deploy.breaches import Asked
from nashfair.deploy.cap import Cap
from nashfair.deploy.causes import Profile
from nashfair.deploy.drift import Seen, binnable
from nashfair.deploy.log import Reading, read_log
from nashfair.deploy.monitoring import monitor
from nashfair.deploy.pilot import Run
from nashfair.deploy.reasons import Appraisal, reason_columns, reason_counts
from nashfair.deploy.required import score_for, searched
from nashfair.errors import InputError, RowError, counted, kind_of
from nashfair.messages import Message, caution, note, warning
from nashfair.rules.batch import Batch, Training
from nashfair.rules.limits import Status
from nashfair.rules.policy import Policy
from nashfair.rules.rule import NO_CAPACITY
from nashfair.rules.safest import SafestFirstRule
from nashfair.scores.scorer import GivenScore
from nashfair.tables.table import Table
from nashfair.tables.text import fold

#: The first of the columns that are added to the input's, with types that let them be blank.
_FIRST = {
    "decision": "Int64",
    "method": "str",
    "reason": "str",
    "baseline": "Int64",
    "overruled": "Int64",
}
_REFER = "To decide the other rows, pass --refer, or refer=True in Python."


class Decided(NamedTuple):
    table: pd.DataFrame
    messages: list[Message]


@dataclass(frozen=True, eq=False)
class FrozenRule(storing.StoredRule):
    def with_statuses(self, statuses: dict[str, Status | None]) -> Self:
        """With how each limit came out on the study's test rows."""
        return replace(self, asked=self.asked and replace(self.asked, statuses=statuses))

    def profiled(self, cases: Cases, training: Table) -> Self:
        """With what the monitor must know of the training rows, which are the first `cases`."""
        record, policy = cases.take(np.arange(len(training))), self.policy
        batch, inputs = policy.batch(training), self.reader.inputs(training)
        return replace(
            self,
            training_rows=self.training_rows.with_others(self.reader, training, record.weights),
            profile=Profile.of(policy, record, cases.groups.keys, batch, inputs),
        )

    def explained(
        self, training: Table, weight: Floats, words: Mapping[str, str]
    ) -> tuple[Self, pd.DataFrame]:
        """The rule, ready to give reasons, and how often it gives each on these rows."""
        batch, inputs = self.policy.batch(training), self.reader.inputs(training)
        cases = Appraisal(self.reader, self.scorer, self.rule, training, batch, inputs)
        factors = cases.factors(words, weight)
        return replace(self, factors=factors), reason_counts(cases, factors, weight)

    def save(self, path: str | PathLike[str]) -> None:
        """Write rule.json, for `load_rule` and `nashfair decide`."""
        storing.write(self, path)

    def export(self, *, dialect: str, table: str) -> str:
        """One SQL query that adds `decision` and `reason_1` to `reason_4` to a database's table.

        `dialect` is sqlglot's name, such as "postgres". A case that `decide` would refer gets NULL.
        """
        from nashfair.deploy.export import exported

        return exported(self, dialect, table)

    def decide(
        self,
        cases: "str | PathLike[str] | pd.DataFrame",
        *,
        max_grants: int | None = None,
        max_amount: float | None = None,
        refer: bool = False,
        pilot: float | None = None,
    ) -> pd.DataFrame:
        """The cases of a file or a frame, each with its decision and the reasons for it.

        With a cap, grants are served in order of merit until it is met. With `refer`, a row that
        can't be decided gets a blank decision, and does not stop the others. With `pilot`,
        today's decisions stand, but that share of the swap-ins is approved. What the command
        would say of the cases comes as warnings, but for the count of the decisions.
        """
        decided = partial(self.decided, cap=Cap(max_grants, max_amount), refer=refer, pilot=pilot)
        if isinstance(cases, pd.DataFrame):
            table = self.reader.table_of(cases)
            (found, messages), own = decided(table), cases.iloc[table.rows]
            added = found.iloc[:, table.cells.shape[1] :].set_axis(own.index)
            found = pd.concat([own, added], axis="columns")
        elif isinstance(cases, str | PathLike):
            found, messages = decided(self.reader.table(fspath(cases)))
        else:
            raise InputError(f"Give cases as a pandas DataFrame or a path, not a {kind_of(cases)}.")
        for message in messages[1:]:
            warnings.warn(message.text, stacklevel=2)
        return found

    def monitor(self, log: "str | PathLike[str] | pd.DataFrame", **options: Any) -> pd.DataFrame:
        """monitor.csv: the limits, overrides, drift and results in a log of this rule's decisions.

        The `options` are the command's, such as `by` and `decision`, and are given as a study's
        keys are. What was skipped in reading the log comes as warnings.
        """
        found = monitor(self, read_log(self, log, Reading(**options)))
        for message in found.messages[1:]:
            warnings.warn(message.text, stacklevel=2)
        return found.table

    def decided(
        self, table: Table, cap: Cap, *, refer: bool = False, pilot: float | None = None
    ) -> Decided:
        """Every row as it was written, then the added columns. The first message counts them."""
        run = None if pilot is None else Run.of(self.reader, table, pilot, cap, refer=refer)
        usable, _, causes = self.usable(table) if refer else (table, None, [])
        try:
            # A pilot's decisions are not the rule's, so they are not held to its limits.
            columns, messages = (replace(self, asked=None) if run else self)._added(usable, cap)
        except RowError as error:
            raise InputError(f"{error} {_REFER}") from None
        added = pd.DataFrame(columns, copy=False)
        if refer:
            added = added.astype(_FIRST).set_axis(usable.rows).reindex(table.rows)
            added = added.reset_index(drop=True)
        for cause, rows in causes:
            added.loc[rows, ["method", "reason"]] = self.method, cause
            count = counted(int(rows.sum()), "case")
            fate = "left as today" if run else "referred"
            messages.append(warning(f"{count} {fate}, in {table.named(rows)}: {cause}."))
        if run:
            added, messages[:1] = run.applied(added, usable, self.seed)
            messages += self._twins(table, added["grant_chance"].to_numpy())
        taken = {fold(cell) for cell in table.cells.columns}
        added = added.rename(columns=partial(_free, taken=taken))
        return Decided(
            pd.concat([table.cells.reset_index(drop=True), added], axis="columns"), messages
        )

    def _added(self, table: Table, cap: Cap) -> tuple[dict[str, Any], list[Message]]:
        if not len(table):
            return {name: [] for name in _FIRST}, [note("No case could be decided.")]
        policy, batch, inputs = self.policy, self.policy.batch(table), self.reader.inputs(table)
        columns = policy.explain(table, batch, self.seed)
        granted = columns["decision"] == 1
        served = cap.serve(policy, table, batch, granted, self.seed)
        columns.setdefault("grant_chance", 1.0 * granted)
        columns["reason"][capped := granted & ~served] = NO_CAPACITY
        if self.champion:
            columns["baseline"] = self._by_champion(table, self.champion)
        columns |= {"decision": 1 * served, "overruled": abs(columns["baseline"] - served)}
        breaches = (
            list(self.asked.messages(self.reader, table, batch, served, self.training_rows.rows))
            if self.asked
            else []
        )
        columns |= self._required(table, batch, columns.get("required_probability"))
        if self.factors or self.reader.requirements.conditions:
            cases = Appraisal(self.reader, self.scorer, self.rule, table, batch, inputs)
            columns |= reason_columns(
                cases, self.factors, ~served, capped, columns["grant_chance"] > 0
            )

        count = f"{counted(len(table), 'case')} decided: {served.sum():,} approved, "
        count += f"{capped.sum():,} {NO_CAPACITY}, " * bool(capped.any())
        messages = [
            note(f"{count}and {columns['overruled'].sum():,} decided against the baseline."),
            *table.messages,
            *imputation_notes(inputs),
            *self.scorer.encoding.clipping_notes(inputs),
            *breaches,
            *self.training_rows.warnings(self.scorer.scale.oriented(batch.oriented), granted),
            *self.scorer.encoding.unseen(inputs),
            *self._twins(table, columns["grant_chance"]),
            *self._held_fixed(),
        ]
        return dict.fromkeys(_FIRST) | columns | {"method": self.method}, messages

    def _by_champion(self, table: Table, champion: storing.Champion) -> Any:
        """What today's score decides. The rule does not need it, so a row without it is blank."""
        reader = replace(self.reader, columns=self.reader.columns.champion, blind=False)  # type: ignore[arg-type]
        today = replace(self, reader=reader, scorer=champion.scorer, rule=champion.rule)
        decided = pd.Series(index=table.rows, dtype="Int64")
        with suppress(InputError):  # the table lacks the column
            if len(rows := today.usable(table)[0]):
                decided[rows.rows] = 1 * today.policy.decide(rows, self.seed)
        return decided.array

    def _required(self, table: Table, batch: Batch, formula: Floats | None) -> dict[str, Floats]:
        """`formula` is the rule's own answer, which takes the stakes as they are."""
        reader, scale, name = self.reader, self.scorer.scale, self.reader.columns.score or ""
        priced = fold(name) in reader.source.origins(reader.utilities.wanted)
        if formula is not None and not priced:
            score, probability = score_for(formula, scale), formula
            if isinstance(self.rule, SafestFirstRule):  # several scores can share that probability
                score = scale.oriented(np.maximum(scale.oriented(score), self.rule.cutoff(batch)))
        else:
            score, probability = np.empty((2, len(table)))
            for rows in blocks(len(table)):
                part = batch.take(rows)
                at = partial(reader.repriced, table.take(rows), part, name) if priced else None
                found = searched(self.rule, part, scale, self.training_rows.scores, at)
                score[rows], probability[rows] = found
        return {"required_probability": probability} | ({"required_score": score} if name else {})

    def _held_fixed(self) -> Iterator[Message]:
        """Of the ways in which a given score is tied to a decision that no search can follow."""
        reader, score = self.reader, self.reader.columns.inputs
        if not reader.columns.score:
            return
        origins, used = reader.source.origins, set(map(fold, reader.source.formats))
        apart = replace(reader.source, derived=reader.source.derived | dict.fromkeys(score, 0))
        others = apart.origins(reader.utilities.wanted) - set(map(fold, score))
        others |= origins(reader.columns.groups) if self.rule.uses_group else set()
        if shared := sorted(origins(score) & others & used):
            yield caution(
                "`required_score` keeps the utilities and the group fixed, though they depend "
                f"on {shared[0]!r}, as the score does. Write the utilities with {score[0]!r}."
            )

    def _twins(self, table: Table, chance: Floats) -> Iterator[Message]:
        if self.reader.source.id:
            return
        if twins := int(table.cells[chance % 1 > 0].duplicated(keep=False).sum()):
            yield warning(
                f"{twins:,} cases that are decided at random equal another in every cell, so "
                "their draws follow their order. Give the study an `id`."
            )


def freeze(
    policy: Policy[Table], training: Training, inputs: pd.DataFrame, seed: int, asked: Asked
) -> FrozenRule:
    """`inputs` are those of the training rows, and `seed` is that of the lots."""
    batch, scorer = training.applicants, policy.scorer
    features = () if isinstance(scorer.model, GivenScore) else binnable(inputs, scorer.encoding)
    score, chance = scorer.scale.oriented(batch.oriented), policy.rule.chance(batch)
    seen = Seen.of(score, chance, training.weights, features)
    return FrozenRule(**vars(policy), seed=seed, training_rows=seen, asked=asked, factors={})


def load_rule(path: str | PathLike[str]) -> FrozenRule:
    """Open a study's rule.json. Its `decide` takes a file of new cases, or a DataFrame."""
    return FrozenRule(**vars(storing.read(path)))


def _free(column: str, taken: set[str]) -> str:
    """The name for one of our columns. The input's own keep theirs."""
    return _free(f"nashfair_{column}", taken) if column in taken else column
