"""A SQL query in the making, which reads a table's columns and expressions as tables/ does.

It is a chain of steps, each of which adds some named values to the one before. NULL is a blank.
"""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from sqlglot import Dialects, ErrorLevel, UnsupportedError, exp

from nashfair.arrays import Floats
from nashfair.errors import InputError, suggestion
from nashfair.tables.dates import ISO
from nashfair.tables.expressions import Expression
from nashfair.tables.source import Source
from nashfair.tables.text import name_among, spellings

#: A node of sqlglot's syntax tree.
Sql = Any

#: Few databases have an infinity. The first stands for it, and the second is past all else.
_INFINITY, _FINITE = 1e150, 1e100
#: The label of an empty cell, since some databases take an empty text for NULL.
_EMPTY = " "
#: These can leave columns out of a `*`. The others join the results back to the table.
_CAN_EXCLUDE = ("duckdb", "snowflake", "bigquery", "databricks")
_CAN_MATERIALIZE = ("sqlite", "postgres")
_CAN_NOT_TRY = ("sqlite", "postgres", "mysql")
#: The Latin, Greek and Cyrillic letters that folding changes, and how many one step replaces.
_LETTERS = [each for each in map(chr, range(0xC0, 0x530)) if each.casefold() != each != "ſ"]
_AT_ONCE = 10
_ORDER = {ast.Lt: exp.LT, ast.LtE: exp.LTE, ast.Gt: exp.GT, ast.GtE: exp.GTE}
#: SQLite's functions take little more than so many arguments.
_MOST_ARGUMENTS = 100
#: A row of the step before, and of the table that the results are joined to.
_ROW, _CASE = "r", "t"


def real(number: float | Floats) -> Sql:
    """With an exponent, so that no database takes it for a decimal or an integer."""
    digits = repr(min(abs(float(number)), _INFINITY)).removesuffix(".0")
    literal = exp.Literal(this=digits + "e0" * ("e" not in digits), is_string=False)
    return exp.Neg(this=literal) if number < 0 else literal


def case(*branches: tuple[Sql, Sql], otherwise: Sql = None, of: Sql = None) -> Sql:
    ifs = [exp.If(this=test, true=exp.convert(value)) for test, value in branches]
    default = None if otherwise is None else exp.convert(otherwise)
    return exp.Case(this=of, ifs=ifs, default=default) if ifs else exp.convert(otherwise)


def every(conditions: Iterable[Sql]) -> Sql:
    return exp.and_(*list(conditions) or [real(0).eq(real(0))])


def some(conditions: Iterable[Sql]) -> Sql:
    return exp.or_(*list(conditions) or [real(0).eq(real(1))])


def is_null(value: Sql) -> Sql:
    return value.is_(exp.null())


def is_infinite(value: Sql) -> Sql:
    return exp.Abs(this=value) >= real(_FINITE)


def coalesce(first: Sql, *others: Sql) -> Sql:
    return exp.Coalesce(this=first, expressions=list(others))


