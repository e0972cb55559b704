"""The ledger of a campaign, and what a policy may see of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import draws
from .arrays import Bools, Floats, Ints, all_below, compiled, frozen, offsets_of
from .marks import Tally, enter


class Setup(NamedTuple):
    """What a policy is told before the first campaign."""

    runs: int
    """Independent runs played side by side, along the first axis of every array."""
    influencers: int
    """K, the number of influencers."""
    users: int
    """Users are numbered from 0 to below this."""
    context_size: int
    """The length of a context."""
    L: int
    """Plays in a round."""
    campaigns: int
    """T, the number of campaigns. On a log it includes those that tell the history."""
    rounds: int
    """H, the rounds in a campaign."""
    reward_scale: float = 1.0
    """The largest spread that one play is expected to have."""
    context_scale: float = 1.0
    """A fixed constant that brings contexts to a length of about 1."""
    seed: int = 0
    """The experiment's seed."""
    first_run: int = 0
    """The number, within the experiment, of the first of these runs."""

    @property
    def run_numbers(self) -> Ints:
        """The numbers of these runs within the experiment."""
        return self.first_run + np.arange(self.runs)

    def generators(self) -> list[np.random.Generator]:
        """A new seeded generator for each run, the same however the runs are divided up."""
        return draws.generators(self.seed, self.run_numbers, draws.NOISE)


class Spreads(NamedTuple):
    """The users activated by one round's plays, laid end to end: run by run, play by play."""

    users: Ints
    """User numbers, distinct within a play."""
    offsets: Ints
    """Where each play's users start, and where the last play's stop."""

    @classmethod
    def of(cls, plays: Sequence[ArrayLike]) -> "Spreads":
        """Pack `plays`, a list of users for each play. A user listed twice counts once."""
        parts = [np.unique(users) for users in plays]
        filled = [part for part in parts if part.size]  # an empty list would make them all floats
        users = np.concatenate(filled) if filled else np.empty(0, np.int32)
        return cls(users, offsets_of([part.size for part in parts]))


@dataclass(frozen=True, eq=False)
class Activity:
    """Who was active after some plays. It shares the ledger's marks, and ignores later ones."""

    marks: Ints
    plays: int

    @cached_property
    def reached(self) -> Bools:
        """(runs, users), whether each user was active."""
        first_play = np.abs(self.marks)
        return frozen((first_play > 0) & (first_play <= self.plays))


class View(NamedTuple):
    """What a policy sees in a round. It is read-only, and stays as it was when it was made."""

    campaign: int
    """The campaign, counted from 0."""
    round: int
    """The round, counted from 0."""
    context: Floats
    """(runs, context_size), this round's message."""
    plays: Ints
    """(runs, influencers), completed plays in this campaign."""
    total_plays: Ints
    """(runs, influencers), completed plays in all campaigns, this one included."""
    last_reward: Floats
    """(runs, influencers), credit for the latest play in this campaign, or 0."""
    spreads: Floats
    """(runs, influencers, rounds), the size of each influencer's 1st, 2nd, ... spread."""
    rewards: Floats
    """(runs, influencers, rounds), the credit for each of those plays."""
    hapaxes: Floats
    """(runs, influencers, rounds), the users whom only that play has activated."""
    noise: Floats
    """(runs, influencers), seeded uniform numbers. They break ties, and a policy may use them."""
    available: Bools
    """(runs, influencers), who can be played. The scores of the others are ignored."""
    picked: Ints
    """(runs, picks so far), for a `joint` policy, who is already chosen in this round."""
    activity: Activity

    @property
    def reached(self) -> Bools:
        """(runs, users), whether each user is active. It is worked out when first asked for."""
        return self.activity.reached


class Feedback(NamedTuple):
    """What came of a round. It is read-only."""

    chosen: Ints
    """(runs, plays), who was played."""
    rewards: Floats
    """(runs, plays), new users. One whom several plays reached is split evenly among them."""
    sizes: Ints
    """(runs, plays), all the users whom each play activated, new or not."""
    spreads: Spreads
    """Those users."""

    def users(self, run: int, play: int) -> Ints:
        """The users whom one `play` of this round activated in one `run`. Both count from 0."""
        index = run * self.chosen.shape[1] + play
        return self.spreads.users[self.spreads.offsets[index] : self.spreads.offsets[index + 1]]


