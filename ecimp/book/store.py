"""Where the book's results are kept: a cache, and the record that ships with the package."""

import functools
import hashlib
import json
import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import platformdirs

from ..logs import Log, read_log
from ..policies import Policy
from ..runner import run
from ..worlds import ReplayWorld

PACKAGE = Path(__file__).parents[1]
RECORDED = PACKAGE / "book" / "recorded"
LIBRARIES = ("numpy", "networkx", "scikit-learn")  # their versions can change a result
RECORDED_LOGS = ("twitter", "weibo")
RECORD_COMMAND = "python book/build.py --record"


def key(*parts: Any) -> str:
    """A file name for some settings."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]


def digest(files: Iterable[Path]) -> str:
    """A short digest of the contents of some files."""
    return key([_file_digest(path, path.stat().st_mtime_ns, path.stat().st_size) for path in files])


@functools.cache
def _file_digest(path: Path, modified: int, size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


# Taken at import, so that it names the code that is running even if the files are edited later.
CODE = key(digest(sorted(PACKAGE.rglob("*.py"))), [version(name) for name in LIBRARIES])


def log_digest(folder: Path) -> str:
    """A digest of a log folder's files."""
    return digest(sorted(path for path in folder.iterdir() if path.is_file()))


def cache() -> Path:
    """The folder for this version of the code, in `ECIMP_CACHE` or the user's cache folder."""
    return Path(os.environ.get("ECIMP_CACHE") or platformdirs.user_cache_dir("ecimp")) / CODE


def recorded_tunings() -> dict[str, Any]:
    """The settings that tuning chose, by experiment."""
    path = RECORDED / "tuned.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


@functools.cache
def _probe_log() -> Log:
    post, pair = np.arange(48), np.arange(1500)
    posts = pd.DataFrame({"post_id": post, "author_id": post % 4, "topic_0": np.sin(post).round(2)})
    return read_log(posts, pd.DataFrame({"post_id": pair**2 % 97 % 48, "user_id": pair**3 % 401}))


def probe(policy: Policy, world: dict[str, Any]) -> list[int]:
    """What a policy earns on a tiny fixed log.

    A record holds this, so that a change in the code shows even where the real data is missing.
    """
    rules = {name: value for name, value in world.items() if name in ("match", "eras")}
    results = run(ReplayWorld(_probe_log(), 4, **rules), policy, L=2, runs=2, campaigns=6, rounds=4)
    return results.by_campaign.ravel().tolist()
