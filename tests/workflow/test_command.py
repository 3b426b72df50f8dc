"""`nashfair report` and `nashfair --help`."""

import html
import io
import os
import pty
import re
import runpy
import shlex
import subprocess
import sys
import termios

import pandas as pd
import pytest
import yaml

from book import BOOK, KEYS
from helpers import ROOT
from nashfair.cli import main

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


@pytest.fixture
def nashfair(tmp_path, monkeypatch):
    """Runs the command in this process, and gives its exit message or status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", dict(os.environ))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nashfair", *arguments])
        try:
            main()
        except SystemExit as stop:
            return stop.code
        return 0

    return run


@pytest.fixture
def config(tmp_path):
    BOOK.head(600).to_csv(tmp_path / "book.csv", index=False)
    (tmp_path / "s.yaml").write_text(
        yaml.safe_dump({"studies": {"s": KEYS | {"table": "book.csv"}}})
    )
    return "s.yaml"


def test_help_explains_the_commands(nashfair, capsys):
    assert nashfair("--help") == 0
    printed = capsys.readouterr().out
    assert "find the best rule" in printed
    assert "decide a table of new cases" in printed


def test_options_may_stand_before_the_file_and_progress_comes_in_plain_lines(
    nashfair, config, capsys
):
    assert nashfair("report", "--cores", "1", config) == 0
    printed = capsys.readouterr()
    assert printed.out == "results/studies/s/report.html\n"
    assert printed.err.startswith("s: 1 of ")
    assert "\r" not in printed.err


def write_audits(folder, table, *names):
    BOOK.head(300).assign(said=["yes", "no"] * 150).to_csv(folder / table, index=False)
    decision = {"column": "said", "granted": "yes"}
    study = {"table": str(folder / table), "groups": list(KEYS["groups"]), "decision": decision}
    (folder / "a.yaml").write_text(yaml.safe_dump({"studies": dict.fromkeys(names, study)}))


@pytest.mark.parametrize(("names", "folders"), [("a", ["out"]), ("ab", ["out/a", "out/b"])])
def test_report_writes_to_the_folder_of_o_alone(nashfair, tmp_path, capsys, names, folders):
    write_audits(tmp_path, "book.csv", *names)
    assert nashfair("report", "-o", "out", "a.yaml", "-c", "1") == 0
    assert capsys.readouterr().out.split() == [f"{folder}/report.html" for folder in folders]
    files = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.*")}
    written = {f"{folder}/{file}" for folder in folders for file in ("audit.csv", "report.html")}
    assert files == {"a.yaml", "book.csv", *written}
    assert not (tmp_path / "results").exists()
    page = (tmp_path / folders[0] / "report.html").read_text()
    assert "book.csv" in page
    assert tmp_path.name not in page


def test_the_workflow_is_told_when_o_is_one_of_its_folders(nashfair, tmp_path):
    write_audits(tmp_path, "book.csv", "a")
    assert nashfair("report", "a.yaml", "-o", "results/studies/b", "-c", "1") == 0
    assert [path.parent.name for path in tmp_path.rglob("overwritten")] == ["b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "."], "decisions.csv is an input, and would be lost."),
        (["-o", "out", "-n"], "-o can't go with -n"),
        (["-o", "a.yaml", "-c", "1"], "a.yaml cannot be written"),
    ],
)
def test_a_folder_that_cannot_take_the_report_is_refused(nashfair, tmp_path, options, message):
    write_audits(tmp_path, "decisions.csv", "a")
    assert message in nashfair("report", "a.yaml", *options)
    assert {path.name for path in tmp_path.iterdir()} == {"a.yaml", "decisions.csv"}


@pytest.mark.slow
def test_a_terminal_gets_a_bar_and_snakemake_is_not_imported(config, tmp_path):
    script = "import sys; from nashfair.cli import main; main(); print(*sys.modules)"
    command, (screen, terminal) = [sys.executable, "-c", script, "report", config], pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    done = subprocess.run(
        [*command, "-c", "2"], cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal
    )
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert "%|" in shown
    assert "steps done" not in shown
    assert b"pandas" in done.stdout.split()
    assert not {b"snakemake", b"sklearn"} & set(done.stdout.split())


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
def test_bad_input_gets_our_message_alone(nashfair, tmp_path, old, new, message):
    (tmp_path / "loans.csv").write_text("paid,sex,p\n1,f,0.9\n")
    (tmp_path / "loans.yaml").write_text(STUDY.replace(old, new))
    printed = nashfair("report", "loans.yaml")
    assert message in printed.partition("Error: ")[2]
    assert len(printed.splitlines()) < 12
    assert "nakemake" not in printed


AUDIT = "audit hires.csv --decision result --granted hired --groups sex age --count n".split()
HIRES = """sex,age,result,n
f,old,hired,12
f,old,turned down,28
m,old,hired,48
m,old,turned down,32
m,old,withdrawn,5
"""


def test_audit_prints_its_findings_and_writes_only_its_two_files(nashfair, tmp_path, capsys):
    (tmp_path / "hires.csv").write_text(HIRES)
    (tmp_path / "decisions.csv").write_text("mine")
    assert "the refusals under `--refused`" in nashfair(*AUDIT)
    assert "`--reference` names 'x'" in nashfair(
        *AUDIT, "--refused", "turned down", "--reference", "sex=x"
    )
    assert not (tmp_path / "results").exists()

    assert nashfair(*AUDIT, "--refused", "turned down", "-o", ".") == 0
    printed = capsys.readouterr()
    assert "sex: f (adverse)\n  30.0% of 40 were approved, against 60.0% of m." in printed.out
    assert "'withdrawn'" in printed.err
    files = {"hires.csv", "decisions.csv", "audit.csv", "report.html"}
    assert {path.name for path in tmp_path.iterdir()} == files
    assert "would be lost" in nashfair("audit", "audit.csv", *AUDIT[2:], "-o", ".")


def test_audit_imports_neither_snakemake_nor_scikit_learn(tmp_path):
    (tmp_path / "hires.csv").write_text(HIRES.replace("withdrawn", "hired"))
    code = "import sys; from nashfair.cli import main; main(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, *AUDIT], cwd=tmp_path, text=True)
    assert "matplotlib" in modules.split()
    assert not {"snakemake", "sklearn", "scipy.stats", "statsmodels"} & {*modules.split()}


def test_true_and_false_are_labels_of_a_comparison(nashfair, tmp_path):
    (tmp_path / "t.csv").write_text("age,code\n" + "30,1\n30,2\n70,1\n70,3\n" * 20)
    derived = "--columns", "ok=code < 3", "old=age > 61"
    options = "--decision ok --granted true --groups old --reference old=True -o .".split()
    assert nashfair("audit", "t.csv", *derived, *options) == 0
    assert pd.read_csv(tmp_path / "audit.csv")["granted"].tolist() == [60, 40, 20]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--groups", "sex", "--where", 'day > "2024-01-01"'], '`--dates day="%d/%m/%Y"`'),
        (["--groups", "sex", "--dates", "day=%d/%m"], "`--dates day` is"),
        (["--groups", "sex", "--controls", "code"], "under `--categorical`"),
        (["--groups", "sex", "--id", "sex"], "In `--id`"),
        (["--groups", "x", "--columns", "x=1 +"], "In `--columns x`"),
        (["--estimated", "White=p"], "Give --estimated a name"),
        ([], "Error: `--groups` is required. Name the column of the groups, or give their"),
    ],
)
def test_an_audits_errors_advise_its_options(nashfair, tmp_path, options, advice):
    rows = "f,1,13/01/2024,7\nm,0,14/01/2024,8\nm,1,15/01/2024,9b\n"
    (tmp_path / "t.csv").write_text("sex,ok,day,code\n" + rows)
    assert advice in nashfair("audit", "t.csv", "--decision", "ok", "--granted", "1", *options)


@pytest.mark.slow
def test_the_audits_guide_shows_what_its_commands_give(nashfair, tmp_path, capsys):
    runpy.run_path(ROOT / "config/examples/make_mortgages.py")
    guide, folder = (ROOT / "docs/audit.md").read_text("utf-8"), tmp_path / "results/studies/audit"
    commands = re.findall(r"^\./run nashfair (audit .*)", guide.replace("\\\n", ""), re.M)
    assert [nashfair(*shlex.split(command)) for command in commands] == [0, 0, 0]
    printed = " ".join(capsys.readouterr().out.split())
    for shown in re.findall("```text\n(.*?)```", guide, re.S):
        assert " ".join(shown.split()) in printed
    # The last audit has no pairs, and sets aside those of the one before.
    assert not (folder / "pairs.csv").exists()
    pair = pd.read_csv(folder / "earlier/pairs.csv").iloc[1]
    for side in ("refused", "granted"):
        cells = (pair[f"{side}_{name}"] for name in ("id", "income", "debt_ratio", "history"))
        assert " | ".join(map(str, cells)) in guide


@pytest.mark.slow
def test_the_guide_to_a_pilot_shows_what_its_steps_give(nashfair, tmp_path, capsys):
    guide = (ROOT / "docs/refused.md").read_text("utf-8").partition("## How often")[0]
    (tmp_path / "config").symlink_to(ROOT / "config")
    for kind, block in re.findall(r"```(sh|python)\n(.*?)```", guide, re.S):
        for line in block.splitlines() if kind == "sh" else ():
            _, program, *arguments = shlex.split(line)
            if program == "python":
                subprocess.run([sys.executable, *arguments], check=True)
            else:
                assert nashfair(*arguments) == 0
        exec(block * (kind == "python"))
    page = html.unescape((tmp_path / "results/studies/applications/report.html").read_text())
    said = " ".join((page + capsys.readouterr().out).split())
    for quoted in re.findall(r"^> (.*)", guide, re.M):
        assert all(sentence in said for sentence in quoted.split(". "))


@pytest.fixture
def audit(nashfair, tmp_path):
    cases = BOOK.head(600).replace({"group": {"a": "Süd", "b": "北"}})
    cases.assign(ok=cases["risk"] < 0.15).to_csv(tmp_path / "t.csv", index=False)
    options = "audit t.csv --decision ok --groups group -o out --granted".split()
    return lambda granted: nashfair(*options, granted)


@pytest.mark.parametrize("encoding", ["latin-1", "ascii"])
def test_a_letter_that_the_terminal_lacks_is_printed_as_its_code(audit, monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen := io.BytesIO(), encoding))
    assert audit("True") == 0
    sys.stdout.flush()
    assert rb"\u5317" in screen.getvalue()


def test_an_audit_that_cannot_write_its_page_keeps_the_old_table(audit, tmp_path):
    (tmp_path / "out/report.html").mkdir(parents=True)
    (tmp_path / "out/audit.csv").write_text("old")
    assert "out cannot be written" in audit("True")
    assert (tmp_path / "out/audit.csv").read_text() == "old"


def test_an_audit_ends_well_when_its_reader_has_seen_enough(audit, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w", encoding="utf-8") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert audit("True") == 0
