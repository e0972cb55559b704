"""A planner's file. It holds the journal, and is only ever replaced by one that goes on from it."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..files import PathLike, sole_writer, write_whole
from ..logs.topics import Topics
from ..policies import Policy, label, make_policy, recipe
from . import earlier_formats
from .journal import Entry, Journal, Message

FORMAT = 3  # it has the layout of format 2, but some policies have other defaults


class Stored(NamedTuple):
    """What a file holds. A policy of the user's own has a name, but no settings."""

    version: int
    journal: Journal
    policy_name: str
    policy_settings: dict[str, Any] | None


def write(path: PathLike, journal: Journal, policy: Policy) -> None:
    """Save a planner, unless the file has something that the planner lacks."""
    text = _encode(journal, policy)
    with sole_writer(path) as target:
        there = target.read_bytes() if target.exists() else b""
        try:
            _check_nothing_is_lost(there, journal, path)
        except ValueError as error:
            advice = "Save to another path, or load that file and repeat your latest calls on it"
            raise FileExistsError(f"nothing was saved: {error}. {advice}") from None
        write_whole(target, text)
    journal.digest = _digest(text)


def read(path: PathLike, policy: str | Policy | None) -> tuple[Journal, str | Policy]:
    """A saved planner's journal, with the given policy or else the saved one."""
    text = Path(path).expanduser().read_bytes()
    stored = _parse(text, path)
    stored.journal.digest = _digest(text)
    if policy is None:
        name = stored.policy_name
        if stored.policy_settings is None:
            raise ValueError(f"{path} was saved with your own policy {name!r}; pass it as policy=")
        settings = earlier_formats.policy_settings(
            name, stored.policy_settings, stored.version, path
        )
        policy = make_policy(name, **settings)
    return stored.journal, policy


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _json(content: Any) -> bytes:
    return json.dumps(content, sort_keys=True).encode()


def _encode(journal: Journal, policy: Policy) -> bytes:
    """The file's text. It is joined by hand, so that each entry is only ever encoded once."""
    for entry in journal.entries[len(journal.encoded) :]:
        journal.encoded.append(_json(entry))
    topics = None
    if journal.topics is not None:
        topics = [list(journal.topics.rows), journal.topics.weights.tolist()]
    # The keys are in order and spaced as by `_json`, with which `_parse` tests the checksum.
    planner = b'{"entries": [%b], "policy": %b, "settings": %b, "topics": %b, "users": %b}' % (
        b", ".join(journal.encoded),
        _json(recipe(policy) or (label(policy), None)),
        _json(journal.settings),
        _json(topics),
        _json(list(journal.users)),
    )
    checksum = _json(_digest(planner))
    return b'{"format": %d, "checksum": %b, "planner": %b}' % (FORMAT, checksum, planner)


def _check_nothing_is_lost(there: bytes, journal: Journal, path: PathLike) -> None:
    """Raise ValueError unless the journal goes on from what is `there`, in the file."""
    if not there or _digest(there) == journal.digest:
        return
    if not journal.continues(_parse(there, path).journal):
        raise ValueError(f"{path} holds calls that this planner never had")


def _parse(text: bytes, path: PathLike) -> Stored:
    try:
        document = json.loads(text)
        version = checks.whole("format", document["format"])
        if version <= FORMAT:
            return _decode(document, version)
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a planner file: {error}") from error
    raise ValueError(f"{path} has the newer format {version}; upgrade ecimp to read it")


def _decode(document: dict[str, Any], version: int) -> Stored:
    content = document["planner"]
    if _digest(_json(content)) != document["checksum"]:
        raise ValueError("its content does not match its checksum")
    topics = None
    if content["topics"]:
        vocabulary, weights = content["topics"]
        topics = Topics(vocabulary, np.array(weights, float))
    if version == 1:
        journal = earlier_formats.journal_of_format_1(content, topics)
    else:
        users = {user: number for number, user in enumerate(content["users"])}
        entries = [_entry(fields) for fields in content["entries"]]
        journal = Journal(content["settings"], topics, users, entries)
    policy_name, policy_settings = content["policy"]
    return Stored(version, journal, policy_name, policy_settings)


def _entry(fields: list[Any]) -> Entry:
    """An entry from the list that JSON made of it."""
    call, campaign, round, message, spreads = fields
    if message is not None:
        text, context = message
        message = Message(text, context)
    return Entry(call, campaign, round, message, spreads)
