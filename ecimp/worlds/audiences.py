"""A world in which each influencer has an audience, whose members respond independently (Eq. 4)."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, compiled, dense
from ..campaign import Spreads, View
from ..draws import uniform
from .base import Prospects, World, fingerprint
from .chances import chances


class Terms(NamedTuple):
    """All that a round's chances depend on."""

    profiles: Floats
    starts: Ints
    contexts: Floats  # (runs, context_size)
    shifts: Floats  # (runs, influencers), taste·context
    damping: Floats  # (runs, influencers), from fatigue


@dataclass(eq=False, repr=False)
class AudienceWorld(World):
    """A member responds with chance fatigue · sigmoid(bias + (profile + taste)·context)."""

    members: Ints  # every audience, laid end to end
    starts: Ints  # of each audience in members
    profiles: Floats  # a row for each dimension of the context, and a last one for the bias
    tastes: Floats  # (influencers, context_size): the part of a profile that an audience shares
    draw_contexts: Callable[[np.random.Generator, int], Floats]
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        self.members = self.members.astype(np.int32)
        self.profiles = np.ascontiguousarray(self.profiles, np.float32)
        self.influencers, self.context_size = self.tastes.shape
        self.users = self.settings["users"]
        self.reward_scale = int(np.diff(self.starts).max())

    def contexts(self, rng: np.random.Generator, rounds: int) -> Floats:
        return self.draw_contexts(rng, rounds)

    def _terms(self, view: View) -> Terms:
        return Terms(
            profiles=self.profiles,
            starts=self.starts,
            contexts=view.context,
            shifts=np.einsum("rd,kd->rk", view.context, self.tastes),
            damping=(view.plays + 1.0) ** -self.settings.get("fatigue", 0),
        )

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        return _sample(self.members, self._terms(view), chosen, keys)

    def prospects(self, view: View) -> Prospects:
        runs = len(view.plays)
        return Prospects(
            members=self.members,
            starts=self.starts,
            outcomes=np.tile(np.arange(self.influencers), runs),  # each has one: their audience
            among=np.arange(runs * self.influencers + 1),
            chance=_all_chances(self._terms(view)),
        )

    def at(self, campaign: int, campaigns: int) -> World:
        drift = self.settings.get("drift", 0)
        if not drift:
            return self
        later = copy.copy(self)
        rng = np.random.default_rng([self.settings["seed"], 1])
        deviation = 2 * self.settings["context_strength"]
        for change in rng.normal(0, deviation, (campaign, self.influencers, self.context_size)):
            later.tastes = math.sqrt(1 - drift**2) * later.tastes + drift * change
        return later

    def describe(self) -> dict[str, Any]:
        return {**self.settings, "fingerprint": fingerprint([self.members, self.profiles])}


@compiled  # 5 times as fast as NumPy
def _sample(members: Ints, terms: Terms, chosen: Ints, keys: Ints) -> Spreads:
    """Who responds to each play."""
    runs, L = chosen.shape
    largest = np.diff(terms.starts).max()
    users = np.empty(runs * L * largest, np.int32)
    offsets = np.zeros(runs * L + 1, np.int64)
    for run in range(runs):
        for slot in range(L):
            k = chosen[run, slot]
            audience = members[terms.starts[k] : terms.starts[k + 1]]
            chance = np.empty(len(audience), np.float32)
            _audience_chances(terms, run, k, out=chance)
            play = run * L + slot
            count = _respond(audience, chance, keys[run, k], out=users[offsets[play] :])
            offsets[play + 1] = offsets[play] + count
    return Spreads(users[: offsets[-1]], offsets)


@dense
def _respond(audience: Ints, chance: Floats, key: np.uint64, out: Ints) -> int:
    """Write the members who respond to the start of `out`, and count them."""
    n = min(len(audience), len(chance), len(out))
    hits = np.empty(n, np.uint8)  # 1 or 0; a loop of their own can use vector instructions
    for j in range(n):
        hits[j] = 1 if uniform(key, j) < chance[j] else 0
    count = 0
    for j in range(n):  # with `if hits[j]`, a run takes 1.1 times as long
        out[count] = audience[j]
        count += hits[j]
    return count


@compiled  # 4 times as fast as NumPy
def _all_chances(terms: Terms) -> Floats:
    """The chance of every (influencer, user) pair, in every run."""
    runs, K = terms.shifts.shape
    out = np.empty((runs, terms.starts[-1]), np.float32)
    for run in range(runs):
        for k in range(K):
            _audience_chances(terms, run, k, out=out[run, terms.starts[k] : terms.starts[k + 1]])
    return out


@compiled
def _audience_chances(terms: Terms, run: int, k: int, out: Floats) -> None:
    chances(
        terms.profiles,
        first=terms.starts[k],
        context=terms.contexts[run],
        shift=terms.shifts[run, k],
        damping=terms.damping[run, k],
        out=out,
    )
