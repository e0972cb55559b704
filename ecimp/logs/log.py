"""A log of posts and who reposted them."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Ints


@dataclass(eq=False, repr=False)
class Log:
    """Posts and their audiences, as `read_log` returns them."""

    name: str
    posts: pd.DataFrame
    """A row for each post, in order of `post_id`."""
    members: Ints
    starts: Ints
    user_ids: np.ndarray
    """Everyone who reposted a known post, in order."""
    unknown_reposts: int
    """How many rows of reposts named a post that the log does not have."""

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the log's content, whatever the files' format and order."""
        digest = hashlib.sha256(self.starts.tobytes() + self.members.astype("<i4").tobytes())
        for name, column in self.posts.items():
            is_topic = str(name).startswith("topic_")
            digest.update(column.to_numpy().tobytes() if is_topic else "\0".join(column).encode())
        return digest.hexdigest()[:16]
