"""What a caller gives a planner, checked and put in the journal's terms."""

import reprlib
import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..arrays import Bools
from ..logs import Log
from ..logs.ids import tidy, tidy_ids
from ..logs.posts import Posts
from .journal import Journal, Message

MOST_INFLUENCERS, MOST_CHOICES = 2_000, 2_000_000  # the second is influencers × rounds


def _listed(name: str, values: Any) -> Any:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if isinstance(values, str | bytes | Mapping | pd.DataFrame) or not np.iterable(values):
        shown = "a table" if isinstance(values, pd.DataFrame) else reprlib.repr(values)
        raise TypeError(f"{name} must be a list of ids, such as ['a', 'b'], not {shown}")
    return values


def _ids(name: str, values: Any) -> list[str]:
    """A list or a column of ids, by the rule for a log's. One that stands for nobody is empty."""
    return tidy_ids(_listed(name, values), name)


def influencers(values: Any, rounds: int, others: Sequence[str] = ()) -> list[str]:
    """The names of influencers, who join any others."""
    names = _ids("influencers", values)
    everyone = checks.names("influencers", [*others, *names])
    checks.within_limit("the number of influencers", len(everyone), MOST_INFLUENCERS)
    checks.within_limit("influencers × rounds", len(everyone) * rounds, MOST_CHOICES)
    if not all(names):
        raise ValueError("an influencer's name cannot be blank, missing or such as '[deleted]'")
    return names


def _known(journal: Journal, name: Any) -> str:
    """An influencer's name as the journal has it."""
    found = name if name in journal.influencers else tidy_ids([name], "an influencer")[0]
    if found not in journal.influencers:
        shown = f"one of {reprlib.repr(journal.influencers)[1:-1]}, not {reprlib.repr(name)}"
        raise ValueError(f"an influencer must be {shown}; for a newcomer, call add_influencer")
    return found


def available(journal: Journal, names: Any) -> Bools:
    """Whether each influencer is among these, for one run."""
    return np.isin([journal.influencers], [_known(journal, k) for k in _listed("available", names)])


def past_round(journal: Journal, campaign: Any, h: Any, posted: Iterable[str]) -> tuple[int, int]:
    """The campaign and the round of an earlier report, which must name these influencers."""
    t = journal.campaign if campaign is None else checks.whole("campaign", campaign, 0)
    step = journal.steps.get((t, checks.whole("round", h, 0)))
    if not (step and step.message):
        raise ValueError(f"campaign {t} has no round {h}; see history() for the numbers")
    if strangers := [name for name in posted if name not in step.spreads]:
        raise ValueError(
            f"{strangers[0]!r} did not post in round {h} of campaign {t}; see history() for the "
            "right round, or give that round's whole report with replace=True"
        )
    return step.campaign, step.round


def spreads(journal: Journal, given: Any) -> dict[str, list[str]]:
    """The users of each influencer who was played."""
    if not isinstance(given, Mapping):
        raise TypeError(f"spreads must be a dict such as {{'ana': ['u1']}}, not {given!r:.60}")
    found = {_known(journal, k): _ids(f"the users of {k!r}", users) for k, users in given.items()}
    if len(found) < len(given):
        raise ValueError(f"spreads names an influencer twice: {list(given)!r}")
    if missing := sum(users.count("") for users in found.values()):
        warnings.warn(f"left out {missing:,} of the responses, which have no user", stacklevel=3)
    return {name: list(filter(None, users)) for name, users in found.items()}


def message(journal: Journal, given: Any) -> Message:
    """A message, from its text or its context."""
    size, text = journal.settings["context_size"], None
    if isinstance(given, str) and journal.topics:
        text, given = tidy(given), journal.topics.encode(given)
        if not journal.topics.knows(text):
            remark = f"no word of {text!r:.60} is known from the log, so it has no subject"
            warnings.warn(remark, stacklevel=3)
    found, must = np.asarray(given, object), f"context must be a list of {size} numbers"
    if isinstance(given, str):
        raise ValueError(f"{must}: only a planner from a log with text takes text")
    if found.shape != (size,):
        raise ValueError(f"{must}, but has the shape {found.shape}")
    for value in found:
        if not (isinstance(value, Real | np.bool_) and abs(float(value)) <= checks.LARGEST_ENTRY):
            raise ValueError(f"{must}, with no NaN and none beyond ±1e15, but has {value!r:.60}")
    unnamed = [None, found.astype(float).tolist()]
    return unnamed if unnamed in journal.waiting else [text, unnamed[1]]


def awaited(journal: Journal) -> Message:
    """The message that a report with no context is about, if that is beyond doubt."""
    if journal.waiting == [journal.expected]:
        return journal.waiting[0]
    if shown := "; ".join(f"{as_given(each)!r:.60}" for each in journal.waiting[-5:]):
        advice = "Pass it as context, and withdraw any that was not sent"
        raise ValueError(f"which message is this about? {advice}. Still waiting: {shown}")
    raise ValueError("observe needs this round's context: call suggest first, or pass it")


def check_horizon(journal: Journal) -> None:
    """Refuse a round past the campaign's last."""
    if journal.round == (rounds := journal.settings["rounds"]):
        raise ValueError(f"all {rounds} rounds of this campaign are played; call next_campaign")


def as_given(message: Message | None) -> Any:
    """A message's text, or its context if it has none."""
    return message and (tuple(message[1]) if message[0] is None else message[0])


def authors(log: Log) -> int:
    """How many authors a log has, if a planner can keep them all."""
    what, count = (
        "unless influencers= picks some, the number of authors",
        log.posts["author_id"].nunique(),
    )
    checks.within_limit(what, count, MOST_INFLUENCERS)
    return count


def logged(log: Log, posts: Posts, settings: dict[str, Any]) -> Journal:
    """A journal of a log's posts, with the campaigns and the scale of a replay's history."""
    order, H, users = posts.in_order(), settings["rounds"], log.user_ids[posts.users]
    firsts, scale = range(0, len(order), H), int(np.diff(posts.starts).max(initial=1))
    told = {"logged_campaigns": len(firsts), "campaigns": settings["campaigns"] + len(firsts)}
    journal = Journal(settings | told | {"first_scale": scale}, posts.topics)
    for first in firsts:
        for post in order[first : first + H]:
            spreads = {posts.authors[posts.author[post]]: users[posts.audience(post)]}
            journal.add("observe", [None, posts.contexts[post].tolist()], spreads)
        journal.add("next_campaign")
    return journal
