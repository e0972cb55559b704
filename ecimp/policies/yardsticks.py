"""Policies that the paper lacks, against which its own can be measured."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks
from ..arrays import Floats, Ints
from ..campaign import Feedback, Setup, View
from ..kalman import Filters
from .base import Policy, untried_first
from .features import state_features


class Random(Policy):
    """Plays at random: every score ties."""

    name = "random"

    def scores(self, view: View) -> Floats:
        return np.zeros(view.plays.shape)


class RoundRobin(Policy):
    """Plays whoever has been played least in this campaign."""

    name = "round-robin"

    def scores(self, view: View) -> Floats:
        return -view.plays.astype(float)


def _ridges(setup: Setup, d: int, eta: float) -> Filters:
    """A ridge regression is a filter with noise 1 and a prior variance of 1/η."""
    return Filters(setup.influencers, np.full((setup.runs, d), 1 / eta))


def _learn(ridges: Filters, x: Floats, who: Ints, y: Floats) -> None:
    """Teach the ridges of those `who` were played. `x` has a row for every influencer."""
    runs = np.arange(len(x))[:, None]
    when = np.zeros_like(who)  # a ridge does not drift, so the campaign makes no difference
    ridges.learn(who, when, x[runs, who], y, noise=np.ones(x.shape[:2]))


def _log_reward(feedback: Feedback, setup: Setup) -> Floats:
    return np.log1p(feedback.rewards) / math.log(max(setup.reward_scale, 2))


@dataclass
class LogNormLinUCB(Policy):
    """LinUCB on log(1 + reward), with a regression per influencer that restarts each campaign.

    Parameters
    ----------
    eta
        The ridge penalty.
    delta
        The chance of failure that sets the bonus.
    """

    name = "lognorm-linucb"
    eta: float = 1.0
    delta: float = 0.01

    def __post_init__(self) -> None:
        self.eta = checks.number("eta", self.eta, strict=True)
        self.delta = checks.number("delta", self.delta, 0, 1, strict=True)

    def start(self, setup: Setup) -> None:
        self._regressions = _ridges(setup, setup.context_size, self.eta)
        self._width = math.sqrt(math.log(2 * setup.rounds * setup.influencers / self.delta) / 2)

    def _unit_context(self, view: View) -> Floats:
        length = np.linalg.norm(view.context, axis=1, keepdims=True)
        unit = view.context / np.where(length > 0, length, 1)
        return unit[:, None].repeat(self.setup.influencers, axis=1)

    def scores(self, view: View) -> Floats:
        mean, variance = self._regressions.predict(self._unit_context(view))
        return mean + self._width * np.sqrt(variance)

    def observe(self, view: View, feedback: Feedback) -> None:
        y = _log_reward(feedback, self.setup)
        _learn(self._regressions, self._unit_context(view), feedback.chosen, y)

    def end_campaign(self, view: View) -> None:
        self.start(self.setup)


@dataclass
class LinTS(Policy):
    """Linear Thompson sampling on Algorithm 1's state, which keeps learning across campaigns.

    Each influencer has one Bayesian regression, and is scored by a draw from its posterior.

    Parameters
    ----------
    noise
        The deviation of a reward that it assumes, in units of the reward scale.
    eta
        The ridge penalty.
    logarithm
        Predict log(1 + reward), and not the reward.
    """

    name = "lin-ts"
    grid: ClassVar = {
        "logarithm": [False, True],
        "noise": [0.01, 0.03, 0.1],
        "eta": [0.003, 0.1, 3.0],
    }
    noise: float = 0.1
    eta: float = 0.1
    logarithm: bool = False

    def __post_init__(self) -> None:
        self.noise = checks.number("noise", self.noise)
        self.eta = checks.number("eta", self.eta, strict=True)
        checks.switches(self, "logarithm")

    def start(self, setup: Setup) -> None:
        self._regressions = _ridges(setup, setup.context_size + 3, self.eta)

    def scores(self, view: View) -> Floats:
        from scipy.special import ndtri

        mean, variance = self._regressions.predict(state_features(view, self.setup))
        z = ndtri(view.noise)  # uniform numbers become standard normal ones
        return untried_first(mean + self.noise * np.sqrt(variance) * z, view)

    def observe(self, view: View, feedback: Feedback) -> None:
        if self.logarithm:
            y = _log_reward(feedback, self.setup)
        else:
            y = feedback.rewards / self.setup.reward_scale
        _learn(self._regressions, state_features(view, self.setup), feedback.chosen, y)
