"""The record that ships with the package: answers that the book cannot work out as it is read.

It has three kinds of entry, each for one built-in policy on one world:

- `tuned`: the settings that tuning chose;
- `totals`: each run's total, in the studies that take minutes;
- `results`: the results on the logs that cannot be shipped, without their single rounds.

`book/record.py` writes it, and checks it by computing it again.
"""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import loop, runner
from ..batches import Batch
from ..policies import make_policy
from ..policies.settings import open_grid
from ..results import Results
from ..worlds import World, load_world

RECORDED = Path(__file__).with_name("recorded")
UNLICENSED = ("twitter", "weibo")
ARRAYS = {"by_campaign": "i8", "by_round": "i8", "margin_steps": "f4", "by_post": "f8"}


class MissingData(FileNotFoundError):
    """Results that need a log which is not on this machine."""

    def _render_traceback_(self) -> list[str]:  # IPython shows this in place of a traceback
        return [str(self)]


class Question(NamedTuple):
    """What an entry answers."""

    dataset: str
    world: dict[str, Any]  # the settings for load_world that are not its defaults
    fingerprint: str  # of the world that those gave
    sizes: dict[str, int]
    policy: str
    settings: dict[str, Any]  # the policy's

    @property
    def key(self) -> str:
        return json.dumps(
            [self.fingerprint, self.sizes, self.policy, self.settings], sort_keys=True
        )


class Entry(NamedTuple):
    question: Question
    answer: Any

    def as_line(self) -> str:
        return json.dumps(self.question._asdict() | {"answer": self.answer}, ensure_ascii=False)

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Entry":
        return cls(Question._make(fields[name] for name in Question._fields), fields["answer"])


@functools.cache
def _file(name: str) -> Any:
    path = RECORDED / f"{name}.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


@functools.cache
def entries(kind: str) -> dict[str, Entry]:
    """The entries of a kind, by their questions' keys."""
    return {entry.question.key: entry for entry in map(Entry.of, _file(kind))}


def forget() -> None:
    """Read the files again when they are next needed."""
    _file.cache_clear()
    entries.cache_clear()


def answers(kind: str, questions: dict[str, Question]) -> dict[str, Any]:
    """The recorded answers to any of these, unless the policy has been changed since."""
    recorded = entries(kind)
    found = {label: recorded[each.key] for label, each in questions.items() if each.key in recorded}
    current = set(filter(is_current, {entry.question.policy for entry in found.values()}))
    return {
        label: results_of(entry) if kind == "results" else entry.answer
        for label, entry in found.items()
        if entry.question.policy in current
    }


def results_of(entry: Entry) -> Results:
    """The results of an entry, whose answer has their settings and the number of their arrays."""
    with np.load(RECORDED / "results.npz") as stored:
        names = {name: f"{entry.answer['number']}/{name}" for name in ARRAYS}
        arrays = {n: stored[names[n]].astype(ARRAYS[n]) for n in ARRAYS if names[n] in stored}
    return Results(settings=entry.answer["settings"] | {"recorded": True}, **arrays)


def fingerprint_of(world: World) -> str:
    """A digest of a world's data and settings, and of one campaign, which shows changed code."""
    sample = runner.run(world, "round-robin", runs=1, campaigns=1, jobs=1, progress=False)
    facts = json.dumps([world.describe(), sample.by_round.tolist()], sort_keys=True)
    return hashlib.sha256(facts.encode()).hexdigest()[:16]


def recorded_fingerprint(dataset: str, world: dict[str, Any]) -> str | None:
    """The fingerprint that a dataset had with these settings, if it was recorded so."""
    for kind in ("tuned", "totals", "results"):
        for question, _ in entries(kind).values():
            if question.dataset == dataset and question.world == world:
                return question.fingerprint
    return None


def log_summary(dataset: str) -> dict[str, list[float]] | None:
    """The columns of a log's summary."""
    return _file("logs").get(dataset)


def is_current(policy: str) -> bool:
    """A quick check that a built-in policy has the grid and the conduct that were recorded."""
    then = _file("policies").get(policy)
    if then is None:
        return False
    now = conduct(policy)
    if now["grid"] != then["grid"] or now["sums"].keys() != then["sums"].keys():
        return False
    return np.allclose(list(now["sums"].values()), list(then["sums"].values()), rtol=1e-6, atol=0)


def conduct(name: str) -> dict[str, Any]:
    """A built-in policy's grid, and the sums of its scores and their parts in a tiny fixed run."""
    policy = make_policy(name)
    world = load_world("topical", influencers=3, users=3000, context_size=2, overlap=1)
    setup, campaigns = runner.plan(world, L=2, runs=1, campaigns=3, rounds=3, seed=0)
    agent, environment = Batch(world, policy, setup, campaigns).begin()
    sums: dict[str, float] = {}
    for _, view, feedback in loop.play(agent, environment):
        for part, values in (agent.explain(view) | {"reward": feedback.rewards}).items():
            if values.dtype.kind == "f":
                sums[part] = sums.get(part, 0) + float(values[np.isfinite(values)].sum())
    return {"grid": open_grid(policy), "sums": sums}
