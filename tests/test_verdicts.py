"""The one rule for a verdict, and the study of readings that feeds it."""

import numpy as np
import pandas as pd
import pytest
from helpers import sample
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ecimp
from ecimp.book import claims, readings, verdicts
from ecimp.book.in_play import coverage_in_play, true_potentials
from ecimp.book.verdicts import DEPENDS, FAILS, HOLDS, NOT_SHOWN
from ecimp.policies.settings import played


@pytest.mark.parametrize(
    ("relative", "margin", "ahead", "close"),
    [
        (0.02, 0.01, HOLDS, HOLDS),
        (-0.0002, 0.0001, FAILS, HOLDS),
        (0.01, 0.02, NOT_SHOWN, HOLDS),
        (-0.04, 0.02, FAILS, NOT_SHOWN),
        (0.08, 0.02, HOLDS, FAILS),
        (0, 0, NOT_SHOWN, HOLDS),
        (0.5, np.nan, NOT_SHOWN, NOT_SHOWN),
    ],
)
def test_one_comparison(relative, margin, ahead, close):
    comparison = ecimp.Comparison.of(200 * relative, 200 * margin, base=200)
    assert (verdicts.ahead(comparison), verdicts.close(comparison)) == (ahead, close)


@pytest.mark.parametrize(
    ("each", "expected"),
    [
        ([HOLDS, HOLDS], HOLDS),
        ([FAILS, FAILS], FAILS),
        ([FAILS, NOT_SHOWN], NOT_SHOWN),
        ([HOLDS, NOT_SHOWN], DEPENDS),
        ([FAILS] * 99 + [HOLDS], DEPENDS),
    ],
)
def test_across_readings(each, expected):
    assert verdicts.across(each) == expected


@given(st.lists(st.sampled_from([HOLDS, FAILS, NOT_SHOWN]), min_size=2), st.data())
def test_no_one_reading_decides(each, data):
    alone = verdicts.across([data.draw(st.sampled_from(each))])
    together = verdicts.across(each)
    assert together == alone or together in (DEPENDS, NOT_SHOWN)


def test_there_is_no_verdict_without_a_reading():
    with pytest.raises(ValueError):
        verdicts.across([])


@pytest.mark.parametrize(
    ("holds", "words"),
    [
        ("state == 'raw'", "it depends on: state"),
        ("root == 'long' and matching == 'exact'", "it depends on: matching, root"),
        ("state == 'scaled' and start != 'play all'", "it depends on: state, start"),
        ("root != ''", HOLDS),
    ],
)
def test_the_planted_choice_is_the_one_that_is_named(holds, words):
    table = pd.DataFrame(readings.THOROUGH)
    table["verdict"] = np.where(table.eval(holds), HOLDS, FAILS)
    assert verdicts.in_words(table, readings.OPEN) == words


def test_a_lead_is_over_the_strongest_rival_from_results_or_totals():
    world = ecimp.load_world("topical", users=900)
    results = ecimp.run(world, ["round-robin", "random", "oracle"], runs=5, campaigns=2)
    totals = pd.DataFrame({name: results.totals(name) for name in results.policies})
    interval = stats.ttest_rel(totals["random"], totals["oracle"]).confidence_interval()
    for source in (results, totals):
        rival, found = verdicts.lead(source, "random", ["round-robin", "oracle"])
        assert rival == "oracle" and (found.low, found.high) == pytest.approx(interval)


def test_every_option_changes_what_it_says_and_the_first_is_the_default():
    for name in ecimp.PAPER_POLICIES:
        assert readings.settings(name, readings.DEFAULT) == {}
    for options in readings.CHOICES.values():
        for option in options.values():
            for name in option.policies:
                assert ecimp.make_policy(name, **option.settings).settings() == option.settings
    assert len({tuple(reading.values()) for reading in readings.THOROUGH}) == 96 + 2
    assert {reading["units"] for reading in readings.THOROUGH + readings.BRIEF} == {"users"}


@pytest.fixture(scope="module")
def case():
    return readings.Case("synthetic", 1, runs=4, users=300, campaigns=4, rounds=6, jobs=1)


def test_a_readings_lead_is_that_of_a_plain_run(case):
    reading = readings.DEFAULT | {"state": "raw", "start": "play all", "root": "long"}
    by_hand = [
        ecimp.make_policy("lsvi-gt-ucb", c=1.0, features="raw", play_all=True),
        ecimp.make_policy("lsvi-ucb", c=1.0, play_all=True),
        ecimp.make_policy("lsvi-ucb-separate", c=1.0, features="raw", play_all=True),
        ecimp.make_policy("fat-gt-ucb", long_root=True),
        ecimp.make_policy("rl-fat-gt-ucb", long_root=True, play_all=True),
    ]
    world = ecimp.load_world("synthetic", users=300)
    results = ecimp.run(world, by_hand, runs=4, campaigns=4, rounds=6)
    ours, *baselines = results.policies
    best = max(baselines, key=lambda name: results.totals(name).mean())
    assert case.lead(reading) == (best, results.compare(ours, best))


def test_a_tuned_rival_also_plays_untuned(case):
    rivals = case.rivals(["lsvi-ucb"], readings.DEFAULT | {"constants": "tuned"})
    assert {"lsvi-ucb", "lsvi-ucb (c=1.0)"} <= set(map(played, rivals))


def test_less_variance_is_a_positive_lead():
    class Steady:
        def policy(self, name, reading):
            return ecimp.make_policy(name)

        def totals(self, policies, reading):
            swings = np.random.default_rng(0).normal(size=200)
            return pd.DataFrame({readings.OURS: 900 + swings, readings.RL: 100 + 2 * swings})

    found = claims._steadiness(Steady(), readings.DEFAULT).comparison
    assert found.relative == pytest.approx(0.75) and verdicts.ahead(found) == HOLDS


def test_the_true_potential_is_the_mean_reward_of_a_play():
    world = ecimp.load_world("topical", users=900, influencers=2, overlap=1)
    ledger = ecimp.Campaign(ecimp.Setup(1, 2, 900, 10, 1, 1, 2))
    ledger.record(np.array([[0]]), ecimp.Spreads.of([np.arange(0, 900, 2)]))
    view = ledger.view(np.full((1, 10), 0.1), np.zeros((1, 2)))
    for k, truth in enumerate(true_potentials(world, view)[0]):
        new = [np.sum(users % 2) for users in sample(world, k, view.context[0], 3000)]
        assert truth == pytest.approx(np.mean(new), rel=0.05)


@pytest.mark.parametrize(("bonus", "expected"), [(1e6, 1), (-1e6, 0)])
def test_coverage_in_play_at_its_extremes(bonus, expected):
    class Shifted(ecimp.POLICIES["lsvi-gt-ucb"]):
        def good_turing_bonus(self, spread, plays, x):
            return np.full(spread.shape, bonus)

    world = ecimp.load_world("topical", users=300, influencers=2)
    table = coverage_in_play(world, Shifted(), runs=2, campaigns=12, rounds=3)
    assert table.iloc[-1].tolist() == ["11 to 12", expected, 0]
