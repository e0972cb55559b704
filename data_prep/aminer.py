"""The paper's Weibo data: AMiner's repost dump, with its 100 topics for each post."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from . import DataError
from .folders import Rows, repost_rows, write_log

CREDIT = """\
aminer: Weibo reposts collected by Zhang, Liu, Tang, Chen and Li (IJCAI 2013). Get the archives
from aminer.org/influencelocality, under the terms given there, and unpack them."""
TOPICS = [str(topic) for topic in range(100)]


def _find(source: Path, name: str) -> Path:
    found = sorted(source.rglob(name))
    if len(found) != 1:
        raise DataError(f"{source} must hold exactly one {name}, but holds {len(found)}")
    return found[0]


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open(encoding="gb18030") as file:
        try:
            yield from enumerate(tqdm(file, path.name, unit=" lines", delay=3, leave=False), 1)
        except UnicodeDecodeError as error:
            raise DataError(f"{path.name} is not GB18030 text ({error})") from None


def _cascades(path: Path) -> Iterator[tuple[list[str], int, str]]:
    """Each post's own fields, and the number and text of its line of reposts."""
    lines = _lines(path)
    for number, line in lines:
        if line.strip():
            fields = line.split()
            if len(fields) != 4 or not fields[3].isdigit():
                raise DataError(
                    f"{path.name} line {number} must be 'mid time author count', not {line[:80]!r}"
                )
            yield fields, *next(lines, (number + 1, ""))


def _posts(doc: Path, posts: dict[str, tuple[str, str]], kept: set[str]) -> Rows:
    yield "post_id", "author_id", "time", *(f"topic_{topic}" for topic in TOPICS)
    for number, line in itertools.islice(_lines(doc), 1, None):
        fields = line.split()
        shares = dict(zip(fields[2::2], fields[3::2], strict=False))
        if fields and shares.keys() != set(TOPICS):
            raise DataError(
                f"{doc.name} line {number} must have a share for each of topics 0 to 99"
            )
        if fields and fields[1] in posts and fields[1] not in kept:
            kept.add(fields[1])
            yield fields[1], *posts[fields[1]], *map(shares.get, TOPICS)
    if not kept:
        raise DataError(f"no post of total.txt has a line in {doc.name}")


def _audiences(total: Path, kept: set[str]) -> Iterator[tuple[str, list[str]]]:
    for (post, _, author, _), number, line in _cascades(total):
        fields = line.split()
        if len(fields) % 2:
            raise DataError(f"{total.name} line {number} must be pairs of 'user time'")
        if post in kept:
            yield post, [user for user in fields[::2] if user != author]


def prepare(folder: Path, source: Path | None) -> None:
    """Write the log from total.txt and topic-100/doc, which may be anywhere under `source`."""
    if source is None:
        raise DataError("aminer cannot be downloaded for you; pass --source DIR")
    total, doc = _find(source, "total.txt"), _find(source, "topic-100/doc")
    heads = (fields for fields, _, _ in _cascades(total))
    posts = {post: (author, f"{time[:10]} {time[11:]}") for post, time, author, _ in heads}
    kept: set[str] = set()  # filled while the posts are written, before the reposts are
    write_log(folder, _posts(doc, posts, kept), repost_rows(_audiences(total, kept)))
    if len(kept) < len(posts):
        print(f"Left out {len(posts) - len(kept):,} of {len(posts):,} posts, which have no topics.")
