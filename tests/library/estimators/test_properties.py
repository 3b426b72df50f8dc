"""What must hold of the post-processor on any table."""

import itertools
from dataclasses import dataclass

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nashfair import NashWelfarePostProcessor, Utilities
from nashfair.welfare.stakes import Cells

shares = st.floats(0.01, 1)
readings = st.sampled_from(["expected", "deltas"])


@dataclass(repr=False)
class Table:
    p: np.ndarray
    y: np.ndarray
    group: np.ndarray
    standing: np.ndarray
    subject: np.ndarray
    institution: np.ndarray

    def arguments(self, rows=slice(None)):
        parties = (self.subject, self.institution)
        cells = [dict(zip(Cells._fields, party[:, rows], strict=True)) for party in parties]
        return {
            "sensitive_features": self.group[rows],
            "standing": self.standing[rows],
            "utilities": Utilities(*cells),
        }

    def fit(self, **options):
        return NashWelfarePostProcessor(**options).fit(self.p, self.y, **self.arguments())

    def explain(self, **options):
        return self.fit(**options).explain(self.p, **self.arguments())


@st.composite
def tables(draw, rows=200):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    p = rng.random(rows)
    p[: rows // 4] = rng.choice([0, 0.25, 0.5, 0.75, 1], rows // 4)  # the boundaries
    group = rng.integers(draw(st.integers(1, 5)), size=rows)
    utilities = rng.lognormal(size=(2, 4, rows))
    return Table(p, rng.random(rows) < p, group, rng.lognormal(size=rows), *utilities)


@given(tables(), shares, readings)
def test_strength_0_is_the_classifier(table, weight, reading):
    found = table.explain(strength=0, institution_weight=weight, reading=reading)
    assert (found["decision"] == (table.p >= 0.5)).all()


@given(tables(rows=7), shares)
def test_strength_1_maximises_expected_log_nwp_over_all_joint_decisions(table, weight):
    found = table.explain(strength=1, institution_weight=weight)
    power = (1 - weight) * found["weight"].to_numpy()
    nwp = np.log(table.institution**weight * table.subject**power)

    def expected(decisions):
        cells = [(0, 1) if granted else (2, 3) for granted in decisions]
        return sum(
            p * nwp[good, i] + (1 - p) * nwp[bad, i]
            for i, (p, (good, bad)) in enumerate(zip(table.p, cells, strict=True))
        )

    assert tuple(found["decision"]) == max(itertools.product((0, 1), repeat=7), key=expected)


@given(tables(), st.just(0.5) | st.floats(0, 0.99), readings)
def test_nothing_flips_outside_the_band(table, strength, reading):
    found = table.explain(strength=strength, reading=reading)
    flipped = found["decision"] != (table.p >= 0.5)
    assert (found["overruled"] == flipped).all()
    assert (np.abs(2 * table.p - 1)[flipped] < strength).all()


@given(tables(), shares)
def test_institution_weight_1_ignores_the_subject(table, strength):
    before = table.explain(strength=strength, institution_weight=1)
    table.subject, table.standing = table.subject[::-1] ** 2, 1 / table.standing
    assert table.explain(strength=strength, institution_weight=1)["phi"].equals(before["phi"])


@given(
    tables(), shares, readings, st.floats(1e-3, 1e3), st.sampled_from(["subject", "institution"])
)
def test_rescaling_a_partys_utilities_changes_nothing(table, strength, reading, factor, party):
    before = table.explain(strength=strength, reading=reading)
    setattr(table, party, factor * getattr(table, party))
    after = table.explain(strength=strength, reading=reading)
    assert after["decision"].equals(before["decision"])
    assert np.allclose(after["phi"], before["phi"])


@given(tables(), st.sampled_from(["mixed", "fairness", "welfare", "profit"]), st.booleans())
def test_a_decision_does_not_depend_on_its_batch(table, goal, balanced):
    post = table.fit(goal=goal, balanced=balanced, epochs=3)
    whole = post.explain(table.p, **table.arguments())
    for rows in (slice(7, 8), slice(None, None, -3), table.group == table.group[0]):
        part = post.explain(table.p[rows], **table.arguments(rows))
        assert np.array_equal(part, whole.to_numpy()[rows], equal_nan=True)
        assert (post.predict(table.p[rows], **table.arguments(rows)) == part["decision"]).all()
