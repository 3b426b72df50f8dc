"""The keys of a study."""

from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from nashfair.cases.columns import Columns, Compare, Decision, Outcome
from nashfair.cases.comparisons import AuditColumns
from nashfair.cases.requirements import Requirements
from nashfair.cases.utilities import LoanColumns, StudyUtilities
from nashfair.deploy.storing import RBF_REFUSAL
from nashfair.errors import InputError, suggestion
from nashfair.keys import (
    Count,
    File,
    Overrides,
    Positive,
    PositiveShare,
    Several,
    Share,
    Size,
    Whole,
)
from nashfair.measures.refused import RefusedRisk
from nashfair.report.words import Words
from nashfair.rules.limits import Limit, Limits
from nashfair.rules.methods import BASELINES, METHODS
from nashfair.rules.settings import Cost, Objective, Search, Settings
from nashfair.scores.models import Logistic, Svm
from nashfair.scores.scale import Kind, Scale
from nashfair.scores.scorecard import Direction, Scorecard
from nashfair.scores.scorer import Learner
from nashfair.tables.expressions import Expression
from nashfair.tables.source import Label, Source
from nashfair.tables.text import name_among
from nashfair.welfare.settings import NashSettings

RESULTS = """summary.csv intervals.csv metrics.csv frontier.csv limits.csv options.csv audit.csv
values.csv what_if.csv simulation.csv reasons.csv decisions.csv gains.svg frontier.svg nwp_sweep.svg
outlook.svg scorecard.csv scorecard.svg score.csv tenths.csv score.svg rule.json
swaps.csv refused_risk.csv refused_risk.svg screen.csv terms.csv pairs.csv report.html""".split()
#: The keys that ask for something of the rules, and so can't be used in an audit alone.
OF_RULES = """features monotone test test_sheet standing require method limits
refused_risk what_if reasons apply_to apply_to_sheet""".split()

OneOrMore = Label | tuple[Label, ...]
_RIVALS = [name for name in METHODS if name not in BASELINES]
Method = Annotated[str, Meta(extra_json_schema={"enum": list(METHODS)})]
Rival = Annotated[str, Meta(extra_json_schema={"enum": _RIVALS})]
Today = Annotated[
    str, Meta(pattern="^today$", extra_json_schema={"remedy": "Give a number, or `today`."})
]


@dataclass(frozen=True, kw_only=True)
class LimitKeys(Limits):
    #: The largest share of cases to approve, or `today`.
    grant_rate: float | Today | None = None  # type: ignore[assignment]
    #: With `lending`, the most to lend for each applicant, approved or not, or `today`.
    amount_per_case: float | Today | None = None  # type: ignore[assignment]
    #: The highest expected default rate among approvals, or `today`.
    bad_grant_share: float | Today | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        _ = self.numbers

    @property
    def as_today(self) -> tuple[str, ...]:
        return tuple(key for key, value in vars(self).items() if value == "today")

    @property
    def numbers(self) -> Limits:
        """Until a split settles it, 1 stands in for `today`."""
        values: dict[str, Any] = vars(self) | dict.fromkeys(self.as_today, 1)
        return Limits(**values)


@dataclass(frozen=True)
class OutcomeKeys:
    #: The outcomes, blank where unknown. An audit needs none.
    column: str
    #: The label, or labels, of the good outcome.
    good: OneOrMore
    #: Those of the bad outcome, if several.
    bad: OneOrMore = ()


@dataclass(frozen=True)
class DecisionKeys:
    #: The recorded decisions, to audit and compare rules with.
    column: str
    #: The label, or labels, of an approval.
    granted: OneOrMore
    #: Those of a refusal. Rows with any other are counted and left out.
    refused: OneOrMore = ()


