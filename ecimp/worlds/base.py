"""What every world is."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..arrays import Floats, Ints
from ..campaign import Setup, Spreads, View

ORACLE_SAMPLES = 16


class Prospects(NamedTuple):
    """What each influencer may activate in each run, for the oracle.

    A play has one of its outcomes, all equally likely. An outcome is a list of users, each of
    whom is activated for certain or, if `chance` is given, independently with that chance.
    """

    members: Ints
    starts: Ints  # of each outcome in members
    outcomes: Ints
    among: Ints  # where the outcomes of each (run, influencer) start
    chance: Floats | None = None  # (runs, members)


class World:
    """Draws contexts, and the users whom a play activates.

    A subclass sets `influencers`, `users` and `context_size`, and defines `contexts` and `spread`.
    The built-in worlds override `spreads` and `prospects` instead, to draw many runs at once.
    """

    influencers: int
    """K. Influencers are numbered from 0."""
    users: int
    """How many users there are. They are numbered from 0."""
    context_size: int
    """The length of a context."""
    reward_scale: float | None = None
    """The largest spread that one play can have; by default, all the users."""
    context_scale: float = 1.0
    """The usual length of a context, by which the LSVI policies divide it."""

    def contexts(self, rng: np.random.Generator, rounds: int) -> Floats:
        """One campaign's contexts, as a (rounds, context_size) array drawn from `rng`."""
        raise NotImplementedError(f"{type(self).__name__} must define contexts(self, rng, rounds)")

    def spread(
        self, rng: np.random.Generator, influencer: int, context: Floats, plays: int
    ) -> Iterable[int]:
        """The users whom one play activates, after `plays` earlier ones in this campaign."""
        raise NotImplementedError(
            f"{type(self).__name__} must define spread(self, rng, influencer, context, plays)"
        )

    def at(self, campaign: int, campaigns: int) -> "World":
        """The world as it stands in one campaign. Override this in a world that changes."""
        return self

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        """A round's spreads in every run, drawn from one key for each (run, influencer)."""
        plays = []
        for (run, _), k in np.ndenumerate(chosen):
            rng = np.random.default_rng(keys[run, k])
            drawn = self.spread(rng, int(k), view.context[run], int(view.plays[run, k]))
            users = drawn if isinstance(drawn, np.ndarray) else np.array(list(drawn))
            if users.size and not (
                users.dtype.kind in "iu" and users.min() >= 0 and users.max() < self.users
            ):
                raise ValueError(
                    f"{type(self).__name__}.spread must give user numbers from 0 to "
                    f"{self.users - 1}, not {users!r}"
                )
            plays.append(users)
        return Spreads.of(plays)

    def prospects(self, view: View) -> Prospects:
        """What the oracle knows. By default, 16 trial spreads that are not the coming one."""
        runs, K = view.plays.shape
        everyone, keys = np.tile(np.arange(K), (runs, 1)), view.noise.view(np.uint64)
        trials = [self.spreads(view, everyone, keys + np.uint64(i)) for i in range(ORACLE_SAMPLES)]
        sizes = np.concatenate([[0], *(np.diff(trial.offsets) for trial in trials)])
        outcomes = np.arange(len(sizes) - 1).reshape(ORACLE_SAMPLES, -1).T.ravel()
        members = np.concatenate([trial.users for trial in trials])
        return Prospects(members, sizes.cumsum(), outcomes, np.arange(runs * K + 1) * len(trials))

    def describe(self) -> dict[str, Any]:
        """The name, settings and fingerprint that results keep of this world."""
        return {"name": type(self).__name__}


def setup_for(world: World, runs: int, L: int, campaigns: int, rounds: int) -> Setup:
    """Check an experiment's sizes against a world."""
    if not isinstance(world, World):
        raise TypeError(f"world must come from ecimp.load_world or be a World, not {world!r}")
    K, users, d = (
        checks.whole(f"world.{name}", getattr(world, name, None), high=2**31 - 1)
        for name in ("influencers", "users", "context_size")
    )
    scale = users if world.reward_scale is None else world.reward_scale
    return Setup(
        runs=checks.whole("runs", runs),
        influencers=K,
        users=users,
        context_size=d,
        L=checks.whole("L", L, 1, K),
        campaigns=checks.whole("campaigns", campaigns),
        rounds=checks.whole("rounds", rounds),
        reward_scale=checks.number("world.reward_scale", scale, strict=True),
        context_scale=checks.number("world.context_scale", world.context_scale, strict=True),
    )


def fingerprint(*arrays: np.ndarray) -> str:
    """A short digest of some arrays' contents."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
