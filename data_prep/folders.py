"""Writes a log folder whole or not at all."""

import csv
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

Rows = Iterable[Sequence[object]]  # the first row is the header


def write_log(folder: Path, posts: Rows, reposts: Rows) -> None:
    """Write posts.csv and reposts.csv. If either stream fails, nothing changes."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "log")
        draft.mkdir()
        for name, rows in (("posts.csv", posts), ("reposts.csv", reposts)):
            with (draft / name).open("w", encoding="utf-8", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(rows)
        if folder.exists():
            for path in list(draft.iterdir()):
                path.replace(folder / path.name)
        else:
            draft.rename(folder)


def frame_rows(frame: pd.DataFrame) -> Rows:
    """The rows of a file, from a DataFrame."""
    yield list(frame.columns)
    yield from frame.itertuples(index=False)


def repost_rows(audiences: Iterable[tuple[str, Iterable[str]]]) -> Rows:
    """The rows of reposts.csv, from each post's id and users."""
    yield "post_id", "user_id"
    for post, users in audiences:
        for user in users:
            yield post, user
