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
    """The posts' audiences, laid end to end, as positions in `user_ids`."""
    starts: Ints
    """Where each post's audience starts in `members`, and where the last one stops."""
    user_ids: np.ndarray
    """Everyone who reposted a known post, in order."""
    left_out: dict[str, int]
    """How many rows were not used, by reason. Any other row is a post or one user's response."""

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the log's content, whatever the files' format and order."""
        digest = hashlib.sha256()
        digest.update(self.starts.tobytes())
        digest.update(self.members.astype("<i4").tobytes())
        for name, column in self.posts.items():
            if str(name).startswith("topic_"):
                digest.update(column.to_numpy().tobytes())
            else:
                digest.update("\0".join(column).encode())
        return digest.hexdigest()[:16]
