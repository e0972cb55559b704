"""A batch is some runs of one policy, played side by side, and apart from all other batches."""

import contextlib
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from . import checks, loop
from .agent import Agent
from .arrays import Floats, Ints
from .campaign import Feedback, Setup, View
from .policies import Oracle, Policy, label, recipe
from .worlds.base import World
from .worlds.guard import Guarded, is_built_in

MOST_RUNS = 64  # more at once only overflow the CPU's cache
MOST_RUNS_OF_OWN_CODE = 25
MOST_BYTES = 500_000_000

Tick = Callable[[int], object]  # is told of so many more finished campaigns, counted over runs


class Plays(NamedTuple):
    """Each play, as (runs, campaigns, rounds, L)."""

    credit: Floats
    influencer: Ints  # -1 where fewer than L were available
    post: Ints  # -1 unless it is a log's, and can be played only once

    @classmethod
    def together(cls, parts: list["Plays"]) -> "Plays":
        return cls(
            credit=np.concatenate([part.credit for part in parts]),
            influencer=np.concatenate([part.influencer for part in parts]),
            post=np.concatenate([part.post for part in parts]),
        )


@dataclass
class Batch:
    """Some runs of a policy in a world. Playing it changes neither."""

    world: World
    policy: Policy
    setup: Setup
    campaigns: int  # those that are scored

    def begin(self) -> tuple[Agent, loop.Environment]:
        """An agent that has been told the history, and the environment that it will meet."""
        world = self.world if is_built_in(self.world) else Guarded(self.world)
        environment = loop.Environment(world, self.setup, self.campaigns)
        agent = Agent(self.policy, self.setup)
        if isinstance(agent.policy, Oracle):
            environment.oracle = agent.policy
        loop.tell_history(agent, self.world)
        return agent, environment

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """Name this batch in any error, and seed the global generators, which own code may use."""
        numpy_state = np.random.get_state()  # noqa: NPY002
        python_state = random.getstate()
        seed = np.random.SeedSequence([self.setup.seed, self.setup.first_run]).generate_state(1)
        np.random.seed(seed)  # noqa: NPY002
        random.seed(int(seed[0]))
        try:
            with checks.blaming(f"playing {label(self.policy)!r} in {type(self.world).__name__}"):
                yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)

    def play(self, tick: Tick = lambda campaigns: None) -> Plays:
        """Play all the runs to their end."""
        setup = self.setup
        shape = (setup.runs, self.campaigns, setup.rounds, setup.L)
        plays = Plays(np.zeros(shape), np.full(shape, -1, np.int32), np.full(shape, -1, np.int32))
        with self.apart():
            agent, environment = self.begin()
            for t, view, feedback in loop.play(agent, environment):
                _note(plays, t, view, feedback, environment.today.replayed())
                if view.round == setup.rounds - 1:
                    tick(setup.runs)
        world = environment.world
        if isinstance(world, Guarded) and setup.runs > 1 and world.changed():
            # These runs felt each other's plays, so each is played again with a world to itself.
            return Plays.together([single.play() for single in self.divided(setup.runs)])
        return plays

    def warm_up(self) -> None:
        """Play a moment of it, so that numba loads the loops that it needs."""
        few = self.first_runs(2)
        with few.apart():
            for t, _, _ in loop.play(*few.begin()):
                if t > 0:
                    break

    def first_runs(self, count: int) -> "Batch":
        """A batch of up to so many of these runs."""
        return replace(self, setup=self.setup._replace(runs=min(self.setup.runs, count)))

    def divided(self, parts: int) -> list["Batch"]:
        """The same runs in so many batches."""
        batches = []
        for numbers in np.array_split(self.setup.run_numbers, min(parts, self.setup.runs)):
            setup = self.setup._replace(runs=len(numbers), first_run=int(numbers[0]))
            batches.append(replace(self, setup=setup))
        return batches

    def in_batches(self, size: int | None, workers: int) -> list["Batch"]:
        """The same runs in batches of this `size` at most, or else of one that fits in memory."""
        # A reader's code may draw once for a whole batch, so its batches must not follow `jobs`.
        own_code = recipe(self.policy) is None or not is_built_in(self.world)
        if size is None:
            fitting = max(MOST_BYTES // self._bytes_per_run(), 1)
            size = min(fitting, MOST_RUNS_OF_OWN_CODE if own_code else MOST_RUNS)
        parts = math.ceil(self.setup.runs / checks.whole("chunk_size", size))
        return self.divided(parts if own_code else workers * math.ceil(parts / workers))

    def _bytes_per_run(self) -> int:
        """Room for the ledger, for a regression, and for what the policy says that it keeps."""
        setup = self.setup
        plays = setup.campaigns * setup.rounds * setup.L
        vectors = 3 * plays + setup.influencers * (setup.context_size + setup.rounds)
        numbers = setup.users + vectors * (setup.context_size + 3)
        return 8 * numbers + self.policy.bytes_per_run(setup)


def _note(plays: Plays, t: int, view: View, feedback: Feedback, posts: Ints | None) -> None:
    made = feedback.chosen.shape[1]
    plays.credit[:, t, view.round, :made] = feedback.rewards
    plays.influencer[:, t, view.round, :made] = feedback.chosen
    if posts is not None:
        plays.post[:, t, view.round, :made] = posts
