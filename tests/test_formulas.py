"""A subclass that overrides one method changes one formula, for that policy alone."""

import gc
import weakref

import numpy as np
import pytest
from helpers import Overlapping

import ecimp

SIZES = {"L": 2, "campaigns": 4, "rounds": 5}
GOOD_TURING = ["fat-gt-ucb", "rl-fat-gt-ucb", "lsvi-gt-ucb"]


def overriding(name, **methods):
    return type("Changed", (ecimp.POLICIES[name],), methods)()


@pytest.mark.parametrize("name", GOOD_TURING)
@pytest.mark.parametrize(
    ("method", "column"),
    [
        ("remaining_potential", "expected_new"),
        ("expected_spread", "lambda"),
        ("good_turing_bonus", "bonus"),
    ],
)
def test_a_good_turing_formula(name, method, column):
    policy = overriding(name, **{method: lambda self, given, plays, last: 7.0 * plays})
    played = ecimp.trace(Overlapping(), policy, **SIZES).query("plays > 0")
    assert (played[column] == 7 * played["plays"]).all()


@pytest.mark.parametrize("name", ["lsvi-ucb", "lsvi-ucb-separate", "lsvi-gt-ucb"])
def test_lsvis_bonus_changes_in_the_backward_pass_too(name):
    def hundredfold(self, mean, variance, zeta, cap):
        return mean + 100 * zeta * np.sqrt(variance)

    changed, larger_c, original = (
        ecimp.trace(Overlapping(), policy, **SIZES)["value"]
        for policy in (
            overriding(name, optimistic_q=hundredfold),
            ecimp.make_policy(name, c=0.05),
            name,
        )
    )
    np.testing.assert_allclose(changed, larger_c)
    assert not np.allclose(changed, original)


def test_the_combination_changes_for_that_policy_alone():
    mean = overriding("lsvi-gt-ucb", combined_q=lambda self, a, b: (a + b) / 2)
    trace = ecimp.trace(Overlapping(), mean, **SIZES)
    np.testing.assert_allclose(trace["score"], (trace["lsvi"] + trace["good_turing"]) / 2)
    alone = ecimp.run(Overlapping(), "lsvi-gt-ucb", runs=3, **SIZES)
    beside = ecimp.run(Overlapping(), [mean, "lsvi-gt-ucb"], runs=3, **SIZES)
    np.testing.assert_array_equal(beside.choices[1], alone.choices[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", GOOD_TURING)
def test_no_bonus_at_all_still_tries_everyone_first(name):
    policy = overriding(name, good_turing_bonus=lambda self, spread, plays, x: 0 * spread)
    first_rounds = ecimp.run(Overlapping(), policy, runs=3, **SIZES).choices[0, :, 0, :2]
    assert (np.sort(first_rounds.reshape(3, 4)) == np.arange(4)).all()


@pytest.mark.parametrize("name", ecimp.PAPER_POLICIES)
def test_a_finished_policy_is_freed_without_the_collector(name):
    copies = []

    def explain(self, view):
        copies.append(weakref.ref(self))
        return {}

    gc.disable()
    try:
        ecimp.trace(Overlapping(), overriding(name, explain=explain), rounds=1)
        assert copies[0]() is None
    finally:
        gc.enable()
