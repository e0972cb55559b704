"""The book's experiments. Each policy's results are computed once and kept."""

import functools
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..files import write_whole
from ..logs import log_folder
from ..policies import PAPER_POLICIES, POLICIES, Policy, as_policy, label, make_policy, recipe
from ..results import Aggregate
from ..runner import run
from ..worlds import SIMULATED, ReplayWorld, World, load_world
from . import store, tuning

PAPER_C = {"synthetic": 1.0, "weibo": 1.0, "aminer": 1.0}  # elsewhere its other value, 0.0005


@functools.lru_cache(maxsize=4)
def _world(dataset: str | Path, settings: str, data: str) -> World:
    return load_world(dataset, **json.loads(settings))


class Experiment:
    """A dataset, with any settings of `load_world`, and the sizes to run it at.

    Results are cached under the package's code and the data's content, so a change to either
    recomputes them and an interrupted sweep goes on where it stopped. If the Twitter or Weibo log
    is not prepared, the results recorded with the package stand in.
    """

    def __init__(
        self,
        dataset: str | Path,
        L: int = 1,
        runs: int = 50,
        campaigns: int = 50,
        rounds: int = 30,
        seed: int = 0,
        jobs: int | None = -1,
        **world: Any,
    ) -> None:
        if not isinstance(dataset, str | Path):
            raise TypeError(f"dataset must be a name or a folder, given as text, not {dataset!r}")
        self.dataset, self._jobs, self._settings = dataset, jobs, world
        self._sizes = {"L": L, "campaigns": campaigns, "rounds": rounds}
        self._sizes = {name: checks.whole(name, size) for name, size in self._sizes.items()}
        self._draws = {"runs": checks.whole("runs", runs), "seed": checks.whole("seed", seed, 0)}
        folder = None if dataset in SIMULATED else log_folder(dataset)
        self._data = store.log_digest(folder) if folder and folder.is_dir() else "simulated"
        self.recorded = dataset in store.RECORDED_LOGS and self._data == "simulated"
        """Whether results come from the record, because the log is not on this machine."""
        self._name = dataset if dataset in (*SIMULATED, *store.RECORDED_LOGS, "example") else "log"

    @property
    def world(self) -> World:
        """The world. It is loaded when first needed."""
        try:
            return _world(self.dataset, json.dumps(self._settings, default=int), self._data)
        except FileNotFoundError as error:
            if self.recorded:
                raise FileNotFoundError(f"these settings were not recorded, and {error}") from None
            raise

    def _path(self, kind: str, *parts: Any) -> Path:
        name = f"{self._name}-{store.key(self._settings, *parts)}.{kind}"
        folder = store.RECORDED if self.recorded else store.cache() / self._data
        if not self.recorded:
            folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    @functools.cached_property
    def tuned(self) -> dict[str, dict[str, Any]]:
        """For each of the paper's five, the best settings on a seed that no page reports."""
        settings = sorted((self._settings | self._sizes).items())
        title = " ".join([str(self._name), *(f"{name}={value}" for name, value in settings)])
        if title in (known := store.recorded_tunings()):
            return known[title]
        path = self._path("tuning", self._sizes)
        if not path.exists():
            best = tuning.tune(self.world, jobs=self._jobs, **self._sizes)
            write_whole(path, json.dumps({title: best}).encode())
        return json.loads(path.read_bytes())[title]

    def policy(self, name: str, **changes: Any) -> Policy:
        """A built-in policy, as tuned if it is one of the paper's five, with any changes."""
        return make_policy(name, **(self.tuned[name] if name in PAPER_POLICIES else {}) | changes)

    def as_printed(self, name: str) -> Policy:
        """One of the paper's five with the paper's own constants."""
        c = {"c": PAPER_C.get(str(self.dataset), 0.0005)} if name.startswith("lsvi") else {}
        return make_policy(name, **c)

    def run(
        self, policies: Iterable[str | Policy] | Mapping[str, str | Policy] = tuple(POLICIES)
    ) -> Aggregate:
        """Results for a list of policies, or a dict of them by label. A name means "as tuned"."""
        if not isinstance(policies, Mapping):
            policies = {p if isinstance(p, str) else label(as_policy(p)): p for p in policies}
        parts = [self._one(self.policy(p) if isinstance(p, str) else p) for p in policies.values()]
        labels = {name: part.policies[0] for name, part in zip(policies, parts, strict=True)}
        return Aggregate(
            np.concatenate([part.by_campaign for part in parts]),
            np.concatenate([part.by_round for part in parts]),
            np.concatenate([part.margin_steps for part in parts]),
            self._sizes | self._draws | {"world": parts[0].settings["world"], "policies": labels},
        )

    def _one(self, policy: Policy) -> Aggregate:
        plain = recipe(as_policy(policy))  # a reader's own code may change unseen, so is not kept
        path = self._path("npz", plain, self._sizes, self._draws)
        if plain and path.exists():
            kept = Aggregate.load(path)
            if self.recorded and kept.settings["probe"] != store.probe(policy, self._settings):
                raise RuntimeError(
                    f"{policy.name} has changed since its results on {self.dataset} were recorded; "
                    f"run `make data` and `{store.RECORD_COMMAND}`"
                )
            return kept
        sizes: dict[str, Any] = self._sizes | self._draws
        found = run(self.world, policy, jobs=self._jobs, **sizes).aggregate()
        if plain:
            found.settings["recipe"] = plain
            found.save(path)
        return found

    def log_summary(self) -> pd.DataFrame:
        """The log's `summary()`, with influencers numbered in place of their ids."""
        path = self._path("csv")
        if not path.exists():
            if not isinstance(world := self.world, ReplayWorld):
                raise TypeError(f"{self.dataset} is simulated, and has no log to summarise")
            table = world.summary().set_axis(pd.RangeIndex(1, world.influencers + 1))
            write_whole(path, table.round(4).to_csv(lineterminator="\n").encode())
        return pd.read_csv(path, index_col=0).rename_axis("influencer")


def benchmark() -> dict[str, Any]:
    """The recorded timings of `make bench`, and the machine that they were taken on."""
    return json.loads((store.RECORDED / "benchmark.json").read_bytes())
