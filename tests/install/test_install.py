"""The package, installed into a fresh environment outside the checkout. This takes minutes."""

import sys
import zipfile

import pytest
import yaml

from helpers import ROOT, SMALL, run


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT], folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_tracked_files_and_no_others(wheel):
    parts = ["src", "workflow", "config", "Snakefile", "environment.yml"]
    expected = {
        path.removeprefix("src/") if path.startswith("src/") else f"nashfair/_bundle/{path}"
        for path in run(["git", "ls-files", *parts], ROOT).split()
    }
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name
    } == expected


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_runs_the_main_job(source, wheel, tmp_path, raw_data):
    venv, work = tmp_path / "venv", tmp_path / "a folder"
    work.mkdir()
    run([sys.executable, "-m", "venv", venv], tmp_path)
    package = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(
        [venv / "bin/pip", "install", "--quiet", "-c", ROOT / "requirements.txt", package], tmp_path
    )

    config = {
        "data_mirror": str(raw_data),
        "data_sources": [],
        **(SMALL if source == "git" else {}),
    }
    (work / "my config.yaml").write_text(yaml.safe_dump(config))
    run([venv / "bin/nashfair", "--cores", "4", "all", "--configfile", "my config.yaml"], work)
    assert len((work / "results/tables/claims.csv").read_text().splitlines()) == 12
    assert (work / "results/index.html").stat().st_size > 100_000

    (work / "use.py").write_text(
        "import nashfair\nnashfair.NashWelfarePostProcessor(strength='a')\n"
    )
    run([venv / "bin/python", "use.py"], work)
    mypy = [sys.executable, "-m", "mypy", "--python-executable", venv / "bin/python", "use.py"]
    assert 'Argument "strength"' in run(mypy, work, succeeds=False)
