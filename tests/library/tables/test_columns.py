"""What cells mean: formats, derived columns, missing values, ids and the labels of a config."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nashfair.cases import inputs
from nashfair.cases.columns import Columns, Outcome
from nashfair.cases.groups import read_groups
from nashfair.cases.outcomes import read_outcomes, settled_outcome
from nashfair.errors import InputError
from nashfair.messages import texts
from nashfair.scores.scale import Scale
from nashfair.tables import numbers, text
from nashfair.tables.expressions import Evaluator
from nashfair.tables.source import Format, Source
from nashfair.tables.table import Table

NAN = np.nan
PAID = Outcome("y", ("paid",))


def table(cells, **keys):
    """A table from each column's cells, which are joined by |. Its first row is row 2."""
    frame = pd.DataFrame({name: column.split("|") for name, column in cells.items()}, dtype="str")
    frame.index += 2
    return Table(Source("t.csv", **keys), frame, ".", wanted=frozenset(cells))


def later(training, cells):
    """A later file of the column x, read by the formats of the first."""
    first = table({"x": training})
    first.numbers("x")
    return replace(table({"X": cells}), source=replace(first.source, formats=first.formats))


def features(found, *names, **keys):
    columns = Columns(PAID, (), features=names, **keys)
    return inputs.read_inputs(found, columns, inputs.numeric_features(found, columns))


@pytest.mark.parametrize(
    ("training", "cells", "expected"),
    [
        ("47.372,00|9,50", "85.000|85000|1,250", [85000, 85000, 1.25]),
        ("0.5|12.25", "85.000|1,250", [85, 1250]),
        ("14.68%|9%", "7.3%|1.250 %|", [0.073, 0.0125, NAN]),
        ("$1,200.50|3", "-$4|$-5|1,200", [-4, -5, 1200]),
        ("4000 kr|78 200 kr", "5 KR|6kr", [5, 6]),
        ("4000|900", "85.5|85,5|1.250.000", [85.5, 85.5, 1250000]),
    ],
)
def test_a_later_file_and_each_of_its_rows_read_as_the_table_did(training, cells, expected):
    assert_array_equal(later(training, cells).numbers("x"), expected)
    alone = [later(training, cell).numbers("x")[0] for cell in cells.split("|")]
    assert_array_equal(alone, expected)


@pytest.mark.parametrize(
    ("training", "cell"),
    [
        ("47.372,00|9,50", "85.5"),
        ("0.5|12.25", "85,5"),
        ("14.68%|9%", "14.68"),
        ("14.68|9", "14.68%"),
        ("$12|$9", "€12"),
        ("4000 kr|900 kr", "12 EUR"),
        ("40k|90k", "85000"),
        ("4000|900", "85.000"),
        ("4000|900", "inf"),
    ],
)
def test_a_later_cell_in_another_format_is_refused(training, cell):
    with pytest.raises(InputError, match=r"t\.csv, column 'x', row 2: "):
        later(training, cell).numbers("x")


@pytest.mark.parametrize("form", ["{} kr", "kr. {}", "EUR {}", "{}€", "₹{}", "R$ {}", "{} m²"])
def test_a_feature_with_a_unit_is_numbers(form):
    found = table({"x": "|".join(form.format(n) for n in (4000, 78200, 5))})
    assert features(found, "x")["x"].tolist() == [4000, 78200, 5]
    assert found.formats == {"x": Format("number", None, form.format("").strip(" ."))}


@pytest.mark.parametrize("cells", ["A11|A12", "Region 1|Region 2", "1 year|2 years|10+ years"])
def test_codes_and_short_scales_stay_categories(cells):
    found = table({"x": cells})
    assert features(found, "x")["x"].dtype == "category"
    assert (found.formats, found.messages) == ({"x": Format("label")}, [])


def test_amounts_that_cannot_be_read_do_not_pass_for_categories():
    amounts = "|".join(f"{n} kr" for n in range(30))
    with pytest.raises(InputError, match=r"column 'x', row 32: units are mixed \('5 EUR'\)"):
        features(table({"x": amounts + "|5 EUR"}), "x")
    found = table({"x": amounts.replace(" kr", ":- net")})
    features(found, "x", categorical=("x",))
    assert not found.messages
    features(found, "x")
    assert "'x' was read as 30 categories" in found.messages[0].text


