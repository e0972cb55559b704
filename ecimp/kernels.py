"""The compiled loops.

They share one module because numba's cache only notices edits to a function's own file. None
checks its indices: callers do. The samplers use plain IEEE arithmetic and their own hash, so a
key gives the same spread on every processor.
"""

import numpy as np
from numba import njit

from .arrays import Bools, Floats, Ints

compiled = njit(cache=True, error_model="numpy")
inlined = njit(inline="always", error_model="numpy")
# Sums may be reordered here, which lets dot products use vector instructions.
summing = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})

TIE = 1e-9  # numbers this close, relatively, differ by rounding alone
SLOTS = 128  # distinct audiences that fresh-reach remembers for each influencer
SIMILAR_WIDTH, SAME_WIDTH, PRIORS = 0.8, 0.08, (0.0, 0.0, 0.3, 0.05)  # of fresh-reach's means
F32, U64 = np.float32, np.uint64


# Keyed randomness


@inlined
def _mix(key: np.uint64, index: int) -> np.uint64:
    """Output number `index` of the SplitMix64 stream that starts at `key`."""
    z = key + (U64(index) + U64(1)) * U64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> U64(30))) * U64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U64(27))) * U64(0x94D049BB133111EB)
    return z ^ (z >> U64(31))


@inlined
def _uniform(key: np.uint64, index: int) -> np.float32:
    return F32(np.int32(_mix(key, index) >> U64(40))) * F32(2.0**-24)


@compiled
def keys(seed: int, stream: int, runs: Ints, campaign: int, rounds: int, K: int) -> Ints:
    """One random 64-bit key for each round, run and influencer."""
    out = np.empty((rounds, len(runs), K), np.uint64)
    for r in range(len(runs)):
        key = _mix(_mix(_mix(_mix(U64(0), seed), stream), runs[r]), campaign)
        for h in range(rounds):
            for k in range(K):
                out[h, r, k] = _mix(_mix(key, h), k)
    return out


# Choosing and counting


@compiled
def take_best(scores: Floats, noise: Floats, free: Bools, count: int) -> Ints:
    """Each run's `count` best free influencers, who stop being free. Noise breaks ties."""
    runs, K = scores.shape
    chosen = np.empty((runs, count), np.int64)
    for r in range(runs):
        for slot in range(count):
            top = -np.inf
            for k in range(K):
                top = max(top, scores[r, k] if free[r, k] else -np.inf)
            floor = top - TIE * abs(top) if np.isfinite(top) else top
            best, luck = 0, -1.0
            for k in range(K):
                if free[r, k] & (scores[r, k] >= floor) & (noise[r, k] > luck):
                    best, luck = k, noise[r, k]
            chosen[r, slot] = best
            free[r, best] = False
    return chosen


@compiled
def record(
    marks: Ints, cells: Ints, done: int, hapaxes: Floats, users: Ints, offsets: Ints, credit: Floats
) -> None:
    """Enter one round in the ledger and write each play's credit.

    The plays of a campaign are numbered from 1; `done` came before this round, and `cells` says
    where each keeps its hapax count. A user's mark is 0 while inactive, the number of the play
    while a hapax, and negative after that: -(done + m) if m plays of this round share them.
    """
    runs, L = credit.shape
    for r in range(runs):
        mark, cell = marks[r], cells[r]
        shared = False
        for slot in range(L):
            play, new = done + slot + 1, 0
            for user in users[offsets[r * L + slot] : offsets[r * L + slot + 1]]:
                seen = mark[U64(user)]
                if seen == 0:
                    mark[U64(user)] = play
                    new += 1
                elif seen > 0:
                    hapaxes[U64(cell[U64(seen)])] -= 1
                    mark[U64(user)] = -(done + 2) if seen > done else -1
                    shared |= seen > done
                elif seen < -(done + 1):
                    mark[U64(user)] = seen - 1
            hapaxes[cell[play]] = new
        for slot in range(L):
            earned = hapaxes[cell[done + slot + 1]]
            if shared:
                for user in users[offsets[r * L + slot] : offsets[r * L + slot + 1]]:
                    sharers = -mark[U64(user)] - done
                    if sharers > 1:
                        earned += 1 / sharers
            credit[r, slot] = earned


