"""The ledger of a campaign, and what a policy may see of it. Reward is defined here alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import draws
from .arrays import Bools, Floats, Ints, all_below, dense, frozen, offsets_of


class Setup(NamedTuple):
    """What a policy is told before the first campaign."""

    runs: int
    """Independent runs played side by side, along the first axis of every array."""
    influencers: int
    """K, the number of influencers."""
    users: int
    """Users are numbered from 0 to below this."""
    context_size: int
    """The length of a context."""
    L: int
    """Plays in a round."""
    campaigns: int
    """T, the number of campaigns. On a log it includes those that tell the history."""
    rounds: int
    """H, the rounds in a campaign."""
    reward_scale: float = 1.0
    """The largest spread that one play is expected to have."""
    context_scale: float = 1.0
    """A fixed constant that brings contexts to a length of about 1."""
    seed: int = 0
    """The experiment's seed."""
    first_run: int = 0
    """The number, within the experiment, of the first of these runs."""

    @property
    def run_numbers(self) -> Ints:
        """The numbers of these runs within the experiment."""
        return self.first_run + np.arange(self.runs)

    def generators(self) -> list[np.random.Generator]:
        """A new seeded generator for each run, the same however the runs are divided up."""
        return draws.generators(self.seed, self.run_numbers, draws.NOISE)


class Spreads(NamedTuple):
    """The users activated by one round's plays, laid end to end: run by run, play by play."""

    users: Ints
    """User numbers, distinct within a play."""
    offsets: Ints
    """Where each play's users start, and where the last play's stop."""

    @classmethod
    def of(cls, plays: Sequence[ArrayLike]) -> "Spreads":
        """Pack `plays`, a list of users for each play. A user listed twice counts once."""
        parts = [np.unique(users) for users in plays]
        users = np.concatenate([part for part in parts if part.size] or [np.empty(0, np.int32)])
        return cls(users, offsets_of([part.size for part in parts]))


@dataclass(frozen=True, eq=False)
class Activity:
    """Who was active after some plays. It shares the ledger's marks, and ignores later ones."""

    marks: Ints
    plays: int

    @cached_property
    def reached(self) -> Bools:
        """(runs, users), whether each user was active."""
        return frozen((self.marks != 0) & (np.abs(self.marks) <= self.plays))


class View(NamedTuple):
    """What a policy sees in a round. It is read-only, and stays as it was when it was made."""

    campaign: int
    """The campaign, counted from 0."""
    round: int
    """The round, counted from 0."""
    context: Floats
    """(runs, context_size), this round's message."""
    plays: Ints
    """(runs, influencers), completed plays in this campaign."""
    total_plays: Ints
    """(runs, influencers), completed plays in all campaigns, this one included."""
    last_reward: Floats
    """(runs, influencers), credit for the latest play in this campaign, or 0."""
    spreads: Floats
    """(runs, influencers, rounds), the size of each influencer's 1st, 2nd, ... spread."""
    rewards: Floats
    """(runs, influencers, rounds), the credit for each of those plays."""
    hapaxes: Floats
    """(runs, influencers, rounds), the users whom only that play has activated."""
    noise: Floats
    """(runs, influencers), seeded uniform numbers. They break ties, and a policy may use them."""
    available: Bools
    """(runs, influencers), who can be played. The scores of the others are ignored."""
    picked: Ints
    """(runs, picks so far), for a `joint` policy, who is already chosen in this round."""
    activity: Activity

    @property
    def reached(self) -> Bools:
        """(runs, users), whether each user is active. It is worked out when first asked for."""
        return self.activity.reached


class Feedback(NamedTuple):
    """What came of a round. It is read-only."""

    chosen: Ints
    """(runs, plays), who was played."""
    rewards: Floats
    """(runs, plays), new users. One whom several plays reached is split evenly among them."""
    sizes: Ints
    """(runs, plays), all the users whom each play activated, new or not."""
    spreads: Spreads
    """Those users."""

    def users(self, run: int, play: int) -> Ints:
        """The users whom one `play` of this round activated in one `run`. Both count from 0."""
        index = run * self.chosen.shape[1] + play
        return self.spreads.users[self.spreads.offsets[index] : self.spreads.offsets[index + 1]]


