"""Cascades on a graph, by the live-edge form of Kempe, Kleinberg and Tardos (2003).

One key decides which edges are live in a round, and an influencer's spread is whoever they reach
over those. The union of the spreads is then one cascade from the whole seed set, and no spread
depends on who else is played.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints, compiled, offsets_of
from ..campaign import Spreads, View
from ..draws import uniform
from .base import ORACLE_SAMPLES, Prospects, World, fingerprint
from .chances import chances

FIXED_TRIALS = 512  # the oracle's, where no context changes the chances and so they are drawn once
Sampler = Callable[[int, np.uint64], Ints]


class Edges(NamedTuple):
    """Edges, by their source. One is live if its die falls from `low` to below `low + width`."""

    starts: Ints
    targets: Ints
    dice: Ints
    low: Floats
    width: Floats

    @classmethod
    def of(cls, degrees: Ints, targets: Ints, width: Floats, model: str = "ic") -> "Edges":
        """In "ic" each edge has a die. In "lt" those into a node share one, so one at most wins."""
        dice = targets if model == "lt" else np.arange(len(targets))
        high = pd.Series(width).groupby(dice).cumsum().to_numpy()
        return cls(
            starts=offsets_of(degrees),
            targets=targets.astype(np.uint32),
            dice=dice.astype(np.uint32),
            low=high - width,
            width=width,
        )


class Trials(NamedTuple):
    """For each context and seed, who is reached in trial rounds, as in `Prospects`."""

    members: Ints
    starts: Ints
    bits: Ints  # (members, words), with a bit for each round


@dataclass(eq=False, repr=False)
class CascadeWorld(World):
    """Influencers start cascades. Any of them may pass one on, but none counts as reached."""

    edges: Edges
    seeds: Ints
    names: list[Hashable]
    draw_contexts: Callable[[np.random.Generator, int], Floats]
    settings: dict[str, Any]
    profiles: Floats | None = None  # with these, a context scales each node's chances (Eq. 4)

    def __post_init__(self) -> None:
        self.influencers = len(self.seeds)
        self.users = len(self.edges.starts) - 1
        self.context_size = self.settings["context_size"]
        self._counted = ~np.isin(np.arange(self.users), self.seeds)

    def contexts(self, rng: np.random.Generator, rounds: int) -> Floats:
        return self.draw_contexts(rng, rounds)

    def sampler(self, context: Floats) -> Sampler:
        """A function from a seed node and a key to its spread, in this context."""
        openness = np.ones(self.users, np.float32)
        if self.profiles is not None:
            chances(self.profiles, first=0, context=context, shift=0.0, damping=1.0, out=openness)
        depth = self.settings.get("depth") or self.users
        return partial(_reach, self.edges, openness, self._counted, depth)

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        round_keys = keys[:, 0]  # all the plays of a round see the same live edges
        plays = []
        for context, seeds, key in zip(view.context, self.seeds[chosen], round_keys, strict=True):
            spread = self.sampler(context)
            plays += [spread(seed, key) for seed in seeds]
        return Spreads(np.concatenate(plays), offsets_of([len(users) for users in plays]))

    def prospects(self, view: View) -> Prospects:
        runs, K = view.plays.shape
        if self.profiles is None:
            trials = self._fixed_trials
            outcomes = np.tile(np.arange(K), runs)
        else:
            keys = view.noise[:, 0].view(np.uint64)
            trials = self._trials(view.context, keys, ORACLE_SAMPLES)
            outcomes = np.arange(runs * K)
        return Prospects(
            members=trials.members,
            starts=trials.starts,
            outcomes=outcomes,
            among=np.arange(runs * K + 1),
            trials=trials.bits,
        )

    @cached_property
    def _fixed_trials(self) -> Trials:
        return self._trials(np.ones((1, 1)), np.zeros(1, np.uint64), FIXED_TRIALS)

    def _trials(self, contexts: Floats, keys: Ints, count: int) -> Trials:
        members = []
        bits = []
        for context, key in zip(contexts, keys, strict=True):
            spread = self.sampler(context)
            for seed in self.seeds:
                by_node = self._trial_bits(spread, seed, key, count)
                reached = np.flatnonzero(by_node.any(axis=1))
                members.append(reached.astype(np.int32))
                bits.append(by_node[reached])
        starts = offsets_of([len(reached) for reached in members])
        return Trials(np.concatenate(members), starts, np.concatenate(bits))

    def _trial_bits(self, spread: Sampler, seed: int, key: np.uint64, count: int) -> Ints:
        """(nodes, words), with a bit for each of `count` trials: whether the node was reached."""
        word_size = min(count, 64)
        bits = np.zeros((self.users, count // word_size), f"uint{word_size}")
        for trial in range(count):
            word, bit = divmod(trial, word_size)
            bits[spread(seed, key + np.uint64(trial)), word] |= 1 << bit
        return bits

    def describe(self) -> dict[str, Any]:
        arrays = list(self.edges) + [self.seeds]
        if self.profiles is not None:
            arrays.append(self.profiles)
        return self.settings | {"fingerprint": fingerprint(arrays)}


@compiled  # 9 times as fast as a search in NumPy
def _reach(
    edges: Edges, openness: Floats, counted: Bools, depth: int, seed: int, key: np.uint64
) -> Ints:
    """The counted nodes within `depth` live edges of the seed, by a breadth-first search."""
    openness = openness.copy()
    openness[seed] = 0  # an active node has no chance left
    queue = np.empty(len(openness), np.int32)
    queue[0] = seed
    head = 0
    tail = 1
    for _ in range(depth):
        frontier = queue[head:tail]
        if len(frontier) == 0:
            break
        head = tail
        tail += _hop(edges, openness, key, frontier, out=queue[tail:])
    active = queue[:tail]
    return active[counted[active]]


@compiled
def _hop(edges: Edges, openness: Floats, key: np.uint64, frontier: Ints, out: Ints) -> int:
    """Write the nodes that the frontier activates to the start of `out`, and count them."""
    count = 0
    for node in frontier:
        # With signed numbers for the edges, a run takes 1.2 times as long.
        for edge in range(np.uint64(edges.starts[node]), np.uint64(edges.starts[node + 1])):
            target = edges.targets[edge]
            roll = uniform(key, edges.dice[edge]) - edges.low[edge]
            if (roll >= 0) & (roll < edges.width[edge] * openness[target]):
                openness[target] = 0
                out[count] = target
                count += 1
    return count
