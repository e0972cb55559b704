"""Who has responded to whom, and how much of that is still to be had in this campaign."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks
from ..arrays import Floats, Ints, all_below, compiled
from ..campaign import Feedback, Setup, Spreads, View
from .base import Policy, untried_first

# How often a user has responded to one influencer, and the number of that user's next link.
LINK = np.dtype([("influencer", "u4"), ("responses", "u4"), ("next", "u4")], align=True)
END = 0  # the number that ends a chain, so no link has it


class Fans:
    """Counts each influencer's past `responses`, and those from users who are still `inactive`.

    Each user has a chain of links, one for each influencer to whom they have responded. So the
    memory grows with those pairs, and a round takes time in proportion to its spreads.
    """

    def __init__(self, setup: Setup) -> None:
        self.responses = np.zeros((setup.runs, setup.influencers), np.int64)
        self.inactive = np.zeros((setup.runs, setup.influencers), np.int64)
        self._heads = np.zeros((setup.runs, setup.users), np.uint32)  # each user's first link
        self._links = np.zeros(1, LINK)
        self._used = 1

    def add(self, view: View, feedback: Feedback) -> None:
        """Count a round's responses. Everyone who responded is active from now on."""
        self._check(view, feedback)
        self._make_room(len(feedback.spreads.users))
        runs = np.arange(len(self.responses))[:, None]
        self.responses[runs, feedback.chosen] += feedback.sizes
        self._used = _count_round(
            heads=self._heads,
            links=self._links,
            used=self._used,
            inactive=self.inactive,
            marks=view.activity.marks,
            plays_before=view.activity.plays,
            chosen=feedback.chosen,
            spreads=feedback.spreads,
        )

    def restart(self) -> None:
        """Begin a campaign, in which nobody is active."""
        self.inactive[:] = self.responses

    def _check(self, view: View, feedback: Feedback) -> None:
        runs, users = self._heads.shape
        if not (
            view.activity.marks.shape == (runs, users)
            and len(feedback.chosen) == runs
            and len(feedback.spreads.offsets) == feedback.chosen.size + 1
            and all_below(feedback.chosen, self.responses.shape[1])
            and all_below(feedback.spreads.users, users)
        ):
            raise ValueError("the feedback is not of this policy's runs, influencers and users")

    def _make_room(self, new_links: int) -> None:
        needed = self._used + new_links
        if needed > len(self._links):
            larger = np.zeros(2 * needed, LINK)
            larger[: self._used] = self._links[: self._used]
            self._links = larger


@compiled  # 5 times as fast as a NumPy table of (run, user, influencer), and far smaller
def _count_round(
    heads: Ints,
    links: np.recarray,
    used: int,
    inactive: Ints,
    marks: Ints,
    plays_before: int,
    chosen: Ints,
    spreads: Spreads,
) -> int:
    """Go down the chains of a round's users. Returns how many links are then in use."""
    runs, L = chosen.shape
    for run in range(runs):
        for slot in range(L):
            index = run * L + slot
            spread = spreads.users[spreads.offsets[index] : spreads.offsets[index + 1]]
            play = plays_before + slot + 1
            _take_off_new_users(heads[run], links, inactive[run], marks[run], play, spread)
            used = _add_responses(heads[run], links, used, chosen[run, slot], spread)
    return used


@compiled
def _take_off_new_users(
    heads: Ints, links: np.recarray, inactive: Ints, marks: Ints, play: int, spread: Ints
) -> None:
    """Whoever this play was the first to activate no longer counts as inactive, for anyone."""
    for user in spread:
        if abs(marks[user]) == play:
            link = heads[user]
            while link != END:
                inactive[links[link].influencer] -= links[link].responses
                link = links[link].next


@compiled
def _add_responses(heads: Ints, links: np.recarray, used: int, k: int, spread: Ints) -> int:
    """Count a response to influencer k from each user. Returns how many links are then in use."""
    for user in spread:
        link = heads[user]
        while link != END and links[link].influencer != k:
            link = links[link].next
        if link == END:  # their first response to k, whose link goes at the head of the chain
            links[used].influencer = k
            links[used].responses = 1
            links[used].next = heads[user]
            heads[user] = used
            used += 1
        else:
            links[link].responses += 1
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
        mean_new = (self._fans.inactive + 1) / n
        return untried_first(mean_new * (1 + self.optimism / n**0.5), view)

    def observe(self, view: View, feedback: Feedback) -> None:
        self._fans.add(view, feedback)

    def end_campaign(self, view: View) -> None:
        self._fans.restart()
