import io
import zipfile

import pytest

from loopback import serving
from nashfair.errors import InputError
from nashfair.paper import datasets
from nashfair.paper.downloads import Sources, fetch

COMPAS = "compas-scores-two-years.csv"


@pytest.fixture
def server(raw_data):
    with serving((raw_data / COMPAS).read_bytes()) as running:
        yield running


def test_the_publisher_serves_the_file(server, raw_data, tmp_path):
    source = fetch(tmp_path / COMPAS, Sources(None, ["publisher"], f"{server.url}/ok/f.csv", 5))
    assert source == "publisher"
    assert (tmp_path / COMPAS).read_bytes() == (raw_data / COMPAS).read_bytes()


def test_a_file_is_taken_out_of_the_publishers_archive(raw_data, tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writing:
        writing.write(raw_data / "adult.test", "adult.test")
    with serving(archive.getvalue()) as server:
        sources = Sources(None, ["publisher"], f"{server.url}/ok/adult.zip", 5)
        fetch(tmp_path / "adult.test", sources)
        with pytest.raises(InputError, match=r"holds no adult\.data"):
            fetch(tmp_path / "adult.data", sources)
    assert (tmp_path / "adult.test").read_bytes() == (raw_data / "adult.test").read_bytes()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("404", "404"), ("truncated", "IncompleteRead"), ("wrong", "SHA-256"), ("stall", "timed out")],
)
def test_a_fault_leaves_no_file_and_says_what_to_do(server, tmp_path, fault, cause):
    url, timeout = f"{server.url}/{fault}/f.csv", 0.5 if fault == "stall" else 60
    sources = Sources(str(tmp_path / "nowhere"), ["publisher"], url, timeout)
    with pytest.raises(InputError, match=f"(?s)mirror: .*publisher: .*{cause}.*\nGet it") as error:
        fetch(tmp_path / COMPAS, sources)
    assert f"put it at {tmp_path / COMPAS}" in str(error.value)
    assert list(tmp_path.iterdir()) == []


def test_sources_are_tried_in_order(server, raw_data, tmp_path):
    (tmp_path / "stale").mkdir()
    (tmp_path / "stale" / COMPAS).write_text("other bytes")

    def served(mirror, fault):
        order, url = ["publisher", "package"], f"{server.url}/{fault}/f.csv"
        return fetch(tmp_path / COMPAS, Sources(str(mirror), order, url, 60))

    assert served(raw_data, "ok") == "mirror"
    assert served(tmp_path / "stale", "ok") == "publisher"
    assert served(tmp_path / "stale", "404") == "package"


def test_a_file_put_in_place_by_hand_is_verified_too(tmp_path):
    (tmp_path / COMPAS).write_text("id\n1\n")
    with pytest.raises(InputError, match="is not the published"):
        datasets.compas(tmp_path / COMPAS)
