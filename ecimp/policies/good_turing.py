"""The paper's two Good-Turing baselines."""

import math
from dataclasses import dataclass

import numpy as np

from .. import estimators
from ..arrays import Floats
from ..campaign import Feedback, Setup, View
from ..estimators import Fatigue
from .base import Policy


@dataclass
class FatGTUCB(Policy):
    """Fat-GT-UCB: R̂ + β (Eq. 8 and 9), from this campaign alone.

    `gamma` is the fatigue that the learner assumes: "1/n", "1/sqrt(n)", "1" or a function.
    """

    name = "fat-gt-ucb"
    gamma: Fatigue = "1/n"

    def __post_init__(self) -> None:
        estimators.fatigue_curve(self.gamma, 1)

    def start(self, setup: Setup) -> None:
        self._curve = estimators.fatigue_curve(self.gamma, setup.rounds)

    def _estimates(self, view: View, unplayed: Floats | float) -> tuple[Floats, Floats, Floats]:
        """R̂, λ̂ and β. Before an influencer's first play, `unplayed` stands in for R̂ and λ̂."""
        plays, longest = view.plays, view.plays.max()
        guess = np.where(plays == 0, unplayed, 0)
        hapaxes, spreads = view.hapaxes[..., :longest], view.spreads[..., :longest]
        potential = guess + estimators.remaining_potential(hapaxes, plays, self._curve)
        spread = guess + estimators.expected_spread(spreads, plays, self._curve)
        x = math.log(4 * (view.round + 1))
        return potential, spread, estimators.good_turing_bonus(spread, np.maximum(plays, 1), x)

    def scores(self, view: View) -> Floats:
        potential, _, bonus = self._estimates(view, np.inf)
        return potential + bonus

    def explain(self, view: View) -> dict[str, np.ndarray]:
        potential, _, bonus = self._estimates(view, np.inf)
        return {"expected_new": np.where(view.plays > 0, potential, np.nan), "bonus": bonus}


@dataclass
class RLFatGTUCB(FatGTUCB):
    """RL-Fat-GT-UCB: R̂ + β, averaged over this round of every campaign so far (Eq. 10).

    Until an influencer is played in a campaign, their mean first spread in earlier campaigns
    stands in. Rounds before their very first play are left out of the average.
    """

    name = "rl-fat-gt-ucb"

    def start(self, setup: Setup) -> None:
        super().start(setup)
        shape = (setup.runs, setup.influencers)
        self._sums, self._terms = np.zeros((2, setup.rounds, *shape))
        self._first_spreads, self._first_plays = np.zeros((2, *shape))
        self._usual_first = np.full(shape, np.inf)

    def scores(self, view: View) -> Floats:
        potential, self.spread, bonus = self._estimates(view, self._usual_first)
        known = view.total_plays > 0
        self._sum = self._sums[view.round] + np.where(known, potential + bonus, 0)
        self._count = self._terms[view.round] + known
        return estimators.campaign_mean(self._sum, self._count)

    def observe(self, view: View, feedback: Feedback) -> None:
        self._sums[view.round], self._terms[view.round] = self._sum, self._count

    def end_campaign(self, view: View) -> None:
        self._first_spreads += view.spreads[..., 0]
        self._first_plays += view.plays > 0
        self._usual_first = estimators.campaign_mean(self._first_spreads, self._first_plays)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        potential, _, _ = self._estimates(view, self._usual_first)
        return {"expected_new": np.where(view.total_plays > 0, potential, np.nan)}

    def bytes_per_run(self, setup: Setup) -> float:
        return 16 * setup.rounds * setup.influencers
