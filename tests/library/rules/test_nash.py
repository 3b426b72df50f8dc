"""What a stored NWP rule tells of its training rows."""

import json
from dataclasses import replace

import numpy as np
import pytest

from book import BOOK, study_of
from nashfair.rules.batch import NO_STAKES, Batch
from nashfair.rules.nash import NashRule
from nashfair.welfare.settings import NashSettings


@pytest.mark.parametrize("groups", [1, 2, 3, 20])
def test_anonymising_changes_no_bit_of_any_weight(groups):
    rng = np.random.default_rng(groups)
    for _ in range(200):
        p, standing = rng.random(50), rng.lognormal(8, 1, 50)
        batch = Batch(p, 2 * p - 1, p, rng.integers(groups, size=50), NO_STAKES, standing)
        rule = NashRule.unweighted(batch, groups, NashSettings(), 1)
        rule = replace(rule, group_weights=rng.lognormal(0, 1, groups))
        np.testing.assert_array_equal(rule.anonymised(batch).weight(batch), rule.weight(batch))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", ["nwp", "nwp_blind", "nwp_balanced"])
def test_the_stored_masses_follow_from_the_mean_weight_alone(tmp_path, method):
    book = BOOK.head(600).copy()
    book.loc[:1, ["group", "income"]] = ["tiny", 500.0]
    study_of(book, methods=[method], method=method).rule.save(tmp_path / "rule.json")
    stored = json.loads((tmp_path / "rule.json").read_text())["rule"]
    first, *others = stored["group_mass"]
    assert first > 0
    assert others == pytest.approx([0, 0], abs=1e-12)
