"""`count` equals repeating a row, and `weight` is a sampling weight."""

import numpy as np
import pandas as pd
import pytest

from book import BOOK, study_of
from nashfair.errors import InputError
from nashfair.messages import texts

rng = np.random.default_rng(1)
SMALL = BOOK[:400].assign(n=rng.integers(0, 4, 400), w=rng.uniform(0.2, 5, 400))


def repeated(table, column="n"):
    return table.loc[table.index.repeat(table[column])].reset_index(drop=True)


@pytest.mark.parametrize("file", ["table", "test"])
@pytest.mark.parametrize(
    ("key", "cell", "problem"),
    [
        ("weight", "-1", "the weight is negative .*0 or more"),
        ("weight", "", "the weight is blank .*0 or more"),
        ("weight", "heavy", "not a number"),
        ("weight", "inf", "not a number"),
        ("weight", "1e999", "too large"),
        ("count", "-2", "the count is negative"),
        ("count", "1.5", "a count must be a whole number.*under `weight`"),
    ],
)
def test_a_bad_count_or_weight_is_named(file, key, cell, problem):
    tables = {"table": BOOK[:50].assign(x="1"), "test": BOOK[50:100].assign(x="1")}
    tables[file].iloc[7, -1] = cell
    with pytest.raises(InputError, match=f"DataFrame, column 'x', row 7: .*{problem}"):
        study_of(**tables, **{key: "x"})


def test_too_many_cases_to_repeat_are_refused_at_once():
    with pytest.raises(InputError, match=r"add up to 400,000,000,000, .* at most 5,000,000"):
        study_of(SMALL.assign(n=10**9), count="n")


def test_a_count_gives_the_tables_of_the_repeated_rows():
    counted = study_of(SMALL.assign(key=range(400)), count="n", id="key")
    plain = study_of(repeated(SMALL))
    for name in ("summary", "metrics", "intervals", "audit"):
        pd.testing.assert_frame_equal(getattr(counted, name), getattr(plain, name))
    said = " ".join(texts(counted.messages, "note", "warning"))
    assert f"Left out for a count of 0: {(SMALL['n'] == 0).sum()} rows." in said
    assert "agree with another" not in said


def test_deciding_needs_neither_column():
    study = study_of(SMALL, count="n", weight="w", method="nwp")
    assert len(study.rule.decide(BOOK[400:420])) == 20
