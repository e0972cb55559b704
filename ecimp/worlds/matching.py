"""Which post a play replays: those that match its context, one drawn from them, and its users."""

from typing import NamedTuple

import numpy as np

from ..arrays import TIE, Bools, Floats, Ints, compiled, dense, vectorised
from ..campaign import Spreads

EXACT = 0  # in place of a number of nearest posts: only those that have the very same context
NO_POST = -1


class Matches(NamedTuple):
    """The posts that each play may replay, laid end to end: run by run, play by play."""

    posts: Ints
    offsets: Ints


@compiled  # 28 times as fast as NumPy
def find_matches(
    topics: Floats, starts: Ints, unplayed: Bools, nearest: int, contexts: Floats, chosen: Ints
) -> Matches:
    """For each play, the author's `nearest` closest unplayed posts, and any that tie with them.

    `topics` has a row for each post, and `starts` says where each author's posts start.
    """
    runs, L = chosen.shape
    most_posts = np.diff(starts).max()
    posts = np.empty(runs * L * most_posts, np.int64)
    offsets = np.zeros(runs * L + 1, np.int64)
    count = 0
    for run in range(runs):
        for slot in range(L):
            k = chosen[run, slot]
            own = slice(starts[k], starts[k + 1])
            left = unplayed[run, own]
            distances = _squared_distances(topics[own], contexts[run])
            limit = 0.0 if nearest == EXACT else _nth_least(distances, left, nearest) * (1 + TIE)
            for j in range(len(distances)):
                if distances[j] <= limit and left[j]:
                    posts[count] = starts[k] + j
                    count += 1
            offsets[run * L + slot + 1] = count
    return Matches(posts[:count], offsets)


@vectorised
def _squared_distances(topics: Floats, context: Floats) -> Floats:
    if topics.shape[1] != len(context):
        raise ValueError("the context is not of this log's size")
    distances = np.empty(len(topics))
    for j in range(len(topics)):
        total = 0.0
        for i in range(len(context)):
            total += (topics[j, i] - context[i]) ** 2
        distances[j] = total
    return distances


@compiled
def _nth_least(distances: Floats, left: Bools, n: int) -> float:
    """The n-th least distance of the posts that are left, or ∞ if they are fewer."""
    least = np.full(n, np.inf)  # the n least so far, in order
    for j in range(len(distances)):
        if distances[j] < least[-1] and left[j]:
            carried = distances[j]
            for i in range(n):  # it takes its place, and each larger one moves along
                larger = max(least[i], carried)
                least[i] = min(least[i], carried)
                carried = larger
    return least[-1]


@compiled  # 6 times as fast as NumPy
def draw_posts(matches: Matches, chosen: Ints, keys: Ints) -> Ints:
    """One of each play's matches, drawn evenly, or `NO_POST`: (runs, plays)."""
    runs, L = chosen.shape
    drawn = np.full((runs, L), NO_POST)
    for run in range(runs):
        for slot in range(L):
            play = run * L + slot
            posts = matches.posts[matches.offsets[play] : matches.offsets[play + 1]]
            if len(posts) > 0:
                key = keys[run, chosen[run, slot]]
                drawn[run, slot] = posts[key % np.uint64(len(posts))]
    return drawn


@compiled  # 5 times as fast as joining slices in NumPy
def audiences(members: Ints, firsts: Ints, sizes: Ints, drawn: Ints) -> Spreads:
    """The users of the drawn posts. A post has `sizes` of the `members`, from `firsts` on."""
    posts = drawn.ravel()
    offsets = np.zeros(len(posts) + 1, np.int64)
    for play, post in enumerate(posts):
        size = 0 if post == NO_POST else sizes[post]
        offsets[play + 1] = offsets[play] + size
    users = np.empty(offsets[-1], np.int32)
    for play, post in enumerate(posts):
        if post != NO_POST:
            _copy(members[firsts[post] :], users[offsets[play] : offsets[play + 1]])
    return Spreads(users, offsets)


@dense  # 7 times as fast as numba's own `target[:] = source`
def _copy(source: Ints, target: Ints) -> None:
    for j in range(min(len(source), len(target))):
        target[j] = source[j]
