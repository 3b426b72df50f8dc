"""What users stored with an earlier release still opens, and gives what it gave."""

import gzip
import io
import json
import pickle
import pickletools
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from helpers import ROOT
from nashfair import CalibratedEqualizedOdds, Limits, Study, load_rule
from nashfair.arrays import Floats, Ints
from nashfair.deploy import storing
from nashfair.errors import InputError
from nashfair.rules import forms
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.rule import Rule

RELEASED = ROOT / "tests/released"
FFCD557 = RELEASED / "ffcd557"
FOLDERS = {"70685d3": "format1", "59a78b9": "59a78b9", "ffcd557": "ffcd557"}
RULES = json.loads((RELEASED / "59a78b9/rules.json").read_text())
NWP = ["nwp", "blind", "balanced", "margin"]
OTHERS = ["subclass", "free", "fair", "budget", "pleiss"]
RULES_2, DECIDED_2, TABLES = (
    json.loads(gzip.decompress((FFCD557 / f"{name}.json.gz").read_bytes()))
    for name in ("rules", "decided", "tables")
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def unpickled(release, name):
    return pickle.loads((RELEASED / FOLDERS[release] / "estimators.pkl").read_bytes())[name]


def opened(data, folder):
    (path := folder / "rule.json").write_text(json.dumps(data))
    return load_rule(path)


def assert_holds(table, stored):
    """The table has the stored columns and their values, as a CSV file gives them."""
    written = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    pd.testing.assert_frame_equal(written[list(stored)], stored, check_dtype=False)


@pytest.mark.parametrize(
    ("release", "name"),
    [
        *(("70685d3", name) for name in NWP),
        *(("59a78b9", name) for name in (*NWP, *OTHERS)),
        *(("ffcd557", name) for name in (*NWP, *OTHERS, "sure")),
    ],
)
def test_a_pickled_estimator_explains_every_case_as_it_did(release, name):
    stored = unpickled(release, name)
    post, said = stored["estimator"], pd.DataFrame(stored["said"])
    for each in (post, pickle.loads(pickle.dumps(post))):
        assert each.predict(stored["X"], **stored["given"]).tolist() == said["decision"].tolist()
        if name != "pleiss":
            pd.testing.assert_frame_equal(each.explain(stored["X"], **stored["given"]), said)
        assert {key: getattr(each, key) for key in stored["learnt"]} == stored["learnt"]
    assert clone(post).get_params().keys() == post.get_params().keys()


def test_a_pickled_pleiss_mixes_at_the_rates_that_it_learnt():
    stored = unpickled("70685d3", "pleiss")
    pleiss, learnt = stored["estimator"], stored["learnt"]
    assert max(learnt["mix_rates_"].values()) > 0.05
    for group, rate in learnt["mix_rates_"].items():
        mixed = pleiss.predict_proba([0.01] * 10_000, sensitive_features=[group] * 10_000)[:, 1]
        assert np.isin(mixed, [0.01, learnt["base_rates_"][group]]).all()
        assert (mixed != 0.01).mean() == pytest.approx(rate, abs=0.02)


@pytest.mark.parametrize("release", ["59a78b9", "ffcd557"])
def test_pickled_limits_open_alone_and_in_an_estimator_that_was_never_fitted(release):
    stored = unpickled(release, "unfitted")
    for limits in (stored["limits"], stored["estimator"].limits):
        assert type(limits) is Limits
        assert (limits.grant_rate, limits.impact_ratio, limits.fpr_gap) == (0.4, 0.9, 0.1)


@pytest.mark.parametrize("name", ["nwp", "fair", "budget", "pleiss"])
def test_a_new_pickle_names_no_module_inside_the_library(name):
    written = pickle.dumps(unpickled("59a78b9", name)["estimator"])
    words = {word for _, word, _ in pickletools.genops(written) if isinstance(word, str)}
    assert {word for word in words if "nashfair" in word} == {"nashfair"}


def test_a_cutoff_keeps_its_precision_in_a_pickle():
    post = pickle.loads(pickle.dumps(unpickled("59a78b9", "nwp")["estimator"]))
    assert type(post.policy_.scorer.scale.cutoff) is np.float32


def test_a_pickle_of_a_later_format_asks_for_an_upgrade():
    post = unpickled("59a78b9", "nwp")["estimator"]
    with pytest.raises(InputError, match=r"format 4.*Upgrade nashfair"):
        clone(post).__setstate__(post.__getstate__() | {"format": 4})


@pytest.mark.parametrize("name", ["probability", "margin", "rank", "svm", "logistic"])
def test_a_rule_of_format_1_gives_the_decisions_that_it_gave(name):
    rule = RELEASED / f"rules/{name}.json"
    found = load_rule(rule).decide(rule.with_name("new.csv"))
    assert found["decision"].tolist() == pd.read_csv(rule.with_name("decisions.csv"))[name].tolist()


@pytest.mark.parametrize("name", RULES)
def test_every_method_of_format_1_adds_the_columns_that_it_added(name, tmp_path):
    (path := tmp_path / "rule.json").write_text(json.dumps(RULES[name]))
    load_rule(path).save(path)
    found = load_rule(path).decide(RELEASED / "59a78b9/new.csv")
    expected = pd.read_csv(RELEASED / "59a78b9/decided.csv.gz", index_col=["rule", "row"])
    expected = expected.loc[name].dropna(axis="columns", how="all").rename_axis(None)
    pd.testing.assert_frame_equal(found[list(expected)], expected, check_dtype=False)


@pytest.fixture(scope="module", params=RULES_2)
def decided(request, tmp_path_factory):
    """Of a rule of format 2: its decisions, the columns that it added, and those of the reasons."""
    rule = opened(RULES_2[request.param], tmp_path_factory.mktemp("rule"))
    stored = pd.read_csv(io.StringIO(DECIDED_2[request.param]))
    return rule.decide(FFCD557 / "new.csv"), stored, list(stored.filter(regex=r"^reason_"))


def test_a_rule_of_format_2_adds_the_columns_that_it_added(decided):
    table, stored, reasons = decided
    assert_holds(table, stored.drop(columns=reasons))


def test_a_rule_of_format_2_gives_the_reasons_that_it_gave(decided):
    table, stored, reasons = decided
    assert_holds(table, stored[["reason", *reasons]])


def test_a_stored_config_gives_the_results_that_it_gave(monkeypatch):
    """Intervals, and the verdicts that rest on them, are held only to their columns."""
    monkeypatch.chdir(FFCD557)
    study = Study.from_config("config.yaml", "loans")
    stored = {name: pd.read_csv(io.StringIO(text)) for name, text in TABLES.items()}
    for name, table in stored.items():
        assert set(table) <= set(getattr(study, name)), name
    study = study.vary(limits={"safest_first": False}, decision=None, refused_risk=1)
    assert_holds(study.metrics, stored["metrics"])
    assert_holds(study.decisions, stored["decisions"].filter(regex=r"^(?!reason_)"))


def leaves(data, path=()):
    if not isinstance(data, dict) or not data:
        return {path: data}
    return {k: v for key, each in data.items() for k, v in leaves(each, (*path, key)).items()}


@pytest.mark.parametrize("name", RULES_2)
def test_no_stored_field_is_renamed_removed_or_changed(name, tmp_path):
    opened(RULES_2[name], tmp_path).save(tmp_path / "again.json")
    again, stored = leaves(json.loads((tmp_path / "again.json").read_text())), leaves(RULES_2[name])
    del stored["checksum",], stored["note",]
    assert {path: again.get(path, "gone") for path in stored} == stored


def test_a_field_that_a_file_lacks_means_what_it_meant_then(tmp_path):
    rule = opened(RULES["nwp_optimal fair"], tmp_path)
    assert rule.rule.limits.confidence is None
    assert {each.labels for each in rule.reader.source.formats.values()} == {None}
    assert unpickled("59a78b9", "fair")["estimator"].limits.confidence is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.update(colour=1), "colour"),
        (lambda data: data["rule"]["limits"].update(colour=1), "colour"),
        (lambda data: data["reader"]["source"]["formats"]["risk"].update(colour=1), "colour"),
        (lambda data: data["reader"]["columns"].update(compare="pairs"), "pairs"),
        (lambda data: data["rule"].update(type="forest"), "forest"),
        (lambda data: data["scorer"]["model"].update(type="forest"), "forest"),
        (lambda data: data.update(method="forest"), "forest"),
        (lambda data: data["rule"].pop("unit"), "unit"),
    ],
)
def test_a_rule_that_holds_something_unknown_asks_for_an_upgrade(change, message, tmp_path):
    change(data := json.loads(json.dumps(RULES_2["nwp_optimal probability fair"])))
    del data["checksum"]
    with pytest.raises(InputError, match=rf"rule\.json.*{message}.*Upgrade nashfair"):
        opened(data | {"checksum": storing._checksum(data)}, tmp_path)


