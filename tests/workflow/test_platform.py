"""The workflow in the places and the ways that people run it."""

import os
import re
import shutil
import signal
import site
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
import yaml

from helpers import ROOT, Project, run
from nashfair import Study
from support import fingerprint as fingerprints

COMPAS = "compas-scores-two-years.csv"
PREPARED = "results/data/compas.csv"
NASHFAIR = ["-c", "from nashfair.cli import main; main()"]


@pytest.fixture
def offline(tmp_path, raw_data):
    """A folder with no source of data but a user's copy, which is older than the workflow."""
    (tmp_path / "data").mkdir()
    os.utime(shutil.copy(raw_data / COMPAS, tmp_path / "data"), (0, 0))
    return Project(tmp_path)


@pytest.mark.slow
def test_a_raw_file_outlives_forced_runs_cleaning_and_failed_jobs(offline):
    raw = offline.folder / "data" / COMPAS
    offline.run(f"data/{COMPAS}", PREPARED, "--forceall")
    assert (offline.folder / PREPARED).exists()
    offline.run(f"data/{COMPAS}", PREPARED, "--delete-all-output")
    assert not (offline.folder / PREPARED).exists()
    assert raw.stat().st_mtime == 0
    raw.write_text("mine")
    assert "is not the published" in offline.run(PREPARED, "--forceall", succeeds=False)
    assert raw.read_text() == "mine"


@pytest.mark.slow
def test_a_module_under_a_prefix_runs_and_keeps_its_raw_files(offline):
    folder = offline.folder
    (folder / "nf").mkdir()
    shutil.move(folder / "data", folder / "nf")
    (folder / "Snakefile").write_text(f"""
module nashfair:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: {{"data_sources": []}}
    prefix: "nf"

use rule * from nashfair as nf_*
""")
    for option, built in (("--forceall", True), ("--delete-all-output", False)):
        run([sys.executable, "-m", "snakemake", f"nf/{PREPARED}", "--cores", "1", option], folder)
        assert (folder / "nf" / PREPARED).exists() == built
        assert (folder / "nf/data" / COMPAS).stat().st_mtime == 0


@pytest.mark.slow
def test_nashfair_runs_from_a_path_with_a_space_and_an_apostrophe(offline):
    home = offline.folder / "Ada's files" / "venv"
    venv.create(home, symlinks=True)
    borrowed = f"import site; site.addsitedir({site.getsitepackages()[0]!r})"
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(borrowed)
    shutil.move(offline.folder / "data", home.parent)
    run([home / "bin/python", *NASHFAIR, "--cores", "1", PREPARED], home.parent)
    assert (home.parent / PREPARED).exists()


@pytest.mark.slow
def test_nashfair_needs_no_exec_and_passes_on_a_failure(tmp_path):
    command = [sys.executable, "-c", f"import os; del os.execv; {NASHFAIR[1]}", "-n", "figure9"]
    assert "No rule to produce figure9" in run(command, tmp_path, succeeds=False)


@pytest.mark.slow
def test_ctrl_c_stops_nashfair_and_its_job(tmp_path):
    (tmp_path / "mirror").mkdir()
    os.mkfifo(tmp_path / "mirror" / COMPAS)  # the job waits on it
    config = ["--config", "data_mirror=mirror", "data_sources=[]"]
    command = [sys.executable, *NASHFAIR, "--cores", "1", f"data/{COMPAS}", *config]
    process = subprocess.Popen(
        command,
        cwd=tmp_path,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / f"logs/download_file/{COMPAS}.log").exists():
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.05)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) != 0
    assert not list(tmp_path.glob(".snakemake/locks/*"))


@pytest.mark.slow
def test_a_module_takes_a_prefix_and_a_config_and_shares_files(tmp_path):
    (tmp_path / "Snakefile").write_text(f"""
module nashfair:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: {{"variants": {{"stiffer": {{"svm": {{"C": 2}}}}}}}}

use rule * from nashfair as nf_*
""")
    printed = run([sys.executable, "-m", "snakemake", "--dry-run", "nf_all"], tmp_path)
    assert "rule nf_write_index:" in printed

    def makers(file):
        return set(re.findall(rf"output: results/work/([^/]+)/{file}", printed))

    assert makers("applicants") == {"main"}
    assert makers("classifier") == {"main", "variant-stiffer"}
    # Its own settings are those of the main run, but an input differs.
    assert "variant-stiffer" in makers("comparators")
    assert makers("studies/compas/scores") == {
        "main",
        "variant-stiffer",
        "variant-compas_unfiltered",
    }
    assert not {run for run in makers("simulation") if "compas" in run}


def pretend_installed(folder, library, version):
    about = folder / f"{library.replace('-', '_')}-{version}.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text(f"Name: {library}\nVersion: {version}\n")


@pytest.mark.slow
def test_an_upgrade_reruns_a_job(offline):
    offline.run(PREPARED)
    pretend_installed(offline.folder / "site", "fairlearn", "99")
    offline.env = os.environ | {"PYTHONPATH": f"{offline.folder}/site{os.pathsep}{ROOT}/src"}
    assert offline.planned(PREPARED) == set()
    pretend_installed(offline.folder / "site", "numpy", "99")
    assert offline.planned(PREPARED) == {"prepare_compas"}


