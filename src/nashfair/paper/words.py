"""A control, a variant or a world in words, made from the keys of the config that it changes."""

from collections.abc import Iterator, Mapping
from typing import Any

#: A sentence for a key at one value.
_CHOICES: dict[tuple[str, Any], str] = {
    ("nwp.reading", "deltas"): "Eq. 2 and 3 are read as printed, so weights multiply utilities",
    ("nwp.goal", "fairness"): "The policy goal is fairness: weights only balance error rates",
    ("nwp.goal", "welfare"): "The policy goal is welfare: weights only boost the poor",
    ("nwp.goal", "profit"): "The policy goal is profit: only the institution counts",
    ("nwp.group_blind", True): "NWP does not use the group",
    ("nwp.strength", 0): "NWP never overrules the SVM",
    ("nwp.strength", 1): "Welfare alone decides, whatever the SVM says",
    ("nwp.fairness_rate", 0): "Weights do not balance error rates",
    ("nwp.welfare_rate", 0): "Weights do not boost the poor",
    ("pleiss.cost", "fnr"): "The comparator equalises false negatives alone",
    ("pleiss.cost", "fpr"): "The comparator equalises false positives alone",
    ("simulation.feedback", 0): "A change in income does not move a person's score",
    ("simulation.bargain.rival", True): "A rival bank lends to whoever the SVM would approve",
    (
        "studies.compas.where",
        'age <= 35 and priors_count < 3 and race in ["African-American", "Caucasian"]',
    ): "COMPAS keeps the defendants whom ProPublica's filter drops",
    ("studies.compas.utilities.terms.over_policing", 0): (
        "COMPAS has no correction for the over-policing of African-American defendants"
    ),
}

#: What a key is called, for any other value.
_NAMES = {
    "nwp.strength": "NWP's power to overrule the SVM, from 0 to 1,",
    "nwp.institution_weight": "The institution's weight",
    "simulation.epochs": "The number of epochs",
    "simulation.population": "The number of people in a run",
    "simulation.feedback": "The effect of income on a person's score",
    "simulation.outcome_noise": "The noise between score and repayment",
    "simulation.lend_fraction": "The share of its capital that the bank may lend in an epoch",
    "simulation.lending.interest": "The interest rate",
    "simulation.bargain.price_response": "The effect of a higher rate on the risk of default",
    "studies.compas.where": "The filter on COMPAS",
    "studies.compas.utilities.institution.granted_bad": (
        "On COMPAS, society's utility when a released defendant reoffends"
    ),
}


def in_words(override: Mapping[str, Any], config: Mapping[str, Any]) -> str:
    """A sentence for each key. One that has no words of its own is given by its name.

    >>> in_words({"simulation": {"epochs": 9}, "seed": 1}, {"simulation": {"epochs": 6}, "seed": 0})
    'The number of epochs is 9 instead of 6. The setting seed is 1 instead of 0.'
    """
    usual = dict(_leaves(config))
    return " ".join(f"{_sentence(key, new, usual.get(key))}." for key, new in _leaves(override))


def _sentence(key: str, new: Any, old: Any) -> str:
    if isinstance(new, str | float | int) and (key, new) in _CHOICES:
        return _CHOICES[key, new]
    name = _NAMES.get(key, f"The setting {key}")
    if new is None:
        return f"{name} is removed"
    return f"{name} is {_shown(new)}" + ("" if old is None else f" instead of {_shown(old)}")


def _shown(value: Any) -> str:
    return f"{value:,.12g}" if type(value) in (int, float) else str(value)


def _leaves(section: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value
