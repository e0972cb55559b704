"""The repeated campaigns behind the book's coverage table, against closed forms."""

import numpy as np
import pytest

from ecimp.book.trials import coverage_table, repeat_campaign


def test_coverage_in_a_first_campaign_is_the_chance_of_avoiding_each_failure():
    found = coverage_table(campaigns=2000).set_index(["case", "t"])
    one_viral_post, no_response = 10 * 0.03 * 0.97**9, 0.9996 ** (500 * 10)
    for case, failure in {"all or nothing": one_viral_post, "λ estimated": no_response}.items():
        assert found["low"][case, 1] < 1 - failure < found["high"][case, 1]
    assert (found["coverage"][["as assumed", "strong context"]] == 1).all()


def test_a_strong_context_halves_the_mean_chance_and_never_raises_one():
    trials = repeat_campaign(np.full(200, 0.1), plays=1, campaigns=4000, context=4)
    assert trials.estimate.mean() == pytest.approx(10, abs=0.4)
    assert trials.truth.min() < 5 and 15 < trials.truth.max() <= 20
