"""From a file's bytes to its cells, and from a result's cells to bytes."""

import gzip
import io
import signal
import subprocess
import sys
import tracemalloc
import uuid
import zipfile
from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from openpyxl import Workbook
from pyarrow import parquet

from helpers import run
from nashfair.display.style import as_file, house_style
from nashfair.errors import InputError
from nashfair.tables.reading import read_table
from nashfair.tables.source import Source
from nashfair.tables.writing import atomic, write_csv, write_csv_to, write_files

HEADER = ["name", "region", "amount", "status", "note"]
ROWS = [[f"Case {k}", "North", f"{k}00", "paid", "x"] for k in range(1, 5)]
TEXT = "".join(",".join(row) + "\n" for row in [HEADER, *ROWS])


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode())
    return read_table(Source(str(path), **options), ["amount", "status"])


def cells(table):
    return table.cells.to_numpy().tolist()


@pytest.mark.parametrize("suffix", ["csv.gz", "CSV.GZ", "csv.bz2", "csv.xz", "zip", "tar.gz"])
def test_a_compressed_file_is_read_unless_it_is_cut_short(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    pd.DataFrame(ROWS, columns=HEADER).to_csv(path, index=False)
    assert cells(read(path)) == ROWS
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match=f"t.{suffix} cannot be read"):
        read(path)


def test_an_archive_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", TEXT)
        archive.writestr("b.csv", TEXT)
    with pytest.raises(InputError, match=r"t\.zip cannot be unpacked.*b\.csv.*Unpack it"):
        read(tmp_path / "t.zip")


def test_an_archive_is_read_in_the_format_of_its_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "loans.zip", "w") as archive:
        archive.mkdir("2024")
        archive.write(workbook(tmp_path / "t.xlsx"), "2024/Loans.XLSX")
        archive.writestr("__MACOSX/2024/._Loans.XLSX", b"\0")
    assert cells(read(tmp_path / "loans.zip")) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize(
    ("suffix", "save"),
    [("dta", "to_stata"), ("dta.gz", "to_stata"), ("feather", "to_feather"), ("json", "to_json")],
)
def test_another_format_is_told_those_that_can_be_read(tmp_path, suffix, save, encoding):
    getattr(pd.DataFrame(ROWS, columns=HEADER), save)(tmp_path / f"t.{suffix}")
    with pytest.raises(InputError, match=r"save it as CSV, TSV, xlsx or Parquet, not as \.\w+\.$"):
        read(tmp_path / f"t.{suffix}", encoding=encoding)
    assert cells(read(tmp_path / "t.2024", TEXT)) == ROWS


def test_an_endless_line_is_refused_before_it_is_read(tmp_path):
    block = gzip.compress(b"1," * 500_000)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(TEXT.encode()) + block * 1000)
    tracemalloc.start()
    with pytest.raises(InputError, match="row 6 is longer than 2,000,000 characters"):
        read(tmp_path / "t.csv.gz")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize("last", [3, 5])
def test_a_stray_quote_does_not_swallow_rows(tmp_path, delimiter, last):
    lines = TEXT.replace(",", delimiter).splitlines()
    lines[1] = lines[1].replace("x", '"wants a TV')
    lines[last - 1] = lines[last - 1].replace("x", 'screen 55"')
    with pytest.raises(InputError, match=f"row 2: a quotation mark joins .* to row {last} "):
        read(tmp_path / "t.csv", "\n".join(lines))


def test_a_cell_of_several_lines_is_one_cell(tmp_path):
    table = read(tmp_path / "t.csv", TEXT.replace("x", '"1 Main St\nLeeds, UK"', 1))
    assert table.column("note").to_dict() == {2: "1 Main St\nLeeds, UK", 4: "x", 5: "x", 6: "x"}


