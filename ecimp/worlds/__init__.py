"""The built-in worlds, by name."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from .. import checks
from ..logs import PREPARED, SHIPPED, LogSource, log_folder, read_log
from .base import World
from .replay import ReplayWorld
from .simulated import synthetic, topical

__all__ = ["SIMULATED", "ReplayWorld", "World", "load_world"]

SIMULATED: dict[str, Callable[..., World]] = {"synthetic": synthetic, "topical": topical}
DATASETS = (*SIMULATED, *SHIPPED, *PREPARED)


def load_world(dataset: LogSource, reposts: pd.DataFrame | None = None, **settings: Any) -> World:
    """A world by name, or the replay of a log folder or of DataFrames of posts and reposts.

    The names are "synthetic" and "topical" (simulated), "example" (a small made-up log), and
    "twitter", "weibo", "aminer" and "twitter-glove" (real logs, once prepared). The settings are
    those of `synthetic`, `topical` or `ReplayWorld`.
    """
    if isinstance(dataset, str) and dataset in SIMULATED and reposts is None:
        checks.settings(dataset, SIMULATED[dataset], settings)
        return SIMULATED[dataset](**settings)
    if isinstance(dataset, str) and dataset not in DATASETS and not log_folder(dataset).is_dir():
        known = ", ".join(map(repr, DATASETS))
        raise ValueError(f"dataset must be one of {known} or a log folder, not {dataset!r}")
    checks.settings("a log", ReplayWorld, settings)
    return ReplayWorld(read_log(dataset, reposts), **settings)
