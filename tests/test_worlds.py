import numpy as np
import pytest
from helpers import Fixed, sample
from scipy.special import expit

import ecimp
from ecimp.results import mean_and_margin
from ecimp.worlds.chances import chances


def test_the_fast_sigmoid_is_accurate():
    logits, out = np.linspace(-60, 60, 5001, dtype="f4"), np.empty(5001, "f4")
    chances(np.stack([logits, 0 * logits]), 0, np.ones(1), 0.0, 1.0, out)
    np.testing.assert_allclose(out, expit(logits), rtol=2e-4, atol=1e-15)


def test_topical_users_follow_equation_4():
    world = ecimp.load_world("topical", users=200, context_size=2, fatigue=0.5)
    context, own = np.array([3.0, -2.0]), slice(*world.starts[1:3])
    logits = np.append(context, 1) @ world.profiles[:, own] + world.tastes[1] @ context
    counts = np.bincount(np.concatenate(sample(world, 1, context, 8000, plays=3)), minlength=200)
    np.testing.assert_allclose(counts[world.members[own]] / 8000, expit(logits) / 2, atol=0.02)
    assert counts.sum() == counts[world.members[own]].sum() > 0


def test_the_dials_of_the_topical_world():
    apart, together = (ecimp.load_world("topical", overlap=x) for x in (0, 1))
    assert np.diff(apart.starts).tolist()[:2] == [6000, 4615]
    assert len(set(together.members)) == 6000 < len(set(apart.members))
    flat = ecimp.load_world("topical", users=500, context_strength=0)
    first, second = (np.concatenate(sample(flat, 0, context, 5)) for context in np.eye(10)[:2])
    np.testing.assert_array_equal(first, second)
    drifting = ecimp.load_world("topical", influencers=100, drift=0.6)
    before, after = (drifting.at(t, 9).tastes.ravel() for t in (3, 4))
    assert np.corrcoef(before, after)[0, 1] == pytest.approx(0.8, abs=0.04)
    assert after.std() == pytest.approx(2, abs=0.15)


def test_the_oracle_picks_by_marginal_gain():
    world = Fixed(range(10), range(9), range(10, 14))
    results = ecimp.run(world, "oracle", L=2, runs=4, campaigns=1, rounds=1)
    assert (results.choices[0, :, 0, 0] == [0, 2]).all()


@pytest.mark.parametrize(
    ("name", "settings"), [("topical", {"users": 900, "overlap": 1}), ("example", {"reuse": True})]
)
def test_the_oracle_knows_the_expected_new_users(name, settings):
    world = ecimp.load_world(name, influencers=2, **settings)
    context = world.contexts(np.random.default_rng(0), 1)
    oracle = ecimp.make_policy("oracle")
    oracle.world, oracle.setup = world, ecimp.Setup(1, 2, world.users, context.size, 2, 1, 2)
    ledger = ecimp.Campaign(oracle.setup)
    ledger.record(np.array([[0]]), ecimp.Spreads.of([np.arange(0, world.users, 3)]))
    [gains] = oracle.scores(ledger.view(context, np.zeros((1, 2))))
    best, other = (sample(world, k, context[0], 3000) for k in np.argsort(-gains))
    added = [(set(a), set(b) - set(a)) for a, b in zip(best, other, strict=True)]
    mean, margin = mean_and_margin(
        np.array([[sum(u % 3 > 0 for u in s) for s in p] for p in added])
    )
    assert (abs(np.sort(gains)[::-1] - mean) < 2 * margin).all() and (margin < 0.1 * mean).all()


def test_the_synthetic_worlds_two_spreads_are_variances():
    world = ecimp.load_world("synthetic", users=3000)
    contexts = world.contexts(np.random.default_rng(0), 2000)
    assert (contexts.mean(), contexts.var()) == pytest.approx((1, 0.1), rel=0.05)
    profiles = world.profiles[:-1]
    assert (profiles.mean(), profiles.var()) == pytest.approx((1, 3), rel=0.1)