@pytest.mark.parametrize(
    ("below", "note"),
    [
        ("\n\nTotal lent: 1000\nTotal lost: 0\n", "2 lines below the table skipped (rows 8, 9)"),
        ("\nTotal lent: 1,000\n", "1 line below the table skipped (row 7)"),
        (",,,,\nSource: our books,,,,\n", "(row 7): 'Source: our books'."),
        ("\nGrand total,,1000,4,\n", "(row 7): 'Grand total 1000 4'."),
        (",Total:,1000,,\n", "(row 6): 'Total: 1000'."),
        ("\nTOTAL,all,1000,4,4\n", "(row 7)"),
        ("Total,1000\n", "(row 6)"),
        ("\nTotal amount funded: 1,234,567,890\n", "(row 7)"),
        ("(4 rows)\n", "(row 6): '(4 rows)'."),
    ],
)
def test_notes_below_the_table_are_skipped_and_quoted(tmp_path, below, note):
    table = read(tmp_path / "t.csv", TEXT + below)
    assert cells(table) == ROWS
    assert note in table.messages[-1].text


@pytest.mark.parametrize(
    "below",
    [
        "Case 5,North",
        "\n5",
        "\n5,North",
        "\nCase 5,North,500,paid",
        "\nCase 5;North;500;paid;x",
        "\nSecond half\nCase 5,North,500,paid,x",
    ],
)
def test_a_short_row_that_could_be_a_case_or_has_one_below_it_is_refused(tmp_path, below):
    with pytest.raises(InputError, match=r"row [67] has \d cells? and the header has 5"):
        read(tmp_path / "t.csv", TEXT + below)


@pytest.mark.parametrize(
    "below", ["Case 5,,,,", "\nCase 5,North,,,", "\nTotal Oil,North,,,", "Total,North,500,paid,x"]
)
def test_a_last_case_with_few_values_is_kept(tmp_path, below):
    assert len(read(tmp_path / "t.csv", TEXT + below)) == 5


def ledger(rows):
    return "\n".join(["name;id;amount;risk", *rows.split()]).replace("_", " ")


FOUR = "a;1;100;0,1 b;2;250;0,1 c;3;900;0,3 d;4;1.200;0,3"


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("a;1;9000;0,02 b;2;9000;0,03 Total;;18000;0,05", "a b"),
        ("a;1;9000;0,02 Total;;9000;0,02", "a"),
        (f"{FOUR} TOTAL;4;2.450;0,2", "a b c d"),  # a count, a sum and a mean
        (f"{FOUR} Gesamt;;2.450;0,2", "a b c d"),
        (f"{FOUR} ;;2450;0,8", "a b c d"),
        ("a;1;5;1 b;2;6;1 N_Total;;11;2 c;3;7;1 S_Total;;7;1 Grand_Total;;18;3", "a b c"),
        ("Total;1;5;1 b;2;6;1 Total;;11;2", "Total b"),
        ("a;1;9000;0,02 Total;2;9000;0,02", "a Total"),
        ("a;1;9000;0,02 b;2;9000;0,02 Total;3;9000;", "a b Total"),
        ("a;1;100;0,1 b;2;200;0,2 c;3;300;0,3", "a b c"),
        (f"{FOUR} e;5;2.450;0,2", "a b c d e"),
        (f"{FOUR} Total;5;700;", "a b c d Total"),
    ],
)
def test_a_row_is_a_total_only_if_it_adds_up_those_above(tmp_path, rows, kept):
    table = read(tmp_path / "t.csv", ledger(rows))
    assert table.column("name").tolist() == kept.split()
    said = " ".join(map(str, table.messages))
    assert ("of totals skipped" in said) == (len(kept.split()) < len(rows.split()))
    assert ("kept as a case" in said) == ("Total" in kept)


def test_a_header_of_any_width_is_found(tmp_path):
    header = ",".join(f"feature_number_{k}" for k in range(8000))
    table = read(tmp_path / "t.csv", f"Title\n{header},status\n{'0,' * 8000}paid\n")
    assert table.column("status").to_dict() == {3: "paid"}


def test_a_long_file_keeps_its_rows_and_their_numbers(tmp_path):
    table = read(tmp_path / "t.csv", "amount,b\n" + "".join(f"{k},\n" for k in range(2, 60_000)))
    assert table.column("amount").to_dict() == {k: str(k) for k in range(2, 60_000)}


