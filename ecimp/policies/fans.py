"""Who has responded to whom, and how much of that is still to be had in this campaign."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks
from ..arrays import Floats, Ints, compiled
from ..campaign import Feedback, Setup, Spreads, View
from .base import Policy, untried_first

INFLUENCER, RESPONSES, NEXT, CAMPAIGN = range(4)  # the columns of a link


class Fans:
    """Counts each influencer's past `responses`, and those from users who are still `inactive`.

    Each user has a chain of links, one for each influencer to whom they have responded. So the
    memory grows with those pairs, and a round takes time in proportion to its spreads.
    """

    def __init__(self, setup: Setup) -> None:
        self.responses, self.inactive = np.zeros((2, setup.runs, setup.influencers), np.int64)
        self._first = np.zeros((setup.runs, setup.users), np.uint32)  # unsigned is twice as fast
        self._links, self._used = np.zeros((1, 4), np.uint32), 1  # link 0 ends every chain

    def add(self, view: View, feedback: Feedback) -> None:
        """Count a round's responses. Everyone who responded is active from now on."""
        if (needed := self._used + len(feedback.spreads.users)) > len(self._links):
            self._links = np.vstack([self._links, np.zeros((needed, 4), np.uint32)])
        self.responses[np.arange(len(self.responses))[:, None], feedback.chosen] += feedback.sizes
        state = self._first, self._links, self._used, self.inactive
        self._used = _count(state, view.campaign, feedback.chosen, feedback.spreads)

    def restart(self) -> None:
        """Begin a campaign, in which nobody is active."""
        self.inactive[:] = self.responses


@compiled
def _count(state: tuple[Ints, Ints, int, Ints], campaign: int, who: Ints, spreads: Spreads) -> int:
    firsts, links, used, inactives = state
    for play, ((run, _), k) in enumerate(np.ndenumerate(who)):
        first, inactive = firsts[run], inactives[run]
        for user in spreads.users[spreads.offsets[play] : spreads.offsets[play + 1]]:
            link, own = first[user], np.uint32(0)
            new = links[link, CAMPAIGN] != campaign  # the first link says when they last responded
            while link:
                inactive[links[link, INFLUENCER]] -= new * links[link, RESPONSES]
                own = link if links[link, INFLUENCER] == k else own
                link = links[link, NEXT]
            if not own:
                links[used, INFLUENCER], links[used, NEXT] = k, first[user]
                first[user], own, used = used, np.uint32(used), used + 1
            links[own, RESPONSES] += 1
            links[first[user], CAMPAIGN] = campaign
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
