"""The ledger of a campaign, and what a policy may see of it. Reward is defined here alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import kernels
from .arrays import Floats, Ints, frozen, offsets_of


class Setup(NamedTuple):
    """What a policy is told before the first campaign."""

    runs: int
    """Independent runs played side by side: the first axis of every array."""
    influencers: int
    """K, the number of influencers."""
    users: int
    """Users are numbered from 0 to below this."""
    context_size: int
    """The length of a context."""
    L: int
    """Plays in a round."""
    campaigns: int
    """T, the number of campaigns."""
    rounds: int
    """H, the rounds in a campaign."""
    reward_scale: float = 1.0
    """The largest spread that one play can have."""
    context_scale: float = 1.0
    """A fixed constant that brings contexts to a length of about 1."""


class Spreads(NamedTuple):
    """The users activated by one round's plays, laid end to end: run by run, play by play."""

    users: Ints
    """User numbers, distinct within a play."""
    offsets: Ints
    """Where each play's users start, and where the last play's stop."""

    @classmethod
    def of(cls, plays: Sequence[ArrayLike]) -> "Spreads":
        """Pack one list of users for each play. A user listed twice counts once."""
        parts = [np.unique(np.asarray(users, np.int32)) for users in plays]
        users = np.concatenate([np.empty(0, np.int32), *parts])
        return cls(users, offsets_of([len(part) for part in parts]))


class View(NamedTuple):
    """What a policy sees in a round. Every array is read-only.

    To save copying, `spreads`, `hapaxes` and `reached` are the ledger's own arrays. They hold
    only until the round is played, so copy any part of them that you want to keep.
    """

    campaign: int
    """The campaign, counted from 0."""
    round: int
    """The round, counted from 0."""
    context: Floats
    """(runs, context_size): this round's message."""
    plays: Ints
    """(runs, influencers): completed plays in this campaign."""
    total_plays: Ints
    """(runs, influencers): completed plays in all campaigns, this one included."""
    last_reward: Floats
    """(runs, influencers): credit for the latest play in this campaign, or 0."""
    spreads: Floats
    """(runs, influencers, rounds): the size of each influencer's 1st, 2nd, ... spread."""
    hapaxes: Floats
    """(runs, influencers, rounds): the users whom only that play has activated."""
    reached: Ints
    """(runs, users): not 0 for the users who are active in this campaign."""
    noise: Floats
    """(runs, influencers): seeded uniform numbers. They break ties, and a policy may use them."""
    picked: Ints
    """(runs, picks so far): for a `joint` policy, who is already chosen in this round."""


class Feedback(NamedTuple):
    """What came of a round."""

    chosen: Ints
    """(runs, plays): who was played."""
    rewards: Floats
    """(runs, plays): new users. One whom several plays reached is split evenly among them."""
    sizes: Ints
    """(runs, plays): all the users whom each play activated, new or not."""
    spreads: Spreads
    """Those users."""

    def users(self, run: int, play: int) -> Ints:
        """The users whom one play activated."""
        index = run * self.chosen.shape[1] + play
        return self.spreads.users[self.spreads.offsets[index] : self.spreads.offsets[index + 1]]


class Campaign:
    """The ledger of who is active and who activated them, for a batch of runs."""

    def __init__(self, setup: Setup) -> None:
        shape = (setup.runs, setup.influencers)
        most_plays = setup.influencers * setup.rounds
        self._rows = np.arange(setup.runs)[:, None]
        self._marks: Ints = np.zeros((setup.runs, setup.users), np.int8)
        self._cells = np.zeros((setup.runs, most_plays + 1), np.int32)
        self._spreads = np.zeros((*shape, setup.rounds))
        self._hapaxes = np.zeros((*shape, setup.rounds))
        self._plays = np.zeros(shape, np.int64)
        self._earlier_plays = np.zeros(shape, np.int64)
        self._last_reward = np.zeros(shape)
        self._live = frozen(self._spreads), frozen(self._hapaxes)
        self._nobody = frozen(np.empty((setup.runs, 0), np.int64))
        self._done = self.index = self.round = 0

    @staticmethod
    def bytes_per_run(setup: Setup) -> int:
        """The memory that one run's ledger takes, at most."""
        return 4 * setup.users + 20 * setup.influencers * setup.rounds

    def view(self, context: Floats, noise: Floats) -> View:
        """The state before a round. Copies keep later rounds' contexts and noise out of reach."""
        return View(
            self.index,
            self.round,
            frozen(context.copy()),
            frozen(self._plays.copy()),
            frozen(self._earlier_plays + self._plays),
            frozen(self._last_reward.copy()),
            *self._live,
            frozen(self._marks),
            frozen(noise.copy()),
            self._nobody,
        )

    def record(self, chosen: Ints, spreads: Spreads) -> Feedback:
        """Enter a round: `chosen` is (runs, plays), with distinct influencers in each run."""
        runs, influencers, rounds = self._spreads.shape
        count, users = chosen.shape[1], self._marks.shape[1]
        if self.round == rounds or len(spreads.offsets) != runs * count + 1:
            raise ValueError(f"a campaign has {rounds} rounds, each with one spread for each play")
        if spreads.users.view(np.uint32).max(initial=0) >= users:  # negative ones wrap round
            raise ValueError(f"users must be numbered from 0 to {users - 1}")
        # Marks start narrow, which keeps more of the ledger in the processor's cache.
        if (needed := self._done + count) >= 2 ** (8 * self._marks.itemsize - 1):
            self._marks = self._marks.astype(np.min_scalar_type(-needed - 1))
        played = self._rows * influencers + chosen
        cells = played * rounds + self._plays.take(played)
        self._cells[:, self._done + 1 : self._done + count + 1] = cells
        credit = np.empty((runs, count))
        kernels.record(
            self._marks, self._cells, self._done, self._hapaxes.ravel(), *spreads, credit
        )
        sizes = (spreads.offsets[1:] - spreads.offsets[:-1]).reshape(runs, count)
        self._spreads.put(cells, sizes)
        self._last_reward.put(played, credit)
        self._plays.ravel()[played] += 1
        self._done += count
        self.round += 1
        return Feedback(frozen(chosen), frozen(credit), frozen(sizes), spreads)

    def restart(self) -> None:
        """Begin the next campaign, in which everyone is new again."""
        self._earlier_plays += self._plays
        for array in (self._marks, self._spreads, self._hapaxes, self._plays, self._last_reward):
            array.fill(0)
        self._done = self.round = 0
        self.index += 1
