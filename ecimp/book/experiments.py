"""The book's experiments, in which the record stands in for absent data and for long waits."""

import functools
import hashlib
import inspect
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from .. import experiment
from ..logs import SHIPPED, Log, log_folder, read_log
from ..policies import PAPER_POLICIES, Policies, Policy, as_policy, recipe
from ..policies.settings import Settings, changed, open_grid, played
from ..results import Results
from ..worlds import SIMULATED, ReplayWorld, World, load_world
from ..worlds.base import CAMPAIGNS, ROUNDS
from . import record, shared
from .record import UNLICENSED, MissingData, Question

PAPER_C = {"synthetic": 1.0, "weibo": 1.0, "aminer": 1.0}  # elsewhere its other value, 0.0005


class Experiment(experiment.Experiment):
    """An `ecimp.Experiment` that uses the record which ships with the package.

    It takes the same arguments. The record has the settings that tuning chose for the book, the
    `totals` of its long studies, and its results on Twitter and Weibo for when those logs are not
    on this machine. It serves only the very data that it was made from, and only built-in policies
    that still play a tiny fixed run as they did. Everything else is computed.

    Examples
    --------
    >>> experiment = ecimp.book.Experiment("weibo", L=2, reuse=True)
    >>> experiment.run(["fat-gt-ucb", "round-robin"]).policies
    ['fat-gt-ucb', 'round-robin']
    """

    def _load(self, settings: dict[str, Any]) -> None:
        self._name = self.dataset if isinstance(self.dataset, str) else ""
        self._settings = settings
        self.recorded = self._name in UNLICENSED and not log_folder(self._name).exists()
        """Whether results come from the record, because the log is not on this machine."""
        self.kinds_recorded: set[str] = set()
        """What the record has given so far: "tuned", "totals" or "results"."""
        self._fingerprint = None
        if self.recorded:
            self._fingerprint = record.recorded_fingerprint(self._name, self._changed_settings())
            return
        if self._name in UNLICENSED and not settings.keys() & {"columns", "encoding", "reposts"}:
            files = sorted(path for path in log_folder(self._name).iterdir() if path.is_file())
            contents = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
            self._world = load_world(_log(self._name, contents), **settings)
        else:
            super()._load(settings)
        if self._name in (*SIMULATED, *SHIPPED, *UNLICENSED):
            self._fingerprint = record.fingerprint_of(self.world)

    @property
    def world(self) -> World:
        """The world."""
        if self.recorded:
            raise MissingData(
                f"These settings, or code that was changed, need the {self.dataset} log, which has "
                "no licence to be shipped. Run `make data` in the project's folder (or, in the "
                "Python that has ecimp, `python -m data_prep twitter weibo`). Or put things back, "
                'or try them on "travel", a real log that does ship.'
            )
        return super().world

    def as_printed(self, name: str, **settings: Any) -> Policy:
        """One of the paper's five, by `name`, with the paper's constants and any `settings`."""
        policy = as_policy(name)
        constants = {"c": PAPER_C.get(self._name, 0.0005)} if hasattr(policy, "c") else {}
        return changed(policy, constants | settings)

    def untuned(self, name: str, **settings: Any) -> dict[str, Policy]:
        """By label: one of the five with any `settings`, as printed and, if other, as it comes.

        Tuning can pick worse settings by chance, so the rival called `name` also plays as these.
        """
        printed = self.as_printed(name, **settings)
        default = changed(as_policy(name), settings)
        forms = {f"{name}, as printed": printed}
        if played(default) != played(printed):
            forms[f"{name}, untuned"] = default
        return forms

    def totals(self, policies: Policies, tune: bool = True) -> pd.DataFrame:
        """Each run's total reward: a column for each of the `policies`. `tune` is as for `run`.

        This is for studies that take minutes, so it comes from the record if it is there.
        """

        def compute(missing: dict[str, Policy]) -> dict[str, list[int]]:
            results = experiment.Experiment._play(self, missing)
            return {label: results.totals(label).tolist() for label in missing}

        policies = self._prepared(policies, tune)
        return pd.DataFrame(self._answers("totals", policies, compute)).rename_axis("run")

    def log_summary(self) -> pd.DataFrame:
        """The log's `summary()`. For Twitter and Weibo, numbers take the place of authors' ids."""
        if self.recorded and self._fingerprint:
            summary = pd.DataFrame(record.log_summary(self._name))
        elif isinstance(self.world, ReplayWorld):
            summary = self.world.summary()
        else:
            raise TypeError(f"{self.dataset} is simulated, and has no log to summarise")
        if self._name in UNLICENSED:
            summary.index = pd.RangeIndex(1, len(summary) + 1, name="influencer")
        return summary

    def _play(self, policies: dict[str, Policy]) -> Results:
        def compute(missing: dict[str, Policy]) -> dict[str, Results]:
            results = experiment.Experiment._play(self, missing)
            return {label: results.only(label) for label in missing}

        parts = self._answers("results", policies, compute)
        for label, part in parts.items():
            part.settings = part.settings | {"policies": {label: played(policies[label])}}
        first, *others = parts.values()
        return first.join(*others)

    def _tuning(self, policy: Policy) -> Settings:
        grid = open_grid(policy)
        if not grid or not grid.items() <= type(policy).grid.items():
            return super()._tuning(policy)

        def compute(missing: dict[str, Policy]) -> dict[str, Settings]:
            return {"": experiment.Experiment._tuning(self, policy)}

        return dict(self._answers("tuned", {"": policy}, compute)[""])

    def _answers(
        self,
        kind: str,
        policies: dict[str, Policy],
        compute: Callable[[dict[str, Policy]], dict[str, Any]],
    ) -> dict[str, Any]:
        """An answer for each policy: from the record, from another page of a build, or computed."""
        asked = {label: self._question(kind, policy) for label, policy in policies.items()}
        questions = {label: question for label, question in asked.items() if question}
        found = self._recorded_answers(kind, questions)
        for label in questions.keys() - found.keys():
            earlier = None if self.recorded else shared.answer(kind, questions[label])
            if earlier is not None:
                found[label] = earlier
        missing = {label: policy for label, policy in policies.items() if label not in found}
        if missing:
            found |= compute(missing)
        for label in missing.keys() & questions.keys():
            shared.keep(kind, questions[label], found[label])
        return {label: found[label] for label in policies}

    def _recorded_answers(self, kind: str, questions: dict[str, Question]) -> dict[str, Any]:
        recomputing = "ECIMP_RECOMPUTE" in os.environ
        saves_a_long_wait = kind == "tuned" or (kind == "totals" and not recomputing)
        if not (self.recorded or saves_a_long_wait):
            return {}
        found = record.answers(kind, questions)
        for label, answer in found.items():
            self.kinds_recorded.add(kind)
            if recomputing:  # it is still in use, so it stays in the record
                shared.keep(kind, questions[label], answer)
        return found

    def _question(self, kind: str, policy: Policy) -> Question | None:
        """How the record would name this. It has only built-in policies on named datasets."""
        plain = recipe(policy)
        if plain is None or self._fingerprint is None:
            return None
        name, settings = plain
        sizes = {"L": self.L}
        at_paper_sizes = self._name in SIMULATED or self._settings.get("reuse")
        if self.campaigns and not (at_paper_sizes and self.campaigns == CAMPAIGNS):
            sizes["campaigns"] = self.campaigns
        if self.rounds and not (at_paper_sizes and self.rounds == ROUNDS):
            sizes["rounds"] = self.rounds
        if kind == "tuned":
            not_tuned = type(policy).grid.keys() - open_grid(policy).keys()
            settings |= {setting: getattr(policy, setting) for setting in sorted(not_tuned)}
        else:
            sizes |= {"runs": self.runs, "seed": self.seed}
        world = self._changed_settings()
        return Question(self._name, world, self._fingerprint, sizes, name, settings)

    def _changed_settings(self) -> dict[str, Any]:
        parameters = inspect.signature(SIMULATED.get(self._name, ReplayWorld)).parameters
        defaults = {name: parameter.default for name, parameter in parameters.items()}
        return {n: v for n, v in self._settings.items() if repr(v) != repr(defaults.get(n))}


