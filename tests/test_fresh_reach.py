"""Fresh-reach and mean-reach."""

import functools
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from helpers import Fixed, Overlapping, rounds_of
from hypothesis import given, settings
from hypothesis import strategies as st
from reference_fresh_reach import Reference

import ecimp
from ecimp.policies.fans import Fans
from ecimp.policies.fresh_reach import PARTS, FreshReach


@dataclass
class Made(ecimp.World):
    """Log-normal spreads, drawn from audiences of equal size that do not overlap."""

    taste: float = 0  # each influencer has a topic, which adds this much to the log of a spread
    shared: float = 0  # the first topic adds this much for everyone
    noise: float = 0.1
    fatigue: float = 0
    swap: int = 999  # the campaign from which each influencer has the next one's topic
    audience: int = 3000
    influencers: int = 3
    context_size = 3
    shift = 0

    @property
    def users(self):
        return self.influencers * self.audience

    def at(self, campaign, campaigns):
        today = type(self)(**vars(self))
        today.shift = campaign >= self.swap
        return today

    def contexts(self, rng, rounds):
        return rng.dirichlet([0.5] * 3, rounds)

    def size(self, rng, influencer, context):
        match = self.taste * context[(influencer + self.shift) % 3] + self.shared * context[0]
        return 20 * np.exp(match + self.noise * rng.normal())

    def spread(self, rng, influencer, context, plays):
        size = min(
            round(self.size(rng, influencer, context) / (plays + 1) ** self.fatigue), self.audience
        )
        return influencer * self.audience + rng.choice(self.audience, size, replace=False)


def played(world, policy="fresh-reach", campaigns=10, rounds=10, **more):
    """The plays in the later half of a trace."""
    trace = ecimp.trace(world, policy, campaigns=campaigns, rounds=rounds, **more)
    return trace[trace["chosen"] & (trace["campaign"] >= campaigns // 2)]


def told(sizes, contexts=None, policy="fresh-reach", **more):
    """A planner that has been told of (influencer, spread) pairs, in which nobody comes twice."""
    contexts = np.ones((len(sizes), 1)) if contexts is None else contexts
    planner = ecimp.Planner(sorted({k for k, _ in sizes}), contexts.shape[1], policy=policy, **more)
    for i, (k, size) in enumerate(sizes):
        planner.observe({k: [f"{i}-{j}" for j in range(round(size))]}, contexts[i])
        if planner.round == 30 or i == len(sizes) - 1:
            planner.next_campaign()
    return planner


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 999), st.sampled_from([4, 60]))
def test_fans_agree_with_sets(seed, users):
    rng, setup = np.random.default_rng(seed), ecimp.Setup(2, 3, users, 1, 1, 3, 6)
    ledger, fans, past = ecimp.Campaign(setup), Fans(setup), []
    for rounds in (6, 0, 3, 6):
        active = [set(), set()]
        for count in rng.integers(4, size=rounds):
            view = ledger.view(np.zeros((2, 1)), np.zeros((2, 3)))
            chosen = np.array([rng.permutation(3)[:count] for _ in range(2)])
            drawn = [np.flatnonzero(rng.random(users) < rng.random() ** 2) for _ in chosen.flat]
            fans.add(view, ledger.record(chosen, ecimp.Spreads.of(drawn)))
            for ((run, _), k), audience in zip(np.ndenumerate(chosen), drawn, strict=True):
                past += [(run, k, user) for user in audience]
                active[run] |= set(audience)
            for run, k in np.ndindex(2, 3):
                responses = [user for *whose, user in past if whose == [run, k]]
                assert fans.responses[run, k] == len(responses)
                assert fans.inactive[run, k] == sum(user not in active[run] for user in responses)
        ledger.restart()
        fans.restart()


def test_mean_reach_by_hand():
    planner = ecimp.Planner(["a", "b"], 1, policy=ecimp.make_policy("mean-reach", optimism=2))
    for users in ("pq", "pr", "ps", "pt"):
        planner.observe({"a": list(users)}, [1])
    planner.next_campaign()
    planner.observe({"b": list("pz")}, [1])
    # Of a's 8 responses, 4 are not from p. Both of b's are from active users.
    scores = planner.explain([1])["score"].to_dict()
    assert scores == pytest.approx({"a": (4 + 1) / 4 * (1 + 2 / 2), "b": (0 + 1) / 1 * (1 + 2 / 1)})


