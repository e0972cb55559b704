"""Who has responded to whom, and how much of that is still to be had in this campaign."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks
from ..arrays import Floats, Ints, all_below, dense
from ..campaign import Feedback, Setup, View
from .base import Policy, untried_first

LINK = np.dtype([("influencer", "u4"), ("responses", "u4"), ("next", "u4")], align=True)


class Fans:
    """Counts each influencer's past `responses`, and those from users who are still `inactive`.

    Each user has a chain of links, one for each influencer to whom they have responded. So the
    memory grows with those pairs, and a round takes time in proportion to its spreads.
    """

    def __init__(self, setup: Setup) -> None:
        self.responses, self.inactive = np.zeros((2, setup.runs, setup.influencers), np.int64)
        self._first = np.zeros((setup.runs, setup.users), LINK)
        self._later, self._used = np.zeros(1, LINK), 1  # link 0 ends every chain

    def add(self, view: View, feedback: Feedback) -> None:
        """Count a round's responses. Everyone who responded is active from now on."""
        users, who, ledger = feedback.spreads.users, feedback.chosen, view.activity
        (runs, K), shape = self.inactive.shape, self._first.shape
        fits = ledger.marks.shape == shape and len(feedback.spreads.offsets) == who.size + 1
        if not (fits and len(who) == runs and all_below(who, K) and all_below(users, shape[1])):
            raise ValueError("the feedback is not of this policy's runs, influencers and users")
        if (needed := self._used + len(users)) > len(self._later):
            self._later = np.pad(self._later.view("u4"), (0, 3 * needed)).view(LINK)
        self.responses[np.arange(runs)[:, None], who] += feedback.sizes
        chains = self._first, self._later, self._used
        self._used = _count(chains, self.inactive, (ledger.marks, ledger.plays), feedback)

    def restart(self) -> None:
        """Begin a campaign, in which nobody is active."""
        self.inactive[:] = self.responses


@dense
def _count(
    chains: tuple[Ints, Ints, int], inactive: Ints, ledger: tuple[Ints, int], feedback: Feedback
) -> int:
    """Go down the chains of a round's users. Returns how many later links are then in use.

    A play's chains take each step together, and each loop below does one thing. The processor can
    then fetch many links at once, which is 3 times as fast as one loop for each chain.
    """
    (first, later, used), (marks, done), (users, offsets) = chains, ledger, feedback.spreads
    at, walking = np.empty(len(users), np.uint32), np.empty(len(users), np.uint32)
    new, known = np.empty(len(users), np.bool_), np.empty(len(users), np.bool_)
    seen = np.empty(len(users), LINK)
    for play, ((r, slot), k) in enumerate(np.ndenumerate(feedback.chosen)):
        own, links, left = users[offsets[play] : offsets[play + 1]], first[r], inactive[r]
        n, mark = len(own), marks[r]
        for j in range(n):
            at[j], walking[j], known[j] = own[j], j, False
            new[j] = abs(mark[at[j]]) == done + slot + 1
        while n:
            for i in range(n):
                seen[i] = links[at[i]]
            for i in range(n):
                mine = seen[i].influencer == k  # an empty first link is influencer 0's
                links[at[i]].responses = seen[i].responses + mine
                known[walking[i]] |= mine
            for i in range(n):
                left[seen[i].influencer] -= new[walking[i]] * seen[i].responses
            more = np.uint64(0)
            for i in range(n):  # a user who was active already needs only this influencer's link
                at[more], walking[more] = seen[i].next, (walker := walking[i])
                more += np.uint64((seen[i].next > 0) & (new[walker] >= known[walker]))
            n, links = len(at[:more]), later  # numba's int(more) would stay unsigned
        for j in range(len(own)):
            if not known[j]:
                link = first[r, own[j]]
                if link.responses:  # it moves down the chain
                    later[used] = link
                    link.next, used = used, used + 1
                link.influencer, link.responses = k, 1
    return used


@dataclass
class MeanReach(Policy):
    """An influencer's mean spread, times the share of their past responses from inactive users.

    It ignores the context, and is not in the paper.

    Parameters
    ----------
    optimism
        The score is multiplied by 1 + optimism / √n, after n plays in all campaigns.
    """

    name = "mean-reach"
    grid: ClassVar = {"optimism": [0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0]}
    optimism: float = 0.5

    def __post_init__(self) -> None:
        self.optimism = checks.number("optimism", self.optimism)

    def start(self, setup: Setup) -> None:
        self._fans = Fans(setup)

    def scores(self, view: View) -> Floats:
        n = np.maximum(view.total_plays, 1)
        # One response more than was seen, so that an empty first play is not the last.
        return untried_first((self._fans.inactive + 1) / n * (1 + self.optimism / n**0.5), view)

    def observe(self, view: View, feedback: Feedback) -> None:
        self._fans.add(view, feedback)

    def end_campaign(self, view: View) -> None:
        self._fans.restart()
