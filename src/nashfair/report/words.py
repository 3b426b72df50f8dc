"""A study's own words for its decisions, outcomes and parties."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nashfair.rules.limits import Limit
from nashfair.rules.methods import METHODS

#: What a study of loans says where its `labels` are silent.
OF_LOANS = {
    "good": "no default",
    "bad": "a default",
    "subject": "applicant",
    "institution": "the lender",
}


@dataclass(frozen=True)
class Words:
    #: The report's verb for an approval, such as `release`.
    grant: str = "approve"
    #: Its verb for a refusal.
    refuse: str = "refuse"
    #: The participle of `grant`, if irregular.
    granted: str | None = None
    #: That of `refuse`.
    refused: str | None = None
    #: The good outcome. With `lending`, `no default`.
    good: str = "a good outcome"
    #: The bad outcome. With `lending`, `a default`.
    bad: str = "a bad outcome"
    #: Who is decided on. With `lending`, `applicant`.
    subject: str = "person"
    #: Its plural, if irregular.
    subjects: str | None = None
    #: Who decides. With `lending`, `the lender`.
    institution: str = "the institution"

    @property
    def is_granted(self) -> str:
        return self.granted or _participle(self.grant)

    @property
    def is_refused(self) -> str:
        return self.refused or _participle(self.refuse)

    @property
    def people(self) -> str:
        """
        >>> [Words(subject=noun).people for noun in ("person", "family", "business", "patient")]
        ['people', 'families', 'businesses', 'patients']
        """
        stem = re.sub("(?<=[^aeiou])y$", "ie", re.sub("(s|x|[cs]h)$", r"\1e", self.subject))
        return self.subjects or ("people" if self.subject == "person" else f"{stem}s")

    @property
    def with_good(self) -> str:
        return f"with {_outcome(self.good)}"

    @property
    def with_bad(self) -> str:
        return f"with {_outcome(self.bad)}"

    @property
    def good_refused(self) -> str:
        """
        >>> Words(refuse="detain", good="no new offence").good_refused
        'detained, of those with no new offence'
        """
        return f"{self.is_refused}, of those {self.with_good}"

    @property
    def bad_granted(self) -> str:
        return f"{self.is_granted}, of those {self.with_bad}"

    def limit(self, limit: Limit) -> str:
        """What it asks, as an order."""
        return limit.in_words(
            grant=self.grant,
            granted=self.is_granted,
            refused=self.is_refused,
            cases=self.people,
            institution=self.institution,
        )

    def limited(self, key: str) -> str:
        """What the limit with this key is a limit on."""
        return {
            "grant_rate": f"the share {self.is_granted}",
            "amount_per_case": f"the money lent per {self.subject}",
            "impact_ratio": "the impact ratio between groups",
            "fpr_gap": f"the gap in the share wrongly {self.is_granted}",
            "fnr_gap": f"the gap in the share wrongly {self.is_refused}",
            "no_group_worse_off": "any group's loss",
            "profit_share": f"the share that {self.institution} keeps of the most it could gain",
            "bad_grant_share": f"the share of those {self.is_granted} {self.with_bad}",
            "max_risk": f"the highest risk that is {self.is_granted}",
            "safest_first": f"the order in which {self.people} are {self.is_granted}",
        }[key]

    def limits_on(self, keys: Sequence[str]) -> str:
        """
        >>> Words().limits_on(["grant_rate", "impact_ratio"])
        'limits on the share approved and the impact ratio between groups'
        """
        return f"limit{'s' * (len(keys) > 1)} on {joined([self.limited(key) for key in keys])}"

    def method(self, name: str, *, lends: bool) -> str:
        if name == "most_profit" and not lends:
            return f"Best for {self.institution}"
        return METHODS[name].look.label


def joined(parts: Sequence[str], most: int = 6) -> str:
    """
    >>> joined(["a"]), joined(["a", "b", "c"]), joined(["a", "b", "c"], most=1)
    ('a', 'a, b and c', 'a and 2 more')
    """
    *rest, last = [*parts[:most], f"{len(parts) - most:,} more"] if len(parts) > most else parts
    return f"{', '.join(rest)} and {last}" if rest else last


def quoted(names: Sequence[str], most: int = 3) -> str:
    return joined([f"“{name}”" for name in names], most)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _participle(verb: str) -> str:
    """
    >>> [_participle(verb) for verb in ("release", "deny", "turn down", "hired")]
    ['released', 'denied', 'turned down', 'hired']
    """
    first, space, rest = verb.partition(" ")
    stem = re.sub("ed?$", "", re.sub("(?<=[^aeiou])y$", "i", first))
    return f"{stem}ed{space}{rest}"


def _outcome(label: str) -> str:
    return label if re.match("(no|an?|the) ", label) else f"the outcome “{label}”"