# Sampling spreads


@inlined
def _exp(x: np.float32) -> np.float32:
    """exp(x) to about 5 digits, as a Taylor polynomial squared six times: it vectorises."""
    y = min(max(x, F32(-40)), F32(40)) * F32(1 / 64)
    tail = F32(1 / 24) + y * (F32(1 / 120) + y * (F32(1 / 720) + y * F32(1 / 5040)))
    y = F32(1) + y * (F32(1) + y * (F32(1 / 2) + y * (F32(1 / 6) + y * tail)))
    for _ in range(6):
        y *= y
    return y


@compiled
def chances(
    profiles: Floats, first: int, context: Floats, shift: float, damping: float, out: Floats
) -> None:
    """damping * sigmoid(shift + bias + profile . context), for the columns from `first` on."""
    n, d = len(out), len(context)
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
def all_chances(
    profiles: Floats, starts: Ints, contexts: Floats, shifts: Floats, damping: Floats
) -> Floats:
    """The chance of every (influencer, user) pair, in every run."""
    out = np.empty((len(contexts), starts[-1]), np.float32)
    for r in range(len(contexts)):
        for k in range(len(starts) - 1):
            part = out[r, starts[k] : starts[k + 1]]
            chances(profiles, starts[k], contexts[r], shifts[r, k], damping[r, k], part)
    return out


@compiled
def sample_audiences(
    members: Ints,
    profiles: Floats,
    starts: Ints,
    contexts: Floats,
    shifts: Floats,
    damping: Floats,
    chosen: Ints,
    draws: Ints,
) -> tuple[Ints, Ints]:
    """Activate each member of each chosen audience independently."""
    runs, L = chosen.shape
    sizes = np.diff(starts)
    users = np.empty(sizes[chosen.ravel()].sum(), np.int32)
    offsets = np.zeros(runs * L + 1, np.int64)
    chance, hit = np.empty(sizes.max(), np.float32), np.empty(sizes.max(), np.uint8)
    count = U64(0)
    for r in range(runs):
        for slot in range(L):
            k = chosen[r, slot]
            audience, key = members[starts[k] : starts[k + 1]], draws[r, k]
            n = len(audience)
            chances(profiles, starts[k], contexts[r], shifts[r, k], damping[r, k], chance[:n])
            for j in range(n):
                hit[j] = _uniform(key, j) < chance[j]
            for j in range(n):  # writes always and advances on a hit, to avoid a branch
                users[count] = audience[j]
                count += U64(hit[j])
            offsets[r * L + slot + 1] = count
    return users[:count], offsets


@compiled
def sample_cascades(
    neighbours: Ints,
    starts: Ints,
    profiles: Floats,
    seeds: Ints,
    depth: int,
    contexts: Floats,
    chosen: Ints,
    draws: Ints,
) -> tuple[Ints, Ints]:
    """Independent Cascade from each chosen seed, for at most `depth` hops."""
    (runs, L), nodes = chosen.shape, len(starts) - 1
    users = np.empty(runs * L * nodes, np.int32)
    offsets = np.zeros(runs * L + 1, np.int64)
    chance, queue = np.empty(nodes, np.float32), np.empty(nodes + 1, np.int32)
    for r in range(runs):
        chances(profiles, 0, contexts[r], 0.0, 1.0, chance)
        for slot in range(L):
            k, left = chosen[r, slot], chance.copy()  # an active node has no chance left
            queue[0], left[seeds[k]] = seeds[k], 0
            head, tail, key = 0, 1, draws[r, k]
            for _ in range(min(depth, nodes)):
                frontier, head = queue[head:tail], tail
                if len(frontier) == 0:
                    break
                for node in frontier:
                    for edge in range(starts[U64(node)], starts[U64(node + 1)]):
                        target = U64(neighbours[U64(edge)])
                        hit = _uniform(key, edge) < left[target]
                        left[target] *= F32(1 - hit)
                        queue[U64(tail)] = target
                        tail += hit
            at = offsets[r * L + slot]
            users[at : at + tail - 1] = queue[1:tail]
            offsets[r * L + slot + 1] = at + tail - 1
    return users[: offsets[-1]], offsets


