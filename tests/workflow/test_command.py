"""`nashfair report` and `nashfair --help`."""

import sys

import pytest

from helpers import run

NASHFAIR = [sys.executable, "-c", "from nashfair.cli import main; main()"]
STUDY = """\
studies:
  loans:
    table: loans.csv
    outcome: {column: paid, good: 1}
    groups: [sex]
    score: {column: p, kind: probability, higher_is: better}
    utilities:
      lending: {amount: 1, income: 10, interest: 0.1, loss: 0.5}
"""


def test_help_explains_both_commands(tmp_path):
    printed = run([*NASHFAIR, "--help"], tmp_path)
    assert "build the report and the rule" in printed
    assert "decide a table of new cases" in printed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("paid,", "payd,", "loans.csv has no column 'payd'. Did you mean 'paid'?"),
        ("groups", "grups", "Unknown key `studies.loans.grups`"),
        ("loans.csv", "lost.csv", "`studies.loans.table`: there is no file lost.csv"),
        ("[sex]", "[sex", "loans.yaml is not valid YAML"),
        ("studies", "study", "loans.yaml has no study"),
    ],
)
def test_bad_input_gets_our_message_alone(tmp_path, old, new, message):
    (tmp_path / "loans.csv").write_text("paid,sex,p\n1,f,0.9\n")
    (tmp_path / "loans.yaml").write_text(STUDY.replace(old, new))
    printed = run([*NASHFAIR, "report", "loans.yaml"], tmp_path, succeeds=False)
    assert message in printed.partition("Error: ")[2]
    assert len(printed.splitlines()) < 12
    assert "nakemake" not in printed
