"""The paper's two LSVI baselines."""

import math
import weakref
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks, estimators
from ..arrays import Floats, Ints
from ..campaign import Campaign, Feedback, Setup, View
from ..ridge import KeptStates, Ridges
from .base import Grid, Policy, untried_first
from .features import FEATURES, FeatureMap


class LSVIFormulas:
    """What a subclass can override, in any policy that has LSVI in it."""

    def optimistic_q(self, mean: Floats, variance: Floats, zeta: float, cap: float) -> Floats:
        """Eq. 7's fit and bonus, from φ·θ (`mean`), φ'Σ⁻¹φ (`variance`), `zeta` and any `cap`."""
        return estimators.optimistic_q(mean, variance, zeta, cap)


@dataclass
class PastPlays:
    """The plays that were made in one round, in every campaign so far."""

    rewards: Floats  # r, as (runs, plays)
    next_states: KeptStates  # s', to be valued by the next round's regressions
    led_to: list[int]  # for each play, which of those states followed it


@dataclass
class SeparateLSVIUCB(Policy, LSVIFormulas):
    """LSVI-UCB with separate thetas: a regression for each influencer and round (Eq. 6 and 7).

    Parameters
    ----------
    c
        The constant in ζ, the factor of the bonus.
    eta
        The ridge penalty η.
    delta
        The chance of failure δ in ζ.
    features
        φ. "state" is Algorithm 1's state, scaled and with an intercept. "raw" is that state as it
        stands, and "short" leaves out the plays. Or give a function of (view, setup) that returns
        a (runs, influencers, d) array.
    cap
        Keep Q̂ at or below what the rounds left can earn. The paper has no cap.
    play_all
        Play everyone once in each campaign, and not only in the first.
    scale_rewards
        Measure rewards in the world's largest spread, where the paper counts users. The scores
        are still given in users, so this makes the bonus larger by that factor.
    """

    name = "lsvi-ucb-separate"
    grid: ClassVar[Grid] = {
        "eta": [1e-4, 0.01, 1.0, 100.0],
        "c": [5e-6, 5e-5, 0.0005, 0.005, 0.05, 1.0],
    }
    c: float = 0.0005
    eta: float = 1.0
    delta: float = 0.01
    features: str | FeatureMap = "state"
    cap: bool = False
    play_all: bool = False
    scale_rewards: bool = False

    def __post_init__(self) -> None:
        self.c = checks.number("c", self.c)
        self.eta = checks.number("eta", self.eta, strict=True)
        self.delta = checks.number("delta", self.delta, 0, 1, strict=True)
        checks.switches(self, "cap", "play_all", "scale_rewards")
        if not callable(self.features):
            checks.one_of("features, if not a function,", self.features, FEATURES)

    def start(self, setup: Setup) -> None:
        runs = setup.runs
        K = setup.influencers
        H = setup.rounds
        T = setup.campaigns
        self.formulas: LSVIFormulas = weakref.proxy(self)  # LSVI-GT-UCB puts itself here
        self._features = self.features if callable(self.features) else FEATURES[self.features]
        opening = Campaign(setup).view(np.ones((runs, setup.context_size)), np.zeros((runs, K)))
        d = np.shape(self._features(opening, setup))[-1]
        self._phi_shape = (runs, K, d)
        self._each_run = np.arange(runs)[:, None]

        self.zeta = estimators.exploration_factor(self.c, d, T, H, self.delta)
        if self.scale_rewards:
            self.zeta *= setup.reward_scale

        self._regressions = int(self._regression_of(np.arange(K)).max()) + 1
        # A regression chooses among its influencers: one here, and all K in `LSVIUCB` below.
        actions = K // self._regressions
        samples = T * setup.L
        # Round H + 1 never gets a sample, so its θ is 0, as in Algorithm 1.
        self._ridges = [Ridges(runs, self._regressions, d, self.eta, samples) for _ in range(H + 1)]
        states = samples if actions == 1 else T  # one follows each play, or else each round
        self._past = [
            PastPlays(np.empty((runs, 0)), KeptStates(following, actions, states), led_to=[])
            for following in self._ridges[1:]
        ]

    def scores(self, view: View) -> Floats:
        mean, variance = self._predict(view)
        return untried_first(self._q(view.round, mean, variance), view, self.play_all)

    def observe(self, view: View, feedback: Feedback) -> None:
        h = view.round
        phi = self._phi(view)
        if h > 0:  # only now do we know the state to which the round before led
            self._keep_next_states(self._past[h - 1], phi)
        self._last_chosen = feedback.chosen
        self._ridges[h].add(
            self._regression_of(self._last_chosen), phi[self._each_run, self._last_chosen]
        )
        self._past[h].rewards = np.concatenate([self._past[h].rewards, feedback.rewards], axis=1)

    def end_campaign(self, view: View) -> None:
        if view.round > 0:  # nothing follows the last round, and features of 0 are worth 0
            self._keep_next_states(self._past[view.round - 1], np.zeros(self._phi_shape))
        self._backward_pass()

    def _backward_pass(self) -> None:
        """Refit every θ, from the last round to the first, on that round's plays so far.

        y = r + V̂(s'),  where V̂(s') is the best Q̂ of round h + 1 in s'    (Eq. 6)
        θ = Σ⁻¹ · (the sum of φy over the plays)                           (Eq. 7)
        """
        for h in reversed(range(self.setup.rounds)):
            plays = self._past[h]
            mean, variance = plays.next_states.query()
            next_q = self._q(h + 1, mean, variance)  # (runs, states, whom to play)
            best_next_q = next_q.max(axis=-1)  # the target then sets that against a pass
            y = estimators.regression_target(plays.rewards, best_next_q[:, plays.led_to])
            self._ridges[h].fit(y)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        mean, _ = self._predict(view)
        return {"value": mean}

    def _q(self, h: int, mean: Floats, variance: Floats) -> Floats:
        """Eq. 7: Q̂ = φ·θ + the bonus, in round h."""
        rounds_left = self.setup.rounds - h
        cap = rounds_left * self.setup.reward_scale if self.cap else math.inf
        return self.formulas.optimistic_q(mean, variance, self.zeta, cap)

    def _predict(self, view: View) -> tuple[Floats, Floats]:
        """φ·θ and φ'Σ⁻¹φ for every influencer."""
        runs, K, d = self._phi_shape
        phi_by_regression = self._phi(view).reshape(runs, self._regressions, -1, d)
        mean, variance = self._ridges[view.round].query(phi_by_regression)
        return mean.reshape(runs, K), variance.reshape(runs, K)

    def _phi(self, view: View) -> Floats:
        phi = np.ascontiguousarray(self._features(view, self.setup), dtype=float)
        if phi.shape != self._phi_shape:
            raise ValueError(f"features must always give {self._phi_shape}, not {phi.shape}")
        return phi

    def _regression_of(self, influencers: Ints) -> Ints:
        """Which of a round's regressions learns about each influencer: their own."""
        return influencers

    def _keep_next_states(self, plays: PastPlays, phi: Floats) -> None:
        """Keep a next state for each of the latest plays: that of the influencer who made it."""
        first = plays.next_states.states
        own_phi = phi[self._each_run, self._last_chosen]
        plays.next_states.add(self._last_chosen, own_phi[:, :, None])
        plays.led_to.extend(range(first, plays.next_states.states))


@dataclass
class LSVIUCB(SeparateLSVIUCB):
    """LSVI-UCB: one regression for each round, shared by all influencers.

    `c`, `eta`, `delta`, `cap`, `play_all` and `scale_rewards` are as in `SeparateLSVIUCB`. By
    default its `features` are the context, followed by a 1 in the influencer's own place.
    """

    name = "lsvi-ucb"
    features: str | FeatureMap = "one-hot"

    def bytes_per_run(self, setup: Setup) -> int:
        d = setup.context_size + setup.influencers
        return 8 * d * setup.influencers * setup.campaigns * setup.rounds

    def _regression_of(self, influencers: Ints) -> Ints:
        return np.zeros_like(influencers)

    def _keep_next_states(self, plays: PastPlays, phi: Floats) -> None:
        """All the latest plays led to one state, whose actions are all the influencers."""
        state = plays.next_states.states
        the_one_regression = np.zeros((len(phi), 1), np.int64)
        plays.next_states.add(the_one_regression, phi[:, None])
        plays.led_to.extend([state] * self._last_chosen.shape[1])
