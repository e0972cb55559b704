"""Twitter15 and Twitter16: propagation trees, with the text of each root tweet."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from . import glove
from .folders import repost_rows, write_log
from .sources import Files, Source

TREES = Source(
    repository="gszswork/Twitter15_16_dataset",
    commit="6a33ebd91d4cafeb5a42eabc5727226fec7bb0e5",
    pattern=r"twitter1[56]/tree/\d+\.txt",
    digest="7649c23084b97ad23b669b0bee558f23a1240211b8943e829c17d56bd479810d",
)
TEXTS = Source(
    repository="chunyuanY/RumorDetection",
    commit="db497762e6254fa00207d70dc42f9a6a6ba9795a",
    pattern=r"twitter1[56]/twitter1[56]\.(?:train|dev|test)",
    digest="1d3d369074435a2da36ca0c79bb0aaf7f0535c25e3e8c00ef49c405ad82ed43b",
    singly=(
        "dataset/twitter15/twitter15.train",
        "dataset/twitter15/twitter15.dev",
        "dataset/twitter15/twitter15.test",
        "dataset/twitter16/twitter16.train",
        "dataset/twitter16/twitter16.dev",
        "dataset/twitter16/twitter16.test",
    ),
)
CREDIT = f"""\
twitter: Twitter15 and Twitter16, collected by Ma, Gao and Wong (ACL 2017), building on Liu et al.
(CIKM 2015) and Ma et al. (IJCAI 2016). It comes from two third-party copies on GitHub,
{TREES.repository} and {TEXTS.repository}. It states no licence."""

# A line of a tree is ['parent', 'tweet', 'delay']->['user', 'tweet', 'delay'].
EDGE = re.compile(r"\['([^']*)', '[^']*', '[^']*'\]->\['([^']*)', '([^']*)'")
TWITTER_EPOCH_MS = 1288834974657


class Edge(NamedTuple):
    """A user's tweet, in response to the user `parent`. A tree's first has the parent "ROOT"."""

    parent: str
    user: str
    tweet: str


def parse_trees(trees: Files) -> tuple[dict[str, str], dict[str, set[str]]]:
    """Each post's author and audience. A tree whose root is another tweet is left out."""
    authors: dict[str, str] = {}
    audiences: dict[str, set[str]] = defaultdict(set)
    for name, content in sorted(trees.items()):
        post = Path(name).stem
        edges = [
            Edge(parent, user, tweet) for parent, user, tweet in EDGE.findall(content.decode())
        ]
        root = next(edge for edge in edges if edge.parent == "ROOT")
        if root.tweet == post:
            users = {edge.parent for edge in edges} | {edge.user for edge in edges}
            authors[post] = root.user
            audiences[post] |= users - {"ROOT", root.user}
    return authors, audiences


def _parse_texts(files: Files) -> dict[str, str]:
    """Each post's text."""
    text_of = {}
    for name in sorted(files):
        for line in files[name].splitlines():
            post, text = line.decode().split("\t")[:2]
            text_of[post] = text
    return text_of


def posted_at(post: str) -> str:
    """A tweet's time, which its id holds above its last 22 bits."""
    milliseconds = TWITTER_EPOCH_MS + (int(post) >> 22)
    return datetime.fromtimestamp(milliseconds / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S")


def prepare(folder: Path, source: Path | None, vectors: Path | None = None) -> None:
    """Write the log, with text or, given GloVe vectors, with the paper's 24 topics."""
    authors, audiences = parse_trees(TREES.files(source))
    text_of = _parse_texts(TEXTS.files(source))
    texts = [text_of[post] for post in authors]
    if vectors is None:
        header = ["text"]
        contexts = [[text] for text in texts]
    else:
        header, contexts = glove.encode(texts, vectors)
    rows = [["post_id", "author_id", "time"] + header]
    for post, context in zip(authors, contexts, strict=True):
        rows.append([post, authors[post], posted_at(post)] + context)
    in_order = [(post, sorted(users)) for post, users in audiences.items()]
    write_log(folder, rows, repost_rows(in_order))