def test_the_fresh_share_by_hand():
    planner = ecimp.Planner(["a", "b"], 1)
    planner.observe({"a": list("pqrs"), "b": list("rstu")}, [1])
    planner.next_campaign()
    assert planner.explain([1])["expected_new"].to_dict() == pytest.approx({"a": 4, "b": 4})
    planner.observe({"a": list("prsv")}, [1])
    # For a: q from the last campaign, and the hapaxes p, r, s and v. For b: t and u.
    shares = planner.explain([1])["fresh_share"].to_dict()
    assert shares == pytest.approx({"a": (5 + 1) / (8 + 1), "b": (2 + 1) / (4 + 1)})


CASES = {
    "overlapping": (Overlapping(3), 2),
    "tiring": (Made(taste=3, fatigue=1, swap=3, audience=400), 1),
    "shared": (Made(shared=4, noise=0.4, audience=1000, influencers=8), 2),
}


@functools.cache
def compared(case, without=None):
    """The policy's numbers and the reference's, for the same plays."""
    (world, L), ours, theirs = CASES[case], [], []
    reference = Reference(world.influencers, world.context_size, 7, 7)
    for _, h, context, spreads, rows in rounds_of(ecimp.trace(world, FreshReach(without), L, 7, 7)):
        for k in {play.influencer for play in reference.plays} if h % 3 == 1 else ():
            theirs.append(reference.explain(k, context, h))
            ours.append(rows.iloc[k][list(theirs[-1])].to_dict())
        reference.observe(context, spreads)
        if h == 6:
            reference.end_campaign()
    return pd.DataFrame(ours), pd.DataFrame(theirs), reference


@pytest.mark.parametrize("case", CASES)
def test_it_agrees_with_the_literal_reference(case):
    ours, theirs, _ = compared(case)
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6)


def test_the_reference_cases_use_every_part():
    tiring, shared = compared("tiring")[2], compared("shared")[2]
    assert tiring.tastes and tiring.keep < 1 and tiring.shared[2] < -0.5
    assert not shared.tastes and shared.shared[3] > 0.3


class Viral(Made):
    def size(self, rng, influencer, context):  # the first has the best mean, and the worst median
        return 20 if influencer else 300 if rng.random() < 0.25 else 10


class Narrow(Made):
    def size(self, rng, influencer, context):  # all but the first are good on one topic only
        return 5 * np.exp(4 * context[influencer]) if influencer else 30


class Everywhere(Made):
    def spread(self, rng, influencer, context, plays):  # the largest always has the same users
        return super().spread(rng, influencer, context, plays) if influencer else np.arange(40)


NEEDED = {
    "context": Made(taste=3),
    "drift": Made(taste=3, swap=6),
    "fatigue": Made(taste=2, fatigue=2),
    "tails": Viral(influencers=2),
    "freshness": Everywhere(),
    "foresight": Made(taste=3, fatigue=2),
    "exploration": Narrow(),
}


@pytest.mark.parametrize("part", NEEDED)
def test_each_part_earns_its_place(part):
    policies = ["fresh-reach", FreshReach(without=part)]
    results = ecimp.run(NEEDED[part], policies, runs=6, campaigns=14, rounds=8)
    whole, lacking = results.rewards.sum(axis=(1, 2, 3))
    assert whole > 1.03 * lacking


def test_sharing_lends_what_the_others_taught():
    assert {*NEEDED, "sharing"} == set(PARTS)
    rng = np.random.default_rng(0)
    contexts = np.append(rng.permutation(np.linspace(0, 1, 119)), 0.5)[:, None]
    sizes = 10 * 9 ** contexts[:, 0] * rng.lognormal(0, 0.5, 120)
    plays = list(zip([*"abcdefghij" * 12][:119] + ["new"], sizes, strict=True))
    for without, least, most in ((None, 3, 9), ("sharing", 0.7, 1.5)):
        planner = told(plays, contexts, FreshReach(without))
        low, high = (planner.explain([x]).loc["new", "expected_new"] for x in (0, 1))
        assert least < high / low < most


@pytest.mark.parametrize("noise", [0.2, 1])
def test_forecasts_are_honest_and_their_parts_add_up(noise):
    plays = played(Made(taste=2, noise=noise, fatigue=0.5), campaigns=24, L=2)
    assert plays["reward"].sum() == pytest.approx(plays["expected_new"].sum(), rel=0.15)
    assert 0.85 < plays["reward"].between(plays["low"], plays["high"]).mean() < 0.97
    assert plays["expected_new"].between(plays["low"], plays["high"]).all()
    assert (plays.loc[:, "score":"bonus"] >= 0).all(axis=None)
    parts = plays["expected_new"] - plays["reached_anyway"] + plays["bonus"]
    np.testing.assert_allclose(parts, plays["score"])


