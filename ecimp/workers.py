"""Hands work to other processes, which must run the same code and must not outlive this one."""

import functools
import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib

from . import checks

PACKAGE = Path(__file__).parent
CHANGES_NO_RESULT = ("book", "planner", "plots.py")


def source_digest() -> str:
    """A digest of the package's files that can change a result, as they are on disk now."""
    paths = sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py"))
    texts = ((PACKAGE / p).read_bytes() for p in paths if not p.startswith(CHANGES_NO_RESULT))
    return hashlib.sha256(b"".join(texts).replace(b"\r", b"")).hexdigest()[:12]


SOURCE = source_digest()  # of the code that this process runs


def count(jobs: int | None) -> int:
    """How many workers there will be."""
    if jobs is not None and checks.whole("jobs", jobs, -1) == 0:
        raise ValueError("jobs must be -1 (one per core) or a whole number of at least 1, not 0")
    return 1 if jobs == 1 else joblib.effective_n_jobs(jobs)


def each(work: Callable[..., Any], tasks: Sequence[tuple], jobs: int | None) -> Iterator[Any]:
    """The outcome of each task, in order."""
    if count(jobs) == 1:
        return (work(*task) for task in tasks)
    parallel = joblib.Parallel(jobs, return_as="generator", batch_size=1, max_nbytes=None)
    return parallel(joblib.delayed(_as_worker)(SOURCE, os.getpid(), work, task) for task in tasks)


def _as_worker(source: str, parent: int, work: Callable[..., Any], task: tuple) -> Any:
    if source != SOURCE:
        raise RuntimeError(
            "a worker has other ecimp code than this process; restart Python after editing it"
        )
    if os.getppid() == parent:
        _end_with(parent)
    return work(*task)


@functools.cache
def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