def test_a_guessed_mark_is_a_caution_that_survives_take():
    found = table({"x": "900|14.400|9.800", "z": "1|2|3"})
    assert found.numbers("X").tolist() == [900, 14.4, 9.8]
    part = found.take(np.array([0]))
    (caution,) = texts(part.messages, "warning")
    assert all(words in caution for words in ("'X'", "14.400 is 14.4", "`decimal"))
    assert str(part.formats["X"]) == "numbers with a decimal point"
    told = table({"x": "900|14.400"}, decimal=",")
    assert (told.numbers("x").tolist(), told.messages) == ([900, 14400], [])


def test_a_stored_number_is_not_parsed_by_the_mark_or_the_format():
    found = table({"x": "1.125|1.125|2,5|1e-05"}, decimal=",")
    found = replace(found, typed={0: pd.Series([True, False, False, True], found.cells.index)})
    assert found.take(np.array([3, 1, 0])).numbers("x").tolist() == [1e-5, 1125, 1.125]
    new = later("14,68%|9%", "0.125")
    assert replace(new, typed={0: pd.Series([True], [2])}).numbers("x").tolist() == [0.125]


def test_a_column_is_parsed_once(monkeypatch):
    parsed, numerals = [], numbers.Numerals
    monkeypatch.setattr(numbers, "Numerals", lambda cells: parsed.append(1) or numerals(cells))
    found = table({"x": "0.5|-9|2.5"}, missing=(-9,), derived={"d": "2 * x"})
    Evaluator(found)("not missing(x) and x > 0", "where")
    assert features(found.take(np.array([2])), "x", "d").to_numpy().tolist() == [[2.5, 5]]
    assert len(parsed) == 1


DERIVED = {
    "band": '"25 or under" if age <= 25 else "over 25"',
    "Young": "band == '25 OR under'",
    "yearly": "12 * `Net pay`",
    "pay": "Net pay",
    "home": "region if young else 'any'",
    "one": 1,
}
PEOPLE = {"age": "25|40|", "Net pay": "1|2.5|0", "region": "N|S|E"}


def test_derived_columns_are_numbers_or_text():
    found = table(PEOPLE, derived=DERIVED, missing=(0,))
    found.require_names()
    seen = features(found, "band", "young", "yearly", "pay", "home", "one")
    assert seen["band"].tolist() == ["25 or under", "over 25", inputs.BLANK]
    assert seen["home"].tolist() == ["n", "any", inputs.BLANK]
    assert_array_equal(
        seen[["young", "yearly", "pay", "one"]].T,
        [[1, 0, NAN], [12, 30, NAN], [1, 2.5, NAN], [1, 1, 1]],
    )
    assert read_groups(found.take(np.array([1, 0])), ["band"]).codes.tolist() == [1, 0]
    known, good = read_outcomes(found, Outcome("young", (False,)))
    assert (known.tolist(), good.tolist()) == ([1, 1, 0], [0, 1, 0])
    assert list(found.cells) == list(PEOPLE)


def test_a_later_file_needs_only_what_it_uses():
    found = table({"age": "30"}, derived=DERIVED)
    assert found.numbers("young").tolist() == [0]
    assert found.source.needs(["young"]) & set(PEOPLE) == {"age"}


def test_a_division_by_zero_can_be_filtered_but_not_used():
    found = table(PEOPLE, derived={"ratio": "1 / `Net pay`"})
    assert Evaluator(found)("ratio < 9", "where").tolist() == [1, 1, 0]
    with pytest.raises(InputError, match="'ratio', row 4: the value is infinite"):
        features(found, "ratio")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"derived": {"a": "b + 1", "b": "A"}}, "`columns.a`.*'a' uses 'b' uses 'a'"),
        ({"derived": {"a": "b", "b": "log(agee)"}}, "`columns.b`.*'agee'. Did you mean 'age'"),
        ({"derived": {"Age": "1"}}, "`columns.Age`: t.csv already has"),
        ({"derived": {"a": "1", "A": "2"}}, "`columns.A`: another derived column"),
        ({"missing_by_column": {"agee": (0,)}}, "`missing`.*'agee'. Did you mean 'age'"),
        ({"id": "key"}, "`id`: t.csv has no column 'key'"),
    ],
)
def test_a_wrong_name_is_an_error_that_names_its_key(keys, message):
    with pytest.raises(InputError, match=message):
        table(PEOPLE, **keys).require_names()


