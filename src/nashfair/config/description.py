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
swaps.csv refused_risk.csv refused_risk.svg screen.csv report.html""".split()
#: The keys that ask for something of the rules, and so can't be used in an audit alone.
OF_RULES = """features categorical monotone test test_sheet standing require method limits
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
    #: The largest share of cases that any method may approve. This limit, `amount_per_case` and
    #: `bad_grant_share` can be `today`: what today's decisions came to on the training rows.
    grant_rate: float | Today | None = None  # type: ignore[assignment]
    #: The most that any method may lend for each applicant, approved or not.
    amount_per_case: float | Today | None = None  # type: ignore[assignment]
    #: The highest expected default rate: the share of approvals with a bad outcome.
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
    #: The column with each case's outcome. A blank means that it is not known. An audit needs none.
    column: str
    #: The label, or labels, of the good outcome.
    good: OneOrMore
    #: Those of the bad outcome. Needed only if there are several.
    bad: OneOrMore = ()


@dataclass(frozen=True)
class DecisionKeys:
    #: The column with each case's decision as it was recorded, which is then audited. Every rule
    #: is compared with these decisions.
    column: str
    #: The label, or labels, of an approval.
    granted: OneOrMore
    #: Those of a refusal. Needed only if there are more than two labels. Rows with any
    #: other, such as `withdrawn`, are then counted and left out.
    refused: OneOrMore = ()


@dataclass(frozen=True, kw_only=True)
class ScoreKeys:
    #: The column with your own score. Beside `features` it is today's, which the model challenges.
    column: str | None = None
    #: In place of `column`: columns that add up to your model's log odds, such as SHAP values.
    parts: Several[str] = ()
    #: Points or deciles are a `rank`. Log odds or a classifier's signed distance are a `margin`.
    #: Both are calibrated on the outcomes, while a `probability` is taken as given. `parts` are a
    #: margin, unless you say `probability` to take their sum as calibrated log odds.
    kind: Kind | None = None
    #: Whether a higher score means a better case or a worse one.
    higher_is: Literal["better", "worse"]
    #: Your threshold. A score equal to it counts as high: with `worse` and 5, 5 and up are refused.
    cutoff: float | None = None
    #: Scores that look like codes, such as a repeated 8888, but are real.
    accept: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.column) == bool(self.parts):
            raise InputError("Give either `column`, or the `parts` that add up to the log odds.")
        if self.column and not self.kind:
            raise InputError("Give the column's `kind`: probability, margin or rank.")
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
    #: `granted_good`, `granted_bad`, `refused_good` and `refused_bad`: what each is worth to the
    #: person, as a positive number or an expression.
    #: With no `utilities`, a study is an audit alone.
    subject: CellKeys | None = None
    #: The same four for the institution.
    institution: CellKeys | None = None
    #: Named expressions, for use inside the others.
    terms: dict[str, Expression] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if {bool(self.subject), bool(self.institution)} != {not self.lending}:
            raise InputError("Give either `lending`, or both `subject` and `institution`.")


@dataclass(frozen=True)
class PleissKeys:
    #: The error rate that calibrated equalized odds equalises between groups.
    cost: Cost = Settings.cost


@dataclass(frozen=True)
class Grid:
    #: The values of the institution's weight (w_inst) to try.
    institution_weights: Several[PositiveShare] = (0.05, 0.2, 0.35, 0.5, 0.75, 1)
    #: The values of `nwp.strength` (λ) to try.
    strengths: Several[Share] = (0.25, 0.5, 1)


