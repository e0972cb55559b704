import networkx
import numpy as np
import pandas as pd
import pytest
from helpers import Fixed, opening_view, sample
from scipy.special import expit

import ecimp
from ecimp import kernels
from ecimp.results import mean_and_margin


def test_the_fast_sigmoid_is_accurate():
    logits, out = np.linspace(-60, 60, 5001, dtype="f4"), np.empty(5001, "f4")
    kernels.chances(np.stack([logits, 0 * logits]), 0, np.ones(1), 0.0, 1.0, out)
    np.testing.assert_allclose(out, expit(logits), rtol=2e-4, atol=1e-15)


def test_topical_users_follow_equation_4():
    world = ecimp.load_world("topical", users=200, context_size=2, fatigue=0.5)
    context, own = np.array([3.0, -2.0]), slice(*world.starts[1:3])
    logits = np.append(context, 1) @ world.profiles[:, own] + world.tastes[1] @ context
    counts = np.bincount(np.concatenate(sample(world, 1, context, 8000, plays=3)), minlength=200)
    np.testing.assert_allclose(counts[world.members[own]] / 8000, expit(logits) / 2, atol=0.02)
    assert counts.sum() == counts[world.members[own]].sum() > 0


@pytest.mark.parametrize("depth", [1, 2, None])
def test_cascades_agree_with_cynetdiff(depth):
    peer = pytest.importorskip("cynetdiff.utils", reason="CyNetDiff needs Python 3.13 or older")
    full = ecimp.load_world("synthetic", users=300, context_size=2, depth=None)
    context = np.array([-0.9, -0.7])
    chance = expit(context @ full.profiles[:2])
    graph = networkx.barabasi_albert_graph(300, 3, seed=0).to_directed()
    networkx.set_edge_attributes(graph, {e: chance[e[1]] for e in graph.edges}, "activation_prob")
    model, numbers = peer.networkx_to_ic_model(graph, rng=0)
    model.set_seeds([numbers[max(graph, key=graph.out_degree)]])
    theirs = []
    for _ in range(4000):
        model.reset_model()
        for _ in range(depth or 30):
            model.advance_model()
        theirs.append(model.get_num_activated_nodes() - 1)
    world = ecimp.load_world("synthetic", users=300, context_size=2, depth=depth)
    ours = [len(users) for users in sample(world, 0, context, 4000)]
    difference, margin = mean_and_margin(np.subtract(ours, theirs))
    assert abs(difference) < 2 * margin < 0.03 * np.mean(theirs)
    assert np.std(ours) == pytest.approx(np.std(theirs), rel=0.08)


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


def line_log(places, **settings):
    """Post i is at places[i] on a line and has one reposter. Author b has only the last post."""
    n = len(places)
    authors, days = ["a"] * (n - 1) + ["b"], pd.date_range("2024-01-01", periods=n)[::-1]
    ids = [f"{i:02}" for i in range(n)]
    posts = pd.DataFrame({"post_id": ids, "author_id": authors, "topic_0": places, "time": days})
    reposts = pd.DataFrame({"post_id": ids, "user_id": ids})
    return ecimp.load_world(posts, reposts, **{"influencers": 2} | settings)


@pytest.mark.parametrize(
    ("places", "match", "expected"),
    [
        ([0, 1, 2, 3, 4, 5, 6, 7, 9], "nearest", [1, 2, 3, 4, 5]),
        ([3, 3, 3, 3, 3, 3, 3, 7, 9], "nearest", [0, 1, 2, 3, 4, 5, 6]),
        ([0, 8, 9], "nearest", [0, 1]),
        ([0, 3, 3, 9], "exact", [1, 2]),
    ],
)
def test_replay_draws_evenly_from_the_matching_posts(places, match, expected):
    drawn = pd.Series(np.concatenate(sample(line_log(places, match=match), 0, [3], 3000)))
    shares = drawn.value_counts(normalize=True).sort_index()
    assert list(shares.index) == expected
    np.testing.assert_allclose(shares, 1 / len(expected), atol=0.03)


def test_an_exact_match_may_be_empty():
    assert not len(sample(line_log([0, 3, 9], match="exact"), 1, [3], 1)[0])


def test_later_eras_see_only_later_posts():
    world = line_log(range(7), influencers=["a"], eras=2)
    trace = ecimp.trace(world, "random", campaigns=4, rounds=60)
    for campaign, rows in trace.groupby("campaign"):
        expected = {3, 4, 5} if campaign < 2 else {0, 1, 2}  # post 0 is the latest
        assert set(np.concatenate(rows["users"].tolist())) == expected
        assert set(np.concatenate(rows["context"].tolist())) == expected


def test_the_oracle_picks_by_marginal_gain():
    world = Fixed(range(10), range(9), range(10, 14))
    results = ecimp.run(world, "oracle", L=2, runs=4, campaigns=1, rounds=1)
    assert (results.choices[0, :, 0, 0] == [0, 2]).all()


@pytest.mark.parametrize("name", ["topical", "example"])
def test_the_oracle_knows_the_expected_new_users(name):
    world = ecimp.load_world(
        name, influencers=3, **{"users": 900, "overlap": 1} if name == "topical" else {}
    )
    context = world.contexts(np.random.default_rng(0), 1)[0]
    view = opening_view(world, [context])
    reached = (np.arange(world.users) % 3 == 0).astype(np.int16)[None]
    gains = kernels.marginal_gains(*world.prospects(view), reached, np.array([[0]]))
    pairs = zip(sample(world, 0, context, 3000), sample(world, 1, context, 3000), strict=True)
    new = [sum(user % 3 > 0 for user in set(second) - set(first)) for first, second in pairs]
    mean, margin = mean_and_margin(np.array(new))
    assert abs(gains[0, 1] - mean) < 2 * margin < 0.15 * mean