@compiled
def matching_posts(
    topics: Floats, starts: Ints, nearest: int, contexts: Floats, chosen: Ints
) -> tuple[Ints, Ints]:
    """For each play, the author's `nearest` closest posts and any that tie with them.

    With `nearest` 0, the posts that have the very same context.
    """
    runs, L = chosen.shape
    sizes = np.diff(starts)
    posts = np.empty(sizes[chosen.ravel()].sum(), np.int64)
    offsets = np.zeros(runs * L + 1, np.int64)
    distance, least = np.empty(sizes.max()), np.empty(nearest)
    count = 0
    for r in range(runs):
        for slot in range(L):
            first, n = starts[chosen[r, slot]], sizes[chosen[r, slot]]
            distance[:n] = 0
            for i in range(len(topics)):
                row, y = topics[i, first : first + n], contexts[r, i]
                for j in range(n):
                    distance[j] += (row[j] - y) ** 2
            least[:] = np.inf
            for j in range(n):
                held = distance[j]
                for i in range(nearest):
                    least[i], held = min(least[i], held), max(least[i], held)
            limit = least[-1] * (1 + TIE) if nearest else 0.0
            for j in range(n):
                posts[count] = first + j
                count += distance[j] <= limit
            offsets[r * L + slot + 1] = count
    return posts[:count], offsets


