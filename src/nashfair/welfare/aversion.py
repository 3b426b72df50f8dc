"""What a grant is expected to bring each party, for the rule that does best under limits."""

import numpy as np

from nashfair.arrays import Floats
from nashfair.welfare.stakes import Gains, Stakes


def institution_gains(stakes: Stakes) -> Gains:
    """B by outcome. K puts a bank's gain on one loan on the scale of one borrower's income."""
    return Gains(*(stakes.shared_by * gain for gain in stakes.institution_gains))


def refused_utility(stakes: Stakes) -> Floats:
    """(U_01 + U_00) / 2, whose mean is ū."""
    subject = stakes.subject
    return (subject.refused_good + subject.refused_bad) / 2


def subject_gains(stakes: Stakes, aversion: float, unit: float) -> Gains:
    """S by outcome: f(U_1y) − f(U_0y), for f(u) = ((u / ū)^(1 − η) − 1) / (1 − η), ū = `unit`."""
    if aversion == 1:
        return stakes.subject_gains
    power, subject = 1 - aversion, stakes.subject
    pairs = zip((subject.refused_good, subject.refused_bad), stakes.subject_gains, strict=True)
    return Gains(*((u / unit) ** power * np.expm1(power * gain) / power for u, gain in pairs))
