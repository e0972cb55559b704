"""The one policy that sees the world."""

import numpy as np

from ..arrays import Bools, Floats, Ints, vectorised
from ..campaign import View
from ..worlds.base import World
from .base import Policy

U32, U64 = np.uint32, np.uint64  # an index that cannot be negative is quicker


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
        (runs, users), K = view.activity.marks.shape, self.setup.influencers
        prospects.check(runs, K, users)
        free, noise = (np.broadcast_to(a, (runs, K)) for a in (view.available, view.noise))
        active = view.activity.marks, view.activity.plays
        return _greedy_gains(*prospects, *active, free, noise, self.setup.L)


@vectorised
def _share_left(trials: Ints, covered: Ints) -> float:
    """The share of the bits that are set in `trials` and not in `covered`."""
    count = 0
    for word in range(len(trials)):
        bits = U64(trials[word] & ~covered[word])
        while bits:  # the compiler makes one instruction of this loop
            bits, count = bits & (bits - U64(1)), count + 1
    return count / (8 * trials.nbytes)


@vectorised
def _greedy_gains(
    members: Ints,
    starts: Ints,
    outcomes: Ints,
    among: Ints,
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
    gains = np.where(available, np.inf, 0.0)
    missed, hit = np.ones(marks.shape[1], np.float32), np.zeros(marks.shape[1], np.float32)
    for r in range(runs):
        mark, free, picks, as_of = marks[r], available[r].copy(), 0, np.full(K, -1)
        if trials is not None:
            covered = np.zeros((len(mark), trials.shape[1]), trials.dtype)
        while picks < L and free.any():
            k = int(np.argmax(free))
            for other in range(K):
                if free[other] and (gains[r, other], noise[r, other]) > (gains[r, k], noise[r, k]):
                    k = other
            own = outcomes[among[r * K + k] : among[r * K + k + 1]]
            if as_of[k] < picks:
                total, as_of[k] = 0.0, picks
                for o in own:
                    for j in range(U32(starts[o]), U32(starts[o + 1])):
                        first = abs(mark[U32(members[j])])
                        left = np.float32((first == 0) | (first > plays))
                        if trials is not None:
                            left *= _share_left(trials[j], covered[U32(members[j])]) if left else 0
                        elif picks:
                            left *= missed[U32(members[j])]
                        total += np.float64(left if chance is None else left * chance[r, j])
                gains[r, k] = total / max(len(own), 1)
                continue
            free[k], picks = False, picks + 1
            for o in own[: len(own) * (picks < L)]:
                for j in range(U32(starts[o]), U32(starts[o + 1])):
                    if trials is not None:
                        covered[U32(members[j])] |= trials[j]
                    hit[U32(members[j])] += (1 if chance is None else chance[r, j]) / len(own)
            for o in own[: len(own) * (picks < L)]:
                for user in members[starts[o] : starts[o + 1]]:
                    missed[U32(user)] *= 1 - hit[U32(user)]
                    hit[U32(user)] = 0
        if L > 1:
            missed.fill(1)
    return gains
