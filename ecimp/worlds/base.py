"""What every world is."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, all_below, offsets_of
from ..campaign import Spreads, View

ORACLE_SAMPLES = 16
CAMPAIGNS = 50  # the paper's T
ROUNDS = 30  # the paper's H


class Prospects(NamedTuple):
    """What each influencer may activate in each run, for the oracle.

    A play has one of its outcomes, all equally likely. An outcome is a list of users, each of
    whom is activated for certain or, if `chance` is given, independently with that chance.
    Where the spreads of a round go together, a play has one outcome, and `trials` says in which
    of some trial rounds each member was activated.
    """

    members: Ints  # the users of every outcome, laid end to end
    starts: Ints  # of each outcome in members
    outcomes: Ints  # the numbers of every play's outcomes, laid end to end
    among: Ints  # where the outcomes of each (run, influencer) start
    chance: Floats | None = None  # (runs, members)
    trials: Ints | None = None  # (members, words), with a bit for each trial

    def check(self, runs: int, influencers: int, users: int) -> None:
        """Refuse numbers that are out of range, since the oracle's loop does not look."""
        if not (
            all_below(self.members, users)
            and all_below(self.starts, len(self.members) + 1)
            and all_below(self.outcomes, len(self.starts) - 1)
            and all_below(self.among, len(self.outcomes) + 1)
            and len(self.among) == runs * influencers + 1
            and (self.chance is None or self.chance.shape == (runs, len(self.members)))
            and (self.trials is None or self.trials.shape[:-1] == self.members.shape)
        ):
            raise ValueError("the world's prospects do not fit its runs, influencers and users")


class World:
    """Draws contexts, and the users whom a play activates.

    A subclass sets `influencers`, `users` and `context_size`, and defines `contexts` and `spread`.
    The built-in worlds override `spreads` and `prospects` instead, to draw many runs at once.
    Every run starts from a copy of the world as you gave it.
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
        """A context for each of a campaign's `rounds`, as (rounds, context_size), from `rng`."""
        raise NotImplementedError(f"{type(self).__name__} must define contexts(self, rng, rounds)")

    def spread(
        self, rng: np.random.Generator, influencer: int, context: Floats, plays: int
    ) -> Iterable[int]:
        """The users whom a play of `influencer` activates in this `context`, drawn from `rng`.

        `plays` is how often they were played earlier in this campaign.
        """
        raise NotImplementedError(
            f"{type(self).__name__} must define spread(self, rng, influencer, context, plays)"
        )

    def at(self, campaign: int, campaigns: int) -> "World":
        """The world in one `campaign` out of `campaigns`. Override this in one that changes."""
        return self

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        """The spreads of the `chosen`, (runs, plays), from seeds in `keys`, (runs, influencers)."""
        plays = []
        for (run, _), k in np.ndenumerate(chosen):
            rng = np.random.default_rng(keys[run, k])
            drawn = self.spread(rng, int(k), view.context[run], int(view.plays[run, k]))
            plays.append(drawn if isinstance(drawn, np.ndarray) else list(drawn))
        return Spreads.of(plays)

    def prospects(self, view: View) -> Prospects:
        """What the oracle knows. By default, 16 trial spreads that are not the coming one."""
        runs, K = view.plays.shape
        everyone = np.tile(np.arange(K), (runs, 1))
        keys = view.noise.view(np.uint64)
        trials = [self.spreads(view, everyone, keys + np.uint64(i)) for i in range(ORACLE_SAMPLES)]
        sizes = np.concatenate([np.diff(trial.offsets) for trial in trials])
        by_trial = np.arange(len(sizes)).reshape(ORACLE_SAMPLES, runs * K)
        return Prospects(
            members=np.concatenate([trial.users for trial in trials]),
            starts=offsets_of(sizes),
            outcomes=by_trial.T.ravel(),
            among=np.arange(runs * K + 1) * ORACLE_SAMPLES,
        )

    def describe(self) -> dict[str, Any]:
        """The name, settings and fingerprint that results keep of this world."""
        return {"name": type(self).__name__}

    # The rest is for a log whose posts are played at most once.

    def sizes(self, L: int, campaigns: int | None, rounds: int | None) -> tuple[int, int]:
        """The campaigns and rounds to play, given those that were asked for.

        :meta private:
        """
        return campaigns or CAMPAIGNS, rounds or ROUNDS

    def history(self) -> list[tuple[Floats, int, Ints]]:
        """The context, influencer and users of each play that a policy is told of beforehand.

        :meta private:
        """
        return []

    def available(self, runs: int) -> Bools | None:
        """Who can be played in the coming round, as (runs, influencers), if not everyone.

        :meta private:
        """
        return None

    def replayed(self) -> Ints | None:
        """Which of this campaign's posts each play of the latest round was, as (runs, plays).

        :meta private:
        """
        return None


def fingerprint(arrays: Iterable[np.ndarray]) -> str:
    """A short digest of some arrays' contents."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