def test_parquet_cells_are_spelt_as_people_write_them(tmp_path):
    key = uuid.UUID(int=2**127 + 1)
    columns = {
        "id": (pa.array([12345678901.0, None]), "12345678901"),
        "long": (pa.array([2**62 + 1, None]), "4611686018427387905"),
        "amount": (pa.array([0.1 + 0.2, None]), "0.30000000000000004"),
        "single": (pa.array([0.1, None], pa.float32()), "0.1"),
        "money": (pa.array([Decimal("1.125"), None]), "1.125"),
        "month": (pa.array(pd.array(["2024-03", None], "period[M]")), "2024-03"),
        "band": (pa.array(pd.arrays.IntervalArray.from_tuples([(0.5, 1), None])), "(0.5, 1.0]"),
        "key": (pa.array([key.bytes, None], pa.uuid()), str(key)),
        "bytes": (pa.array([b"a\xff", None]), "a\\xff"),
        "list": (pa.array([[1, 2], None]), "[1, 2]"),
        "status": (pa.array(["1.125", None]).dictionary_encode(), "1.125"),
    }
    parquet.write_table(pa.table({n: c for n, (c, _) in columns.items()}), tmp_path / "t.parquet")
    table = read(tmp_path / "t.parquet")
    assert cells(table) == [[text for _, text in columns.values()], [""] * len(columns)]
    typed = {k: stored.to_dict() for k, stored in table.typed.items()}
    assert typed == {k: {1: True, 2: False} for k in range(5)}


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_reading_parquet_leaves_no_thread_that_could_hang_the_exit(tmp_path):
    pd.DataFrame(ROWS, columns=HEADER).to_parquet(tmp_path / "t.parquet", row_group_size=2)
    program = """
import os
from nashfair.tables.reading import read_table
from nashfair.tables.source import Source
before = set(os.listdir("/proc/self/task"))
rows = len(read_table(Source("t.parquet"), []).cells)
print(rows, "rows,", len(set(os.listdir("/proc/self/task")) - before), "new threads")
"""
    assert run([sys.executable, "-c", program], tmp_path) == "4 rows, 0 new threads\n"


def workbook(path, replaced=(), **values):
    """The table from B2 on, with some cells set and some of its XML then replaced."""
    book, saved = Workbook(), io.BytesIO()
    for row in [[], *([None, *row] for row in [HEADER, *ROWS])]:
        book.active.append(row)
    for address, value in values.items():
        book.active[address] = value
    book.active["B3"].number_format = "00000"
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            xml = old.read(name).decode()
            for before, after in replaced:
                xml = xml.replace(before, after)
            new.writestr(name, xml)
    return path


STRICT = [
    (f"schemas.openxmlformats.org/{part}/2006/{kind}", f"purl.oclc.org/ooxml/{part}/{kind}")
    for part, kind in [("spreadsheetml", "main"), ("officeDocument", "relationships")]
]


@pytest.mark.parametrize("dialect", [[], STRICT])
def test_a_workbook_says_which_cells_are_numbers(tmp_path, dialect):
    replaced = [*dialect, ("<v>77</v>", "<v>12345678901234567</v>")]
    values = {"B3": 42, "B4": 77, "D3": 1.125, "D4": 1200, "D5": "1.125", "D6": True}
    table = read(workbook(tmp_path / "t.xlsx", replaced, **values))
    assert table.column("name").tolist()[:2] == ["00042", "12345678901234567"]
    assert table.column("amount").to_dict() == {3: "1.125", 4: "1200", 5: "1.125", 6: "True"}
    assert list(table.typed) == [0, 2]
    assert table.typed[2].to_dict() == {3: True, 4: True, 5: False, 6: False}


@pytest.mark.parametrize("dialect", [[], STRICT])
@pytest.mark.parametrize(
    ("value", "fault"), [("=1+1", "a formula with no saved value"), ("#DIV/0!", "an error")]
)
def test_a_cell_with_no_value_is_reported(tmp_path, dialect, value, fault):
    with pytest.raises(InputError, match=f"column 'amount', row 4: {fault}"):
        read(workbook(tmp_path / "t.xlsx", dialect, D4=value))
    unused = read(workbook(tmp_path / "t.xlsx", dialect, F4=value))
    assert unused.column("note")[4] == value
    assert unused.messages[-1].text == f"Column 'note': 1 cell with {fault} (row 4)."


