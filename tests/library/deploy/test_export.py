"""The rule as SQL, which must decide as `decide` does."""

import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot

from book import study_of
from nashfair import cli
from nashfair.deploy.query import Query
from nashfair.errors import InputError
from nashfair.scores.calibration import Sigmoid
from nashfair.tables.expressions import Evaluator
from nashfair.tables.reading import read_table
from nashfair.tables.source import Source

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SLOW = pytest.mark.slow
ADDED = ["decision", *(f"reason_{k}" for k in (1, 2, 3, 4))]
HOME, TABLE = 'owner\'s "home"', 'new "cases"'


def book(rows, seed):
    rng = np.random.default_rng(seed)
    age, years = rng.integers(18, 70, rows), rng.integers(0, 20, rows).astype(float)
    income, debt = rng.uniform(20, 90, rows).round(1), rng.uniform(0, 10, rows).round(2)
    home = rng.choice(["Own", "rent's \\ %", "Straße", "ÉTÉ", None], rows)
    parts = {"a": 0.1 * years, "b": -0.3 * debt, "c": 0.02 * income + (home == "Own") + age / 40}
    risk = 1 / (1 + np.exp(sum(parts.values())))
    years[rng.random(rows) < 0.05], years[rng.random(rows) < 0.03] = np.nan, 999
    columns = {"id": range(rows), "age": age, "years": years, "income": income, "debt": debt}
    columns |= {HOME: home, "amount": rng.integers(5, 40, rows), "sex": rng.choice([1, 2], rows)}
    columns |= {"risk": risk.round(2), "points": (800 - 400 * risk).round()}
    columns |= {"why": rng.choice(["Arrears", " It's new ", None, "NA"], rows)}
    columns |= {"code": rng.choice([14, 22, np.nan], rows), "paid": 1 * (rng.random(rows) > risk)}
    return pd.DataFrame(columns | parts)


