"""Both rules for replaying a log, and whether the default one can be believed."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import sample
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ecimp
from ecimp import tuning
from ecimp.book.noise import made_up_log
from ecimp.intervals import margin_over_posts, mean_and_margin


def numbered_log(authors, places=None, timed=True):
    """Post i has one reposter, also named i, and the latest post comes first."""
    ids = [f"{i:03}" for i in range(len(authors))]
    places = np.arange(len(ids)) if places is None else places
    posts = pd.DataFrame({"post_id": ids, "author_id": list(authors), "topic_0": places})
    if timed:
        posts["time"] = pd.date_range("2024-01-01", periods=len(ids))[::-1]
    return ecimp.read_log(posts, pd.DataFrame({"post_id": ids, "user_id": ids}))


class Listener(ecimp.Policy):
    """Wants the first influencer, and reports each round as (campaign, author, users)."""

    def __init__(self, report):
        self.report = report

    def scores(self, view):
        return np.zeros(view.plays.shape) - np.arange(view.plays.shape[1])

    def observe(self, view, feedback):
        assert view.available[0, feedback.chosen[0]].all()
        for play, author in enumerate(feedback.chosen[0]):
            self.report((view.campaign, author, feedback.users(0, play)))


@pytest.mark.parametrize(
    ("places", "match", "expected"),
    [
        ([0, 1, 2, 3, 4, 5, 6, 7, 9], "nearest", [1, 2, 3, 4, 5]),
        ([3, 3, 3, 3, 3, 3, 3, 7, 9], "nearest", [0, 1, 2, 3, 4, 5, 6]),
        ([0, 8, 9], "nearest", [0, 1]),
        ([0, 3, 3, 9], "exact", [1, 2]),
    ],
)
def test_reuse_draws_evenly_from_the_matching_posts(places, match, expected):
    log = numbered_log("a" * (len(places) - 1) + "b", places)
    world = ecimp.load_world(log, match=match, reuse=True)
    shares = pd.Series(np.concatenate(sample(world, 0, [3], 3000))).value_counts(normalize=True)
    assert sorted(shares.index) == expected
    np.testing.assert_allclose(shares, 1 / len(expected), atol=0.03)


def test_an_exact_match_may_be_empty():
    world = ecimp.load_world(numbered_log("aab", [0, 3, 9]), match="exact", reuse=True)
    assert not len(sample(world, 1, [3], 1)[0])


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.data(), st.booleans())
def test_history_comes_first_and_no_post_comes_twice(counts, data, timed):
    authors = data.draw(st.permutations(np.repeat(list("abcde"[: len(counts)]), counts).tolist()))
    log, heard = numbered_log(authors, timed=timed), []
    world, L = ecimp.load_world(log), data.draw(st.integers(1, len(counts)))
    rounds = data.draw(st.sampled_from([None, 1]))
    results = ecimp.run(world, Listener(lambda play: heard.append(play)), L, 1, rounds=rounds)

    posts = [world.posts.users[user] for _, _, [user] in heard]
    assert len(set(posts)) == len(posts)
    assert [world.names[author] for _, author, _ in heard] == [authors[p] for p in posts]
    told = sum(count // 2 for count in counts)
    assert len(posts) == told + results.choices.size and (results.rewards == L).all()
    if timed:
        assert posts[:told] == sorted(posts[:told], reverse=True)
        for (t, k, _), post in zip(heard, posts, strict=True):
            later = [p for (u, j, _), p in zip(heard, posts, strict=True) if j == k and u > t]
            assert all(p < post for p in later)


def test_a_play_is_the_nearest_post_that_is_left():
    world = ecimp.load_world(numbered_log("ab" * 30))
    trace = ecimp.trace(world, Listener(lambda play: None), rounds=10).query("chosen")
    left = set(range(0, 30, 2))
    for row in trace.itertuples():
        post = world.posts.users[row.users[0]]
        assert abs(post - row.context[0]) == min(abs(p - row.context[0]) for p in left)
        left.remove(post)
    assert (np.diff(np.concatenate(trace["context"].tolist())) < 0).all()  # in order of time


def test_it_serves_what_it_can_and_says_why_not_more():
    world = ecimp.load_world(numbered_log("abcd" * 100))
    served = [ecimp.run(world, "random", L, runs=1).rewards.shape[2:] for L in (1, 3)]
    assert served == [(2, 30), (1, 22)]
    assert ecimp.run(world, "random", runs=1, rounds=1).settings["campaigns"] == 50
    message = "200 posts after its history.*50 campaigns of 30.*serve 2 of 30 rounds.*reuse=True"
    with pytest.raises(ValueError, match=message):
        ecimp.run(world, "random", campaigns=50)
    with pytest.raises(ValueError, match="serve one of 66 rounds"):
        ecimp.run(world, "random", rounds=99)


def test_history_teaches_what_the_planner_learns_from_it():
    log = made_up_log(0, authors=4, posts=40, effect=2)
    world = ecimp.load_world(log)
    past = log.posts[log.posts["time"].astype(int) < 80]
    pairs = {"post_id": log.posts["post_id"].repeat(np.diff(log.starts)), "user_id": log.members}
    reposts = pd.DataFrame(pairs).query("post_id in @past.post_id")
    policy, sizes = "rl-fat-gt-ucb", {"rounds": 9}
    planner = ecimp.Planner.from_log(past, reposts, world.names, policy=policy, **sizes)
    opening = ecimp.trace(world, policy, **sizes).query("round == 0")
    advice = planner.explain(opening["context"].iloc[0]).loc[world.names]
    np.testing.assert_allclose(opening["score"], advice["score"])


def test_scored_posts_shape_no_topic_scale_or_tuning():
    def world(later_text, later_size):
        words = np.random.default_rng(0).choice(["soup", "goal", "song", "ferry"], (120, 2))
        texts = [" ".join(pair) if i < 60 else later_text for i, pair in enumerate(words)]
        posts = {"post_id": range(120), "author_id": list("abc") * 40, "time": range(120)}
        post = np.arange(120).repeat([1 + i % 7 if i < 60 else later_size for i in range(120)])
        reposts = pd.DataFrame({"post_id": post, "user_id": range(len(post))})
        tables = pd.DataFrame(posts | {"text": texts}), reposts
        return ecimp.load_world(*tables, influencers=list("abc"), topics=2)

    first, second = world("soup", 1), world("goal league final", 50)
    assert first.reward_scale == second.reward_scale == 7
    np.testing.assert_array_equal(first.posts.topics.weights, second.posts.topics.weights)
    policy = ecimp.make_policy("rl-fat-gt-ucb")
    assert tuning.tune(first, policy) == tuning.tune(second, policy)


def test_tuning_replays_no_scored_post():
    heard = []

    class Tuned(Listener):
        grid = {"unused": [1, 2]}
        unused = 1

    world = ecimp.load_world(numbered_log("ab" * 30))
    with pytest.warns(UserWarning, match="earns the same"):
        tuning.tune(world, Tuned(lambda play: heard.append(play)))
    assert min(world.posts.users[user] for _, _, [user] in heard) == 30  # the later have 0 to 29


def test_a_policy_is_told_how_many_campaigns_it_will_see_with_the_history():
    class Counting(ecimp.POLICIES["random"]):
        def explain(self, view):
            return {"left": np.full(view.plays.shape, self.setup.campaigns - view.campaign)}

    trace = ecimp.trace(ecimp.load_world(numbered_log("ab" * 30)), Counting(), 1, 2, 4)
    assert trace["left"].unique().tolist() == [2, 1]


def test_the_margin_over_posts_by_hand():
    plays, earned = np.array([[1.0, 0, 0], [0, 0.5, 0.5]]), np.array([[2.0, 0, 0], [0, 2, 6]])
    own = (2 - 5) ** 2 + (-2 + 2.5) ** 2 + (-6 + 2.5) ** 2
    pooled = np.mean((np.array([2, 4, 12]) - 5) ** 2) * 1.5
    assert own < pooled
    assert margin_over_posts(plays, earned) == pytest.approx(4.3027 * pooled**0.5, rel=1e-4)


def test_the_margin_over_posts_where_one_hit_decides():
    plays = np.array([[1.0, 0, 0.5, 0.5], [0, 1.0, 0.5, 0.5]])
    earned = np.array([[12.0, 0, 0, 0], [0, 0, 0, 0]])
    own = (12 - 3) ** 2 + 3**2
    assert own > np.mean((np.array([12, 0, 0, 0]) - 3) ** 2) * 2
    assert margin_over_posts(plays, earned) == pytest.approx(3.1824 * own**0.5, rel=1e-4)


def test_on_new_posts_the_luck_of_runs_and_of_posts_add_up():
    world = ecimp.load_world(made_up_log(0, authors=4, posts=60))
    results = ecimp.run(world, ["random", "round-robin"], runs=3, campaigns=2, rounds=9)
    over_runs = stats.ttest_rel(*results.by_campaign.sum(axis=2)).confidence_interval()
    plays, earned = (results.by_post[:, part].reshape(2, -1) for part in (0, 1))
    found = results.compare("random", "round-robin")
    expected = np.hypot(np.ptp(over_runs) / 2, margin_over_posts(plays, earned))
    assert found.high - found.difference == pytest.approx(expected)
    band = results.cumulative().query("policy == 'random'").iloc[-1]
    assert band["high"] == pytest.approx(results.summary()["high"]["random"])


def test_an_empty_play_counts_against_the_post_that_was_the_context():
    world = ecimp.load_world(numbered_log("ab" * 30), match="exact")
    results = ecimp.run(world, Listener(lambda play: None), runs=1, campaigns=1, rounds=10)
    trace = ecimp.trace(world, Listener(lambda play: None), rounds=10).query("chosen")
    scored = [*range(0, 30, 2), *range(1, 30, 2)]  # by author; a post's topic is its number
    asked = np.isin(scored, np.concatenate(trace["context"].tolist()))
    plays, earned = results.by_post[0, :, 0]
    assert 0 < earned.sum() < 10
    assert np.flatnonzero(plays).tolist() == np.flatnonzero(asked).tolist()


def test_more_runs_do_not_make_a_gain_surer():
    log = made_up_log(1, authors=6, posts=40, tail=1)
    margins, pair = {}, ["mean-reach", "round-robin"]
    for reuse, runs in itertools.product([False, True], [25, 400]):
        results = ecimp.run(ecimp.load_world(log, reuse=reuse), pair, 1, runs, 2, 15)
        margins[reuse, runs] = results.compare(*pair).margin
    assert margins[False, 400] > 0.6 * margins[False, 25]
    assert margins[True, 400] < 0.4 * margins[True, 25]


def verdicts(policies, sizes, effect=0):
    found = []
    for seed, size in enumerate(sizes, start=1000):
        world = ecimp.load_world(made_up_log(seed, *size, effect))
        results = ecimp.run(world, [*policies, "round-robin"], runs=8)
        found.append([results.compare(policy, "round-robin") for policy in policies])
    return zip(*found, strict=True)


def test_noise_gives_no_gain():
    sizes = [(4, 16, 0.3), (10, 20, 1.5), (6, 60, 0.5), (10, 40, 1.5)] * 30
    for found in verdicts(["fresh-reach", "mean-reach", "lsvi-gt-ucb"], sizes):
        mean, margin = mean_and_margin(np.array([c.difference for c in found]))
        assert abs(mean) < 1.5 * margin
        assert np.mean([c.verdict == "better" for c in found]) <= 0.05


def test_a_planted_effect_is_found():
    [found] = verdicts(["fresh-reach"], [(10, 60, 0.5)] * 30, effect=2)
    assert np.mean([c.verdict == "better" for c in found]) >= 0.9
