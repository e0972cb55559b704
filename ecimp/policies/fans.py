"""Who has responded to whom, and how much of that is still to be had in this campaign."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks
from ..arrays import Floats, Ints, compiled
from ..campaign import Feedback, Setup, Spreads, View
from .base import Policy, untried_first

INFLUENCER, RESPONSES, NEXT, CAMPAIGN = range(4)  # a link's columns; CAMPAIGN is the user's latest


class Fans:
    """Counts each influencer's past `responses`, and those from users who are still `inactive`.

    Each user has a chain of links, one for each influencer to whom they have responded. So the
    memory grows with those pairs, and a round takes time in proportion to its spreads.
    """

    def __init__(self, setup: Setup) -> None:
        self.responses, self.inactive = np.zeros((2, setup.runs, setup.influencers), np.int64)
        self._first = np.zeros((setup.runs, setup.users), np.uint32)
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
    first, links, used, inactive = state
    for play, ((r, _), k) in enumerate(np.ndenumerate(who)):
        users = spreads.users[spreads.offsets[play] : spreads.offsets[play + 1]]
        at, walking = first[r][users], np.arange(len(users), dtype=np.uint32)
        new, stranger = links[:, CAMPAIGN][at] != campaign, np.ones(len(users), np.bool_)
        while len(walking):  # a step along every chain at once takes half the time of each in turn
            more = 0
            for i in walking:
                link = at[i]
                own = (link > 0) & (links[link, INFLUENCER] == k)
                inactive[r, links[link, INFLUENCER]] -= new[i] * links[link, RESPONSES]
                links[link, RESPONSES] += own
                links[link, CAMPAIGN], at[i], walking[more] = campaign, links[link, NEXT], i
                stranger[i] &= not own
                more += at[i] > 0
            walking = walking[:more]
        for user in users[stranger]:
            links[used] = k, 1, np.int64(first[r, user]), campaign
            first[r, user], used = used, used + 1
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
