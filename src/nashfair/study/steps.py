"""Each step of a study, from reading its cases to its result tables."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from nashfair.cases.cases import Valued, read_cases, value_cases
from nashfair.cases.comparisons import Comparisons, read_comparisons
from nashfair.cases.record import Cases
from nashfair.config.loading import DEFAULT
from nashfair.deploy.cap import Cap
from nashfair.deploy.frozen import Decided, FrozenRule
from nashfair.measures.ranking import Quality
from nashfair.report.amounts import CASES
from nashfair.report.audit import Audited
from nashfair.report.findings import Loss, Option
from nashfair.rules.methods import METHODS
from nashfair.rules.settings import Settings
from nashfair.scores.scorecard import ScorecardMargin
from nashfair.study import audit, frontier, limits, score, screening, simulation, swaps, values
from nashfair.study.drawing import Scored, held_out, score_split
from nashfair.study.options import Tried, judge_options, try_options
from nashfair.study.splits import Split
from nashfair.study.summary import Judgement, judge
from nashfair.study.trials import Splits, Trial, metrics_table, try_methods
from nashfair.study.work import Step, Work, step

#: The step that makes each result table, by its file's name.
_TABLES: dict[str, Step[[], pd.DataFrame]] = {}


def table(work: Work, file: str) -> pd.DataFrame:
    """Each use gets a copy, so that changing it changes no report."""
    work.require(file)
    return _TABLES[file](work).copy(deep=False)


def _result(function: Callable[[Work], pd.DataFrame]) -> Step[[], pd.DataFrame]:
    return _TABLES.setdefault(function.__name__.replace("_csv", ".csv"), step()(function))


def read(work: Work) -> Work:
    """Read all that the study needs of its table, so that a fault in it shows at once."""
    comparisons(work)
    if work.keys.fits:
        valued(work)
    return work


@step("read_cases")
def cases(work: Work) -> Cases:
    return read_cases(*work.keys.stages["read_cases"], work.sources.reader(work.keys))  # type: ignore[call-arg]


@step()
def comparisons(work: Work) -> Comparisons:
    return read_comparisons(cases(work), work.keys.audit_columns, work.sources.reader(work.keys))


@step("read_cases", "value_cases")
def valued(work: Work) -> Valued:
    given = work.keys.stages["value_cases"]
    return value_cases(cases(work), *given, work.sources.reader(work.keys))  # type: ignore[call-arg]


@step("read_cases", "draw_splits", "score_splits")
def scored(work: Work, number: int) -> Scored:
    test = held_out(cases(work), number, work.keys.test_share, work.keys.seed)
    return score_split(cases(work), number, test, work.keys.learner)


@step("read_cases", "score_splits")
def final_scores(work: Work) -> Scored:
    """Those that the rule is fitted on."""
    if cases(work).later:
        return scored(work, 0)
    return score_split(cases(work), 0, np.zeros(len(cases(work)), dtype=bool), work.keys.learner)


def _split(work: Work, scores: Scored) -> Split:
    return Split(cases(work), scores, valued(work))


@step(local=True)
def splits(work: Work) -> Splits:
    keys, scores = work.keys, [scored(work, number) for number in range(work.keys.split_count)]
    return Splits(cases(work), valued(work), scores, keys.seed, keys.resamples, keys.small_group)


@step()
def settled(work: Work) -> Settings:
    """With the first split's number for each limit that is to be as today."""
    settings = work.keys.settings
    return splits(work).first.settled(settings) if settings.as_today else settings


@step()
def trial(work: Work, number: int) -> Trial:
    split = _split(work, scored(work, number))
    return try_methods(split, work.keys.compared, work.keys.settings, work.keys.seed)


def trials(work: Work) -> list[Trial]:
    return [trial(work, number) for number in range(work.keys.split_count)]


@step()
def judgement(work: Work) -> Judgement:
    return judge(splits(work), trials(work), splits(work).first.named(work.keys.method))


@step()
def fitted(work: Work) -> tuple[FrozenRule, pd.DataFrame]:
    """The rule, with how often it gives each reason."""
    keys, split = work.keys, _split(work, final_scores(work))
    frozen = split.frozen(keys.method, keys.settings, keys.seed)
    table = split.cases.rows_in(
        work.sources.reader(keys)(frozen.reader.source, frozen.reader.wanted)
    )
    frozen = replace(
        frozen.profiled(split.cases, table), words=vars(keys.labels), currency=keys.currency
    )
    if "reasons.csv" in keys.lacking:
        return frozen, pd.DataFrame()
    return frozen.explained(table, split.training.weights, keys.reasons)


def rule(work: Work) -> FrozenRule:
    return fitted(work)[0].with_statuses(judgement(work).statuses[judgement(work).method])


@step()
def decided(work: Work) -> Decided:
    return rule(work).decided(work.sources.new_cases(work.keys, rule(work).reader), Cap())


@step()
def audited(work: Work) -> Audited:
    split = _split(work, final_scores(work)) if work.keys.fits and work.keys.score else None
    return audit.audited(cases(work).by_todays_score, comparisons(work), work.keys, split)


@step()
def losses(work: Work) -> list[Loss]:
    return list(limits.losses(splits(work), trials(work), judgement(work)))


@step()
def at_equal_rates(work: Work) -> pd.DataFrame:
    [rows] = splits(work).intervals([each.granted_at_equal_rate for each in trials(work)]).values()
    return rows


