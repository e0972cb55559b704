"""A world replayed from a log of posts and reposts (section 5.2)."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..arrays import Bools, Floats, Ints, offsets_of
from ..campaign import Spreads, View
from ..logs import Log
from ..logs.posts import Posts
from .base import CAMPAIGNS, ROUNDS, Prospects, World
from .matching import EXACT, NO_POST, Matches, audiences, draw_posts, find_matches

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
        self.match = match
        self.reuse = reuse
        checks.one_of("match", match, ["nearest", "exact"])
        checks.switches(self, "reuse")
        self.posts = Posts(log, influencers, topics, held_out=not reuse)
        self.names = self.posts.authors
        """The influencers' ids in the log."""
        self.influencers = len(self.names)
        self.users = max(len(self.posts.users), 1)
        self.context_size = self.posts.contexts.shape[1]
        self.context_scale = self.posts.context_scale
        self._source: dict[str, Any] = {
            "name": log.name,
            "fingerprint": log.fingerprint,
            "influencers": self.names if np.iterable(influencers) else self.influencers,
        }
        self._divide(np.arange(len(self.posts.author)) if reuse else self.posts.in_order())

    def _divide(self, ordered: Ints) -> None:
        """Make history of some of these posts, and keep the others to be played."""
        if self.reuse:
            self._past = ordered[:0]
            self._new = ordered
            known = ordered
        else:
            earlier = self.posts.is_earlier(ordered)[ordered]
            self._past = ordered[earlier]
            self._new = ordered[~earlier]
            known = self._past
        self.reward_scale = int(np.diff(self.posts.starts)[known].max(initial=1))
        self._show(self._new)

    def _show(self, ordered: Ints) -> None:
        """Make these the posts that can be played. A play knows a post by its place in `_shown`."""
        self._ordered = ordered  # by time
        self._shown = np.sort(ordered)  # by author
        self._first_post = offsets_of(self._counts(ordered))  # of each author
        self._topics = np.ascontiguousarray(self.posts.contexts[self._shown])
        self._first_member = self.posts.starts[self._shown]
        self._audience_size = np.diff(self.posts.starts)[self._shown]
        self._unplayed: Bools = np.ones((0, len(ordered)), bool)

    def _counts(self, posts: Ints) -> Ints:
        return np.bincount(self.posts.author[posts], minlength=self.influencers)

    def _parts(self, campaigns: int) -> list[Ints]:
        """The new posts of each campaign: an even share of each author's, in order of time."""
        rank, count = self.posts.ranks(self._new)
        # A post lies (rank + ½) / count of the way through its author's. This is in whole numbers.
        part = (2 * rank + 1) * campaigns // (2 * count)
        return [self._new[part == t] for t in range(campaigns)]

    def _most_rounds(self, L: int, campaigns: int) -> int:
        """The rounds for which, whatever is played, there are posts and an author to spare."""
        rounds = []
        for part in self._parts(campaigns):
            # The choice is gone once all but L authors are used up: soonest, those with fewest.
            dispensable = max(self.influencers - L, 1)
            fewest = np.sort(self._counts(part))[:dispensable]
            until_used_up = max(fewest[-1], math.ceil(fewest.sum() / L))
            with_posts_to_spare = len(part) // (POSTS_PER_PLAY * L)
            rounds.append(min(until_used_up, with_posts_to_spare))
        if campaigns == 1 and np.count_nonzero(self._counts(self._new)) >= L:
            return max(int(rounds[0]), 1)  # even the smallest log has a round in it
        return int(min(rounds))

    def sizes(self, L: int, campaigns: int | None, rounds: int | None) -> tuple[int, int]:
        if self.reuse:
            return super().sizes(L, campaigns, rounds)
        longest = self._most_rounds(L, 1)
        rounds = rounds or min(ROUNDS, longest)
        most = 0  # campaigns of so many rounds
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
            drawn = (rng.random(rounds) * count).astype(np.int64)
            return self._topics.take(drawn, axis=0)
        drawn = np.sort(rng.permutation(count)[:rounds])
        return self.posts.contexts[self._ordered[drawn]]

    def _left(self, runs: int) -> Bools:
        """(runs, shown posts), those that have not been played."""
        if len(self._unplayed) != runs:
            self._unplayed = np.ones((runs, len(self._shown)), bool)
        return self._unplayed

    def available(self, runs: int) -> Bools | None:
        if self.reuse:
            return None
        left_by_author = np.split(self._left(runs), self._first_post[1:-1], axis=1)
        return np.column_stack([left.any(axis=1) for left in left_by_author])

    def _matches(self, view: View, chosen: Ints) -> Matches:
        nearest = NEAREST_IF_REUSED if self.reuse else 1
        return find_matches(
            topics=self._topics,
            starts=self._first_post,
            unplayed=self._left(len(chosen)),
            nearest=EXACT if self.match == "exact" else nearest,
            contexts=view.context,
            chosen=chosen,
        )

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        drawn = draw_posts(self._matches(view, chosen), chosen, keys)
        if not self.reuse:
            self._use_up(drawn, view.context)
        return audiences(self.posts.members, self._first_member, self._audience_size, drawn)

    def _use_up(self, drawn: Ints, contexts: Floats) -> None:
        """Note that these posts have been played, and which post each play counts against."""
        found = drawn != NO_POST
        runs, _ = np.nonzero(found)
        self._unplayed[runs, drawn[found]] = False
        self._replayed = drawn
        if not found.all():  # an empty play counts against the post that was the context
            has_the_context = (contexts[:, None] == self._topics).all(axis=-1)  # (runs, posts)
            asked = has_the_context.argmax(axis=1)
            self._replayed = np.where(found, drawn, asked[:, None])

    def replayed(self) -> Ints | None:
        return None if self.reuse else self._replayed

    def prospects(self, view: View) -> Prospects:
        everyone = np.tile(np.arange(self.influencers), (len(view.plays), 1))
        matches = self._matches(view, everyone)
        return Prospects(
            members=self.posts.members,
            starts=self.posts.starts,
            outcomes=self._shown[matches.posts],
            among=matches.offsets,
        )

    def describe(self) -> dict[str, Any]:
        return self._source | {
            "context_size": self.context_size,
            "match": self.match,
            "reuse": bool(self.reuse),
            "history": len(self._past),
            "posts": len(self._new),
        }

    def summary(self) -> pd.DataFrame:
        """A row for each influencer, to show whether there is anything to learn.

        It has their `posts`, `reposts` and distinct `users`; the quartiles of their audiences'
        sizes; `repeat_share`, the share of reposts that are not that user's first; and `overlap`,
        the share of their users whom another influencer also reaches.
        """
        return self.posts.summary()
