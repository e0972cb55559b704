"""Hapaxes as each influencer would count them if the others' plays were hidden."""

import numpy as np

from ..arrays import Floats, Ints, compiled
from ..campaign import Campaign, Feedback, Setup, Spreads


class OwnHapaxes:
    """A second ledger, in which each influencer has a copy of each user who responds to them.

    Copies are numbered as they turn up, so that the ledger is small enough for the CPU's cache.
    """

    def __init__(self, setup: Setup) -> None:
        self._setup, self._copies = setup._replace(users=0), 0
        self._numbers = np.zeros((setup.influencers, setup.users), np.int32)  # 0 for none yet
        self._ledger = Campaign(self._setup)
        self.restart()

    def restart(self) -> None:
        """Begin a campaign."""
        self._rounds: list[tuple[Ints, Spreads]] = []
        self._ledger.restart()

    def add(self, feedback: Feedback) -> None:
        """Enter a round. A ledger that has run out of room is written out again, larger."""
        users, offsets = feedback.spreads
        copies, self._copies = _number(self._numbers, self._copies, feedback.chosen, users, offsets)
        self._rounds.append((feedback.chosen, Spreads(copies, offsets)))
        if self._copies >= self._setup.users:
            self._setup = self._setup._replace(users=self._copies * 5 // 4 + 1)
            self._ledger = Campaign(self._setup)
        for chosen, spreads in self._rounds[self._ledger.round :]:
            self._ledger.record(chosen, spreads)

    @property
    def counts(self) -> Floats:
        """As `View.hapaxes`."""
        return self._ledger.hapaxes


@compiled
def _number(numbers: Ints, last: int, chosen: Ints, users: Ints, offsets: Ints) -> tuple[Ints, int]:
    """The number of each response's copy of its user, and the last number that has been given."""
    copies = np.empty_like(users)
    for play, k in enumerate(chosen.ravel()):
        own = numbers[k]
        for j in range(np.uint32(offsets[play]), np.uint32(offsets[play + 1])):
            user = np.uint32(users[j])  # an index that cannot be negative is quicker
            if not own[user]:
                last += 1
                own[user] = last
            copies[j] = own[user]
    return copies, last
