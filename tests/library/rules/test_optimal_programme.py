"""The optimal rule against the full linear programme, which has a variable for each row.

Nothing here comes from the library but its public names: the stakes, the recalibration, the
baseline, the limits and their margins are all worked out again from their definitions.
"""

import warnings
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import expit, logit

from nashfair import Limits, OptimalPostProcessor, Utilities
from nashfair.rules.optimal import fitting

pytestmark = pytest.mark.filterwarnings("ignore:The fairness limits do not cover|.*short of")

CUTOFF, SMALL_GROUP, SHARED_BY, LEAST_SLOPE = 0.6, 20, 3, 1e-3
#: A t for each of three limits and three attributes.
TS = 9
CELLS = ("granted_good", "granted_bad", "refused_good", "refused_bad")

#: The range from which each limit is drawn. Most draws bind.
RANGES = {
    "grant_rate": (0.15, 0.45),
    "amount_per_case": (0.15, 0.45),
    "impact_ratio": (0.8, 1),
    "fpr_gap": (0, 0.05),
    "fnr_gap": (0, 0.05),
    "no_group_worse_off": None,
    "profit_share": (0.9, 1),
}
MIXES = [(), *combinations(RANGES, 1), *combinations(RANGES, 2), tuple(RANGES)]
MIXES += [
    ("grant_rate", "impact_ratio", "profit_share"),
    ("grant_rate", "amount_per_case", "no_group_worse_off"),
    ("amount_per_case", "fpr_gap", "fnr_gap"),
    tuple(key for key in RANGES if key != "no_group_worse_off"),
]
MIXES += [("bad_grant_share",), *((key, "bad_grant_share") for key in RANGES)]
ALL = tuple(RANGES)
RANGES["bad_grant_share"] = (0.1, 0.2)


@dataclass(frozen=True)
class Cases:
    p: np.ndarray
    y: np.ndarray | None
    group: np.ndarray
    amount: np.ndarray
    weight: np.ndarray
    #: A row for each of CELLS.
    subject: np.ndarray
    institution: np.ndarray

    def __getitem__(self, rows):
        return Cases(*(part if part is None else part[..., rows] for part in vars(self).values()))

    @property
    def arguments(self):
        cells = (dict(zip(CELLS, party, strict=True)) for party in (self.subject, self.institution))
        utilities = Utilities(*cells, shared_by=SHARED_BY)
        return {"sensitive_features": self.group, "utilities": utilities, "amount": self.amount}


