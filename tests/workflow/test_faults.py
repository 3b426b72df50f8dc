"""A run is killed outright, and the documented re-run finishes it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from helpers import Project
from loopback import serving

TABLE = "results/tables/simulation.csv"


@contextmanager
def killed_afterwards(command, folder):
    process = subprocess.Popen(
        command, cwd=folder, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def finish(project, target, **config):
    project.run("--unlock", **config)
    project.run(target, "--rerun-incomplete", **config)


def test_a_kill_during_a_job_and_another_during_the_rerun(project, replication):
    def kill_during(log, output, *options):
        with killed_afterwards(project.command(TABLE, *options), project.folder) as process:
            while not (project.folder / "logs/main" / log).exists():  # a job opens its log first
                assert process.poll() is None
                time.sleep(0.005)
        assert not (project.folder / "results/work/main" / output).exists()

    kill_during("train_classifier.log", "classifier.pkl")
    project.run("--unlock")
    kill_during("simulate/0-1000.log", "simulation/0-1000.npz", "--rerun-incomplete")
    finish(project, TABLE)
    assert project.tables().items() <= replication.tables().items()
    assert "tables/simulation.csv" in project.tables()


def test_a_kill_during_a_download(tmp_path, raw_data, replication):
    project = Project(tmp_path, data_sources=["publisher"])
    target = "results/tables/figure4.csv"
    with serving((raw_data / "compas-scores-two-years.csv").read_bytes()) as server:
        stalling = project.command(target, publisher_urls={"compas": f"{server.url}/stall/f.csv"})
        with killed_afterwards(stalling, tmp_path):
            assert server.stalled.wait(100)
        assert not list(tmp_path.glob("data/*"))
        finish(project, target, publisher_urls={"compas": f"{server.url}/ok/f.csv"})
    assert project.tables()["tables/figure4.csv"] == replication.tables()["tables/figure4.csv"]


def test_a_kill_in_the_middle_of_a_write_leaves_the_old_file(tmp_path):
    (tmp_path / "table.csv").write_text("old")
    script = """
import os, signal
from nashfair.tables.writing import atomic
with atomic("table.csv") as partial:
    partial.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert (tmp_path / "table.csv").read_text() == "old"
