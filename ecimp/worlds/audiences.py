"""A world in which each influencer has an audience, whose members respond independently (Eq. 4).

The sampler uses plain IEEE arithmetic, so a key gives the same spread on every processor.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, compiled, dense
from ..campaign import Spreads, View
from ..draws import uniform
from .base import Prospects, World, fingerprint

F32 = np.float32


@dataclass(eq=False, repr=False)
class AudienceWorld(World):
    """A member responds with chance fatigue · sigmoid(bias + (profile + taste)·context)."""

    members: Ints
    starts: Ints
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

    def _terms(self, view: View) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        shifts = np.einsum("rd,kd->rk", view.context, self.tastes)
        damping = (view.plays + 1.0) ** -self.settings.get("fatigue", 0)
        return self.profiles, self.starts, view.context, shifts, damping

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        return Spreads(*_sample(self.members, *self._terms(view), chosen, keys))

    def prospects(self, view: View) -> Prospects:
        own = np.tile(np.arange(self.influencers), len(view.plays))
        chance = _all_chances(*self._terms(view))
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

    def describe(self) -> dict[str, Any]:
        return {**self.settings, "fingerprint": fingerprint(self.members, self.profiles)}


@dense
def _exp(x: np.float32) -> np.float32:
    """exp(x) to about 5 digits. The polynomial vectorises: np.exp takes a run 1.6 times as long."""
    y = min(max(x, F32(-40)), F32(40)) * F32(1 / 64)
    tail = F32(1 / 24) + y * (F32(1 / 120) + y * (F32(1 / 720) + y * F32(1 / 5040)))
    y = F32(1) + y * (F32(1) + y * (F32(1 / 2) + y * (F32(1 / 6) + y * tail)))
    for _ in range(6):
        y *= y
    return y


@dense
def chances(
    profiles: Floats, first: int, context: Floats, shift: float, damping: float, out: Floats
) -> None:
    """damping · sigmoid(shift + bias + profile·context), for the columns from `first` on."""
    n, d = len(out), len(context)
    if len(profiles) != d + 1 or first < 0 or first + n > profiles.shape[1]:
        raise ValueError("the profiles do not fit the context or the audience")
    bias = profiles[d, first : first + n]
    for j in range(n):
        out[j] = bias[j] + F32(shift)
    for i in range(d):
        row, y = profiles[i, first : first + n], F32(context[i])
        for j in range(n):
            out[j] += row[j] * y
    for j in range(n):
        out[j] = F32(damping) / (F32(1) + _exp(-out[j]))


@compiled
def _all_chances(
    profiles: Floats, starts: Ints, contexts: Floats, shifts: Floats, damping: Floats
) -> Floats:
    """The chance of every (influencer, user) pair, in every run."""
    out = np.empty((len(contexts), starts[-1]), np.float32)
    for r in range(len(contexts)):
        for k in range(len(starts) - 1):
            part = out[r, starts[k] : starts[k + 1]]
            chances(profiles, starts[k], contexts[r], shifts[r, k], damping[r, k], part)
    return out


@dense
def _respond(audience: Ints, chance: Floats, key: np.uint64, out: Ints) -> int:
    """Write the members who respond to the start of `out`, and count them."""
    n, count = min(len(audience), len(chance), len(out)), np.uint64(0)
    hit = np.empty(n, np.uint8)
    for j in range(n):
        hit[j] = uniform(key, j) < chance[j]
    for j in range(n):  # writes always and advances on a hit, to avoid a branch
        out[count] = audience[j]
        count += np.uint64(hit[j])
    return int(count)


@compiled
def _sample(
    members: Ints,
    profiles: Floats,
    starts: Ints,
    contexts: Floats,
    shifts: Floats,
    damping: Floats,
    chosen: Ints,
    keys: Ints,
) -> tuple[Ints, Ints]:
    (runs, L), sizes = chosen.shape, starts[1:] - starts[:-1]
    users, offsets = np.empty(runs * L * sizes.max(), np.int32), np.zeros(runs * L + 1, np.int64)
    chance = np.empty(sizes.max(), np.float32)
    for play in range(runs * L):
        r, k, at = play // L, chosen[play // L, play % L], offsets[play]
        own, audience = chance[: sizes[k]], members[starts[k] : starts[k + 1]]
        chances(profiles, starts[k], contexts[r], shifts[r, k], damping[r, k], own)
        offsets[play + 1] = at + np.int64(_respond(audience, own, keys[r, k], users[at:]))
    return users[: offsets[-1]], offsets
