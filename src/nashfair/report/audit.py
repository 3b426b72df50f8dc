"""An audit in words, for its page and for the terminal."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any, NamedTuple

import pandas as pd

from nashfair.cases.columns import Columns
from nashfair.cases.comparisons import AuditColumns
from nashfair.cases.groups import is_code
from nashfair.display.rendering import Picture, percent, rendered
from nashfair.errors import counted, listing
from nashfair.measures.audit import LEAST_SHARE, SIGNIFICANCE
from nashfair.measures.sums import FOUR_FIFTHS
from nashfair.messages import Message, texts
from nashfair.report.words import Words
from nashfair.tables.text import label

#: A row of audit.csv, with the group's `name`, and whether it is `unknown`.
Row = dict[str, Any]

#: From the gravest down.
_FINDINGS = ("adverse", "unclear", "small but real")
_MOST_TOLD = 5


@dataclass(frozen=True, eq=False)
class Audited:
    table: pd.DataFrame
    words: Words
    columns: Columns
    asked: AuditColumns
    #: The attributes whose reference the user named, and each group that means "not known".
    named: Collection[str]
    unknown: Collection[tuple[str, str]]
    #: A group is judged if it has so many cases.
    least: float
    #: Whether outcomes are known only for approvals.
    selective: bool

    @cached_property
    def parts(self) -> list["Part"]:
        """One for the recorded decisions, and one for the score."""
        return [Part(self, str(k), rows) for k, rows in self.table.groupby("audited", sort=False)]

    def page(
        self,
        name: str,
        messages: Sequence[Message],
        config: Mapping[str, Any],
        checksums: Mapping[str, str],
    ) -> str:
        """The report of a study that is an audit alone."""
        origin = {"name": name, "config": config, "checksums": checksums}
        return rendered(
            __package__, "audit_page.html.j2", audit=self, messages=messages, texts=texts, **origin
        )


class Comparison(NamedTuple):
    """The groups of one attribute."""

    name: str
    everyone: Row
    groups: list[Row]
    reference: Row | None

    @property
    def tested(self) -> list[Row]:
        return [row for row in self.groups if isfinite(row["p_value"])]

    def shows_ratio(self, row: Row) -> bool:
        large = row["n"] >= LEAST_SHARE * self.everyone["n"] or isinstance(row["finding"], str)
        return isfinite(row["impact_ratio"]) and large


class Told(NamedTuple):
    """A group that is granted less."""

    name: str
    finding: str
    text: str


@dataclass(frozen=True, eq=False)
class Part:
    audit: Audited
    #: As in the column `audited`.
    name: str
    table: pd.DataFrame

    @cached_property
    def comparisons(self) -> list[Comparison]:
        found = []
        for attribute, table in self.table.groupby("attribute", sort=False):
            everyone, *groups = (self._named(row) for row in table.to_dict("records"))
            reference = (row for row in groups if row["group"] == row["reference_group"])
            found.append(Comparison(str(attribute), everyone, groups, next(reference, None)))
        return found

    def _named(self, row: dict[Any, Any]) -> Row:
        """A bare code gets its column's name, as it does in an intersection."""
        attribute, group = row["attribute"], row["group"]
        name = f"{attribute}={group}" if is_code(label(group)) else group
        return row | {"name": name, "unknown": (attribute, group) in self.audit.unknown}

    @property
    def granted(self) -> str:
        return (
            "rated better than the median" if self.name == "median" else self.audit.words.is_granted
        )

    @property
    def scope(self) -> str:
        """What was audited."""
        everyone, columns = self.comparisons[0].everyone, self.audit.columns
        score = f"“{columns.score}”" if columns.score else "the sum of its parts"
        if self.name == "decision" and (decision := columns.decision):
            labels = " or ".join(f"“{each}”" for each in decision.granted)
            how = f"their “{decision.column}” is {labels}"
        elif self.name == "median":
            how = f"their score, {score}, is better than that of the middle case"
        elif (scale := columns.scale) and scale.cutoff is not None:
            side = "at least" if scale.higher_is == "better" else "under"
            how = f"their score, {score}, is {side} {scale.cutoff:.12g}"
        else:
            how = f"their score, {score}, passes its default cut-off"
        share = percent(everyone["selection_rate"])
        share += f" when weighted by “{columns.weight}”" * bool(columns.weight)
        return (
            f"Of {counted(everyone['n'], 'case')}, {everyone['granted']:,} were {self.granted} "
            f"({share}): {how}."
        )

    @property
    def headline(self) -> str:
        """The gravest finding. It names intersections only if no single column shows it."""
        if not any(each.tested for each in self.comparisons):
            least = f"{self.audit.least:g} cases or more"
            return f"Nothing could be tested: that takes two known groups of {least}."
        if not self._with_findings:
            return f"No group is clearly {self.granted} less often than the reference group."
        first = self._with_findings[0][1]
        pairs = [
            pair for pair in self._with_findings if self._rank(pair[1])[:2] == self._rank(first)[:2]
        ]
        rows, (reference, *others) = [row for _, row in pairs], {to["name"] for to, _ in pairs}
        *names, last = (f"“{row['name']}”" for row in rows)
        last = f"{len(rows) - 3} more" if len(rows) > 4 else last
        who = f"groups {', '.join(names[:3])} and {last} are" if names else f"group {last} is"
        than = "their reference groups" if others else f"“{reference}”"
        less, under = f"{self.granted} less often than {than}", "at under four-fifths of that rate"
        found = {
            "adverse": f"clearly {less}, {under}",
            "unclear": f"{less}, {under}, but that may be chance",
            "small but real": f"clearly {less}, though not {under}",
        }
        turns = f" Cases of {self._alike} tell another story." * any(map(_turns, rows))
        return f"The {who} {found[first['finding']]}.{turns}"

    @cached_property
    def _with_findings(self) -> list[tuple[Row, Row]]:
        """Each group that has a finding, after its reference."""
        found = ((c.reference, row) for c in self.comparisons if c.reference for row in c.tested)
        graded = (pair for pair in found if pair[1]["finding"] in _FINDINGS)
        return sorted(graded, key=lambda pair: self._rank(pair[1]))

    def _rank(self, row: Row) -> tuple[int, bool, float]:
        """The gravest first, then one column's groups before intersections, then the most hit."""
        crossed = row["attribute"] not in self.audit.columns.groups
        return _FINDINGS.index(row["finding"]), crossed, -row["shortfall"]

    @property
    def told(self) -> list[Told]:
        found = sorted(self._with_findings[:_MOST_TOLD], key=lambda pair: self._rank(pair[1])[1])
        return [Told(self._title(row), row["finding"], self._about(row, to)) for to, row in found]

    @property
    def _alike(self) -> str:
        return f"the same {' and '.join(self.audit.asked.within)}"

    def _title(self, row: Row) -> str:
        plain = row["name"] == row["group"] and row["attribute"] in self.audit.columns.groups
        return f"{row['attribute']}: {row['name']}" if plain else row["name"]

    def _about(self, row: Row, reference: Row) -> str:
        p, short = row["p_corrected"], round(row["shortfall"])
        sure = "may be chance" if row["finding"] == "unclear" else "is unlikely to be chance"
        text = (
            f"{percent(row['selection_rate'])} of {row['n']:,} were {self.granted}, against "
            f"{percent(reference['selection_rate'])} of {reference['name']}. That is a ratio of "
            f"{with_interval(row, 'impact_ratio')}. At the higher rate, about {short:,} more would "
            f"have been {self.granted}. The gap {sure} (p {'= ' * (p >= 0.001)}{p_value(p)})."
        )
        return f"{text} {self._adjusted(row)}" if self.audit.asked.within else text

    def _adjusted(self, row: Row) -> str:
        if not isfinite(row["adjusted_ratio"]):
            return f"It can't be compared among cases of {self._alike}."
        text = f"Among cases of {self._alike}, the ratio is {with_interval(row, 'adjusted_ratio')}"
        if _turns(row):
            return f"{text}, which tells another story: {_story(row, 'adjusted_ratio')}."
        return f"{text}."

    @property
    def remarks(self) -> Iterator[str]:
        """What else belongs with the findings."""
        if (more := len(self._with_findings) - _MOST_TOLD) > 0:
            yield f"The tables have findings on {counted(more, 'more group')}."
        quiet = [row for c in self.comparisons for row in c.tested if row["finding"] == "none"]
        if self.audit.asked.within:
            for row in [row for row in quiet if row["adjusted_ratio_high"] < 1 and _turns(row)][
                :_MOST_TOLD
            ]:
                yield f"{self._title(row)} shows no clear gap overall. {self._adjusted(row)}"
            yield (
                "Comparing like with like can hide discrimination, if "
                f"{' or '.join(self.audit.asked.within)} is itself a result of it."
            )
        if ahead := [row["name"] for row in quiet if row["p_corrected"] < SIGNIFICANCE]:
            yield f"Clearly {self.granted} more often than the reference group: {listing(ahead)}."
        if unsure := [row["name"] for row in quiet if row["impact_ratio_low"] < FOUR_FIFTHS]:
            yield f"Too few cases to rule out a ratio under four-fifths: {listing(unsure)}."
        groups = [row for each in self.comparisons for row in each.groups if not row["unknown"]]
        if small := [row["name"] for row in groups if row["n"] < self.audit.least]:
            yield f"Too small to judge, with under {self.audit.least:g} cases: {listing(small)}."

    @property
    def error_gaps(self) -> Iterator[str]:
        """For each kind of error, the two groups of one attribute that differ most."""
        words = self.audit.words
        kinds = {"good_refused_rate": words.good_refused, "bad_granted_rate": words.bad_granted}
        for rate, what in kinds.items():
            pairs = []
            for each in self.comparisons:
                rows = [r for r in each.groups if isfinite(r[f"{rate}_low"]) and not r["unknown"]]
                if len(ranked := sorted(rows, key=lambda row: row[rate])) > 1:
                    pairs.append((ranked[-1], ranked[0]))
            if pairs:
                high, low = max(pairs, key=lambda pair: pair[0][rate] - pair[1][rate])
                yield (
                    f"The largest gap in the share {what}, is between {high['name']} "
                    f"({percent(high[rate])}) and {low['name']} ({percent(low[rate])})."
                )

    @cached_property
    def picture(self) -> Picture | None:
        from nashfair.report.ratios import drawn  # Matplotlib is slow to import

        bands = [(c.name, c.reference["name"], c.tested) for c in self.comparisons if c.reference]
        bands = [band for band in bands if band[2]]
        return Picture(drawn(bands)) if bands else None

    def ratio(self, row: Row, key: str = "impact_ratio") -> str:
        return ratio(row[key])

    def p_value(self, row: Row) -> str:
        return p_value(row["p_corrected"])


