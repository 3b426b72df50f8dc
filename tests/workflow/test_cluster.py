"""Tables are the same to the byte whatever the cores, the shards or the executor."""

import os
import re
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from helpers import ROOT, SMALL, run

SHARDS = {"replicates": 17, "splits": 2}


@pytest.mark.slow
def test_cores_and_shards_change_no_table(project, small):
    project.run(*(f"results/{table}" for table in small.tables()), cores=1, shards=SHARDS, **SMALL)
    assert len(list(project.folder.glob("results/work/main/simulation/*"))) == 2
    assert project.tables() == small.tables()


def why_not_slurm():
    if absent := [
        p for p in ("sbatch", "slurmctld", "slurmd", "munged", "ip") if not shutil.which(p)
    ]:
        return f"SLURM is absent: no {', '.join(absent)}"
    if not find_spec("snakemake_executor_plugin_slurm"):
        return "the SLURM plugin is absent: use ./run --with slurm pytest"
    return "starting a private SLURM takes root" if os.geteuid() else ""


@pytest.mark.slow
@pytest.mark.skipif(
    bool(why_not_slurm()) and "NASHFAIR_REQUIRE_SLURM" not in os.environ, reason=why_not_slurm()
)
def test_a_run_through_sbatch_gives_the_local_tables(project, small):
    snakemake = project.command(
        *("all", "fico"),
        *("--workflow-profile", ROOT / "workflow/profiles/slurm"),
        # This cluster has no accounting database, and short jobs.
        *("--slurm-status-command", "squeue", "--slurm-no-account"),
        *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
        shards=SHARDS,
        **SMALL,
    )
    namespaces = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    with tempfile.TemporaryDirectory() as state:  # short, since it holds sockets
        printed = run(
            [*namespaces, ROOT / "tests/private_slurm.sh", state, *snakemake], project.folder
        )
        completed = (Path(state) / "completed.txt").read_text()

    submitted = re.findall(r"submitted with SLURM jobid \d+ \(log: .*?/rule_(\w+)/", printed)
    assert completed.count("JobState=COMPLETED") == len(submitted)
    assert submitted.count("simulate") == 4  # two shards each of the main run and the variant
    assert {"train_classifier", "score_splits", "try_methods"} <= set(submitted)
    assert not {"download_file", "figure1", "write_index"} & set(submitted)
    assert project.tables() == small.tables()
