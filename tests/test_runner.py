import re

import numpy as np
import pytest
from helpers import SMALL, Fixed, Overlapping, rounds_of
from scipy.stats import norm

import ecimp
from ecimp import draws


class Returning(ecimp.Policy):
    def __init__(self, scores):
        self.scores = scores


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"L": 0}, "L must be a whole number from 1 to 4"),
        ({"L": 5}, "L must be a whole number from 1 to 4"),
        ({"L": "2"}, "L must be a whole number from 1 to 4, not '2'"),
        ({"L": True}, "L must be"),
        ({"runs": 0}, "runs must be a whole number of at least 1"),
        ({"campaigns": -1}, "campaigns must be"),
        ({"rounds": 2.5}, "rounds must be"),
        ({"seed": -1}, "seed must be"),
        ({"jobs": 0}, "jobs must be"),
        ({"chunk_size": 0}, "chunk_size must be"),
        ({"policies": ["ucb"]}, "policy must be one of 'lsvi-gt-ucb', 'lsvi-ucb'"),
        ({"policies": []}, "policies must hold at least one"),
        ({"policies": ["random", "random"]}, "'random' twice"),
        ({"policies": {"a": 3}}, "must be a name or an ecimp.Policy"),
        ({"policies": [Returning]}, "call the class"),
        ({"policies": Returning(lambda view: view.noise * np.nan)}, "'Returning' gave a NaN"),
        (
            {"policies": Returning(lambda view: view.noise[0])},
            "'Returning' gave scores of shape (4,)",
        ),
        ({"policies": Returning(lambda view: view.noise.astype(str))}, "not numbers"),
        ({"world": "twitter"}, "world must come from ecimp.load_world"),
        ({"world": Fixed([-1, 3])}, "Fixed.spread must give user numbers from 0 to 3"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    good = {"world": Overlapping(), "policies": ["random"], **SMALL}
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        ecimp.run(**good | arguments)


@pytest.mark.parametrize(
    ("make", "name", "settings", "message"),
    [
        (ecimp.load_world, "tiwtter", {}, "one of 'synthetic', 'topical', 'example', 'travel'"),
        (ecimp.load_world, "topical", {"overlap": 2}, "overlap must be a number of at least 0 and"),
        (ecimp.load_world, "topical", {"depth": 2}, "no setting 'depth'; its settings are: infl"),
        (ecimp.load_world, "synthetic", {"users": "9"}, "users must be a whole number"),
        (ecimp.load_world, "example", {"match": "near"}, "match must be one of 'nearest', 'exact'"),
        (ecimp.load_world, "example", {"reuse": "no"}, "reuse must be one of True, False"),
        (ecimp.load_world, "travel", {"topics": 3}, "topics=3 is for a log with text"),
        (ecimp.make_policy, "lsvi-ucb", {"c": "1"}, "c must be a number"),
        (ecimp.make_policy, "lsvi-gt-ucb", {"eta": 0}, "eta must be a number above 0"),
        (ecimp.make_policy, "fat-gt-ucb", {"gamma": "n"}, "gamma must be one of '1/n'"),
        (ecimp.make_policy, "random", {"c": 1}, "random has no setting 'c'"),
    ],
)
def test_bad_settings_are_named(make, name, settings, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        make(name, **settings)


def test_an_unprepared_log_says_how_to_prepare_it(monkeypatch, tmp_path):
    monkeypatch.setenv("ECIMP_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="python -m data_prep weibo"):
        ecimp.load_world("weibo")


def test_work_past_the_limits_is_refused():
    with pytest.raises(ValueError, match="runs × campaigns .* over the limit of 500,000,000"):
        ecimp.run(Overlapping(), "random", runs=10**12)
    with pytest.raises(ValueError, match="a run of lsvi-ucb keeps is .* over the limit"):
        ecimp.run(Overlapping(1000), "lsvi-ucb", runs=1)
    with pytest.raises(ValueError, match="context_size is .* over the limit"):
        ecimp.load_world("topical", users=10**9, context_size=1000)


def test_a_local_class_runs_in_workers_and_is_left_untouched():
    class Counting(ecimp.Policy):
        seen = 0

        def scores(self, view):
            return view.last_reward + 50 / (1 + view.plays) + self.seen * view.noise

        def observe(self, view, feedback):
            self.seen += 1

    policy = Counting()
    serial, parallel = (ecimp.run(Overlapping(), policy, jobs=j, **SMALL) for j in (1, 2))
    np.testing.assert_array_equal(serial.rewards, parallel.rewards)
    assert serial.policies == ["Counting"] and policy.seen == 0


def test_round_robin_plays_everyone_in_turn():
    choices = ecimp.run(Overlapping(), "round-robin", L=2, runs=3, campaigns=2, rounds=4).choices
    assert (np.sort(choices.reshape(-1, 4)) == np.arange(4)).all()


def test_lognorm_linucb_by_hand():
    world = Fixed([0, 1, 2])
    scores = ecimp.trace(world, "lognorm-linucb", campaigns=2, rounds=2)["score"]
    width = np.sqrt(np.log(2 * 2 / 0.01) / 2)
    np.testing.assert_allclose(scores, [width, np.log(4) / np.log(3) / 2 + width / 2**0.5] * 2)


@pytest.mark.parametrize("logarithm", [False, True])
def test_lin_ts_draws_from_the_posterior(logarithm):
    world = Overlapping()
    policy = ecimp.make_policy("lin-ts", noise=0.3, eta=0.5, logarithm=logarithm)
    x, y = [[] for _ in range(4)], [[] for _ in range(4)]
    for t, h, context, _, rows in rounds_of(ecimp.trace(world, policy, L=2, campaigns=4, rounds=5)):
        if not h:
            last = np.zeros(4)
        z = norm.ppf(draws.noise(0, np.arange(1), t, 5, 4)[h, 0])
        for k, row in enumerate(rows.itertuples()):
            phi = np.array([*context, row.plays / 5, last[k] / 25, 1])
            if x[k]:
                inverse = np.linalg.inv(0.5 * np.eye(5) + np.transpose(x[k]) @ x[k])
                mean = phi @ inverse @ np.transpose(x[k]) @ y[k]
                assert row.score == pytest.approx(mean + 0.3 * z[k] * (phi @ inverse @ phi) ** 0.5)
            if row.chosen:
                x[k].append(phi)
                y[k].append(np.log1p(row.reward) / np.log(25) if logarithm else row.reward / 25)
                last[k] = row.reward


def test_a_joint_policy_sees_its_earlier_picks():
    class Neighbours(ecimp.Policy):
        joint = True

        def scores(self, view):
            start = view.picked[:, -1:] if view.picked.size else view.noise.argmax(axis=1)[:, None]
            return -((np.arange(4) - start) % 4)

    choices = ecimp.run(Overlapping(), Neighbours(), L=3, **SMALL).choices
    assert (np.diff(choices) % 4 == 1).all() and len(np.unique(choices[..., 0])) == 4


def test_seeded_generators_do_not_depend_on_chunks():
    class Dice(ecimp.Policy):
        def start(self, setup):
            self.generators = setup.generators()

        def scores(self, view):
            return np.array([rng.random(4) for rng in self.generators])

    whole, single, reseeded = (
        ecimp.run(Overlapping(), Dice(), **SMALL, **options).choices[0]
        for options in ({}, {"chunk_size": 1, "jobs": 2}, {"seed": 1})
    )
    np.testing.assert_array_equal(whole, single)
    assert (whole != reseeded).any() and (whole[0] != whole[1]).any()


@pytest.mark.parametrize("free", [0, 1])
def test_with_fewer_than_L_available_a_reward_counts_once(free):
    class Absent(Fixed):
        def available(self, runs):
            return np.tile(np.arange(3) < free, (runs, 1))

    results = ecimp.run(Absent([0, 1, 2], [3], [4]), list(ecimp.POLICIES), L=2, **SMALL)
    assert (results.by_campaign == 3 * free).all()
    assert (results.choices == [0 if free else -1, -1]).all()


def test_each_round_of_each_campaign_has_its_own_luck():
    class Lottery(Fixed):
        def spread(self, rng, influencer, context, plays):
            return [rng.integers(self.users)]

    winners = ecimp.trace(Lottery([10**6]), "random", campaigns=3, rounds=4)["users"]
    assert len(set(np.concatenate(winners.tolist()))) == 12
