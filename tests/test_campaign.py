import numpy as np
import pytest
import reference
from helpers import ledger_after
from hypothesis import given
from hypothesis import strategies as st

import ecimp
from ecimp.policies.own_hapaxes import OwnHapaxes


def test_a_second_activation_by_anyone_ends_a_hapax():
    view, credit = ledger_after([{0: {1, 2, 3}}, {1: {3, 4}}, {0: {2, 3, 5}}])
    assert credit == [[3], [1], [1]]
    assert view.hapaxes[0].tolist() == [[1, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert view.spreads[0].tolist() == [[3, 3, 0], [2, 0, 0], [0, 0, 0]]
    assert np.flatnonzero(view.reached[0]).tolist() == [1, 2, 3, 4, 5]


def test_a_shared_new_user_is_split_and_is_no_hapax():
    view, credit = ledger_after([{0: {1, 2, 3}, 1: {2, 3}, 2: {3}}, {0: {3, 4}, 2: {3, 4, 6}}])
    assert credit == [pytest.approx([11 / 6, 5 / 6, 1 / 3]), [0.5, 1.5]]
    assert view.hapaxes[0].tolist() == [[1, 0], [0, 0], [0, 1]]


@given(st.lists(st.dictionaries(st.integers(0, 3), st.sets(st.integers(0, 11))), max_size=8))
def test_the_ledger_agrees_with_sets(rounds):
    view, credit = ledger_after(rounds, influencers=4)
    history = [(None, played) for played in rounds]
    for h, played in enumerate(rounds):
        assert credit[h] == pytest.approx([reference.credit(k, history[: h + 1]) for k in played])
    for k in range(4):
        assert view.hapaxes[0, k, : view.plays[0, k]].tolist() == reference.hapaxes(k, history)
        assert view.last_reward[0, k] == pytest.approx(reference.last_reward(k, history))


@pytest.mark.parametrize("user", [-1, 20])
def test_a_user_outside_the_ledger_is_refused(user):
    with pytest.raises(ValueError, match="numbered from 0 to 19"):
        ledger_after([{0: {user}}])


def test_more_plays_than_16_bits_can_number():
    rounds = [{k: {h * 200 + k, 0} for k in range(200)} for h in range(170)]
    view, credit = ledger_after(rounds, influencers=200, users=34_000)
    assert np.sum(credit) == pytest.approx(34_000)
    assert view.hapaxes.sum() == 33_999


@given(st.lists(st.dictionaries(st.integers(0, 3), st.sets(st.integers(0, 11))), max_size=8))
def test_own_hapaxes_agree_with_sets_as_their_ledger_grows(rounds):
    setup = ecimp.Setup(1, 4, 12, 1, 1, 2, 8)
    ledger, own = ecimp.Campaign(setup), OwnHapaxes(setup)
    for campaign in (rounds[:2], rounds):
        ledger.restart()
        own.restart()
        for played in campaign:
            spreads = ecimp.Spreads.of([list(users) for users in played.values()])
            own.add(ledger.record(np.array([list(played)], int), spreads))
        for k in range(4):
            expected = reference.hapaxes(k, [(None, played) for played in campaign], own_only=True)
            assert own.counts[0, k].tolist() == expected + [0] * (8 - len(expected))
