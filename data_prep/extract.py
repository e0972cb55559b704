"""Writes or checks the numeric extract of the travel log that ships with the package."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from ecimp.logs import log_folder
from ecimp.logs.topics import Topics

from . import DataError, travel
from .folders import frame_rows, write_log

AUTHORS = 40
TOPICS = 24
DECIMALS = 3
SLACK = 0.005  # in a topic's share, for processors that round differently


def _renumbered(ids: pd.Series, prefix: str, order: pd.Series | pd.Index) -> pd.Series:
    """Each id's place in `order`, padded so that the new ids sort as text."""
    width = len(str(len(order)))
    return ids.map({old: f"{prefix}{new:0{width}}" for new, old in enumerate(order, 1)})


def extract(posts: pd.DataFrame, reposts: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The most answered authors' posts and reposts, with no text, date or original id."""
    answered = reposts.merge(posts, on="post_id").groupby("author_id").size()
    authors = answered.sort_values(ascending=False, kind="stable").index[:AUTHORS]
    posts = posts[posts["author_id"].isin(authors)]
    posts = posts.sort_values(["time", "post_id"], ignore_index=True)
    reposts = posts[["post_id"]].merge(reposts.sort_values("user_id"), on="post_id")

    # The later half of each author's posts is what a replay scores, so the topics never see it.
    own = posts.groupby("author_id")["post_id"]
    earlier = own.cumcount() < own.transform("size") // 2
    topics = Topics.fit(sorted(posts["text"][earlier]), TOPICS)
    shares = np.array([topics.encode(text) for text in posts["text"]]).round(DECIMALS)

    new_posts = {
        "post_id": _renumbered(posts["post_id"], "q", posts["post_id"]),
        "author_id": _renumbered(posts["author_id"], "a", authors),
        "time": posts.index + 1,
    }
    for topic in range(TOPICS):
        new_posts[f"topic_{topic}"] = shares[:, topic]
    new_reposts = {
        "post_id": _renumbered(reposts["post_id"], "q", posts["post_id"]),
        "user_id": _renumbered(reposts["user_id"], "u", reposts["user_id"].drop_duplicates()),
    }
    return pd.DataFrame(new_posts), pd.DataFrame(new_reposts)


def check(folder: Path, posts: pd.DataFrame, reposts: pd.DataFrame) -> None:
    """Raise unless the folder holds these tables."""
    for name, table in (("posts.csv", posts), ("reposts.csv", reposts)):
        try:
            pd.testing.assert_frame_equal(pd.read_csv(folder / name), table, rtol=0, atol=SLACK)
        except AssertionError as error:
            raise DataError(f"{folder / name} does not match its source: {error}") from None


def main(arguments: list[str] | None = None) -> None:
    """Make the extract from the published files, and write it or compare it."""
    parser = argparse.ArgumentParser("python -m data_prep.extract", description=__doc__)
    parser.add_argument("--source", type=Path, metavar="DIR", help="read local files; no download")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if it differs")
    options = parser.parse_args(arguments)
    folder = log_folder("travel")
    try:
        all_posts, all_reposts = travel.parse(travel.DUMP.files(options.source))
        posts, reposts = extract(all_posts, all_reposts)
        if options.check:
            check(folder, posts, reposts)
        else:
            write_log(folder, frame_rows(posts), frame_rows(reposts))
    except (DataError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"{folder} matches its source" if options.check else f"Wrote {folder}")


if __name__ == "__main__":
    main()
