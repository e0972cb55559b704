"""Policies that the paper lacks, against which its own can be measured."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .. import checks, kernels
from ..arrays import Floats
from ..campaign import Feedback, Setup, View
from ..ridge import Ridges, Rows
from .base import Policy

if TYPE_CHECKING:
    from ..worlds import World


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


@dataclass
class LogNormLinUCB(Policy):
    """LinUCB on log(1 + reward), with a regression per influencer that restarts each campaign."""

    name = "lognorm-linucb"
    eta: float = 1.0
    delta: float = 0.01

    def __post_init__(self) -> None:
        self.eta = checks.number("eta", self.eta, strict=True)
        self.delta = checks.number("delta", self.delta, 0, 1, strict=True)

    def start(self, setup: Setup) -> None:
        plays = setup.rounds * setup.L
        self._ridges = Ridges(setup.runs, setup.influencers, setup.context_size, self.eta, plays)
        self._targets = Rows(plays)
        self._width = math.sqrt(math.log(2 * setup.rounds * setup.influencers / self.delta) / 2)

    def scores(self, view: View) -> Floats:
        length = np.linalg.norm(view.context, axis=1, keepdims=True)
        unit = view.context / np.where(length > 0, length, 1)
        self._x = np.repeat(unit[:, None, None], self.setup.influencers, axis=1)
        mean, variance = self._ridges.query(self._x)
        return (mean + self._width * np.sqrt(np.maximum(variance, 0)))[..., 0]

    def observe(self, view: View, feedback: Feedback) -> None:
        self._ridges.add(feedback.chosen, self._x[:, : feedback.chosen.shape[1], 0])
        self._targets.append(np.log1p(feedback.rewards) / math.log(max(self.setup.reward_scale, 2)))
        self._ridges.fit(self._targets.arrays[0][:, : self._targets.count].copy())

    def end_campaign(self, view: View) -> None:
        self.start(self.setup)

    def bytes_per_run(self, setup: Setup) -> float:
        return 16 * setup.context_size * (setup.rounds * setup.L + setup.influencers)


class Oracle(Policy):
    """Knows each influencer's expected number of new users, and picks by marginal gain.

    The one policy that sees the world. It does not know the coming draw and it does not plan
    ahead, so it is a yardstick and not an upper bound.
    """

    name = "oracle"
    joint = True
    world: "World"

    def scores(self, view: View) -> Floats:
        if not view.picked.shape[1]:
            self._prospects = self.world.prospects(view)
        return kernels.marginal_gains(*self._prospects, view.reached, view.picked)

    def bytes_per_run(self, setup: Setup) -> float:
        return 128 * setup.influencers * setup.reward_scale
