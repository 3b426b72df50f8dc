import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from nashfair.errors import InputError
from nashfair.paper.applicants import Incomes, sample_with_labels
from nashfair.paper.own_policy import OwnLender
from nashfair.paper.runs import Runs, save_runs
from nashfair.paper.tables import policies_table
from nashfair.simulation.engine import simulate
from nashfair.simulation.lenders import Lender
from nashfair.simulation.population import Pool
from nashfair.simulation.world import Scenario, World
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings

GROUP, MARGIN = np.arange(400) % 2, np.random.default_rng(0).normal(size=400).round(1)
POOL = Pool(MARGIN, MARGIN, np.array(0.3), np.array(np.inf))
SCENARIO = Scenario(4, 1, 1, 0.1, (0.01, 1), 1, 1000, Lending(0.3, 0.5, 0.5, 0.15))
NASH = NashSettings()


def run(lender, replicates=range(20), **world):
    people = sample_with_labels(GROUP, MARGIN > 0, 30, Incomes(0.25, 100, 1000), replicates, 0)
    return simulate(lender, World(people, POOL, replace(SCENARIO, **world), 0))


@pytest.fixture
def policy(tmp_path):
    """A lender whose `offer(a)` has these lines, the first of which is line 3 of its file."""

    def written(*lines):
        path = tmp_path / "mine.py"
        path.write_text("\n    ".join(["import numpy as np\ndef offer(a):", *lines]))
        return OwnLender.load("mine", str(path), NASH)

    return written


@pytest.mark.parametrize("answer", ["a.margin >= 0", "np.where(a.margin >= 0, 0.3, np.nan)"])
@pytest.mark.parametrize("market", [{}, {"rival": True, "price_response": 1}])
@pytest.mark.parametrize("lend_fraction", [1, 0.05])
def test_the_svm_as_a_users_policy_is_the_svm_exactly(policy, answer, market, lend_fraction):
    own, svm = (
        run(lender, lend_fraction=lend_fraction, **market)
        for lender in (policy(f"return {answer}"), Lender(NASH))
    )
    np.testing.assert_equal(tuple(own), tuple(svm))
    assert (svm.metrics["rationed"][:, 1:] > 0).all() == (lend_fraction < 1)


def test_a_policy_is_shown_copies_of_what_it_may_know():
    shown = []
    found = run(
        OwnLender(NASH, "mine", "", lambda a: shown.append(a) or a.lot < 0.5), range(1)
    ).metrics
    assert [(a.epoch, a.epochs) for a in shown] == [(1, 4), (2, 4), (3, 4), (4, 4)]
    for before, a in enumerate(shown):
        assert a.income[a.group == 1].mean() == pytest.approx(found["group_income"][0, before, 1])
        lent = a.request[a.lot < 0.5].sum() / found["capital"][0, before]
        assert lent == pytest.approx(found["lent"][0, a.epoch])
        assert ((a.probability >= 0.5) == (a.margin >= 0)).all()
        arrays = [value for value in vars(a).values() if np.ndim(value)]
        assert [(each.base.size, each.flags.writeable) for each in arrays] == [(30, False)] * 6


def test_a_policy_that_pools_and_draws_lots_does_not_depend_on_its_company(policy):
    lender = policy("return (a.income < np.median(a.income)) & (a.lot < 0.5)")
    together, alone = run(lender).metrics, run(lender, range(7, 8)).metrics
    np.testing.assert_equal(alone, {name: values[7:8] for name, values in together.items()})


def test_a_rate_that_is_the_usual_one_but_for_rounding_loses_no_one_to_the_rival(policy):
    found = run(policy("return np.full(30, 0.1 + 0.2)"), rival=True).metrics
    assert (found["selection_rate"][:, 1:] == 1).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return True", r"returned the shape \(\), not \(30,\)"),
        ("return a.margin[1:] > 0", r"returned the shape \(29,\), not \(30,\)"),
        ("return", "returned a NoneType"),
        ("return [[0.1], 0.2]", "returned a list"),
        ("return 1 * (a.margin > 0)", "returned values of type int"),
        ("return ['yes'] * 30", "returned values of type <U3"),
        ("return np.ma.masked_less(a.lot / 2, 0.25)", "returned masked values"),
        ("return np.full(30, -0.1)", "offered a rate of -0.1. A rate must be from 0 to 0.8"),
        ("return np.full(30, 0.81)", "offered a rate of 0.81"),
        ("return np.full(30, np.inf)", "offered a rate of inf"),
        ("a.income[0] = 1", "failed at line 4 of .*mine.py: ValueError: .*read-only"),
        ("return a.outcome", "failed at line 4 of .*mine.py: AttributeError"),
        ("np.stack([])", "failed at line 4 of .*mine.py: ValueError"),
        ("raise SystemExit(0)", "failed at line 4 of .*mine.py: SystemExit"),
    ],
)
def test_a_fault_names_the_policy_and_the_epoch(policy, line, message):
    with pytest.raises(InputError, match=f"^The policy `mine`, in epoch 3, {message}"):
        run(policy("if a.epoch < 3: return a.margin > 0", line))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "has no file at {}"),
        ("offer = 3", "needs a function `offer(applicants)`, and {} has none"),
        ("\ndef offer(:", "failed at line 2 of {}: SyntaxError"),
        ("\n\nimport no_such_module", "failed at line 3 of {}: ModuleNotFoundError"),
    ],
)
def test_a_file_that_cannot_be_used_names_the_policy(tmp_path, text, message):
    path = tmp_path / "mine.py"
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=re.escape(f"The policy `mine` {message.format(path)}")):
        OwnLender.load("mine", str(path), NASH)


def test_differences_have_the_interval_of_a_paired_t_test(policy, tmp_path):
    own, svm = run(policy("return a.margin > -0.5")), run(Lender(NASH))
    save_runs({"mine": own, "svm": svm}, tmp_path / "runs.npz")
    table = policies_table({"mine": Runs([tmp_path / "runs.npz"])}, ["a", "b"])
    row = table.set_index(["metric", "group", "epoch"]).loc["welfare", "b", 3]
    ours, theirs = (trace.metrics["group_welfare"][:, 3, 1] for trace in (own, svm))
    expected = [ours.mean(), theirs.mean(), ours.mean() - theirs.mean()]
    expected += ttest_rel(ours, theirs).confidence_interval()
    assert row["mean":].tolist() == pytest.approx(expected)


def test_rounding_neither_sends_customers_to_a_rival_nor_refuses_the_highest_rate(policy):
    single = policy("return np.where(a.margin >= 0, 0.3, np.nan).astype(np.float32)")
    np.testing.assert_equal(tuple(run(single, rival=True)), tuple(run(Lender(NASH), rival=True)))
    dearest = run(policy("return 0.8 + 0 * a.margin"), lending=Lending(0.1, 0.5, 0.7, 0.15))
    assert (dearest.metrics["selection_rate"][:, 1] == 1).all()


def test_a_rate_of_0_gets_a_warning(policy, caplog):
    run(policy("return (a.margin >= 0) * 0.3"))
    assert "at a rate of 0. To refuse, return NaN." in caplog.text


def test_a_policy_can_import_a_module_beside_it(policy, tmp_path):
    (tmp_path / "my_cutoffs.py").write_text("CUT = 9")
    found = run(policy("from my_cutoffs import CUT", "return a.margin >= CUT"))
    assert (found.metrics["selection_rate"][:, 1:] == 0).all()
