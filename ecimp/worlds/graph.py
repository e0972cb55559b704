"""Cascades on a graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, compiled
from ..campaign import Spreads, View
from ..draws import uniform
from .audiences import chances
from .base import World, fingerprint

F32, U64 = np.float32, np.uint64


@dataclass(eq=False, repr=False)
class CascadeWorld(World):
    """Independent Cascade on a graph, in which `members` lists each node's neighbours."""

    members: Ints
    starts: Ints
    profiles: Floats
    seeds: Ints
    draw_contexts: Callable[[np.random.Generator, int], Floats]
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        self.profiles = np.ascontiguousarray(self.profiles, np.float32)
        self.influencers, self.users = len(self.seeds), len(self.starts) - 1
        self.context_size = len(self.profiles) - 1

    def contexts(self, rng: np.random.Generator, rounds: int) -> Floats:
        return self.draw_contexts(rng, rounds)

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        graph = self.members, self.starts, self.profiles, self.seeds
        depth = self.settings["depth"] or self.users
        return Spreads(*_sample(*graph, depth, view.context, chosen, keys))

    def describe(self) -> dict[str, Any]:
        return {**self.settings, "fingerprint": fingerprint(self.members, self.profiles)}


@compiled
def _sample(
    neighbours: Ints,
    starts: Ints,
    profiles: Floats,
    seeds: Ints,
    depth: int,
    contexts: Floats,
    chosen: Ints,
    draws: Ints,
) -> tuple[Ints, Ints]:
    """Independent Cascade from each chosen seed, for at most `depth` hops."""
    (runs, L), nodes = chosen.shape, len(starts) - 1
    users = np.empty(runs * L * nodes, np.int32)
    offsets = np.zeros(runs * L + 1, np.int64)
    chance, queue = np.empty(nodes, np.float32), np.empty(nodes + 1, np.int32)
    for r in range(runs):
        chances(profiles, 0, contexts[r], 0.0, 1.0, chance)
        for slot in range(L):
            k, left = chosen[r, slot], chance.copy()  # an active node has no chance left
            queue[0], left[seeds[k]] = seeds[k], 0
            head, tail, key = 0, 1, draws[r, k]
            for _ in range(min(depth, nodes)):
                frontier, head = queue[head:tail], tail
                if len(frontier) == 0:
                    break
                for node in frontier:
                    for edge in range(starts[U64(node)], starts[U64(node + 1)]):
                        target = U64(neighbours[U64(edge)])
                        hit = uniform(key, edge) < left[target]
                        left[target] *= F32(1 - hit)
                        queue[U64(tail)] = target
                        tail += hit
            at = offsets[r * L + slot]
            users[at : at + tail - 1] = queue[1:tail]
            offsets[r * L + slot + 1] = at + tail - 1
    return users[: offsets[-1]], offsets
