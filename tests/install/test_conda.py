"""The conda install, and `--sdm conda` from it. This needs micromamba on the PATH."""

import sys

from helpers import ROOT, Project, run


def test_environment_yml_installs_and_jobs_run_in_their_own_environment(
    tmp_path, raw_data, monkeypatch
):
    monkeypatch.setenv("PIP_COMPILE", "false")  # most of the modules are never imported
    prefix = tmp_path / "env"
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
    run([*create, "--file", "environment.yml", "python=3.13", "conda"], ROOT)

    project = Project(tmp_path / "work", data_mirror=str(raw_data))
    command = project.command("figure4", "--sdm", "conda")
    command[command.index(sys.executable)] = "python"
    printed = run(["micromamba", "run", "--prefix", prefix, *command], project.folder)
    assert "Activating conda environment" in printed
    assert (project.folder / "results/figures/figure4.png").stat().st_size > 10_000