class TwoAttributes(Cases):
    """Each group is an intersection of two attributes."""

    @property
    def attributes(self):
        return {"sex": self.group % 2, "region": self.group // 2}

    @property
    def arguments(self):
        return super().arguments | {"sensitive_features": self.attributes}


@dataclass(frozen=True)
class Problem:
    cases: Cases
    limits: dict
    institution_weight: float
    aversion: float
    compare: str = "intersections"
    confidence: float | None = None

    def fit(self):
        best = OptimalPostProcessor(
            limits=Limits(**self.limits, confidence=self.confidence),
            compare=self.compare,
            institution_weight=self.institution_weight,
            aversion=self.aversion,
            cutoff=CUTOFF,
            small_group=SMALL_GROUP,
            random_state=0,
        )
        cases = self.cases
        return best.fit(cases.p, cases.y, sample_weight=cases.weight, **cases.arguments)

    def profit_alone(self):
        """The problem whose value is M."""
        others = {key: limit for key, limit in self.limits.items() if key != "profit_share"}
        return replace(self, limits=others, institution_weight=1)


def chances(best, cases):
    return best.predict_proba(cases.p, **cases.arguments)[:, 1]


def draw_cases(rng, groups, *, small, coarse, outcomes, weighted):
    """Loans to groups that differ in income, in risk and in how well the score is calibrated."""
    group = np.repeat(np.arange(groups + small), [*rng.integers(40, 90, groups), *[6] * small])
    group = rng.permutation(group)
    rows, level = len(group), rng.permutation(np.linspace(-0.6, 0.6, groups + small))[group]
    p = expit(rng.normal(0.8 + level, 1.3))
    income, amount = rng.lognormal(1.5 + level / 2, 0.4), rng.uniform(0.3, 1.7, rows)
    if coarse:  # few kinds of case, so that many tie at the margin
        p, income, amount = p.round(1), np.where(income > 4, 6.0, 3.0), np.ceil(amount) * 0.7
    y = rng.random(rows) < expit(0.8 * logit(p) + level / 2)
    weight = rng.uniform(0.5, 2.5, rows) if weighted else np.ones(rows)
    subject = [income + 0.4 * amount, income - 0.3 * amount, income, 0.97 * income]
    capital = np.full(rows, 12.0)
    institution = [capital + 0.3 * amount, capital - 0.6 * amount, capital, capital]
    return Cases(
        p, y if outcomes else None, group, amount, weight, *np.array([subject, institution])
    )


def draw(keys, seed, **fixed):
    """A problem under these limits. All else is drawn, but for the traits that are `fixed`."""
    rng = np.random.default_rng([seed, MIXES.index(keys)])
    names = ("small", "coarse", "outcomes", "weighted")
    traits = dict(zip(names, (rng.random(4) < 0.5).tolist(), strict=True)) | fixed
    cases = draw_cases(rng, rng.integers(2, 6), **traits)
    limits = {key: rng.uniform(*RANGES[key]) if RANGES[key] else True for key in keys}
    return Problem(cases, limits, rng.choice([0, 0.2, 0.5, 0.9, 1]), rng.choice([0, 0.5, 1, 3]))


def logistic(x, y, weight, prior=(0.0, 0.0), ridge=0):
    """The intercept and slope that minimise the summed log loss and the ridge."""
    design = np.column_stack([np.ones(len(x)), x])

    def newton(theta, free):
        for _ in range(200):
            fitted = expit(design @ theta)
            gradient = design.T @ (weight * (fitted - y)) + ridge * (theta - prior)
            curvature = (design.T * weight * fitted * (1 - fitted)) @ design + ridge * np.eye(2)
            step = np.linalg.solve(curvature[:free, :free], gradient[:free])
            theta[:free] -= step / max(1, 5 * abs(step).max())
            if abs(step).max() < 1e-12:
                return theta
        raise AssertionError("The test's own logistic fit did not converge.")

    theta = newton(np.zeros(2), free=2)
    return theta if theta[1] >= LEAST_SLOPE else newton(np.array([0, LEAST_SLOPE]), free=1)


def probability(problem):
    cases = problem.cases
    if cases.y is None:
        return cases.p
    x = logit(np.clip(cases.p, 1e-6, 1 - 1e-6))
    pooled = logistic(x, cases.y, cases.weight)
    theta = np.tile(pooled, (len(x), 1))
    if {"fpr_gap", "fnr_gap"} & set(problem.limits):
        for rows in cases.group == np.unique(cases.group)[:, None]:
            theta[rows] = logistic(x[rows], cases.y[rows], cases.weight[rows], pooled, ridge=1)
    return expit(theta[:, 0] + theta[:, 1] * x)


def baseline(problem):
    """The cut-off, raised until its grants fit the capacities. Ties at the bar share a lot."""
    cases, chance = problem.cases, np.zeros(len(problem.cases.p))
    share = cases.weight / cases.weight.sum()
    uses = {"grant_rate": share, "amount_per_case": share * cases.amount}
    capacities = [(use, problem.limits[key]) for key, use in uses.items() if key in problem.limits]
    for score in np.unique(cases.p[cases.p >= CUTOFF])[::-1]:
        tied = cases.p == score
        chance[tied] = min([1, *((most - use @ chance) / (use @ tied) for use, most in capacities)])
        if chance[tied][0] < 1:
            break
    return chance


class Programme:
    """Maximise `objective` · d, where `rows` · d + `free` · t ≤ `most` and 0 ≤ d ≤ 1.

    Each term is built from its values for a good and for a bad outcome, so its slope in p is known.
    `tightened` has a margin and a shift for a limit's key and a place in `groups`.
    """

    def __init__(self, problem, most_profit=None, tightened=None):
        cases, limits, p = problem.cases, problem.limits, probability(problem)
        self.p, self.share = p, cases.weight / cases.weight.sum()
        share, one = self.share, np.ones((2, len(p)))
        good, bad = one * [[1], [0]], one * [[0], [1]]

        relative = cases.subject / (share @ cases.subject[2:].mean(axis=0))
        power = 1 - problem.aversion
        felt = (relative**power - 1) / power if power else np.log(relative)
        self.S = felt[:2] - felt[2:]
        self.B = SHARED_BY * np.log(cases.institution[:2] / cases.institution[2:])
        v = problem.institution_weight * self.B + (1 - problem.institution_weight) * self.S

        each = [] if problem.compare == "intersections" else list(cases.attributes.values())
        attributes = each if problem.compare == "each" else [*each, cases.group]
        members = [(k, of == name) for k, of in enumerate(attributes) for name in np.unique(of)]
        members = [(k, rows) for k, rows in members if cases.weight @ rows >= SMALL_GROUP]
        self.attribute = np.array([k for k, _ in members])
        self.groups = [share * rows for _, rows in members]
        at_baseline = baseline(problem) * self.expected(self.S)
        self.floors = [np.average(at_baseline, weights=g) for g in self.groups]
        self.limits, self.amount, self.most_profit = limits, cases.amount, most_profit
        all_but_p = np.vstack([cases.group, cases.amount, cases.subject, cases.institution])
        self.kind = np.unique(all_but_p, axis=1, return_inverse=True)[1].ravel()

        found = []  # the key, the term, the coefficients of the t's, and the right-hand side
        none, tightened = np.zeros(TS), tightened or {}
        for key, use in ("grant_rate", one), ("amount_per_case", one * cases.amount):
            if key in limits:
                found.append((key, share * use, none, limits[key]))
        if (key := "bad_grant_share") in limits:
            found.append((key, share * (bad - limits[key]), none, 0))
        for place, (g, floor) in enumerate(zip(self.groups, self.floors, strict=True)):
            t_rate, t_fpr, t_fnr = np.eye(TS).reshape(3, 3, TS)[self.attribute[place]]
            if (key := "impact_ratio") in limits:
                rate, wider = g * one / g.sum(), np.exp(tightened.get((key, place), [0])[0])
                found.append((key, rate, -t_rate / wider, 0))
                found.append((key, -rate, limits[key] * t_rate * wider, 0))
            for key, kind, t in ("fpr_gap", bad, t_fpr), ("fnr_gap", good, t_fnr):
                if key in limits:
                    rate = g * kind / (g @ self.expected(kind))
                    margin, shift = tightened.get((key, place), (0, 0))
                    found.append((key, rate, -t, limits[key] - margin - shift))
                    found.append((key, -rate, t, shift - margin))
            if (key := "no_group_worse_off") in limits:
                found.append((key, -g * self.S / g.sum(), none, -floor))
        if (key := "profit_share") in limits:
            floor = most_profit - (1 - limits[key]) * abs(most_profit)
            found.append((key, -share * self.B, none, -floor))
        found.append((None, 0 * one, none, 1))  # so that there is always a row

        self.keys, terms, self.free, self.most = map(np.array, zip(*found, strict=True))
        self.objective, self.rows = self.expected(share * v), self.expected(terms)
        self.slopes = self.slope(share * v), self.slope(terms)

    def expected(self, term):
        return self.p * term[..., 0, :] + (1 - self.p) * term[..., 1, :]

    @staticmethod
    def slope(term):
        return term[..., 0, :] - term[..., 1, :]

    def solve(self):
        """The optimum, if there is one, and whether its prices fail to reward a better score."""
        optimum, prices = self._solve(self.rows, self.free, self.most)
        if optimum is None:
            return None, False
        slope = (self.slopes[0] - prices @ self.slopes[1]) / self.share
        if slope.min() > 1e-9:
            return optimum, False
        # Once more, with cases that differ only in p granted in the order of p.
        order = np.lexsort([self.p, self.kind])
        rows = -np.diff(np.eye(len(order))[order], axis=0)[np.diff(self.kind[order]) == 0]
        free, most = np.pad(self.free, [(0, len(rows)), (0, 0)]), np.pad(self.most, (0, len(rows)))
        in_order, _ = self._solve(np.vstack([self.rows, rows]), free, most)
        if in_order is None:
            return None, False
        return optimum, True

    def _solve(self, rows, free, most):
        size, scale = len(self.p), 1e3 * len(self.p)  # HiGHS's tolerances are absolute
        solved = linprog(
            -scale * np.r_[self.objective, np.zeros(TS)],
            size * np.hstack([rows, free]),
            size * most,
            bounds=[(0, 1)] * size + [(None, None)] * TS,
        )
        if solved.status == 2:
            return None, None
        assert solved.success, solved.message
        self.d = solved.x[:size]
        return -solved.fun / scale, -solved.ineqlin.marginals * size / scale

    def excess(self, d):
        """By how much these chances overstep each limit, in the limit's own terms."""
        share, p, limits = self.share, self.p, self.limits
        rates, fprs, tprs, gains = (
            np.array([np.average(of, weights=g * among) for g in self.groups])
            for of, among in [(d, 1), (d, 1 - p), (d, p), (d * self.expected(self.S), 1)]
        )
        profit, M = share @ (d * self.expected(self.B)), self.most_profit
        within = [self.attribute == k for k in np.unique(self.attribute)]
        by = {
            "bad_grant_share": lambda most: share @ (d * (1 - p - most)),
            "grant_rate": lambda most: share @ d - most,
            "amount_per_case": lambda most: share @ (d * self.amount) - most,
            "impact_ratio": lambda least: max(
                least * rates[k].max() - rates[k].min() for k in within
            ),
            "fpr_gap": lambda gap: max(np.ptp(fprs[k]) for k in within) - gap,
            "fnr_gap": lambda gap: max(np.ptp(tprs[k]) for k in within) - gap,
            "no_group_worse_off": lambda _: (self.floors - gains).max(),
            "profit_share": lambda kept: M - (1 - kept) * abs(M) - profit,
        }
        return {key: by[key](limit) for key, limit in limits.items()}


def checked_value(problem):
    """`value_`, once the fit has been held to the programme. None if no rule meets the limits."""
    most_profit = None
    if "profit_share" in problem.limits:
        most_profit = checked_value(problem.profit_alone())
        if most_profit is None:
            return None
    programme = Programme(problem, most_profit)
    optimum, punishes_a_better_score = programme.solve()
    if optimum is None:
        with pytest.raises(ValueError, match="no_group_worse_off"):
            problem.fit()
        return None
    with warnings.catch_warnings(record=True, action="always") as warned:
        best = problem.fit()
    d = chances(best, problem.cases)
    assert 0 <= d.min() <= d.max() <= 1
    assert {key: by for key, by in programme.excess(d).items() if by > 1e-7} == {}
    assert best.value_ == pytest.approx(programme.objective @ d, rel=1e-6, abs=1e-10)
    assert best.bound_ >= optimum - 1e-7 * abs(optimum) - 1e-12
    # The rule never lets a better score hurt, and gives up some of such an optimum for that.
    if any("short of the bound" in str(warning.message) for warning in warned):
        assert punishes_a_better_score
        assert best.value_ < optimum
        return best.value_
    tolerance = 1e-2 if punishes_a_better_score else 1e-4
    assert best.value_ == pytest.approx(optimum, rel=tolerance, abs=1e-10)
    assert best.bound_ == pytest.approx(optimum, rel=tolerance, abs=1e-10)
    return best.value_


def each(mixes):
    return pytest.mark.parametrize("keys", mixes, ids=lambda keys: "+".join(keys) or "none")


#: A mix for each way in which a price reaches a case.
KINDS = [
    (),
    ("grant_rate", "amount_per_case"),
    ("grant_rate", "impact_ratio", "profit_share"),
    ("grant_rate", "no_group_worse_off"),
    ("fpr_gap",),
    ("amount_per_case", "fpr_gap", "fnr_gap"),
]


@pytest.mark.parametrize("seed", range(3))
@each(MIXES)
def test_the_rule_reaches_the_optimum_within_its_limits(keys, seed):
    checked_value(draw(keys, seed))


@pytest.mark.parametrize(
    ("keys", "seed"),
    [
        pytest.param(("impact_ratio", "fnr_gap"), 38, id="the prices tie some cases at any p"),
        pytest.param(
            ("amount_per_case", "fpr_gap", "fnr_gap"),
            33,
            id="only early prices punish a better score",
        ),
        pytest.param(("amount_per_case", "fnr_gap"), 13, id="a group has the least slope"),
        pytest.param(ALL, 3, id="the master programme is hard to solve"),
        pytest.param(ALL, 11, id="only punishing a better score meets the limits"),
    ],
)
def test_rare_problems(keys, seed):
    checked_value(draw(keys, seed))


def with_two_attributes(problem, compare):
    return replace(problem, cases=TwoAttributes(**vars(problem.cases)), compare=compare)


@pytest.mark.parametrize("compare", ["each", "both"])
@each([*KINDS[2:], ("impact_ratio", "fnr_gap"), ("impact_ratio", "bad_grant_share"), ALL])
def test_the_rule_reaches_the_optimum_with_several_attributes(keys, compare):
    for seed in range(2):
        checked_value(with_two_attributes(draw(keys, seed), compare))


def tightening(problem, first, latest, z):
    """The margins at the `first` programme's rates, and the shifts at the `latest` one's."""
    found, y = {}, problem.cases.y
    counted = {"impact_ratio": (1, 1), "fpr_gap": (~y, 1 - first.p), "fnr_gap": (y, first.p)}
    for key in counted.keys() & problem.limits:
        (seen, expected), limit = counted[key], problem.limits[key]
        for place, g in enumerate(first.groups):
            w = g * seen
            r = np.average(first.d, weights=w)
            variance = np.sum((w * (first.d - r)) ** 2) / w.sum() ** 2
            n = min(np.average((first.d - r) ** 2, weights=w) / variance, np.count_nonzero(w))
            if key == "impact_ratio":
                found[key, place] = min(z * np.sqrt((1 - r) / (n * r)), -np.log(limit) / 2), 0
            else:
                shift = np.average(latest.d, weights=w) - np.average(latest.d, weights=g * expected)
                found[key, place] = min(z * np.sqrt(r * (1 - r) / n), limit / 2), shift
    return found


@pytest.mark.parametrize("compare", ["intersections", "each", "both"])
@pytest.mark.parametrize(
    "limits",
    [
        {"grant_rate": 0.4, "impact_ratio": 0.7},
        {"impact_ratio": 0.7, "bad_grant_share": 0.17},
        {"grant_rate": 0.4, "impact_ratio": 0.7, "profit_share": 0.99},
        {"grant_rate": 0.4, "fpr_gap": 0.15},
        {"grant_rate": 0.4, "fnr_gap": 0.2},
    ],
    ids="+".join,
)
def test_the_rule_reaches_the_optimum_under_the_tightened_limits(limits, compare, monkeypatch):
    monkeypatch.setattr(fitting, "least_z", lambda *_: z)
    monkeypatch.setattr(fitting, "_MOST_TRIES", 1)
    z, traits = 0.6, {"small": True, "coarse": False, "outcomes": True, "weighted": True}
    cases = draw_cases(np.random.default_rng(0), 5, **traits)
    problem = with_two_attributes(Problem(cases, limits, 0.5, 1, confidence=0.95), compare)

    def solved(tightened):
        most, _ = Programme(problem.profit_alone(), None, tightened).solve()
        programme = Programme(problem, most, tightened)
        optimum, _ = programme._solve(programme.rows, programme.free, programme.most)
        return programme, optimum

    first, on_average = latest, _ = solved({})
    for _ in range(2):
        latest, optimum = solved(tightening(problem, first, latest, z))
    best = problem.fit()
    assert optimum != pytest.approx(on_average, rel=1e-5)
    assert (best.value_, best.bound_) == pytest.approx((optimum, optimum), rel=1e-6)
    assert latest.objective @ chances(best, problem.cases) == pytest.approx(optimum, rel=1e-6)


#: Ways to make the most profit hard to pin down, with the same stakes for the bank in every case.
NEARLY_TIED = {
    "ties": lambda p: p.round(1),
    "a hair apart": lambda p: 0.7 + p / 10_000,
    "always a loss": lambda p: p / 2,
}


@pytest.mark.parametrize("scores", NEARLY_TIED)
@each([keys for keys in MIXES if "profit_share" in keys and {*keys} <= {*KINDS[2], *KINDS[3]}])
def test_all_of_the_profit_leaves_welfare_only_the_ties(keys, scores):
    for seed in 0, 1, 6, 7:
        problem = draw(keys, seed, outcomes=False)
        bank = np.outer([1.09, 0.85, 1, 1], np.ones(len(problem.cases.p)))
        cases = replace(problem.cases, p=NEARLY_TIED[scores](problem.cases.p), institution=bank)
        problem = replace(problem, cases=cases, limits=problem.limits | {"profit_share": 1})
        alone = Programme(problem.profit_alone())
        most, prices = alone._solve(alone.rows, alone.free, alone.most)
        # The rules with the most profit grant all above its prices, and fill each limit with one.
        surplus, filled = (alone.objective - prices @ alone.rows) / alone.share, prices > 1e-11
        bounds = [*zip(surplus > 1e-11, surplus > -1e-11, strict=True), *[(None, None)] * TS]
        whole, rows = Programme(problem, most), np.hstack([alone.rows, alone.free])
        objective = -1e6 * np.r_[whole.objective, np.zeros(TS)]
        solved = linprog(objective, rows, alone.most, rows[filled], alone.most[filled], bounds)
        d = chances(problem.fit(), cases)
        assert max(whole.excess(d).values()) < 1e-9
        assert whole.objective @ d == pytest.approx(-solved.fun / 1e6, abs=1e-8)


@pytest.mark.parametrize("institution_weight", [0, 1])
@pytest.mark.parametrize(
    "limits",
    [
        {"grant_rate": 0},
        {"grant_rate": 1},
        {"amount_per_case": 0},
        {"impact_ratio": 1},
        {"fpr_gap": 0},
        {"fnr_gap": 0},
        {"fpr_gap": 0, "fnr_gap": 0},
        {"profit_share": 0},
        {"profit_share": 1},
    ],
    ids=str,
)
def test_limits_at_the_ends_of_their_ranges(limits, institution_weight):
    problem = replace(draw((), 0), limits=limits, institution_weight=institution_weight)
    assert checked_value(problem) is not None


@pytest.mark.parametrize("outcomes", [False, True])
@each(KINDS)
def test_a_better_score_never_lowers_a_chance(keys, outcomes):
    problem, scores = draw(keys, 3, outcomes=outcomes), np.linspace(0, 1, 101)
    rows = np.arange(len(problem.cases.p))
    grid = replace(problem.cases[rows.repeat(len(scores))], p=np.tile(scores, len(rows)))
    rises = np.diff(chances(problem.fit(), grid).reshape(len(rows), -1))
    assert rises.min() >= 0 < rises.max()


@each(KINDS)
def test_a_decision_does_not_depend_on_the_batch(keys):
    problem = draw(keys, 4, coarse=True)
    best, cases, ids = problem.fit(), problem.cases, np.arange(len(problem.cases.p))

    def decided(rows):
        part = cases[rows]
        return np.c_[chances(best, part), best.predict(part.p, case_id=rows, **part.arguments)]

    whole = decided(ids)
    nearest_a_lot = np.argsort(abs(whole[:, 0] - 0.5))[:5]
    for rows in ids[::-1], ids[cases.group == 1], ids[cases.p > 0.7], *nearest_a_lot[:, None]:
        np.testing.assert_array_equal(decided(rows), whole[rows])


@each([(), ("grant_rate", "amount_per_case"), ("amount_per_case", "profit_share")])
def test_with_no_group_limit_the_groups_do_not_matter(keys):
    problem = draw(keys, 5, outcomes=True, coarse=True)
    cases, best = problem.cases, problem.fit()
    expected = best.explain(cases.p, **cases.arguments)
    for group in np.random.default_rng(0).permutation(cases.group) + 7, None:
        other = replace(cases, group=group)
        refitted = replace(problem, cases=other).fit()
        assert refitted.value_ == best.value_
        assert refitted.explain(other.p, **other.arguments).equals(expected)


@pytest.mark.parametrize("outcomes", [False, True])
@each(KINDS)
def test_a_weight_of_two_is_a_repeated_row(keys, outcomes):
    problem = draw(keys, 6, outcomes=outcomes, weighted=False, small=True)
    cases = problem.cases
    times = np.random.default_rng(0).integers(1, 3, len(cases.p))
    times[cases.group == cases.group.max()] = 4  # which makes the small group large enough
    weighted = replace(problem, cases=replace(cases, weight=times)).fit()
    repeated = replace(problem, cases=cases[np.arange(len(times)).repeat(times)]).fit()
    assert weighted.value_ == pytest.approx(repeated.value_, rel=1e-6)
    assert chances(weighted, cases) == pytest.approx(chances(repeated, cases), abs=1e-5)


@pytest.mark.parametrize("outcomes", [False, True])
@each(KINDS)
def test_required_probability_is_the_lowest_that_is_granted_for_certain(keys, outcomes):
    problem = draw(keys, 7, outcomes=outcomes)
    best, cases = problem.fit(), problem.cases
    required = best.explain(cases.p, **cases.arguments)["required_probability"].to_numpy(float)

    def certain(p):
        return chances(best, replace(cases, p=np.clip(p, 0, 1))) == 1

    blank = np.isnan(required)
    assert not blank.all()
    np.testing.assert_array_equal(certain(np.where(blank, 1, required + 1e-7)), ~blank)
    assert not certain(np.nan_to_num(required) - 1e-7)[required > 0].any()


@each([keys for keys in MIXES if 1 <= len(keys) <= 3 and "no_group_worse_off" not in keys])
def test_a_price_is_what_loosening_its_limit_gains(keys):
    problem = replace(draw(keys, 8), institution_weight=0.2)
    best, step = problem.fit(), 1e-5
    assert set(best.prices_) == set(keys)
    for key, limit in problem.limits.items():
        looser = limit + (-step if key in ("impact_ratio", "profit_share") else step)
        loosened = replace(problem, limits=problem.limits | {key: looser}).fit()
        gain = (loosened.value_ - best.value_) / step
        assert best.prices_[key] == pytest.approx(gain, rel=0.01, abs=1e-5), key


@pytest.mark.parametrize("seed", range(8, 13))
def test_the_price_of_no_group_worse_off_is_what_lowering_every_groups_floor_gains(seed):
    """At a corner, lowering gains less than raising loses, and any price between them is right."""
    problem = replace(draw(("no_group_worse_off",), seed), institution_weight=1)
    programme, slopes = Programme(problem), []
    (optimum, _), most = programme.solve(), programme.most
    for step in 1e-7, -1e-7:
        programme.most = most + step * (programme.keys == "no_group_worse_off")
        slopes.append((programme.solve()[0] - optimum) / step)
    assert 0 < 0.999 * slopes[0] < problem.fit().prices_["no_group_worse_off"] < 1.001 * slopes[1]