@dataclass(frozen=True)
class Dynamics:
    #: The number of people in each run of the simulation.
    population: Annotated[int, Meta(ge=2)] = 1000
    #: Rounds of lending.
    epochs: Count = 6
    #: Independent runs.
    replicates: Count = 200
    #: How much a rise in income raises a person's score, for each unit of log income (κ).
    feedback: Size = 1.0
    #: How loosely the outcome follows the score: the standard deviation of the noise (σ).
    outcome_noise: Positive = 1.0
    #: The most that the bank lends in a round, as a share of its capital.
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

    #: How many times the rows are split at random into training and test rows.
    splits: Count = 3
    #: The share of rows that are test rows.
    test_share: Annotated[float, Meta(gt=0, le=0.9)] = 0.3
    #: How many times the paper's rule updates its weights on the training rows (M).
    epochs: Whole = Settings.epochs
    #: The rule that the report is about, that `rule.json` holds, and that decides `apply_to`.
    method: Method = "nwp_optimal"
    #: The rivals that it is compared with, besides the baseline.
    methods: Several[Rival] = tuple(_RIVALS)
    #: The kind of score to train on `features`.
    model: Literal["logistic", "scorecard", "svm"] = "logistic"
    balance: Search = field(default_factory=Search)
    optimal: Objective = field(default_factory=Objective)
    limits: LimitKeys = field(default_factory=LimitKeys)
    #: How many times riskier than their scores say, in odds, the refused cases with no outcome are:
    #: a lowest and a highest value, or one number. 1 trusts the score.
    refused_risk: float | tuple[float, ...] = astuple(RefusedRisk())
    #: The fewest rows that a group needs: training rows for a limit to apply to it, and a split's
    #: test rows, or in an audit the table's rows, for its rates to be judged.
    small_group: Size = Settings.small_group
    #: Bootstrap resamples behind the report's intervals.
    resamples: Annotated[int, Meta(ge=100)] = 1000
    frontier: Grid = Grid()
    simulation: Dynamics = Dynamics()


