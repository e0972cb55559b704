"""Made-up worlds: the paper's graph, and one in which the topic matters."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import checks, kernels
from ..arrays import Floats, Ints, offsets_of
from ..campaign import Spreads, View
from .base import Prospects, World, fingerprint


@dataclass(eq=False, repr=False)
class Simulated(World):
    """Lists of users, each of whom responds with chance sigmoid(bias + profile·context)."""

    members: Ints
    starts: Ints
    profiles: Floats  # a row for each dimension of the context, and a last one for the bias
    draw_contexts: Callable[[np.random.Generator, int], Floats]
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        self.members = self.members.astype(np.int32)
        self.profiles = np.ascontiguousarray(self.profiles, np.float32)
        self.influencers, self.users = self.settings["influencers"], self.settings["users"]
        self.context_size = len(self.profiles) - 1

    def contexts(self, rng: np.random.Generator, rounds: int) -> Floats:
        return self.draw_contexts(rng, rounds)

    def describe(self) -> dict[str, Any]:
        return {**self.settings, "fingerprint": fingerprint(self.members, self.profiles)}


@dataclass(eq=False, repr=False)
class AudienceWorld(Simulated):
    """Each influencer has an audience, whose members respond independently (Eq. 4)."""

    tastes: Floats  # (influencers, context_size): the part of a profile that an audience shares

    def __post_init__(self) -> None:
        super().__post_init__()
        self.reward_scale = int(np.diff(self.starts).max())

    def _terms(self, view: View) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        shifts = np.einsum("rd,kd->rk", view.context, self.tastes)
        damping = (view.plays + 1.0) ** -self.settings.get("fatigue", 0)
        return self.profiles, self.starts, view.context, shifts, damping

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        return Spreads(*kernels.sample_audiences(self.members, *self._terms(view), chosen, keys))

    def prospects(self, view: View) -> Prospects:
        own = np.tile(np.arange(self.influencers), len(view.plays))
        chance = kernels.all_chances(*self._terms(view))
        return Prospects(self.members, self.starts, own, np.arange(len(own) + 1), chance)

    def at(self, campaign: int, campaigns: int) -> World:
        drift = self.settings.get("drift", 0)
        if not drift:
            return self
        later, rng = copy.copy(self), np.random.default_rng([self.settings["seed"], 1])
        size = 2 * self.settings["context_strength"]
        for change in rng.normal(0, size, (campaign, *self.tastes.shape)):
            later.tastes = math.sqrt(1 - drift**2) * later.tastes + drift * change
        return later


@dataclass(eq=False, repr=False)
class CascadeWorld(Simulated):
    """Independent Cascade on a graph, in which `members` lists each node's neighbours."""

    seeds: Ints

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        graph = self.members, self.starts, self.profiles, self.seeds
        depth = self.settings["depth"] or self.users
        return Spreads(*kernels.sample_cascades(*graph, depth, view.context, chosen, keys))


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

    Each new node joins `attachment` older ones. A cascade stops after `depth` hops, or runs to
    its end if `depth` is None. `seed` makes the graph and the users' profiles.
    """
    import networkx

    settings = _sizes("synthetic", influencers, users, context_size, seed)
    checks.whole("influencers", influencers, 1, users)
    settings["attachment"] = checks.whole("attachment", attachment, 1, users - 1)
    settings["depth"] = None if depth is None else checks.whole("depth", depth)
    size = users * (400 * attachment + 24 * context_size)
    checks.fits_in_memory("This world", size, "users, attachment or context_size")

    graph = networkx.barabasi_albert_graph(users, attachment, seed=settings["seed"])
    lists = [sorted(graph[node]) for node in range(users)]
    degrees = np.array([len(neighbours) for neighbours in lists])
    hubs = np.argsort(-degrees, kind="stable")[:influencers]
    profiles = np.zeros((context_size + 1, users))
    profiles[:-1] = np.random.default_rng(seed).normal(1, math.sqrt(3), (context_size, users))
    shared = partial(_normal_contexts, context_size), settings
    world: World
    if depth == 1:
        members, tastes = np.concatenate([lists[k] for k in hubs]), np.zeros((1, context_size))
        starts = offsets_of(degrees[hubs])
        tastes = tastes.repeat(influencers, axis=0)
        world = AudienceWorld(members, starts, profiles[:, members], *shared, tastes)
    else:
        world = CascadeWorld(np.concatenate(lists), offsets_of(degrees), profiles, *shared, hubs)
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

    Influencer k can reach users / (5 + 1.5k) of the users. `context_strength` scales the effect
    of the context; at 0 it has none. As `overlap` goes from 0 to 1, the pool that audiences are
    drawn from shrinks from everyone to the largest audience. The chances of an influencer's n-th
    play in a campaign are divided by n to the power `fatigue`. Between campaigns, `drift` mixes
    fresh noise into each audience's tastes; at 1 they are drawn anew.
    """
    settings = _sizes("topical", influencers, users, context_size, seed) | {
        "context_strength": checks.number("context_strength", context_strength),
        "overlap": checks.number("overlap", overlap, 0, 1),
        "fatigue": checks.number("fatigue", fatigue),
        "drift": checks.number("drift", drift, 0, 1),
    }
    pairs = influencers + users * math.log(1 + influencers)
    checks.fits_in_memory("This world", 24 * pairs * context_size, "users or context_size")

    rng = np.random.default_rng(seed)
    sizes = np.maximum(users / (5 + 1.5 * np.arange(influencers)), 1).astype(int)
    pool = round(users - overlap * (users - sizes[0]))
    tastes = rng.normal(0, 2 * context_strength, (influencers, context_size))
    members = np.concatenate([np.sort(rng.choice(pool, size, replace=False)) for size in sizes])
    profiles = rng.normal(0, context_strength, (context_size + 1, len(members)))
    profiles[-1] = rng.normal(-3.5, 1, len(members))
    contexts = partial(_topic_contexts, context_size)
    return AudienceWorld(members, offsets_of(sizes), profiles, contexts, settings, tastes)
