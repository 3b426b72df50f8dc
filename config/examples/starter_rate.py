"""A low rate for the poorer half in the first epochs, and a higher one for everyone later."""

import numpy as np


def offer(applicants):
    early = applicants.epoch <= applicants.epochs / 2
    poorer = applicants.income < np.median(applicants.income)
    rate = np.where(poorer, 0.15, 0.3) if early else 0.4
    return np.where(applicants.probability >= 0.5, rate, np.nan)
