"""How the ledger enters a round: it marks the users, shares out the credit and counts the plays.

A campaign's plays are numbered from 1. A user's mark is 0 while they are inactive. After that it
is the number of the first play to activate them: positive while they are a hapax, then negative.
So one look at a user says whether they are new, and whose hapax they stop being.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, compiled


class Tally(NamedTuple):
    """All that the ledger writes down. The last six arrays are as in `View`."""

    marks: Ints  # (runs, users)
    influencer_of: Ints  # (runs, play numbers), who made each play
    turn_of: Ints  # (runs, play numbers), how often they had been played before it
    hapaxes_of: Ints  # (runs, play numbers), the users whom it alone has activated
    plays: Ints
    total_plays: Ints
    last_reward: Floats
    spreads: Floats
    rewards: Floats
    hapaxes: Floats


@compiled  # 2.5 times as fast as NumPy
def enter(
    tally: Tally, chosen: Ints, users: Ints, offsets: Ints, plays_before: int
) -> tuple[Floats, Ints]:
    """Enter a round in the tally. Returns the credit and the size of each play, (runs, plays)."""
    users = users.view(np.uint32)  # an index that cannot be negative saves a tenth of the time here
    runs, L = chosen.shape
    credit = np.zeros((runs, L))
    sizes = (offsets[1:] - offsets[:-1]).reshape(runs, L)
    for run in range(runs):
        marks = tally.marks[run]
        starts = offsets[run * L : (run + 1) * L + 1]
        for slot in range(L):
            spread = users[starts[slot] : starts[slot + 1]]
            play = plays_before + slot + 1
            credit[run, slot] = _mark(marks, tally.hapaxes_of[run], play, spread)
        if L > 1:
            _share(credit[run], marks, users, starts, plays_before)

        for slot in range(L):
            k = chosen[run, slot]
            turn = tally.plays[run, k]
            play = plays_before + slot + 1
            tally.influencer_of[run, play] = k
            tally.turn_of[run, play] = turn
            tally.spreads[run, k, turn] = sizes[run, slot]
            tally.rewards[run, k, turn] = credit[run, slot]
            tally.last_reward[run, k] = credit[run, slot]
            tally.plays[run, k] += 1
            tally.total_plays[run, k] += 1

        for play in range(1, plays_before + L + 1):  # any earlier play may have lost hapaxes
            k = tally.influencer_of[run, play]
            turn = tally.turn_of[run, play]
            tally.hapaxes[run, k, turn] = tally.hapaxes_of[run, play]
    return credit, sizes


@compiled
def _mark(marks: Ints, hapaxes_of: Ints, play: int, spread: Ints) -> int:
    """Mark the users of one play, and count those who are new."""
    new = 0
    for j in range(len(spread)):
        user = spread[j]
        first = marks[user]
        if first == 0:
            marks[user] = play
            new += 1
        elif first > 0:  # a second activation ends a hapax
            marks[user] = -first
            hapaxes_of[first] -= 1
    hapaxes_of[play] = new
    return new


@compiled
def _share(credit: Floats, marks: Ints, users: Ints, starts: Ints, plays_before: int) -> None:
    """The first play to reach a new user hands an even part to each other of the round that did."""
    late_users, late_slots = _too_late(marks, users, starts, plays_before)
    reached_by = np.empty(len(marks), np.int32)  # only the late users' entries are used
    reached_by[late_users] = 1
    for user in late_users:
        reached_by[user] += 1
    for i, user in enumerate(late_users):
        part = 1 / reached_by[user]
        first_slot = abs(marks[user]) - plays_before - 1
        credit[late_slots[i]] += part
        credit[first_slot] -= part


@compiled
def _too_late(marks: Ints, users: Ints, starts: Ints, plays_before: int) -> tuple[Ints, Ints]:
    """Each user, and slot, where a play reached someone whom an earlier one of the round found."""
    late_users = np.empty(starts[-1] - starts[0], users.dtype)
    late_slots = np.empty(starts[-1] - starts[0], np.int32)
    count = 0
    for slot in range(1, len(starts) - 1):
        spread = users[starts[slot] : starts[slot + 1]]
        for j in range(len(spread)):
            first_slot = abs(marks[spread[j]]) - plays_before - 1
            if 0 <= first_slot < slot:
                late_users[count] = spread[j]
                late_slots[count] = slot
                count += 1
    return late_users[:count], late_slots[:count]
