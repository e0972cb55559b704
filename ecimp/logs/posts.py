"""The part of a log that belongs to the influencers, with a context for each post."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .. import checks
from ..arrays import Bools, Floats, Ints, offsets_of
from .log import Log
from .times import time_order
from .topics import Topics

USUAL_INFLUENCERS = 10
USUAL_TOPICS = 24


class Posts:
    """The posts of the named authors, or of that many with the most reposts, author by author.

    With `held_out`, each author's later half plays no part in finding the topics of the text.
    """

    def __init__(
        self,
        log: Log,
        influencers: int | Sequence[str] | None = None,
        topics: int | None = None,
        held_out: bool = False,
    ) -> None:
        self.authors = _authors(log, influencers)
        author = pd.Index(self.authors).get_indexer(log.posts["author_id"])  # -1 for anyone else
        by_author = np.argsort(author, kind="stable")
        self.rows = by_author[author[by_author] >= 0]  # in the log's posts
        self.author: Ints = author[self.rows]  # of each post, as a position in authors
        self._table = log.posts.iloc[self.rows].reset_index(drop=True)

        audiences = [log.members[log.starts[row] : log.starts[row + 1]] for row in self.rows]
        self.starts = offsets_of([len(audience) for audience in audiences])
        self.members, self.users = _renumber(audiences)  # users are positions in the log's user_ids

        self.topics: Topics | None = None
        self.contexts: Floats = self._table.filter(regex="^topic_").to_numpy(float)
        if "text" in self._table:
            self.topics = self._fit_topics(topics, held_out)
            self.contexts = np.array([self.topics.encode(text) for text in self._table["text"]])
        elif topics is not None and topics != self.contexts.shape[1]:
            raise ValueError(
                f"topics={topics!r} is for a log with text, but the context of {log.name} is its "
                f"{self.contexts.shape[1]} topic_* columns; leave topics out"
            )

    def _fit_topics(self, count: int | None, held_out: bool) -> Topics:
        count = USUAL_TOPICS if count is None else checks.whole("topics", count, high=10_000)
        texts = self._table["text"]
        if held_out:
            is_earlier = self.is_earlier(self.in_order())
            if is_earlier.any():
                texts = texts[is_earlier]
        return Topics.fit(sorted(texts), count)

    @property
    def context_scale(self) -> float:
        """The length of the longest context."""
        return float(np.linalg.norm(self.contexts, axis=1).max()) or 1.0

    def audience(self, post: int) -> Ints:
        """The users who reposted one post."""
        return self.members[self.starts[post] : self.starts[post + 1]]

    def in_order(self) -> Ints:
        """The posts from first to last. Those with no time lead, in a fixed random order."""
        shuffled = np.random.default_rng(0).permutation(len(self.author))
        times = self._table.get("time")
        if times is None or (times == "").all():
            return shuffled
        has_time = (times != "").to_numpy()
        try:
            order = time_order(times[has_time])
        except ValueError as error:
            raise ValueError(f"the log's posts cannot be put in order: {error}") from None
        undated = shuffled[~has_time[shuffled]]
        dated = np.flatnonzero(has_time)[order]
        return np.concatenate([undated, dated])

    def ranks(self, ordered: Ints) -> tuple[Ints, Ints]:
        """Each of these posts' place among those by its author, and how many those are."""
        author = pd.Series(self.author[ordered])
        rank = author.groupby(author).cumcount().to_numpy()
        count = np.bincount(author)[author]
        return rank, count

    def is_earlier(self, ordered: Ints) -> Bools:
        """For every post, whether it is in the first half of its author's among `ordered`."""
        rank, count = self.ranks(ordered)
        earlier = ordered[rank < count // 2]
        return np.isin(np.arange(len(self.author)), earlier)

    def summary(self) -> pd.DataFrame:
        """A row for each influencer: posts, audience sizes, repeat share and overlap."""
        sizes = np.diff(self.starts)
        sizes_by_author = pd.Series(sizes).groupby(self.author)
        reposts = sizes_by_author.sum()
        pairs = pd.DataFrame({"author": self.author.repeat(sizes), "user": self.members})
        pairs = pairs.drop_duplicates()
        users = pairs.groupby("author").size()
        is_shared = pairs["user"].duplicated(keep=False)
        table = pd.DataFrame(
            {
                "posts": sizes_by_author.size(),
                "reposts": reposts,
                "users": users,
                "smallest": sizes_by_author.quantile(0),
                "q1": sizes_by_author.quantile(0.25),
                "median": sizes_by_author.quantile(0.5),
                "q3": sizes_by_author.quantile(0.75),
                "largest": sizes_by_author.quantile(1),
                "repeat_share": 1 - users / reposts,
                "overlap": is_shared.groupby(pairs["author"]).mean(),
            }
        )
        table = table.fillna(0).astype({"users": int})
        return table.set_axis(pd.Index(self.authors, name="influencer"))


def _authors(log: Log, influencers: int | Sequence[str] | None) -> list[str]:
    reposts = pd.Series(np.diff(log.starts)).groupby(log.posts["author_id"]).sum()
    if influencers is None:
        influencers = min(USUAL_INFLUENCERS, len(reposts))
    if isinstance(influencers, str) or not np.iterable(influencers):
        count = checks.whole("influencers", influencers)
        if count > len(reposts):
            raise ValueError(
                f"influencers is {count}, but author_id in the posts of {log.name} has only "
                f"{len(reposts)} authors, such as {reposts.index[0]!r}"
            )
        return list(reposts.sort_values(ascending=False, kind="stable").index[:count])
    names = checks.names("influencers", influencers)
    for name in names:
        if name not in reposts.index:
            raise ValueError(f"influencers has {name!r}, who has no posts in {log.name}")
    return names


def _renumber(audiences: list[Ints]) -> tuple[Ints, Ints]:
    """The audiences under new user numbers, end to end, and each new number's old one.

    Users go in order of first appearance, with those in several audiences last. Most of an
    audience is then one stretch of the ledger, and the rest falls in a part that stays in cache.
    """
    members, users = pd.factorize(np.concatenate(audiences))
    is_in_several = np.bincount(members) > 1
    order = np.argsort(is_in_several, kind="stable")
    new_number = np.argsort(order).astype(np.int32)
    starts = offsets_of([len(audience) for audience in audiences])
    renumbered = np.split(new_number[members], starts[1:-1])
    return np.concatenate([np.sort(audience) for audience in renumbered]), users[order]