@dataclass(frozen=True, kw_only=True)
class Description(Options, Shared):
    """A study, with what each stage of the work takes from it."""

    #: A CSV, TSV, xlsx or Parquet file, relative to the folder that you run in.
    table: File
    #: The encoding of text files, if not UTF-8: `cp1252`, say.
    encoding: str = Source.encoding
    #: The decimal mark. Needed only if the file leaves it in doubt.
    decimal: Literal[".", ","] | None = None
    #: The worksheet. Needed only if several have the study's columns.
    sheet: str | None = None
    #: A later period's file to test the rules on, in place of random splits.
    test: File | None = None
    #: Its worksheet, if several have the columns.
    test_sheet: str | None = None
    #: The column that identifies a case. Error messages show it, and it seeds random tie-breaks.
    id: str | None = None
    #: The column that says whose case a row is, if a person can have several. Their rows then stay
    #: together in splits and resamples.
    person: str | None = None
    #: The column that says how many like cases a row stands for. It is like repeating the row.
    count: str | None = None
    #: The column of sampling weights, as in a survey or an undersampled table. They enter every fit
    #: and estimate, and only their ratios matter.
    weight: str | None = None
    #: Derived columns, of numbers or of text. Each can be used wherever a column can.
    columns: dict[str, Expression] = field(default_factory=dict)
    #: Further words or codes that mean a missing value: `[unknown, -999]` for all columns, or
    #: `{bureau: [0]}` by column.
    missing: OneOrMore | dict[str, OneOrMore] = ()
    #: By column, how dates are spelt: `{applied: "%d/%m/%Y"}`. ISO dates and typed cells need none.
    dates: dict[str, str] = field(default_factory=dict)
    #: Use only the rows that meet this condition: `age >= 18`.
    where: str | None = None
    decision: DecisionKeys | None = None
    outcome: OutcomeKeys | None = None
    #: The column, or columns, of the groups to compare.
    groups: Several[str]
    #: With several columns, what is compared: their `intersections`, the groups of `each` column
    #: among themselves, or `both`. It holds for the limits and for every table by group.
    compare: Compare = Columns.compare
    #: Labels of a group that mean "not known". Like a blank, they are counted and shown, but are in
    #: no ratio, gap or limit.
    unknown: OneOrMore = ()
    #: By column, the group that the audit compares the others with: `{race: White}`. By default it
    #: is the one with the highest rate.
    reference: dict[str, Label] = field(default_factory=dict)
    #: Columns such as the product or the department. The audit also compares like with like, among
    #: the cases that share their labels.
    within: Several[str] = ()
    #: Columns to train the model on.
    features: Several[str] = ()
    #: The features whose numbers are really categories, such as a branch number.
    categorical: Several[str] = ()
    #: For `model: scorecard`, the way that a number's points may move as it rises, such as
    #: `{income: increasing, debt: decreasing, age: free}`. More points mean a likelier good
    #: outcome. By default they move only the way of its rank correlation with the outcome.
    monotone: dict[str, Direction] = field(default_factory=dict)
    score: ScoreKeys | None = None
    utilities: UtilityKeys | None = None
    #: How well off a person is, such as their income. The paper's rule gives more weight to those
    #: with less. With `lending`, it is that income unless you set it.
    standing: Expression | None = None
    #: Conditions that every approved case must meet, each under the words that an applicant who
    #: fails it reads: `{Too short a time in work: seniority >= 1}`.
    require: dict[str, Expression] = field(default_factory=dict)
    #: Named scenarios, each with the keys of this study that it changes.
    what_if: Overrides = field(default_factory=dict)
    labels: Words = field(default_factory=Words)
    #: By column, the words that a refused person reads as a reason, in place of its name.
    reasons: dict[str, str] = field(default_factory=dict)
    #: The unit of the amounts, as the report writes it before them: `EUR` or `$`.
    currency: str | None = None
    #: A file of new cases to decide.
    apply_to: File | None = None
    #: Its worksheet, if several have the columns.
    apply_to_sheet: str | None = None

    def __post_init__(self) -> None:
        if not (self.decision or self.score) and (self.within or self.reference or not self.fits):
            raise InputError(
                "An audit needs the recorded `decision`, or a `score`. "
                + ("Add one, or remove `within` and `reference`." if self.fits else "Add one.")
            )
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

    def _require_factors(self) -> None:
        staked = self.sources[0].needs(self.valuation.wanted)
        known = [
            *self.used_columns.inputs,
            *self.groups,
            *sorted(staked - set(self.valuation.terms)),
        ]
        if stray := [name for name in self.reasons if not name_among(name, known)]:
            raise InputError(
                f"`reasons` names {stray[0]!r}, which is no input of the score, no column of the "
                f"utilities and no group. {suggestion(stray[0], known)}"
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
            decision=Decision(decision.column, _tupled(decision.granted), _tupled(decision.refused))
            if decision
            else None,
        )
        if not (self.features and score):
            return replace(columns, features=self.features, categorical=self.categorical)
        unscored = replace(columns, score=None, scale=None, accepted=(), parts=())
        return replace(
            unscored, features=self.features, categorical=self.categorical, champion=columns
        )

    @property
    def audit_columns(self) -> AuditColumns:
        return AuditColumns(self.within, self.reference)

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
        if not self.fits:
            remedy = "It is an audit alone. To fit rules, add `utilities` and `outcome`."
            return {file: remedy for file in RESULTS if file not in ("audit.csv", "report.html")}
        lends = self.valuation.lending
        loans = "Only loans have it. Give the study `utilities.lending`."
        card = isinstance(self.learner, Scorecard), "Give `features` and `model: scorecard`."
        screens = self.require or any(not limit.is_tested for limit in self.priced)
        needs = {
            "screen.csv": (screens, "Add `require` or `limits.max_risk` to the study."),
            "scorecard.csv": card,
            "scorecard.svg": card,
            "audit.csv": (self.score or self.decision, "Add `decision` or `score` to the study."),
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
        return {file: remedy for file, (has, remedy) in needs.items() if not has}

    @property
    def results(self) -> list[str]:
        """The files of the study's folder."""
        return [file for file in RESULTS if file not in self.lacking]


def _tupled(labels: OneOrMore) -> tuple[Label, ...]:
    return labels if isinstance(labels, tuple) else (labels,)
