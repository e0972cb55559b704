"""The paper's two LSVI baselines."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import checks, estimators
from ..arrays import Floats, Ints
from ..campaign import Campaign, Feedback, Setup, View
from ..ridge import Ridges, Rows
from .base import Policy, untried_first

FeatureMap = Callable[[View, Setup], Floats]


def state_features(view: View, setup: Setup) -> Floats:
    """Algorithm 1's state, scaled: the context, the plays, the last reward, and an intercept."""
    shared = np.ones((len(view.context), 1, setup.context_size + 3))
    shared[:, 0, :-3] = view.context / setup.context_scale
    features = shared.repeat(setup.influencers, axis=1)
    features[..., -3] = view.plays / setup.rounds
    features[..., -2] = view.last_reward / setup.reward_scale
    return features


def one_hot_features(view: View, setup: Setup) -> Floats:
    """The scaled context, followed by a 1 in the influencer's own place."""
    features = np.empty((*view.plays.shape, setup.context_size + setup.influencers))
    features[..., : setup.context_size] = (view.context / setup.context_scale)[:, None]
    features[..., setup.context_size :] = np.eye(setup.influencers)
    return features


@dataclass
class SeparateLSVIUCB(Policy):
    """LSVI-UCB with separate thetas: a regression for each influencer and round (Eq. 6 and 7).

    It works in units of the reward scale, and gives its scores in users.

    Parameters
    ----------
    c, delta
        The constant and the chance of failure in ζ, the factor of the bonus.
    eta
        The ridge penalty.
    features
        φ: a function of (view, setup) that gives a (runs, influencers, d) array.
    cap
        Keep Q̂ at or below the number of rounds left, which is the most that they can earn.
    play_all
        Play everyone once in each campaign, and not only in the first.
    """

    name = "lsvi-ucb-separate"
    c: float = 0.0005
    eta: float = 1.0
    delta: float = 0.01
    features: FeatureMap = state_features
    cap: bool = True
    play_all: bool = False

    def __post_init__(self) -> None:
        self.c = checks.number("c", self.c)
        self.eta = checks.number("eta", self.eta, strict=True)
        self.delta = checks.number("delta", self.delta, 0, 1, strict=True)
        checks.switches(self, "cap", "play_all")
        if not callable(self.features):
            raise TypeError(f"features must be a function of (view, setup), not {self.features!r}")

    def start(self, setup: Setup) -> None:
        runs, K, H, T = setup.runs, setup.influencers, setup.rounds, setup.campaigns
        opening = Campaign(setup).view(np.ones((runs, setup.context_size)), np.zeros((runs, K)))
        d = np.shape(self.features(opening, setup))[-1]
        self.zeta = estimators.exploration_factor(self.c, d, T, H, self.delta)
        self._shape, self._runs = (runs, K, d), np.arange(runs)[:, None]
        self._groups = self._regression(np.arange(K)).max() + 1
        # Round H + 1 never gets a sample, so its θ is 0, as in Algorithm 1.
        self._ridges = [Ridges(runs, self._groups, d, self.eta, T * setup.L) for _ in range(H + 1)]
        self._rewards = [Rows(T * setup.L) for _ in range(H)]
        self._plays_per_state: list[list[int]] = [[] for _ in range(H)]

    def scores(self, view: View) -> Floats:
        q = self._q(view.round, *self._predict(view)) * self.setup.reward_scale
        return untried_first(q.reshape(view.plays.shape), view, self.play_all)

    def observe(self, view: View, feedback: Feedback) -> None:
        h, phi, chosen = view.round, self._phi(view), feedback.chosen
        if h:
            self._keep_next_states(h - 1, phi)
        self._ridges[h].add(self._regression(chosen), phi[self._runs, chosen])
        self._rewards[h].append(feedback.rewards / self.setup.reward_scale)
        self._latest = chosen

    def end_campaign(self, view: View) -> None:
        """The backward pass. For h = H, ..., 1, over the plays made in round h of any campaign:

            y = r + V̂(s'),  with V̂(s') = max over a of Q̂(s', a) in round h + 1    (Eq. 6)
            θ = Σ⁻¹ Σ φy,   Q̂ = φ·θ + ζ·√(φ'Σ⁻¹φ)                                 (Eq. 7)

        Here r is a play's reward, and s' the state to which it led.
        """
        if view.round:  # nothing follows the last round, and features of 0 are worth 0
            self._keep_next_states(view.round - 1, np.zeros(self._shape))
        for h in reversed(range(self.setup.rounds)):
            if self._rewards[h].count:
                next_q = self._q(h + 1, *self._ridges[h + 1].watched()).max(axis=-1)
                next_q = next_q.repeat(self._plays_per_state[h], axis=1)
                y = estimators.regression_target(self._rewards[h].filled(), next_q)
                self._ridges[h].fit(y)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        mean, _ = self._predict(view)
        return {"value": mean.reshape(view.plays.shape) * self.setup.reward_scale}

    def _phi(self, view: View) -> Floats:
        phi = np.ascontiguousarray(self.features(view, self.setup), dtype=float)
        if phi.shape != self._shape:
            raise ValueError(f"features must always give {self._shape}, not {phi.shape}")
        return phi

    def _predict(self, view: View) -> tuple[Floats, Floats]:
        """φ·θ and φ'Σ⁻¹φ for every influencer."""
        runs, _, d = self._shape
        return self._ridges[view.round].query(self._phi(view).reshape(runs, self._groups, -1, d))

    def _q(self, h: int, mean: Floats, variance: Floats) -> Floats:
        cap = self.setup.rounds - h if self.cap else math.inf
        return estimators.optimistic_q(mean, variance, self.zeta, cap)

    def _regression(self, influencers: Ints) -> Ints:
        """Which of a round's regressions learns about each influencer."""
        return influencers

    def _keep_next_states(self, h: int, phi: Floats) -> None:
        """Each play of round h led to that influencer's own next state."""
        self._ridges[h + 1].watch(self._latest, phi[self._runs, self._latest, None])
        self._plays_per_state[h] += [1] * self._latest.shape[1]


@dataclass
class LSVIUCB(SeparateLSVIUCB):
    """LSVI-UCB: one regression for each round, shared by all influencers.

    `c`, `eta`, `delta`, `features`, `cap` and `play_all` are as in `SeparateLSVIUCB`.
    """

    name = "lsvi-ucb"
    features: FeatureMap = one_hot_features

    def bytes_per_run(self, setup: Setup) -> int:
        d = setup.context_size + setup.influencers
        return 8 * d * setup.influencers * setup.campaigns * setup.rounds

    def _regression(self, influencers: Ints) -> Ints:
        return np.zeros_like(influencers)

    def _keep_next_states(self, h: int, phi: Floats) -> None:
        """All the plays of round h led to one state, in which any influencer can be played."""
        self._ridges[h + 1].watch(np.zeros((len(phi), 1), np.int64), phi[:, None])
        self._plays_per_state[h].append(self._latest.shape[1])