@functools.lru_cache(maxsize=2)
def _log(name: str, contents: str) -> Log:
    """A page has many experiments on one log, which takes seconds to read."""
    return read_log(name)


def best_of(results: Results, policies: Sequence[str] = PAPER_POLICIES) -> str:
    """Which of these policies earned the most: by default, of the paper's five."""
    return max(policies, key=lambda name: results.totals(name).mean())


def provenance(*experiments: Experiment) -> str:
    """A note, in Markdown, on what was computed for a page and what came from the record."""
    absent = sorted({each.dataset for each in experiments if each.recorded})
    kinds = set().union(*(each.kinds_recorded for each in experiments if not each.recorded))
    notes = []
    if absent:
        notes.append(
            f"The results on {' and '.join(absent)} were recorded earlier, from the real data, "
            "which is not on this machine. To recompute them, run `make data` and run this again."
        )
    if "totals" in kinds:
        notes.append(
            "The studies that take minutes come from the record, which was made from the same "
            "data. To recompute them, set `ECIMP_RECOMPUTE=1`."
        )
    if not notes:
        notes.append("These results were computed by the code that ran this page.")
    if "tuned" in kinds:
        notes.append("Tuned settings are those that the record has for this data.")
    return f"> **Note.** {' '.join(notes)}"


def benchmark() -> dict[str, Any]:
    """The recorded timings of `make bench`, and the machine that they were taken on."""
    return json.loads((record.RECORDED / "benchmark.json").read_bytes())
