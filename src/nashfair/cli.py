"""The command `nashfair`. Each part imports what it needs, since `decide` must start quickly."""

import argparse
import io
import os
import sys
from pathlib import Path
from typing import Any

from nashfair.bundle import workflow_root

_ABOUT = """\
Audit today's decisions, find the best rule within your limits, decide by it and watch it.

Any other arguments go to Snakemake, which runs the packaged workflow in the current folder:
  nashfair --cores 4 all       the paper's figures, and a verdict on each claim
  nashfair --cores 4 --help    Snakemake's own options"""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # as standard error does, whatever the encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    if not {*arguments[:1]} & {"audit", "report", "decide", "export", "monitor", "-h", "--help"}:
        from snakemake import cli

        cli.main(["--snakefile", str(workflow_root() / "Snakefile"), *arguments])
        return

    # As in the workflow's jobs, so that sums are added in the same order. Processes use the cores.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    from nashfair.errors import InputError

    parser = _parser()
    if arguments[0] == "report":  # or the value of one of Snakemake's options is taken for the file
        files = [each for each in arguments if each.lower().endswith((".yaml", ".yml", ".json"))]
        for file in files[:1]:
            arguments.insert(1, arguments.pop(arguments.index(file)))
    given, others = parser.parse_known_args(arguments)
    try:
        if given.command == "report":
            from nashfair.commands.report import report

            report(given.config, given.output, given.cores, others)
        elif given.command == "audit":
            from nashfair.commands.audit import audit

            audit(parser.parse_args(arguments))
        elif given.command == "export":
            from nashfair.commands.export import export

            export(parser.parse_args(arguments))
        elif given.command == "monitor":
            from nashfair.commands.monitor import watch

            sys.exit(watch(parser.parse_args(arguments)))
        else:
            from nashfair.commands.decide import decide

            decide(parser.parse_args(arguments))
    except InputError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _cores(given: str) -> int:
    if given == "all":
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if not (given.isdecimal() and int(given) > 0):
        raise argparse.ArgumentTypeError(f"give a whole number of 1 or more, or all, not {given!r}")
    return int(given)


def _pair(given: str) -> tuple[str, str]:
    name, equals, value = given.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"give a column's name, then =, then its value: {given!r}")
    return name, value


def _label(given: str) -> str | bool:
    """As in a config, true and false stand for 1 and 0 too, which a comparison gives."""
    return {"true": True, "false": False}.get(given.lower(), given)


def _labelled(given: str) -> tuple[str, str | bool]:
    name, label = _pair(given)
    return name, _label(label)


def _add_audit_options(parser: argparse.ArgumentParser) -> None:
    columns: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
    labels: dict[str, Any] = columns | {"metavar": "LABEL", "type": _label}
    pairs: dict[str, Any] = {"nargs": "+", "action": "extend", "type": _pair, "default": []}
    labelled: dict[str, Any] = pairs | {"type": _labelled}

    option = parser.add_argument
    option("table", type=Path, help="a CSV, TSV, xlsx or Parquet file with a row for each case")
    option("--decision", required=True, metavar="COLUMN", help="the column of recorded decisions")
    option("--granted", required=True, **labels, help="its labels that mean approved")
    option("--refused", **labels, help="those that mean refused; rows with others are left out")
    option("--groups", **columns, help="the columns to compare by, such as sex")
    about = "groups that are given as columns of probabilities: race White=p_white Black=p_black"
    option("--estimated", nargs="+", action="append", metavar=("NAME", "GROUP=COLUMN"), help=about)
    folder, about = Path("results/studies/audit"), "for report.html and its tables (%(default)s)"
    option("-o", "--output", type=Path, default=folder, metavar="FOLDER", help=about)

    option = parser.add_argument_group("what is compared").add_argument
    option("--unknown", **labels, help="labels of a group that mean that it is not known")
    about = "the group to compare with, in place of the one with the highest rate"
    option("--reference", **labelled, metavar="COLUMN=LABEL", help=about)
    option("--within", **columns, help="also compare like with like, such as within each product")
    option("--controls", **columns, help="what may rightly bear on a decision, such as the income")
    option(
        "--categorical", **columns, help="the controls whose numbers are codes, such as a branch"
    )
    option("--terms", **columns, help="numbers that approved cases are given, such as the rate")
    about = "the groups of each column, their intersections, or both (%(default)s)"
    option("--compare", choices=["each", "intersections", "both"], default="both", help=about)
    option("--small-group", type=int, metavar="N", help="judge only groups of at least N cases")
    option("--outcome", metavar="COLUMN", help="how each case turned out, for error rates")
    option("--good", **labels, help="its labels that mean a good outcome")
    option("--bad", **labels, help="those that mean a bad one, if there are several")

    option = parser.add_argument_group("how the table is read").add_argument
    option("--id", metavar="COLUMN", help="what names a case in pairs.csv and in errors")
    option("--count", metavar="COLUMN", help="how many like cases a row stands for")
    option("--weight", metavar="COLUMN", help="each row's sampling weight")
    option("--person", metavar="COLUMN", help="whose case a row is, if a person can have several")
    option("--where", metavar="CONDITION", help="audit only the rows that meet it: 'year >= 2024'")
    about = "columns to work out: 'older=age >= 40'"
    option("--columns", **pairs, metavar="NAME=FORMULA", help=about)
    about = "further ways in which the file writes no value; COLUMN=LABEL for one column alone"
    option("--missing", nargs="+", action="extend", metavar="LABEL", help=about)
    option("--dates", **pairs, metavar="COLUMN=FORMAT", help="how dates are spelt: day=%%d/%%m/%%Y")
    option("--sheet", help="the worksheet, if several have the columns")
    option("--encoding", help="the file's encoding, if it is not UTF-8")
    option("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma, if in doubt")


