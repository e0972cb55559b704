"""Bayesian linear regressions, one for each run and influencer, that learn a play at a time.

They are Kalman filters: y = x·θ + noise, where θ may drift from one campaign to the next.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, vectorised
from .ridge import check_samples, dot


class Filters:
    """Beliefs about θ, which starts with a mean of 0 and the variances `prior`, (runs, D).

    From one campaign to the next, each coefficient keeps the share `keep` of itself.
    """

    def __init__(self, influencers: int, prior: Floats, keep: Floats | float = 1.0) -> None:
        runs, D = prior.shape
        self.prior = prior
        self.keep = keep * np.ones((runs, D))
        self.theta = np.zeros((runs, influencers, D))  # the mean
        self.P = np.zeros((runs, influencers, D, D))  # the covariance
        self.P[..., range(D), range(D)] = prior[:, None]
        self.campaign = np.zeros((runs, influencers), np.int64)  # the one in which those two hold
        self.squares = np.zeros((runs, influencers))  # of the errors, less the part due to doubt

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean of x·θ and its variance x'Px, for x of (runs, influencers, D)."""
        mean = np.vecdot(x, self.theta)
        variance = np.vecdot(x, times(self.P, x))
        return mean, np.maximum(variance, 0)

    def learn(self, who: Ints, when: Ints, x: Floats, y: Floats, noise: Floats) -> Floats:
        """Take in plays, (runs, plays), by influencers whose `noise` has these variances.

        Returns each run's surprise: minus the log of the likelihood, up to a constant.
        """
        check_samples(self.theta, who, x[:, :, None], 1 / self.prior.max())
        if not who.shape == when.shape == y.shape or noise.shape != self.squares.shape:
            raise ValueError("each play must have a campaign and a target, each influencer a noise")
        return _learn(self._beliefs(), who, when, x, y, noise)

    def advance(self, campaign: int) -> None:
        """Let time pass until this campaign."""
        _fade_all(self._beliefs(), campaign)

    def _beliefs(self) -> "Beliefs":
        return Beliefs(self.prior, self.keep, self.theta, self.P, self.campaign, self.squares)


class Beliefs(NamedTuple):
    """The arrays of `Filters`, in a form that a compiled loop can take."""

    prior: Floats
    keep: Floats
    theta: Floats
    P: Floats
    campaign: Ints
    squares: Floats


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


@vectorised  # 11 times as fast as NumPy
def _learn(beliefs: Beliefs, who: Ints, when: Ints, x: Floats, y: Floats, noise: Floats) -> Floats:
    runs, plays, D = x.shape
    surprise = np.zeros(runs)
    Px = np.empty(D)
    for run in range(runs):
        for play in range(plays):
            k = who[run, play]
            _fade(beliefs, run, k, when[run, play])
            theta = beliefs.theta[run, k]
            P = beliefs.P[run, k]
            features = x[run, play]
            for i in range(D):
                Px[i] = dot(P[i], features)
            error = y[run, play] - dot(theta, features)
            variance = noise[run, k] + dot(Px, features)
            _correct(theta, P, Px, error, variance)
            beliefs.squares[run, k] += error**2 * noise[run, k] / variance
            surprise[run] += (error**2 / variance + np.log(variance)) / 2
    return surprise


@vectorised
def _correct(theta: Floats, P: Floats, Px: Floats, error: float, variance: float) -> None:
    """With the gain g = Px / variance: θ += g·error, and P -= g(Px)'."""
    for i in range(len(theta)):
        gain = Px[i] / variance
        theta[i] += gain * error
        for j in range(len(theta)):
            P[i, j] -= gain * Px[j]


@vectorised
def _fade(beliefs: Beliefs, run: int, k: int, now: int) -> None:
    """θ shrinks towards 0, and its covariance grows back towards the prior."""
    campaigns_passed = now - beliefs.campaign[run, k]
    beliefs.campaign[run, k] = now
    if campaigns_passed > 0 and beliefs.keep[run].min() < 1:
        kept = beliefs.keep[run] ** campaigns_passed
        for i in range(len(kept)):
            beliefs.theta[run, k, i] *= kept[i]
            for j in range(len(kept)):
                beliefs.P[run, k, i, j] *= kept[i] * kept[j]
            beliefs.P[run, k, i, i] += beliefs.prior[run, i] * (1 - kept[i] ** 2)


@vectorised  # so that it can share `_fade` with `_learn`
def _fade_all(beliefs: Beliefs, now: int) -> None:
    for run, k in np.ndindex(beliefs.campaign.shape):
        _fade(beliefs, run, k, now)