def test_missing_by_column_leaves_the_other_columns_alone():
    found = table({"bureau": "0|0.00|700", "late": "0|1|0"}, missing_by_column={"Bureau": (0,)})
    assert_array_equal(features(found, "bureau", "late").T, [[NAN, NAN, 700], [0, 1, 0]])


@pytest.mark.parametrize("outcome", [Outcome("days", (95,)), Outcome("late", (False,))])
def test_an_error_names_the_missing_that_blanked_the_outcomes(outcome):
    found = table({"days": "0|95|0"}, missing=(0,), derived={"late": "days >= 90"})
    with pytest.raises(InputError, match="`missing` makes '0' no value in the column 'days'"):
        settled_outcome(found, outcome)


def test_three_outcome_labels_are_counted_and_none_is_blamed():
    cells = {"y": "Current|paid|Current|Off|Current|paid"}
    with pytest.raises(InputError, match=r"'y': .*'Current' \(3 rows.*'paid' \(2.*'Off' \(1 row"):
        settled_outcome(table(cells), PAID)
    known, good = read_outcomes(table(cells, missing=("Current",)), PAID)
    assert (known.sum(), good.sum()) == (3, 2)


def test_a_label_that_no_row_has_is_a_caution_with_the_nearest():
    found = table({"r": "North|South", "y": "paid|late"}, derived={"d": "'Nrth' != r"})
    assert Evaluator(found)("d and r in ['north', 'Suoth']", "where").tolist() == [1, 0]
    settled_outcome(found, Outcome("y", ("paid",), ("late", "laet")))
    assert texts(found.messages, "warning") == [
        "In `columns.d`: no row has 'Nrth' in the column 'r'. Did you mean 'North'?",
        "In `where`: no row has 'Suoth' in the column 'r'. Did you mean 'South'?",
        "In `outcome.bad`: no row has 'laet' in the column 'y'. Did you mean 'late'?",
    ]


def test_ids_compare_as_labels_do():
    cells = [" A1", "7.0", "07", "Straße", "x  Y", "\u200bq", "1.000"]
    assert table({"k": "|".join(cells)}, id="k").ids().tolist() == list(map(text.label, cells))
    with pytest.raises(InputError, match=r"rows 2, 4 \(ids A1, a1\): the id is repeated"):
        table({"k": "A1|B|a1 "}, id="k").ids()
    with pytest.raises(InputError, match=r"row 3 .*the id is blank"):
        table({"k": "A1| "}, id="k").ids()


def test_an_error_about_rows_quotes_their_ids():
    with pytest.raises(InputError, match=r"column 'x', row 3 \(id B2\): not a number"):
        table({"k": "A1|B2", "x": "1|two"}, id="k").numbers("x")


@pytest.mark.parametrize("cutoff", [18, 0.01])
def test_a_cutoff_outside_the_scores_is_an_error_that_gives_their_range(cutoff):
    found = table({"rate": "5.3%|24%"})
    columns = Columns(PAID, (), score="rate", scale=Scale("rank", cutoff=cutoff))
    score = inputs.read_inputs(found, columns, frozenset())
    with pytest.raises(InputError, match=r"`score\.cutoff` .* from 0\.053 to 0\.24, since 5%"):
        inputs.require_cutoff_in_range(found, columns, score)
    inputs.require_cutoff_in_range(found, replace(columns, scale=Scale("rank", cutoff=0.18)), score)


@pytest.mark.parametrize("form", ["({}) in [1, 2]", "0 < ({}) < 2", "({}) not in [0, x + 5, -1]"])
def test_a_nested_part_is_worked_out_once(form):
    expression = "x"
    for _ in range(50):
        expression = form.format(expression)
    assert Evaluator(table({"x": "1|0"}))(expression, "where").tolist() == [1, 0]


def test_long_lists_and_shared_derived_columns_get_an_answer():
    chain = {f"d{k + 1}": f"d{k} if d{k} > 0 else d{k}" for k in range(40)}
    found = table({"d0": "1|-1"}, derived=chain)
    assert features(found, "d40")["d40"].tolist() == [1, -1]
    assert Evaluator(found)(f"d0 in {list(range(20_000))}", "where").tolist() == [1, 0]