def _parser() -> argparse.ArgumentParser:
    plain = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("nashfair", description=_ABOUT, formatter_class=plain)
    commands = parser.add_subparsers(dest="command", title="commands", required=True)

    about = "find out whether the decisions in a table treat groups differently"
    _add_audit_options(commands.add_parser("audit", help=about, description=about))

    about = "find the best rule for each study in a YAML file, and write its report"
    more = "With any of Snakemake's options, such as -n or --executor, the workflow does the work."
    report = commands.add_parser(
        "report", help=about, description=about, epilog=more, allow_abbrev=False
    )
    report.add_argument(
        "-c", "--cores", type=_cores, default="all", metavar="N", help="use N cores (all of them)"
    )
    about = "for the results, with a folder for each study if several (results/studies/NAME)"
    report.add_argument("-o", "--output", type=Path, metavar="FOLDER", help=about)
    report.add_argument("config", type=Path, help="the YAML file; its paths start from this folder")

    about = "decide a table of new cases by a study's rule.json, and give the reasons"
    decide = commands.add_parser("decide", help=about, description=about)
    option = decide.add_argument
    option("rule", type=Path, help="results/studies/NAME/rule.json, or a copy of it")
    option(
        "table", type=Path, help="a CSV, TSV, xlsx or Parquet file, or - for CSV on standard input"
    )
    option("-o", "--output", type=Path, help="the CSV file to write, in place of standard output")
    option("--max-grants", type=int, metavar="N", help="approve at most N cases, the best first")
    option(
        "--max-amount", type=float, metavar="X", help="lend at most X in all, the best cases first"
    )
    option(
        "--refer", action="store_true", help="leave undecided a row that can't be read, and go on"
    )
    about = "keep today's decisions, but approve this share of those that only the rule approves"
    option("--pilot", type=float, metavar="SHARE", help=about)
    option("--sheet", help="the worksheet, if several have the columns")
    option("--encoding", help="the file's encoding, if it is not that of the study's table")

    about = "write a safest-first rule.json as one SQL query, which decides and gives the reasons"
    option = commands.add_parser("export", help=about, description=about).add_argument
    option("rule", type=Path, help="results/studies/NAME/rule.json, or a copy of it")
    about = "such as sqlite, duckdb, postgres, mysql, tsql, snowflake, bigquery or spark"
    option("--dialect", required=True, help=about)
    option("--table", required=True, help="the database's table of cases, as table or schema.table")
    option("-o", "--output", type=Path, help="the file to write, in place of standard output")

    about = "check a log of decisions against the rule.json that made them"
    more = "The exit status is 3 if a limit is broken, 1 on bad input, and otherwise 0."
    option = commands.add_parser("monitor", help=about, description=about, epilog=more).add_argument
    option("rule", type=Path, help="the rule.json that decided the cases")
    option("log", type=Path, help="what `decide` wrote, with any groups, dates and outcomes added")
    about = "the column of what was really decided, if the log has two"
    option("--decision", metavar="COLUMN", help=about)
    option("--by", metavar="COLUMN", help="also check each month, or each label, in this column")
    folder, about = Path("results/monitor"), "for monitor.csv and report.html (%(default)s)"
    option("-o", "--output", type=Path, default=folder, metavar="FOLDER", help=about)
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    about = "how dates are spelt, if in doubt: applied=%%d/%%m/%%Y"
    option("--dates", **many, metavar="COLUMN=FORMAT", type=_pair, help=about)
    about = "check only the rows that meet it: 'applied < \"2024-07-01\"'"
    option("--where", metavar="CONDITION", help=about)
    option("--unknown", **many, metavar="LABEL", help="labels of a group that is not known")
    about = "further ways in which the log writes no value; COLUMN=LABEL for one column alone"
    option("--missing", **many, metavar="LABEL", help=about)
    option("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma, if in doubt")
    option("--sheet", help="the worksheet, if several have the columns")
    option("--encoding", help="the log's encoding, if it is not UTF-8")
    return parser
