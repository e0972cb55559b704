"""Turns a log's posts into a planner's past campaigns."""

import math
from typing import Any

import numpy as np

from ..logs import Log
from ..logs.posts import Posts
from .journal import Journal, Message


def journal_of(log: Log, posts: Posts, settings: dict[str, Any]) -> Journal:
    """A journal of a log's posts, with the campaigns and the scale of a replay's history."""
    order = posts.in_order()
    rounds = settings["rounds"]
    campaigns = math.ceil(len(order) / rounds)
    largest_audience = int(np.diff(posts.starts).max(initial=1))
    changes = {
        "logged_campaigns": campaigns,
        "campaigns": settings["campaigns"] + campaigns,
        "first_scale": largest_audience,
    }
    journal = Journal(settings | changes, posts.topics)

    user_ids = log.user_ids[posts.users]
    for first in range(0, len(order), rounds):
        for post in order[first : first + rounds]:
            author = posts.authors[posts.author[post]]
            message = Message(text=None, context=posts.contexts[post].tolist())
            journal.add("observe", message, {author: user_ids[posts.audience(post)]})
        journal.add("next_campaign")
    return journal