@pytest.fixture
def fingerprint(tmp_path, monkeypatch):
    """Takes the fingerprint of a small project's script anew."""
    sources = {
        "job.py": "from nashfair.rules.registry import RULES",
        "nashfair/__init__.py": "if TYPE_CHECKING:\n    import nashfair.typed",
        "nashfair/typed.py": "import openpyxl",
        "nashfair/rules/__init__.py": "from . import eager",
        "nashfair/rules/eager.py": "",
        "nashfair/rules/registry.py": "def fit():\n    from ..late import fit",
        "nashfair/late.py": "class Late:\n    def fit(self):\n        import sklearn.svm",
    }
    for name, source in sources.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    monkeypatch.setattr(fingerprints, "_SCRIPTS", tmp_path)
    monkeypatch.setattr(fingerprints, "_ROOTS", {"nashfair": tmp_path})

    def forget():
        for cached in fingerprints.fingerprint, fingerprints._module, fingerprints._library:
            cached.cache_clear()

    yield lambda: forget() or fingerprints.fingerprint("job")
    forget()


@pytest.mark.parametrize("module", ["__init__", "rules/__init__", "rules/eager", "late", "typed"])
def test_a_fingerprint_covers_the_modules_that_run(fingerprint, tmp_path, module):
    before = fingerprint()
    with (tmp_path / f"nashfair/{module}.py").open("a") as file:
        file.write("\nEDITED = True")
    assert (fingerprint() == before) == (module == "typed")


@pytest.mark.parametrize("library", ["scikit-learn", "scipy", "openpyxl"])
def test_a_fingerprint_covers_libraries_and_what_they_require(
    fingerprint, tmp_path, monkeypatch, library
):
    before = fingerprint()
    pretend_installed(tmp_path / "site", library, "99")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert (fingerprint() == before) == (library == "openpyxl")


@pytest.mark.slow
def test_a_new_report_sets_aside_the_results_of_an_earlier_config_and_no_others(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rows = (
        f"{k % 3 > 0:d},{'ab'[k % 2]},{(k % 3 > 0) / 4 + k % 7 / 10},100,900" for k in range(90)
    )
    (tmp_path / "loans.csv").write_text("\n".join(["paid,sex,p,amount,income", *rows]))
    stakes = {"granted_good": 2, "granted_bad": 0.5, "refused_good": 1, "refused_bad": 1}
    plain = {
        "table": "loans.csv",
        "outcome": {"column": "paid", "good": 1},
        "groups": ["sex"],
        "score": {"column": "p", "kind": "probability", "higher_is": "better"},
        "utilities": {"subject": stakes, "institution": stakes},
        "splits": 2,
        "methods": ["nwp"],
    }
    lending = {"amount": "amount", "income": "income", "interest": 0.3, "loss": 0.5}
    earlier = plain | {"apply_to": "loans.csv", "utilities": {"lending": lending}}
    folder = tmp_path / "results/studies/loans"
    Study(**earlier).save(folder)
    (folder / "simulation.csv").write_text("edited")
    (folder / "notes.csv").write_text("mine")

    Study(**plain).save(folder)
    left = {file.name for file in folder.iterdir()}
    assert not left & {"decisions.csv", "outlook.svg", "simulation.csv"}
    assert left >= {"notes.csv", "audit.csv", "report.html"}
    assert (folder / "earlier/simulation.csv").read_text() == "edited"


@pytest.mark.slow
def test_without_compas_the_index_takes_figure4_for_obsolete(tmp_path):
    (tmp_path / "Snakefile").write_text(f"""
include: {str(ROOT / "Snakefile")!r}
print("obsolete:", *rules.write_index.params.obsolete(None))
""")
    command = [sys.executable, "-m", "snakemake", "--list-rules"]
    printed = run([*command, "--config", "studies={compas: null}"], tmp_path)
    files = "results/tables/figure4.csv results/figures/figure4.png results/figures/figure4.pdf"
    drawings = "results/work/main/figures/figure4.svg results/work/main/figures/figure4.narrow.svg"
    obsolete = printed.partition("obsolete: ")[2].splitlines()[0].split()
    assert set(obsolete) == {*files.split(), *drawings.split(), "results/tables/policies.csv"}


def test_jobs_under_conda_get_every_dependency_at_its_pinned_version():
    environment = yaml.safe_load((ROOT / "workflow/rules/environment.yaml").read_text())
    pinned = (ROOT / "requirements.txt").read_text().splitlines()
    for_3_13 = {line.partition(" ;")[0] for line in pinned if "< '3.12'" not in line}
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {re.match(r"[\w-]+", each)[0] for each in needed} - {"pip", "snakemake"}
    expected = {pin for pin in for_3_13 if pin.partition("==")[0] in names}
    assert len(expected) == len(names)
    assert set(environment["dependencies"][-1]["pip"]) == expected


def test_every_place_states_the_same_pythons():
    limit = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    assert f"python{limit}\n" in (ROOT / "environment.yml").read_text()
    first, beyond = map(int, re.findall(r"3\.(\d+)", limit))
    for file in "README.md", "docs/running.md", "run":
        assert f"Python 3.{first} to 3.{beyond - 1}" in (ROOT / file).read_text()
    assert f"(3, {first}) <= sys.version_info < (3, {beyond})" in (ROOT / "run").read_text()


def test_the_pages_that_the_slurm_profile_names_exist():
    pages = re.findall(r"docs/\S+\.md", (ROOT / "workflow/profiles/slurm/config.yaml").read_text())
    assert {Path(ROOT, page).is_file() for page in pages} == {True}


@pytest.mark.slow
def test_the_inner_snakefile_runs_from_another_folder(tmp_path):
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "workflow/Snakefile", "-n"]
    assert "rule write_index:" in run(command, tmp_path)
