"""The one policy that sees the world."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, vectorised
from ..campaign import View
from ..worlds.base import Prospects, World
from .base import Policy


class Oracle(Policy):
    """Knows each influencer's expected number of new users, and picks by marginal gain.

    It does not plan ahead, so it is a yardstick and not an upper bound. In a simulated world it
    does not know the coming draw. On a log it knows the audiences of the posts that may be
    replayed, so it wins even where nothing can be learned. For cascades it estimates from
    trial rounds, each of which all the influencers share.
    """

    name = "oracle"
    world: World

    def scores(self, view: View) -> Floats:
        prospects = self.world.prospects(view)
        runs, users = view.activity.marks.shape
        K = self.setup.influencers
        prospects.check(runs, K, users)
        return _greedy_gains(
            prospects=prospects,
            chance=prospects.chance,
            trials=prospects.trials,
            marks=view.activity.marks,
            plays=view.activity.plays,
            available=np.broadcast_to(view.available, (runs, K)),
            noise=np.broadcast_to(view.noise, (runs, K)),
            L=self.setup.L,
        )


class Taken(NamedTuple):
    """What in one run is no longer to be had, owing to earlier rounds or to this round's picks."""

    marks: Ints  # (users,), the ledger's
    plays: int  # marks after this play are ignored
    picks: int  # how many this round has made
    missed: Floats  # (users,), the chance that none of the picks activates them
    covered: Ints  # (users, words), with trials: a bit for each one in which a pick activates them


# `chance` and `trials` are arguments of their own, since only then can numba test them for None.
@vectorised  # 37 times as fast as working out every gain at every pick in NumPy
def _greedy_gains(
    prospects: Prospects,
    chance: Floats | None,
    trials: Ints | None,
    marks: Ints,
    plays: int,
    available: Bools,
    noise: Floats,
    L: int,
) -> Floats:
    """What each of L greedy picks adds to those before it; for the others, no more than that.

    A gain can only fall as picks are made, so only the best is worked out afresh.
    """
    runs, K = available.shape
    users = marks.shape[1]
    gains = np.where(available, np.inf, 0.0)
    missed = np.ones(users, np.float32)
    hit = np.zeros(users, np.float32)
    for run in range(runs):
        covered = _nothing_covered(users, trials)
        free = available[run].copy()
        picks = min(L, int(free.sum()))
        for pick in range(picks):
            taken = Taken(marks[run], plays, pick, missed, covered)
            up_to_date = np.zeros(K, np.bool_)
            k = _best(gains[run], noise[run], free)
            while not up_to_date[k]:
                outcomes = _outcomes(prospects, run * K + k)
                gains[run, k] = _gain(prospects, chance, trials, run, outcomes, taken)
                up_to_date[k] = True
                k = _best(gains[run], noise[run], free)
            free[k] = False
            if pick < picks - 1:
                outcomes = _outcomes(prospects, run * K + k)
                if trials is None:
                    _update_missed(prospects, chance, run, outcomes, missed, hit)
                else:
                    _update_covered(prospects, trials, outcomes, covered)
        if picks > 1:
            missed.fill(1)
    return gains


@vectorised
def _nothing_covered(users: int, trials: Ints | None) -> Ints:
    if trials is None:
        return np.zeros((0, 0), np.uint64)
    return np.zeros((users, trials.shape[1]), np.uint64)


@vectorised
def _best(gains: Floats, noise: Floats, free: Bools) -> int:
    """The free influencer with the highest gain. Noise breaks ties."""
    best = int(np.argmax(free))
    for k in range(len(gains)):
        if free[k] and (gains[k], noise[k]) > (gains[best], noise[best]):
            best = k
    return best


@vectorised
def _outcomes(prospects: Prospects, play: int) -> Ints:
    return prospects.outcomes[prospects.among[play] : prospects.among[play + 1]]


# Places and users are cast to unsigned, since signed indices make a run 1.2 to 1.4 times as long.
@vectorised
def _places(prospects: Prospects, outcome: int) -> range:
    """Where an outcome's users are in `members`."""
    return range(np.uint32(prospects.starts[outcome]), np.uint32(prospects.starts[outcome + 1]))


@vectorised
def _gain(
    prospects: Prospects,
    chance: Floats | None,
    trials: Ints | None,
    run: int,
    outcomes: Ints,
    taken: Taken,
) -> float:
    """The expected number of users whom a play with these outcomes activates, and nobody else."""
    total = 0.0
    for outcome in outcomes:
        for j in _places(prospects, outcome):
            user = np.uint32(prospects.members[j])
            first_play = abs(taken.marks[user])
            # Skipping the active with an `if` makes a run 1.2 to 1.5 times as long.
            inactive = (first_play == 0) | (first_play > taken.plays)
            gain = np.float32(1 if inactive else 0)
            if trials is not None:
                gain *= _share_left(trials[j], taken.covered[user]) if inactive else 0
            elif taken.picks > 0:
                gain *= taken.missed[user]
            if chance is not None:
                gain *= chance[run, j]
            total += np.float64(gain)
    return total / max(len(outcomes), 1)


@vectorised
def _share_left(trials: Ints, covered: Ints) -> float:
    """The share of the bits that are set in `trials` and not in `covered`."""
    count = 0
    for word in range(len(trials)):
        bits = np.uint64(trials[word]) & ~covered[word]
        while bits:  # the compiler makes one instruction of this loop
            bits &= bits - np.uint64(1)  # clears the lowest bit that is set
            count += 1
    return count / (8 * trials.nbytes)


@vectorised
def _update_missed(
    prospects: Prospects,
    chance: Floats | None,
    run: int,
    outcomes: Ints,
    missed: Floats,
    hit: Floats,
) -> None:
    """Multiply `missed` by the chance that a pick misses too. `hit` is zeros, before and after."""
    for outcome in outcomes:
        for j in _places(prospects, outcome):
            user = np.uint32(prospects.members[j])
            hit[user] += (1 if chance is None else chance[run, j]) / len(outcomes)
    for outcome in outcomes:
        for j in _places(prospects, outcome):
            user = np.uint32(prospects.members[j])
            missed[user] *= 1 - hit[user]
            hit[user] = 0  # so that a user of several outcomes counts once


@vectorised
def _update_covered(prospects: Prospects, trials: Ints, outcomes: Ints, covered: Ints) -> None:
    """Set the bits of the trials in which a pick activates each user."""
    for outcome in outcomes:
        for j in _places(prospects, outcome):
            covered[prospects.members[j]] |= trials[j]
