"""What the rules go by: the weight of each input, and how often each is a reason."""

from nashfair.display.rendering import percent
from nashfair.display.tables import Cell, Row, Table
from nashfair.report.findings import Findings


def weights_table(findings: Findings) -> Table:
    rows, words = [], findings.config.get("reasons", {})
    for name, weight, least, most, read in findings.weights.itertuples(index=False):
        unread = "Made from a group's column, and not read" * (not read)
        cells = [Cell(percent(x, 0)) for x in (weight, least, most)]
        rows.append(Row(Cell(words.get(name, name), unread), cells))
    return Table("The weight of each input", ["Input", "Weight", "Least", "Most"], rows)


def reasons_table(findings: Findings) -> Table:
    rows = [
        Row(Cell(row["words"]), [Cell(percent(row[key])) for key in ("first_reason", "any_reason")])
        for row in findings.rows("reasons")
        if row["any_reason"] > 0
    ]
    return Table("The reasons given", ["Reason", "First reason", "Among the four"], rows)
