"""WbTopic: Weibo reposts, in one file for each hashtag."""

import csv
from collections import defaultdict
from pathlib import Path

from .folders import repost_rows, write_log
from .sources import Source

CASCADES = Source(
    repository="Les1ie/HERI-GCN",
    commit="82277e86891fdaef07ecc0a66aa7f9331c43575d",
    pattern=r"topic_cascades/\d+\.csv",
    digest="73b1eeacba7539e917dd95b291d0789b4164d5f871988788120b957468575a8b",
)
CREDIT = f"""\
weibo: a 5% sample of WbTopic, collected by Wu, Zhou, Liu, Li and Gu (ICDE 2022). It comes from
{CASCADES.repository} on GitHub. It states no licence."""


def prepare(folder: Path, source: Path | None) -> None:
    """Write the log. It has no text, so a post's text is a word for each of its hashtags."""
    authors: dict[str, str] = {}
    times: dict[str, set[str]] = defaultdict(set)  # files may disagree, or give none
    hashtags: dict[str, set[str]] = defaultdict(set)
    users: dict[str, set[str]] = defaultdict(set)
    for name, content in sorted(CASCADES.files(source).items()):
        for row in csv.DictReader(content.decode().splitlines()):
            if row["origin_id"]:
                users[row["origin_id"]].add(row["uid"])
            else:
                post = row["id"]
                authors[post] = row["uid"]
                hashtags[post].add(f"tag{Path(name).stem}")
                if row["created_at"]:
                    times[post].add(row["created_at"][:19])  # to the second

    rows = [["post_id", "author_id", "time", "text"]]
    audiences = []
    for post, author in authors.items():
        time = min(times[post], default="")
        text = " ".join(sorted(hashtags[post]))
        rows.append([post, author, time, text])
        audiences.append((post, sorted(users[post] - {author})))
    write_log(folder, rows, repost_rows(audiences))
