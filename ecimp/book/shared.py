"""Lets the pages of one build share what they compute. A reader's call never comes here.

The build sets ECIMP_BUILD to a folder that is named by a digest of the whole package and the data.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..files import write_whole
from ..results import Results
from .record import Entry, Question


def _path(kind: str, question: Question) -> Path | None:
    folder = os.environ.get("ECIMP_BUILD")
    name = hashlib.sha256(question.key.encode()).hexdigest()[:16]
    return Path(folder, f"{name}.{kind}") if folder else None


def _read(path: Path) -> Entry:
    entry = Entry.of(json.loads(path.read_bytes()))
    if path.suffix == ".results":
        return entry._replace(answer=Results.load(path.with_suffix(".npz")))
    return entry


def answer(kind: str, question: Question) -> Any:
    """The answer that a page of this build has found, or None."""
    path = _path(kind, question)
    if path is None or not path.exists():
        return None
    path.touch()  # what is still in use goes into the record
    return _read(path).answer


def keep(kind: str, question: Question, found: Any) -> None:
    """Leave an answer for the other pages."""
    path = _path(kind, question)
    if path is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "results":
        found.save(path.with_suffix(".npz"))
        found = None
    write_whole(path, Entry(question, found).as_line().encode())


def used_since(kind: str, time: float) -> Iterator[Entry]:
    """The entries of a kind that some page has asked for since then."""
    for path in Path(os.environ["ECIMP_BUILD"]).glob(f"*.{kind}"):
        if path.stat().st_mtime >= time:
            yield _read(path)
