"""Whatever a reader's world or policy does, they get a right result or an error that names it."""

import copy
import threading

import networkx
import numpy as np
import pytest
from helpers import SMALL, Fixed, Overlapping

import ecimp
from ecimp.ridge import KeptStates, Ridges
from ecimp.worlds.base import Prospects


class Counting(Overlapping):
    """Each play reaches one user fewer than the last."""

    plays = 0

    def spread(self, rng, influencer, context, plays):
        self.plays += 1
        return rng.choice(40, max(20 - self.plays, 0), replace=False)


class CountingInTheClass(Overlapping):
    counts = np.zeros(1, int)

    def spread(self, rng, influencer, context, plays):
        self.counts[0] += 1
        return rng.choice(40, max(20 - self.counts[0], 0), replace=False)


class CountingEachDay(Counting):
    def at(self, campaign, campaigns):
        return copy.copy(self)


@pytest.mark.parametrize("kind", [Counting, CountingInTheClass, CountingEachDay])
@pytest.mark.parametrize("options", [{}, {"jobs": 2}, {"chunk_size": 2}])
def test_every_run_starts_from_the_world_as_given(kind, options):
    world = kind()
    results = ecimp.run(world, {"a": "round-robin", "b": "round-robin"}, **SMALL, **options)
    assert (results.rewards[:, :, 0, 0] == 19).all()
    np.testing.assert_array_equal(*results.rewards)
    assert ecimp.trace(world, "random")["spread"].max() == 19


def test_the_oracle_refuses_a_world_that_its_trials_would_change():
    with pytest.raises(ValueError, match="a play changes Counting"):
        ecimp.run(Counting(), "oracle", **SMALL)


def test_a_world_may_fill_a_cache():
    class OnAGraph(Overlapping):
        def __init__(self):
            self.influencers, self.graph = 4, networkx.path_graph(40)

        def spread(self, rng, influencer, context, plays):
            return self.graph.adj[3 * influencer + 1]

    assert (ecimp.run(OnAGraph(), "oracle", **SMALL).by_campaign == 8).all()


def faulty(**methods):
    return type("Faulty", (Overlapping,), methods)()


def giving(users):
    return faulty(spreads=lambda self, view, chosen, keys: ecimp.Spreads.of([users] * chosen.size))


ONE = np.zeros(1, int)


@pytest.mark.parametrize("policy", ["lsvi-gt-ucb", "fresh-reach", "oracle"])
@pytest.mark.parametrize(
    "world",
    [
        faulty(at=lambda self, t, T: Fixed([10**6], [1], [2], [3])),
        faulty(at=lambda self, t, T: None),
        faulty(contexts=lambda self, rng, rounds: np.full((rounds, 2), np.nan)),
        faulty(contexts=lambda self, rng, rounds: np.ones((rounds, 3))),
        faulty(spread=lambda self, *given: 1 / 0),
        faulty(spreads=lambda self, *given: ecimp.Spreads(ONE, np.array([0, 9, 1, 1]))),
        faulty(spreads=lambda self, *given: ecimp.Spreads(ONE, np.array([0, 1]))),
        faulty(__init__=lambda self: vars(self).update(influencers=2, lock=threading.Lock())),
        *map(giving, ([40], [-1], [2**32 + 1], [2**70], [1.5], ["u1"])),
    ],
)
def test_a_faulty_world_is_named(world, policy):
    with pytest.raises(Exception, match="Faulty"):
        ecimp.run(world, policy, **SMALL)


def test_prospects_out_of_range_are_refused():
    found = Prospects(ONE, np.array([0, 1]), ONE + 7, np.zeros(13, int))
    with pytest.raises(ValueError, match="prospects do not fit"):
        ecimp.run(faulty(prospects=lambda self, view: found), "oracle", **SMALL)


