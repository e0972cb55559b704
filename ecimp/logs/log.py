"""A log of posts and who reposted them, and the part of it that belongs to the influencers."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .. import checks
from ..arrays import Floats, Ints, offsets_of
from .times import time_order
from .topics import Topics


@dataclass(eq=False, repr=False)
class Posts:
    """The influencers' posts, author by author."""

    authors: list[str]
    author: Ints  # of each post, as a position in authors
    contexts: Floats
    members: Ints  # every post's audience, laid end to end
    starts: Ints
    users: Ints  # each user's position in the log's user_ids
    times: pd.Series | None
    topics: Topics | None

    @property
    def context_scale(self) -> float:
        """The length of the longest context."""
        return float(np.linalg.norm(self.contexts, axis=1).max()) or 1.0

    def audience(self, post: int) -> Ints:
        """The users who reposted one post."""
        return self.members[self.starts[post] : self.starts[post + 1]]

    def in_order(self) -> Ints:
        """The posts from first to last. Those with no time lead, in a fixed random order."""
        order = np.random.default_rng(0).permutation(len(self.author))
        if self.times is None or (self.times == "").all():
            return order
        timed = (self.times != "").to_numpy()
        try:
            dated = np.flatnonzero(timed)[time_order(self.times[timed])]
            return np.concatenate([order[~timed[order]], dated])
        except ValueError as error:
            raise ValueError(f"the log's posts cannot be put in order: {error}") from None

    def summary(self) -> pd.DataFrame:
        """A row for each influencer: posts, audience sizes, repeat share and overlap."""
        sizes = pd.Series(np.diff(self.starts)).groupby(self.author)
        pairs = pd.DataFrame({"author": self.author.repeat(sizes.obj), "user": self.members})
        pairs = pairs.drop_duplicates()
        shared = pairs["user"].duplicated(keep=False).groupby(pairs["author"])
        quantiles = {"smallest": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "largest": 1}
        table = pd.DataFrame(
            {
                "posts": sizes.size(),
                "reposts": sizes.sum(),
                "users": shared.size(),
                **{name: sizes.quantile(q) for name, q in quantiles.items()},
                "repeat_share": 1 - shared.size() / sizes.sum(),
                "overlap": shared.mean(),
            }
        )
        table = table.fillna(0).astype({"users": int})
        return table.set_axis(pd.Index(self.authors, name="influencer"))


@dataclass(eq=False, repr=False)
class Log:
    """Posts and their audiences, as `read_log` returns them."""

    name: str
    posts: pd.DataFrame
    """A row for each post, in order of `post_id`."""
    members: Ints
    starts: Ints
    user_ids: np.ndarray
    """Everyone who reposted a known post, in order."""
    unknown_reposts: int
    """How many rows of reposts named a post that the log does not have."""

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the log's content, whatever the files' format and order."""
        digest = hashlib.sha256(self.starts.tobytes() + self.members.astype("<i4").tobytes())
        for name, column in self.posts.items():
            is_topic = str(name).startswith("topic_")
            digest.update(column.to_numpy().tobytes() if is_topic else "\0".join(column).encode())
        return digest.hexdigest()[:16]

    def _authors(self, influencers: int | Sequence[str]) -> list[str]:
        reposts = pd.Series(np.diff(self.starts)).groupby(self.posts["author_id"]).sum()
        if isinstance(influencers, str) or not np.iterable(influencers):
            count = checks.whole("influencers", influencers)
            if count > len(reposts):
                raise ValueError(
                    f"influencers is {count}, but author_id in the posts of {self.name} has only "
                    f"{len(reposts)} authors, such as {reposts.index[0]!r}"
                )
            return list(reposts.sort_values(ascending=False, kind="stable").index[:count])
        names = checks.names("influencers", influencers)
        for name in names:
            if name not in reposts.index:
                raise ValueError(f"influencers has {name!r}, who has no posts in {self.name}")
        return names

    def select(self, influencers: int | Sequence[str], topics: int) -> Posts:
        """The posts of the named authors, or of that many authors with the most reposts."""
        checks.whole("topics", topics, high=10_000)
        authors = self._authors(influencers)
        author = pd.Index(authors).get_indexer(self.posts["author_id"])
        rows = np.argsort(author, kind="stable")[(author < 0).sum() :]
        posts = self.posts.iloc[rows].reset_index(drop=True)
        audiences = [self.members[self.starts[row] : self.starts[row + 1]] for row in rows]
        members, users = _renumber(audiences)
        if "text" in posts:
            texts = list(posts["text"])
            model = Topics.fit(sorted(texts), topics)
            contexts = np.array([model.encode(text) for text in texts])
        else:
            model, contexts = None, posts.filter(regex="^topic_").to_numpy(float)
        starts = offsets_of(np.diff(self.starts)[rows])
        return Posts(
            authors, author[rows], contexts, members, starts, users, posts.get("time"), model
        )


def _renumber(audiences: list[Ints]) -> tuple[Ints, Ints]:
    """The audiences under new user numbers, end to end, and each new number's old one.

    Users go in order of first appearance, with those in several audiences last. Most of an
    audience is then one stretch of the ledger, and the rest falls in a part that stays in cache.
    """
    members, users = pd.factorize(np.concatenate(audiences))
    order = np.argsort(np.bincount(members) > 1, kind="stable")
    members = np.argsort(order).astype(np.int32)[members]
    parts = np.split(members, np.cumsum([len(audience) for audience in audiences[:-1]], dtype=int))
    return np.concatenate([np.sort(part) for part in parts]), users[order]
