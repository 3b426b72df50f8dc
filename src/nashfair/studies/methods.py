"""Fitting each method on a fold's training rows, and deciding with it."""

from dataclasses import dataclass, replace

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.errors import InputError
from nashfair.policies.balance import Search, fit_balanced
from nashfair.policies.batch import Batch
from nashfair.policies.hardt import HardtRule, fit_hardt
from nashfair.policies.nash import NashRule, fit_nash
from nashfair.policies.pleiss import Cost, PleissRule, fit_pleiss
from nashfair.studies.folds import Fold
from nashfair.welfare.settings import NashSettings

#: A fitted method. None is the baseline, which has nothing to fit.
Rule = NashRule | PleissRule | HardtRule | None


@dataclass(frozen=True)
class Fitting:
    nash: NashSettings
    #: M.
    epochs: int
    search: Search
    cost: Cost


def fit_method(method: str, fold: Fold, fitting: Fitting) -> Rule:
    """Raises InputError, with the reason, if the method cannot be fitted on these rows."""
    if method in ("svm", "baseline"):
        return None
    batch, good, names = fold.training, fold.cases.good[fold.train], fold.cases.groups.names
    if method in ("nwp", "nwp_blind"):
        # Without error rates there is nothing for f_fairness to act on.
        blind = method == "nwp_blind" or fitting.nash.group_blind or fold.selective
        settings = replace(fitting.nash, group_blind=blind)
        return fit_nash(batch, good, len(names), settings, fitting.epochs)
    if fold.selective:
        raise InputError(
            "It equalises error rates, which can't be measured when outcomes are known only for "
            "granted cases."
        )
    if method == "nwp_balanced":
        return fit_balanced(batch, good, len(names), fitting.nash, fitting.epochs, fitting.search)
    cutoff = fold.split.scores.cutoff
    if method == "calibrated_eq_odds":
        return fit_pleiss(batch.probability, good, batch.group, names, fitting.cost, cutoff)
    return fit_hardt(batch.probability, good, batch.group, names, cutoff)


def decide(rule: Rule, batch: Batch, lottery: Floats) -> Bools:
    if rule is None:
        return batch.epsilon >= 0
    if isinstance(rule, NashRule):
        return rule.decide(batch)
    return rule.decide(batch.probability, batch.epsilon, batch.group, lottery)


def decide_at_rate(rule: Rule, batch: Batch, train: Bools, rate: float, lotteries: Floats) -> Bools:
    """Decide with the method's bar moved until it grants `rate` of the training rows.

    The first of the two `lotteries` is the method's own; the second settles ties at the bar.
    """
    merit = _merit(rule, batch, lotteries[0])
    known = merit[train]
    bar = np.quantile(known, 1 - rate, method="inverted_cdf")
    tied_share = (rate - (known > bar).mean()) / (known == bar).mean()
    return (merit > bar) | ((merit == bar) & (lotteries[1] < tied_share))


def _merit(rule: Rule, batch: Batch, lottery: Floats) -> Floats:
    """The order in which a method would grant."""
    if isinstance(rule, NashRule):
        appraisal = rule.appraise(batch)
        return appraisal.u_scaled if rule.settings.goal_strength == 1 else appraisal.phi
    if isinstance(rule, PleissRule):
        return rule.mixed(batch.probability, batch.group, lottery)
    # Adding or withdrawing grants at random is the one move that keeps Hardt's odds equal.
    return decide(rule, batch, lottery).astype(float)
