"""Made-up worlds: the paper's graph, and one in which the topic matters."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..arrays import Floats, offsets_of
from .audiences import AudienceWorld
from .base import World
from .cascades import CascadeWorld, Edges

LARGEST_WORLD = 500_000_000  # numbers in the profiles or the graph


def _normal_contexts(d: int, rng: np.random.Generator, rounds: int) -> Floats:
    return rng.normal(1, math.sqrt(0.1), (rounds, d))


def _topic_contexts(d: int, rng: np.random.Generator, rounds: int) -> Floats:
    return rng.dirichlet(np.full(d, 0.2), rounds)


def _sizes(name: str, influencers: int, users: int, d: int, seed: int) -> dict[str, Any]:
    return {
        "name": name,
        "influencers": checks.whole("influencers", influencers),
        "users": checks.whole("users", users, high=2**31 - 1),
        "context_size": checks.whole("context_size", d),
        "seed": checks.whole("seed", seed, 0),
    }


def synthetic(
    influencers: int = 10,
    users: int = 30_000,
    context_size: int = 10,
    attachment: int = 3,
    depth: int | None = 1,
    seed: int = 0,
) -> World:
    """The paper's world (section 5.1): a Barabási-Albert graph whose hubs are the influencers.

    Parameters
    ----------
    influencers
        K, how many of the nodes with the most neighbours can be played.
    users
        The nodes of the graph.
    context_size
        The length of a context.
    attachment
        How many older nodes each new one joins.
    depth
        The hops after which a cascade stops, or None to let it run to its end. Beyond one hop, a
        round is one Independent Cascade from all who are played, and no influencer counts as
        reached. The oracle then estimates from 16 trial rounds, and is slow.
    seed
        It makes the graph and the users' profiles.
    """
    import networkx

    settings = _sizes("synthetic", influencers, users, context_size, seed)
    checks.whole("influencers", influencers, 1, users)
    settings["attachment"] = checks.whole("attachment", attachment, 1, users - 1)
    settings["depth"] = None if depth is None else checks.whole("depth", depth)
    size = users * (20 * attachment + context_size)
    checks.within_limit("users × (20 × attachment + context_size)", size, LARGEST_WORLD)

    graph = networkx.barabasi_albert_graph(users, attachment, seed=settings["seed"])
    neighbours = [sorted(graph[node]) for node in range(users)]
    degrees = np.array([len(nodes) for nodes in neighbours])
    hubs = np.argsort(-degrees, kind="stable")[:influencers]
    profiles = np.zeros((context_size + 1, users))  # the last row is the bias, which stays 0
    profiles[:-1] = np.random.default_rng(seed).normal(1, math.sqrt(3), (context_size, users))
    draw_contexts = partial(_normal_contexts, context_size)
    world: World
    if depth == 1:
        nodes = np.concatenate([neighbours[hub] for hub in hubs])
        members, _ = pd.factorize(nodes)  # numbered side by side, they stay in the CPU's cache
        world = AudienceWorld(
            members=members,
            starts=offsets_of(degrees[hubs]),
            profiles=profiles[:, nodes],
            tastes=np.zeros((influencers, context_size)),
            draw_contexts=draw_contexts,
            settings=settings,
        )
    else:
        world = CascadeWorld(
            edges=Edges.of(degrees, np.concatenate(neighbours), width=np.ones(degrees.sum())),
            seeds=hubs,
            names=hubs.tolist(),
            draw_contexts=draw_contexts,
            settings=settings,
            profiles=profiles.astype(np.float32),
        )
    world.context_scale = math.sqrt(1.1 * context_size)
    return world


def topical(
    influencers: int = 10,
    users: int = 30_000,
    context_size: int = 10,
    context_strength: float = 1.0,
    overlap: float = 0.0,
    fatigue: float = 0.0,
    drift: float = 0.0,
    seed: int = 0,
) -> World:
    """A world in which each audience has its favourite topics. It is not in the paper.

    Parameters
    ----------
    influencers
        K, how many there are. Influencer k can reach one user in 5 + 1.5k.
    users
        How many users there are.
    context_size
        The number of topics, of which each context is a mixture.
    context_strength
        It scales the effect of the context, which at 0 has none.
    overlap
        From 0 to 1: the pool that audiences are drawn from shrinks from everyone to the largest.
    fatigue
        The chances of an influencer's n-th play in a campaign are divided by n to this power.
    drift
        From 0 to 1: the fresh noise mixed into tastes between campaigns. At 1 they are all new.
    seed
        It makes the audiences and their profiles.
    """
    settings = _sizes("topical", influencers, users, context_size, seed) | {
        "context_strength": checks.number("context_strength", context_strength),
        "overlap": checks.number("overlap", overlap, 0, 1),
        "fatigue": checks.number("fatigue", fatigue),
        "drift": checks.number("drift", drift, 0, 1),
    }
    size = (users + influencers) * context_size
    checks.within_limit("(users + influencers) × context_size", size, LARGEST_WORLD)

    rng = np.random.default_rng(seed)
    sizes = np.maximum(users / (5 + 1.5 * np.arange(influencers)), 1).astype(int)
    pool = round(users - overlap * (users - sizes.max()))
    tastes = rng.normal(0, 2 * context_strength, (influencers, context_size))
    members = np.concatenate([np.sort(rng.choice(pool, size, replace=False)) for size in sizes])
    profiles = rng.normal(0, context_strength, (context_size + 1, len(members)))
    profiles[-1] = rng.normal(-3.5, 1, len(members))  # the bias
    return AudienceWorld(
        members=members,
        starts=offsets_of(sizes),
        profiles=profiles,
        tastes=tastes,
        draw_contexts=partial(_topic_contexts, context_size),
        settings=settings,
    )