def ratio(value: float) -> str:
    """Three decimals. What is under four-fifths is never rounded up to it.

    >>> ratio(0.97935), ratio(0.79996), ratio(0.8)
    ('0.979', '0.799', '0.800')
    """
    return f"{min(value, 0.799) if value < FOUR_FIFTHS else value:.3f}" if isfinite(value) else "–"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if isfinite(p) else "–"


def with_interval(row: Row, key: str) -> str:
    value, low, high = (ratio(row[key + end]) for end in ("", "_low", "_high"))
    return f"{value} (95% interval {low} to {high})" if isfinite(row[f"{key}_low"]) else value


def _story(row: Row, key: str) -> str:
    if row[f"{key}_low"] > 1:
        return "the group is clearly ahead"
    if row[f"{key}_high"] >= 1:
        return "there is no clear gap"
    return f"there is a clear gap, {'' if row[key] < FOUR_FIFTHS else 'but not '}under four-fifths"


def _turns(row: Row) -> bool:
    """Whether the adjusted ratio tells another story than the plain one, and is not just vaguer."""
    plain, low, high = row["impact_ratio"], row["adjusted_ratio_low"], row["adjusted_ratio_high"]
    moved = plain < low or plain > high
    return bool(moved) and _story(row, "adjusted_ratio") != _story(row, "impact_ratio")
