"""Makes a world of a networkx graph."""

from collections.abc import Hashable, Iterable, Set
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..arrays import Floats, Ints
from .base import ORACLE_SAMPLES, World
from .cascades import CascadeWorld, Edges


class Arc(NamedTuple):
    """A directed edge between two nodes, by their numbers."""

    source: int
    target: int
    attributes: dict[str, Any]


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
    nodes = list(graph)
    numbers = {node: number for number, node in enumerate(nodes)}
    arcs = _arcs(graph, numbers)
    targets = np.array([arc.target for arc in arcs])
    degrees = np.bincount([arc.source for arc in arcs], minlength=len(nodes))

    if isinstance(chance, str):
        width = _own_chances(arcs, chance, nodes)
    elif chance is None and model == "lt":
        width = 1 / np.bincount(targets)[targets]
    else:
        chance = checks.number("chance", 0.1 if chance is None else chance, 0, 1)
        width = np.full(len(arcs), chance)
    if model == "lt":
        _check_weights(np.bincount(targets, width), nodes)

    seeds = _seeds(influencers, numbers, degrees)
    world = CascadeWorld(
        edges=Edges.of(degrees, targets, width, model),
        seeds=seeds,
        names=[nodes[seed] for seed in seeds],
        draw_contexts=_no_contexts,
        settings={
            "name": "graph",
            "model": model,
            "chance": chance,
            "influencers": len(seeds),
            "users": len(nodes),
            "context_size": 1,
        },
    )
    # Scaled by all the nodes, small rewards would drown in the LSVI policies' bonus.
    world.reward_scale = max(_largest_trial_spread(world), 1)
    return world


def _arcs(graph: Any, numbers: dict[Hashable, int]) -> list[Arc]:
    """The edges without self-loops, by source and then by target."""
    edges = graph.to_directed(as_view=True).edges(data=True)
    arcs = [Arc(numbers[u], numbers[v], attributes) for u, v, attributes in edges if u != v]
    if not arcs:
        raise ValueError("the graph must have an edge between two nodes")
    return sorted(arcs, key=lambda arc: (arc.source, arc.target))


def _own_chances(arcs: list[Arc], attribute: str, nodes: list[Hashable]) -> Floats:
    chances = np.empty(len(arcs))
    for i, arc in enumerate(arcs):
        name = f"{attribute!r} of edge {nodes[arc.source], nodes[arc.target]}"
        chances[i] = checks.number(name, arc.attributes.get(attribute), 0, 1)
    return chances


def _check_weights(sums: np.ndarray, nodes: list[Hashable]) -> None:
    if sums.max() > 1 + 1e-6:
        raise ValueError(
            f"the weights into node {nodes[sums.argmax()]!r} sum to {sums.max():.7g}, and 'lt' "
            "allows 1 at most; scale them down, or leave out chance for 1 / in-degree"
        )


def _seeds(influencers: Any, numbers: dict[Hashable, int], degrees: Ints) -> Ints:
    if isinstance(influencers, str) or not isinstance(influencers, Iterable):
        count = checks.whole("influencers, if not a list,", influencers, 1, len(degrees) - 1)
        return np.argsort(-degrees, kind="stable")[:count]
    seeds = []
    for name in influencers:
        if not (isinstance(name, Hashable) and name in numbers):
            raise ValueError(f"influencers must be nodes of the graph, and {name!r} is not")
        seeds.append(numbers[name])
    if not 0 < len(seeds) < len(numbers) or len(set(seeds)) < len(seeds):
        raise ValueError("influencers must name some of the nodes, but not all, and none twice")
    return np.array(sorted(seeds) if isinstance(influencers, Set) else seeds)


def _largest_trial_spread(world: CascadeWorld) -> int:
    spread = world.sampler(np.ones(1))
    keys = np.arange(ORACLE_SAMPLES, dtype=np.uint64)
    return max(len(spread(seed, key)) for seed in world.seeds for key in keys)
