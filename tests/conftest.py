import pytest
from hypothesis import settings

from helpers import ROOT, Project
from nashfair.tables.checksums import CHECKSUMS
from nashfair.tables.downloads import Sources, fetch

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def raw_data(tmp_path_factory):
    """The real raw files: from data/ if they are there, else from the package index."""
    folder = tmp_path_factory.mktemp("raw")
    for name in CHECKSUMS:
        fetch(folder / name, Sources(str(ROOT / "data"), ["package"], "its publisher", timeout=60))
    return folder


@pytest.fixture
def project(tmp_path, raw_data):
    """An empty working folder with the raw files in a mirror."""
    return Project(tmp_path, data_mirror=str(raw_data))


@pytest.fixture(scope="session")
def replication(tmp_path_factory, raw_data):
    """The main job, run once with the default config."""
    project = Project(tmp_path_factory.mktemp("replication"), data_mirror=str(raw_data))
    project.run("all")
    return project
