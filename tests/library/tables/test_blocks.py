"""Reading a CSV file in blocks gives what reading it row by row does."""

import io
import random

from nashfair.errors import InputError
from nashfair.tables import delimited
from nashfair.tables.source import Source

USUAL = ["a", "b c", "1", "", "NA", "é", '"q"', '"x,y;z"', '""', '"say ""so"""', "consumer", "z "]
ODD = ["Total", "North total:", " sum", '"a, total"', '"two\nlines"', 'a"b', '"a"b', '"', "\u00a0"]
ODD += ["\ufeffa", "a,b;c", "a\rb", ' "q"']


def file(rng):
    mark, end, odd = rng.choice(",;\t|"), rng.choice(["\n", "\r\n"]), rng.choice([0, 0.002, 0.02])

    def line():
        if rng.random() < odd:
            return rng.choice(["", mark * 2, "A note on the table"])
        cells = (rng.choice(ODD if rng.random() < odd else USUAL) for _ in range(2))
        return mark.join(rng.sample([*cells, rng.choice(ODD if rng.random() < odd else "xy")], 3))

    header = mark.join([rng.choice(["id", '"id"', '"i\nd"']), "group", "paid"])
    lines = ["A title"] * rng.randrange(2) + [header] + [line() for _ in range(rng.randrange(60))]
    return (end.join(lines) + rng.choice([end, ""])).encode()


def read(data):
    try:
        table = delimited.read_delimited(io.BytesIO(data), Source("t.csv"), {"group", "paid"})
    except InputError as error:
        return str(error)
    return table.cells.to_dict("split"), table.messages


def test_blocks_change_no_cell_row_number_note_or_error(monkeypatch):
    rng, blocks = random.Random(0), []
    files = [file(rng) for _ in range(40)]
    monkeypatch.setattr(delimited, "_BLOCK", 80)
    monkeypatch.setattr(delimited, "HEADER_WITHIN", 4)
    all_cases = delimited.all_cases
    monkeypatch.setattr(delimited, "all_cases", lambda b: blocks.append(b) or all_cases(b))
    quick = list(map(read, files))
    assert len(blocks) > 20
    monkeypatch.setattr(delimited._File, "_is_plain", lambda *_: False)
    assert quick == list(map(read, files))
