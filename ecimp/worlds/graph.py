"""Cascades on a graph, by the live-edge form of Kempe, Kleinberg and Tardos (2003).

One key decides which edges are live in a round, and an influencer's spread is whoever they reach
over those. The union of the spreads is then one cascade from the whole seed set, and no spread
depends on who else is played.
"""

from collections.abc import Callable, Hashable, Iterable, Set
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import checks
from ..arrays import Floats, Ints, compiled, offsets_of
from ..campaign import Spreads, View
from ..draws import uniform
from .audiences import chances
from .base import ORACLE_SAMPLES, Prospects, World, fingerprint

FIXED_TRIALS = 512  # the oracle's, where no context changes the chances and so they are drawn once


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
        low = pd.Series(width).groupby(dice).cumsum().to_numpy() - width
        return cls(offsets_of(degrees), targets.astype("u4"), dice.astype("u4"), low, width)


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
        self.influencers, self.users = len(self.seeds), len(self.edges.starts) - 1
        self.context_size = self.settings["context_size"]
        self._counted = ~np.isin(np.arange(self.users), self.seeds)

    def contexts(self, rng: np.random.Generator, rounds: int) -> Floats:
        return self.draw_contexts(rng, rounds)

    def sampler(self, context: Floats) -> Callable[[int, np.uint64], Ints]:
        """A function from a seed node and a key to its spread, in this context."""
        openness, depth = np.ones(self.users, np.float32), self.settings.get("depth") or self.users
        if self.profiles is not None:
            chances(self.profiles, 0, context, 0.0, 1.0, openness)
        return partial(_reach, self.edges, openness, self._counted, depth)

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        runs = zip(map(self.sampler, view.context), self.seeds[chosen], keys[:, 0], strict=True)
        plays = [spread(seed, key) for spread, seeds, key in runs for seed in seeds]
        return Spreads(np.concatenate(plays), offsets_of([len(users) for users in plays]))

    def _trials(self, contexts: Floats, keys: Ints, count: int) -> tuple[Ints, Ints, Ints]:
        """For each context and seed, who is reached in trial rounds, with a bit for each round."""
        members, trials, word = [], [], min(count, 64)
        for spread, key in zip(map(self.sampler, contexts), keys, strict=True):
            for seed in self.seeds:
                bits = np.zeros((self.users, count // word), f"uint{word}")
                for trial in range(count):
                    bits[spread(seed, key + np.uint64(trial)), trial // word] |= 1 << trial % word
                members.append(np.flatnonzero(bits.any(axis=1)).astype(np.int32))
                trials.append(bits[members[-1]])
        return np.concatenate(members), offsets_of(list(map(len, members))), np.concatenate(trials)

    @cached_property
    def _fixed_trials(self) -> tuple[Ints, Ints, Ints]:
        return self._trials(np.ones((1, 1)), np.zeros(1, np.uint64), FIXED_TRIALS)

    def prospects(self, view: View) -> Prospects:
        if self.profiles is None:
            members, starts, trials = self._fixed_trials
        else:
            keys = view.noise[:, 0].view(np.uint64)
            members, starts, trials = self._trials(view.context, keys, ORACLE_SAMPLES)
        among = np.arange(view.plays.size + 1)
        return Prospects(members, starts, among[:-1] % (len(starts) - 1), among, None, trials)

    def describe(self) -> dict[str, Any]:
        profiles = [] if self.profiles is None else [self.profiles]
        return {**self.settings, "fingerprint": fingerprint(*self.edges, self.seeds, *profiles)}


@compiled
def _reach(
    edges: Edges, openness: Floats, counted: Ints, depth: int, seed: int, key: np.uint64
) -> Ints:
    """The counted nodes within `depth` live edges of the seed."""
    starts, targets, dice, low, width = edges
    left, queue = openness.copy(), np.empty(len(openness) + 1, np.int32)
    queue[0], left[seed], head, tail = seed, 0, 0, 1  # an active node has no chance left
    while head < tail and depth:
        frontier, head, depth = queue[head:tail], tail, depth - 1
        for node in frontier:
            for edge in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                target, roll = targets[edge], uniform(key, dice[edge]) - low[edge]
                live = (roll >= 0) & (roll < width[edge] * left[target])
                # This writes always and advances on a hit, to avoid a branch.
                queue[np.uint64(tail)], left[target] = target, left[target] * (not live)
                tail += live
    return queue[:tail][counted[queue[:tail]]]


def _no_contexts(rng: np.random.Generator, rounds: int) -> Floats:
    return np.ones((rounds, 1))


def from_graph(
    graph: Any,
    model: str = "ic",
    chance: float | str | None = None,
    influencers: int | Iterable[Hashable] = 10,
) -> World:
    """The world that `load_world` makes of a networkx graph. A round is one cascade.

    Users are numbered in the order of `list(graph)`, and `world.names` lists the influencers.
    Any influencer may pass a cascade on, but none counts as reached. The context is always [1].
    `reward_scale` is the largest spread in 16 trial rounds. The oracle estimates from 512, and
    keeps 68 bytes for each pair of an influencer and a node that they ever reach.

    Parameters
    ----------
    graph
        Influence runs along a directed edge, and both ways along an undirected one. Parallel
        edges each count, and self-loops are ignored. Later changes to the graph have no effect.
    model
        "ic" for Independent Cascade, or "lt" for Linear Threshold with thresholds that are
        uniform, and drawn afresh in each round.
    chance
        Every edge's chance (in "lt", its weight), or the name of the edge attribute that holds
        it. By default it is 0.1 in "ic", and 1 / the target's in-degree in "lt", where the
        weights into a node may sum to 1 at most.
    influencers
        A list of nodes, or how many to take of those with the most outgoing edges. Of equals,
        the earlier in the graph is taken.

    Examples
    --------
    >>> import networkx
    >>> graph = networkx.les_miserables_graph()
    >>> ecimp.load_world(graph, model="lt", influencers=3).names
    ['Valjean', 'Gavroche', 'Marius']
    >>> world = ecimp.load_world(graph, chance=0.2, influencers=["Cosette", "Javert", "Myriel"])
    >>> ecimp.run(world, ["oracle", "random"], L=2, runs=2, campaigns=2).policies
    ['oracle', 'random']
    """
    checks.one_of("model", model, ["ic", "lt"])
    nodes, numbers = list(graph), {node: number for number, node in enumerate(graph)}
    arcs = [arc for arc in graph.to_directed(as_view=True).edges(data=True) if arc[0] != arc[1]]
    if not arcs:
        raise ValueError("the graph must have an edge between two nodes")
    arcs.sort(key=lambda arc: (numbers[arc[0]], numbers[arc[1]]))
    sources, targets = np.array([(numbers[u], numbers[v]) for u, v, _ in arcs]).T
    if isinstance(chance, str):
        own = (checks.number(f"{chance!r} of edge {u, v}", e.get(chance), 0, 1) for u, v, e in arcs)
        width = np.fromiter(own, float)
    elif chance is None and model == "lt":
        width = 1 / np.bincount(targets)[targets]
    else:
        chance = checks.number("chance", 0.1 if chance is None else chance, 0, 1)
        width = np.full(len(arcs), chance)
    if model == "lt" and (sums := np.bincount(targets, width)).max() > 1 + 1e-6:
        raise ValueError(
            f"the weights into node {nodes[sums.argmax()]!r} sum to {sums.max():.7g}, and 'lt' "
            "allows 1 at most; scale them down, or leave out chance for 1 / in-degree"
        )
    degrees = np.bincount(sources, minlength=len(nodes))
    seeds = _seeds(influencers, numbers, degrees)
    edges, names = Edges.of(degrees, targets, width, model), [nodes[seed] for seed in seeds]
    sizes = {"influencers": len(seeds), "users": len(nodes), "context_size": 1}
    settings = {"name": "graph", "model": model, "chance": chance, **sizes}
    world = CascadeWorld(edges, seeds, names, _no_contexts, settings)
    # Scaled by all the nodes, small rewards would drown in the LSVI policies' bonus.
    spread, keys = world.sampler(np.ones(1)), np.arange(ORACLE_SAMPLES, dtype=np.uint64)
    world.reward_scale = max(1, *(len(spread(seed, key)) for seed in seeds for key in keys))
    return world


def _seeds(influencers: Any, numbers: dict[Hashable, int], degrees: Ints) -> Ints:
    if isinstance(influencers, str) or not isinstance(influencers, Iterable):
        count = checks.whole("influencers, if not a list,", influencers, 1, len(degrees) - 1)
        return np.argsort(-degrees, kind="stable")[:count]
    names = list(influencers)
    if unknown := [name for name in names if not (isinstance(name, Hashable) and name in numbers)]:
        raise ValueError(f"influencers must be nodes of the graph, and {unknown[0]!r} is not")
    seeds = [numbers[name] for name in names]
    if not 0 < len(set(seeds)) == len(seeds) < len(numbers):
        raise ValueError("influencers must name some of the nodes, but not all, and none twice")
    return np.array(sorted(seeds) if isinstance(influencers, Set) else seeds)
