"""The forms in which scores and rules are stored, in rule.json and in pickled estimators.

A form says what users' files hold, so it only ever grows. When a stored class gains a field, its
form gains one too, with the default that says what the files written before it meant. Until then
the class can't be saved, but every file still opens.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import msgspec
import numpy as np

from nashfair.arrays import Floats
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.confidence import Assurance
from nashfair.rules.hardt import HardtRule
from nashfair.rules.limits import Limits
from nashfair.rules.nash import NashRule
from nashfair.rules.optimal.recalibration import Recalibration
from nashfair.rules.optimal.rule import OptimalRule
from nashfair.rules.pleiss import PleissRule
from nashfair.rules.reweighted.rule import ReweightedRule
from nashfair.rules.rule import Bar
from nashfair.rules.settings import Objective
from nashfair.scores.calibration import Sigmoid, Staircase
from nashfair.scores.features import Encoding, Number
from nashfair.scores.models import LinearMargin
from nashfair.scores.points import GivenParts
from nashfair.scores.scale import Scale
from nashfair.scores.scorecard import ScorecardMargin, Steps
from nashfair.scores.scorer import GivenScore, Scorer
from nashfair.welfare.settings import NashSettings

T = TypeVar("T")


class Form(msgspec.Struct, forbid_unknown_fields=True):
    """One that shares its place in a file with others has a `tag`, which is written as `type`."""


#: The form of each class that can be stored, and the way back.
FORMS: dict[type, type[Form]] = {}
_CLASSES: dict[type[Form], type] = {}
AnyForm = TypeVar("AnyForm", bound=Form)


def stores(kind: type) -> Callable[[type[AnyForm]], type[AnyForm]]:
    """Declare the form of a dataclass. Their fields are matched by name."""

    def declare(form: type[AnyForm]) -> type[AnyForm]:
        FORMS[kind], _CLASSES[form] = form, kind
        return form

    return declare


def to_data(value: Any) -> Any:
    """The value in its form, as dicts, lists, numbers and text."""
    if form := FORMS.get(type(value)):
        filled = form(**{field.name: getattr(value, field.name) for field in fields(value)})
        tag = form.__struct_config__.tag
        return ({"type": tag} if tag else {}) | to_data(msgspec.structs.asdict(filled))
    if isinstance(value, Mapping):
        return {key: to_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(to_data, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def from_data(data: Any, kind: type[T]) -> T:
    """Raises msgspec.ValidationError if the data does not fit the form of `kind`."""
    form = msgspec.convert(
        data, FORMS[kind], strict=False, dec_hook=lambda _, x: np.array(x, float)
    )
    return _restored(form)


def _restored(value: Any) -> Any:
    if isinstance(value, Form):
        return _CLASSES[type(value)](**_restored(msgspec.structs.asdict(value)))
    if isinstance(value, dict):
        return {key: _restored(each) for key, each in value.items()}
    return type(value)(map(_restored, value)) if isinstance(value, list | tuple) else value


@stores(Sigmoid)
class SigmoidForm(Form, tag="sigmoid"):
    slope: float
    intercept: float


@stores(Staircase)
class StaircaseForm(Form, tag="staircase"):
    scores: Floats
    probabilities: Floats
    slope: float


@stores(Scale)
class ScaleForm(Form):
    kind: str
    higher_is: str
    cutoff: float | None
    calibration: SigmoidForm | StaircaseForm | None


@stores(Number)
class NumberForm(Form):
    median: float
    lowest: float
    highest: float
    mean: float
    spread: float
    codes: tuple[float, ...] = ()


@stores(Encoding)
class EncodingForm(Form):
    numbers: dict[str, NumberForm]
    categories: dict[str, list[str]]


@stores(GivenScore)
class GivenScoreForm(Form, tag="given"):
    pass


@stores(LinearMargin)
class LinearMarginForm(Form, tag="linear"):
    encoding: EncodingForm
    weights: Floats
    intercept: float
    means: dict[str, float] = msgspec.field(default_factory=dict)


@stores(Steps)
class StepsForm(Form):
    edges: Floats
    points: Floats


@stores(ScorecardMargin)
class ScorecardForm(Form, tag="scorecard"):
    encoding: EncodingForm
    tables: dict[str, StepsForm]
    intercept: float


@stores(GivenParts)
class GivenPartsForm(Form, tag="parts"):
    means: dict[str, float]
    intercept: float
    as_probability: bool


@stores(Scorer)
class ScorerForm(Form):
    model: GivenScoreForm | GivenPartsForm | LinearMarginForm | ScorecardForm
    scale: ScaleForm


@stores(Bar)
class BarForm(Form):
    merit: float
    score: float
    refused: float


class RankingForm(Form, kw_only=True):
    bar: BarForm | None = None


@stores(BaselineRule)
class BaselineForm(RankingForm, tag="baseline"):
    pass


@stores(NashSettings)
class NashSettingsForm(Form):
    goal: str
    reading: str
    strength: float
    institution_weight: float
    group_blind: bool
    fairness_rate: float
    welfare_rate: float
    pseudo_cases: float
    weight_limit: float


@stores(NashRule)
class NashForm(RankingForm, tag="nash"):
    settings: NashSettingsForm
    institution_weight: float
    group_weights: Floats
    group_mass: Floats
    mean_standing: float
    boost_rate: float


@stores(PleissRule)
class PleissForm(Form, tag="pleiss"):
    base_rates: Floats
    unclipped_mix_rates: Floats
    cutoff: float
    bar: BarForm | None = None
    unjudged: tuple[bool, ...] = ()
    otherwise: BaselineForm = msgspec.field(default_factory=BaselineForm)


@stores(HardtRule)
class HardtForm(Form, tag="hardt"):
    floor: Floats
    thresholds: Floats
    steps: Floats
    unjudged: tuple[bool, ...] = ()
    otherwise: BaselineForm = msgspec.field(default_factory=BaselineForm)


@stores(Objective)
class ObjectiveForm(Form):
    institution_weight: float
    aversion: float


@stores(Limits)
class LimitsForm(Form):
    grant_rate: float | None
    amount_per_case: float | None
    impact_ratio: float | None
    fpr_gap: float | None
    fnr_gap: float | None
    no_group_worse_off: bool
    profit_share: float | None
    bad_grant_share: float | None = None
    confidence: float | None = None
    cases: int | None = None


@stores(Assurance)
class AssuranceForm(Form):
    chance: float
    aims: dict[str, float]
    weakest: str


@stores(Recalibration)
class RecalibrationForm(Form):
    slopes: Floats
    intercepts: Floats


@stores(OptimalRule)
class OptimalForm(RankingForm, tag="optimal"):
    objective: ObjectiveForm
    limits: LimitsForm
    unit: float
    recalibration: RecalibrationForm | None
    columns: Floats
    shares: Floats
    mean_p: Floats
    noise: float
    unbound: list[str | bool]
    value: float
    bound: float
    prices: dict[str, float]
    assurance: AssuranceForm | None = None

    def __post_init__(self) -> None:
        # Early files have a flag for each group, in place of names. No decision reads them.
        self.unbound = [name for name in self.unbound if isinstance(name, str)]


@stores(ReweightedRule)
class ReweightedForm(RankingForm, tag="reweighted"):
    weights: dict[str, float]
    unread: tuple[str, ...]
    intercept: float
    per_point: float
    objective: ObjectiveForm
    limits: LimitsForm
    unit: float
    mean_p: float
    mean_amount: float
    by_amount: float
    price: float
    assurance: AssuranceForm | None
    missed: str | None
