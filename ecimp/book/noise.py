"""Made-up logs in which there is nothing to learn, or one known thing, to try a method on."""

import numpy as np
import pandas as pd

from ..logs import Log, read_log

TOPICS = 4
USUAL_AUDIENCE = 20


def made_up_log(seed: int, authors: int, posts: int, tail: float = 0.5, effect: float = 0) -> Log:
    """Equal authors with `posts` posts each, on random topics, to which nobody responds twice.

    `tail` is the deviation of the logarithm of an audience's size. With an `effect`, each author
    has one topic on which they draw more users, and draws fewer on the others.
    """
    rng = np.random.default_rng(seed)
    post = np.arange(authors * posts)
    author = post % authors
    topics = rng.dirichlet(np.full(TOPICS, 0.3), len(post))
    own_topic_share = topics[post, author % TOPICS]
    fit = 1 + effect * (own_topic_share - 1 / TOPICS)
    luck = rng.lognormal(-(tail**2) / 2, tail, len(post))  # its mean is 1
    sizes = rng.poisson(USUAL_AUDIENCE * fit * luck)

    table = pd.DataFrame(topics).add_prefix("topic_")
    table = table.assign(post_id=post, author_id=author, time=post)
    reposts = pd.DataFrame({"post_id": post.repeat(sizes), "user_id": np.arange(sizes.sum())})
    return read_log(table, reposts)
