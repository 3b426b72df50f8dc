"""A study's own words for its decisions, outcomes and parties."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Words:
    grant: str = "grant"
    refuse: str = "refuse"
    good: str = "a good outcome"
    bad: str = "a bad outcome"
    subject: str = "person"
    institution: str = "the institution"
    #: For verbs whose participle is not regular.
    granted: str | None = None
    refused: str | None = None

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
