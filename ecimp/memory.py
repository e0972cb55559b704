"""What fresh-reach remembers: recent plays, and how much of each audience is still new."""

import numpy as np

from . import kernels
from .arrays import Bools, Floats, Ints
from .campaign import Feedback, Setup, View
from .kernels import SLOTS

PLAYS = 512  # remembered for each influencer
RECENCY = 0.6  # each new campaign multiplies a play's weight in the recent mean by this


class Audiences:
    """Each influencer's distinct audiences, with a running count of their inactive members.

    Arrays are (runs, influencers, SLOTS + 1). The last slot stands for any audience that is not
    held. Nothing depends on how users are numbered or ordered.
    """

    def __init__(self, setup: Setup) -> None:
        shape = (setup.runs, setup.influencers, SLOTS + 1)
        self.members, self.left, self._last_seen = np.zeros((3, *shape), np.int32)
        self._covered, self._campaigns, self._sightings = np.zeros((3, *shape), np.float32)
        self.reached_anyway = np.zeros(shape, np.float32)  # mean share active as a campaign ends
        self.trust = np.ones(shape, np.float32)  # a sighting's weight: repeats tell less
        self._hashes = np.zeros((*shape[:2], SLOTS), np.uint64)
        self._rows = np.arange(setup.runs)[:, None]
        self._room = min(setup.rounds, SLOTS // 2)
        self._spent = np.zeros((setup.runs, setup.users), bool)
        self._heads = np.zeros((setup.runs, setup.users), np.int32)
        self._nodes: Ints = np.zeros((2 * self._heads.size, 1 + SLOTS // 64), np.int64)
        self._node_count, self._clock = 1, 0  # node 0 ends a list

    def spend(self, feedback: Feedback) -> None:
        """Count a round's users as active."""
        kernels.spend_users(*feedback.spreads, self._spent, self._heads, self._nodes, self.left)

    def add(self, feedback: Feedback) -> Ints:
        """Remember a round's audiences, and return their slots."""
        short = self._node_count + len(feedback.spreads.users) - len(self._nodes)
        if short > 0:
            self._nodes = np.pad(self._nodes, ((0, short + len(self._nodes) // 2), (0, 0)))
        index = self._hashes, self._heads, self._nodes
        slots, self._node_count = kernels.file_audiences(
            *feedback.spreads, feedback.chosen, *index, self._node_count
        )
        self._clock += 1
        where, size = (self._rows, feedback.chosen, slots), feedback.sizes * (slots < SLOTS)
        self.members[where], self._last_seen[where] = size, self._clock
        self._sightings[where] += size > 0
        self.trust[where] = np.maximum(self._sightings[where], 1) ** -0.5
        return slots

    def restart(self) -> Bools:
        """Make everyone new again, and free the slots longest unseen if room is short."""
        left, members = (
            np.dstack([a[..., :-1], a.sum(axis=-1)]) for a in (self.left, self.members)
        )
        self._covered += (members - left) / np.maximum(members, 1)
        self._campaigns += members > 0
        self._last_seen[..., -1] = self._clock + 1
        cutoff = np.sort(self._last_seen)[..., self._room - 1, None]
        freed = (self._last_seen <= cutoff) & (self._last_seen > 0)
        if freed.any():
            kernels.forget_audiences(self._nodes[: self._node_count], freed.reshape(-1, SLOTS + 1))
            self._hashes[freed[..., :-1]] = 0
            for a in (
                self.members,
                self._last_seen,
                self._covered,
                self._campaigns,
                self._sightings,
            ):
                a[freed] = 0
        self.reached_anyway[:] = self._covered / np.maximum(self._campaigns, 1)
        self.left[:] = self.members
        self._spent.fill(False)
        return freed


class Memory:
    """Each influencer's latest plays: the context, the spread's size, and its audience."""

    def __init__(self, setup: Setup) -> None:
        shape = (setup.runs, setup.influencers)
        self.audiences = Audiences(setup)
        self._contexts = np.zeros((*shape, setup.context_size, PLAYS), np.float32)
        self._sizes, self._recency = np.zeros((2, *shape, PLAYS), np.float32)
        self._slots = np.zeros((*shape, PLAYS), np.uint8)
        self._rows = np.arange(setup.runs)[:, None]

    @staticmethod
    def bytes_per_run(setup: Setup) -> float:
        """Roughly the memory that one run takes, if a user follows one or two influencers."""
        return setup.influencers * PLAYS * (4 * setup.context_size + 20) + 40 * setup.users

    def means(self, view: View, patience: float) -> Floats:
        """The two sets of four means of `kernels.weighted_means`."""
        plays = self._contexts, self._sizes, self._slots, self._recency, view.total_plays
        held = self.audiences
        counts = held.left, held.members, held.trust, held.reached_anyway
        return kernels.weighted_means(*plays, *counts, patience, view.context)

    def add(self, view: View, feedback: Feedback) -> None:
        """Remember a round's plays, over the oldest."""
        runs, chosen = self._rows, feedback.chosen
        place = view.total_plays[runs, chosen] % PLAYS
        self._contexts[runs, chosen, :, place] = view.context[:, None]
        self._sizes[runs, chosen, place] = feedback.sizes
        self._slots[runs, chosen, place] = self.audiences.add(feedback)
        self._recency[runs, chosen, place] = 1

    def restart(self) -> None:
        """Begin a campaign."""
        np.maximum(self._recency * RECENCY, 1e-9, out=self._recency)
        freed = self.audiences.restart()
        if freed.any():
            self._slots[np.take_along_axis(freed, self._slots, axis=-1)] = SLOTS