def test_the_limits_allow_for_luck_in_who_is_new():
    plays = played(Made(noise=0, audience=200), campaigns=12, L=3)  # every spread is 20
    assert 0.85 < plays["reward"].between(plays["low"], plays["high"]).mean() < 0.99


class Shown(ecimp.Policy):
    """Fresh-reach, which sees `show(contexts, rng, time)` in place of the contexts."""

    def __init__(self, show):
        self.show, self.policy = show, FreshReach()

    def shown(self, view):
        time = view.campaign * self.setup.rounds + view.round
        return view._replace(context=self.show(view.context, np.random.default_rng(time), time))

    def start(self, setup):
        size = self.show(np.ones((1, 3)), np.random.default_rng(0), 0).shape[1]
        self.policy.setup = setup._replace(context_size=size)
        self.policy.start(self.policy.setup)

    def scores(self, view):
        return self.policy.scores(self.shown(view))

    def observe(self, view, feedback):
        self.policy.observe(self.shown(view), feedback)

    def end_campaign(self, view):
        self.policy.end_campaign(view)


def test_units_change_no_choice():
    policies = {
        "plain": "fresh-reach",
        "rescaled": Shown(lambda x, *_: x * [1e-6, -7, 1e9] + [0, 5, 1e9]),
    }
    plain, rescaled = ecimp.run(Made(taste=3), policies, runs=2, campaigns=5, rounds=8).choices
    np.testing.assert_array_equal(plain, rescaled)


EMBEDDING = np.random.default_rng(0).normal(size=(3, 384))
COLUMNS = {
    "price": lambda x, rng, t: np.c_[x, rng.lognormal(4, 1.5, len(x))],
    "timestamp": lambda x, rng, t: np.c_[x, np.full(len(x), 1.7e9 + 3600 * t)],
    "embedding": lambda x, rng, t: x @ EMBEDDING + 0.3 * rng.normal(size=(len(x), 384)),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_other_columns_cost_under_two_percent(name):
    policies = {"plain": "fresh-reach", name: Shown(COLUMNS[name])}
    plain, other = ecimp.run(Made(taste=3), policies, runs=2, campaigns=25, rounds=20).rewards
    assert other.sum() > 0.98 * plain.sum()


def test_one_telling_column_is_found_among_hundreds_that_are_not():
    contexts = np.random.default_rng(0).random((140, 384))
    sizes = [("ab"[i % 2], 5 * 9 ** (x if i % 2 else 1 - x)) for i, x in enumerate(contexts[:, 7])]
    planner = told(sizes, contexts)
    for x, best in ((0, "a"), (1, "b")):
        expected = planner.explain(np.where(np.arange(384) == 7, x, 0.5))["expected_new"]
        assert expected[best] > 4 * expected.min()


def test_the_order_of_a_steady_history_hardly_matters():
    rng = np.random.default_rng(0)
    sizes = [("abc"[i % 3], rng.lognormal(2, 1.2)) for i in range(120)]
    contexts, forecasts = rng.dirichlet([0.2] * 8, 120), []
    for order in (rng.permutation(120) for _ in range(4)):
        planner = told([sizes[i] for i in order], contexts[order])
        forecasts.append(planner.explain(contexts[0])["expected_new"].sort_index())
    assert (np.max(forecasts, axis=0) < 1.1 * np.min(forecasts, axis=0)).all()


def test_exploration_fits_the_stakes():
    known = [("known", s) for s in 377 * np.random.default_rng(0).lognormal(-0.125, 0.5, 25)]
    assert told([*known, ("new", 20)]).suggest([1]) == ["known"]
    assert told([*known, ("new", 200)], campaigns=50).suggest([1]) == ["new"]
    assert told([*known, ("new", 200)], campaigns=1).suggest([1]) == ["known"]


def test_memory_follows_the_users_reached():
    world = Fixed(*(range(2500 * k, 2500 * k + 20) for k in range(400)))
    ecimp.run(Fixed([0]), "fresh-reach", runs=1, campaigns=1)  # so that compiling is not counted
    tracemalloc.start()
    ecimp.run(world, "fresh-reach", L=80, runs=1, campaigns=2, rounds=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < world.influencers * world.users / 8  # not even a bit for each pair


def test_an_unknown_part_is_refused():
    with pytest.raises(ValueError, match="without"):
        ecimp.make_policy("fresh-reach", without="patience")
