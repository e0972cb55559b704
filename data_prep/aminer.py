"""The paper's Weibo data: AMiner's repost dump, with its 100 topics for each post."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from . import DataError
from .folders import Rows, repost_rows, write_log

CREDIT = """\
aminer: Weibo reposts collected by Zhang, Liu, Tang, Chen and Li (IJCAI 2013). Get the archives
from aminer.org/influencelocality, under the terms given there, and unpack them."""
TOPICS = [str(topic) for topic in range(100)]


class Cascade(NamedTuple):
    """A post of total.txt, and the line after it, which has its reposts."""

    post: str
    author: str
    time: str
    reposts: str
    reposts_line: int


def _find(source: Path, name: str) -> Path:
    found = sorted(source.rglob(name))
    if len(found) != 1:
        raise DataError(f"{source} must hold exactly one {name}, but holds {len(found)}")
    return found[0]


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line, after its number."""
    with path.open(encoding="gb18030") as file:
        try:
            yield from enumerate(tqdm(file, path.name, unit=" lines", delay=3, leave=False), 1)
        except UnicodeDecodeError as error:
            raise DataError(f"{path.name} is not GB18030 text ({error})") from None


def _cascades(path: Path) -> Iterator[Cascade]:
    lines = _lines(path)
    for number, line in lines:
        fields = line.split()
        if not fields:
            continue
        if len(fields) != 4 or not fields[-1].isdigit():
            raise DataError(
                f"{path.name} line {number} must be 'mid time author count', not {line[:80]!r}"
            )
        post, stamp, author, _ = fields
        time = f"{stamp[:10]} {stamp[11:]}"  # from 2012-08-01-10:00:00
        reposts_line, reposts = next(lines, (number + 1, ""))
        yield Cascade(post, author, time, reposts, reposts_line)


def _posts(doc: Path, authors: dict[str, str], times: dict[str, str], kept: set[str]) -> Rows:
    """The rows of posts.csv, for the posts that have topics. Their ids are added to `kept`."""
    yield ["post_id", "author_id", "time"] + [f"topic_{topic}" for topic in TOPICS]
    for number, line in _lines(doc):
        fields = line.split()  # a row number, the post, and then each topic with its share
        if number == 1 or not fields:  # the first line is a header
            continue
        shares = dict(zip(fields[2::2], fields[3::2], strict=False))
        if shares.keys() != set(TOPICS):
            raise DataError(
                f"{doc.name} line {number} must have a share for each of topics 0 to 99"
            )
        post = fields[1]
        if post in authors and post not in kept:
            kept.add(post)
            yield [post, authors[post], times[post]] + [shares[topic] for topic in TOPICS]
    if not kept:
        raise DataError(f"no post of total.txt has a line in {doc.name}")


def _audiences(total: Path, kept: set[str]) -> Iterator[tuple[str, list[str]]]:
    for cascade in _cascades(total):
        fields = cascade.reposts.split()
        if len(fields) % 2 != 0:
            raise DataError(
                f"{total.name} line {cascade.reposts_line} must be pairs of 'user time'"
            )
        if cascade.post in kept:
            yield cascade.post, [user for user in fields[::2] if user != cascade.author]


def prepare(folder: Path, source: Path | None) -> None:
    """Write the log from total.txt and topic-100/doc, which may be anywhere under `source`."""
    if source is None:
        raise DataError("aminer cannot be downloaded for you; pass --source DIR")
    total = _find(source, "total.txt")
    doc = _find(source, "topic-100/doc")
    authors = {}
    times = {}
    for cascade in _cascades(total):  # the reposts are too many to keep, so they are read again
        authors[cascade.post] = cascade.author
        times[cascade.post] = cascade.time
    kept: set[str] = set()  # filled while the posts are written, before the reposts are
    write_log(folder, _posts(doc, authors, times, kept), repost_rows(_audiences(total, kept)))
    left_out = len(authors) - len(kept)
    if left_out > 0:
        print(f"Left out {left_out:,} of {len(authors):,} posts, which have no topics.")
