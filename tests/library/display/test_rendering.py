import numpy as np
import pytest

from nashfair.display.rendering import number, percent, rendered, rounded_alike


@pytest.mark.parametrize(
    ("numbers", "written"),
    [
        ((0.1183, 0.1152, 0.1214), ["0.118", "0.115", "0.121"]),
        ((0.0996, 0.0971, 0.1022), ["0.100", "0.097", "0.102"]),
        ((1.02, -195.2, 195.4), ["1", "−195", "195"]),
        ((10100.2, 9842.1, 10380.4), ["10,100", "9,842", "10,380"]),
        ((0.0, 0.0, 0.0), ["0", "0", "0"]),
        ((0.25, np.nan, np.nan), ["0.250", "–", "–"]),
        ((np.nan, np.nan, np.nan), ["–", "–", "–"]),
    ],
)
def test_an_estimate_and_its_ends_share_their_decimals(numbers, written):
    assert rounded_alike(*numbers) == written


def test_a_column_shares_its_decimals_unless_that_would_hide_an_interval():
    column = [0.00178, -0.00303]
    assert rounded_alike(1.17e-5, -6.3e-5, 1e-4, beside=column) == [
        "0.00001",
        "−0.00006",
        "0.00010",
    ]
    assert rounded_alike(2e-6, 1e-6, 3e-6, beside=column) == ["0.000002", "0.000001", "0.000003"]


def test_what_rounds_to_nothing_has_no_sign():
    assert rounded_alike(-0.3, -3, 8, signed=True, beside=[231]) == ["0", "−3", "8"]
    assert rounded_alike(1e-6, -2e-4, 4e-4, signed=True, beside=[0.005])[0] == "0"
    assert (percent(-1e-5), number(-1e-12, signed=True)) == ("0.0%", "0")


def test_a_written_interval_holds_its_estimate_and_has_a_width():
    rng = np.random.default_rng(0)
    for size, below, above in 10 ** rng.uniform(-6, 5, (1000, 3)):
        value = rng.choice([-1, 1]) * size
        written = rounded_alike(value, value - below, value + above)
        value, low, high = (float(text.replace("−", "-").replace(",", "")) for text in written)
        assert low <= value <= high
        assert low < high


def test_a_page_names_files_without_their_folders(monkeypatch):
    monkeypatch.setenv("HOME", "/home/secret")
    long = "/secret/R&D's" + " long name" * 12
    config = {
        "seed": 0,
        "table": f"{long}/2023/book.csv",
        "test": "data/later.csv",
        "apply_to": "~/new.csv",
        "missing": {"age": "/no/value"},
        "what_if": {"later": {"table": "/secret/2024/book.csv"}},
        "simulation": {"policies": {"mine": "/secret/mine.py"}},
    }
    checksums = {config["table"]: "1", "/home/secret/new.csv": "2"}
    page = rendered("nashfair.display", "base.html.j2", config=config, checksums=checksums)
    assert "secret" not in page
    for line in "table: 2023/book.csv", "table: 2024/book.csv", "<li>new.csv", "mine: mine.py":
        assert line in page
    assert "data/later.csv" in page
    assert "/no/value" in page