def test_a_user_listed_twice_earns_once():
    def twice(self, view, chosen, keys):
        return ecimp.Spreads(np.tile([3, 1, 3], chosen.size), 3 * np.arange(chosen.size + 1))

    trace = ecimp.trace(faulty(spreads=twice), "random", L=2, rounds=1).query("chosen")
    assert trace[["spread", "reward"]].to_numpy().tolist() == [[2, 1], [2, 1]]


def test_feedback_cannot_be_edited_and_the_view_is_from_before():
    class Meddling(ecimp.POLICIES["random"]):
        def observe(self, view, feedback):
            users = feedback.users(0, 0)
            assert (~view.reached[0, users]).sum() == feedback.rewards[0, 0]
            with pytest.raises(ValueError, match="read-only"):
                users[:] = 10**9

    for world in (Overlapping(), ecimp.load_world("example")):
        assert ecimp.run(world, Meddling(), **SMALL).rewards.any()


@pytest.mark.parametrize("policy", sorted(set(ecimp.POLICIES) - {"oracle"}))
def test_a_longer_context_is_an_error_or_is_ignored(policy):
    class Longer(ecimp.POLICIES[policy]):
        def scores(self, view):
            return super().scores(view._replace(context=np.ones((3, 5000))))

    world = ecimp.load_world("topical", users=300)
    try:
        results = ecimp.run(world, [Longer(), policy], **SMALL)
    except (ValueError, IndexError) as error:
        assert "'Longer'" in error.__notes__[-1]
    else:
        np.testing.assert_array_equal(*results.choices)


@pytest.mark.parametrize("name", ["topical", "example"])
def test_built_in_worlds_check_what_they_are_asked(name):
    world = ecimp.load_world(name)
    setup = ecimp.Setup(1, 10, world.users, world.context_size, 1, 1, 1)
    view = ecimp.Campaign(setup).view(np.ones((1, world.context_size)), np.zeros((1, 10)))
    keys = np.zeros((1, 10), np.uint64)
    with pytest.raises(IndexError):
        world.spreads(view, np.array([[10**6]]), keys)
    with pytest.raises(ValueError):
        world.spreads(view._replace(context=np.ones((1, 999))), np.array([[0]]), keys)


@pytest.mark.parametrize("chosen", [[[0, 0]], [[0, 4]], [[-1, 0]], [[0], [1]]])
def test_the_ledger_checks_who_was_played(chosen):
    with pytest.raises(ValueError):
        ledger = ecimp.Campaign(ecimp.Setup(1, 4, 9, 1, 2, 1, 1))
        ledger.record(np.array(chosen), ecimp.Spreads.of([[1], [2]]))


@pytest.mark.parametrize(
    "misuse",
    [
        lambda ridges: ridges.add(np.array([[10**6]]), np.ones((1, 1, 2))),
        lambda ridges: ridges.add(np.array([[0]]), np.ones((1, 1, 9))),
        lambda ridges: KeptStates(ridges, 1, 4).add(np.array([[-1]]), np.ones((1, 1, 1, 2))),
        lambda ridges: ridges.fit(np.ones((1, 10**6))),
        lambda ridges: ridges.query(np.ones((9, 3, 1, 2))),
    ],
)
def test_ridges_check_their_input(misuse):
    with pytest.raises(ValueError):
        misuse(Ridges(1, 3, 2, 1.0, 4))


@pytest.mark.parametrize("policy", ["lsvi-gt-ucb", "lsvi-ucb", "lin-ts"])
def test_a_timestamp_in_the_context_needs_a_scale(policy):
    world = faulty(contexts=lambda self, rng, rounds: rng.random((rounds, 2)) * [1, 1e8] + [0, 1e8])
    with pytest.raises(ValueError, match="a timestamp, say.*context_scale"):
        ecimp.run(world, policy, **SMALL)
    world.context_scale = 2e8
    assert ecimp.run(world, policy, **SMALL).rewards.any()


def test_the_oracle_in_a_world_of_millions():
    world = Fixed(*([30_000 * k + 29_999] for k in range(100)))
    assert (ecimp.run(world, "oracle", runs=2, campaigns=1, rounds=2).rewards == 1).all()
