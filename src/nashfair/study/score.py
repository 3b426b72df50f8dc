"""How good each of a study's scores is on the test rows."""

from collections import defaultdict
from collections.abc import Sequence

from nashfair.measures.ranking import Forecast, Quality
from nashfair.study.splits import Split
from nashfair.study.trials import Splits, Trial


def qualities(splits: Splits, trials: Sequence[Trial]) -> dict[str, Quality]:
    """By name, each score that every split has."""
    methods = [name for name in trials[0].rules if all(name in each.rules for each in trials)]
    by_name = defaultdict[str, Quality](lambda: Quality(splits.cases))
    for split, trial in zip(splits, trials, strict=True):
        for name, forecast in _forecasts(split, trial, methods).items():
            by_name[name].add(split.sample, forecast)
    return dict(by_name)


def _forecasts(split: Split, trial: Trial, methods: Sequence[str]) -> dict[str, Forecast]:
    """They are set against known outcomes, so they make no allowance for the refused."""
    batch, name = split.testing, "today" if split.cases.columns.scale else "model"
    scores = {"today": batch.by_todays_score} if split.scored.champion else {}
    forecasts = {
        name: Forecast(split.as_fitted(each.probability), each.oriented)
        for name, each in (scores | {name: batch}).items()
    }
    for method in methods:
        if (rule := trial.rules[method]).blind:
            probability = split.as_fitted(rule.probability(batch))
            forecasts[method] = Forecast(probability, probability)
    return forecasts