@step()
def values_tables(work: Work) -> list[pd.DataFrame]:
    return values.values_tables(splits(work), trials(work))


@step()
def screened(work: Work) -> tuple[pd.DataFrame, float]:
    """screen.csv, and the share of the rule's approvals that are expected to lose money."""
    split, own = _split(work, final_scores(work)), fitted(work)[0].rule
    return screening.screen_table(split, own), screening.losing_share(split, own)


@step()
def score_tables(work: Work) -> tuple[pd.DataFrame, ...]:
    scores, least = score.qualities(splits(work), trials(work)), work.keys.small_group
    return tuple(
        _stacked("score", {name: table(quality, least) for name, quality in scores.items()})
        for table in (Quality.figures, Quality.tenths)
    )


@step()
def tried(work: Work, number: int) -> Tried:
    split = _split(work, scored(work, number))
    return try_options(split, work.keys.method, settled(work), work.keys.seed)


@step()
def options(work: Work) -> tuple[pd.DataFrame, list[Option]]:
    each = [tried(work, number) for number in range(work.keys.split_count)]
    return judge_options(splits(work), trials(work), judgement(work), each)


@step()
def scenario(work: Work, name: str) -> pd.DataFrame:
    return table(read(work.varied(work.entry.scenarios[name], work.sources)), "summary.csv")


@_result
def summary_csv(work: Work) -> pd.DataFrame:
    """A row for each method, with the verdict on the study's own."""
    return judgement(work).summary.reset_index()


@_result
def metrics_csv(work: Work) -> pd.DataFrame:
    """Rates, welfare and money, by split, method and group."""
    return metrics_table(trials(work))


@_result
def intervals_csv(work: Work) -> pd.DataFrame:
    """The metrics over all splits, with 95% intervals and the change from the baseline."""
    return _stacked("grant_rate", {"own": judgement(work).intervals, "equal": at_equal_rates(work)})


@_result
def limits_csv(work: Work) -> pd.DataFrame:
    """How each limit comes out on the test rows, and what it costs."""
    method, asked = judgement(work).method, settled(work).limits
    batch = asked.cases or (len(decided(work).table) if work.keys.apply_to else CASES)
    costs = limits.costs(splits(work), trials(work), method, batch)
    return limits.limits_table(METHODS[method].priced(asked), judgement(work), costs)


@_result
def options_csv(work: Work) -> pd.DataFrame:
    """The summary of the study's method with each limit at neighbouring values."""
    return options(work)[0]


@_result
def frontier_csv(work: Work) -> pd.DataFrame:
    """The best rule, NWP and the plain cut-off over their settings."""
    return frontier.frontier_table(splits(work), trials(work), work.keys.frontier)


@_result
def values_csv(work: Work) -> pd.DataFrame:
    """Each method's change in welfare if `gain` or `harm` is wrong."""
    return values_tables(work)[0]


@_result
def swaps_csv(work: Work) -> pd.DataFrame:
    """The cases that today and the study's method decide alike and differently, and how they do."""
    return swaps.swaps_table(splits(work), trials(work), judgement(work).method)


@_result
def refused_risk_csv(work: Work) -> pd.DataFrame:
    """The change in the institution's gain, by how much riskier the refused are than they look."""
    return judgement(work).by_refused_risk


@_result
def screen_csv(work: Work) -> pd.DataFrame:
    """How many cases of each group fail each requirement, `max_risk` or affordability."""
    return screened(work)[0]


@_result
def simulation_csv(work: Work) -> pd.DataFrame:
    """The effects over time."""
    runs = work.keys.simulation, work.keys.seed
    return simulation.simulation_table(splits(work).first, trial(work, 0), *runs)


@_result
def what_if_csv(work: Work) -> pd.DataFrame:
    """The summary under each scenario."""
    scenarios = {name: scenario(work, name) for name in work.entry.scenarios}
    return _stacked("scenario", {DEFAULT: summary_csv(work), **scenarios})


@_result
def audit_csv(work: Work) -> pd.DataFrame:
    """How the recorded decisions, and your score at its cut-off, treat each group."""
    return audited(work).table


@_result
def terms_csv(work: Work) -> pd.DataFrame:
    """How the terms of approved cases differ between groups, before and after the controls."""
    return audited(work).terms


@_result
def pairs_csv(work: Work) -> pd.DataFrame:
    """Refused members of each group, each beside a like approval in the reference group."""
    return audited(work).pairs


@_result
def score_csv(work: Work) -> pd.DataFrame:
    """How well each score ranks and predicts the test rows' outcomes, for everyone and by group."""
    return score_tables(work)[0]


@_result
def tenths_csv(work: Work) -> pd.DataFrame:
    """The predicted and the observed share of bad outcomes in each tenth of each score."""
    return score_tables(work)[1]


@_result
def scorecard_csv(work: Work) -> pd.DataFrame:
    """The points of each input, in the score that the rule is fitted on."""
    return cast(ScorecardMargin, final_scores(work).scorer.model).table()


@_result
def decisions_csv(work: Work) -> pd.DataFrame:
    """The cases of `apply_to`, each with its decision."""
    return decided(work).table


@_result
def reasons_csv(work: Work) -> pd.DataFrame:
    """How often each factor is a reason for a refusal, on the rows of the rule's fit."""
    return fitted(work)[1]


def _stacked(column: str, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=[column]).reset_index(level=0).reset_index(drop=True)
