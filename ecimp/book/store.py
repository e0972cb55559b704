"""Where the book's results are kept: a cache, and the record that ships with the package."""

import ast
import contextlib
import functools
import hashlib
import inspect
import json
import os
import re
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from .. import workers
from ..policies import POLICIES
from ..results import Results

RECORDED = Path(__file__).with_name("recorded")
UNLICENSED = ("twitter", "weibo")
PLAYING = ("agent", "runner", "worlds/audiences", "worlds/simulated", "worlds/replay", "logs/posts")
LIBRARIES = ("numpy", "networkx", "scikit-learn")  # their versions can change a result


class MissingData(FileNotFoundError):
    """Results that need a log which is not on this machine."""

    def _render_traceback_(self) -> list[str]:  # IPython shows this in place of a traceback
        return [str(self)]


def key(*parts: Any) -> str:
    """A file name for some settings."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def log_digest(path: Path) -> str:
    """A digest of a log's file, or of the files in its folder."""
    files = filter(Path.is_file, [path, *sorted(path.glob("*"))])
    return key([_file_digest(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files])


@functools.cache
def _file_digest(path: Path, modified: int, size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _libraries() -> list[str]:
    return [version(name) for name in LIBRARIES]


def cache() -> Path:
    """The folder for the code that is running, in `ECIMP_CACHE` or the user's cache folder."""
    root = os.environ.get("ECIMP_CACHE") or platformdirs.user_cache_dir("ecimp")
    return Path(root) / key(workers.SOURCE, _libraries())


def keep(path: Path, write: Callable[[Path], None]) -> None:
    """Put something in the cache, if that can be written to and the code is still as imported.

    After an edit, either the old code or the new may be what is running.
    """
    if workers.source_digest() == workers.SOURCE:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path)


@functools.cache
def stamp(policy: str, played: bool = False) -> str:
    """A digest of a built-in policy's code and all that it imports, without the comments.

    With `played`, the code of the worlds and the runner goes into it too.
    """
    found = [inspect.getmodule(POLICIES[policy])]
    for module in found:
        for used in map(inspect.getmodule, vars(module).values()):
            if used and used.__name__.startswith("ecimp.") and used not in found:
                found.append(used)
    files = {Path(inspect.getfile(m)) for m in found if m and m.__name__ != "ecimp.checks"}
    files |= {workers.PACKAGE / f"{name}.py" for name in PLAYING if played}
    return key(sorted(map(_bare, files)))


@functools.cache
def _bare(file: Path) -> str:
    lines = file.read_text(encoding="utf-8").splitlines()
    for node in ast.walk(ast.parse("\n".join(lines))):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # a docstring
            for number in range(node.lineno - 1, node.end_lineno or 0):
                lines[number] = ""
    return re.sub(r"#.*|\s", "", "\n".join(lines))


class Record:
    """One dataset's file: its tunings, its log's summary, and results without single rounds."""

    def __init__(self, dataset: str) -> None:
        self.dataset, path = dataset, RECORDED / f"{dataset}.npz"
        self.arrays = dict(np.load(path)) if path.exists() else {}
        empty = np.frombuffer(b'{"tuned": {}, "results": {}}', np.uint8)
        self.index: dict[str, Any] = json.loads(self.arrays.pop("index", empty).tobytes())

    def results(self, title: str) -> Results | None:
        """The results under a title such as "L=1 runs=50 seed=0: random", if there are any."""
        if title not in self.index["results"]:
            return None
        kinds = {"by_campaign": "i8", "by_round": "i8", "margin_steps": "f4", "by_post": "f8"}
        kept = {name: self.arrays.get(f"{title}/{name}") for name in kinds}
        arrays = {name: a.astype(kinds[name]) for name, a in kept.items() if a is not None}
        return Results(settings=self.index["results"][title], **arrays)


record = functools.cache(Record)
