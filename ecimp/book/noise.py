"""Made-up logs in which there is nothing to learn, or one known thing, to try a method on."""

import numpy as np
import pandas as pd

from ..logs import Log, read_log

TOPICS, USUAL_AUDIENCE = 4, 20


def made_up_log(seed: int, authors: int, posts: int, tail: float = 0.5, effect: float = 0) -> Log:
    """Equal authors with `posts` posts each, on random topics, to which nobody responds twice.

    `tail` is the deviation of the logarithm of an audience's size. With an `effect`, each author
    has one topic on which they draw more users, and draws fewer on the others.
    """
    rng, post = np.random.default_rng(seed), np.arange(authors * posts)
    author, topics = post % authors, rng.dirichlet(np.full(TOPICS, 0.3), len(post))
    fit = 1 + effect * (topics[post, author % TOPICS] - 1 / TOPICS)
    sizes = rng.poisson(USUAL_AUDIENCE * fit * rng.lognormal(-(tail**2) / 2, tail, len(post)))
    table = pd.DataFrame(topics).add_prefix("topic_").assign(post_id=post, author_id=author)
    reposts = pd.DataFrame({"post_id": post.repeat(sizes), "user_id": np.arange(sizes.sum())})
    return read_log(table.assign(time=post), reposts)
