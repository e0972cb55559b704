"""Policies that the paper lacks, against which its own can be measured."""

import math
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..arrays import Floats
from ..campaign import Feedback, Setup, View
from ..ridge import check_samples
from .base import Policy, untried_first
from .lsvi import state_features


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


class _Regressions:
    """A ridge regression for each run and influencer, which learns from every play at once."""

    def __init__(self, setup: Setup, d: int, eta: float) -> None:
        self._inverse = np.tile(np.eye(d) / eta, (setup.runs, setup.influencers, 1, 1))
        self._theta = np.zeros((setup.runs, setup.influencers, d))
        self._runs, self._eta = np.arange(setup.runs)[:, None], eta

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """x·θ and √(x'Σ⁻¹x), for x of (runs, influencers, d)."""
        variance = np.vecdot(x, (self._inverse @ x[..., None])[..., 0])
        return np.vecdot(x, self._theta), np.sqrt(np.maximum(variance, 0))

    def learn(self, x: Floats, feedback: Feedback, y: Floats) -> None:
        """One step of recursive least squares for each play."""
        played = self._runs, feedback.chosen
        x, inverse = x[played], self._inverse[played]
        check_samples(self._theta, feedback.chosen, x[:, :, None], self._eta)
        along = (inverse @ x[..., None])[..., 0]
        gain = along / (1 + np.vecdot(x, along))[..., None]
        self._theta[played] += gain * (y - np.vecdot(x, self._theta[played]))[..., None]
        self._inverse[played] = inverse - gain[..., None] * along[..., None, :]


def _log_reward(feedback: Feedback, setup: Setup) -> Floats:
    return np.log1p(feedback.rewards) / math.log(max(setup.reward_scale, 2))


@dataclass
class LogNormLinUCB(Policy):
    """LinUCB on log(1 + reward), with a regression per influencer that restarts each campaign.

    `eta` is the ridge penalty, and `delta` the chance of failure that sets the bonus.
    """

    name = "lognorm-linucb"
    eta: float = 1.0
    delta: float = 0.01

    def __post_init__(self) -> None:
        self.eta = checks.number("eta", self.eta, strict=True)
        self.delta = checks.number("delta", self.delta, 0, 1, strict=True)

    def start(self, setup: Setup) -> None:
        self._regressions = _Regressions(setup, setup.context_size, self.eta)
        self._width = math.sqrt(math.log(2 * setup.rounds * setup.influencers / self.delta) / 2)

    def _unit_context(self, view: View) -> Floats:
        length = np.linalg.norm(view.context, axis=1, keepdims=True)
        unit = view.context / np.where(length > 0, length, 1)
        return unit[:, None].repeat(self.setup.influencers, axis=1)

    def scores(self, view: View) -> Floats:
        mean, deviation = self._regressions.predict(self._unit_context(view))
        return mean + self._width * deviation

    def observe(self, view: View, feedback: Feedback) -> None:
        y = _log_reward(feedback, self.setup)
        self._regressions.learn(self._unit_context(view), feedback, y)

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
    noise: float = 0.1
    eta: float = 0.1
    logarithm: bool = False

    def __post_init__(self) -> None:
        self.noise = checks.number("noise", self.noise)
        self.eta = checks.number("eta", self.eta, strict=True)
        checks.switches(self, "logarithm")

    def start(self, setup: Setup) -> None:
        self._regressions = _Regressions(setup, setup.context_size + 3, self.eta)

    def scores(self, view: View) -> Floats:
        from scipy.special import ndtri

        mean, deviation = self._regressions.predict(state_features(view, self.setup))
        return untried_first(mean + self.noise * deviation * ndtri(view.noise), view)

    def observe(self, view: View, feedback: Feedback) -> None:
        scaled = feedback.rewards / self.setup.reward_scale
        y = _log_reward(feedback, self.setup) if self.logarithm else scaled
        self._regressions.learn(state_features(view, self.setup), feedback, y)
