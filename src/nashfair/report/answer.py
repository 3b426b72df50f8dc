"""The rest of the first screen: what today is, the group, and the values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nashfair.display.rendering import number, percent
from nashfair.measures.record import CUTOFF
from nashfair.report.amounts import Total
from nashfair.report.findings import Findings, Span
from nashfair.report.swaps import assumption
from nashfair.report.words import Words, capital, joined, quoted
from nashfair.rules.methods import BLIND, METHODS

#: An input is turned down if it keeps under this share of its points.
_TURNED_DOWN = 0.9
#: A share of random decisions from which a reader must be told.
_MANY_AT_RANDOM = 0.05

_MODELS = {"svm": "an SVM", "logistic": "a logistic regression", "scorecard": "a scorecard"}
TERMS = {
    "interest": "{institution} earns {} of a repaid loan",
    "loss": "{institution} loses {} of a loan that defaults",
    "gain": "a borrower gains {} of a repaid loan",
    "harm": "a borrower loses {} of a loan that defaults",
}


def meaning(findings: Findings, method: str) -> str:
    """What a method is, in a phrase."""
    setting, config, words = findings.setting, findings.config, findings.setting.words
    if method not in (setting.baseline, CUTOFF):
        cost = number(findings.boundary / max(1 - findings.boundary, 1e-9), digits=2)
        about = METHODS[method].about
        return about.format(
            cost=cost,
            granted=words.is_granted,
            refused=words.is_refused,
            institution=words.institution,
        )
    if method == setting.baseline and setting.recorded:
        return "the decisions that your table records"
    score = "your score"
    if "score" not in config:
        score = "a stand-in for your own rule: " * (not setting.recorded)
        score += f"{_MODELS[config['model']]} trained on your table"
    checks = ["fail a requirement"] * bool(config.get("require"))
    if (most := findings.result.limits.max_risk) is not None:
        checks.append(f"have a risk above {100 * most:g}%")
    screened = f", less those who {' or '.join(checks)}" * bool(checks)
    if setting.recorded:
        return f"{score}, at its cut-off, tightened to fit any budget{screened}"
    if (tightened := findings.tightened) is None:
        return f"{score}, at its own cut-off"
    own = f"it would {words.grant} {percent(tightened.own, 0)}"
    if not tightened.by_budget:
        return f"{score}, at its own cut-off{screened} (with those, {own})"
    alone = "at its own cut-off alone" if checks else "at its own"
    return f"{score}, with the cut-off tightened to fit the budget{screened} ({alone} {own})"


def at_random(findings: Findings, method: str) -> str:
    share = findings.summary[method]["lot_share"]
    return f"It decides {percent(share, 0)} of cases at random." * (share >= _MANY_AT_RANDOM)


class Reading(NamedTuple):
    """Whether the rule reads the group."""

    answer: str
    how: str
    #: The price of not reading it, or why that is not known.
    otherwise: str


def reading(findings: Findings) -> Reading:
    uses, columns = findings.uses_of_groups, quoted(findings.config["groups"])
    if uses:
        through = f", through {joined(uses)}" * ("the rule" not in uses)
        how = f"A decision can depend on {columns}{through}. That is unlawful in many settings."
        return Reading("Yes.", how, " ".join(_without_reading(findings)))
    how = f"It decides without {columns}, though other columns can stand in for the group."
    sentences = []
    if METHODS[findings.setting.method].blind:
        sentences.append(_turned_down(findings))
        if findings.summary.get("nwp_optimal", {}).get("uses_group"):
            against = _against(findings, "nwp_optimal")
            sentences.append(f"With the best rule that reads the group, {against}.")
    return Reading("No.", how, " ".join(sentences))


def _without_reading(findings: Findings) -> Iterator[str]:
    summary = findings.summary
    twins = ["nwp_blind"] * (findings.setting.method in ("nwp", "nwp_balanced"))
    found = [name for name in (BLIND, *twins) if name in summary]
    if not (name := next((name for name in found if not summary[name]["uses_group"]), None)):
        yield "The price of not reading it is not known."
        if "the utilities" in findings.uses_of_groups:
            yield "What a decision is worth depends, in this study, on the group's own column."
        else:
            yield findings.shortfalls.get(BLIND, f"Add `{BLIND}` to `methods` to find it.")
        return
    yield f"With a rule that does not read the group, {_against(findings, name)}."
    if findings.result.limits.given:
        yield f"That rule {'keeps' if summary[name]['within_limits'] else 'misses'} your limits."
    if METHODS[name].blind:
        yield _turned_down(findings)


def _against(findings: Findings, rival: str) -> str:
    """How the two parties would fare under the rival, in place of the proposed rule."""
    setting, measures = findings.setting, findings.against_proposed
    earned = "profit" if setting.lends else f"that for {setting.words.institution}"
    names = {"subject_welfare": f"the gain for {setting.gainers}", setting.earned: earned}
    clauses = []
    for metric, name in names.items():
        total = Total(metric, measures(rival, metric), measures(setting.method, metric), setting)
        if change := total.new.change.estimate:
            doubt = " (within chance)" * (not total.new.direction)
            clauses.append(f"{name} is {total.size} {'higher' if change > 0 else 'lower'}{doubt}")
        else:
            clauses.append(f"{name} is the same")
    return joined(clauses)


def _turned_down(findings: Findings) -> str:
    weights = findings.weights
    names = weights["input"][weights["weight"] < _TURNED_DOWN].tolist()
    if not names:
        return "It gives every input about its full weight."
    words = findings.config.get("reasons", {})
    return f"It gives less weight to {quoted([words.get(name, name) for name in names])}."


class ValueJudgement(NamedTuple):
    """A value judgement."""

    text: str
    assumed: bool = False
    #: The range over which the verdict holds.
    holds: str = ""


def judgements(findings: Findings) -> Iterator[ValueJudgement]:
    setting, words, assumed = findings.setting, findings.setting.words, findings.assumed
    if setting.lends:
        terms, spans = findings.config["utilities"]["lending"], {s.term: s for s in findings.spans}
        shares = {term: term_share(terms[term]) for term in ("interest", "loss", "gain", "harm")}
        yield ValueJudgement(
            f"{capital(words.institution)} earns {shares['interest']} of a repaid loan, and loses "
            f"{shares['loss']} of one that defaults."
        )
        for term in ("gain", "harm"):
            text = capital(TERMS[term].format(shares[term]))
            yield ValueJudgement(f"{text}.", term in assumed, _holds(spans.get(term)))
    else:
        for party, who in (("subject", words.people), ("institution", words.institution)):
            yield ValueJudgement(f"To {who}, {_worth(findings.config['utilities'][party], words)}.")
    if findings.refused_risk:
        yield ValueJudgement(assumption(findings), assumed=True)
    if METHODS[setting.method].reweights:
        strength = findings.config["nwp"]["strength"]
        yield ValueJudgement(
            f"The two sides' gains can overrule the score, with a strength of {strength:g} in 1."
        )
    if METHODS[setting.method].weighs:
        optimal = findings.config["optimal"]
        weight, factor = 100 * optimal["institution_weight"], 2 ** optimal["aversion"]
        balance = "equally" if weight == 50 else f"{100 - weight:g} to {weight:g}"
        text = f"{capital(setting.gainers)} and {words.institution} count {balance}."
        yield ValueJudgement(text, "institution_weight" in assumed)
        times = {1: "the same", 2: "double"}.get(factor, f"{factor:.2g} times as much")
        text = f"A gain counts {times} at half the {'income' if setting.lends else 'utility'}."
        yield ValueJudgement(text, "aversion" in assumed)
    for row in findings.rows("what_if"):
        if row["best"] and row["verdict"] != findings.result.verdict:
            yield ValueJudgement(
                f"In your scenario “{row['scenario']}” the verdict is “{row['verdict']}”."
            )


def _worth(cells: Mapping[str, str | float], words: Words) -> str:
    worth = {cell: f"“{x}”" if isinstance(x, str) else f"{x:g}" for cell, x in cells.items()}
    return (
        f"one {words.is_granted} is worth {worth['granted_good']}, or {worth['granted_bad']} "
        f"{words.with_bad}; one {words.is_refused} is worth {worth['refused_good']}, or "
        f"{worth['refused_bad']}"
    )


def term_share(term: str | float) -> str:
    return f"“{term}”" if isinstance(term, str) else f"{100 * term:.3g}%"


def _holds(span: Span | None) -> str:
    if span is None:
        return ""
    holds = f"The verdict holds if that is {_range([span.low, span.high])}"
    holds += f", but not {' or '.join(map(term_share, span.beyond))}." if span.beyond else "."
    if span.better and (span.better[0], span.better[-1]) != (span.low, span.high):
        holds += f" Their gain is clear if it is {_range(span.better)}."
    return holds


def _range(values: Sequence[float]) -> str:
    low, high = term_share(values[0]), term_share(values[-1])
    return low if low == high else f"{low} to {high}"
