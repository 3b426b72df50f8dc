"""The verdict in a sentence, what it rests on, and its price."""

from collections.abc import Iterator, Sequence

from nashfair.display.rendering import percent
from nashfair.measures.sums import FOUR_FIFTHS
from nashfair.report.amounts import CASES, Total
from nashfair.report.comparison import Comparison
from nashfair.report.findings import Loss, Result, Setting
from nashfair.report.words import capital, joined, quoted
from nashfair.rules.confidence import LIKELY
from nashfair.rules.limits import Band, ImpactRatio, Limit
from nashfair.rules.methods import METHODS

_LEADS = {
    "adopt": "Adopt this rule",
    "test first": "Test this rule first",
    "trade-off": "This rule is a trade-off",
    "no clear gain": "This rule brings no clear gain",
    "misses limits": "Do not adopt this rule as it stands",
}


class Headline(Comparison):
    def __init__(self, result: Result, setting: Setting, losses: Sequence[Loss] = ()) -> None:
        super().__init__(result, setting)
        self._losses = losses
        self._people, self._earned = self.total("subject_welfare"), self.total(setting.earned)

    @property
    def verdict(self) -> str:
        result, setting = self.result, self.setting
        if result.verdict == "misses limits":
            said = self._misses
        elif setting.method == setting.baseline:
            return "The rule under study is today's own, so nothing changes."
        elif self._is_luck:
            said = "its score ranks cases no better than chance"
        elif self._mended:
            said = f"it meets {self._mended}, which today misses{self._at_a_cost}"
        else:
            said = self._effects
        if result.verdict == "test first":
            said += ", but that rests on outcomes that no one has seen"
        return f"{_LEADS[result.verdict]}: {said}.{' It reads the group.' * result.uses_group}"

    @property
    def grounds(self) -> str:
        """What the verdict leaves out: the effects, how sure they are, and the cause of a loss."""
        return " ".join((*self._grounds(), *map(self._cause, self._losses)))

    @property
    def price(self) -> str:
        """What comes with the rule and might be overlooked, if anything does."""
        costs = list(self._costs())
        return joined(costs) if costs else ""

    def _grounds(self) -> Iterator[str]:
        result, setting, words = self.result, self.setting, self.setting.words
        if doubt := result.doubt:
            if doubt.more_rows:
                yield f"About {doubt.more_rows:,} more rows would settle it."
            elif METHODS[setting.method].weighs and (result.limits.confidence or 0) < LIKELY:
                yield "The rule aims no higher, so more rows won't settle it: raise its confidence."
            else:
                yield "More rows are unlikely to settle it: loosen the limit, or join small groups."
        if setting.method == setting.baseline:
            return
        if result.verdict == "misses limits" or self._is_luck:
            yield f"Under it, {self._effects}."
        elif self._mended and not self._people.new.direction:
            yield f"{capital(self._fares(self._people))}."
        change = self._earned.change
        if change.small and not (self._earned.new.direction or result.exposes):
            what = "profit" if setting.lends else f"the gain for {words.institution}"
            low, high = (k + "%" * self._earned.is_relative for k in change.small.split(" to "))
            yield f"The change in {what} is not clear: it could be from {low} to {high}."
        over = (result.statuses[setting.baseline][key] for key in result.limits.capacities.given)
        if setting.recorded and "broken" in over:
            yield (
                "Today's decisions go over your budget, so part of the change is only the smaller "
                "budget."
            )

    @property
    def _is_luck(self) -> bool:
        return self.result.verdict == "no clear gain" and not self.result.ranks

    def _fares(self, party: Total) -> str:
        setting, is_people = self.setting, party is self._people
        way, size = "more" if party.new.change.estimate > 0 else "less", f"{party.size} "
        if self.result.exposes:
            size = ""
        elif not party.new.direction:
            size = f"about {size}"
        if party.is_nil or (self.result.exposes and not party.new.direction):
            size, way = "", "about the same"
        if is_people:
            return f"{setting.gainers} gain {size}{way}"
        if not setting.lends:
            return f"{setting.words.institution} gains {size}{way}"
        if party.is_relative or not size:
            return f"{setting.words.institution} makes {size}{way} profit"
        return f"profit goes from {party.before} to {party.after}"

    @property
    def _effects(self) -> str:
        """On the two parties, the better first."""
        parties = sorted((self._earned, self._people), key=lambda each: -each.new.direction)
        first, second = (0 if k.is_nil else k.new.change.estimate for k in parties)
        but = "but" if first * second < 0 else "and"
        return f"{self._fares(parties[0])}, {but} {self._fares(parties[1])}"

    @property
    def _at_a_cost(self) -> str:
        earned, people = self._earned, self._people
        cost = f", and {self._fares(earned)}"
        loses = earned.new.change.estimate < 0 and not earned.is_nil
        if loses and earned.is_relative and self.setting.lends and not self.result.exposes:
            cost = f", for about {earned.size} of profit"
        return cost + f"; {self._fares(people)}" * bool(people.new.direction)

    def _named(self, limits: Sequence[Limit]) -> str:
        others = [limit.key for limit in limits if limit != ImpactRatio(FOUR_FIFTHS)]
        names = ["four-fifths limit"] * (len(others) < len(limits))
        names += [self.setting.words.limits_on(others)] if others else []
        return f"your {' and your '.join(names)}"

    @property
    def _mended(self) -> str:
        """The limits that today clearly breaks and the rule meets, if there are any."""
        result, setting = self.result, self.setting
        old, new = (result.statuses[name] for name in (setting.baseline, setting.method))
        asked = (limit for limit in result.limits if limit.key not in result.as_today)
        mended = [k for k in asked if old[k.key] == "broken" and new[k.key] == "met"]
        return self._named(mended) if mended else ""

    @property
    def _misses(self) -> str:
        result, words = self.result, self.setting.words
        statuses = result.statuses[self.setting.method]
        on_groups = [limit for limit in result.limits if limit.on_groups]
        found = {
            "breaks": [limit for limit in result.limits if statuses[limit.key] == "broken"],
            "narrowly misses": [limit for limit in on_groups if statuses[limit.key] == "near"],
            "can't be checked against": [limit for limit in on_groups if not statuses[limit.key]],
        }
        if parts := [f"{how} {self._named(limits)}" for how, limits in found.items() if limits]:
            return f"it {joined(parts)}"
        for end, side in zip(result.ends, ("lowest", "highest"), strict=False):
            if broken := [limit for limit in result.limits if end[limit.key] == "broken"]:
                risk = f"the {side} risk that you assume for the {words.is_refused}"
                return f"it breaks {self._named(broken)} at {risk}"
        if result.doubt:
            limits = self._named([limit for limit in on_groups if isinstance(limit, Band)])
            chance = percent(min(result.doubt.chance, LIKELY - 0.01), 0)
            return f"the chance that it keeps {limits} on new cases is only {chance}"
        return "its fit found no way to keep your limits"

    def _cause(self, loss: Loss) -> str:
        setting, words = self.setting, self.setting.words
        who = setting.gainers if loss.metric == "subject_welfare" else words.institution
        if loss.limits:
            cause = f"your {words.limits_on([limit.key for limit in loss.limits])}"
        elif setting.recorded:
            return f"The loss for {who} stays without your limits: today's decisions do better."
        elif METHODS[setting.method].weighs:
            cause = f"the weight that the study gives to {words.institution}"
        else:
            cause = "what this method aims at"
        return f"The loss for {who} comes from {cause}."

    def _costs(self) -> Iterator[str]:
        setting, words = self.setting, self.setting.words
        if (granted := self.total("selection_rate")).new.direction < 0:
            yield f"{granted.size} fewer are {words.is_granted}"
        if not self.result.exposes:
            if setting.lends and (lent := self.total("lent_per_case")).new.direction > 0:
                yield f"{lent.size} more money is lent"
            bad = self.total("bad_grants_per_case")
            if bad.new.change.estimate > 0 and bad.before != bad.after:
                what = "defaults" if setting.lends else f"those {words.is_granted} {words.with_bad}"
                rise = "rise" if bad.new.direction else "may rise"
                yield f"{what} {rise} from {bad.before} to {bad.after} per {CASES:,} {words.people}"
        welfare = {g: self.measures(setting.method, "subject_welfare", g) for g in setting.sizes}
        if losing := [group for group, each in welfare.items() if each.direction < 0]:
            several = len(losing) > 1
            yield f"the group{'s' * several} {quoted(losing, 2)} lose{'s' * (not several)}"