@dataclass(frozen=True, kw_only=True)
class ScoreKeys:
    #: Your own score.
    column: str | None = None
    #: Or columns that add up to your model's log odds, such as SHAP values.
    parts: Several[str] = ()
    #: Points or deciles are a `rank`. Log odds, and by default `parts`, are a `margin`. Both are
    #: calibrated, while a `probability` is taken as given.
    kind: Kind | None = None
    #: What a higher score means.
    higher_is: Literal["better", "worse"]
    #: Today's cut-off. A score equal to it counts as high: with `worse` and 5, 5 and up are
    #: refused.
    cutoff: float | None = None
    #: Real scores that look like codes, such as 8888.
    accept: tuple[float, ...] = ()
    #: The columns of a bought score's own reasons for a refusal, main one first.
    reasons: Several[str] = ()

    def __post_init__(self) -> None:
        if bool(self.column) == bool(self.parts):
            raise InputError("Give either `column`, or the `parts` that add up to the log odds.")
        if self.column and not self.kind:
            raise InputError("Give the column's `kind`: probability, margin or rank.")
        if self.parts and self.reasons:
            raise InputError("`parts` are their own reasons. Remove `reasons`, or give a `column`.")
        if self.parts and self.kind == "rank":
            raise InputError("`parts` add up to log odds, which are no rank. Use `kind: margin`.")


@dataclass(frozen=True)
class CellKeys:
    granted_good: Expression
    granted_bad: Expression
    refused_good: Expression
    refused_bad: Expression


@dataclass(frozen=True)
class UtilityKeys:
    lending: LoanColumns | None = None
    #: Without `lending`, what `granted_good`, `granted_bad`, `refused_good` and `refused_bad` are
    #: worth to the person.
    subject: CellKeys | None = None
    #: The same for the institution.
    institution: CellKeys | None = None
    #: Named expressions, for use inside the others.
    terms: dict[str, Expression] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if {bool(self.subject), bool(self.institution)} != {not self.lending}:
            raise InputError("Give either `lending`, or both `subject` and `institution`.")


@dataclass(frozen=True)
class PleissKeys:
    #: The error rate that calibrated equalized odds equalises.
    cost: Cost = Settings.cost


@dataclass(frozen=True)
class Grid:
    #: The institution's weights (w_inst) to try.
    institution_weights: Several[PositiveShare] = (0.05, 0.2, 0.35, 0.5, 0.75, 1)
    #: Values of `nwp.strength` to try.
    strengths: Several[Share] = (0.25, 0.5, 1)


@dataclass(frozen=True)
class Dynamics:
    #: People in each run.
    population: Annotated[int, Meta(ge=2)] = 1000
    #: Rounds of lending.
    epochs: Count = 6
    #: Independent runs.
    replicates: Count = 200
    #: The rise in score for each unit of log income (κ).
    feedback: Size = 1.0
    #: The standard deviation of the outcome's noise (σ).
    outcome_noise: Positive = 1.0
    #: The share of its capital that the bank may lend in a round.
    lend_fraction: Positive | None = None


