"""The paper's two Good-Turing baselines."""

import math
import weakref
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from .. import checks, estimators
from ..arrays import Bools, Floats, Ints
from ..campaign import Feedback, Setup, View
from ..estimators import Fatigue
from .base import Grid, Policy, untried_first
from .own_hapaxes import OwnHapaxes


class GoodTuringFormulas:
    """What a subclass can override, in any policy that has Good-Turing in it.

    Each method returns a (runs, influencers) array, which is also the shape of `plays`.
    """

    def remaining_potential(self, hapaxes: Floats, plays: Ints, curve: Floats) -> Floats:
        """Eq. 8's R̂, from each play's `hapaxes`, the number of `plays` and γ's `curve`."""
        return estimators.remaining_potential(hapaxes, plays, curve)

    def expected_spread(self, rewards: Floats, plays: Ints, curve: Floats) -> Floats:
        """Eq. 9's λ̂, from each play's `rewards`, the number of `plays` and γ's `curve`."""
        return estimators.expected_spread(rewards, plays, curve)

    def good_turing_bonus(self, spread: Floats, plays: Ints, x: float) -> Floats:
        """β, from λ̂ (`spread`), the number of `plays`, and `x`, which is log 4h or log(4/δ)."""
        return estimators.good_turing_bonus(spread, plays, x)


@dataclass
class FatGTUCB(Policy, GoodTuringFormulas):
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
    long_root
        The root in β covers both terms, as in Eq. 9, and not the first alone, as in Theorem 4.1.
    """

    name = "fat-gt-ucb"
    grid: ClassVar[Grid] = {"gamma": ["1/n", "1/sqrt(n)", "1"]}
    gamma: Fatigue = "1/n"
    whole_spreads: bool = False
    own_hapaxes: bool = False
    delta: float | None = None
    long_root: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        estimators.fatigue_curve(self.gamma, 1)
        checks.switches(self, "whole_spreads", "own_hapaxes", "long_root")
        if self.delta is not None:
            self.delta = checks.number("delta", self.delta, 0, 1, strict=True)

    def start(self, setup: Setup) -> None:
        self.formulas: GoodTuringFormulas = weakref.proxy(self)  # LSVI-GT-UCB puts itself here
        self._curve = estimators.fatigue_curve(self.gamma, setup.rounds)
        self._stand_in: Floats = np.zeros((setup.runs, setup.influencers))
        if self.own_hapaxes:
            self._own = OwnHapaxes(setup)

    def good_turing_bonus(self, spread: Floats, plays: Ints, x: float) -> Floats:
        if self.long_root:
            return estimators.long_root_bonus(spread, plays, x)
        return super().good_turing_bonus(spread, plays, x)

    def estimates(self, view: View) -> tuple[Floats, Floats, Floats]:
        """R̂, λ̂ and β in a `view`. Before an influencer's first play, a stand-in is R̂ and λ̂."""
        hapaxes = self._own.counts if self.own_hapaxes else view.hapaxes
        counts = view.spreads if self.whole_spreads else view.rewards
        played = view.plays > 0

        potential = self.formulas.remaining_potential(hapaxes, view.plays, self._curve)
        potential = np.where(played, potential, self._stand_in)
        lambda_hat = self.formulas.expected_spread(counts, view.plays, self._curve)
        lambda_hat = np.where(played, lambda_hat, self._stand_in)

        n = np.maximum(view.plays, 1)
        h = view.round + 1
        x = math.log(4 * h) if self.delta is None else math.log(4 / self.delta)
        return potential, lambda_hat, self.formulas.good_turing_bonus(lambda_hat, n, x)

    def scores(self, view: View) -> Floats:
        potential, _, bonus = self.estimates(view)
        return untried_first(potential + bonus, view, play_all=True)

    def observe(self, view: View, feedback: Feedback) -> None:
        if self.own_hapaxes:
            self._own.add(feedback)

    def end_campaign(self, view: View) -> None:
        if self.own_hapaxes:
            self._own.restart()

    def explain(self, view: View) -> dict[str, np.ndarray]:
        potential, lambda_hat, bonus = self.estimates(view)
        parts = {"expected_new": potential, "lambda": lambda_hat, "bonus": bonus}
        known = self._has_estimates(view)
        return {name: np.where(known, part, np.nan) for name, part in parts.items()}

    def _has_estimates(self, view: View) -> Bools:
        return view.plays > 0


@dataclass
class RLFatGTUCB(FatGTUCB):
    """RL-Fat-GT-UCB: R̂ + β, averaged over this round of every campaign so far (Eq. 10).

    Until an influencer is played in a campaign, their mean first spread in earlier campaigns
    stands in. Rounds before their very first play are left out of the average. `gamma`,
    `whole_spreads`, `own_hapaxes`, `delta` and `long_root` are as in `FatGTUCB`, and `play_all`
    plays everyone once in each campaign.
    """

    name = "rl-fat-gt-ucb"
    play_all: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.switches(self, "play_all")

    def start(self, setup: Setup) -> None:
        super().start(setup)
        by_round = (setup.rounds, setup.runs, setup.influencers)
        self._sum_of_potentials = np.zeros(by_round)  # over the earlier campaigns
        self._sum_of_bonuses = np.zeros(by_round)
        self._campaigns = np.zeros(by_round)  # how many are in those sums
        self._sum_of_first_spreads = np.zeros((setup.runs, setup.influencers))
        self._first_plays = np.zeros((setup.runs, setup.influencers))

    def averages(self, view: View) -> tuple[Floats, Floats, Floats]:
        """Eq. 10's Q̂, today's λ̂, and the average β, in a `view`."""
        potential, lambda_hat, bonus = self.estimates(view)
        h = view.round
        t = self._campaigns[h] + 1
        q = (self._sum_of_potentials[h] + potential) / t
        mean_bonus = (self._sum_of_bonuses[h] + bonus) / t
        return q, lambda_hat, mean_bonus

    def scores(self, view: View) -> Floats:
        q, _, mean_bonus = self.averages(view)
        return untried_first(q + mean_bonus, view, self.play_all)

    def observe(self, view: View, feedback: Feedback) -> None:
        potential, _, bonus = self.estimates(view)
        h = view.round
        known = self._has_estimates(view)
        self._sum_of_potentials[h] += np.where(known, potential, 0)
        self._sum_of_bonuses[h] += np.where(known, bonus, 0)
        self._campaigns[h] += np.where(known, 1, 0)
        super().observe(view, feedback)

    def end_campaign(self, view: View) -> None:
        self._sum_of_first_spreads += view.spreads[:, :, 0]
        self._first_plays += np.where(view.plays > 0, 1, 0)
        campaigns = np.maximum(self._first_plays, 1)  # so it stays 0 for the never played
        self._stand_in = estimators.campaign_mean(self._sum_of_first_spreads, campaigns)
        super().end_campaign(view)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        q, _, mean_bonus = self.averages(view)
        known = self._has_estimates(view)
        return super().explain(view) | {
            "q_gt": np.where(known, q, np.nan),
            "mean_bonus": np.where(known, mean_bonus, np.nan),
        }

    def _has_estimates(self, view: View) -> Bools:
        return view.total_plays > 0
