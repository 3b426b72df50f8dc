"""NWP as an estimator, after scikit-learn and fairlearn."""

from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from nashfair.arrays import Ints
from nashfair.errors import InputError
from nashfair.estimators.arguments import Given
from nashfair.estimators.base import PostProcessor, routed
from nashfair.rules.settings import Settings
from nashfair.scores.rates import Confusion
from nashfair.welfare.settings import Goal, NashSettings, Reading
from nashfair.welfare.utilities import Utilities


@dataclass(eq=False, repr=False)
class NashWelfarePostProcessor(PostProcessor):
    """Lets the joint welfare of institution and subject overrule a classifier (Eq. 2 to 5).

    Parameters
    ----------
    estimator : classifier or None
        With None, X is the probability of the good outcome. Otherwise X holds features, and the
        score is the estimator's `predict_proba` or, failing that, its Platt-scaled margin. The
        weights are learnt on out-of-fold scores, which takes five more fits.
    strength : float
        λ. At 0 the classifier decides, at 1 welfare does.
    institution_weight : float
        w_inst, in (0, 1]. At 1 the subject does not count.
    epochs : int
        M, how often τ is applied to the decisions on the training rows.
    goal : {"mixed", "fairness", "welfare", "profit"}
        Which halves of τ run. `profit` runs none and sets λ and w_inst to 1.
    reading : {"expected", "deltas"}
        The reading of Eq. 2 and 3.
    group_blind : bool
        Keep every group weight at 1. No `sensitive_features` are then needed.
    balanced : bool
        Use strength 1 and search for the group weights with the smallest error-rate gap.
    cutoff : float or None
        The lowest probability, or margin, that the classifier alone grants.
    prefit : bool
        Use the estimator as it is. Give `fit` rows that it was not trained on. For `clone` to keep
        its fit, wrap it in scikit-learn's `FrozenEstimator`.
    fairness_rate, welfare_rate, pseudo_cases, weight_limit : float
        η_f, η_w, the shrinkage of groups' error rates, and the largest group weight.

    Attributes
    ----------
    group_weights_ : dict
        G of each group.
    remaining_gap_ : float
        If `balanced`, the largest gap in FPR or FNR that is left on the training rows.

    Examples
    --------
    >>> from nashfair import NashWelfarePostProcessor, Utilities
    >>> refused = {"refused_good": 1, "refused_bad": 1}
    >>> utilities = Utilities(
    ...     subject={"granted_good": 1.5, "granted_bad": 0.95, **refused},
    ...     institution={"granted_good": 1.09, "granted_bad": 0.85, **refused},
    ... )
    >>> p, y, groups = [0.1, 0.45, 0.45, 0.9], [0, 1, 0, 1], ["a", "a", "b", "b"]
    >>> post = NashWelfarePostProcessor().fit(p, y, sensitive_features=groups, utilities=utilities)
    >>> post.predict(p, sensitive_features=groups, utilities=utilities).tolist()
    [0, 1, 1, 1]
    """

    estimator: Any = None
    _: KW_ONLY
    strength: float = NashSettings.strength
    institution_weight: float = NashSettings.institution_weight
    epochs: int = 1
    goal: Goal = NashSettings.goal
    reading: Reading = NashSettings.reading
    group_blind: bool = NashSettings.group_blind
    balanced: bool = False
    cutoff: float | None = None
    prefit: bool = False
    fairness_rate: float = NashSettings.fairness_rate
    welfare_rate: float = NashSettings.welfare_rate
    pseudo_cases: float = NashSettings.pseudo_cases
    weight_limit: float = NashSettings.weight_limit

    __module__ = "nashfair"  # the name that pickles hold
    __metadata_request__predict = routed("sensitive_features", "utilities", "standing", "case_id")
    __metadata_request__fit = __metadata_request__score = routed(
        "sensitive_features", "utilities", "standing", "sample_weight"
    )

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        standing: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn the weights. `y` is 1 for the good outcome; `standing` is income or the like.

        `sample_weight` counts in all but the training of a wrapped estimator.
        """
        method, settings = "nwp_balanced" if self.balanced else "nwp", self._settings()
        given = Given(X, sensitive_features, utilities, standing, sample_weight=sample_weight)
        training = self._fit(method, settings, given, y, grouped=not self.group_blind)
        names = training.groups if sensitive_features is not None else []
        self.group_weights_ = dict(zip(names, self.rule_.group_weights.tolist(), strict=False))
        self.__dict__.pop("remaining_gap_", None)
        if self.balanced:
            batch, granted = training.batch, self.rule_.chance(training.batch) > 0
            counts = Confusion.tally(
                granted, training.good, batch.group, len(names), training.batch_weight
            )
            self.remaining_gap_ = float(counts.gap)
        return self

    def predict(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        standing: ArrayLike | None = None,
        case_id: ArrayLike | None = None,
    ) -> Ints:
        """1 to grant and 0 to refuse. NWP draws no lots, so `case_id` changes nothing."""
        return self._predict(Given(X, sensitive_features, utilities, standing, case_id))

    def explain(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        standing: ArrayLike | None = None,
        case_id: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """A row a case, with every quantity from its score to its decision."""
        given = Given(X, sensitive_features, utilities, standing, case_id)
        return self._explain(given).drop(columns="reason")

    def score(
        self,
        X: Any,
        y: ArrayLike,
        *,
        sensitive_features: Any = None,
        utilities: Utilities | None = None,
        standing: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The accuracy of the decisions."""
        given = Given(X, sensitive_features, utilities, standing, sample_weight=sample_weight)
        return self._score(given, y)

    def _settings(self) -> Settings:
        if not isinstance(self.epochs, Integral) or self.epochs < 0:
            raise InputError(f"epochs must be a whole number of 0 or more, not {self.epochs!r}.")
        for name in ("group_blind", "balanced"):
            if (value := getattr(self, name)) not in (True, False):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        if self.balanced and self.group_blind:
            raise InputError("balanced sets group weights and group_blind forbids them. Pick one.")
        nash = NashSettings(**{f.name: getattr(self, f.name) for f in fields(NashSettings)})
        return Settings(nash, self.epochs, small_group=0)
