"""The proposed rule under other value judgements, and in the study's scenarios."""

from collections.abc import Iterator, Mapping
from typing import Any

from nashfair.display.rendering import percent
from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.measures.refused import RefusedRisk
from nashfair.report.amounts import difference, gain_points, interval_in
from nashfair.report.answer import TERMS, term_share
from nashfair.report.comparison import VERDICTS, metric_names
from nashfair.report.findings import Findings, Setting
from nashfair.report.limits import in_words
from nashfair.report.rivals import impact_ratio
from nashfair.report.words import capital, joined
from nashfair.rules.limits import KINDS
from nashfair.rules.methods import METHODS

#: What a scenario sets, by the key and the one above it.
_PHRASES = {
    ("score", "cutoff"): "your score's cut-off is {:g}",
    ("limits", "confidence"): "the limits are to hold with a chance of {:.0%}",
    ("limits", "cases"): "the limits are to hold in batches of {:,}",
    ("optimal", "institution_weight"): "{institution} has {:.0%} of the weight",
    ("optimal", "aversion"): "the aversion to inequality is {:g}",
    ("", "where"): "only the rows where {}",
}


def values_table(findings: Findings) -> Table:
    """The proposed rule's change in people's gain, under each value of each term."""
    method, spans, rows = findings.setting.method, findings.spans, []
    found = {(r["term"], r["value"]): r for r in findings.rows("values") if r["method"] == method}
    for value in sorted({value for span in spans for value in span.tried}):
        cells = []
        for row in (found.get((span.term, value)) for span in spans):
            cell = gain_points(interval_in(row, "change")) if row else Cell("–")
            cells.append(cell._replace(tag=Tag("yours")) if row and row["own"] else cell)
        rows.append(Row(Cell(f"{100 * value:.3g}%"), cells))
    names = {"gain": "Gained if it is repaid", "harm": "Lost if it defaults"}
    return Table("Under other values", ["Share of the loan", *(names[s.term] for s in spans)], rows)


def scenarios_table(findings: Findings) -> Table:
    """The study's method in each scenario, against that scenario's baseline."""
    setting, names, rows = findings.setting, metric_names(findings.setting), []
    for row in findings.rows("what_if"):
        if not row["best"]:
            continue
        earned = interval_in(
            row, "profit_change" if setting.lends else "institution_welfare_change"
        )
        cells = [
            Cell(tag=VERDICTS[row["verdict"]]),
            Cell(percent(row["selection_rate"])),
            difference(setting.earned, earned, setting),
            gain_points(interval_in(row, "welfare_change")),
            impact_ratio(interval_in(row, "impact_ratio")),
        ]
        changes = findings.config["what_if"].get(row["scenario"])
        name = (
            Cell(row["scenario"], capital(joined(list(_changed(changes, setting)))))
            if changes
            else Cell("As it is")
        )
        rows.append(Row(name, cells, not changes))
    columns = [names[key] for key in ("selection_rate", setting.earned, "subject_welfare")]
    return Table("Your scenarios", ["Scenario", "Verdict", *columns, "Impact ratio"], rows)


def _changed(keys: Mapping[str, Any], setting: Setting, above: str = "") -> Iterator[str]:
    words, limits = setting.words, {limit.key for limit in KINDS}
    for key, value in keys.items():
        if above == "require":
            yield f"no requirement “{key}”" if value is None else f"“{key}” requires {value}"
        elif isinstance(value, Mapping):
            yield from _changed(value, setting, key)
        elif above == "limits" and key in limits:
            if value is None:
                yield f"no limit on {words.limited(key)}"
            elif value == "today":
                yield f"{words.limited(key)} as today"
            else:
                [kind] = (kind for kind in KINDS if kind.key == key)
                asked = in_words(kind(value), setting)
                yield asked[0].lower() + asked[1:]
        elif above == "lending" and key in TERMS and value is not None:
            yield TERMS[key].format(term_share(value), institution=words.institution)
        elif key == "refused_risk" and value is not None:
            factor = RefusedRisk.of(value)
            yield f"the {words.is_refused} have {factor} times the odds that the score gives"
        elif (above, key) in _PHRASES and value is not None:
            yield _PHRASES[above, key].format(value, institution=words.institution)
        elif key == "method" and value in METHODS:
            yield f"the method “{words.method(value, lends=setting.lends)}”"
        else:
            name = f"{above} {key}".strip().replace("_", " ")
            given = joined(list(map(str, value))) if isinstance(value, list) and value else value
            yield f"no {name}" if value is None else f"{name} {given}"
