"""A study's own words for its decisions, outcomes and parties."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Words:
    #: The report's verb for a grant, such as `release`.
    grant: str = "grant"
    #: Its verb for a refusal, such as `detain`.
    refuse: str = "refuse"
    #: The participle of `grant`, if it is irregular.
    granted: str | None = None
    #: The participle of `refuse`, if it is irregular.
    refused: str | None = None
    #: The good outcome, such as `no new offence`.
    good: str = "a good outcome"
    #: The bad outcome.
    bad: str = "a bad outcome"
    #: The person who is decided on, such as `defendant`.
    subject: str = "person"
    #: Who decides, such as `society` or `the bank`.
    institution: str = "the institution"

    @property
    def is_granted(self) -> str:
        return self.granted or _participle(self.grant)

    @property
    def is_refused(self) -> str:
        return self.refused or _participle(self.refuse)

    @property
    def good_refused(self) -> str:
        """
        >>> Words(refuse="detain", good="no new offence").good_refused
        'detained, of those with no new offence'
        """
        return f"{self.is_refused}, of those with {_outcome(self.good)}"

    @property
    def bad_granted(self) -> str:
        return f"{self.is_granted}, of those with {_outcome(self.bad)}"

    @property
    def welfare(self) -> str:
        return f"welfare per {self.subject}"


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
