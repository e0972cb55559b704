"""The paper's two Good-Turing baselines."""

import math
from dataclasses import dataclass

import numpy as np

from .. import checks, estimators
from ..arrays import Floats
from ..campaign import Feedback, Setup, View
from ..estimators import Fatigue
from .base import Policy, untried_first
from .own_hapaxes import OwnHapaxes


@dataclass
class FatGTUCB(Policy):
    """Fat-GT-UCB: R̂ + β (Eq. 8 and 9), from this campaign alone.

    Parameters
    ----------
    gamma
        The fatigue that the learner assumes: "1/n", "1/sqrt(n)", "1" or a function of n.
    whole_spreads
        Build λ̂ from whole spreads, where Eq. 9 builds it from rewards.
    own_hapaxes
        Count a user as a hapax if this influencer activated them once, whatever the others did.
    delta
        If given, β has Theorem 4.1's log(4/δ) in place of Eq. 9's log 4h.
    """

    name = "fat-gt-ucb"
    gamma: Fatigue = "1/n"
    whole_spreads: bool = False
    own_hapaxes: bool = False
    delta: float | None = None

    def __post_init__(self) -> None:
        estimators.fatigue_curve(self.gamma, 1)
        checks.switches(self, "whole_spreads", "own_hapaxes")
        if self.delta is not None:
            self.delta = checks.number("delta", self.delta, 0, 1, strict=True)

    def start(self, setup: Setup) -> None:
        self._curve = estimators.fatigue_curve(self.gamma, setup.rounds)
        self._unplayed = np.full((setup.runs, setup.influencers), np.inf)
        if self.own_hapaxes:
            self._own = OwnHapaxes(setup)

    def estimates(self, view: View) -> tuple[Floats, Floats, Floats]:
        """R̂, λ̂ and β. Before an influencer's first play, a stand-in is both R̂ and λ̂."""
        hapaxes = self._own.counts if self.own_hapaxes else view.hapaxes
        counts = view.spreads if self.whole_spreads else view.rewards
        stand_in = np.where(view.plays, 0, self._unplayed)
        potential = stand_in + estimators.remaining_potential(hapaxes, view.plays, self._curve)
        spread = stand_in + estimators.expected_spread(counts, view.plays, self._curve)
        x = math.log(4 / self.delta if self.delta else 4 * (view.round + 1))
        return potential, spread, estimators.good_turing_bonus(spread, np.maximum(view.plays, 1), x)

    def scores(self, view: View) -> Floats:
        potential, _, bonus = self.estimates(view)
        return potential + bonus

    def observe(self, view: View, feedback: Feedback) -> None:
        if self.own_hapaxes:
            self._own.add(feedback)

    def end_campaign(self, view: View) -> None:
        if self.own_hapaxes:
            self._own.restart()

    def explain(self, view: View) -> dict[str, np.ndarray]:
        named = zip(("expected_new", "lambda", "bonus"), self.estimates(view), strict=True)
        return {name: np.where(np.isfinite(part), part, np.nan) for name, part in named}


@dataclass
class RLFatGTUCB(FatGTUCB):
    """RL-Fat-GT-UCB: R̂ + β, averaged over this round of every campaign so far (Eq. 10).

    Until an influencer is played in a campaign, their mean first spread in earlier campaigns
    stands in. Rounds before their very first play are left out of the average. `gamma`,
    `whole_spreads`, `own_hapaxes` and `delta` are as in `FatGTUCB`, and `play_all` plays everyone
    once in each campaign.
    """

    name = "rl-fat-gt-ucb"
    play_all: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.switches(self, "play_all")

    def start(self, setup: Setup) -> None:
        super().start(setup)
        shape = (setup.runs, setup.influencers)
        self._potentials, self._bonuses, self._campaigns = np.zeros((3, setup.rounds, *shape))
        self._first_spreads, self._first_plays = np.zeros((2, *shape))

    def averages(self, view: View) -> tuple[Floats, Floats, Floats]:
        """Q̂ of Eq. 10, today's λ̂, and the average β. All are infinite for the never played."""
        potential, spread, bonus = self.estimates(view)
        h, t = view.round, self._campaigns[view.round] + 1
        return (self._potentials[h] + potential) / t, spread, (self._bonuses[h] + bonus) / t

    def scores(self, view: View) -> Floats:
        q, _, bonus = self.averages(view)
        return untried_first(q + bonus, view, self.play_all)

    def observe(self, view: View, feedback: Feedback) -> None:
        potential, _, bonus = self.estimates(view)
        known = view.total_plays > 0
        self._potentials[view.round] += np.where(known, potential, 0)
        self._bonuses[view.round] += np.where(known, bonus, 0)
        self._campaigns[view.round] += known
        super().observe(view, feedback)

    def end_campaign(self, view: View) -> None:
        self._first_spreads += view.spreads[..., 0]
        self._first_plays += view.plays > 0
        self._unplayed = estimators.campaign_mean(self._first_spreads, self._first_plays)
        super().end_campaign(view)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        q, _, bonus = np.where(view.total_plays, self.averages(view), np.nan)
        return super().explain(view) | {"q_gt": q, "mean_bonus": bonus}
