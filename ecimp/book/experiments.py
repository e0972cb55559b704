"""The book's experiments. Each policy is tuned once and played once, and the outcome is kept."""

import functools
import io
import json
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..files import write_whole
from ..logs import SHIPPED, Log, log_folder, read_log
from ..policies import (
    PAPER_POLICIES,
    POLICIES,
    Policies,
    Policy,
    as_policy,
    by_label,
    label,
    recipe,
)
from ..results import Results
from ..runner import run
from ..worlds import SIMULATED, ReplayWorld, World, load_world
from ..worlds.base import CAMPAIGNS, ROUNDS
from . import store, tuning

PAPER_C = {"synthetic": 1.0, "weibo": 1.0, "aminer": 1.0}  # elsewhere its other value, 0.0005
READING = ("columns", "encoding", "reposts")  # without these, experiments share one read of a log
LONG = 200  # so many runs take minutes, so they come from the record if it has them
USUAL: dict[str, Any] = {"match": "nearest", "reuse": False, "influencers": None, "columns": None}
USUAL |= {"context_strength": 1, "overlap": 0, "fatigue": 0, "drift": 0}


@functools.lru_cache(maxsize=4)
def _log(dataset: str | Path, digest: str) -> Log:
    return read_log(dataset)


class Experiment:
    """A world and the sizes to run it at, with tuned policies and results that are kept.

    Results on a named dataset or a log's path are cached under the package's code and the data's
    content, so a change to either recomputes them, and an interrupted sweep goes on where it
    stopped. The record that ships with the package stands in for a missing Twitter or Weibo log.
    It also holds the book's tunings, and its experiments of 200 runs or more.

    Parameters
    ----------
    dataset
        A `World`, or anything that `load_world` takes.
    L, runs, campaigns, rounds, seed, jobs
        As for `run`, but by default on every core.
    **world
        Settings for `load_world`.

    Examples
    --------
    >>> experiment = ecimp.book.Experiment("topical", runs=2, campaigns=2, jobs=1, users=500)
    >>> experiment.run(["fat-gt-ucb", "round-robin"]).policies
    ['fat-gt-ucb', 'round-robin']
    """

    def __init__(
        self,
        dataset: Any,
        L: int = 1,
        runs: int = 50,
        campaigns: int | None = None,
        rounds: int | None = None,
        seed: int = 0,
        jobs: int | None = -1,
        **world: Any,
    ) -> None:
        if isinstance(dataset, World) and world:
            raise TypeError(f"{', '.join(world)} cannot be set for a world that is already made")
        sizes = {"L": L, "campaigns": campaigns, "rounds": rounds}
        self._sizes = {n: checks.whole(n, size) for n, size in sizes.items() if size is not None}
        self._draws = {"runs": checks.whole("runs", runs), "seed": checks.whole("seed", seed, 0)}
        self._settings = json.loads(json.dumps(world, default=lambda v: np.asarray(v).tolist()))
        self.dataset, self._jobs, self._as_given = dataset, jobs, world
        self._name = dataset if isinstance(dataset, str) else ""
        self._data = self._name if self._name in SIMULATED else None  # None keeps nothing
        if not self._data and isinstance(dataset, str | Path) and log_folder(dataset).exists():
            self._data = store.log_digest(log_folder(dataset))
        self.recorded = self._name in store.UNLICENSED and not self._data
        """Whether results come from the record, because the log is not on this machine."""
        self.stale: set[str] = set()
        """Policies whose code has changed since what the record gave for them."""
        shipped = self._name in (*SIMULATED, *SHIPPED, *store.UNLICENSED)
        self._record = store.record(self._name if shipped else "none")

    @functools.cached_property
    def world(self) -> World:
        """The world. It is loaded when first needed."""
        if self.recorded:
            raise store.MissingData(
                f"These settings need the {self.dataset} log, which has no licence to be shipped. "
                "Run `make data` in the project's folder (or, in the Python that has ecimp, "
                "`python -m data_prep twitter weibo`). Or put the knobs back, or try them on "
                '"travel", a real log that does ship.'
            )
        source = self.dataset
        if self._data not in (None, *SIMULATED) and not self._as_given.keys() & READING:
            source = _log(source, self._data)
        return source if isinstance(source, World) else load_world(source, **self._as_given)

    def _title(self, name: str, **more: Any) -> str:
        """Such as "L=2 reuse=True: lsvi-ucb", without settings that are the defaults."""
        paper = self._name in SIMULATED or self._settings.get("reuse")
        usual = USUAL | ({"campaigns": CAMPAIGNS, "rounds": ROUNDS} if paper else {})
        given = sorted((self._sizes | self._settings).items()) + list(more.items())
        return " ".join(f"{n}={v}" for n, v in given if v != usual.get(n, ...)) + f": {name}"

    def _path(self, title: str, kind: str) -> Path:
        return store.cache() / f"{store.key(self._data, title)}.{kind}"

    def _usable(self, name: str, current: bool, if_stale: bool) -> bool:
        """Whether to use what the record has for a policy. What is stale is not used silently."""
        if if_stale and not current:
            self.stale.add(name)
            warnings.warn(
                f"what was recorded for {name} is stale, as code was edited", stacklevel=4
            )
        return current or if_stale

    def _tuning(self, policy: Policy) -> tuning.Settings:
        if not tuning.steps(policy):
            return {}
        built_in, title = recipe(policy) == (policy.name, {}), self._title(policy.name)
        kept, path = self._record.index["tuned"].get(title), self._path(title, "json")
        if built_in and kept:
            current = kept["stamp"] == store.stamp(policy.name)
            if self._usable(policy.name, current, if_stale=not _recomputing()):
                return kept["settings"]
        if built_in and path.exists():
            return json.loads(path.read_bytes())["settings"]
        best = tuning.tune(self.world, policy, jobs=self._jobs, **self._sizes)
        if built_in and self._data:
            about = {"dataset": self._name, "title": title, "stamp": store.stamp(policy.name)}
            content = json.dumps(about | {"settings": best}).encode()
            store.keep(path, functools.partial(write_whole, content=content))
        return best

    @property
    def tuned(self) -> dict[str, tuning.Settings]:
        """For each of the paper's five, the settings that tuning chose."""
        return {name: self._tuning(as_policy(name)) for name in PAPER_POLICIES}

    def policy(self, policy: str | Policy, **changes: Any) -> Policy:
        """A `policy`, by name or object, with its tuned settings and then any `changes` to them.

        Your own is tuned if it has a `grid` of values by setting, or extends one of ours.
        """
        policy = as_policy(policy)
        tuned = tuning.changed(policy, self._tuning(policy) | changes)
        vars(tuned)["grid"] = {}  # nothing is left to tune
        return tuned

    def as_printed(self, name: str) -> Policy:
        """One of the paper's five, by `name`, with the paper's own constants."""
        c = {"c": PAPER_C.get(self._name, 0.0005)} if name.startswith("lsvi") else {}
        return tuning.changed(as_policy(name), c)

    def run(self, policies: Policies = tuple(POLICIES)) -> Results:
        """Results for a list of `policies`, or a dict of them by label.

        A name means "as tuned". So does an object of your own with a `grid`.
        """
        named = {
            name: self.policy(p) if isinstance(p, str) or _own_grid(p) else as_policy(p)
            for name, p in by_label(policies).items()
        }
        parts = {name: self._kept(policy) for name, policy in named.items()}
        if missing := {name: named[name] for name in named if not parts[name]}:
            sizes: dict[str, Any] = self._sizes | self._draws
            played = run(self.world, missing, jobs=self._jobs, **sizes)
            parts |= {name: self._keep(named[name], played.only(name)) for name in missing}
        found = [part for part in parts.values() if part]
        for name, part in zip(named, found, strict=True):
            part.settings = part.settings | {"policies": {name: label(named[name])}}
        return Results.join(*found)

    def _kept(self, policy: Policy) -> Results | None:
        if not recipe(policy):  # a reader's own code may change unseen, so it is not kept
            return None
        title = self._title(label(policy), **self._draws)
        long = self._draws["runs"] >= LONG and not _recomputing()
        if (self.recorded or long) and (kept := self._record.results(title)):
            current = kept.settings["stamp"] == store.stamp(policy.name, played=True)
            if self._usable(policy.name, current, if_stale=self.recorded):
                return kept
        if not (path := self._path(title, "npz")).exists():
            return None
        store.keep(path, Path.touch)  # what was used last is what goes into the record
        return Results.load(path)

    def _keep(self, policy: Policy, results: Results) -> Results:
        if recipe(policy) and self._data:
            title = self._title(label(policy), **self._draws)
            stamp = store.stamp(policy.name, played=True)
            results.settings |= {"dataset": self._name, "title": title, "stamp": stamp}
            store.keep(self._path(title, "npz"), results.save)
        return results

    def log_summary(self) -> pd.DataFrame:
        """The log's `summary()`. For Twitter and Weibo, numbers take the place of authors' ids."""
        if self.recorded and not self._settings.get("influencers"):
            return pd.read_csv(io.StringIO(self._record.index["summary"]), index_col=0)
        if not isinstance(world := self.world, ReplayWorld):
            raise TypeError(f"{self.dataset} is simulated, and has no log to summarise")
        numbers = pd.RangeIndex(1, world.influencers + 1, name="influencer")
        return (
            world.summary().set_axis(numbers) if self._name in store.UNLICENSED else world.summary()
        )


def _own_grid(policy: Any) -> bool:
    return bool(getattr(policy, "grid", None)) and type(policy) not in POLICIES.values()


def _recomputing() -> bool:
    return bool(os.environ.get("ECIMP_RECOMPUTE"))


def best_of(results: Results, policies: tuple[str, ...] | list[str] = PAPER_POLICIES) -> str:
    """Which of these policies earned the most: by default, of the paper's five."""
    return max(policies, key=lambda name: results.totals(name).mean())


def provenance(*experiments: Experiment) -> str:
    """A note, in Markdown, on whether a page's results were computed or come from the record."""
    note = "These results were computed by the code that ran this page."
    if missing := sorted({e.dataset for e in experiments if e.recorded}):
        note = (
            f"The results on {' and '.join(missing)} were recorded earlier, from the real data, "
            "which is not on this machine. To recompute them, run `make data` and run this again."
        )
    if stale := sorted({name for e in experiments for name in e.stale}):
        note += f" **They are stale for {', '.join(stale)}**, whose code has been edited since."
    return f"> **Note.** {note}"


def benchmark() -> dict[str, Any]:
    """The recorded timings of `make bench`, and the machine that they were taken on."""
    return json.loads((store.RECORDED / "benchmark.json").read_bytes())