@pytest.mark.parametrize(
    ("before", "after"), [("(", ")"), ("-", ""), ("x + ", ""), ("not ", ""), ("1 if x else ", "")]
)
@pytest.mark.parametrize("times", [1_500, 100_000])
def test_too_deep_an_expression_is_refused_in_few_words(before, after, times):
    with pytest.raises(InputError, match=r"In `where`: .*(too deeply nested|too many)") as error:
        Evaluator(table({"x": "1"}))(before * times + "x" + after * times, "where")
    assert len(str(error.value)) < 600


ISO_DAYS = "2021-12-31|2022-01-01 23:30:00|2022-02-01T00:30+09:00|"
SPELLINGS = [
    (ISO_DAYS, {}),
    ("31/12/2021|1/1/2022|2022-02-01|n/a", {"dates": {"Applied": "%d/%m/%Y"}}),
    ("Dec 31 21|jan 1 22|FEB 01 22|?", {"dates": {"applied": "%b %d %y"}}),
    (ISO_DAYS + "1900-01-01 00:00:00", {"missing": ("1900-01-01",)}),
]


@pytest.mark.parametrize(("cells", "keys"), SPELLINGS)
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('applied >= "2022-01-01"', [0, 1, 1, NAN]),
        ('"2022-01-01" <= applied <= "2022-01-31"', [0, 1, 0, NAN]),
        ('applied <= "2022-01-01"', [1, 1, 0, NAN]),
        ('applied != "2022-01-01"', [1, 0, 1, NAN]),
        ('copy in ["2021-12-31", "2022-02-01"]', [1, 0, 1, NAN]),
        ("closed > applied", [1, 1, 0, NAN]),
        ("closed - applied", [32, 31, 0, NAN]),
        ("missing(applied)", [0, 0, 0, 1]),
    ],
)
def test_dates_compare_as_days_however_they_are_spelt(cells, keys, expression, expected):
    columns = {"applied": cells, "closed": "|".join(["2022-02-01"] * 4)}
    found = table(columns, derived={"copy": "applied"}, **keys)
    found.require_names()
    assert_array_equal(Evaluator(found)(expression, "where"), expected)


def test_eight_digits_are_a_date_beside_a_date_and_otherwise_a_number():
    evaluate = Evaluator(table({"applied": "20221231|20230101"}))
    assert evaluate('applied > "2022-12-31"', "where").tolist() == [0, 1]
    assert evaluate("applied - 20221231", "where").tolist() == [0, 8870]


@pytest.mark.parametrize(
    ("cells", "expression", "message"),
    [
        ("03/01/2022", 'd > "2022-01-01"', r"row 2: not a date .*'03/01/2022'.*`dates: \{d: "),
        ("2022-01-01|2022-02-30", 'd > "2022-01-01"', "row 3: not a date"),
        ("44562", 'd > "2022-01-01"', "row 2: not a date"),
        ("2022-01-01", "d > 2021", "2021 is not a date. Write a date in quotes"),
        ("2022-01-01", 'd > "31/12/2021"', "'31/12/2021' is not a date. Write a date in quotes"),
        ("2022-01-01", 'd > "2021-02-30"', "'2021-02-30' is not a date"),
    ],
)
def test_a_date_is_never_guessed(cells, expression, message):
    with pytest.raises(InputError, match=message):
        Evaluator(table({"d": cells}))(expression, "where")


@pytest.mark.parametrize("date", ["2022-12-31", "2022-01-05", "31/12/2022", "2022/1/5", "2022-12"])
def test_a_date_without_quotes_is_not_taken_for_arithmetic(date):
    with pytest.raises(InputError, match=f"`columns.late`: {date} is not a date. Write a date in"):
        table({"d": "20230101"}, derived={"late": f"d > {date}"}).require_names()
    harmless = {"a": "2022 - 12 - d/12/1000", "b": f"`x {date}` == '{date}'", "c": f"x {date}"}
    found = table({"d": "12000", f"x {date}": date}, derived=harmless)
    found.require_names()
    assert (found.numbers("a")[0], found.numbers("b")[0]) == (2009, 1)


@pytest.mark.parametrize(
    ("dates", "message"),
    [({"agee": "%Y"}, "`dates`.*Did you mean 'age'"), ({"age": "dd/mm/yyyy"}, "has no year")],
)
def test_a_wrong_key_for_dates_is_an_error(dates, message):
    with pytest.raises(InputError, match=message):
        table(PEOPLE, dates=dates).require_names()
