"""A planner's file. It holds the journal, and is only ever replaced by one that goes on from it."""

import hashlib
import json
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..files import PathLike, sole_writer, write_whole
from ..logs.ids import tidy_ids
from ..logs.topics import Topics
from ..policies import Policy, label, make_policy, recipe
from .journal import Entry, Journal

FORMAT = 2
DEFAULTS_IN_FORMAT_1 = {
    "fat-gt-ucb": {"whole_spreads": True},
    "rl-fat-gt-ucb": {"whole_spreads": True},
    "lsvi-gt-ucb": {"whole_spreads": True, "theorem_bonus": False},
}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _json(content: Any) -> bytes:
    return json.dumps(content, sort_keys=True).encode()


def write(path: PathLike, journal: Journal, policy: Policy) -> None:
    """Save a planner, unless the file has something that the planner lacks."""
    topics = journal.topics and [list(journal.topics.rows), journal.topics.weights.tolist()]
    content = {"settings": journal.settings, "users": list(journal.users), "topics": topics}
    rest = _json(content | {"policy": recipe(policy) or (label(policy), None)})
    journal.encoded += map(_json, journal.entries[len(journal.encoded) :])
    body = b'{"entries": [%b], %b' % (b", ".join(journal.encoded), rest[1:])
    text = b'{"format": %d, "checksum": %b, "planner": %b}' % (FORMAT, _json(_digest(body)), body)
    with sole_writer(path) as target:
        there = target.read_bytes() if target.exists() else b""
        try:
            unknown = there and _digest(there) != journal.digest
            if unknown and not journal.continues(_parse(there, path)[0]):
                raise ValueError(f"{path} holds calls that this planner never had")
        except ValueError as error:
            advice = "Save to another path, or load that file and repeat your latest calls on it"
            raise FileExistsError(f"nothing was saved: {error}. {advice}") from None
        write_whole(target, text)
    journal.digest = _digest(text)


def read(path: PathLike, policy: str | Policy | None) -> tuple[Journal, str | Policy]:
    """A saved planner's journal, with the given policy or else the saved one."""
    text = Path(path).expanduser().read_bytes()
    journal, version, (name, settings) = _parse(text, path)
    journal.digest = _digest(text)
    if policy is None and settings is None:
        raise ValueError(f"{path} was saved with your own policy {name!r}; pass it as policy=")
    if policy is None and version == 1:
        if name == "fresh-reach" and settings:
            warnings.warn(f"{path}: fresh-reach no longer has {', '.join(settings)}", stacklevel=3)
            settings = {}
        settings |= DEFAULTS_IN_FORMAT_1.get(name, {})
    return journal, make_policy(name, **settings) if policy is None else policy


def _parse(text: bytes, path: PathLike) -> tuple[Journal, int, Any]:
    try:
        document = json.loads(text)
        if (version := checks.whole("format", document["format"])) <= FORMAT:
            content = document["planner"]
            if _digest(_json(content)) != document["checksum"]:
                raise ValueError("its content does not match its checksum")
            if topics := content["topics"]:
                topics = Topics(topics[0], np.array(topics[1], float))
            if version == 1:
                return _migrated(content, topics), version, content["policy"]
            users = {user: number for number, user in enumerate(content["users"])}
            entries = list(map(Entry._make, content["entries"]))
            return Journal(content["settings"], topics, users, entries), version, content["policy"]
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a planner file: {error}") from error
    raise ValueError(f"{path} has the newer format {version}; upgrade ecimp to read it")


def _migrated(content: dict[str, Any], topics: Topics | None) -> Journal:
    """The journal of format 1, which held only rounds, and took a caller's ids as they came."""
    added = {"first_scale": 1, "logged_campaigns": content["logged_campaigns"]}
    journal, users = Journal(content["settings"] | added, topics), content["users"]
    for number, user in enumerate(users):
        with suppress(ValueError):  # an id that would now be refused, or left out, is kept
            users[number] = tidy_ids([user])[0] or user
    for t, campaign in enumerate(content["campaigns"]):
        if t:
            journal.add("next_campaign")
        for context, played, audiences in campaign:
            pairs = zip(played, audiences, strict=True)
            spreads = {journal.influencers[k]: [users[u] for u in us] for k, us in pairs}
            journal.add("observe", [None, context], spreads)
    if content["pending"]:
        journal.add("suggest", [None, content["pending"]])
    return journal
