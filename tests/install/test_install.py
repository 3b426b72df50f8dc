"""The package, installed into a fresh environment outside the checkout."""

import shutil
import sys
import zipfile

import pytest
import yaml

from helpers import ROOT, SMALL, run

pytestmark = pytest.mark.slow


def build(source, folder):
    run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", source], folder)
    return next(folder.glob("*.whl"))


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def wheel(once):
    return next(once("dist", lambda folder: build(ROOT, folder)).glob("*.whl"))


def test_the_wheel_holds_the_tracked_files_and_no_others(wheel):
    parts = ["src", "workflow", "config", "profiles", "Snakefile", "environment.yml"]
    expected = {
        path.removeprefix("src/") if path.startswith("src/") else f"nashfair/_bundle/{path}"
        for path in run(["git", "ls-files", *parts], ROOT).split()
    }
    assert {name for name in contents(wheel) if ".dist-info" not in name} == expected


def test_a_git_url_builds_the_same_files_and_metadata_as_the_wheel(wheel, tmp_path):
    # The tracked files as they stand, so that an edit need not be committed to be tested.
    repository = tmp_path / "repository"
    for path in run(["git", "ls-files"], ROOT).splitlines():
        (repository / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, repository / path)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "--force", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run([*git, *command], repository)
    assert contents(build(f"git+{repository.as_uri()}", tmp_path)) == contents(wheel)


def test_the_installed_command_runs_the_main_job(wheel, tmp_path, raw_data):
    venv, work = tmp_path / "venv", tmp_path / "a folder"
    work.mkdir()
    run([sys.executable, "-m", "venv", "--without-pip", venv], tmp_path)
    install = [sys.executable, "-m", "uv", "pip", "install", "--python", venv / "bin/python"]
    run([*install, "--constraints", "requirements.txt", wheel], ROOT)

    config = {"data_mirror": str(raw_data), "data_sources": [], **SMALL}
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
