"""Plays batches in other processes, which must run the very code that this one would.

A fresh process imports what is on disk, and misses whatever the reader has patched or has not yet
reloaded. So workers are forks of this process, made anew for each call. Where a fork is not safe,
the work stays here. A cluster's workers cannot be forks, so their results are checked.
"""

import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from typing import Any

import joblib
import numpy as np
from joblib.parallel import LokyBackend, SequentialBackend, ThreadingBackend, get_active_backend
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from . import checks
from .batches import Batch, Plays
from .policies import label

_inherited: dict[str, Any] = {}  # in a fork: the batches, and the count of finished campaigns


def count(jobs: int | None) -> int:
    """How many workers there will be."""
    if jobs is not None and checks.whole("jobs", jobs, -1) == 0:
        raise ValueError("jobs must be -1 (one per core) or a whole number of at least 1, not 0")
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    if jobs == 1 or not (can_fork or _on_a_cluster()):
        return 1
    return joblib.effective_n_jobs(jobs)


def play(batches: list[Batch], jobs: int | None, bar: tqdm) -> list[Plays]:
    """What each batch played, in order. The bar counts campaigns, over all runs."""
    workers = min(count(jobs), len(batches))
    if workers == 1:
        return [batch.play(bar.update) for batch in batches]
    if _on_a_cluster():
        return _play_on_the_cluster(batches, jobs, bar)
    return _play_in_forks(batches, workers, bar)


def _on_a_cluster() -> bool:
    backend, _ = get_active_backend()
    return not isinstance(backend, LokyBackend | SequentialBackend | ThreadingBackend)


def _play_in_forks(batches: list[Batch], workers: int, bar: tqdm) -> list[Plays]:
    warm = set()
    for batch in batches:
        if type(batch.policy) not in warm:
            batch.warm_up()  # or each fork would load the loops again
            warm.add(type(batch.policy))
    context = multiprocessing.get_context("fork")
    finished = context.Value("q", 0)
    stop = context.Event()
    inheritance = (batches, finished, stop, os.getpid())
    before = bar.n
    with ProcessPoolExecutor(workers, context, _begin_as_a_fork, inheritance) as pool:
        futures = [pool.submit(_play_inherited, number) for number in range(len(batches))]
        try:
            while True:
                done, waiting = wait(futures, timeout=0.2, return_when=FIRST_EXCEPTION)
                bar.update(before + finished.value - bar.n)
                for future in done:
                    future.result()  # raises what the worker raised
                if not waiting:
                    return [future.result() for future in futures]
        except BaseException:
            stop.set()
            raise


def _begin_as_a_fork(batches: list[Batch], finished: Any, stop: Any, parent: int) -> None:
    _inherited.update(batches=batches, finished=finished)
    threadpool_limits(1)  # the parent's threads are gone, and OpenMP would wait for them

    def end_with_the_parent() -> None:
        while os.getppid() == parent and not stop.is_set():
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=end_with_the_parent, daemon=True).start()


def _play_inherited(number: int) -> Plays:
    finished = _inherited["finished"]

    def tick(campaigns: int) -> None:
        with finished.get_lock():
            finished.value += campaigns

    return _inherited["batches"][number].play(tick)


def _play_on_the_cluster(batches: list[Batch], jobs: int | None, bar: tqdm) -> list[Plays]:
    """Each policy's first run is also played here, and must come out the same there."""
    samples = [batch.first_runs(1) for batch in batches if batch.setup.first_run == 0]
    parallel = joblib.Parallel(jobs, return_as="generator", batch_size=1)
    outcomes = parallel(joblib.delayed(batch.play)() for batch in [*samples, *batches])
    for sample in samples:
        if not np.array_equal(next(outcomes).credit, sample.play().credit):
            raise RuntimeError(
                f"the workers play {label(sample.policy)!r} otherwise than this process does. If "
                "code was edited or patched, restart both with the same code, or pass jobs=1"
            )
    played = []
    for batch, plays in zip(batches, outcomes, strict=True):
        played.append(plays)
        bar.update(batch.setup.runs * batch.campaigns)
    return played
