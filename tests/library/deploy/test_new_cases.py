"""Deciding a study's new cases."""

import re
from functools import partial
from importlib import import_module

import numpy as np
import pytest

from book import BOOK, METHODS, SETTINGS
from helpers import ROOT
from nashfair import NashWelfarePostProcessor, Utilities, load_rule
from nashfair.config.description import Dynamics
from nashfair.errors import InputError
from nashfair.rules import methods as registry
from nashfair.study.simulation import simulation_table
from nashfair.study.trials import metrics_table, try_methods

pytestmark = pytest.mark.filterwarnings("ignore:.*training rows|.*follow their order")


def test_new_cases_get_what_the_python_api_gives(decide):
    def arguments(rows):
        own, bank, loan = rows["income"], BOOK["income"].sum(), rows["amount"]
        cells = ("granted_good", "granted_bad", "refused_good", "refused_bad")
        utilities = Utilities(
            dict(zip(cells, (own + 0.1 * loan, own - 0.3 * loan, own, own), strict=True)),
            dict(zip(cells, (bank + 0.1 * loan, bank - 0.5 * loan, bank, bank), strict=True)),
            shared_by=len(BOOK),
        )
        return {"sensitive_features": rows["group"], "utilities": utilities, "standing": own}

    post = NashWelfarePostProcessor(cutoff=0.8).fit(
        1 - BOOK["risk"], BOOK["paid"], **arguments(BOOK)
    )
    new = BOOK.drop(columns="paid").iloc[::-7]
    expected, found = post.explain(1 - new["risk"], **arguments(new)), decide(new)
    assert np.allclose(found[list(expected)], expected)
    assert set(found.query("overruled == 1")["reason"]) == {"welfare overrules the classifier"}


@pytest.mark.parametrize("method", ["baseline", *METHODS])
def test_the_inputs_columns_come_through_unchanged(decide, method):
    new = BOOK.head(3).assign(id=["007", "007", "1e3"], Reason=["1.50", "", "NA"])
    found = decide(new, method)
    assert found[["id", "Reason"]].equals(new[["id", "Reason"]])
    assert "nashfair_reason" in found
    assert found["decision"].isin([0, 1]).all()


def test_an_unseen_group_is_refused_unless_the_method_is_blind(decide):
    new = BOOK.head(3).assign(group=["A", "z", "b"])
    with pytest.raises(InputError, match=r"new\.csv, column 'group', row 3: .*no group 'z'"):
        decide(new)
    assert len(decide(new.drop(columns="group"), "nwp_blind")) == 3


@pytest.mark.parametrize("method", ["calibrated_eq_odds", "eq_odds"])
def test_a_case_draws_the_same_lot_in_any_file(decide, method):
    draws = np.random.default_rng(0)
    risk = draws.beta(*np.where(BOOK["group"] == "a", [[0.5], [1.5]], [[1], [3]]))
    book = BOOK.assign(risk=risk, paid=1 * (draws.random(len(risk)) > risk))
    decide, new = partial(decide, book=book), book.head(600).round(3).assign(id=range(600))
    whole = decide(new, method)
    drawn = whole["grant_chance"].between(0.01, 0.99)
    assert whole["decision"][drawn].mean() == pytest.approx(
        whole["grant_chance"][drawn].mean(), abs=0.15
    )
    other = new.iloc[::-1, ::-1].drop(columns="paid").assign(note="")
    other = decide(other, method, sep=";", float_format="%.4f")
    assert other["decision"].tolist()[::-1] == whole["decision"].tolist()
    for row in np.flatnonzero(drawn)[:10]:
        assert decide(new.iloc[[row]], method)["decision"].item() == whole["decision"][row]

    alike = new.iloc[[np.flatnonzero(drawn)[0]] * 500]
    for cases in (alike, alike.assign(id=range(500))):
        found = decide(cases, method)
        assert found["decision"].mean() == pytest.approx(found["grant_chance"][0], abs=0.07)


def test_the_manuals_new_method_is_one_file_and_one_line(split_of, decide, monkeypatch, tmp_path):
    page = (ROOT / "docs/development.md").read_text()
    file, line = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "half.py").write_text(file)
    monkeypatch.syspath_prepend(tmp_path)
    entry = eval(f"{{{line}}}", vars(registry) | vars(import_module("half")))
    monkeypatch.setitem(registry.METHODS, *entry.popitem())

    split = split_of()
    trial = try_methods(split, ["half"], SETTINGS, 0)
    rates = metrics_table([trial]).query("method == 'half'")["selection_rate"]
    assert rates.tolist() == pytest.approx([0.5] * 3, abs=0.04)
    assert "half" in set(
        simulation_table(split, trial, Dynamics(50, epochs=1, replicates=2), 0)["policy"]
    )
    assert decide(BOOK, "half")["decision"].mean() == pytest.approx(0.5, abs=0.001)
    (fitted := split.frozen("half", SETTINGS, 0)).save(tmp_path / "rule.json")
    assert load_rule(tmp_path / "rule.json").decide(BOOK).equals(fitted.decide(BOOK))
