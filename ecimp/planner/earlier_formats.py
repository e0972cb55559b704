"""What it takes for a planner from a file of an earlier format to go on as it was."""

import warnings
from typing import Any

from ..files import PathLike
from ..logs.ids import tidy_ids
from ..logs.topics import Topics
from .journal import Journal, Message

# A file holds only the settings that were not the defaults of its day.
DEFAULTS_IN_FORMAT_1 = {
    "fat-gt-ucb": {"whole_spreads": True},
    "rl-fat-gt-ucb": {"whole_spreads": True},
    "lsvi-gt-ucb": {"whole_spreads": True, "theorem_bonus": False},
}
DEFAULTS_IN_FORMATS_1_AND_2 = {
    "lsvi-gt-ucb": {"scale_rewards": True, "cap": True},
    "lsvi-ucb": {"scale_rewards": True, "cap": True},
    "lsvi-ucb-separate": {"scale_rewards": True, "cap": True},
}


def policy_settings(
    name: str, stored: dict[str, Any], version: int, path: PathLike
) -> dict[str, Any]:
    """The settings that today make the policy which the file at `path` means."""
    settings = stored
    if version == 1:
        if name == "fresh-reach" and stored:
            warnings.warn(f"{path}: fresh-reach no longer has {', '.join(stored)}", stacklevel=4)
            settings = {}
        settings = settings | DEFAULTS_IN_FORMAT_1.get(name, {})
    if version <= 2:
        settings = DEFAULTS_IN_FORMATS_1_AND_2.get(name, {}) | settings
    return settings


def journal_of_format_1(content: dict[str, Any], topics: Topics | None) -> Journal:
    """The journal of format 1, which held only rounds, and took a caller's ids as they came."""
    added = {"first_scale": 1, "logged_campaigns": content["logged_campaigns"]}
    journal = Journal(content["settings"] | added, topics)
    user_ids = [_tidied(user) for user in content["users"]]
    for number, campaign in enumerate(content["campaigns"]):
        if number > 0:
            journal.add("next_campaign")
        for context, played, audiences in campaign:
            spreads = {}
            for k, audience in zip(played, audiences, strict=True):
                spreads[journal.influencers[k]] = [user_ids[user] for user in audience]
            journal.add("observe", Message(text=None, context=context), spreads)
    if content["pending"]:
        journal.add("suggest", Message(text=None, context=content["pending"]))
    return journal


def _tidied(user: str) -> str:
    """An id by today's rule. One that would now be refused, or left out, is kept as it is."""
    try:
        [tidied] = tidy_ids([user])
    except ValueError:
        return user
    return tidied or user
