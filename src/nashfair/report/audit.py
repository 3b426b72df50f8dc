"""An audit in words, for its page and for the terminal."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from pathlib import PurePath
from typing import Any, NamedTuple

import pandas as pd

from nashfair.cases.columns import Columns
from nashfair.cases.comparisons import AuditColumns
from nashfair.cases.groups import is_code
from nashfair.display.rendering import Picture, number, percent, rendered, rounded_alike
from nashfair.errors import counted, listing
from nashfair.measures.audit import LEAST_SHARE
from nashfair.measures.compared import SIGNIFICANCE
from nashfair.measures.record import CUTOFF, RECORDED
from nashfair.measures.sums import FOUR_FIFTHS
from nashfair.messages import Message, texts
from nashfair.report.gaps import Gap, Ratio, Row, p_value, ratio
from nashfair.report.words import Words, quoted
from nashfair.tables.text import label

_MOST_TOLD = 5
#: The opening says how many cases have no known group if they are over this share.
_MANY_UNKNOWN = 1 / 20


@dataclass(frozen=True, eq=False)
class Audited:
    table: pd.DataFrame
    #: These two are empty if they were not asked for.
    terms: pd.DataFrame
    pairs: pd.DataFrame
    #: By attribute, those of its regression on the controls.
    coefficients: Mapping[str, pd.DataFrame]
    messages: Sequence[Message]
    words: Words
    columns: Columns
    asked: AuditColumns
    #: The attributes whose reference the user named, and each group that means "not known".
    named: Collection[str]
    unknown: Collection[tuple[str, str]]
    #: The terms that are written in per cent.
    per_cent: Collection[str]
    #: A group is judged if it has so many cases.
    least: float
    #: Whether outcomes are known only for approvals.
    selective: bool
    #: Whether the decisions may be about loans.
    may_lend: bool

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
        """The report of a study that is an audit alone. It names the file, and not its folder."""
        file = PurePath(config["table"]).name
        for path in checksums:
            messages = [Message(level, text.replace(path, file)) for level, text in messages]
        digests = {PurePath(path).name: digest for path, digest in checksums.items()}
        origin = {"name": name, "config": {**config, "table": file}, "checksums": digests}
        return rendered(
            __package__, "audit_page.html.j2", audit=self, messages=messages, texts=texts, **origin
        )


class Comparison(NamedTuple):
    """The groups of one attribute."""

    name: str
    everyone: Row
    groups: list[Row]
    reference: Row | None
    estimated: bool

    @property
    def tested(self) -> list[Row]:
        return [row for row in self.groups if isfinite(row["p_value"])]

    @property
    def unknown(self) -> int:
        return sum(row["n"] for row in self.groups if row["unknown"])

    @property
    def has_higher(self) -> bool:
        """Whether Local Law 144 divides by another group than the reference."""
        to_highest = self.reference["ratio_to_highest"] if self.reference else 1
        return isfinite(to_highest) and to_highest != 1

    def shows_ratio(self, row: Row) -> bool:
        large = row["n"] >= LEAST_SHARE * self.everyone["n"] or isinstance(row["finding"], str)
        return isfinite(row["impact_ratio"]) and large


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
            estimated = attribute in self.audit.asked.estimated
            found.append(
                Comparison(str(attribute), everyone, groups, next(reference, None), estimated)
            )
        return found

    def _named(self, row: dict[Any, Any]) -> Row:
        """A bare code gets its column's name, as it does in an intersection."""
        attribute, group = row["attribute"], row["group"]
        name = f"{attribute}={group}" if is_code(label(group)) else group
        crossed = attribute not in (*self.audit.columns.groups, *self.audit.asked.estimated)
        title = name if crossed or name != group else f"{attribute}: {name}"
        unknown = (attribute, group) in self.audit.unknown
        return row | {"name": name, "title": title, "crossed": crossed, "unknown": unknown}

    @property
    def is_first(self) -> bool:
        """Controls, terms and pairs are about the first part alone."""
        return self is self.audit.parts[0]

    @property
    def controls(self) -> tuple[str, ...]:
        return self.audit.asked.held_equal if self.is_first else ()

    @property
    def like_ratio(self) -> str | None:
        """The column of the ratio among like cases."""
        if self.controls:
            return "controlled_ratio"
        return "adjusted_ratio" if self.audit.asked.within else None

    @property
    def rates_risk(self) -> bool:
        scale = self.audit.columns.scale
        return self.name == CUTOFF and scale is not None and scale.higher_is == "worse"

    @cached_property
    def words(self) -> Words:
        """A score only rates people. What then happened to them, it does not say."""
        if self.name == RECORDED:
            return self.audit.words
        good, bad = ("low-risk", "high-risk") if self.rates_risk else ("a pass", "a fail")
        if self.name != CUTOFF:
            good, bad = "better than the median", "no better than the median"
        return replace(self.audit.words, granted=f"rated {good}", refused=f"rated {bad}")

    @property
    def granted(self) -> str:
        return self.words.is_granted

    @property
    def scope(self) -> str:
        """What was audited."""
        everyone, columns = self.comparisons[0].everyone, self.audit.columns
        score = f"“{columns.score}”" if columns.score else "the sum of its parts"
        if self.name == RECORDED and (decision := columns.decision):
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
        text = (
            f"Of {counted(everyone['n'], 'case')}, {everyone['granted']:,} were {self.granted} "
            f"({share}): {how}."
        )
        for each in self._uncrossed:
            if (unknown := each.unknown / everyone["n"]) > _MANY_UNKNOWN:
                text += f" For {each.unknown:,} ({percent(unknown)}), “{each.name}” is not known."
        if not any(gap.alike for gap in self._gaps):
            return f"{text} The ratios are not controlled for other differences between the groups."
        equal = quoted(self.controls or self.audit.asked.within, most=20)
        return f"{text} Only the ratios “among like cases” are controlled, for {equal}."

    @property
    def _uncrossed(self) -> list[Comparison]:
        return [each for each in self.comparisons if not each.everyone["crossed"]] or (
            self.comparisons
        )

    @cached_property
    def _gaps(self) -> list[Gap]:
        """Of every group that is judged, the surest and costliest first."""
        found = [gap for each in self.comparisons for gap in self._gaps_of(each)]
        return sorted(found, key=lambda gap: gap.rank)

    def _gaps_of(self, each: Comparison) -> Iterator[Gap]:
        if not ((reference := each.reference) and each.tested):
            return
        key, weighted = self.like_ratio, bool(self.audit.columns.weight)
        kind = bool(key), each.estimated, weighted, self.granted
        leaders = []
        for row in each.tested:
            alike = Ratio.of(row, reference, [key], "controlled_") if key else None
            if overall := Ratio.of(row, reference, ["impact_ratio", "linear_ratio"]):
                yield Gap(row, overall, alike, *kind)
            if alike and alike.ahead and reference["controlled_finding"] != "none":
                leaders.append(alike.reversed(row, reference["controlled_finding"]))
        if leaders and isinstance(reference["controlled_finding"], str):
            level = Ratio(reference, [1], 1, 1, 1, "none")
            yield Gap(reference, level, min(leaders, key=lambda found: found.values), *kind)

    @cached_property
    def _findings(self) -> list[Gap]:
        return [gap for gap in self._gaps if gap.leading.finding != "none"]

    @property
    def told(self) -> list[Gap]:
        return self._findings[:_MOST_TOLD]

    @property
    def headline(self) -> str:
        if not any(each.tested for each in self.comparisons):
            least = f"{self.audit.least:g} cases or more"
            return f"Nothing could be tested: that takes two known groups of {least}."
        if not self._findings:
            text = f"No group is clearly {self.granted} less often than the reference group."
        else:
            first, *rest = self._findings
            text, crossed = first.headline, first.row["crossed"]
            adverse = [k.row for k in rest if "adverse" in (k.leading.finding, k.overall.finding)]
            if names := [row["name"] for row in adverse if row["crossed"] <= crossed]:
                text += f" Further findings are adverse for {quoted(names)}."
        if names := list(dict.fromkeys(row["term"] for row in self._different_terms)):
            text += f" Groups clearly differ in {quoted(names)}."
        return text

    @property
    def error_gaps(self) -> Iterator[str]:
        """Each kind of error against the reference: the first finding's, and the largest gap."""
        words = self.words
        kinds = {
            "good_refused_rate": (words.with_good, words.is_refused),
            "bad_granted_rate": (words.with_bad, words.is_granted),
        }
        for rate, (whose, what) in kinds.items():
            pairs = [
                (row, each.reference)
                for each in self._uncrossed
                if each.reference and isfinite(each.reference[f"{rate}_low"])
                for row in each.tested
                if isfinite(row[f"{rate}_low"])
            ]
            shown = [pair for pair in pairs for gap in self.told[:1] if pair[0] is gap.row]
            for pair in sorted(pairs, key=lambda pair: _apart(rate, *pair))[-1:]:
                shown += [pair] * (not shown or shown[0] is not pair)
            if shown:
                shares = "; and ".join(
                    f"{percent(row[rate])} of {row['name']} were {what}, against "
                    f"{percent(other[rate])} of {other['name']}"
                    for row, other in shown
                )
                yield f"Of those {whose}, {shares}."

    @cached_property
    def terms(self) -> list[Row]:
        return list(map(self._named, self.audit.terms.to_dict("records"))) * self.is_first

    @property
    def _different_terms(self) -> list[Row]:
        clear = (row for row in self.terms if row["p_corrected"] < SIGNIFICANCE)
        return sorted(clear, key=lambda row: (row["crossed"], row["p_corrected"]))

    def mean(self, row: Row) -> str:
        return number(row["mean"] * (100 if row["term"] in self.audit.per_cent else 1), digits=4)

    def difference(self, row: Row, key: str = "difference") -> list[str]:
        """Of a term, with the ends of its interval."""
        times = 100 if row["term"] in self.audit.per_cent else 1
        value, low, high = (times * row[key + end] for end in ("", "_low", "_high"))
        return rounded_alike(value, low, high, signed=True)

    @property
    def of_terms(self) -> Iterator[str]:
        """The groups whose terms clearly differ, and the terms in which none do."""
        like = "like " * bool(self.controls)
        for row in self._different_terms[:_MOST_TOLD]:
            points = " percentage points" * (row["term"] in self.audit.per_cent)
            value, low, high = self.difference(row, "controlled_" * bool(like) + "difference")
            reference = self._named(row | {"group": row["reference_group"]})["name"]
            overall = f" Before the controls it is {self.difference(row)[0]}." * bool(like)
            yield (
                f"Among {like}cases that were {self.granted}, “{row['term']}” for {row['name']} "
                f"less that for {reference} is {value}{points} (95% interval {low} to {high})."
                + overall
            )
        for name in self.audit.asked.terms * self.is_first:
            p = [row["p_corrected"] for row in self.terms if row["term"] == name]
            if not (p := list(filter(isfinite, p))):
                yield f"Too few {self.granted} cases can be compared in “{name}”."
            elif min(p) >= SIGNIFICANCE:
                alike = " among like cases" * bool(like)
                yield f"No group clearly differs from its reference in “{name}”{alike}."

    @property
    def remarks(self) -> Iterator[str]:
        """What else belongs with the findings."""
        if (more := len(self._findings) - _MOST_TOLD) > 0:
            yield f"The tables have findings on {counted(more, 'more group')}."
        if self.controls and self.audit.columns.groups:
            yield (
                f"The file pairs.csv has {counted(len(self.audit.pairs), 'pair')} of cases to read "
                f"side by side: one that was {self.words.is_refused}, and one of the reference "
                f"group that was {self.granted} and looks no stronger."
            )
        if any(gap.alike for gap in self._gaps):
            yield (
                "Comparing like cases can hide discrimination, if what makes them alike is itself "
                "a result of it. A gap that remains may be due to something that the table lacks."
            )
        quiet = [gap for gap in self._gaps if gap.leading.finding == "none"]
        lists = {
            f"Clearly {self.granted} more often than the reference group": [
                gap.row for gap in quiet if gap.overall.ahead
            ],
            "Clearly ahead of the reference group among like cases": [
                gap.row for gap in quiet if gap.alike and gap.alike.ahead
            ],
            "Too few cases to rule out a ratio under four-fifths": [
                gap.row for gap in quiet if gap.overall.low < FOUR_FIFTHS
            ],
            f"Too small to judge, with under {self.audit.least:g} cases": [
                row
                for each in self.comparisons
                for row in each.groups
                if not (row["unknown"] or isinstance(row["finding"], str))
            ],
        }
        for title, rows in lists.items():
            if rows:
                yield f"{title}: {listing([row['name'] for row in rows])}."

    @cached_property
    def picture(self) -> Picture | None:
        from nashfair.report.ratios import drawn  # Matplotlib is slow to import

        bands = [(c.name, c.reference["name"], c.tested) for c in self.comparisons if c.reference]
        bands = [band for band in bands if band[2]]
        return Picture(drawn(bands, self.like_ratio)) if bands else None

    def ratio(self, row: Row, key: str = "impact_ratio") -> str:
        return ratio(row[key])

    def p_value(self, row: Row, key: str = "p_corrected") -> str:
        return p_value(row[key])


def _apart(rate: str, *rows: Row) -> float:
    """How far apart two intervals are."""
    return float(max(row[f"{rate}_low"] for row in rows) - min(row[f"{rate}_high"] for row in rows))
