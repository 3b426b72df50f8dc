"""The best rule under limits as an estimator, after scikit-learn and fairlearn."""

import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nashfair.arrays import Floats, Ints
from nashfair.errors import InputError, suggestion
from nashfair.estimators.arguments import Given
from nashfair.estimators.base import PostProcessor, routed
from nashfair.rules.limits import Limits
from nashfair.rules.settings import Objective, Settings
from nashfair.welfare.utilities import Utilities


@dataclass(eq=False, repr=False)
class OptimalPostProcessor(PostProcessor):
    """Grants so that the joint welfare is the highest that any rule can reach within `limits`.

    Parameters
    ----------
    estimator, prefit, cutoff
        As for `NashWelfarePostProcessor`. The cut-off only sets the baseline, for `explain` and
        for `no_group_worse_off`.
    limits : Limits or None
        `amount` is needed only with `amount_per_case`, and `sensitive_features` only with a
        limit on groups. With none, the rule never sees the group.
    compare : {"intersections", "each", "both"}
        With several columns in `sensitive_features`, whether group limits compare their
        intersections, the groups of each column, or both.
    institution_weight : float
        w_inst, from 0 to 1.
    aversion : float
        η. At 1 the objective is the log of the Nash product, at 0 it adds up money, and as it
        grows only the worst off count.
    small_group : float
        Group limits bind the groups with at least so many rows, each counted by its weight.
    random_state : int, numpy.random.Generator or None
        Seeds the lots of the few cases at the margin. A lot follows `case_id` if that is given.

    Attributes
    ----------
    value_, bound_ : float
        The mean welfare reached on the rows of the fit, and what no rule can exceed there.
    prices_ : dict
        For each limit, how much `value_` would rise for each unit that it is loosened.
    confidence_ : float or None
        The chance that `impact_ratio`, `fpr_gap` and `fnr_gap` all hold on new cases. None with
        none of them, with `confidence=None`, or for a gap without `y`.

    Examples
    --------
    >>> from nashfair import Limits, OptimalPostProcessor, Utilities
    >>> refused = {"refused_good": 1, "refused_bad": 1}
    >>> utilities = Utilities(
    ...     subject={"granted_good": [1.1, 1.5, 1.1, 1.1], "granted_bad": 0.95, **refused},
    ...     institution={"granted_good": 1.09, "granted_bad": 0.85, **refused},
    ... )
    >>> p = [0.6, 0.7, 0.8, 0.9]
    >>> best = OptimalPostProcessor(limits=Limits(grant_rate=0.5)).fit(p, utilities=utilities)
    >>> best.predict(p, utilities=utilities).tolist()
    [0, 1, 0, 1]
    """

    estimator: Any = None
    _: KW_ONLY
    limits: Limits | None = None
    compare: str = "intersections"
    institution_weight: float = Objective.institution_weight
    aversion: float = Objective.aversion
    cutoff: float | None = None
    prefit: bool = False
    small_group: float = Settings.small_group
    random_state: int | np.random.Generator | None = None

    __module__ = "nashfair"  # the name that pickles hold
    __metadata_request__predict = __metadata_request__predict_proba = routed(
        "sensitive_features", "utilities", "amount", "case_id"
    )
    __metadata_request__fit = __metadata_request__score = routed(
        "sensitive_features", "utilities", "amount", "sample_weight"
    )
    _needs_outcomes = False

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        amount: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Find the prices. Given `y`, p is recalibrated first; without, it is taken as given.

        `sample_weight` counts in all but the training of a wrapped estimator.
        """
        settings = self._settings()
        given = Given(X, sensitive_features, utilities, amount=amount, sample_weight=sample_weight)
        grouped = settings.limits.on_groups
        given = given if grouped else given._replace(sensitive_features=None)
        training = self._fit(
            "nwp_optimal", settings, given, y, grouped=grouped, compare=self.compare
        )
        rule = self.rule_
        self.value_, self.bound_, self.prices_ = rule.value, rule.bound, rule.prices
        if shortfall := rule.shortfall(training.groups):
            warnings.warn(shortfall, stacklevel=2)
        return self

    @property
    def confidence_(self) -> float | None:
        rule = self.rule_
        found = rule.assurance
        gaps = {limit.key for limit in rule.limits if limit.on_errors}
        return found.chance if found and gaps <= set(found.aims) else None

    def predict_proba(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        amount: ArrayLike | None = None,
        case_id: ArrayLike | None = None,
    ) -> Floats:
        """The chances of a refusal and of a grant, which are 0 or 1 for nearly all cases."""
        given = Given(X, sensitive_features, utilities, amount=amount, case_id=case_id)
        chance = self._policy.rule.chance(self._policy.batch(given))
        return np.column_stack([1 - chance, chance])

    def predict(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        amount: ArrayLike | None = None,
        case_id: ArrayLike | None = None,
    ) -> Ints:
        """1 to grant and 0 to refuse."""
        return self._predict(Given(X, sensitive_features, utilities, None, case_id, amount))

    def explain(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        amount: ArrayLike | None = None,
        case_id: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """A row a case, with its welfare, its price, the probability required and the reason."""
        return self._explain(Given(X, sensitive_features, utilities, None, case_id, amount))

    def score(
        self,
        X: Any,
        y: ArrayLike,
        *,
        sensitive_features: Any = None,
        utilities: Utilities | None = None,
        amount: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The accuracy that the decisions have on average over the lots."""
        given = Given(X, sensitive_features, utilities, amount=amount, sample_weight=sample_weight)
        return self._score(given, y)

    def _settings(self) -> Settings:
        if not isinstance(limits := Limits() if self.limits is None else self.limits, Limits):
            raise InputError(f"limits must be a Limits(grant_rate=..., ...), not {limits!r}.")
        if not (isinstance(self.small_group, Real) and self.small_group >= 0):
            raise InputError(f"small_group must be 0 or more, not {self.small_group!r}.")
        if self.compare not in (known := ("intersections", "each", "both")):
            raise InputError(
                f"Unknown compare {self.compare!r}. {suggestion(str(self.compare), known)}"
            )
        objective = Objective(self.institution_weight, self.aversion)
        return Settings(objective=objective, limits=limits, small_group=self.small_group)
