"""A world replayed from a log of posts and reposts (section 5.2)."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..arrays import TIE, Bools, Floats, Ints, compiled, dense, offsets_of, vectorised
from ..campaign import Spreads, View
from ..logs import Log
from ..logs.posts import Posts
from .base import CAMPAIGNS, ROUNDS, Prospects, World

NEAREST_IF_REUSED = 5
POSTS_PER_PLAY = 3  # so that a policy can leave most of a campaign's posts unplayed


class ReplayWorld(World):
    """A context is that of a post, and a play replays a post by that influencer.

    By default every post that is scored is new. The earlier half of each author's posts is
    history, which each policy is told of first. The later half is cut by time into one part for
    each campaign. A play replays the author's post in that part which is nearest to the context
    and has not been played; an author with none left is unavailable.

    Parameters
    ----------
    log
        What `read_log` returns.
    influencers
        The authors' ids, or how many of the most reposted to keep: by default, up to 10.
    match
        "nearest", or "exact", in which a spread is empty unless the post has that very context.
    topics
        The size of the context that text is turned into: by default 24.
    reuse
        Follow the paper's rule: there is no history, and any post can come round again. A play is
        then one of the author's 5 nearest posts. A learner can gain by memorising them.
    """

    def __init__(
        self,
        log: Log,
        influencers: int | Sequence[str] | None = None,
        match: str = "nearest",
        *,
        topics: int | None = None,
        reuse: bool = False,
    ) -> None:
        self.match, self.reuse = match, reuse
        checks.one_of("match", match, ["nearest", "exact"])
        checks.switches(self, "reuse")
        self.posts = posts = Posts(log, influencers, topics, held_out=not reuse)
        self.names = posts.authors
        """The influencers' ids in the log."""
        self.influencers, self.users = len(self.names), max(len(posts.users), 1)
        self.context_size, self.context_scale = posts.contexts.shape[1], posts.context_scale
        self._source: dict[str, Any] = {"name": log.name, "fingerprint": log.fingerprint}
        self._source["influencers"] = self.names if np.iterable(influencers) else len(self.names)
        self._divide(np.arange(len(posts.author)) if reuse else posts.in_order())

    def _divide(self, ordered: Ints) -> None:
        """Make history of some of these posts, and keep the others to be played."""
        earlier = self.posts.is_earlier(ordered)[ordered] & (not self.reuse)
        self._past, self._new = ordered[earlier], ordered[~earlier]
        sizes = np.diff(self.posts.starts)[ordered if self.reuse else self._past]
        self.reward_scale = int(sizes.max(initial=1))
        self._show(self._new)

    def _show(self, ordered: Ints) -> None:
        self._ordered, self._shown = ordered, np.sort(ordered)  # by time, and by author
        self._topics = np.ascontiguousarray(self.posts.contexts[self._shown])
        self._first_post = offsets_of(self._counts(ordered))
        self._unplayed: Bools = np.ones((0, len(ordered)), bool)

    def _counts(self, posts: Ints) -> Ints:
        return np.bincount(self.posts.author[posts], minlength=self.influencers)

    def _parts(self, campaigns: int) -> list[Ints]:
        """The new posts of each campaign: an even share of each author's, in order of time."""
        rank, count = self.posts.ranks(self._new)
        part = (2 * rank + 1) * campaigns // (2 * count)
        return [self._new[part == t] for t in range(campaigns)]

    def _most_rounds(self, L: int, campaigns: int) -> int:
        """The rounds for which, whatever is played, there are posts and an author to spare."""
        rounds = []
        for part in self._parts(campaigns):
            fewest = np.sort(self._counts(part))[: max(self.influencers - L, 1)]
            until_used_up = max(fewest[-1], -(-fewest.sum() // L))
            rounds.append(min(until_used_up, len(part) // (POSTS_PER_PLAY * L)))
        if campaigns == 1 and np.count_nonzero(self._counts(self._new)) >= L:
            return max(int(rounds[0]), 1)  # even the smallest log has a round in it
        return int(min(rounds))

    def sizes(self, L: int, campaigns: int | None, rounds: int | None) -> tuple[int, int]:
        if self.reuse:
            return super().sizes(L, campaigns, rounds)
        longest = self._most_rounds(L, 1)
        rounds, most = rounds or min(ROUNDS, longest), 0
        while most < max(CAMPAIGNS, campaigns or 0) and self._most_rounds(L, most + 1) >= rounds:
            most += 1
        if (campaigns or 1) > most:
            served = f"{most} of {rounds} rounds" if most else f"one of {longest} rounds"
            raise ValueError(
                f"{self._source['name']} has {len(self._new):,} posts after its history, too few "
                f"for {campaigns or 1} campaigns of {rounds} rounds at L={L} with a real choice "
                f"in each; it can serve {served}. Ask for less, leave campaigns and rounds out, or "
                "let posts come round again with load_world(..., reuse=True)"
            )
        return campaigns or most, rounds

    def history(self) -> list[tuple[Floats, int, Ints]]:
        posts = self.posts
        return [(posts.contexts[p], posts.author[p], posts.audience(p)) for p in self._past]

    def earlier(self) -> "ReplayWorld":
        """The replay of the history alone, on which to tune without seeing a scored post."""
        world = copy.copy(self)
        world._divide(self._past)
        return world

    def at(self, campaign: int, campaigns: int) -> World:
        world = copy.copy(self)
        if not self.reuse:
            world._show(self._parts(campaigns)[campaign])
        return world

    def contexts(self, rng: np.random.Generator, rounds: int) -> Floats:
        count = len(self._ordered)
        if self.reuse:
            return self._topics.take((rng.random(rounds) * count).astype(np.int64), axis=0)
        return self.posts.contexts[self._ordered[np.sort(rng.permutation(count)[:rounds])]]

    def _left(self, runs: int) -> Bools:
        if len(self._unplayed) != runs:
            self._unplayed = np.ones((runs, len(self._shown)), bool)
        return self._unplayed

    def available(self, runs: int) -> Bools | None:
        if self.reuse:
            return None
        before = np.pad(self._left(runs).cumsum(axis=1), ((0, 0), (1, 0)))
        return np.diff(before[:, self._first_post]) > 0

    def _matches(self, view: View, chosen: Ints) -> tuple[Ints, Ints]:
        nearest = 0 if self.match == "exact" else NEAREST_IF_REUSED if self.reuse else 1
        posts = self._topics, self._first_post, self._left(len(chosen))
        return _matching(*posts, nearest, view.context, chosen)

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        audiences = self.posts.members, self.posts.starts, self._shown
        users, offsets, drawn = _draw(*audiences, *self._matches(view, chosen), chosen, keys)
        if not self.reuse:
            run, play = np.nonzero(drawn >= 0)
            self._unplayed[run, drawn[run, play]] = False
            if len(run) < drawn.size:  # an empty play counts against the post that was the context
                asked = (view.context[:, None] == self._topics).all(axis=-1).argmax(axis=1)
                drawn = np.where(drawn >= 0, drawn, asked[:, None])
        self._drawn = drawn
        return Spreads(users, offsets)

    def replayed(self) -> Ints | None:
        return None if self.reuse else self._drawn

    def prospects(self, view: View) -> Prospects:
        everyone = np.tile(np.arange(self.influencers), (len(view.plays), 1))
        posts, among = self._matches(view, everyone)
        return Prospects(self.posts.members, self.posts.starts, self._shown[posts], among)

    def describe(self) -> dict[str, Any]:
        rule = {"match": self.match, "reuse": bool(self.reuse)}
        counts = {"history": len(self._past), "posts": len(self._new)}
        return self._source | {"context_size": self.context_size} | rule | counts

    def summary(self) -> pd.DataFrame:
        """A row for each influencer, to show whether there is anything to learn.

        It has their `posts`, `reposts` and distinct `users`; the quartiles of their audiences'
        sizes; `repeat_share`, the share of reposts that are not that user's first; and `overlap`,
        the share of their users whom another influencer also reaches.
        """
        return self.posts.summary()


@vectorised
def _distances(topics: Floats, context: Floats, out: Floats) -> None:
    """The squared distance from the context to each post."""
    if topics.shape != (len(out), len(context)):
        raise ValueError("the context is not of this log's size")
    for j in range(len(out)):
        total = 0.0
        for i in range(len(context)):
            total += (topics[j, i] - context[i]) ** 2
        out[j] = total


@compiled
def _matching(
    topics: Floats, starts: Ints, unplayed: Bools, nearest: int, contexts: Floats, chosen: Ints
) -> tuple[Ints, Ints]:
    """For each play, the author's `nearest` closest unplayed posts, and any that tie with them.

    With `nearest` 0, those that have the very same context.
    """
    (runs, L), sizes = chosen.shape, starts[1:] - starts[:-1]
    posts, among = np.empty(runs * L * sizes.max(), np.int64), np.zeros(runs * L + 1, np.int64)
    distance, least, count = np.empty(sizes.max()), np.empty(nearest), 0
    for play in range(runs * L):
        r, k = play // L, chosen[play // L, play % L]
        _distances(topics[starts[k] : starts[k + 1]], contexts[r], distance[: sizes[k]])
        left, least[:] = unplayed[r, starts[k] : starts[k + 1]], np.inf
        for j in range(sizes[k]):
            held = distance[j] if left[j] else np.inf
            for i in range(nearest if nearest and held < least[-1] else 0):
                least[i], held = min(least[i], held), max(least[i], held)
        limit = least[-1] * (1 + TIE) if nearest else 0.0
        for j in range(sizes[k]):
            posts[count] = starts[k] + j
            count += left[j] & (distance[j] <= limit)
        among[play + 1] = count
    return posts[:count], among


@compiled
def _draw(
    members: Ints, starts: Ints, shown: Ints, posts: Ints, among: Ints, chosen: Ints, keys: Ints
) -> tuple[Ints, Ints, Ints]:
    """One of each play's matches, drawn evenly: the audiences, and the posts (-1 for none)."""
    L, drawn = chosen.shape[1], np.full(chosen.size, -1)
    first, offsets = np.zeros(chosen.size, np.int64), np.zeros(chosen.size + 1, np.int64)
    for play in range(chosen.size):
        matches, size = among[play + 1] - among[play], 0
        if matches:
            key = keys[play // L, chosen[play // L, play % L]]
            drawn[play] = posts[among[play] + np.int64(key % np.uint64(matches))]
            first[play] = starts[shown[drawn[play]]]
            size = starts[shown[drawn[play]] + 1] - first[play]
        offsets[play + 1] = offsets[play] + size
    users = np.empty(offsets[-1], np.int32)
    for play in range(chosen.size):
        _copy(members[first[play] :], users[offsets[play] : offsets[play + 1]])
    return users, offsets, drawn.reshape(chosen.shape)


@dense
def _copy(source: Ints, target: Ints) -> None:
    for j in range(min(len(source), len(target))):  # several times as fast as numba's slices
        target[j] = source[j]
