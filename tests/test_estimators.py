import itertools
import math

import numpy as np
import pytest
from helpers import Fixed, ledger_after
from hypothesis import given
from hypothesis import strategies as st

import ecimp
from ecimp import estimators
from ecimp.ridge import Ridges


@pytest.mark.parametrize(("gamma", "expected"), [("1", 2), ("1/n", (3 + 2 * 1) / 3 / 2)])
def test_remaining_potential_by_hand(gamma, expected):
    curve = estimators.fatigue_curve(gamma, 3)
    found = estimators.remaining_potential(np.array([3, 1, 0]), np.array(2), curve)
    assert found == pytest.approx(expected)


def test_bonuses_by_hand():
    assert estimators.good_turing_bonus(12, 3, 4) == pytest.approx((1 + 2**0.5) * 4 + 4 / 9)
    assert estimators.pooled_bonus(8, 2, 2, math.exp(-1)) == pytest.approx(2.5)
    assert estimators.exploration_factor(0.0005, 26, 50, 30, 0.01) == pytest.approx(
        1.5537, abs=1e-4
    )
    low, high = estimators.theorem_interval(np.array([0, 4.0]), np.array([1, 1]), 4 / math.e)
    mean_bonus = 1 / 3 + (1 + 2**0.5)
    assert (low, high) == pytest.approx((-mean_bonus - 4, 4 + mean_bonus))


@pytest.mark.parametrize("gamma", ["1", "1/n", "1/sqrt(n)"])
def test_the_exact_bias_over_every_outcome(gamma):
    p, n = np.array([0.3, 0.8]), 3
    curve = estimators.fatigue_curve(gamma, n)
    chances, bias = np.outer(curve[:n], p), 0
    for bits in itertools.product([False, True], repeat=chances.size):
        hit = np.reshape(bits, chances.shape)
        view, _ = ledger_after([{0: np.flatnonzero(row)} for row in hit], users=2)
        estimate = estimators.remaining_potential(view.hapaxes, view.plays, curve)[0, 0]
        truth = estimators.true_potential(curve[n] * p, view.reached[0])
        bias += np.where(hit, chances, 1 - chances).prod() * (estimate - truth)
    is_hapax = (1 - chances).prod(axis=0) * (chances / (1 - chances)).sum(axis=0)
    assert bias == pytest.approx(curve[n] / n * (p * is_hapax).sum())


@given(st.integers(0, 999), st.integers(1, 6), st.integers(0, 25), st.floats(0.01, 10))
def test_ridges_agree_with_explicit_inverses(seed, d, n, eta):
    rng = np.random.default_rng(seed)
    x, y, group = rng.normal(size=(2, n, d)), rng.normal(size=(2, n)), rng.integers(3, size=(2, n))
    ridges, points = Ridges(2, 3, d, eta, capacity=1), rng.normal(size=(2, 3, 2, d))
    for i in range(0, n, 2):
        ridges.add(group[:, i : i + 2], x[:, i : i + 2])
    ridges.fit(y)
    mean, variance = ridges.query(points)
    for r, g in itertools.product(range(2), range(3)):
        own, z = group[r] == g, points[r, g]
        inverse = np.linalg.inv(eta * np.eye(d) + x[r, own].T @ x[r, own])
        np.testing.assert_allclose(mean[r, g], z @ inverse @ x[r, own].T @ y[r, own], atol=1e-7)
        np.testing.assert_allclose(variance[r, g], np.diag(z @ inverse @ z.T), atol=1e-7)


def test_lsvi_with_one_hot_features_is_tabular_value_iteration():
    reward = [[3, 2, 1, 0], [2, 2, 2, 2]]  # by influencer and play count

    class Dwindling(Fixed):
        def spread(self, rng, influencer, context, plays):
            return [20 * influencer + 4 * plays + i for i in range(reward[influencer][plays])]

    def table(view, setup):  # a cell for each (plays of influencer 0, influencer)
        return np.eye(8)[2 * view.plays[:, :1] + np.arange(2)]

    def q(h, first, k):
        later = max(q(h + 1, first + (k == 0), j) for j in (0, 1)) if h < 3 else 0
        return reward[k][first if k == 0 else h - first] + later

    # With so small a penalty, the bonus is huge for an untried cell and nil for a tried one.
    policy = ecimp.make_policy("lsvi-ucb", c=1e-7, eta=1e-12, features=table)
    world = Dwindling([39], [39])
    trace = ecimp.trace(world, policy, campaigns=40, rounds=4).query("campaign == 39")
    for h, rows in trace.groupby("round"):
        expected = [q(h, rows["plays"].iloc[0], k) for k in (0, 1)]
        np.testing.assert_allclose(rows["value"], expected, atol=0.01)
    assert trace["reward"].sum() == max(q(0, 0, 0), q(0, 0, 1)) == 9


def test_a_next_state_is_worth_at_least_a_pass():
    targets = estimators.regression_target(np.array([3.0, 3.0]), np.array([-2.0, 2.0]))
    assert targets.tolist() == [3, 5]


def test_the_lower_limit_of_the_theorem_after_several_plays():
    low, _ = estimators.theorem_interval(np.array([12.0]), np.array([3]), 4 / math.e**4)
    assert low == pytest.approx(-((1 + 2**0.5) * 4 + 4 / 9) - 16)


def test_a_target_holds_the_next_rounds_cap():
    world = Fixed([0, 1, 2, 3])  # 4 users in the first round, and a cap of 4 in the second
    policy = ecimp.make_policy("lsvi-ucb", c=9, cap=True, features=lambda *_: np.ones((1, 1, 1)))
    values = ecimp.trace(world, policy, campaigns=2, rounds=2)["value"]
    assert values.tolist() == pytest.approx([0, 0, (4 + 4) / 2, 0])
