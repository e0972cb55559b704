"""Stands between the runner and a world that a reader wrote, and names it if it goes wrong."""

from typing import Any

import cloudpickle
import numpy as np

from .. import checks
from ..arrays import Bools, Floats, Ints, all_below, offsets_of
from ..campaign import Spreads, View
from ..copies import private_copy
from .base import Prospects, World

SIZES = ("influencers", "users", "context_size")


def is_built_in(world: World) -> bool:
    """Whether the world's class is one of ours, which need no guard."""
    return type(world).__module__.startswith("ecimp.")


def plain_attributes(world: World) -> bytes:
    """A world's public numbers, texts and arrays, which are the same in any process."""
    public = sorted(name for name in vars(world) if not name.startswith("_"))
    return _plain([vars(world)[name] for name in public])


def _plain(value: Any) -> bytes:
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.tobytes()
    if isinstance(value, dict):
        return _plain(list(value.items()))
    if isinstance(value, list | tuple):
        return b" ".join(map(_plain, value))
    return str(value).encode() if np.isscalar(value) else b""


class Guarded(World):
    """A private copy of a world, all of whose answers are checked."""

    def __init__(self, world: World) -> None:
        self.name = type(world).__name__
        self.influencers = world.influencers
        self.users = world.users
        self.context_size = world.context_size
        with checks.blaming(f"copying the world {self.name}, which each run needs afresh"):
            self._world = private_copy(world)
            self._states = [(self._world, _state(self._world))]
        self._today = self._world

    def changed(self) -> bool:
        """Whether being played has left a trace, which runs that share the world would feel."""
        return any(_state(world) != before for world, before in self._states)

    def _ask(self, method: str, *arguments: Any) -> Any:
        with checks.blaming(f"the world {self.name}"):
            return getattr(self._today, method)(*arguments)

    def at(self, campaign: int, campaigns: int) -> World:
        self._today = self._world
        today = self._ask("at", campaign, campaigns)
        same_sizes = all(getattr(today, size, None) == getattr(self, size) for size in SIZES)
        if not (isinstance(today, World) and same_sizes):
            raise ValueError(f"{self.name}.at must give a world with the same {', '.join(SIZES)}")
        if today is not self._world and campaign in (0, campaigns - 1):
            self._states.append((today, _state(today)))
        self._today = today
        return self

    def contexts(self, rng: np.random.Generator, rounds: int) -> Floats:
        found = np.asarray(self._ask("contexts", rng, rounds))
        shape = (rounds, self.context_size)
        if found.shape != shape:
            raise ValueError(
                f"{self.name}.contexts must give (rounds, context_size), here {shape}, "
                f"not {found.shape}"
            )
        numeric = found.dtype.kind in "fiub"
        if not (numeric and (abs(found.astype(float)) <= checks.LARGEST_ENTRY).all()):
            raise ValueError(f"{self.name}.contexts must give numbers: no NaN, none beyond ±1e15")
        return found.astype(float)

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        users, offsets = self._ask("spreads", view, chosen, keys)
        users, offsets = self._lists(users, offsets)
        if len(offsets) != chosen.size + 1:
            raise ValueError(f"{self.name}.spreads must give one list of users for each play")
        plays = np.arange(chosen.size).repeat(np.diff(offsets))
        pairs = plays * self.users + users  # one number for each (play, user), to sort them by
        if (np.diff(pairs) <= 0).any():  # a user who is listed twice counts once
            plays, users = np.divmod(np.unique(pairs), self.users)
        return Spreads(users, offsets_of(np.bincount(plays, minlength=chosen.size)))

    def prospects(self, view: View) -> Prospects:
        # We look once, in the second round, as the first may fill a cache, which does no harm.
        watching = view.round == 1 and view.total_plays.max() <= 1
        before = _state(self._today) if watching else None
        prospects = Prospects._make(self._ask("prospects", view))
        if watching and before != _state(self._today):
            raise ValueError(
                f"the oracle tries plays out, but a play changes {self.name}; use the `plays` "
                "argument of `spread`, or `at`, in place of a count of your own"
            )
        members, starts = self._lists(prospects.members, prospects.starts)
        return prospects._replace(members=members, starts=starts)

    def _lists(self, users: Any, offsets: Any) -> tuple[Ints, Ints]:
        users = np.asarray(users)
        offsets = np.asarray(offsets, np.int64)
        if users.ndim != 1 or (users.size and not all_below(users, self.users)):
            raise ValueError(
                f"{self.name}.spread must give user numbers from 0 to {self.users - 1}, "
                f"not {np.array2string(users, threshold=10)}"
            )
        if offsets[0] != 0 or offsets[-1] != len(users) or (np.diff(offsets) < 0).any():
            raise ValueError(f"{self.name}.spreads gave offsets that do not divide up its users")
        return users.astype(np.int32), offsets

    def available(self, runs: int) -> Bools | None:
        return self._ask("available", runs)

    def replayed(self) -> Ints | None:
        return self._ask("replayed")


def _state(world: World) -> bytes:
    return cloudpickle.dumps(vars(world))
