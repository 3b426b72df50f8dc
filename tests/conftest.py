import fcntl
import os
import re
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from helpers import ROOT, SMALL, Project, run
from nashfair.paper.checksums import CHECKSUMS
from nashfair.paper.downloads import Sources, fetch

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Settings that the workers and the workflow's jobs inherit."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each job compiles its imports anew
    for library in ("OPENBLAS", "OMP"):  # idle threads spin on the others' cores
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that needs the full-size run is slow."""
    for item in items:
        if "replication" in getattr(item, "fixturenames", ()):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """`once(name, fill)` is a folder that `fill(folder)` filled, once for all the workers."""
    own = tmp_path_factory.getbasetemp()
    common = own if worker_id == "master" else own.parent

    def filled(name, fill):
        with (common / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (common / name).exists():
                folder = tmp_path_factory.mktemp(f"unfinished-{name}")
                fill(folder)
                folder.rename(common / name)
        return common / name

    return filled


@pytest.fixture(scope="session")
def raw_data(once):
    """The real raw files: from data/ if they are there, else from the package index."""

    def fill(folder):
        sources = Sources(str(ROOT / "data"), ["package"], "its publisher", timeout=60)
        for name in CHECKSUMS:
            fetch(folder / name, sources)

    return once("raw", fill)


@pytest.fixture
def project(tmp_path, raw_data):
    """An empty working folder with the raw files in a mirror."""
    return Project(tmp_path, data_mirror=str(raw_data))


@pytest.fixture(scope="session")
def shared_run(once, tmp_path_factory, raw_data):
    """`shared_run(name, *targets, **config)` runs once, and gives each worker its own copy."""

    def finished(name, *targets, **config):
        config = {"data_mirror": str(raw_data), **config}
        made = once(name, lambda folder: Project(folder, **config).run(*targets))
        return Project(made, **config).copy(tmp_path_factory.mktemp(name))

    return finished


@pytest.fixture(scope="session")
def small(shared_run):
    """Every rule of the paper, on little work. A test that changes results works on a `copy`."""
    return shared_run("small", "all", "fico", **SMALL)


@pytest.fixture(scope="session")
def replication(shared_run):
    """The main job with the default config."""
    return shared_run("replication", "all")


@pytest.fixture(scope="session")
def guide(once):
    """A folder in which the commands of the guide were run as they stand. Only read it."""

    def fill(folder):
        for name in ("Snakefile", "workflow", "config", "profiles", "environment.yml"):
            (folder / name).symlink_to(ROOT / name)
        env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        }
        page = (ROOT / "docs/your-study.md").read_text()
        for commands in re.findall(r"```sh\n(.*?)```", page, re.DOTALL):
            run(["bash", "-ec", commands.replace("./run ", "")], folder, env=env)

    return once("guide", fill)