def test_an_error_that_is_listed_as_missing_is_missing(tmp_path):
    table = read(workbook(tmp_path / "t.xlsx", D4="#DIV/0!"), missing=("#DIV/0!",))
    np.testing.assert_array_equal(table.numbers("amount"), [100, np.nan, 300, 400])


@pytest.mark.parametrize(("kind", "saved"), [("n", "2"), ("str", "")])
def test_a_formula_is_its_saved_value(tmp_path, kind, saved):
    cell = '<c r="D4" t="n"><v>77</v>', f'<c r="D4" t="{kind}"><f>A1</f><v>{saved}</v>'
    assert read(workbook(tmp_path / "t.xlsx", [cell], D4=77)).column("amount")[4] == saved


def test_a_total_of_formulas_with_no_saved_value_is_skipped(tmp_path):
    table = read(workbook(tmp_path / "t.xlsx", B7="Total", D7="=SUM(D3:D6)"))
    assert cells(table) == ROWS


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    book, path = Workbook(), tmp_path / "t.xlsx"
    stale = book.create_sheet("Old")
    stale.sheet_state = state
    for row in [HEADER, ROWS[0]]:
        stale.append(row)
    book.save(path)
    with pytest.raises(InputError, match=r"hidden ones \(Old\) are read only by name.*`sheet`"):
        read(path)
    for row in [HEADER, *ROWS]:
        book["Sheet"].append(row[:3])
    book.save(path)
    assert (len(read(path)), len(read(path, sheet="Old"))) == (4, 1)


@pytest.mark.parametrize(("number", "form"), [(4e12, "[h]:mm:ss"), (-4e17, "yyyy-mm-dd")])
def test_a_time_too_large_matters_only_on_the_sheet_of_the_table(tmp_path, number, form):
    book, path = Workbook(), tmp_path / "t.xlsx"
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.create_sheet("Notes").cell(2, 2, number).number_format = form
    book.save(path)
    assert cells(read(path)) == ROWS
    book.active.cell(3, 5, number).number_format = form
    book.save(path)
    with pytest.raises(InputError, match="row 3: a number is too large for its format"):
        read(path)


@pytest.mark.parametrize("far", [["Z1048576"], ["XFD1048576"], ["A90000", "XFD1"]])
def test_a_far_cell_is_refused_by_its_address(tmp_path, far):
    with pytest.raises(InputError, match=f"reaches out to {' and '.join(far)}. Delete"):
        read(workbook(tmp_path / "t.xlsx", **dict.fromkeys(far, " ")))


def test_a_far_cell_with_a_style_and_no_value_is_harmless(tmp_path):
    styled = "</sheetData>", '<row r="1048576"><c r="XFD1048576" s="1"/></row></sheetData>'
    assert cells(read(workbook(tmp_path / "t.xlsx", [styled]))) == ROWS


def test_a_file_that_is_no_workbook_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"t\.xlsx cannot be read"):
        read(tmp_path / "t.xlsx", TEXT)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_and_is_private_until_then(tmp_path, mode):
    (path := tmp_path / "t.csv").touch()
    usual = path.stat().st_mode
    path.chmod(mode)
    with atomic(path) as partial:
        partial.write_text("new")
        assert partial.stat().st_mode & 0o777 == 0o600
    assert (path.stat().st_mode & 0o777, path.read_text()) == (mode, "new")
    write_csv(pd.DataFrame(), tmp_path / "new.csv")
    assert (tmp_path / "new.csv").stat().st_mode == usual


