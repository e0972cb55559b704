"""What every policy and every world must do."""

import functools

import cloudpickle
import numpy as np
import pytest
from helpers import SMALL, Fixed, Overlapping, rounds_of
from scipy.stats import chisquare

import ecimp

WORLDS = {
    "synthetic": lambda: ecimp.load_world("synthetic", users=300, influencers=4),
    "cascades": lambda: ecimp.load_world("synthetic", users=300, influencers=4, depth=None),
    "topical": lambda: ecimp.load_world("topical", users=900, fatigue=1, drift=0.5, overlap=0.9),
    "nearest": lambda: ecimp.load_world("example", influencers=4, reuse=True),
    "exact": lambda: ecimp.load_world("example", influencers=4, match="exact", reuse=True),
    "new posts": lambda: ecimp.load_world("travel", influencers=[f"a{k}" for k in range(11, 16)]),
    "own": Overlapping,
}
ALL = list(ecimp.POLICIES)
world_named = functools.cache(lambda name: WORLDS[name]())


@pytest.fixture(params=WORLDS)
def world(request):
    return world_named(request.param)


@pytest.mark.parametrize("policy", ALL)
@pytest.mark.parametrize("L", [1, 3])
def test_L_distinct_plays_whose_credits_sum_to_the_reward(world, policy, L):
    results = ecimp.run(world, policy, L=L, **SMALL)
    active = [set() for _ in range(3)]
    for t, h, _, played, rows in rounds_of(ecimp.trace(world, policy, L, campaigns=3, rounds=5)):
        assert len(played) == L and set(results.choices[0, 0, t, h]) == set(played)
        new = set().union(*played.values()) - active[t]
        assert rows["reward"].sum() == pytest.approx(len(new))
        assert results.rewards[0, 0, t, h] == len(new)
        active[t] |= new


def test_results_do_not_depend_on_jobs_chunks_or_company(world):
    sizes = {"L": 2, "runs": 5, "campaigns": 3, "rounds": 5}
    together = ecimp.run(world, ALL, **sizes)
    for options in ({"jobs": 2}, {"chunk_size": 1}, {"chunk_size": 3}):
        again = ecimp.run(world, ALL[::-1], **sizes, **options)
        np.testing.assert_array_equal(again.choices[::-1], together.choices)
        np.testing.assert_array_equal(again.rewards[::-1], together.rewards)
    for index, policy in enumerate(ALL):
        alone = ecimp.run(world, policy, **sizes | {"runs": 2})
        np.testing.assert_array_equal(alone.rewards[0], together.rewards[index, :2])
    assert (ecimp.run(world, ALL, **sizes, seed=1).rewards != together.rewards).any()
    assert len({run.tobytes() for run in together.rewards[0]}) == 5


def test_every_policy_meets_the_same_draws(world):
    rewards = ecimp.run(world, ALL, L=world.influencers, **SMALL | {"rounds": 2}).rewards
    assert (rewards == rewards[0]).all()


@pytest.mark.parametrize("policy", ALL)
def test_later_contexts_change_nothing_earlier(policy):
    class Swerving(Overlapping):
        campaign = 0

        def at(self, campaign, campaigns):
            self.campaign = campaign
            return self

        def contexts(self, rng, rounds):
            contexts = super().contexts(rng, rounds)
            if self.campaign == 2:
                contexts[3:] = contexts[3:, ::-1]
            return contexts

    plain, swerved = (ecimp.trace(w, policy, 2, 3, 6) for w in (Overlapping(), Swerving()))
    earlier = (plain["campaign"] < 2) | (plain["round"] < 3)
    np.testing.assert_array_equal(plain["score"][earlier], swerved["score"][earlier])
    assert not plain["spread"].equals(swerved["spread"])


def test_a_view_is_read_only_and_holds_no_other_round(world):
    shown = []

    class Prying(ecimp.Policy):
        def scores(self, view):
            shown.append(view)
            assert not hasattr(self, "world")
            return view.noise

    ecimp.run(world, Prying(), **SMALL)
    for view in shown:
        assert not any(a.flags.writeable for a in view if isinstance(a, np.ndarray))
        assert view.context.base.size == view.context.size
        assert view.plays.sum() == view.round * SMALL["runs"]  # a kept view stays as it was
        assert view.rewards.sum() == pytest.approx(view.reached.sum())
        assert view.hapaxes.any() <= view.spreads.any() <= (view.round > 0)


@pytest.mark.parametrize("policy", ALL)
def test_a_what_if_changes_nothing(policy):
    class Wondering(ecimp.POLICIES[policy]):
        def scores(self, view):
            scores, before = super().scores(view), cloudpickle.dumps(self._state())
            super().scores(view._replace(context=view.context[:, ::-1]))
            assert cloudpickle.dumps(self._state()) == before
            return scores

        def _state(self):
            return {name: part for name, part in vars(self).items() if name != "world"}

    results = ecimp.run(Overlapping(), [policy, Wondering()], L=2, **SMALL)
    assert results.policies == [policy, "Wondering"]
    np.testing.assert_array_equal(*results.choices)


@pytest.mark.parametrize("policy", ALL)
def test_scores_alone_can_be_replaced(policy):
    class Replaced(ecimp.POLICIES[policy]):
        def scores(self, view):
            return -view.plays

    results = ecimp.run(Overlapping(), [Replaced(), "round-robin"], **SMALL)
    np.testing.assert_array_equal(*results.choices)


@pytest.mark.parametrize("policy", ALL)
def test_list_order_gives_no_advantage(policy):
    equals = Fixed(*(range(3 * k, 3 * k + 3) for k in range(5)))
    choices = ecimp.run(equals, policy, runs=150, campaigns=3, rounds=2).choices[0]
    for t, h in ((0, 0), (1, 1), (2, 1)):
        assert chisquare(np.bincount(choices[:, t, h, 0], minlength=5)).pvalue > 0.001


@pytest.mark.parametrize(
    ("world", "sizes", "per_campaign"),
    [
        (Fixed([0, 1]), {}, 2),
        (Fixed([0], [0, 1], [2]), {"L": 3}, 3),
        (Fixed(*([k] for k in range(9))), {"rounds": 1, "L": 2}, 2),
        (Fixed([], []), {}, 0),
        (Fixed([0, 1, 2]), {"rounds": 300, "runs": 1}, 3),
        (
            Fixed(*([k] for k in range(300))),
            {"L": 260, "rounds": 1, "runs": 1, "campaigns": 2},
            260,
        ),
    ],
    ids=["K=1", "L=K", "H<K", "empty", "300 rounds", "300 influencers"],
)
def test_edge_sizes(world, sizes, per_campaign):
    assert (ecimp.run(world, ALL, **SMALL | sizes).by_campaign == per_campaign).all()
