import numpy as np
import pytest
from helpers import Fixed, Overlapping
from hypothesis import given, settings
from hypothesis import strategies as st

import ecimp
from ecimp.memory import SLOTS, Audiences


@settings(max_examples=8)
@given(st.integers(0, 999), st.sampled_from([6, 900]))
def test_counts_of_inactive_members_agree_with_sets(seed, users):
    rng, setup = np.random.default_rng(seed), ecimp.Setup(2, 3, users, 1, 2, 4, 150)
    ledger, audiences, held = ecimp.Campaign(setup), Audiences(setup), {}
    for rounds in (150, 40, 150, 3):  # enough to fill the slots, and to free some
        active = [set(), set()]
        for _ in range(rounds):
            chosen = np.array([rng.permutation(3)[:2] for _ in range(2)])
            drawn = [np.flatnonzero(rng.random(users) < rng.random() ** 9) for _ in range(4)]
            feedback = ledger.record(chosen, ecimp.Spreads.of(drawn))
            audiences.spend(feedback)
            for (run, play), slot in np.ndenumerate(audiences.add(feedback)):
                members = set(feedback.users(run, play))
                active[run] |= members
                if slot < SLOTS:
                    assert held.setdefault((run, chosen[run, play], slot), members) == members
            if rng.random() < 0.2:
                assert all(audiences.left[at] == len(m - active[at[0]]) for at, m in held.items())
        ledger.restart()
        freed = audiences.restart()
        held = {at: members for at, members in held.items() if not freed[at]}


def test_expected_new_users_by_hand():
    planner = ecimp.Planner(["a", "b"], 1)
    planner.observe({"a": list("pqrs"), "b": list("rstuvw")}, [1])
    planner.next_campaign()
    assert planner.explain([1])["expected_new"].to_dict() == pytest.approx({"a": 4, "b": 6})
    planner.observe({"a": list("pqrs")}, [1])
    assert planner.explain([1])["expected_new"].to_dict() == pytest.approx({"a": 0, "b": 4})


def test_it_learns_which_context_suits_whom():
    class Split(Overlapping):
        users, reward_scale = 2000, None

        def spread(self, rng, influencer, context, plays):
            return rng.choice(2000, round(30 * context[influencer]))

    results = ecimp.run(Split(2), ["fresh-reach", "oracle"], runs=4, campaigns=8, rounds=10)
    ours, best = results.by_campaign[:, :, -3:].sum(axis=(1, 2))
    assert ours > 0.95 * best


def test_it_learns_fatigue():
    class Tiring(Fixed):
        def spread(self, rng, influencer, context, plays):
            return rng.choice(self.users, 60 // (plays + 1), replace=False)

    trace = ecimp.trace(Tiring([99_999]), "fresh-reach", campaigns=200, rounds=6)
    last = trace[trace["campaign"] == 199]
    np.testing.assert_allclose(last["expected_new"], last["reward"], rtol=0.2)


def test_choices_are_free_of_the_scale_of_rewards_and_contexts():
    class Scaled(Overlapping):
        users = 8 * Overlapping.users

        def contexts(self, rng, rounds):
            return 1024 * super().contexts(rng, rounds)

        def spread(self, rng, influencer, context, plays):
            users = Overlapping().spread(rng, influencer, context / 1024, plays)
            return (8 * users[:, None] + np.arange(8)).ravel()

    small, large = (ecimp.run(w, "fresh-reach", 2, 3, 8, 5) for w in (Overlapping(), Scaled()))
    np.testing.assert_array_equal(small.choices, large.choices)


def test_it_goes_on_once_its_memory_is_full():
    trace = ecimp.trace(Overlapping(1), "fresh-reach", campaigns=400, rounds=2)
    late = trace[trace["campaign"] >= 300]
    assert late["expected_new"].mean() == pytest.approx(late["reward"].mean(), rel=0.2)