class Campaign:
    """The ledger of who is active and who activated them, for the runs of a `setup`."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._everyone = frozen(np.ones((setup.runs, setup.influencers), bool))
        self._nobody = frozen(np.empty((setup.runs, 0), np.int64))
        self.index = 0
        self._open(total_plays=np.zeros((setup.runs, setup.influencers), np.int64))

    def restart(self) -> None:
        """Begin the next campaign, in which everyone is new again."""
        self.index += 1
        self._open(total_plays=self._tally.total_plays)

    def _open(self, total_plays: Ints) -> None:
        runs = self._setup.runs
        K = self._setup.influencers
        H = self._setup.rounds
        mark_type = np.int16 if K * H < 2**15 else np.int32  # more narrow marks fit in the cache
        self.round = 0
        self._plays_made = 0
        self._tally = Tally(
            marks=np.zeros((runs, self._setup.users), mark_type),
            influencer_of=np.zeros((runs, K * H + 1), np.uint32),
            turn_of=np.zeros((runs, K * H + 1), np.uint32),
            hapaxes_of=np.zeros((runs, K * H + 1), np.int64),
            plays=np.zeros((runs, K), np.int64),
            total_plays=total_plays,
            last_reward=np.zeros((runs, K)),
            spreads=np.zeros((runs, K, H)),
            rewards=np.zeros((runs, K, H)),
            hapaxes=np.zeros((runs, K, H)),
        )

    def make_room(self, users: int) -> None:
        """Grow to hold at least so many `users`, with some to spare so that this is seldom done."""
        if users > self._setup.users:
            added = users + users // 4 - self._setup.users
            marks = np.pad(self._tally.marks, [(0, 0), (0, added)])
            self._tally = self._tally._replace(marks=marks)
            self._setup = self._setup._replace(users=marks.shape[1])

    @property
    def hapaxes(self) -> Floats:
        """As in `View`, but not a copy, so it changes with each round."""
        return frozen(self._tally.hapaxes)

    def view(self, context: Floats, noise: Floats, available: Bools | None = None) -> View:
        """The state before a round.

        `context` is each run's message. `noise` breaks ties. `available` says who can be played,
        and by default is everyone.
        """
        tally = self._tally
        return View(
            campaign=self.index,
            round=self.round,
            context=_snapshot(context),
            plays=_snapshot(tally.plays),
            total_plays=_snapshot(tally.total_plays),
            last_reward=_snapshot(tally.last_reward),
            spreads=_snapshot(tally.spreads),
            rewards=_snapshot(tally.rewards),
            hapaxes=_snapshot(tally.hapaxes),
            noise=_snapshot(noise),
            available=self._everyone if available is None else _snapshot(available),
            picked=self._nobody,
            activity=Activity(frozen(tally.marks), self._plays_made),
        )

    def record(self, chosen: Ints, spreads: Spreads) -> Feedback:
        """Enter a round's `spreads`. `chosen` is (runs, plays), distinct within each run."""
        setup = self._setup
        chosen = frozen(chosen)
        L = chosen.shape[1]
        if self.round == setup.rounds or len(spreads.offsets) != setup.runs * L + 1:
            raise ValueError(f"a campaign has {setup.rounds} rounds, with one spread for each play")
        if len(chosen) != setup.runs or not _distinct(chosen, setup.influencers):
            raise ValueError(f"each run must play distinct influencers, below {setup.influencers}")
        if not all_below(spreads.users, setup.users):
            raise ValueError(f"users must be numbered from 0 to {setup.users - 1}")
        users = frozen(np.ascontiguousarray(spreads.users, np.int32))
        offsets = frozen(spreads.offsets)

        credit, sizes = enter(self._tally, chosen, users, offsets, plays_before=self._plays_made)
        self._plays_made += L
        self.round += 1
        return Feedback(chosen, frozen(credit), frozen(sizes), Spreads(users, offsets))


def _snapshot(array: np.ndarray) -> np.ndarray:
    return frozen(array.copy())


@compiled  # 13 times as fast as sorting in NumPy
def _distinct(chosen: Ints, influencers: int) -> bool:
    """Whether each run plays influencers who exist, and none of them twice."""
    last_played_in = np.full(influencers, -1)
    for run in range(len(chosen)):
        for k in chosen[run]:
            if not 0 <= k < influencers or last_played_in[k] == run:
                return False
            last_played_in[k] = run
    return True