class Campaign:
    """The ledger of who is active and who activated them, for the runs of a `setup`.

    Plays are numbered from 1. A user's mark is 0 while they are inactive. After that it is the
    number of the first play to activate them: positive while they are a hapax, then negative.
    """

    def __init__(self, setup: Setup) -> None:
        self._setup, shape = setup, (setup.runs, setup.influencers)
        self._everyone = frozen(np.ones(shape, bool))
        self._nobody = frozen(np.empty((setup.runs, 0), np.int64))
        self._sharers = np.zeros(setup.users, np.int32)
        self._places = np.zeros((setup.runs, setup.influencers * setup.rounds + 1), np.uint32)
        self._plays = np.zeros((2, *shape), np.int64)  # in this campaign, and in all
        self.index = -1
        self.restart()

    def restart(self) -> None:
        """Begin the next campaign, in which everyone is new again."""
        runs, influencers, users, *_ = self._setup
        narrow = influencers * self._setup.rounds < 2**15  # such marks stay in the CPU's cache
        self._marks: Ints = np.zeros((runs, users), np.int16 if narrow else np.int32)
        self._counts = np.zeros((3, runs, influencers, self._setup.rounds))
        self._last_reward = np.zeros((runs, influencers))
        self._plays[0] = self._done = self.round = 0
        self.index += 1

    @property
    def hapaxes(self) -> Floats:
        """As in `View`, but not a copy, so it changes with each round."""
        return frozen(self._counts[2])

    def view(self, context: Floats, noise: Floats, available: Bools | None = None) -> View:
        """The state before a round. `context`, `noise` and `available` are as in `View`."""
        plays, counts = frozen(self._plays.copy()), frozen(self._counts.copy())
        return View(
            self.index,
            self.round,
            frozen(context.copy()),
            plays[0],
            plays[1],
            frozen(self._last_reward.copy()),
            counts[0],
            counts[1],
            counts[2],
            frozen(noise.copy()),
            self._everyone if available is None else frozen(available.copy()),
            self._nobody,
            Activity(frozen(self._marks), self._done),
        )

    def record(self, chosen: Ints, spreads: Spreads) -> Feedback:
        """Enter a round's `spreads`. `chosen` is (runs, plays), distinct within each run."""
        (users, offsets), setup = spreads, self._setup
        if self.round == setup.rounds or len(offsets) != setup.runs * chosen.shape[1] + 1:
            raise ValueError(f"a campaign has {setup.rounds} rounds, with one spread for each play")
        if len(chosen) != setup.runs or not _distinct(chosen := frozen(chosen), setup.influencers):
            raise ValueError(f"each run must play distinct influencers, below {setup.influencers}")
        if not all_below(users, setup.users):
            raise ValueError(f"users must be numbered from 0 to {setup.users - 1}")
        spreads = Spreads(frozen(users.astype(np.int32, copy=False)), frozen(offsets))

        by_user = self._marks, self._sharers
        by_play = self._places, self._counts, self._plays, self._last_reward
        credit, sizes = _enter(chosen, *spreads, self._done, *by_user, *by_play)
        self._done, self.round = self._done + chosen.shape[1], self.round + 1
        return Feedback(chosen, frozen(credit), frozen(sizes), spreads)


@dense
def _distinct(chosen: Ints, influencers: int) -> bool:
    last_run = np.full(influencers, -1)
    for (r, _), k in np.ndenumerate(chosen):
        if not 0 <= k < influencers or last_run[k] == r:
            return False
        last_run[k] = r
    return True


@dense
def _enter(
    chosen: Ints,
    users: Ints,
    offsets: Ints,
    done: int,
    marks: Ints,
    sharers: Ints,
    places: Ints,
    counts: Floats,
    plays: Ints,
    last_reward: Floats,
) -> tuple[Floats, Ints]:
    """Mark a round's users and count its hapaxes. Returns each play's credit and size."""
    (runs, L), (spreads, rewards, hapaxes) = chosen.shape, (counts[0], counts[1], counts[2])
    credit, sizes = np.zeros((runs, L)), (offsets[1:] - offsets[:-1]).reshape(runs, L)
    joined = np.empty((len(users), 2), np.int32)  # a user, and a later slot that reached them too
    for r in range(runs):
        mark, place, by_place, joins = marks[r], places[r], hapaxes[r].reshape(-1), 0
        for slot in range(L):
            play, k, new = done + slot + 1, chosen[r, slot], 0
            place[play] = k * hapaxes.shape[2] + plays[0, r, k]
            own = users[offsets[r * L + slot] : offsets[r * L + slot + 1]]
            for j in range(len(own)):
                user = np.uint32(own[j])  # an index that cannot be negative is quicker
                first = mark[user]
                if first == 0:
                    mark[user] = play
                    new += 1
                    continue
                if first > 0:  # a second activation ends a hapax
                    by_place[place[np.uint32(first)]] -= 1
                    mark[user] = -first
                if abs(first) > done:  # new in this round, but not to this play alone
                    joined[joins, 0], joined[joins, 1], joins = user, slot, joins + 1
                    sharers[user] += 1
            hapaxes[r, k, plays[0, r, k]] = credit[r, slot] = new
        for i in range(joins):  # the first to reach a user hands an even part to each other
            part = 1 / (1 + sharers[joined[i, 0]])
            credit[r, joined[i, 1]] += part
            credit[r, abs(mark[joined[i, 0]]) - done - 1] -= part
        for i in range(joins):
            sharers[joined[i, 0]] = 0
        for slot in range(L):
            k = chosen[r, slot]
            rewards[r, k, plays[0, r, k]] = last_reward[r, k] = credit[r, slot]
            spreads[r, k, plays[0, r, k]] = sizes[r, slot]
            plays[0, r, k] += 1
            plays[1, r, k] += 1
    return credit, sizes
