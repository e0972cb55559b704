"""The built-in worlds, by name."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from .. import checks
from ..logs import PREPARED, SHIPPED, LogSource, log_folder, read_log
from .base import World
from .graph import from_graph
from .replay import ReplayWorld
from .simulated import synthetic, topical

__all__ = ["SIMULATED", "ReplayWorld", "World", "load_world"]

SIMULATED: dict[str, Callable[..., World]] = {"synthetic": synthetic, "topical": topical}
DATASETS = (*SIMULATED, *SHIPPED, *PREPARED)


def load_world(dataset: LogSource, reposts: pd.DataFrame | None = None, **settings: Any) -> World:
    """A world by name, the replay of a log, or cascades on a graph.

    Parameters
    ----------
    dataset
        "synthetic" or "topical" (simulated); "travel" (a real log that ships with the package) or
        "example" (a small made-up one); "twitter", "weibo", "aminer" or "twitter-glove" (real
        logs, once prepared); your own log, as anything that `read_log` takes; or a networkx graph.
    reposts
        The table of reposts, if `dataset` is a DataFrame of posts.
    **settings
        Those of `synthetic`, of `topical`, of `from_graph`, or of `ReplayWorld` and `read_log`.

    Examples
    --------
    >>> ecimp.load_world("topical", users=500, influencers=4).influencers
    4
    """
    if isinstance(dataset, str) and dataset in SIMULATED and reposts is None:
        checks.settings(dataset, SIMULATED[dataset], settings)
        return SIMULATED[dataset](**settings)
    if hasattr(type(dataset), "is_multigraph") and reposts is None:  # networkx is slow to import
        checks.settings("a graph", from_graph, settings)
        return from_graph(dataset, **settings)
    if isinstance(dataset, str) and dataset not in DATASETS and not log_folder(dataset).exists():
        known = ", ".join(map(repr, DATASETS))
        raise ValueError(f"dataset must be one of {known} or the path of a log, not {dataset!r}")
    reading = {name: settings.pop(name) for name in ("columns", "encoding") if name in settings}
    checks.settings("a log", ReplayWorld, settings)
    return ReplayWorld(read_log(dataset, reposts, **reading), **settings)
