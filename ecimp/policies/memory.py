"""What fresh-reach remembers: recent plays, and how much of each audience is still new."""

import numpy as np

from ..arrays import Bools, Floats, Ints, vectorised
from ..campaign import Feedback, Setup, View
from ..draws import mix as _mix

SLOTS = 128
SIMILAR_WIDTH, SAME_WIDTH, PRIORS = 0.8, 0.08, (0.0, 0.0, 0.3, 0.05)
F32, U64 = np.float32, np.uint64
PLAYS = 512  # remembered for each influencer
RECENCY = 0.6  # each new campaign multiplies a play's weight in the recent mean by this


class Audiences:
    """Each influencer's distinct audiences, with a running count of their inactive members.

    Arrays are (runs, influencers, SLOTS + 1). The last slot stands for any audience that is not
    held. Nothing depends on how users are numbered or ordered.
    """

    def __init__(self, setup: Setup) -> None:
        shape = (setup.runs, setup.influencers, SLOTS + 1)
        self.members, self.left, self._last_seen = np.zeros((3, *shape), np.int32)
        self._covered, self._campaigns, self._sightings = np.zeros((3, *shape), np.float32)
        self.reached_anyway = np.zeros(shape, np.float32)  # mean share active as a campaign ends
        self.trust = np.ones(shape, np.float32)  # a sighting's weight: repeats tell less
        self._hashes = np.zeros((*shape[:2], SLOTS), np.uint64)
        self._rows = np.arange(setup.runs)[:, None]
        self._room = min(setup.rounds, SLOTS // 2)
        self._spent = np.zeros((setup.runs, setup.users), bool)
        self._heads = np.zeros((setup.runs, setup.users), np.int32)
        self._nodes: Ints = np.zeros((2 * self._heads.size, 1 + SLOTS // 64), np.int64)
        self._node_count, self._clock = 1, 0  # node 0 ends a list

    def spend(self, feedback: Feedback) -> None:
        """Count a round's users as active."""
        spend_users(*feedback.spreads, self._spent, self._heads, self._nodes, self.left)

    def add(self, feedback: Feedback) -> Ints:
        """Remember a round's audiences, and return their slots."""
        short = self._node_count + len(feedback.spreads.users) - len(self._nodes)
        if short > 0:
            self._nodes = np.pad(self._nodes, ((0, short + len(self._nodes) // 2), (0, 0)))
        index = self._hashes, self._heads, self._nodes
        slots, self._node_count = file_audiences(
            *feedback.spreads, feedback.chosen, *index, self._node_count
        )
        self._clock += 1
        where, size = (self._rows, feedback.chosen, slots), feedback.sizes * (slots < SLOTS)
        self.members[where], self._last_seen[where] = size, self._clock
        self._sightings[where] += size > 0
        self.trust[where] = np.maximum(self._sightings[where], 1) ** -0.5
        return slots

    def restart(self) -> Bools:
        """Make everyone new again, and free the slots longest unseen if room is short."""
        left, members = (
            np.dstack([a[..., :-1], a.sum(axis=-1)]) for a in (self.left, self.members)
        )
        self._covered += (members - left) / np.maximum(members, 1)
        self._campaigns += members > 0
        self._last_seen[..., -1] = self._clock + 1
        cutoff = np.sort(self._last_seen)[..., self._room - 1, None]
        freed = (self._last_seen <= cutoff) & (self._last_seen > 0)
        if freed.any():
            forget_audiences(self._nodes[: self._node_count], freed.reshape(-1, SLOTS + 1))
            self._hashes[freed[..., :-1]] = 0
            for a in (
                self.members,
                self._last_seen,
                self._covered,
                self._campaigns,
                self._sightings,
            ):
                a[freed] = 0
        self.reached_anyway[:] = self._covered / np.maximum(self._campaigns, 1)
        self.left[:] = self.members
        self._spent.fill(False)
        return freed


class Memory:
    """Each influencer's latest plays: the context, the spread's size, and its audience."""

    def __init__(self, setup: Setup) -> None:
        shape = (setup.runs, setup.influencers)
        self.audiences = Audiences(setup)
        self._contexts = np.zeros((*shape, setup.context_size, PLAYS), np.float32)
        self._sizes, self._recency = np.zeros((2, *shape, PLAYS), np.float32)
        self._slots = np.zeros((*shape, PLAYS), np.uint8)
        self._rows = np.arange(setup.runs)[:, None]

    @staticmethod
    def bytes_per_run(setup: Setup) -> float:
        """Roughly the memory that one run takes, if a user follows one or two influencers."""
        return setup.influencers * PLAYS * (4 * setup.context_size + 20) + 40 * setup.users

    def means(self, view: View, patience: float) -> Floats:
        """The two sets of four means of `weighted_means`."""
        plays = self._contexts, self._sizes, self._slots, self._recency, view.total_plays
        held = self.audiences
        counts = held.left, held.members, held.trust, held.reached_anyway
        return weighted_means(*plays, *counts, patience, view.context)

    def add(self, view: View, feedback: Feedback) -> None:
        """Remember a round's plays, over the oldest."""
        runs, chosen = self._rows, feedback.chosen
        place = view.total_plays[runs, chosen] % PLAYS
        self._contexts[runs, chosen, :, place] = view.context[:, None]
        self._sizes[runs, chosen, place] = feedback.sizes
        self._slots[runs, chosen, place] = self.audiences.add(feedback)
        self._recency[runs, chosen, place] = 1

    def restart(self) -> None:
        """Begin a campaign."""
        np.maximum(self._recency * RECENCY, 1e-9, out=self._recency)
        freed = self.audiences.restart()
        if freed.any():
            self._slots[np.take_along_axis(freed, self._slots, axis=-1)] = SLOTS


# Remembered audiences. A node stands for a user and an influencer. Its first word packs the user's
# next node and the (run, influencer); the others have a bit for each audience with that user.


@vectorised
def _bit(slot: int) -> int:
    return 1 << (slot % 64 // 8 + slot % 8 * 8)


@vectorised
def spend_users(
    users: Ints, offsets: Ints, spent: Bools, heads: Ints, nodes: Ints, left: Ints
) -> None:
    """Take each user who is active for the first time out of the count of every audience.

    Slot 8a + b of a word has bit a + 8b. So shifting a word by a, and keeping every eighth bit,
    adds to eight one-byte counters at once. They are emptied before they can overflow.
    """
    runs, K, _ = left.shape
    L = (len(offsets) - 1) // runs
    packed = np.zeros((K, SLOTS // 8), np.int64)
    counters = packed.view(np.uint8)
    # Nodes are fetched a block at a time, so that the cache misses overlap.
    queue, found = np.empty(255, np.uint32), np.empty((255, nodes.shape[1]), np.int64)
    for r in range(runs):
        own = users[offsets[r * L] : offsets[r * L + L]]
        for first in range(0, len(own), 255):
            block = own[first : first + 255]
            for j in range(len(block)):
                user = U64(block[j])
                queue[j] = heads[r, user] * (not spent[r, user])
                spent[r, user] = True
            waiting = U64(len(block))
            while waiting:
                count = U64(0)
                for node in queue[:waiting]:
                    queue[count] = node
                    count += U64(node != 0)
                for j in range(count):
                    for word in range(nodes.shape[1]):
                        found[j, word] = nodes[queue[j], word]
                for j in range(count):
                    owner, queue[j] = U64((found[j, 0] >> 32) - r * K), found[j, 0]
                    for word in range(SLOTS // 64):
                        bits = found[j, 1 + word]
                        for a in range(8 if bits else 0):
                            packed[owner, 8 * word + a] += (bits >> a) & 0x0101010101010101
                waiting = count
            for k in range(K):
                for slot in range(SLOTS):
                    left[r, k, slot] -= counters[k, slot]
            packed[:] = 0


@vectorised
def file_audiences(
    users: Ints, offsets: Ints, chosen: Ints, hashes: Ints, heads: Ints, nodes: Ints, count: int
) -> tuple[Ints, int]:
    """Each play's slot: that of the same audience, or else a free one (hash 0), or else SLOTS."""
    (runs, L), K = chosen.shape, hashes.shape[1]
    slots = np.empty((runs, L), np.int64)
    for play in range(runs * L):
        r, k = play // L, chosen[play // L, play % L]
        audience, digest, slot = users[offsets[play] : offsets[play + 1]], U64(1), SLOTS
        for j in range(len(audience)):
            digest += _mix(U64(0), audience[j])
        for wanted in (U64(0), digest):
            for other in range(SLOTS):
                slot = other if hashes[r, k, other] == wanted else slot
        slots[r, play % L] = slot
        if slot < SLOTS and hashes[r, k, slot] == 0:
            hashes[r, k, slot] = digest
            owner, own_heads = r * K + k, heads[r]
            word, bit = U64(1 + slot // 64), _bit(slot)
            for user in audience:
                node = U64(own_heads[U64(user)])
                while node and nodes[node, 0] >> 32 != owner:
                    node = U64(nodes[node, 0] & 0xFFFFFFFF)
                if not node:
                    node, count = U64(count), count + 1
                    nodes[node, 0], own_heads[U64(user)] = owner << 32 | own_heads[U64(user)], node
                nodes[node, word] |= bit
    return slots, count


@vectorised
def forget_audiences(nodes: Ints, freed: Bools) -> None:
    """Clear the bits of the freed slots, which are given for each (run, influencer)."""
    kept = np.full((len(freed), SLOTS // 64), -1)
    for owner, slot in np.argwhere(freed):
        kept[owner, slot // 64] ^= _bit(slot)
    for node in range(len(nodes)):
        for word in range(SLOTS // 64):
            nodes[node, 1 + word] &= kept[U64(nodes[node, 0] >> 32), word]


@vectorised
def similarity_weights(contexts: Floats, n: int, context: Floats, weights: Floats) -> None:
    """Rows 2 and 3: 1 / (1 + d / width)^4, where d is a squared distance over their mean."""
    distance = weights[3, :n]
    distance[:] = 0
    for i in range(len(context)):
        row, y = contexts[i], F32(context[i])
        for j in range(n):
            distance[j] += (row[j] - y) ** 2
    usual = F32(1e-30)
    for j in range(n):
        usual += distance[j]
    for kind, width in ((2, F32(SIMILAR_WIDTH)), (3, F32(SAME_WIDTH))):
        scale, row = F32(n) / (width * usual), weights[kind]
        for j in range(n):
            row[j] = F32(1) / (F32(1) + distance[j] * scale) ** 4


@vectorised
def weighted_means(
    contexts: Floats,
    sizes: Floats,
    slots: Ints,
    recency: Floats,
    counts: Ints,
    left: Ints,
    members: Ints,
    trust: Floats,
    reached_anyway: Floats,
    patience: float,
    context: Floats,
) -> Floats:
    """Means of each remembered play's new users: over all, recent, similar and same-context plays.

    The first of the two results counts all those users, and the second discounts them by
    `patience` times their chance of being reached anyway.
    """
    runs, K, _, capacity = contexts.shape
    out = np.zeros((2, runs, K, 4))
    weights, columns = np.ones((4, capacity), np.float32), np.empty((3, capacity), np.float32)
    base, new, unique = columns[0], columns[1], columns[2]
    share = np.empty(left.shape[2], np.float32)
    for r in range(runs):
        for k in range(K):
            n, all_left, all_members = min(counts[r, k], capacity), 0, 0
            if not n:
                continue
            for slot in range(len(share) - 1):
                share[slot] = F32(left[r, k, slot]) / F32(max(members[r, k, slot], 1))
                all_left, all_members = (
                    all_left + left[r, k, slot],
                    all_members + members[r, k, slot],
                )
            share[-1] = all_left / max(all_members, 1)
            for j in range(n):
                slot = slots[r, k, j]
                base[j], weights[1, j] = trust[r, k, slot], recency[r, k, j]
                new[j] = sizes[r, k, j] * share[slot]
                unique[j] = new[j] * (F32(1) - F32(patience) * reached_anyway[r, k, slot])
            similarity_weights(contexts[r, k], n, context[r], weights)
            for kind in range(4):
                mass, first, second = F32(0), F32(0), F32(0)
                for j in range(n):
                    weight = weights[kind, j] * base[j]
                    mass += weight
                    first += weight * new[j]
                    second += weight * unique[j]
                prior = PRIORS[kind]  # a pull towards the mean over all plays
                out[0, r, k, kind] = (first + prior * out[0, r, k, 0]) / (mass + prior)
                out[1, r, k, kind] = (second + prior * out[1, r, k, 0]) / (mass + prior)
    return out
