"""What a reader must know before trusting a study's numbers."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from nashfair.arrays import median, take_any
from nashfair.errors import counted, listing
from nashfair.measures.hiding import left_out
from nashfair.measures.record import EVERYONE
from nashfair.messages import Message, caution, warning
from nashfair.report.words import Words
from nashfair.rules.lots import Keys, hashed, joined
from nashfair.scores.scale import logit
from nashfair.study.splits import Split
from nashfair.study.summary import Judgement
from nashfair.study.trials import Splits, Trial, shortfalls
from nashfair.welfare.lending import loans_of

#: A break-even is far from the cut-off if their odds differ by more than this factor.
_FAR = 2
#: A probability is suspect if its mean misses the rate of good outcomes by more than this.
_MISCALIBRATED = 0.1
#: Few honest classifiers remove so large a share of the errors of always guessing the majority.
_TOO_GOOD = 0.9
#: A rule that refuses, or grants, a smaller share than this hardly decides anything.
_RARELY = 0.05
#: From this |ε| on, only a strength of 1 can overrule the classifier in practice.
_CERTAIN = 0.99
#: This share of the rows is many, and repeats are no chance if so many times as common as that.
_MANY, _BEYOND_CHANCE = 0.1, 10
#: A method is said to approach parity if it closes this share of the baseline's gap.
_CLOSER = 0.25
#: It grants nearly everyone if it refuses under this share, and under half the baseline's.
_FEW = 0.1


def messages(splits: Splits, trials: Sequence[Trial], words: Words) -> Iterator[Message]:
    """On the table, which is judged on the first split, and then on the methods."""
    first = splits.first
    if not splits.gini.low > 0:
        yield warning(
            f"On the test rows, the score ranks cases no better than chance: its Gini coefficient "
            f"is {splits.gini}. No rule on it can be recommended. Check the score, or give more "
            "rows or better features."
            + f" Only the {words.is_granted} have outcomes, and any score ranks worse among them."
            * first.record.selective
        )
    if sentence := one_sided(first, trials[0], words):
        yield warning(sentence)
    yield from _outcomes(first, trials[0], words)
    yield from (*first.cases.messages, *(m for m in first.valued.messages if m.level != "note"))
    yield from map(warning, (*_score(first), *_groups(first), *_repeats(first)))
    yield from map(caution, _operating_point(first, trials[0], words))
    yield from left_out(max(trial.left_out for trial in trials))
    yield from shortfalls(trials)


def one_sided(split: Split, trial: Trial, words: Words) -> str | None:
    """If the baseline grants nearly all cases or nearly none, a sentence with the remedy."""
    rule, applicants = trial.rules[split.baseline], split.training.applicants.by_todays_score
    if split.cases.columns.decision:
        return None
    mean = partial(np.average, weights=split.training.sample_weight)
    rate, own = mean(rule.chance(split.training.applicants)), mean(applicants.epsilon >= 0)
    # In a book of grants that is no fault of the baseline, and `_outcomes` names the cause.
    if split.record.selective or (own >= _RARELY and rate <= 1 - _RARELY):
        return None
    if split.cases.by_todays_score.columns.scale is not None:
        remedy = "Check `score.cutoff` and `score.higher_is`"
    else:
        remedy = "That happens if one outcome is rare or the features say little. "
        remedy += (
            "Set `svm: {class_weight: balanced}`, or give" if split.baseline == "svm" else "Give"
        )
        remedy += " your own `score` with its `cutoff`"
    if rate > 0.5:
        remedy += f", or say what share you can {words.grant} with `limits: {{grant_rate: 0.3}}`"
    return (
        f"Today's rule would {words.grant} nearly {'all cases' if rate > 0.5 else 'no case'} "
        f"({rate:.1%}), so it is a poor yardstick and its error rates say little about fairness. "
        f"{remedy}."
    )


def _outcomes(split: Split, trial: Trial, words: Words) -> Iterator[Message]:
    cases, scale = split.cases, split.cases.by_todays_score.columns.scale
    refused = np.average(split.batch.by_todays_score.epsilon < 0, weights=cases.weight)
    if split.record.selective:
        yield caution(
            "Error rates can't be measured: next to no outcome is known for cases that were "
            f"{words.is_refused}. On the other rows every case is {words.is_granted}, good or bad, "
            "in every group, which looks perfectly fair and says nothing. NWP runs without its "
            "fairness step, and the best rules take the score's probabilities as given."
        )
    elif scale and refused < _RARELY and not cases.columns.decision:
        yield warning(
            f"Under your rule only {refused:.1%} of the cases are {words.is_refused}. If the "
            f"table holds only {words.is_granted} cases and these are overrides, its error rates "
            "say nothing about fairness."
        )
    if (unseen := int(split.unseen.sum())) and not cases.columns.decision:
        today = np.average(trial.granted[split.baseline], weights=split.sample.weight)
        yield warning(
            f"No outcome is known for {counted(unseen, 'row')} of {len(cases):,}"
            + (
                f", which are taken to have been {words.is_refused}. Today's figures are not "
                f"those decisions, but a cut-off that would {words.grant} {today:.0%}. "
                if scale is None or scale.cutoff is None
                else f" that your cut-off would {words.refuse}. "
            )
            + "Give the study `decision`, the column of what was really decided, so that the rule "
            "is compared with that and can be tested in a pilot."
        )
    if pending := int((~cases.has_outcome & ~split.unseen).sum()):
        source = "the score" + ", fitted to the known outcomes" * (not split.record.selective)
        yield warning(
            f"No outcome is known for {counted(pending, 'row')} of {len(cases):,} that today "
            f"would {words.grant}. In gains and totals, such a row counts by its probability under "
            f"{source}. Error rates leave these rows out."
        )


def _score(split: Split) -> Iterator[str]:
    good, batch = split.training.good, split.training.batch
    granted, scale = batch.epsilon >= 0, split.cases.by_todays_score.columns.scale
    mean = partial(np.average, weights=(weight := split.training.batch_weight))
    too_good = mean(granted != good) < (1 - _TOO_GOOD) * min(mean(good), 1 - mean(good))
    if split.cases.columns.features and too_good:
        yield (
            f"The model is right on {mean(granted == good):.1%} of the training rows. Check that "
            "no feature gives the outcome away."
        )
    if scale is None:
        return
    batch, scored = batch.by_todays_score, split.scored.champion or split.scored
    rank = pd.Series(scored.score[split.train]).rank().to_numpy()
    if not np.ptp(rank):
        yield "The score has one value, so it can't tell cases apart. Check `score`."
        return
    of_good, of_bad = (np.average(rank[k], weights=take_any(weight, k)) for k in (good, ~good))
    if (of_good > of_bad) != (scale.higher_is == "better"):
        yield "Good outcomes have the worse scores. Check `score.higher_is` and `outcome.good`."
    if scale.kind == "margin" and median(np.abs(batch.epsilon), weight) > _CERTAIN:
        yield (
            "Most margins are so far from the cut-off that NWP takes your rule for certain and "
            "seldom overrules it. If the score is in points, use `kind: rank`."
        )
    if abs((expected := mean(split.as_fitted(batch.probability))) - mean(good)) > _MISCALIBRATED:
        yield (
            f"Your score expects {expected:.0%} good outcomes and the table has "
            f"{mean(good):.0%}. If the table was undersampled, keeping only some rows of one "
            "outcome, the score may be right and the table's results are not those of real cases: "
            "under `weight`, name a column with how many real cases each row stands for. If not, "
            "`kind: rank` would calibrate the score."
        )


def _operating_point(split: Split, trial: Trial, words: Words) -> Iterator[str]:
    rule, batch = trial.rules.get("nwp"), split.training.batch
    if rule is None or trial.settings.nash.reading == "deltas":
        return
    favoured = batch.epsilon >= 0
    break_even = rule.explain(batch, favoured, favoured)["break_even"]
    weight, found = split.training.batch_weight, ~np.isnan(break_even)
    if np.average(found, weights=weight) < 0.5:
        yield (
            "In most cases these utilities favour the same decision whatever the outcome, so "
            "there is no break-even probability. Check the cells."
        )
        return
    usual = float(median(break_even[found], take_any(weight, found)))
    cutoff = split.training.boundary
    if np.ptp(logit(np.array([usual, cutoff]))) > np.log(_FAR):
        yield (
            f"The utilities are far from the cut-off: they break even at a {usual:.0%} chance of "
            f"a good outcome (the median), and today's cut-off is at {cutoff:.0%}. By them "
            f"{'more' if usual < cutoff else 'fewer'} would be {words.is_granted} across the "
            f"board, so also compare the methods when as many are {words.is_granted} as today."
        )


def _groups(split: Split) -> Iterator[str]:
    for name, groups, _, unknown in split.cases.attributes:
        if len(known := list(compress(groups, ~unknown))) < 2:
            found = f"only one group, {listing(known)}" if known else "no known group"
            yield f"Under {name!r} there is {found}, so there is no gap to measure."


def _repeats(split: Split) -> Iterator[str]:
    """Rows of a few coarse columns agree by chance, which shuffling each column measures."""
    cases, loans, rng = split.cases, loans_of(split.valued.stakes), np.random.default_rng(0)
    if cases.person is not None or cases.columns.count:
        return
    inputs = (hash_pandas_object(each, index=False) for _, each in cases.inputs.items())
    keys: list[Keys] = [np.asarray(each) for each in inputs]
    keys += map(hashed, [cases.groups.codes, *((loans.amount, loans.income) if loans else ())])

    def repeated(columns: Iterable[Keys]) -> float:
        return pd.Series(joined(columns)).duplicated(keep=False).mean()

    seen = repeated(keys)
    if seen >= _MANY and seen > _BEYOND_CHANCE * repeated(map(rng.permutation, keys)):
        yield (
            f"{seen:.0%} of the rows agree with another in every column that the rules use. If a "
            "person has several rows, the intervals are too narrow: name the column that says "
            "whose they are under `person`."
        )


def levelling(judgement: Judgement, words: Words) -> Iterator[tuple[str, str]]:
    """Each method that nears parity in a way that helps no one, with the rest of a sentence."""
    summary, intervals, baseline = judgement.summary, judgement.intervals, judgement.baseline
    for attribute, own in intervals.groupby("attribute"):
        rates = own[own["metric"] == "selection_rate"].set_index(["method", "group"])
        before = rates["estimate"][baseline]
        ratios = own[own["metric"] == "impact_ratio"].set_index(["method", "group"])
        judged = before[ratios["ci_low"][baseline].notna()].drop(EVERYONE, errors="ignore")
        everyone = own[own["group"] == EVERYONE].set_index(["metric", "method"])["estimate"]
        gaps = {
            "the impact ratio's shortfall": 1 - everyone["impact_ratio"],
            "the error gap": everyone["fpr_gap"].combine(everyone["fnr_gap"], np.fmax),
        }
        for method in summary.index[1:] if len(judged) > 1 else ():
            closer = [
                f"narrows {what} by “{attribute}” from {100 * each[baseline]:.0f} to "
                f"{100 * each[method]:.0f} points"
                for what, each in gaps.items()
                if each[method] < (1 - _CLOSER) * each[baseline]
            ]
            how = _unhelpful(rates.xs(method), before, judged.idxmax(), judged.idxmin(), words)
            if closer and how:
                yield method, f"{closer[0]}, but only {how}."


def _unhelpful(own: Any, before: Any, top: object, bottom: object, words: Words) -> str | None:
    """`own` has a method's grant rates by group, and `before` the baseline's."""
    granted = own["estimate"]
    if 1 - granted[EVERYONE] < min(_FEW, (1 - before[EVERYONE]) / 2):
        return (
            f"because nearly everyone is {words.is_granted}: {granted[EVERYONE]:.1%}, against "
            f"{before[EVERYONE]:.1%} today"
        )
    if own["change_high"][top] < 0 and -own["change"][top] > own["change"][bottom]:
        return (
            f"by levelling down: the share {words.is_granted} falls from {before[top]:.1%} to "
            f"{granted[top]:.1%} for “{top}”, and goes from {before[bottom]:.1%} to "
            f"{granted[bottom]:.1%} for “{bottom}”"
        )
    return None