@compiled
def sample_posts(
    members: Ints, starts: Ints, posts: Ints, among: Ints, chosen: Ints, draws: Ints
) -> tuple[Ints, Ints]:
    """The audience of one post for each play, drawn evenly from that play's matches."""
    L = chosen.shape[1]
    first, offsets = np.zeros(chosen.size, np.int64), np.zeros(chosen.size + 1, np.int64)
    for play in range(chosen.size):
        matches, size = among[play + 1] - among[play], 0
        if matches:
            key = draws[play // L, chosen[play // L, play % L]]
            post = posts[among[play] + np.int64(key % U64(matches))]
            first[play], size = starts[post], starts[post + 1] - starts[post]
        offsets[play + 1] = offsets[play] + size
    users = np.empty(offsets[-1], np.int32)
    for play in range(chosen.size):
        source, target = members[first[play] :], users[offsets[play] : offsets[play + 1]]
        for j in range(len(target)):
            target[j] = source[j]
    return users, offsets


@summing
def marginal_gains(
    members: Ints,
    starts: Ints,
    outcomes: Ints,
    among: Ints,
    chance: Floats | None,
    marks: Ints,
    picked: Ints,
) -> Floats:
    """Each influencer's expected users who are inactive and missed by those already picked."""
    runs, K = len(marks), (len(among) - 1) // len(marks)
    gains = np.zeros((runs, K))
    missed, reached = np.ones(marks.shape[1], np.float32), np.zeros(marks.shape[1], np.float32)
    for r in range(runs):
        mark = marks[r]
        for k in picked[r]:
            own = outcomes[among[r * K + k] : among[r * K + k + 1]]
            for o in own:
                for j in range(U64(starts[o]), U64(starts[o + 1])):
                    reached[U64(members[j])] += (1 if chance is None else chance[r, j]) / len(own)
            for o in own:
                for user in members[starts[o] : starts[o + 1]]:
                    missed[U64(user)] *= 1 - reached[U64(user)]
                    reached[U64(user)] = 0
        for k in range(K):
            own = outcomes[among[r * K + k] : among[r * K + k + 1]]
            if k in picked[r]:
                continue
            for o in own:
                total = 0.0
                for j in range(U64(starts[o]), U64(starts[o + 1])):
                    left = missed[U64(members[j])] * F32(mark[U64(members[j])] == 0)
                    total += left if chance is None else left * chance[r, j]
                gains[r, k] += total / len(own)
        for k in picked[r]:
            for o in outcomes[among[r * K + k] : among[r * K + k + 1]]:
                for user in members[starts[o] : starts[o + 1]]:
                    missed[U64(user)] = 1
    return gains


# Ridge regressions, with each inverse kept as I / eta - sum of u u' over its samples


@inlined
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@summing
def ridge_query(
    u: Floats, owners: Ints, count: int, eta: float, theta: Floats, x: Floats
) -> tuple[Floats, Floats]:
    """x . theta and x' inverse x, for points shaped (runs, regressions, points, d)."""
    runs, groups, points, _ = x.shape
    mean, variance = np.empty(x.shape[:3]), np.empty(x.shape[:3])
    for r in range(runs):
        for g in range(groups):
            for p in range(points):
                mean[r, g, p] = _dot(x[r, g, p], theta[r, g])
                variance[r, g, p] = _dot(x[r, g, p], x[r, g, p]) / eta
        for i in range(count):
            g = owners[r, i]
            for p in range(points):
                variance[r, g, p] -= _dot(x[r, g, p], u[r, i]) ** 2
    return mean, variance


@summing
def ridge_add(
    x: Floats, u: Floats, norms: Floats, owners: Ints, first: int, count: int, eta: float
) -> None:
    """Sherman-Morrison: work out u for the samples from `first` on."""
    for r in range(len(x)):
        for new in range(first, count):
            sample, column = x[r, new], u[r, new]
            for j in range(len(column)):
                column[j] = sample[j] / eta
            for i in range(new):
                if owners[r, i] == owners[r, new]:
                    along = _dot(u[r, i], sample)
                    for j in range(len(column)):
                        column[j] -= along * u[r, i, j]
            norms[r, new] = 1 / np.sqrt(1 + _dot(column, sample))
            for j in range(len(column)):
                column[j] *= norms[r, new]


@summing
def ridge_fit(
    x: Floats, u: Floats, norms: Floats, owners: Ints, targets: Floats, theta: Floats
) -> None:
    """Solve every regression for new targets, by one sweep of recursive least squares."""
    theta[:] = 0
    for r in range(len(x)):
        for i in range(targets.shape[1]):
            own = theta[r, owners[r, i]]
            step = (targets[r, i] - _dot(x[r, i], own)) * norms[r, i]
            for j in range(len(own)):
                own[j] += step * u[r, i, j]


@summing
def ridge_refresh(
    u: Floats,
    owners: Ints,
    first: int,
    count: int,
    theta: Floats,
    x: Floats,
    groups: Ints,
    variance: Floats,
    kept: int,
) -> Floats:
    """x . theta for kept points, whose variances shrink by the samples from `first` on."""
    mean = np.empty((len(x), kept, x.shape[2]))
    for r in range(len(x)):
        for q in range(kept):
            for p in range(x.shape[2]):
                mean[r, q, p] = _dot(x[r, q, p], theta[r, groups[r, q]])
            for i in range(first, count):
                if owners[r, i] == groups[r, q]:
                    for p in range(x.shape[2]):
                        variance[r, q, p] -= _dot(x[r, q, p], u[r, i]) ** 2
    return mean


# Remembered audiences. A node stands for a user and an influencer. Its first word packs the user's
# next node and the (run, influencer); the others have a bit for each audience with that user.


@inlined
def _bit(slot: int) -> int:
    return 1 << (slot % 64 // 8 + slot % 8 * 8)


@compiled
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


@compiled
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


@compiled
def forget_audiences(nodes: Ints, freed: Bools) -> None:
    """Clear the bits of the freed slots, which are given for each (run, influencer)."""
    kept = np.full((len(freed), SLOTS // 64), -1)
    for owner, slot in np.argwhere(freed):
        kept[owner, slot // 64] ^= _bit(slot)
    for node in range(len(nodes)):
        for word in range(SLOTS // 64):
            nodes[node, 1 + word] &= kept[U64(nodes[node, 0] >> 32), word]


@summing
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


@summing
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