def test_of_two_writers_the_last_to_finish_wins(tmp_path):
    with atomic(path := tmp_path / "t.csv") as slow, slow.open("w", buffering=1) as file:
        file.write("slow 1\n")
        write_csv(pd.DataFrame({"quick": [1, 2]}), path)
        assert path.read_text() == "quick\n1\n2\n"
        file.write("slow 2\n")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"t.csv": "slow 1\nslow 2\n"}
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_a_writer_that_is_told_to_end_leaves_nothing(tmp_path):
    program = """
import signal
from nashfair.tables.writing import atomic
with atomic("t.csv") as partial:
    partial.write_text("applicants")
    signal.raise_signal(signal.SIGTERM)
"""
    status = subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode
    assert (status, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


def test_a_result_with_a_file_that_cannot_be_written_replaces_nothing(tmp_path):
    (table := tmp_path / "t.csv").write_text("old")
    (tmp_path / "page").mkdir()
    result = {table: pd.DataFrame({"a": [1]}), tmp_path / "page": b"new"}
    with pytest.raises(IsADirectoryError):
        write_files(result)
    assert (table.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)
    (tmp_path / "page").rmdir()
    write_files(result)
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"t.csv": "a\n1\n", "page": "new"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_between_two_renames_waits_for_the_last(tmp_path, ending):
    program = f"""
import signal
from pathlib import Path
from nashfair.tables.writing import write_files
signal.signal(signal.SIGINT, signal.default_int_handler)
rename = Path.replace
Path.replace = lambda *paths: (rename(*paths), signal.raise_signal({ending:d}))
write_files(dict.fromkeys(map(Path, "ab"), b"new"))
"""
    status = subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode
    assert status == -ending
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"a": "new", "b": "new"}


def written(table):
    write_csv_to(table, stream := io.BytesIO())
    return stream.getvalue()


def test_a_carriage_return_stays_in_its_cell():
    table = pd.DataFrame({"a\rb": ["one\r=1+1", "\r=1+1"], "n": [1, 2]})
    assert written(table) == b'"a\rb",n\n"one\r=1+1",1\n"\'\r=1+1",2\n'


@pytest.mark.parametrize("columns", [slice(None), slice(1), slice(7, 8)])
@pytest.mark.parametrize("repeats", [0, 4001])
def test_results_are_written_as_pandas_writes_them(tmp_path, columns, repeats):
    table = pd.DataFrame(
        {
            "float": [1 / 3, np.nan, -0.0, 0.0, -np.inf],
            "far": [1e-5, 1e12, 123456789012.5, -1e300, 5e-324],
            "single": np.float32([0.1, 1, 2, 3, np.nan]),
            "nullable": pd.array([1 / 3, None, 1, 2, 3], "Float64"),
            "int": [-1, 0, 2**62, 3, 4],
            "Int": pd.array([-1, None, 2, 3, 4], "Int64"),
            "bool": [True, False] * 2 + [True],
            'a, "b"': ["Süd, Nord", None, 'a "b"', "a\nb", ""],
            "mixed": [1, True, 1 / 3, None, " x "],
            "category": pd.Categorical(["a", None, "b", "a", "b"]),
            5: pd.to_datetime(["2024-03-01"] * 4 + [None]),
        }
    )
    table = table.iloc[list(range(5)) * repeats, columns]
    write_csv(table, tmp_path / "t.csv")
    expected = table.to_csv(index=False, float_format="%.12g", lineterminator="\n").encode()
    assert (tmp_path / "t.csv").read_bytes().split(b"\n") == expected.split(b"\n")


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_figure_is_valid_xml_whatever_its_text(tmp_path):
    forbidden = "".join(map(chr, [*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF]))
    with house_style():
        axes = Figure().subplots()
        axes.bar([f"tick{forbidden}"], [1])
        axes.set_title("Süd\x1b")
        (tmp_path / "f.svg").write_bytes(as_file(axes.figure, "svg"))
    texts = [text.text for text in ElementTree.parse(tmp_path / "f.svg").iterfind(".//{*}text")]
    assert {"Süd\ufffd", "tick" + "\ufffd" * len(forbidden)} <= set(texts)


def test_a_frame_is_read_by_position_with_the_index_levels_that_the_study_names():
    frame = pd.DataFrame({"ref": ["b", "a"], "batch": [7, 7], "amount": [1.125, None]})
    source = Source("The DataFrame", id="Ref")
    table = read_table(source, ["amount"], frame.set_index(["ref", "batch"]))
    assert table.cells.to_dict("list") == {"amount": ["1.125", ""], "ref": ["b", "a"]}
    assert (table.rows.tolist(), table.numbers("amount")[0], table.messages) == ([0, 1], 1.125, [])
    assert read_table(source, [], frame.set_index("ref", drop=False)).ids().tolist() == ["b", "a"]
