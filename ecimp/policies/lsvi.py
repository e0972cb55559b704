"""The paper's two LSVI baselines."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import checks, estimators
from ..arrays import Floats, Ints
from ..campaign import Feedback, Setup, View
from ..ridge import Ridges, Rows
from .base import Policy

FeatureMap = Callable[[View, Setup], Floats]


def state_features(view: View, setup: Setup) -> Floats:
    """Algorithm 1's state, scaled: the context, the plays, the last reward, and an intercept."""
    features = np.empty((*view.plays.shape, setup.context_size + 3))
    features[..., :-3] = (view.context / setup.context_scale)[:, None]
    features[..., -3] = view.plays / setup.rounds
    features[..., -2] = view.last_reward / setup.reward_scale
    features[..., -1] = 1
    return features


def one_hot_features(view: View, setup: Setup) -> Floats:
    """The scaled context, followed by a 1 in the influencer's own place."""
    features = np.empty((*view.plays.shape, setup.context_size + setup.influencers))
    features[..., : setup.context_size] = (view.context / setup.context_scale)[:, None]
    features[..., setup.context_size :] = np.eye(setup.influencers)
    return features


class Stage:
    """What past campaigns showed about one round."""

    def __init__(self, setup: Setup, groups: int, d: int, eta: float) -> None:
        capacity = setup.campaigns * setup.L
        self.ridges = Ridges(setup.runs, groups, d, eta, capacity)
        self.rewards = Rows(capacity)
        self.arrivals = Rows(setup.campaigns * min(setup.L, groups))  # where earlier plays led
        self.leads_to: list[int] = []  # each play's row in the next stage's arrivals, or -1
        self.refreshed = 0


@dataclass
class SeparateLSVIUCB(Policy):
    """LSVI-UCB with separate thetas: a regression for each influencer and round (Eq. 6 and 7).

    `c` and `delta` set the bonus, `eta` is the ridge penalty, and `features(view, setup)` gives
    a (runs, influencers, d) array. Scores are in users.
    """

    name = "lsvi-ucb-separate"
    c: float = 0.0005
    eta: float = 1.0
    delta: float = 0.01
    features: FeatureMap = state_features

    def __post_init__(self) -> None:
        self.c = checks.number("c", self.c)
        self.eta = checks.number("eta", self.eta, strict=True)
        self.delta = checks.number("delta", self.delta, 0, 1, strict=True)
        if not callable(self.features):
            raise TypeError(f"features must be a function of (view, setup), not {self.features!r}")

    def _regressions(self, setup: Setup) -> int:
        """How many regressions a round has."""
        return setup.influencers

    def start(self, setup: Setup) -> None:
        self.stages: list[Stage] = []
        self._groups = self._regressions(setup)
        self._rows = np.arange(setup.runs)[:, None]

    def _states(self, view: View) -> Floats:
        """The features, as (runs, regressions, influencers in each, d)."""
        setup = self.setup
        x = np.ascontiguousarray(self.features(view, setup), dtype=float)
        d = self.stages[0].ridges.theta.shape[-1] if self.stages else x.shape[-1]
        if x.shape != (*view.plays.shape, d) or not d:
            raise ValueError(f"features must give (runs, influencers, d), not {x.shape}")
        if not self.stages:
            self.stages = [Stage(setup, self._groups, d, self.eta) for _ in range(setup.rounds)]
            self.zeta = estimators.exploration_factor(
                self.c, d, setup.campaigns, setup.rounds, self.delta
            )
        return x.reshape(setup.runs, self._groups, -1, d)

    def scores(self, view: View) -> Floats:
        self._x = self._states(view)
        mean, self._variance = self.stages[view.round].ridges.query(self._x)
        q = estimators.optimistic_q(mean, self._variance, self.zeta, self.setup.rounds - view.round)
        users = q.reshape(view.plays.shape) * self.setup.reward_scale
        return np.where(view.total_plays > 0, users, np.inf)

    def observe(self, view: View, feedback: Feedback) -> None:
        stage, chosen = self.stages[view.round], feedback.chosen
        if view.round and self._previous.size:
            self._link(self.stages[view.round - 1], stage)
        self._previous: Ints = chosen % self._groups
        x = self._x.reshape(*view.plays.shape, -1)
        stage.ridges.add(self._previous, x[self._rows, chosen])
        stage.rewards.append(feedback.rewards / self.setup.reward_scale)
        stage.leads_to += [-1] * chosen.shape[1]

    def _link(self, before: Stage, now: Stage) -> None:
        """Keep the states that the last round's plays led to: one for each regression played."""
        groups, plays = self._previous[:, : self._groups], self._previous.shape[1]
        before.leads_to[-plays:] = [now.arrivals.count + i % self._groups for i in range(plays)]
        where = self._rows, groups
        now.arrivals.append(self._x[where], groups, self._variance[where])

    def end_campaign(self, view: View) -> None:
        """The backward pass: each round is fitted to its rewards plus the next round's values."""
        next_q = np.zeros((self.setup.runs, 1))
        for rounds_left, stage in enumerate(reversed(self.stages), start=1):
            if stage.leads_to:
                rewards = stage.rewards.arrays[0][:, : stage.rewards.count]
                stage.ridges.fit(estimators.regression_target(rewards, next_q[:, stage.leads_to]))
            next_q = np.zeros((self.setup.runs, stage.arrivals.count + 1))  # the last is for -1
            if stage.arrivals.count:
                mean, variance = stage.ridges.refresh(stage.arrivals, stage.refreshed)
                q = estimators.optimistic_q(mean, variance, self.zeta, rounds_left)
                next_q[:, :-1] = q.max(axis=-1)
            stage.refreshed = len(stage.ridges)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        mean, _ = self.stages[view.round].ridges.query(self._states(view))
        return {"value": mean.reshape(view.plays.shape) * self.setup.reward_scale}

    def bytes_per_run(self, setup: Setup) -> float:
        d, K = setup.context_size + 3, setup.influencers
        return 8 * d * setup.rounds * (4 * setup.campaigns * setup.L + K)


@dataclass
class LSVIUCB(SeparateLSVIUCB):
    """LSVI-UCB: one regression for each round, shared by all influencers.

    It takes the settings of `SeparateLSVIUCB`. A state is worth its best influencer's Q̂.
    """

    name = "lsvi-ucb"
    features: FeatureMap = one_hot_features

    def _regressions(self, setup: Setup) -> int:
        return 1

    def bytes_per_run(self, setup: Setup) -> float:
        d = setup.context_size + setup.influencers
        return 8 * d * setup.rounds * setup.campaigns * (3 * setup.L + setup.influencers)
