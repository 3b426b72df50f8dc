"""What the estimators share: a policy whose cases come as Python arguments."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from nashfair.arrays import Bools, Floats, Ints
from nashfair.errors import InputError, listing
from nashfair.policies import arguments, lots
from nashfair.policies.batch import NO_STAKES, Batch, Training
from nashfair.policies.classifier import Classifier
from nashfair.policies.methods import fit_rule
from nashfair.policies.policy import Policy
from nashfair.policies.settings import Settings
from nashfair.scores.scale import Scale, Scores
from nashfair.scores.scorer import Scorer, fit_scorer
from nashfair.welfare.utilities import Utilities, positive

ROUTING = (
    "Inside scikit-learn's tools, first call sklearn.set_config(enable_metadata_routing=True), "
    "so that they pass it on."
)


def routed(*names: str) -> dict[str, bool]:
    """Asks scikit-learn's tools to pass these arguments on, with each fold's rows."""
    return dict.fromkeys(names, True)


class Given(NamedTuple):
    """The arguments of one call."""

    X: Any
    sensitive_features: Any
    utilities: Utilities | None = None
    standing: ArrayLike | None = None
    case_id: ArrayLike | None = None
    amount: ArrayLike | None = None
    sample_weight: ArrayLike | None = None


@dataclass(frozen=True)
class ArgumentReader:
    """What a fit was given, which later calls must match."""

    groups: list[Hashable]
    group_columns: list[Hashable]
    utilities: bool = False
    standing: bool = False

    def batch(self, cases: Given, scorer: Scorer, *, grouped: bool) -> Batch:
        scores = scorer(cases.X)
        group = np.zeros(len(scores.probability), dtype=int)
        if grouped:
            group = arguments.known_group_codes(
                cases.sensitive_features, self.groups, self.group_columns
            )
        return self.scored(cases, scores, group)

    def scored(self, cases: Given, scores: Scores, group: Ints) -> Batch:
        rows, stakes, standing = len(scores.probability), NO_STAKES, None
        if self.utilities:
            if not isinstance(cases.utilities, Utilities):
                raise InputError("utilities must be a Utilities(subject=..., institution=...).")
            stakes = cases.utilities.stakes(rows)
        if self.standing != (cases.standing is not None):
            raise InputError("Give standing both to fit and to predict or explain, or to neither.")
        if cases.standing is not None:
            standing = positive("standing", cases.standing)
            standing = standing if standing.ndim else np.full(rows, standing)
        arguments.require_rows(rows, sensitive_features=group, standing=standing)
        if cases.case_id is not None:
            arguments.require_rows(rows, case_id=arguments.case_ids(cases.case_id))
        return Batch(*scores, group, stakes, standing, _sizes("amount", cases.amount, rows))

    def keys(self, cases: Given, batch: Batch, rows: Bools) -> lots.Keys:
        if cases.case_id is not None:
            return lots.hashed(arguments.case_ids(cases.case_id)[rows])
        cells = (batch.turned, batch.group, *batch.stakes.subject, *batch.stakes.institution)
        values = (np.broadcast_to(cell, len(batch))[rows] if cell.ndim else cell for cell in cells)
        return lots.numbered(lots.joined(lots.hashed(np.atleast_1d(v) + 0.0) for v in values))


class PostProcessor(BaseEstimator):
    """A fit sets `policy_` last, so a refit that fails leaves the last fit whole."""

    policy_: Policy[Given]
    #: Subclasses that take these as parameters override them.
    estimator: Any = None
    prefit = False
    cutoff: float | None = None
    random_state: int | np.random.Generator | None = 0
    _reads_utilities: ClassVar[bool] = True
    _needs_outcomes: ClassVar[bool] = True

    @property
    def rule_(self) -> Any:
        return self.policy_.rule

    @property
    def group_columns_(self) -> list[Hashable]:
        return cast(ArgumentReader, self.policy_.reader).group_columns

    def _fit(
        self,
        method: str,
        settings: Settings,
        given: Given,
        y: ArrayLike | None,
        *,
        grouped: bool = True,
    ) -> Training:
        scorer, score, good = self._fit_scorer(given, y)
        group, names = np.zeros(len(score), dtype=int), list[Hashable]()
        if grouped or given.sensitive_features is not None:
            group, names = arguments.group_codes(given.sensitive_features)
        columns = arguments.column_names(given.sensitive_features)
        reader = ArgumentReader(names, columns, self._reads_utilities, given.standing is not None)
        training = Training(
            reader.scored(given, scorer.scale.read(score), group),
            np.full(len(score), y is not None),
            good,
            names or [None],
            scorer.scale.boundary,
            selective=y is None,
            sample_weight=_weights(given, len(score)),
        )
        rules = (fit_rule(name, training, settings) for name in (method, "baseline"))
        self.policy_ = Policy(method, reader, scorer, *rules)
        self.estimator_ = getattr(scorer.model, "estimator", None)
        return training

    def _fit_scorer(self, given: Given, y: ArrayLike | None) -> tuple[Scorer, Floats, Bools]:
        """The scorer, the score of each row, and the outcomes that there are."""
        if self.prefit not in (True, False):
            raise InputError(f"prefit must be True or False, not {self.prefit!r}.")
        classifier = Classifier(self.estimator)
        if self.cutoff is not None:
            arguments.require_cutoff(self.cutoff, probability=classifier.kind == "probability")
        learner = None if self.estimator is None or self.prefit else classifier
        scale = Scale(classifier.kind, cutoff=self.cutoff)
        if y is not None:
            weight = _weights(given, len(good := arguments.outcomes(y)))
            return *fit_scorer(scale, given.X, good, classifier, learner, weight), good
        if self._needs_outcomes or learner or scale.kind == "margin":
            raise InputError("y is missing. Give each row's outcome, 1 for good and 0 for bad.")
        return Scorer(classifier, scale), classifier(given.X), np.zeros(0, dtype=bool)

    @property
    def _policy(self) -> Policy[Given]:
        check_is_fitted(self, "policy_")
        return self.policy_

    def _seed(self, given: Given) -> int:
        """With neither a whole number as `random_state` nor a `case_id`, each call draws anew."""
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        if given.case_id is not None:
            return 0
        return int(np.random.default_rng(self.random_state).integers(2**63))

    def _predict(self, given: Given) -> Ints:
        return self._policy.decide(given, self._seed(given)).astype(int)

    def _explain(self, given: Given) -> pd.DataFrame:
        index = given.X.index if isinstance(given.X, pd.Series | pd.DataFrame) else None
        columns = self._policy.explain(given, self._policy.batch(given), self._seed(given))
        return pd.DataFrame(columns, index=index)

    def _score(self, given: Given, y: ArrayLike) -> float:
        """Accuracy, with a case that goes to a lot counted by its chance."""
        try:
            chance, good = (
                self._policy.rule.chance(self._policy.batch(given)),
                arguments.outcomes(y),
            )
        except InputError as error:
            alone = given.sensitive_features is None and given.utilities is None
            raise InputError(f"{error} {ROUTING}" if alone else error) from None
        arguments.require_rows(len(chance), y=good)
        return float(
            np.average(np.where(good, chance, 1 - chance), weights=_weights(given, len(good)))
        )


def _sizes(name: str, values: ArrayLike | None, rows: int) -> Floats | None:
    """A finite number of 0 or more for each row."""
    if values is None:
        return None
    try:
        sizes = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    sizes = sizes.reshape(-1) if sizes.ndim else np.full(rows, sizes)
    arguments.require_rows(rows, **{name: sizes})
    if (wrong := np.flatnonzero(~((sizes >= 0) & (sizes < np.inf)))).size:
        raise InputError(
            f"{name} must be finite and 0 or more, but is {sizes[wrong[0]]} at position "
            f"{listing(wrong)}."
        )
    return sizes


def _weights(given: Given, rows: int) -> Floats | None:
    weight = _sizes("sample_weight", given.sample_weight, rows)
    if weight is not None and not weight.any():
        raise InputError("sample_weight is 0 for every row. Give some rows a weight.")
    return weight
