"""Hapaxes as each influencer would count them if the others' plays were hidden."""

import numpy as np

from ..arrays import Floats, Ints
from ..campaign import Campaign, Feedback, Setup, Spreads


class OwnHapaxes:
    """A second ledger, whose "users" are the pairs of an influencer and a user.

    Pairs are numbered as they turn up. A mark for every possible pair would take K times the first
    ledger's memory, and a run on the Twitter log 1.7 times as long.
    """

    def __init__(self, setup: Setup) -> None:
        self._users = setup.users
        self._numbers = np.zeros(setup.influencers * setup.users, np.int32)  # 0 for none yet
        self._next_number = 1
        self._ledger = Campaign(setup._replace(users=self._next_number))

    def restart(self) -> None:
        """Begin a campaign."""
        self._ledger.restart()

    def add(self, feedback: Feedback) -> None:
        """Enter a round."""
        pairs = np.repeat(feedback.chosen.astype(np.int64) * self._users, feedback.sizes.ravel())
        pairs += feedback.spreads.users
        numbers = self._numbers.take(pairs)
        if not numbers.all():
            self._number(np.unique(pairs[numbers == 0]))
            numbers = self._numbers.take(pairs)
        self._ledger.record(feedback.chosen, Spreads(numbers, feedback.spreads.offsets))

    def _number(self, new_pairs: Ints) -> None:
        self._numbers[new_pairs] = self._next_number + np.arange(len(new_pairs))
        self._next_number += len(new_pairs)
        self._ledger.make_room(self._next_number)

    @property
    def counts(self) -> Floats:
        """As `View.hapaxes`."""
        return self._ledger.hapaxes