def test_a_pickle_that_holds_something_unknown_asks_for_an_upgrade():
    post = unpickled("ffcd557", "nwp")["estimator"]
    (state := post.__getstate__())["policy_"]["rule"]["colour"] = 1
    with pytest.raises(InputError, match=r"colour.*Upgrade nashfair"):
        clone(post).__setstate__(state)


@dataclass(frozen=True, order=True)
class Band:
    name: str
    edge: float | None = None


@dataclass(frozen=True, eq=False)
class BandedRule(BaselineRule):
    bands: tuple[Band, ...]
    by_number: dict[int, Band]
    order: Ints
    otherwise: Rule
    offsets: Floats | None = None


def test_a_new_rule_is_stored_with_no_other_edit_and_under_any_method(tmp_path):
    frozen = opened(RULES_2["nwp_optimal probability fair"], tmp_path)
    rule = BandedRule((Band("low", 0.5),), {3: Band("high")}, np.array([1, 0]), frozen.rule)
    replace(frozen, rule=rule).save(tmp_path / "banded.json")
    back = load_rule(tmp_path / "banded.json").rule
    assert type(back) is BandedRule
    assert (back.bands, back.by_number, back.offsets) == (rule.bands, rule.by_number, None)
    assert np.array([5, 6])[back.order].tolist() == [6, 5]
    assert back.otherwise.limits == frozen.rule.limits


def test_no_two_classes_share_a_tag():
    kinds = {*forms.SCORE_TAGS, *forms.rule_classes()}
    tags = [forms.tag(kind) for kind in kinds if kind.__module__.startswith("nashfair.")]
    assert len(set(tags)) == len(tags) >= 12


def test_a_pickle_keeps_groups_of_the_users_own_class():
    p, groups = np.linspace(0.1, 0.9, 200), [Band("a", 1), Band("b", 2)] * 100
    y = np.random.default_rng(0).random(200) < p
    pleiss = CalibratedEqualizedOdds().fit(p, y, sensitive_features={"band": groups})
    assert pickle.loads(pickle.dumps(pleiss)).policy_.reader.groups == groups[:2]
