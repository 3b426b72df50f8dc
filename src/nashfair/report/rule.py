"""The proposed rule in a sentence, and whom its screen refuses."""

import math
from collections.abc import Iterator

import numpy as np

from nashfair.arrays import Floats
from nashfair.display.rendering import percent
from nashfair.display.tables import Cell, Row, Table
from nashfair.measures.record import EVERYONE
from nashfair.report.amounts import share
from nashfair.report.comparison import group_name
from nashfair.report.findings import Findings
from nashfair.report.words import capital, joined
from nashfair.rules.optimal.rule import CutoffRule
from nashfair.rules.reweighted.rule import ReweightedCutoffRule
from nashfair.scores.scale import expit

#: Of more groups than this, the sentence gives only the range of the cut-offs.
_MOST_NAMED = 3


def sentence(findings: Findings) -> str:
    """Nothing, unless it is a safest-first rule."""
    rule, setting, words = findings.rule.rule, findings.setting, findings.setting.words
    risk = f"the risk of {'default' if setting.lends else words.bad}"
    if isinstance(rule, ReweightedCutoffRule):
        cutoff = _risk(1 - expit(np.array(rule.intercept + rule.price)))
        conditions = [f"{risk}, by the reweighted score, is under {cutoff}"]
        conditions[0] += (
            f" (and at most {percent(rule.screen.max_risk or 0, 0)} by the whole score)"
        )
    elif isinstance(rule, CutoffRule):
        conditions = [f"{risk} is {_cutoffs(rule, findings)}"]
    else:
        return ""
    if rule.screen.aversion is not None:
        loan = "the loan is affordable"
        conditions.append(loan if setting.lends else f"the {words.subject} is expected to gain")
    if count := len(findings.rule.reader.requirements.conditions):
        conditions.append(f"the {words.subject} meets your requirement{'s' * (count > 1)}")
    *first, last = conditions
    return f"{capital(words.grant)} if {', '.join([*first, 'and ' * bool(first) + last])}."


def _risk(risk: Floats) -> str:
    return percent(float(risk), 1 if risk > 0.01 else 2)


def _cutoffs(rule: CutoffRule, findings: Findings) -> str:
    """With the score of your own that each comes to, unless that is the risk itself."""
    stored, each = findings.rule, list[str]()
    scale, column = stored.scorer.scale, stored.reader.columns.score
    for score, p in zip(scale.oriented(rule.cutoffs), rule.probabilities, strict=True):
        each.append(f"under {_risk(1 - p)}")
        if column and (scale.kind != "probability" or scale.odds_factor != 1):
            way = "more" if scale.higher_is == "better" else "less"
            each[-1] += f" (“{column}” of {score:.6g} or {way})"
    if len(each) == 1:
        return each[0]
    if len(each) <= _MOST_NAMED:
        return joined([f"{k} for “{g}”" for k, g in zip(each, stored.reader.groups, strict=True)])
    lowest, highest = (_risk(1 - p) for p in (rule.probabilities.max(), rule.probabilities.min()))
    return f"under its group's cut-off, which is from {lowest} to {highest}"


def remarks(findings: Findings) -> Iterator[str]:
    stored, setting = findings.rule, findings.setting
    if stored.rule.screen.aversion is not None and setting.lends:
        yield "A loan is affordable if the borrower is expected to gain by it."
    if (factor := stored.scorer.scale.odds_factor) != 1:
        yield (
            f"A new case bears no mark of what today would decide, so every risk allows for the "
            f"{setting.words.is_refused}: its odds are {factor:.3g} times the score's own."
        )
    if math.isfinite(losing := findings.losing_share):
        some = f"{share(losing)} of" if losing else "none of"
        yield f"{capital(setting.words.institution)} expects to lose on {some} the approved loans."


def screen_table(findings: Findings) -> Table:
    setting, screen, rows = findings.setting, findings.rule.rule.screen, []
    names = {
        "max_risk": f"A risk above {percent(screen.max_risk or 0, 0)}",
        "affordable": f"The {setting.words.subject} is expected to lose",
    }
    table = setting.titled(findings.tables["screen"])
    for (check, words), each in table.groupby(["check", "requirement"], sort=False):
        rows.append(Row(Cell(names.get(str(check), str(words)))))
        for row in each.to_dict("records")[: None if each["fails"].any() else 1]:
            name = (
                Cell("Everyone") if row["group"] == EVERYONE else group_name(row["group"], setting)
            )
            cells = [
                Cell(percent(row[f"share{kind}"]), f"{cases:,.0f}" * math.isfinite(cases))
                for kind, cases in (("", row["fails"]), ("_alone", row["fails_alone"]))
            ]
            rows.append(Row(name, cells))
    return Table("Whom the screen refuses", ["", "Fail it", "Fail it, and no other"], rows)
