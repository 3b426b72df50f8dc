"""A key never holds NaN or infinity."""

import numpy as np
import pytest
import yaml

from book import BOOK, KEYS
from nashfair import Study
from nashfair.errors import InputError


@pytest.mark.parametrize("number", [float("nan"), float("inf"), -float("inf")])
@pytest.mark.parametrize(
    ("place", "keys"),
    [
        ("limits.impact_ratio", lambda x: {"limits": {"impact_ratio": x}}),
        ("nwp.weight_limit", lambda x: {"nwp": {"weight_limit": str(x)}}),
        ("missing", lambda x: {"missing": [1, x]}),
        ("what_if.a.nwp.strength", lambda x: {"what_if": {"a": {"nwp": {"strength": x}}}}),
    ],
)
def test_the_error_names_the_key_in_python_and_in_yaml(tmp_path, place, keys, number):
    error = f"{place}` can't be {number}"
    with pytest.raises(InputError, match=error):
        Study(BOOK, **KEYS | keys(number))
    study = KEYS | keys(number) | {"table": "book.csv"}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
    with pytest.raises(InputError, match=error):
        Study.from_config(tmp_path / "c.yaml", "s")


@pytest.mark.parametrize("kind", [np.float32, np.float64, np.array])
def test_so_does_that_of_a_change_with_numpys_numbers(kind):
    with pytest.raises(InputError, match=r"`limits\.grant_rate` can't be nan"):
        Study(BOOK.head(300), **KEYS).vary(limits={"grant_rate": kind(np.nan)})
