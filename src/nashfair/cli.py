"""The command `nashfair`. Each part imports what it needs, since `decide` must start quickly."""

import argparse
import sys
from pathlib import Path

_ABOUT = """\
Who gains and who loses by a decision rule, and the best rule within your limits.

Any other arguments go to Snakemake, which runs the packaged workflow in the current folder:
  nashfair --cores 4 all       the paper's figures, and a verdict on each claim
  nashfair --cores 4 --help    Snakemake's own options"""


def workflow_root() -> Path:
    """The folder of the Snakefile: inside an installed package, or above a checkout's src/."""
    package = Path(__file__).parent
    return package / "_bundle" if (package / "_bundle").is_dir() else package.parents[1]


def main() -> None:
    arguments, snakefile = sys.argv[1:], workflow_root() / "Snakefile"
    if arguments[:1] not in (["report"], ["decide"], ["-h"], ["--help"]):
        from snakemake import cli

        cli.main(["--snakefile", str(snakefile), *arguments])
        return

    from nashfair.errors import InputError

    parser = _parser()
    given, others = parser.parse_known_args(arguments)
    try:
        if given.command == "report":
            from nashfair.commands.report import report

            report(given.config, snakefile, others)
        else:
            from nashfair.commands.decide import decide

            decide(parser.parse_args(arguments))
    except InputError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    plain = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("nashfair", description=_ABOUT, formatter_class=plain)
    commands = parser.add_subparsers(dest="command", title="commands", required=True)

    about = "build the report and the rule of every study in a YAML file, on all cores"
    more = "Further arguments, such as --cores 2, go to Snakemake."
    report = commands.add_parser("report", help=about, description=about, epilog=more)
    report.add_argument("config", type=Path, help="paths in it start from the current folder")

    about = "decide a table of new cases by a study's rule.json, and give the reasons"
    decide = commands.add_parser("decide", help=about, description=about)
    option = decide.add_argument
    option("rule", type=Path, help="results/studies/NAME/rule.json, or a copy of it")
    option("table", type=Path, help="a CSV, TSV, xlsx or Parquet file")
    option("-o", "--output", type=Path, help="the CSV file to write, in place of standard output")
    option("--max-grants", type=int, metavar="N", help="serve at most N grants, in order of merit")
    option("--max-amount", type=float, metavar="X", help="lend at most X, in order of merit")
    option("--sheet", help="the worksheet, if several have the columns")
    option("--encoding", help="the file's encoding, if it is not that of the study's table")
    return parser
