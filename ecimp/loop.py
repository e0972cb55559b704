"""Algorithm 1's loop, in which an agent meets an environment."""

from collections.abc import Iterator

import numpy as np

from . import draws
from .agent import Agent
from .arrays import Bools, Floats, Ints, frozen
from .campaign import Feedback, Setup, Spreads, View
from .policies import Oracle
from .worlds.base import World


class Environment:
    """A world with the luck of some runs. Every policy meets the same luck."""

    def __init__(self, world: World, setup: Setup, campaigns: int) -> None:
        self.world = world
        self.setup = setup
        self.campaigns = campaigns
        self.oracle: Oracle | None = None  # the one policy that is shown the world
        self._generators = draws.generators(setup.seed, setup.run_numbers)

    def begin_campaign(self, t: int) -> None:
        setup = self.setup
        self.today = self.world.at(t, self.campaigns)
        contexts = [self.today.contexts(rng, setup.rounds) for rng in self._generators]
        self._contexts = np.array(contexts, float)
        self._keys = draws.keys(
            draws.SPREADS, setup.seed, setup.run_numbers, t, setup.rounds, setup.influencers
        )
        if self.oracle is not None:
            self.oracle.world = self.today

    def context(self, h: int) -> Floats:
        return self._contexts[:, h]

    def available(self) -> Bools | None:
        return self.today.available(self.setup.runs)

    def spreads(self, view: View, chosen: Ints) -> Spreads:
        return self.today.spreads(view, frozen(chosen), self._keys[view.round])


def play(agent: Agent, environment: Environment) -> Iterator[tuple[int, View, Feedback]]:
    """Play every campaign. Each round is given out, for the record, before it is learned from."""
    for t in range(environment.campaigns):
        environment.begin_campaign(t)
        for h in range(agent.setup.rounds):
            view = agent.view(environment.context(h), environment.available())
            chosen = agent.choose(view)  # the L highest scores
            spreads = environment.spreads(view, chosen)
            feedback = agent.ledger.record(chosen, spreads)  # who is new, and whose reward
            yield t, view, feedback
            agent.policy.observe(view, feedback)
        agent.next_campaign()  # LSVI makes its backward pass here


def tell_history(agent: Agent, world: World) -> None:
    """Tell an agent of a log's earlier posts, as past campaigns of one post a round."""
    history = world.history()
    H = agent.setup.rounds
    for first in range(0, len(history), H):
        if not isinstance(agent.policy, Oracle):  # it has nothing to learn
            for context, author, users in history[first : first + H]:
                agent.tell(context, [author], [users])
        agent.next_campaign()