class Query:
    def __init__(self, source: Source, dialect: str, table: str) -> None:
        if dialect not in (known := [each.value for each in Dialects if each.value]):
            raise InputError(f"Unknown SQL dialect {dialect!r}. {suggestion(dialect, known)}")
        parts = [exp.to_identifier(part, quoted=True) for part in table.split(".")]
        if not all(table.split(".")) or len(parts) > 3:
            raise InputError(f"{table!r} is not a table's name. Write it as table or schema.table.")
        self._source, self._dialect = source, dialect
        self._table = exp.Table(**dict(zip(("this", "db", "catalog"), parts[::-1], strict=False)))
        #: The table's columns that are read, the named values by their SQL, and the step of each.
        self._columns: list[str] = []
        self._named: dict[str, Sql] = {}
        self._step: dict[str, int] = {}
        #: The conditions under which a case can't be decided, by what is wrong.
        self.faults: dict[str, Sql] = {}
        self.number, self.is_blank = cache(self._number), cache(self._is_blank)

    def let(self, value: Sql, name: str = "part") -> Sql:
        """A column with this value, which is then worked out once."""
        if isinstance(value, exp.Column | exp.Literal):
            return value
        if (key := value.sql()) not in self._named:
            name = f"nf_{len(self._named) + 1}_{re.sub('[^a-z0-9]+', '_', name.lower())[:40]}"
            used = (self._step.get(column.name, 0) for column in value.find_all(exp.Column))
            self._named[key], self._step[name] = value.as_(name), 1 + max(used, default=0)
        return exp.column(self._named[key].alias, _ROW)

    def sql(self, results: Mapping[str, Sql]) -> str:
        """The table with these columns added."""
        named = {name: self.let(value, name) for name, value in results.items()}
        added = [value.as_(name) for name, value in named.items()]
        joins, rows, steps = self._dialect not in _CAN_EXCLUDE, self._table, list[Sql]()
        stores = self._dialect in _CAN_MATERIALIZE or None
        for step in range(1, max(self._step.values()) + 1):
            kept = map(self._column, self._columns) if joins and not steps else [_all_of(_ROW)]
            values = (each for each in self._named.values() if self._step[each.alias] == step)
            select = exp.select(*kept, *values).from_(rows.as_(_ROW))
            # MATERIALIZED or DISTINCT keeps a database from writing a value out at each use.
            distinct = joins and not (steps and stores)
            rows = exp.table_(f"nf_step_{step}")
            steps.append((rows.name, select.distinct() if distinct else select))
        if self._dialect == "sqlite":
            # It expects so few rows of a long chain that it would join them with no index.
            keys, nulls = list(map(self._column, self._columns)), [exp.null()] * len(named)
            none = exp.select(*keys, *nulls).from_(self._table.as_(_ROW)).where(some([]))
            last = exp.select(*keys, *named.values()).from_(rows.as_(_ROW))
            rows = exp.table_("nf_results")
            steps.append((rows.name, last.union(none, distinct=False)))
        if joins:
            query = exp.select(_all_of(_CASE), *added)
            query = query.from_(self._table.as_(_CASE))
            query = query.join(
                rows.as_(_ROW), on=every(map(self._same, self._columns)), join_type="left"
            )
        else:
            star = exp.Star(except_=[exp.column(name) for name in self._step])
            query = exp.select(star, *added).from_(rows.as_(_ROW))
        for name, select in steps:
            query.with_(name, select, materialized=stores, copy=False)
        try:
            return query.sql(
                self._dialect,
                pretty=True,
                max_text_width=200,
                unsupported_level=ErrorLevel.IMMEDIATE,
            )
        except UnsupportedError as error:
            raise InputError(f"The rule can't be written for {self._dialect}: {error}") from None

    def words(self, text: str) -> Sql:
        national = self._dialect == "tsql" and not text.isascii()
        return exp.National(this=text) if national else exp.Literal.string(text)

    def greatest(self, first: Sql, *others: Sql) -> Sql:
        """Of values that are never NULL. sqlglot's own node would guard against that at length."""
        for start in range(0, len(others), _MOST_ARGUMENTS):
            values = [first, *others[start : start + _MOST_ARGUMENTS]]
            name = "MAX" if self._dialect == "sqlite" else "GREATEST"
            first = exp.Anonymous(this=name, expressions=values)
        return first

    def text(self, name: str) -> Sql:
        """A cell as it is written, without spaces around it."""
        tree = self._formula(name)
        return exp.Trim(this=self._text(tree) if tree else self._as_text(self._column(name)))

    def among(self, name: str, labels: Iterable[str]) -> Sql:
        """Whether a cell has one of these folded labels. It is never NULL."""
        labels = sorted(labels)
        cell = exp.Nullif(this=_replaced(self.text(name), "  ", " "), expression=self.words(""))
        label = self.let(coalesce(exp.Lower(this=cell), self.words(_EMPTY)), f"{name} label")
        # LOWER does not fold ß, and in SQLite it knows only A to Z.
        letters = [each for each in _LETTERS if any(each.casefold() in key for key in labels)]
        for count, letter in enumerate(letters, start=1):
            label = _replaced(label, self.words(letter), self.words(letter.casefold()))
            label = label if count % _AT_ONCE else self.let(label, f"{name} label")
        whole = [
            key + end for key in labels if re.fullmatch(r"-?\d+", key) for end in (".0", ".00")
        ]
        return label.isin(*(self.words(key or _EMPTY) for key in labels + whole))

    def blank(self, name: str) -> Sql:
        form = self._source.formats.get(name_among(name, self._source.formats) or name)
        if form and form.kind == "number":
            return is_null(self.number(name))
        return self.is_blank(name)

    def value(self, expression: Expression, terms: Mapping[str, Expression]) -> Sql:
        return self.let(self._value(self._source.tree(expression), terms), "value")

    def repeated(self, name: str) -> Sql:
        """Whether another row has the same in this column of the table."""
        cell = exp.Lower(this=self.text(name))
        often = exp.select(cell).from_(self._table.as_(_ROW)).group_by(cell)
        return cell.isin(query=often.having(exp.Count(this=exp.Star()) > 1))

    def _column(self, name: str) -> Sql:
        if (own := name_among(name, self._columns)) is None:
            self._columns.append(own := name_among(name, self._source.formats) or name)
        return exp.column(exp.to_identifier(own, quoted=True), _ROW)

    def _same(self, name: str) -> Sql:
        ours = self._column(name)
        theirs = exp.column(ours.this, _CASE)
        same = exp.NullSafeEQ(this=theirs, expression=ours)
        if self._dialect != "postgres":
            return same
        # It would compare every pair of rows, were there no plain equality.
        texts = [coalesce(self._as_text(each), self.words("")) for each in (theirs, ours)]
        return same & texts[0].eq(texts[1])

    def _formula(self, name: str) -> ast.expr | None:
        own = name_among(name, self._source.derived)
        return self._source.tree(self._source.derived[own]) if own else None

    def _number(self, name: str) -> Sql:
        """A cell that is neither a number nor blank is a fault."""
        if tree := self._formula(name):
            value = self._value(tree, {})
        else:
            value = self._as_number(self._column(name))
            form = self._source.formats.get(name_among(name, self._source.formats) or name)
            if form and form.unit:
                digits = _replaced(
                    self.text(name), self.words(form.unit), "e-2" * (form.unit == "%")
                )
                value = self._as_number(digits)
            value = self.let(case((~self.is_blank(name), value)), name)
            unread = (is_null(value) & ~self.is_blank(name)) | is_infinite(value)
            self.faults[f"{name} is no number"] = unread
        codes = [word for word in map(str, self._source.missing_in(name)) if _is_number(word)]
        if codes:
            value = self.let(value)
            value = case((~value.isin(*(real(float(code)) for code in codes)), value))
        return self.let(value, name)

    def _is_blank(self, name: str) -> Sql:
        return self.let(
            case((self.among(name, self._source.blanks_in(name)), 1), otherwise=0), f"{name} blank"
        ).eq(1)

    def _cast(self, value: Sql, kind: str) -> Sql:
        """NULL if it can't be done, where the database has a way to say that."""
        cast = exp.Cast if self._dialect in _CAN_NOT_TRY else exp.TryCast
        return cast(this=value, to=exp.DataType.build(kind))

    def _as_text(self, value: Sql) -> Sql:
        return exp.cast(value, "nvarchar(4000)" if self._dialect == "tsql" else "text")

    def _as_number(self, value: Sql) -> Sql:
        number = self._cast(value, "double")
        # SQLite casts any text to a number, but finds the two equal only if the text is one.
        return case((number.eq(value), number)) if self._dialect == "sqlite" else number

    def _text(self, node: ast.expr) -> Sql:
        match node:
            case ast.Constant(value=str() as label):
                return self.words(label)
            case ast.Name(id=name):
                listed = spellings("", *self._source.missing_in(name))
                return case((~self.among(name, listed), self.text(name)))
            case ast.IfExp(test=test, body=yes, orelse=no):
                return self._either(test, yes, no, None)
        return self._as_text(self._value(node, {}))

    def _either(
        self, test: ast.expr, yes: ast.expr, no: ast.expr, terms: Mapping[str, Expression] | None
    ) -> Sql:
        """A chain of conditions as one CASE: of text if there are no `terms`, else of numbers."""
        truth = self._truth(test, terms or {})
        first, rest = (self._text(k) if terms is None else self._value(k, terms) for k in (yes, no))
        return case((truth, first), (~truth, self.let(rest) if isinstance(no, ast.IfExp) else rest))

    def _value(self, node: ast.expr, terms: Mapping[str, Expression]) -> Sql:
        match node:
            case ast.Constant(value=int() | float() as number):
                return real(number)
            case ast.Name(id=name):
                return self.value(terms[name], terms) if name in terms else self.number(name)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                return self._value(operand, terms) * real(-1 if isinstance(op, ast.USub) else 1)
            case ast.BinOp(left=left, op=ast.Sub(), right=right) if self._dated(terms, left, right):
                return self._days(left) - self._days(right)
            case ast.BinOp(left=left, op=op, right=right):
                return self._operated(op, self._value(left, terms), self._value(right, terms))
            case ast.IfExp(test=test, body=yes, orelse=no):
                return self._either(test, yes, no, terms)
            case ast.Call(func=ast.Name(id=name), args=args) if name != "missing":
                return _called(name, *(self.let(self._value(each, terms)) for each in args))
        truth = self._truth(node, terms)
        return case((truth, real(1)), (~truth, real(0)))

    def _operated(self, op: ast.operator, a: Sql, b: Sql) -> Sql:
        match op:
            case ast.Add():
                return a + b
            case ast.Sub():
                return a - b
            case ast.Mult():
                return a * b
        a, b, zero = self.let(a), self.let(b), real(0)
        if isinstance(op, ast.Div):
            return case(
                (b.neq(zero), a / b), (b.eq(zero) & a.neq(zero), exp.Sign(this=a) * real(_INFINITY))
            )
        defined = (a >= zero) | b.eq(exp.Floor(this=b))
        return case((a.eq(zero) & (b < zero), real(_INFINITY)), (defined, a**b))

    def _truth(self, node: ast.expr, terms: Mapping[str, Expression]) -> Sql:
        match node:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return ~self._truth(operand, terms)
            case ast.BoolOp(op=op, values=values):
                truths = (self._truth(each, terms) for each in values)
                return every(truths) if isinstance(op, ast.And) else some(truths)
            case ast.Compare(left=left, ops=ops, comparators=rights):
                pairs = zip([left, *rights], ops, rights, strict=False)
                return every(self._compared(*pair, terms) for pair in pairs)
            case ast.Call(func=ast.Name(id="missing"), args=[ast.Name(id=name)]):
                return self.blank(name)
        return self._value(node, terms).neq(real(0))

    def _compared(
        self, left: ast.expr, op: ast.cmpop, right: ast.expr, terms: Mapping[str, Expression]
    ) -> Sql:
        if type(op) in _ORDER:
            dated = self._dated(terms, left, right)
            a, b = (self._days(k) if dated else self._value(k, terms) for k in (left, right))
            return _ORDER[type(op)](this=a, expression=b)
        if isinstance(right, ast.List | ast.Tuple):
            equal = self._is_in(left, right.elts, terms)
        elif isinstance(left, ast.Constant):
            equal = self._is_in(right, [left], terms)
        else:
            equal = self._is_in(left, [right], terms)
        return ~equal if isinstance(op, ast.NotIn | ast.NotEq) else equal

    def _is_in(
        self, left: ast.expr, items: Sequence[ast.expr], terms: Mapping[str, Expression]
    ) -> Sql:
        name = left.id if isinstance(left, ast.Name) and left.id not in terms else None
        if self._dated(terms, left) and self._dated(terms, *items):
            return self._days(left).isin(*map(self._days, items))
        labels, others = set(), []
        for item in items:
            if name and isinstance(item, ast.Constant) and isinstance(item.value, str | bool):
                labels |= spellings(item.value)
            else:
                others.append(self._value(item, terms))
        found = [self._value(left, terms).isin(*others)] if others else []
        if name and labels:
            found.append(case((self.among(name, labels), 1), (~self.is_blank(name), 0)).eq(1))
        return some(found)

    def _dated(self, terms: Mapping[str, Expression], *nodes: ast.expr) -> bool:
        """Whether one is a date. The study read any other column here as numbers or labels."""
        read = [*terms, *self._source.formats]
        return any(
            bool(name_among(node.id, self._source.dates) or not name_among(node.id, read))
            if isinstance(node, ast.Name)
            else isinstance(node, ast.Constant) and bool(ISO.fullmatch(str(node.value)))
            for node in nodes
        )

    def _days(self, node: ast.expr) -> Sql:
        """Since 1970."""
        if isinstance(node, ast.Constant):
            return real(np.datetime64(str(node.value)).astype(int))
        assert isinstance(node, ast.Name)
        written = exp.Substring(
            this=self.text(node.id), start=exp.convert(1), length=exp.convert(10)
        )
        day = self._cast(written, "date")
        start = exp.cast(self.words("1970-01-01"), "date")
        days = exp.cast(exp.DateDiff(this=day, expression=start, unit=exp.var("DAY")), "double")
        days = self.let(case((~self.is_blank(node.id), days)), node.id)
        self.faults[f"{node.id} is no date"] = is_null(days) & ~self.is_blank(node.id)
        return days


def _called(name: str, a: Sql, b: Sql = None) -> Sql:
    """Where NumPy gives NaN or an infinity, a database would stop."""
    match name:
        case "log":
            return case((a > real(0), exp.Ln(this=a)), (a.eq(real(0)), real(-_INFINITY)))
        case "sqrt":
            return case((a >= real(0), exp.Sqrt(this=a)))
        case "exp":
            ends = (a > real(700), real(_INFINITY)), (a < real(-700), real(0))
            return case(*ends, otherwise=exp.Exp(this=a))
        case "min":
            return case((a <= b, a), (a > b, b))
        case "max":
            return case((a >= b, a), (a < b, b))
    return exp.Abs(this=a)


def _all_of(table: str) -> Sql:
    return exp.Column(this=exp.Star(), table=exp.to_identifier(table))


def _replaced(text: Sql, old: Sql, new: Sql) -> Sql:
    return exp.Anonymous(this="REPLACE", expressions=[text, exp.convert(old), exp.convert(new)])


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", word))
