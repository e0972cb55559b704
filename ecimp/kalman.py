"""Bayesian linear regressions, one for each run and influencer, that learn a play at a time.

They are Kalman filters: y = x·θ + noise, where θ may drift from one campaign to the next.
"""

import numpy as np

from .arrays import Floats, Ints, vectorised
from .ridge import check_samples, dot


class Filters:
    """Beliefs about θ, which starts with a mean of 0 and the variances `prior`, (runs, D).

    From one campaign to the next, each coefficient keeps the share `keep` of itself.
    """

    def __init__(self, influencers: int, prior: Floats, keep: Floats | float = 1.0) -> None:
        (R, D), K = prior.shape, influencers
        self.prior, self.keep = prior, keep * np.ones((R, D))
        self.theta, self.P = np.zeros((R, K, D)), np.zeros((R, K, D, D))  # mean and covariance
        self.P[..., range(D), range(D)] = prior[:, None]
        self.campaign = np.zeros((R, K), np.int64)  # the one in which those two hold
        self.squares = np.zeros((R, K))  # of the errors, less the part that was our own doubt

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean of x·θ and its variance x'Px, for x of (runs, influencers, D)."""
        return np.vecdot(x, self.theta), np.maximum(np.vecdot(x, times(self.P, x)), 0)

    def learn(self, who: Ints, when: Ints, x: Floats, y: Floats, noise: Floats) -> Floats:
        """Take in plays, (runs, plays), by influencers whose `noise` has these variances.

        Returns each run's surprise: minus the log of the likelihood, up to a constant.
        """
        check_samples(self.theta, who, x[:, :, None], 1 / self.prior.max())
        if not who.shape == when.shape == y.shape or noise.shape != self.squares.shape:
            raise ValueError("each play must have a campaign and a target, each influencer a noise")
        return _update(self._state(), self.squares, who, when, x, y, noise)

    def advance(self, campaign: int) -> None:
        """Let time pass until this campaign."""
        _fade_all(self._state(), campaign)

    def _state(self) -> tuple[np.ndarray, ...]:
        return self.theta, self.P, self.campaign, self.prior, self.keep


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


@vectorised
def _update(
    state: tuple, squares: Floats, who: Ints, when: Ints, x: Floats, y: Floats, noise: Floats
) -> Floats:
    D, gain, surprise = x.shape[2], np.empty(x.shape[2]), np.zeros(len(x))
    for (r, n), k in np.ndenumerate(who):
        _fade(state, r, k, when[r, n])
        theta, P, row = state[0][r, k], state[1][r, k], x[r, n]
        for i in range(D):
            gain[i] = dot(P[i], row)
        error, variance = y[r, n] - dot(theta, row), noise[r, k] + dot(gain, row)
        for i in range(D):
            step = gain[i] / variance
            theta[i] += step * error
            for j in range(D):
                P[i, j] -= step * gain[j]
        squares[r, k] += error**2 * noise[r, k] / variance
        surprise[r] += (error**2 / variance + np.log(variance)) / 2
    return surprise


@vectorised
def _fade(state: tuple, r: int, k: int, now: int) -> None:
    """θ shrinks towards 0, and its covariance grows back towards the prior."""
    theta, P, campaign, prior, keep = state
    if now > campaign[r, k] and keep[r].min() < 1:
        kept = keep[r] ** (now - campaign[r, k])
        for i in range(len(kept)):
            theta[r, k, i] *= kept[i]
            for j in range(len(kept)):
                P[r, k, i, j] *= kept[i] * kept[j]
            P[r, k, i, i] += prior[r, i] * (1 - kept[i] ** 2)
    campaign[r, k] = now


@vectorised
def _fade_all(state: tuple, now: int) -> None:
    for r, k in np.ndindex(state[2].shape):
        _fade(state, r, k, now)
