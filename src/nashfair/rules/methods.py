"""The registry of methods. Config, studies, estimators, figures and pages all read it."""

from collections.abc import Callable
from typing import NamedTuple

from nashfair.errors import InputError, suggestion
from nashfair.rules.balance import fit_balanced
from nashfair.rules.baseline import BaselineRule, fit_baseline, fit_cutoff
from nashfair.rules.batch import Training
from nashfair.rules.capacity import within_budget
from nashfair.rules.hardt import HardtRule, fit_hardt
from nashfair.rules.limits import Limit, Limits
from nashfair.rules.nash import NashRule, fit_blind, fit_nash
from nashfair.rules.optimal.fitting import fit_most_profit, fit_optimal
from nashfair.rules.optimal.rule import OptimalRule
from nashfair.rules.pleiss import PleissRule, fit_pleiss
from nashfair.rules.reweighted.fitting import fit_reweighted
from nashfair.rules.reweighted.rule import ReweightedRule
from nashfair.rules.rule import Ranking, Rule
from nashfair.rules.settings import Settings


class Look(NamedTuple):
    """What readers see: a label, and a colour, marker and dashes in Matplotlib's terms."""

    label: str
    colour: str
    marker: str
    dashes: str = "-"


class Method(NamedTuple):
    #: Raises InputError, with the reason, if the method cannot be fitted on these rows.
    fit: Callable[[Training, Settings], Rule]
    rule: type[Rule]
    look: Look
    #: What it is, in a line for the report, which fills in the study's words. {cost} is the cost
    #: ratio that the cut-off implies.
    about: str = ""
    #: Whether τ goes on moving its weights in a simulation. Other rules stay as fitted.
    reweights: bool = False
    #: Whether its fit keeps to the capacities, so that its bar need not be raised.
    keeps_capacities: bool = False
    #: Whether it weighs the two parties as `optimal` says, and aims at every limit.
    weighs: bool = False
    #: Whether its rules are `blind`. Its `profit_share` is then of what such a rule can earn.
    blind: bool = False
    #: Whether its prices are sums over a case's groups, so that it can decide any intersection.
    any_intersection: bool = False
    #: Whether `safest_first` makes it a cut-off.
    can_cut: bool = False

    @property
    def ranks(self) -> bool:
        """Whether it decides by an order of merit, and so can say why it refuses a case."""
        return Ranking in self.rule.__mro__

    def priced(self, limits: Limits) -> list[Limit]:
        """The limits whose other values a study of this method tries."""
        return (limits if self.can_cut else limits.without("safest_first")).priced


METHODS = {
    "svm": Method(
        fit_baseline, BaselineRule, Look("SVM", "#333333", "s", "--"), keeps_capacities=True
    ),
    "baseline": Method(
        fit_baseline, BaselineRule, Look("Baseline", "#333333", "s", "--"), keeps_capacities=True
    ),
    "cutoff": Method(
        fit_cutoff,
        BaselineRule,
        Look("Plain cut-off", "#8a8a8a", "d", "--"),
        "the score at its cut-off, tightened to fit any budget",
    ),
    "nwp": Method(
        fit_nash,
        NashRule,
        Look("NWP", "#D55E00", "o"),
        "the paper's Nash Welfare Product: joint welfare can overrule a close call",
        reweights=True,
    ),
    "nwp_blind": Method(
        fit_blind,
        NashRule,
        Look("NWP, group-blind", "#E69F00", "v"),
        "the paper's rule with one weight for all groups",
        reweights=True,
    ),
    "nwp_balanced": Method(
        fit_balanced,
        NashRule,
        Look("NWP, balanced", "#CC79A7", "P"),
        "joint welfare, with groups weighted to even out error rates",
    ),
    "calibrated_eq_odds": Method(
        fit_pleiss,
        PleissRule,
        Look("Calibrated equalized odds", "#0072B2", "^", ":"),
        "Pleiss's rule, which evens out errors by ignoring some scores at random",
    ),
    "eq_odds": Method(
        fit_hardt,
        HardtRule,
        Look("Equalized odds", "#009E73", "D", "-."),
        "Hardt's equal error rates, with one wrongly {granted} as bad as {cost} {refused}",
    ),
    "nwp_optimal": Method(
        fit_optimal,
        OptimalRule,
        Look("NWP, optimal", "#7B3294", "*"),
        "the rule that does the most for both sides together that the limits allow",
        keeps_capacities=True,
        can_cut=True,
        weighs=True,
        any_intersection=True,
    ),
    "reweighted": Method(
        fit_reweighted,
        ReweightedRule,
        Look("Reweighted score", "#56B4E9", "X"),
        "a rule that never reads the group, and gives some inputs less weight instead",
        keeps_capacities=True,
        can_cut=True,
        weighs=True,
        blind=True,
    ),
    "most_profit": Method(
        fit_most_profit,
        OptimalRule,
        Look("Most profit", "#8C6D31", "h", "--"),
        "the best rule for {institution} alone, under any budget",
        keeps_capacities=True,
        can_cut=True,
    ),
}

#: The names of today's rule and of its score's cut-off, which a study has without asking.
BASELINES = [name for name, found in METHODS.items() if found.rule is BaselineRule]
#: By method, the one whose most profitable rule its `profit_share` is a share of.
YARDSTICKS = {name: name if each.blind else "nwp_optimal" for name, each in METHODS.items()}
#: The method that shows the price of not reading the group.
BLIND = next(name for name, each in METHODS.items() if each.blind)


def method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"Unknown method {name!r}. {suggestion(name, METHODS)}")
    return METHODS[name]


def fit_rule(name: str, training: Training, settings: Settings) -> Rule:
    """The method's rule, held to the capacities."""
    rule = (found := method(name)).fit(training, settings)
    if found.keeps_capacities:
        return rule
    return within_budget(rule, training, settings.limits).anonymised(training.applicants)
