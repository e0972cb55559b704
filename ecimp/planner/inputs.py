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
from .journal import Journal, Message, Place

MOST_INFLUENCERS = 2_000
MOST_CHOICES = 2_000_000  # influencers × rounds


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
    everyone = checks.names("influencers", list(others) + names)
    checks.within_limit("the number of influencers", len(everyone), MOST_INFLUENCERS)
    checks.within_limit("influencers × rounds", len(everyone) * rounds, MOST_CHOICES)
    if not all(names):
        raise ValueError("an influencer's name cannot be blank, missing or such as '[deleted]'")
    return names


def _known(journal: Journal, name: Any) -> str:
    """An influencer's name as the journal has it."""
    if name in journal.influencers:
        return name
    [tidied] = tidy_ids([name], "an influencer")
    if tidied not in journal.influencers:
        known = reprlib.repr(journal.influencers).removeprefix("[").removesuffix("]")
        raise ValueError(
            f"an influencer must be one of {known}, not {reprlib.repr(name)}; "
            "for a newcomer, call add_influencer"
        )
    return tidied


def available(journal: Journal, names: Any) -> Bools:
    """Whether each influencer is among these, for one run."""
    known = [_known(journal, name) for name in _listed("available", names)]
    return np.isin([journal.influencers], known)


def past_round(journal: Journal, campaign: Any, round: Any, posted: Iterable[str]) -> Place:
    """The place of an earlier report, which must name the influencers in `posted`."""
    t = journal.campaign if campaign is None else checks.whole("campaign", campaign, 0)
    h = checks.whole("round", round, 0)
    place = Place(t, h)
    step = journal.steps.get(place)
    if step is None or step.call != "observe":
        raise ValueError(f"campaign {t} has no round {h}; see history() for the numbers")
    for name in posted:
        if name not in step.spreads:
            raise ValueError(
                f"{name!r} did not post in round {h} of campaign {t}; see history() for the "
                "right round, or give that round's whole report with replace=True"
            )
    return place


def spreads(journal: Journal, given: Any) -> dict[str, list[str]]:
    """The users of each influencer who was played."""
    if not isinstance(given, Mapping):
        raise TypeError(f"spreads must be a dict such as {{'ana': ['u1']}}, not {given!r:.60}")
    found = {}
    missing = 0
    for name, users in given.items():
        influencer = _known(journal, name)
        ids = _ids(f"the users of {name!r}", users)
        found[influencer] = [user for user in ids if user != ""]
        missing += ids.count("")
    if len(found) < len(given):
        raise ValueError(f"spreads names an influencer twice: {list(given)!r}")
    if missing > 0:
        warnings.warn(f"left out {missing:,} of the responses, which have no user", stacklevel=3)
    return found


def message(journal: Journal, given: Any) -> Message:
    """A message, from its text or its context."""
    text = None
    if isinstance(given, str) and journal.topics is not None:
        text = tidy(given)
        given = journal.topics.encode(given)
        if not journal.topics.knows(text):
            remark = f"no word of {text!r:.60} is known from the log, so it has no subject"
            warnings.warn(remark, stacklevel=3)
    context = _context(given, journal.settings["context_size"])
    without_text = Message(text=None, context=context)
    if without_text in journal.waiting:  # it was suggested by its numbers
        return without_text
    return Message(text, context)


def _context(given: Any, size: int) -> list[float]:
    must = f"context must be a list of {size} numbers"
    if isinstance(given, str):
        raise ValueError(f"{must}: only a planner from a log with text takes text")
    values = np.asarray(given, object)
    if values.shape != (size,):
        raise ValueError(f"{must}, but has the shape {values.shape}")
    for value in values:
        if not (isinstance(value, Real | np.bool_) and abs(float(value)) <= checks.LARGEST_ENTRY):
            raise ValueError(f"{must}, with no NaN and none beyond ±1e15, but has {value!r:.60}")
    return values.astype(float).tolist()


def awaited(journal: Journal) -> Message:
    """The message that a report with no context is about, if that is beyond doubt."""
    if not journal.waiting:
        raise ValueError("observe needs this round's context: call suggest first, or pass it")
    if journal.waiting != [journal.expected]:
        shown = "; ".join(f"{as_given(each)!r:.60}" for each in journal.waiting[-5:])
        advice = "Pass it as context, and withdraw any that was not sent"
        raise ValueError(f"which message is this about? {advice}. Still waiting: {shown}")
    return journal.waiting[0]


def check_horizon(journal: Journal) -> None:
    """Refuse a round past the campaign's last."""
    rounds = journal.settings["rounds"]
    if journal.round == rounds:
        raise ValueError(f"all {rounds} rounds of this campaign are played; call next_campaign")


def as_given(message: Message | None) -> Any:
    """A message's text, or its context if it has none."""
    if message is None:
        return None
    return tuple(message.context) if message.text is None else message.text


def authors(log: Log) -> int:
    """How many authors a log has, if a planner can keep them all."""
    count = log.posts["author_id"].nunique()
    what = "unless influencers= picks some, the number of authors"
    checks.within_limit(what, count, MOST_INFLUENCERS)
    return count
