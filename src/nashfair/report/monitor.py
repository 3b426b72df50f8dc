"""What monitoring found: in sentences, and as a page with each check over time."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any

import pandas as pd

from nashfair.deploy.breaches import named
from nashfair.deploy.drift import SCORE
from nashfair.deploy.log import WHOLE
from nashfair.deploy.monitoring import Monitored
from nashfair.display.rendering import Picture, rendered
from nashfair.errors import counted, listing
from nashfair.intervals import Interval, figure
from nashfair.measures.record import EVERYONE
from nashfair.messages import Message, caution, note, warning

_STATUSES = {
    "met": "met",
    "near": "missed, but by no more than chance explains",
    "broken": "broken",
}
_RESULTS = {"defaults": "The default rate", "profit": "The profit per grant"}


class _Check:
    """The rows of one check and attribute: that of the whole log, and those of its periods."""

    def __init__(self, key: tuple[str, str], rows: pd.DataFrame) -> None:
        self.name, self.attribute = key
        self.whole: Any = next(rows.itertuples())
        self.periods = rows[rows["period"] != WHOLE]

    @property
    def figures(self) -> str:
        return str(Interval(self.whole.estimate, self.whole.low, self.whole.high))

    @property
    def is_broken(self) -> bool:
        return self.whole.status == "broken" or bool(self.when("broken", ""))

    def when(self, status: str, opening: str) -> str:
        """A sentence with the periods that have this status, if any has."""
        periods = self.periods["period"][self.periods["status"] == status].tolist()
        return f" {opening} in {listing(periods, most=12)}." * bool(periods)


def _checks(found: Monitored) -> list[_Check]:
    """Those that the whole log shows, for everyone."""
    table = found.table.fillna({"attribute": "", "group": EVERYONE})
    rows = table[table["group"] == EVERYONE].groupby(["check", "attribute"], sort=False)
    checks = starmap(_Check, rows)
    return [each for each in checks if each.whole.period == WHOLE and pd.notna(each.whole.estimate)]


def findings(found: Monitored) -> Iterator[Message]:
    limits, checks = {limit.key: limit for limit in found.limits}, _checks(found)
    whole = found.table[found.table["period"] == WHOLE]
    for row in whole[(whole["check"] == "pilot") & whole["status"].notna()].itertuples():
        said = "nothing clear yet" if row.status == "unclear" else f"{row.status} the rule"
        change = Interval(*whole.loc[[row.Index], ["estimate", "low", "high"]].iloc[0])
        yield note(f"The pilot says: {said}. It changes the profit per applicant by {change}.")
    for check in checks:
        if check.name in limits:
            said = (
                f"{named(limits[check.name], check.attribute)} is {_STATUSES[check.whole.status]}"
            )
            said += f": the log comes to {check.figures}.{check.when('broken', 'It is broken')}"
            said += f" {check.whole.note}, and are not compared." * isinstance(
                check.whole.note, str
            )
            yield warning(said) if check.is_broken else note(said)
    yield _overrides(whole[whole["check"] == "overrides"])
    yield from _drift([check for check in checks if check.name == "drift"])
    yield from _results([check for check in checks if check.name in _RESULTS])
    for remark, rows in whole[whole["estimate"].isna()].groupby("note", sort=False):
        names = (rows["check"] + " of " + rows["attribute"].astype("str")).fillna(rows["check"])
        yield note(f"Not checked: {listing(names.tolist(), most=12)}, since {remark}.")


def _overrides(rows: pd.DataFrame) -> Message:
    everyone, groups = rows.iloc[0], rows[1:].sort_values("estimate", ascending=False)
    if not everyone["estimate"]:
        return note("No decision overrides the rule.")
    shares = [f"{row.estimate:.1%} for {row.group}" for row in groups.itertuples()]
    said = f"{everyone['estimate']:.1%} of the decisions are overrides: {everyone['note']}."
    return caution(said + f" By group, {listing(shares)}." * bool(shares))


def _drift(checks: list[_Check]) -> Iterator[Message]:
    shifted = [c for c in checks if c.whole.status in ("moderate", "major") or c.when("major", "")]
    for check in shifted:
        name = "The score" if check.attribute == SCORE else f"The input {check.attribute!r}"
        yield caution(
            f"{name} has drifted from the training rows. Over the whole log its stability index is "
            f"{check.whole.estimate:.2f}, where chance alone gives up to {check.whole.chance:.2f}."
            + check.when("major", "The shift is major")
        )
    if not shifted:
        yield note(f"There is no clear drift in the score{' or the inputs' * (len(checks) > 1)}.")


def _results(checks: list[_Check]) -> Iterator[Message]:
    for check in checks:
        said = f"{_RESULTS[check.name]} is {check.figures}, and the rule expected "
        said += f"{figure(check.whole.limit)} of these {counted(check.whole.n, 'grant')}."
        said += " That is clearly worse." * (check.whole.status == "broken")
        said += check.when("broken", "It is clearly worse than expected")
        yield caution(said) if check.is_broken else note(said)
    for check in checks[:1]:
        yield note(
            f"{check.whole.note}. Recent grants have had less time to fail, so they can look "
            "better than they will turn out, or worse if only those that failed have ended."
        )


def page(found: Monitored, name: str, checksums: dict[str, str], config: dict[str, Any]) -> str:
    return rendered(
        __package__,
        "monitor.html.j2",
        name=name,
        broken=found.broken,
        findings=list(findings(found)),
        messages=found.messages,
        pictures=_pictures(found),
        periods={
            period: rows.astype(object).where(rows.notna(), None).to_dict("records")
            for period, rows in found.table.groupby("period", sort=False)
        },
        whole=WHOLE,
        checksums=checksums,
        config=config,
    )


def _pictures(found: Monitored) -> dict[str, Picture]:
    """By title, each check over the periods. The drift of all the inputs is one picture."""
    if (found.table["period"] == WHOLE).all():
        return {}
    from nashfair.report.trends import drawn  # Matplotlib is slow to import

    limits, series = {limit.key: limit for limit in found.limits}, dict[str, list[pd.DataFrame]]()
    for check in _checks(found):
        if check.name == "overrides" and not check.whole.estimate:
            continue
        limit = limits.get(check.name)
        title = (
            named(limit, check.attribute).replace("`", "")
            if limit
            else check.name.capitalize().replace("_", " ")
        )
        series.setdefault(title, []).append(check.periods)
    return {title: Picture(drawn(title, rows)) for title, rows in series.items()}
