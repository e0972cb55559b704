"""A world replayed from a log of posts and reposts (section 5.2)."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .. import checks, kernels
from ..arrays import Floats, Ints, offsets_of
from ..campaign import Spreads, View
from ..logs import Log
from .base import Prospects, World

NEAREST = {"nearest": 5, "exact": 0}


class ReplayWorld(World):
    """Each context is that of a random post, and a play replays one of the author's own posts.

    `influencers` names the authors, or says how many of the most reposted to keep. With
    `match="nearest"` the post is drawn from the author's 5 closest to the context, and any that
    tie with those. With "exact" it must have that very context, or the spread is empty.

    With `eras` above 1, each author's posts are cut into that many parts by time, and the
    campaigns pass through the parts in turn. So a later era draws only on posts that earlier
    ones could not see. Posts with no time come first, in random order.

    `topics` is the size of the context that text is turned into.
    """

    def __init__(
        self,
        log: Log,
        influencers: int | Sequence[str] = 10,
        match: str = "nearest",
        eras: int = 1,
        topics: int = 24,
    ) -> None:
        checks.one_of("match", match, NEAREST)
        self.eras, self.match = checks.whole("eras", eras), match
        self.posts = posts = log.select(influencers, topics)
        self.names = posts.authors
        """The influencers' ids in the log."""
        self.influencers = len(self.names)
        self.users = max(len(posts.users), 1)
        self.context_size = posts.contexts.shape[1]
        self.reward_scale = max(int(np.diff(posts.starts).max()), 1)
        self.context_scale = posts.context_scale
        self._source: dict[str, Any] = {"name": log.name, "fingerprint": log.fingerprint}
        self._source["influencers"] = self.names if np.iterable(influencers) else len(self.names)
        self._show(np.arange(len(posts.author)))
        if eras > 1:
            self._era_of = self._eras()

    def _eras(self) -> Ints:
        author = pd.Series(self.posts.author)
        counts = np.bincount(author)
        if counts.min() < self.eras:
            raise ValueError(
                f"eras must be at most {counts.min()}, the number of posts by "
                f"{self.names[counts.argmin()]!r}, not {self.eras}"
            )
        ordered = author[self.posts.in_order()]
        rank = ordered.groupby(ordered).cumcount().sort_index().to_numpy()
        return rank * self.eras // counts[author]

    def _show(self, visible: Ints) -> None:
        self._visible = visible
        self._topics = np.ascontiguousarray(self.posts.contexts[visible].T)
        self._first_post = offsets_of(np.bincount(self.posts.author[visible]))

    def at(self, campaign: int, campaigns: int) -> World:
        if self.eras == 1:
            return self
        world = copy.copy(self)
        world._show(np.flatnonzero(self._era_of == campaign * self.eras // campaigns))
        return world

    def contexts(self, rng: np.random.Generator, rounds: int) -> Floats:
        return self._topics.T[(rng.random(rounds) * len(self._visible)).astype(np.int64)]

    def _matches(self, view: View, chosen: Ints) -> tuple[Ints, Ints]:
        posts, among = kernels.matching_posts(
            self._topics, self._first_post, NEAREST[self.match], view.context, chosen
        )
        return self._visible[posts], among

    def spreads(self, view: View, chosen: Ints, keys: Ints) -> Spreads:
        audiences = self.posts.members, self.posts.starts
        return Spreads(
            *kernels.sample_posts(*audiences, *self._matches(view, chosen), chosen, keys)
        )

    def prospects(self, view: View) -> Prospects:
        everyone = np.tile(np.arange(self.influencers), (len(view.plays), 1))
        return Prospects(self.posts.members, self.posts.starts, *self._matches(view, everyone))

    def describe(self) -> dict[str, Any]:
        shape = {"context_size": self.context_size, "match": self.match, "eras": self.eras}
        return self._source | shape

    def summary(self) -> pd.DataFrame:
        """A row for each influencer, to show whether there is anything to learn.

        It has their `posts`, `reposts` and distinct `users`; the quartiles of their audiences'
        sizes; `repeat_share`, the share of reposts that are not that user's first; and `overlap`,
        the share of their users whom another influencer also reaches.
        """
        return self.posts.summary()