PAST, NEW = book(1000, 0), book(250, 1).astype({"debt": object})
FAULTS = [
    (HOME, "never seen"),
    (HOME, " OWN "),
    (HOME, "n/a"),
    ("income", np.nan),
    ("income", 0),
    ("amount", 10**7),
    ("debt", "plenty"),
    ("debt", ""),
    ("debt", 10**6),
    ("sex", 3),
    ("risk", 1.5),
    ("risk", np.nan),
    ("points", 900),
    ("points", 100),
    ("a", np.nan),
    ("id", 249),
]
for row in range(4 * len(FAULTS)):
    NEW.loc[row, FAULTS[row // 4][0]] = FAULTS[row // 4][1]
NEW["debt"] = NEW["debt"].astype(str)

TRAINED = {"score": None, "features": ["years", "debt", "income", HOME, "share", "age"]}
PARTS = {"column": None, "parts": ["a", "b", "c"], "higher_is": "better"}
RANK = {"column": "points", "kind": "rank", "higher_is": "better", "cutoff": 700}
REQUIRE = {"It's too large": "share <= 1", "Too new": "years >= 1 or missing(years) and age > 40"}
REQUIRE |= {"Too new to tell": "years != 2"}
REFUSED = {"refused_good": "income", "refused_bad": "income / 2"}
CELLS = {
    "lending": None,
    "terms": {"won": "sqrt(amount)"},
    "subject": {"granted_good": "income + won", "granted_bad": "income / 3", **REFUSED},
    "institution": {"granted_good": 1.1, "granted_bad": 0.9, "refused_good": 1, "refused_bad": 1},
}
STUDIES = {
    "probability": {"score": {"reasons": ["why", "code"]}, "require": REQUIRE, "id": "id"},
    "rank": {"score": RANK, "groups": ["band", "sex"], "optimal": {"aversion": 2}},
    "cells": {"utilities": CELLS, "optimal": {"aversion": 0.5}, "limits": {"grant_rate": None}},
    "parts": {"score": PARTS | {"cutoff": 0.8, "kind": "probability"}, "method": "reweighted"},
    "logistic": TRAINED | {"require": REQUIRE, "reasons": {"years": "Time in 'job'"}},
    "scorecard": TRAINED
    | {"model": "scorecard", "method": "reweighted", "limits": {"max_risk": 0.1}},
    "most_profit": TRAINED | {"method": "most_profit", "missing": {"years": [999]}},
}


@cache
def fitted(name):
    keys = {
        "columns": {"band": '"young" if age <= 30 else "older"', "share": "amount / income"},
        "groups": ["band"],
        "utilities": {"lending": {"interest": 0.3, "gain": 0.1, "harm": 0.45}},
    } | STUDIES[name]
    limits = {"safest_first": True, "grant_rate": 0.5, "impact_ratio": 0.95, "confidence": None}
    return study_of(PAST, **keys | {"limits": limits | keys.get("limits", {})}).rule


def run(sql, dialect, cases):
    if dialect == "duckdb":
        with duckdb.connect(config={"threads": 1}) as database:
            return database.register(TABLE, cases).execute(sql).df()
    with closing(sqlite3.connect(":memory:")) as database:
        cases.to_sql(TABLE, database, index=False)
        return pd.read_sql(sql, database)


def plain(table):
    return table[ADDED].astype({"decision": float}).astype(object).fillna("").to_numpy().tolist()


def assert_agrees(rule, dialect, cases):
    found = run(rule.export(dialect=dialect, table=TABLE), dialect, cases)
    expected = rule.decide(cases, refer=True)
    assert list(found) == [*cases, *ADDED]
    assert plain(found) == plain(expected)
    return expected


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize(
    "name", [name if name == "probability" else pytest.param(name, marks=SLOW) for name in STUDIES]
)
def test_the_sql_agrees_with_decide(name, dialect):
    decided = assert_agrees(fitted(name), dialect, NEW)
    assert decided["decision"].value_counts(dropna=False).min() >= 8
    assert decided["decision"].nunique(dropna=False) == 3
    assert decided["reason_1"][decided["decision"] == 0].notna().all()


@pytest.mark.parametrize("dialect", ["sqlite", pytest.param("duckdb", marks=SLOW)])
def test_a_case_exactly_at_a_cut_off_is_approved(dialect):
    rule = fitted("probability")
    rule = replace(rule, rule=replace(rule.rule, cutoffs=np.array([0.93, 0.909])))
    cases = PAST.head(4).assign(age=[50, 50, 20, 20], risk=[0.07, 0.0701, 0.091, 0.0911])
    cases = cases.assign(years=5, amount=1)
    assert assert_agrees(rule, dialect, cases)["decision"].tolist() == [1, 0, 1, 0]


def test_sqlite_does_not_compare_every_pair_of_rows():
    sql = fitted("probability").export(dialect="sqlite", table=TABLE)
    assert "INDEX" in run(f"EXPLAIN QUERY PLAN {sql}", "sqlite", NEW)["detail"].iloc[-1]


def test_the_sql_follows_the_stored_calibration():
    rule = fitted("probability")
    scale = replace(rule.scorer.scale, calibration=Sigmoid(4, -1.5), odds_factor=2)
    lowered = replace(rule, scorer=replace(rule.scorer, scale=scale))
    assert plain(assert_agrees(lowered, "sqlite", NEW)) != plain(rule.decide(NEW, refer=True))


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_each_kind_of_expression_has_the_value_that_it_has_in_a_study(dialect):
    x, y = np.reshape(np.meshgrid(*[[-2, 0, 0.5, 3, np.nan]] * 2), (2, -1))
    cases = pd.DataFrame({"x": x, "y": y, "kind": ["Car", "van", None, "NA", "1.0"] * 5})
    cases["rate"] = ["7.3%", "12%", None, "0%", "-1%"] * 5
    cases["day"] = ["2022-12-31", "2023-01-02 10:00", None, "1999-01-01", "2022-12-30"] * 5
    cases["due"] = np.repeat(cases["day"][:5], 5).tolist()
    expressions = """x / y; x - (y - 1) * -x; x ** -1; x ** 0.5; 2 ** y; 1 / 2
        abs(x); log(x); exp(y); sqrt(x)
        min(x, y); max(x / y, 1); not x; x and y; x or y > 0; 0 <= x < y; x in [0, y]; 3 != x
        (x > 0) + (y > 0); x if y else 2 if x > 0 else 3; missing(x); missing(kind); rate > 0.073
        kind == "car"; kind not in ["NA", "van"]; kind == True; size == "big"; x == y; not x < y
        day >= "2022-12-31"; day - due; day == "2022-12-31"; day < due; (x < y) == (y < 1)"""
    expressions = [each.strip() for each in expressions.replace("\n", ";").split(";")]
    source = Source("cases", derived={"size": '"big" if x > 1 else kind if y > 0 else "small"'})
    table = read_table(source, [], cases)
    expected = {each: Evaluator(table)(each, "key") for each in expressions}
    query = Query(replace(source, formats=table.formats), dialect, TABLE)
    sql = query.sql({f"v{k}": query.value(each, {}) for k, each in enumerate(expressions)})
    found = run(sql, dialect, cases)
    for k, (each, values) in enumerate(expected.items()):
        assert np.allclose(
            found[f"v{k}"].astype(float), values.clip(-1e150, 1e150), equal_nan=True
        ), each


@SLOW
@pytest.mark.parametrize("dialect", ["postgres", "snowflake", "bigquery", "tsql", "mysql", "spark"])
def test_other_dialects_parse_and_keep_the_users_text(dialect):
    tree = sqlglot.parse_one(fitted("probability").export(dialect=dialect, table="a.b c"), dialect)
    assert tree.named_selects[-5:] == ADDED
    assert "It's too large" in {each.this for each in tree.find_all(sqlglot.exp.Literal)}
    assert ("a", "b c") in {(each.db, each.name) for each in tree.find_all(sqlglot.exp.Table)}


def test_what_can_not_be_exported_is_refused_by_name():
    with pytest.raises(InputError, match=r"dialect 'postgress'.*Did you mean 'postgres'"):
        fitted("probability").export(dialect="postgress", table="cases")
    with pytest.raises(InputError, match=r"'cases\.' is not a table's name"):
        fitted("probability").export(dialect="sqlite", table="cases.")
    with pytest.raises(InputError, match="`nwp` rule is not safest first"):
        study_of(PAST, groups=["sex"], method="nwp").rule.export(dialect="sqlite", table="cases")


@SLOW
def test_the_command_prints_the_query_or_writes_it(tmp_path, monkeypatch, capsys):
    fitted("probability").save(rule := tmp_path / "rule.json")
    command = ["nashfair", "export", str(rule), "--dialect", "sqlite", "--table", "cases"]
    monkeypatch.setattr("os.environ", {})
    for more in ([], ["-o", str(tmp_path / "rule.sql")]):
        monkeypatch.setattr(sys, "argv", command + more)
        cli.main()
    expected = fitted("probability").export(dialect="sqlite", table="cases") + "\n"
    assert capsys.readouterr().out == (tmp_path / "rule.sql").read_text() == expected
    monkeypatch.setattr(sys, "argv", [*command, "-o", str(rule)])
    with pytest.raises(SystemExit, match="would be lost"):
        cli.main()
