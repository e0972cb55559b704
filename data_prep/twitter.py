"""Twitter15 and Twitter16: propagation trees, with the text of each root tweet."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from . import glove
from .folders import repost_rows, write_log
from .sources import Files, Source

TREES = Source(
    "gszswork/Twitter15_16_dataset",
    "6a33ebd91d4cafeb5a42eabc5727226fec7bb0e5",
    r"twitter1[56]/tree/\d+\.txt",
    "7649c23084b97ad23b669b0bee558f23a1240211b8943e829c17d56bd479810d",
)
TEXTS = Source(
    "chunyuanY/RumorDetection",
    "db497762e6254fa00207d70dc42f9a6a6ba9795a",
    r"twitter1[56]/twitter1[56]\.(?:train|dev|test)",
    "1d3d369074435a2da36ca0c79bb0aaf7f0535c25e3e8c00ef49c405ad82ed43b",
    tuple(
        f"dataset/twitter{year}/twitter{year}.{part}"
        for year in (15, 16)
        for part in ("train", "dev", "test")
    ),
)
CREDIT = f"""\
twitter: Twitter15 and Twitter16, collected by Ma, Gao and Wong (ACL 2017), building on Liu et al.
(CIKM 2015) and Ma et al. (IJCAI 2016). It comes from two third-party copies on GitHub,
{TREES.repository} and {TEXTS.repository}. It states no licence."""

EDGE = re.compile(r"\['([^']*)', '[^']*', '[^']*'\]->\['([^']*)', '([^']*)'")
TWITTER_EPOCH_MS = 1288834974657


def parse_trees(trees: Files) -> tuple[dict[str, str], dict[str, set[str]]]:
    """Each post's author and audience. A tree whose root is another tweet is left out."""
    authors: dict[str, str] = {}
    audiences: dict[str, set[str]] = defaultdict(set)
    for name, content in sorted(trees.items()):
        post, edges = Path(name).stem, EDGE.findall(content.decode())
        author, root = next((user, tweet) for parent, user, tweet in edges if parent == "ROOT")
        if root == post:
            authors[post] = author
            audiences[post] |= {user for edge in edges for user in edge[:2]} - {"ROOT", author}
    return authors, audiences


def posted_at(post: str) -> str:
    """A tweet's time, which its id holds."""
    moment = datetime.fromtimestamp(((int(post) >> 22) + TWITTER_EPOCH_MS) / 1000, UTC)
    return moment.strftime("%Y-%m-%d %H:%M:%S")


def prepare(folder: Path, source: Path | None, vectors: Path | None = None) -> None:
    """Write the log, with text or, given GloVe vectors, with the paper's 24 topics."""
    authors, audiences = parse_trees(TREES.files(source))
    lines = (line for _, f in sorted(TEXTS.files(source).items()) for line in f.splitlines())
    text_of = dict(line.decode().split("\t")[:2] for line in lines)
    texts = [text_of[post] for post in authors]
    header, contexts = glove.encode(texts, vectors) if vectors else (["text"], [[t] for t in texts])
    posts = [["post_id", "author_id", "time", *header]] + [
        [post, author, posted_at(post), *context]
        for (post, author), context in zip(authors.items(), contexts, strict=True)
    ]
    write_log(folder, posts, repost_rows((p, sorted(users)) for p, users in audiences.items()))
