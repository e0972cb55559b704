"""Logs of posts and reposts: where they are kept, and how they are read."""

import os
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import platformdirs

from ..files import PathLike
from .log import Log

__all__ = ["PREPARED", "SHIPPED", "Log", "LogSource", "data_directory", "log_folder", "read_log"]

LogSource: TypeAlias = PathLike | pd.DataFrame | Log
SHIPPED = ("example", "travel")
PREPARED = {
    "twitter": "python -m data_prep twitter",
    "weibo": "python -m data_prep weibo",
    "travel-full": "python -m data_prep travel-full",
    "aminer": "python -m data_prep aminer --source DIR",
    "twitter-glove": "python -m data_prep twitter --glove FILE",
}


def data_directory() -> Path:
    """Where prepared logs are kept: `ECIMP_DATA`, or else the user's data folder."""
    return Path(os.environ.get("ECIMP_DATA") or platformdirs.user_data_dir("ecimp")).expanduser()


def log_folder(source: PathLike) -> Path:
    """The folder for a dataset's name or a path. It may not exist."""
    if source in SHIPPED:
        return Path(__file__).with_name(str(source))
    return data_directory() / source if source in PREPARED else Path(source).expanduser()


def read_log(source: LogSource, reposts: pd.DataFrame | None = None) -> Log:
    """Read a log from a folder, by its name, or from DataFrames of posts and of reposts.

    Posts have `post_id`, `author_id`, an optional `time`, and `text` or `topic_*` columns.
    Reposts have `post_id` and `user_id`. A file may be up to 4 GB, uncompressed.
    """
    from . import reading, tables

    if isinstance(source, pd.DataFrame) and isinstance(reposts, pd.DataFrame):
        return reading.read(source, reposts, "a log")
    if isinstance(source, Log) and reposts is None:
        return source
    if not isinstance(source, str | os.PathLike) or reposts is not None:
        raise TypeError("a log must be a name, a folder, or two DataFrames: posts and reposts")
    folder = log_folder(source)
    if not folder.is_dir():
        if isinstance(source, str) and source in PREPARED:
            raise FileNotFoundError(f"the {source} log is not prepared; run `{PREPARED[source]}`")
        raise FileNotFoundError(f"{source} is not a folder with posts.csv and reposts.csv")
    posts = tables.find(folder, "posts")
    return reading.read(posts, tables.find(folder, "reposts"), folder.resolve().name)
