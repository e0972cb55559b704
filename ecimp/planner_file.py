"""What a planner stores: its settings and history, from which any policy can be rebuilt."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import checks
from .files import PathLike, write_whole
from .logs.topics import Topics
from .policies import Policy, as_policy, label, make_policy, recipe

FORMAT = 1


class Round(NamedTuple):
    """One observed round, with influencers and users by number."""

    context: list[float]
    influencers: list[int]
    audiences: list[list[int]]


@dataclass
class State:
    """Everything that a planner has been told."""

    settings: dict[str, Any]
    users: list[str]
    campaigns: list[list[Round]]
    logged_campaigns: int = 0
    pending: list[float] | None = None  # the context of a suggestion that awaits its outcome
    topics: Topics | None = None

    def check(self) -> None:
        """Refuse numbers that would take the compiled code out of bounds."""
        settings = self.settings
        checks.whole("the number of campaigns", len(self.campaigns))
        for campaign in self.campaigns:
            checks.whole("the rounds of a campaign", len(campaign), 0, settings["rounds"])
            for context, influencers, audiences in campaign:
                checks.vector("a context", context, settings["context_size"])
                checks.whole("the plays", len(set(influencers)), len(audiences), len(audiences))
                for k, users in zip(influencers, audiences, strict=True):
                    checks.whole("an influencer", k, 0, len(settings["influencers"]) - 1)
                    for user in (min(users), max(users)) if users else ():
                        checks.whole("a user", user, 0, len(self.users) - 1)


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write(path: PathLike, state: State, policy: Policy) -> None:
    """Save a planner. A built-in policy's settings are stored if they are plain values."""
    content = vars(state) | {
        "policy": recipe(policy) or (label(policy), None),
        "topics": state.topics and [list(state.topics.rows), state.topics.weights.tolist()],
    }
    document = {"format": FORMAT, "checksum": _checksum(content), "planner": content}
    write_whole(path, json.dumps(document, separators=(",", ":")).encode())


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Report any trouble with a file's content as damage to that file."""
    try:
        yield
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a planner file: {error}") from error


def read(path: PathLike, policy: Policy | None) -> tuple[State, Policy]:
    """A saved planner's state, with the given policy or else the saved one."""
    text = Path(path).expanduser().read_bytes()
    with blaming(path):
        document = json.loads(text)
        version = checks.whole("format", document["format"])
    if version > FORMAT:
        raise ValueError(f"{path} has the newer format {version}; upgrade ecimp to read it")
    with blaming(path):
        content = document["planner"]
        if _checksum(content) != document["checksum"]:
            raise ValueError("its content does not match its checksum")
        (name, settings), topics = content.pop("policy"), content.pop("topics")
        state = State(**content, topics=topics and Topics(topics[0], np.array(topics[1], float)))
        state.campaigns = [[Round(*played) for played in rounds] for rounds in state.campaigns]
    if policy is None and settings is None:
        raise ValueError(f"{path} was saved with your own policy {name!r}; pass it as policy=")
    return state, make_policy(name, **settings) if policy is None else as_policy(policy)