@dataclass(frozen=True, kw_only=True)
class Shared:
    """The keys that a study inherits from the top of its file."""

    #: Fixes every random draw.
    seed: Whole = 0
    svm: Svm = field(default_factory=Svm)
    pleiss: PleissKeys = PleissKeys()
    nwp: NashSettings = field(default_factory=NashSettings)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keys that a study inherits from `study_defaults`."""

    #: Random splits into training and test rows.
    splits: Count = 3
    #: The share of test rows.
    test_share: Annotated[float, Meta(gt=0, le=0.9)] = 0.3
    #: How many times the paper's rule updates its weights (M).
    epochs: Whole = Settings.epochs
    #: The rule that the report is about, and that `rule.json` holds.
    method: Method = "nwp_optimal"
    #: Its rivals, besides the baseline.
    methods: Several[Rival] = tuple(_RIVALS)
    #: The score to train on `features`.
    model: Literal["logistic", "scorecard", "svm"] = "logistic"
    balance: Search = field(default_factory=Search)
    optimal: Objective = field(default_factory=Objective)
    limits: LimitKeys = field(default_factory=LimitKeys)
    #: How many times riskier than their scores say, in odds, the refused are: a range, or one
    #: number.
    refused_risk: float | tuple[float, ...] = astuple(RefusedRisk())
    #: The fewest rows for a group to be constrained (training rows) or judged (a split's test rows,
    #: or an audit's table).
    small_group: Size = Settings.small_group
    #: Bootstrap resamples for intervals.
    resamples: Annotated[int, Meta(ge=100)] = 1000
    frontier: Grid = Grid()
    simulation: Dynamics = Dynamics()


@dataclass(frozen=True, kw_only=True)
class Description(Options, Shared):
    """A study, with what each stage of the work takes from it."""

    #: A CSV, TSV, xlsx or Parquet file.
    table: File
    #: The encoding of text files, such as `cp1252`.
    encoding: str = Source.encoding
    #: The decimal mark, if in doubt.
    decimal: Literal[".", ","] | None = None
    #: The worksheet, if several have the columns.
    sheet: str | None = None
    #: A later period's file to test on, in place of random splits.
    test: File | None = None
    #: Its worksheet.
    test_sheet: str | None = None
    #: The column that identifies a case, in errors and random draws.
    id: str | None = None
    #: The column that identifies a person, whose rows then stay together.
    person: str | None = None
    #: The column of how many like cases a row stands for.
    count: str | None = None
    #: The column of sampling weights. Only their ratios matter.
    weight: str | None = None
    #: Derived columns, each a name and an expression.
    columns: dict[str, Expression] = field(default_factory=dict)
    #: Further codes for a missing value: `[unknown, -999]`, or by column `{bureau: [0]}`.
    missing: OneOrMore | dict[str, OneOrMore] = ()
    #: How dates are spelt: `{applied: "%d/%m/%Y"}`.
    dates: dict[str, str] = field(default_factory=dict)
    #: The rows to use: `age >= 18`.
    where: str | None = None
    decision: DecisionKeys | None = None
    outcome: OutcomeKeys | None = None
    #: The columns of groups to compare. Required without `estimated`.
    groups: Several[str] = ()
    #: For an audit alone, columns of each group's probability: `{race: {White: p_white, Black:
    #: p_black}}`.
    estimated: dict[str, Annotated[dict[str, str], Meta(min_length=1)]] = field(
        default_factory=dict
    )
    #: Which groups of several columns to compare.
    compare: Compare = Columns.compare
    #: Labels that mean an unknown group. Like blanks, they are shown, but are in no ratio or limit.
    unknown: OneOrMore = ()
    #: The group that the audit compares others with: `{race: White}`.
    reference: dict[str, Label] = field(default_factory=dict)
    #: Columns, such as the product, within which the audit also compares.
    within: Several[str] = ()
    #: Columns that may rightly bear on a decision, which the audit holds equal.
    controls: Several[str] = ()
    #: Numbers given to approved cases, such as the interest rate, to audit.
    terms: Several[str] = ()
    #: Columns to train the model on.
    features: Several[str] = ()
    #: Features or controls whose numbers are really categories.
    categorical: Several[str] = ()
    #: Which way a scorecard's points may move as a number rises: `{income: increasing, debt:
    #: decreasing, age: free}`. More points are better.
    monotone: dict[str, Direction] = field(default_factory=dict)
    score: ScoreKeys | None = None
    utilities: UtilityKeys | None = None
    #: How well off a person is, for the paper's rule. With `lending`, by default their income.
    standing: Expression | None = None
    #: Conditions for every approval, each under the words that a refused applicant reads.
    require: dict[str, Expression] = field(default_factory=dict)
    #: Named scenarios, each with the keys that it changes.
    what_if: Overrides = field(default_factory=dict)
    labels: Words = field(default_factory=Words)
    #: By column, the words for it in a refusal's reasons.
    reasons: dict[str, str] = field(default_factory=dict)
    #: The unit written before amounts: `EUR` or `$`.
    currency: str | None = None
    #: A file of new cases to decide.
    apply_to: File | None = None
    #: Its worksheet.
    apply_to_sheet: str | None = None

    def __post_init__(self) -> None:
        self._require_sound_audit()
        if not self.fits:
            return
        if not self.outcome:
            raise InputError("Rules are fitted on outcomes. Add `outcome`, or remove `utilities`.")
        RefusedRisk.of(self.refused_risk)
        if not (self.features or self.score):
            raise InputError("Give `features`, to train a model, or your own `score`, or both.")
        if self.features and self.score and self.method in BASELINES:
            raise InputError(
                f"`method: {self.method}` is your own score at its cut-off, and has no use for "
                "`features`. Remove them, or choose another method."
            )
        if self.monotone and not isinstance(self.learner, Scorecard):
            raise InputError(
                "`monotone` holds only a scorecard's inputs to a direction. Give `features` and "
                "`model: scorecard`, or remove it."
            )
        if self.limits.amount_per_case is not None and not self.valuation.lending:
            raise InputError(
                "`limits.amount_per_case` needs each case's amount. Give the study "
                "`utilities.lending`, or limit `grant_rate` instead."
            )
        if self.reasons:
            self._require_factors()

    def _require_sound_audit(self) -> None:
        if self.estimated and self.fits:
            raise InputError(
                "No rule is fitted to estimated groups. Remove `estimated`, or remove `utilities` "
                "for an audit alone."
            )
        if not (self.groups or self.estimated):
            others = "" if self.fits else ", or give their probabilities under `estimated`"
            raise InputError(f"`groups` is required. Name the column of the groups{others}.")
        asked = [key for key in ("within", "reference", "controls", "terms") if getattr(self, key)]
        if not (self.decision or self.score) and (asked or not self.fits):
            raise InputError(
                "An audit needs the recorded `decision`, or a `score`. "
                + (f"Add one, or remove `{asked[0]}`." if self.fits else "Add one.")
            )
        for keys in (("groups", "estimated"), ("controls", "terms")):
            first, second = (getattr(self, key) for key in keys)
            if both := [name for name in second if name_among(name, first)]:
                raise InputError(f"{both[0]!r} is in `{keys[0]}` and in `{keys[1]}`. Keep one.")
        if not self.fits and (stray := self._coded_features):
            raise InputError(f"`categorical` names {stray[0]!r}. Add it to `controls` too.")

    @property
    def _coded_features(self) -> tuple[str, ...]:
        controls = [name for name in self.controls if not name_among(name, self.features)]
        return tuple(name for name in self.categorical if not name_among(name, controls))

    def _require_factors(self) -> None:
        staked = self.sources[0].needs(self.valuation.wanted | self.requirements.wanted)
        known = [
            *self.used_columns.inputs,
            *self.groups,
            *sorted(staked - set(self.valuation.terms)),
        ]
        if stray := [name for name in self.reasons if not name_among(name, known)]:
            raise InputError(
                f"`reasons` names {stray[0]!r}, which is no input of the score, no column of the "
                f"utilities or of a requirement, and no group. {suggestion(stray[0], known)}"
            )

    @property
    def fits(self) -> bool:
        """Whether the study fits rules. If not, it is an audit alone."""
        return self.utilities is not None

    @property
    def files(self) -> dict[str, str]:
        """The user's files, by their keys."""
        given = {"table": self.table, "test": self.test, "apply_to": self.apply_to}
        return {key: str(Path(path).expanduser()) for key, path in given.items() if path}

    @property
    def sources(self) -> list[Source]:
        """The table, then any file to test on."""
        everywhere = () if isinstance(self.missing, dict) else _tupled(self.missing)
        by_column = self.missing.items() if isinstance(self.missing, dict) else ()
        missing = everywhere, {name: _tupled(labels) for name, labels in by_column}
        shared = Source("", self.encoding, self.decimal, None, *missing, self.columns, self.id)
        return [
            replace(shared, path=self.files[key], sheet=sheet, dates=self.dates)
            for key, sheet in (("table", self.sheet), ("test", self.test_sheet))
            if key in self.files
        ]

    @property
    def used_columns(self) -> Columns:
        outcome, score, decision = self.outcome, self.score, self.decision
        columns = Columns(
            Outcome(outcome.column, *map(_tupled, (outcome.good, outcome.bad)))
            if outcome
            else None,
            groups=self.groups,
            where=self.where,
            score=score.column if score else None,
            scale=Scale(score.kind or "margin", score.higher_is, score.cutoff) if score else None,
            accepted=score.accept if score else (),
            person=self.person,
            count=self.count,
            weight=self.weight,
            compare=self.compare,
            unknown=_tupled(self.unknown),
            parts=score.parts if score else (),
            reasons=score.reasons if score else (),
            decision=Decision(decision.column, _tupled(decision.granted), _tupled(decision.refused))
            if decision
            else None,
        )
        if not (self.features and score):
            return replace(columns, features=self.features, categorical=self._coded_features)
        unscored = replace(columns, score=None, scale=None, accepted=(), parts=(), reasons=())
        return replace(
            unscored, features=self.features, categorical=self._coded_features, champion=columns
        )

    @property
    def audit_columns(self) -> AuditColumns:
        return AuditColumns(
            self.within, self.reference, self.controls, self.categorical, self.terms, self.estimated
        )

    @property
    def valuation(self) -> StudyUtilities:
        if (given := self.utilities) is None:
            return StudyUtilities()
        person, institution = (vars(k) if k else {} for k in (given.subject, given.institution))
        return StudyUtilities(given.lending, person, institution, given.terms, self.standing)

    @property
    def requirements(self) -> Requirements:
        return Requirements(self.require)

    @property
    def priced(self) -> list[Limit]:
        """The limits that bear on the study's method."""
        return METHODS[self.method].priced(self.limits.numbers)

    @property
    def learner(self) -> Learner | None:
        """None for a study that has only its own score."""
        if not self.features:
            return None
        if self.model == "scorecard":
            return Scorecard(
                {name_among(k, self.features) or k: way for k, way in self.monotone.items()}
            )
        return self.svm.effective if self.model == "svm" else Logistic()

    @property
    def settings(self) -> Settings:
        fitting = self.nwp, self.epochs, self.balance, self.pleiss.cost
        limits, as_today = self.limits.numbers, self.limits.as_today
        return Settings(*fitting, self.optimal, limits, self.small_group, as_today=as_today)

    @property
    def compared(self) -> list[str]:
        """The methods that are set against the baseline: the rivals, and the study's own."""
        return [
            name for name in dict.fromkeys((*self.methods, self.method)) if name not in BASELINES
        ]

    @property
    def split_count(self) -> int:
        return 0 if not self.fits else 1 if self.test else self.splits

    @property
    def stages(self) -> dict[str, tuple[Any, ...]]:
        """What each stage of the work on the splits takes from the study, by the stage's rule."""
        source, *test = self.sources
        return {
            "read_cases": (source, self.used_columns, test[0] if test else None, self.fits),
            "value_cases": (self.valuation, self.requirements, RefusedRisk.of(self.refused_risk)),
            "draw_splits": (self.test_share, self.seed),
            "score_splits": (self.learner,),
            "try_methods": (self.compared, self.settings, self.seed),
        }

    @property
    def lacking(self) -> dict[str, str]:
        """Each result file that this study can't have, with what to do about it."""
        of_audit = {
            "audit.csv": (self.score or self.decision, "Add `decision` or `score` to the study."),
            "terms.csv": (self.terms, "Add `terms`, such as the interest rate, to the study."),
            "pairs.csv": (self.controls and self.groups, "It needs both `controls` and `groups`."),
        }
        lacks = {file: remedy for file, (has, remedy) in of_audit.items() if not has}
        if not self.fits:
            remedy = "It is an audit alone. To fit rules, add `utilities` and `outcome`."
            return lacks | {k: remedy for k in RESULTS if k not in (*of_audit, "report.html")}
        lends = self.valuation.lending
        loans = "Only loans have it. Give the study `utilities.lending`."
        card = isinstance(self.learner, Scorecard), "Give `features` and `model: scorecard`."
        screens = self.require or any(not limit.is_tested for limit in self.priced)
        needs = {
            "screen.csv": (screens, "Add `require` or `limits.max_risk` to the study."),
            "scorecard.csv": card,
            "scorecard.svg": card,
            "limits.csv": (self.priced, "Add `limits` to the study."),
            "options.csv": (self.priced, "Add `limits` to the study."),
            "what_if.csv": (self.what_if, "Add `what_if`, with a scenario, to the study."),
            "decisions.csv": (self.apply_to, "Add `apply_to`, a file of new cases, to the study."),
            "reasons.csv": (METHODS[self.method].ranks, "Its `method` does not rank cases."),
            "values.csv": (lends, loans),
            "simulation.csv": (lends, loans),
            "outlook.svg": (lends, loans),
            "rule.json": (self.learner != self.svm or self.svm.kernel != "rbf", RBF_REFUSAL),
        }
        return lacks | {file: remedy for file, (has, remedy) in needs.items() if not has}

    @property
    def results(self) -> list[str]:
        """The files of the study's folder."""
        return [file for file in RESULTS if file not in self.lacking]


def _tupled(labels: OneOrMore) -> tuple[Label, ...]:
    return labels if isinstance(labels, tuple) else (labels,)
