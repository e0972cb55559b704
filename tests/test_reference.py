"""The package against the literal reference, on the same draws."""

import numpy as np
import pytest
from helpers import Overlapping, rounds_of
from reference import Reference, top

import ecimp
from ecimp import draws

SETTINGS = {
    "as printed": {},
    "no fatigue": {"c": 0.05, "eta": 0.3, "gamma": "1", "play_all": True, "add_spread": False},
    "capped": {"c": 1.5, "cap": True, "delta": 0.2, "gamma": "1/sqrt(n)"},
    "scaled": {"c": 0.06, "scale_rewards": True, "own_hapaxes": True},
    "scaled and capped": {"c": 0.06, "scale_rewards": True, "cap": True},
    "whole spreads": {"c": 0.0, "whole_spreads": True, "theorem_bonus": False},
    "raw state": {"c": 0.02, "features": "raw", "long_root": True},
    "short state": {"c": 0.1, "features": "short", "delta": 0.2, "own_hapaxes": True},
}


@pytest.mark.parametrize("name", ecimp.PAPER_POLICIES)
@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize(("K", "L", "H"), [(4, 1, 6), (4, 2, 4), (4, 3, 4), (7, 1, 3)])
def test_scores_choices_and_rewards_match(name, settings, K, L, H):
    T, world = 6, Overlapping(K)
    world.context_scale = 0.5 * L
    own = {key: value for key, value in settings.items() if hasattr(ecimp.POLICIES[name], key)}
    if name == "lsvi-ucb":
        own.pop("features", None)
    policy, sizes = ecimp.make_policy(name, **own), {"L": L, "campaigns": T, "rounds": H, "seed": 5}
    results = ecimp.run(world, policy, runs=2, **sizes)
    reference = Reference(K, T, H, world.reward_scale, world.context_scale, **own)
    history = [[] for _ in range(T)]
    for t, h, context, played, rows in rounds_of(ecimp.trace(world, policy, **sizes)):
        scores = reference.scores(name, history[:t], history[t], context)
        np.testing.assert_allclose(rows["score"], scores, rtol=1e-9, atol=1e-9)
        noise = draws.noise(5, np.arange(1), t, H, K)[h, 0]
        assert results.choices[0, 0, t, h].tolist() == top(scores, noise, L)
        history[t].append((context, played))
        active = set().union(*(users for _, plays in history[t] for users in plays.values()))
        assert results.rewards[0, 0, t, : h + 1].sum() == len(active)


def test_both_sides_of_equation_12_decide_in_the_reference_world():
    policy = ecimp.make_policy("lsvi-gt-ucb", **SETTINGS["short state"])
    trace = ecimp.trace(Overlapping(), policy, L=2, campaigns=6, rounds=4, seed=5)
    assert set(trace["decided_by"]) == {"lsvi", "good_turing", "never_played"}


@pytest.mark.parametrize("combine", ["min", "lsvi", "good-turing"])
def test_ablations_combine_the_same_two_sides(combine):
    policy = ecimp.make_policy("lsvi-gt-ucb", combine=combine)
    trace = ecimp.trace(Overlapping(), policy, campaigns=4, rounds=5)
    sides = ["lsvi", "good_turing"] if combine == "min" else [combine.replace("-", "_")]
    np.testing.assert_array_equal(trace["score"], trace[sides].min(axis=1))


def test_the_good_turing_side_without_lambda_is_rl_fat_gt():
    side = ecimp.make_policy("lsvi-gt-ucb", combine="good-turing", add_spread=False)
    baseline = ecimp.make_policy("rl-fat-gt-ucb", delta=side.delta)
    results = ecimp.run(Overlapping(), [side, baseline], runs=3, campaigns=4, rounds=6)
    np.testing.assert_array_equal(*results.choices)
