"""A file as people save it gives the clean file's result, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from book import BOOK, KEYS, study_of
from nashfair import Study, load_rule
from nashfair.cases.cases import read_cases
from nashfair.cases.columns import Columns, Outcome
from nashfair.errors import InputError
from nashfair.scores.scale import Scale
from nashfair.tables.expressions import Evaluator
from nashfair.tables.reading import read_table
from nashfair.tables.source import Source
from nashfair.tables.writing import write_csv

CLEAN = """\
id,region,risk,amount,status
001,Süd,0.25,1200,paid
002,Nord,0.125,900,late
003,Süd,0.5,15000,paid
004,Nord,0.75,400,late
005,Nord,0.073,2500,paid
006,Süd,0.9,700,late
"""
COLUMNS = Columns(Outcome("status", ("paid",)), ("region",), features=("risk", "amount"))
SCORED = Columns(COLUMNS.outcome, ("region",), score="risk", scale=Scale("probability"))
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def reading(text, columns=COLUMNS, saved_as="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(saved_as))
        return read_cases(Source(str(tmp_path / "t.csv"), **options), columns)

    return reading


def assert_clean(cases):
    assert cases.inputs["risk"].tolist() == [0.25, 0.125, 0.5, 0.75, 0.073, 0.9]
    assert cases.inputs["amount"].tolist() == [1200, 900, 15000, 400, 2500, 700]
    assert cases.good.tolist() == [True, False] * 3
    assert cases.groups.names == ["Nord", "Süd"]
    assert cases.groups.codes.tolist() == [1, 0, 1, 0, 0, 1]


SAVED = {
    "clean": CLEAN,
    "semicolons": EUROPEAN,
    "thousands": EUROPEAN.replace("1200", "1.200").replace("15000", "15.000"),
    "currency": CLEAN.replace("1200", '"$1,200"').replace("15000", '"$15,000.00"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": 'Loans, "by region\nstatus\n\n' + CLEAN,
    "empty rows": CLEAN.replace("003", "\n,,,,\n  \n003") + "\n\n",
    "spaces": CLEAN.replace(",", " ,\u00a0"),
    "trailing delimiters": CLEAN.replace("paid\n", "paid,\n"),
    "letter case": CLEAN.replace("risk", "RISK")
    .replace("6,Süd", "6,SU\u0308D")
    .replace("0,paid", "0,Paid"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_reads_as_the_clean_file(read, form):
    assert_clean(read(SAVED[form]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_a_key(read, encoding):
    with pytest.raises(InputError, match="`encoding`"):
        read(CLEAN, saved_as=encoding)
    assert_clean(read(CLEAN, saved_as=encoding, encoding=encoding))


def test_parquet_and_xlsx(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN))
    frame.to_parquet(tmp_path / "t.parquet")
    assert_clean(read_cases(Source(str(tmp_path / "t.parquet")), COLUMNS))

    book, path = Workbook(), str(tmp_path / "t.xlsx")
    sheet = book.create_sheet("Loans")
    for row in [["A title"], [], list(frame), *frame.to_numpy().tolist()]:
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(path)
    assert_clean(read_cases(Source(path), COLUMNS))
    ids = read_table(Source(path), ["id"]).column("id")
    assert ids.to_dict() == {4: "001", 5: "2", 6: "3", 7: "4", 8: "5", 9: "6"}

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="sheets Loans, Loans Copy"):
        read_cases(Source(path), COLUMNS)
    assert_clean(read_cases(Source(path, sheet="Loans"), COLUMNS))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("risk", "rsik", r"t\.csv has no column 'risk'\. Did you mean 'rsik'"),
        ("id,", "Risk,", "repeats the header 'risk', in columns 1, 3"),
        (
            "400,late",
            "400,sold",
            r"t\.csv, column 'status': there are more than two .*'sold' \(1 row, first in row 5\)",
        ),
        ("paid", "repaid", "no row has the good outcome 'paid'. It has 'late' .*mean 'repaid'"),
        ("0.75", "75", "column 'risk', row 5: a probability must be from 0 to 1"),
        ("0.75", "", "column 'risk', row 5: the score is missing"),
        ("0.75", "high", r"column 'risk', row 5: not a number \('high'\)"),
        ("0.75", '"0,75"', "column 'risk', row 5: decimal points and commas are mixed"),
        ("0.75", "75%", "column 'risk', row 5: per cent and plain numbers are mixed"),
        ("0.75", "0,75", "row 5 has 6 cells and the header has 5"),
        ("400,late", '400,"late', "row 5: a quotation mark is unclosed"),
    ],
)
def test_a_fault_names_the_file_column_and_rows(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN.replace(old, new), SCORED)


def test_cells_that_are_stored_as_dates_are_dates(tmp_path):
    frame = pd.DataFrame({"at": pd.to_datetime(["2021-12-31 23:30", None, "2022-01-02 00:00"])})
    frame = frame.assign(day=frame["at"].dt.date, id=[1, 2, 3])
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    zoned = frame.assign(at=frame["at"].dt.tz_localize("America/New_York"))
    zoned.to_parquet(tmp_path / "t.parquet")
    for name, given in [("t.xlsx", None), ("t.parquet", None), ("frame", zoned)]:
        table = read_table(Source(str(tmp_path / name), dates={"day": "%d/%m/%Y"}), ["at"], given)
        for column in ("at", "day"):
            assert table.holds_dates(column)
            assert table.dates(column).astype(str).tolist() == ["2021-12-31", "NaT", "2022-01-02"]


def test_an_ambiguous_mark_is_not_guessed(read):
    text = "region;amount;status;month\n" + "a;1.200;paid;03.2024\na;900;late;04.2024\n" * 3
    columns = Columns(COLUMNS.outcome, ("region",), features=("amount",))
    with pytest.raises(InputError, match="rows 2, 4, 6: the mark could be for decimals or"):
        read(text, columns)
    assert read(text, columns, decimal=",").inputs["amount"][0] == 1200
    assert read(text, columns, decimal=".").inputs["amount"][0] == 1.2


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (CLEAN.replace("0.125", "-999.0"), -999),
        (CLEAN.replace("0.125", "-999.000"), "-999"),
        (CLEAN.replace("0.125", "-999"), -999.0),
        (EUROPEAN.replace("0,125", "9999,40"), 9999.4),
    ],
)
def test_a_code_for_no_value_counts_however_the_number_is_written(read, text, code):
    assert read(text, missing=(code,)).inputs["risk"].isna().tolist() == [0, 1, 0, 0, 0, 0]
    gone = Columns(COLUMNS.outcome, ("region",), "not missing(risk)", COLUMNS.features)
    assert len(read(text + text.partition("\n")[2], gone, missing=(code,))) == 10


def test_what_is_skipped_or_imputed_is_counted(read):
    extra = "007,Süd,n/a,-999,\n008,NA,0.5,,paid\n009,Süd,0.5,1,paid\n,Süd,0.5,1,paid\n"
    columns = Columns(COLUMNS.outcome, ("region",), "id < 9", COLUMNS.features)
    cases = read("Title\n" + CLEAN + "\n" + extra, columns, missing=(-999,))
    assert cases.has_outcome.tolist() == [True] * 6 + [False, True]
    assert tuple(map(str, cases.messages)) == (
        "10 rows read.",
        "1 line above the header skipped.",
        "1 empty row skipped.",
        "The filter keeps 8 and leaves out 2.",
        "1 of those are left out because a cell it needs is blank.",
        "Feature 'risk': 1 missing value, imputed with the training rows' median.",
        "Feature 'amount': 2 missing values, imputed with the training rows' median.",
        "The group 'NA' is compared like any other. If it means that 'region' is not known, list "
        "it under `unknown`.",
    )


@pytest.mark.parametrize(
    ("good", "yes", "no"), [(True, "Yes", "No"), (False, "FALSE", "TRUE"), (0, "0.0", "1")]
)
def test_labels_that_yaml_or_a_spreadsheet_retypes(read, good, yes, no):
    columns = Columns(Outcome("status", (good,)), ("region",), features=COLUMNS.features)
    assert_clean(read(CLEAN.replace("paid", yes).replace("late", no), columns))


@pytest.mark.parametrize(
    ("rows", "groups", "features", "message"),
    [
        (3000, ("id",), ("risk",), "column 'id' has 3,000 different values.*500 groups"),
        (100, ("id",), ("risk",), "makes 100 groups of 100 rows"),
        (3000, ("region",), ("id",), "column 'id' has 3,000 different values.*2,000 categories"),
    ],
)
def test_an_identifier_is_refused_as_a_group_or_a_category(read, rows, groups, features, message):
    text = "id,region,risk,status\n" + "".join(f"n{k},a,0.5,{k % 2}\n" for k in range(rows))
    with pytest.raises(InputError, match=message):
        read(text, Columns(Outcome("status", (1,)), groups, features=features))


@pytest.fixture
def evaluate(tmp_path):
    (tmp_path / "e.csv").write_text("a,Loan size,kind,rate\n1,10,car,7.3%\n2,,Home ,5%\n4,30,,1%\n")
    table = read_table(Source(str(tmp_path / "e.csv")), ["a"])
    return Evaluator(table, {"half": "a / 2", "loop": "loop + 1"})


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("Loan size", [10, np.nan, 30]),
        ("rate", [0.073, 0.05, 0.01]),
        ("-half + `loan size` * A ** 2", [9.5, np.nan, 478]),
        ("1 < a <= 2", [0, 1, 0]),
        ("kind != 'home'", [1, 0, np.nan]),
        ("kind in ['CAR', 'a|b'] | a == 4", [1, 0, 1]),
        ("a not in (1, 2) and `Loan size` > 0", [0, 0, 1]),
        ("0 if missing(`Loan size`) else min(`Loan size`, 20)", [10, 0, 20]),
    ],
)
def test_expressions(evaluate, expression, expected):
    np.testing.assert_array_equal(evaluate(expression, "key"), expected)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("a = 1", "Cannot read"),
        ("a.sum()", "not allowed"),
        ("open('e.csv')", "not allowed"),
        ("kinds == 'car'", "Did you mean 'kind'"),
        ("loop", "defined by itself"),
    ],
)
def test_a_bad_expression_names_its_key(evaluate, expression, message):
    with pytest.raises(InputError, match=f"In `key`: .*{message}"):
        evaluate(expression, "key")


def test_formulas_stay_text_in_csv_files(tmp_path):
    write_csv(
        pd.DataFrame({"=head": ["=1+1", "@x", "-2+a", "-1.5", "007"], "n": -1.0}), tmp_path / "t"
    )
    assert (tmp_path / "t").read_text().split() == [
        "'=head,n", "'=1+1,-1", "'@x,-1", "'-2+a,-1", "-1.5,-1", "007,-1",
    ]  # fmt: skip


POINTS = {"column": "points", "kind": "rank", "higher_is": "better", "cutoff": 700}
LOANS = BOOK.head(400).assign(
    points=(800 - 400 * BOOK["risk"]).round(),
    applied=pd.date_range("2021-12-01", periods=400).strftime("%d/%m/%Y"),
)


def test_scores_that_are_codes_must_be_left_out_or_accepted():
    coded = LOANS.assign(points=np.r_[[8888] * 6, [-1] * 5, LOANS["points"][11:]])
    named = r"rows 0, 1.* 6 more: the scores \[-1, 8888\] .*`missing: .*`accept: \[-1, 8888\]`"
    with pytest.raises(InputError, match=named):
        len(study_of(coded, score=POINTS).audit)
    with pytest.raises(InputError, match=f"test DataFrame.*{named}"):
        len(Study(LOANS, **KEYS | {"score": POINTS, "test": coded}).audit)
    with pytest.raises(InputError, match=r"the scores \[8888\] "):
        len(study_of(coded, score=POINTS | {"accept": [-1]}).audit)

    keys = {"missing": {"points": [-1, 8888]}, "where": "not missing(`points`)"}
    left_out = study_of(coded, score=POINTS, **keys).audit
    pd.testing.assert_frame_equal(left_out, study_of(LOANS[11:], score=POINTS).audit)
    accepted = study_of(coded, score=POINTS | {"accept": [-1, 8888]}).audit.set_index("group")
    granted = (coded["points"] >= 700).groupby(coded["group"]).mean()
    assert accepted["selection_rate"][["a", "b"]].tolist() == pytest.approx(granted.tolist())


def test_dates_filter_a_study_and_its_test_file_and_are_kept_in_its_rule(tmp_path):
    recent = 'risk / 2 if applied >= "2022-07-01" else risk'
    keys = {"dates": {"applied": "%d/%m/%Y"}, "columns": {"odds": recent}, "method": "baseline"}
    keys |= {"score": KEYS["score"] | {"column": "odds"}, "where": 'applied >= "2022-01-01"'}
    study = Study(LOANS[::2], test=LOANS[1::2], **KEYS | keys)
    assert study.audit["n"][study.audit["group"] != "all"].sum() == 400 - 31
    study.rule.save(tmp_path / "rule.json")
    new = LOANS.head(3).assign(risk=0.3, applied=["07/01/2022", "01/07/2022", "2022-07-01"])
    decided = load_rule(tmp_path / "rule.json").decide(new)
    assert decided["probability"].tolist() == pytest.approx([0.7, 0.85, 0.85])


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        ({"where": "points > 2022-12-31"}, "where"),
        ({"standing": "income + (points > 31/12/2022)"}, "standing"),
    ],
)
def test_a_study_refuses_a_date_without_quotes(keys, key):
    with pytest.raises(InputError, match=f"In `{key}`: .* is not a date. Write a date in quotes"):
        len(study_of(LOANS, **keys).summary)
