"""`--sdm conda`, from an environment that environment.yml made and that has conda in it."""

import sys
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.skipif(not Path(sys.prefix, "conda-meta").is_dir(), reason="not conda's Python")
def test_jobs_run_in_their_own_environment(project, monkeypatch):
    monkeypatch.setenv("PIP_COMPILE", "false")  # most of the modules are never imported
    assert "Activating conda environment" in project.run("figure4", "--sdm", "conda")
    assert (project.folder / "results/figures/figure4.png").stat().st_size > 10_000
