"""Logs of posts and reposts: where they are kept, and how they are read."""

import os
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import platformdirs

from ..files import PathLike
from .columns import Columns
from .log import Log
from .reading import Reading
from .tables import find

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
    """The folder of a named log, or else the source as a path. It may not exist."""
    if source in SHIPPED:
        return Path(__file__).with_name(str(source))
    if source in PREPARED:
        return data_directory() / source
    return Path(source).expanduser()


def read_log(
    source: LogSource,
    reposts: PathLike | pd.DataFrame | None = None,
    *,
    columns: Columns | None = None,
    encoding: str = "utf-8",
) -> Log:
    """Read a log of posts and of who responded to them.

    Each row is used, or counted in `Log.left_out`, or stops the read with its line and the cause.
    A file may be CSV, TSV, either with `.gz`, Parquet or `.xlsx`, and up to 4 GB unpacked.

    Parameters
    ----------
    source : str, path, DataFrame or Log
        A log's name, such as "travel"; a folder with `posts.csv` and `reposts.csv`; or one table,
        as a file or a DataFrame. A table has `post_id`, `author_id`, an optional `time`, and `text`
        or numeric `topic_*` columns. Without `reposts`, it also has `parent_id`: a row with a
        parent is its author's response to the post at the root of the thread.
    reposts : path or DataFrame, optional
        A second table, with the `post_id` and `user_id` of each response.
    columns : dict, optional
        Your names for those columns, such as ``{"post_id": "id"}``. Given a list of names, each row
        takes the first that it fills. ``{"time": None}`` ignores the times.
    encoding : str
        Of text files, such as "cp1252" or "utf-16".

    Returns
    -------
    Log

    Examples
    --------
    >>> export = pd.DataFrame(
    ...     [[1, None, "ana", "Garlic soup"], [2, 1, "u1", "Yum"], [3, 2, "u2", "Agreed"]],
    ...     columns=["id", "reply_to", "author_id", "text"],
    ... )
    >>> log = ecimp.read_log(export, columns={"post_id": "id", "parent_id": "reply_to"})
    >>> log.posts["text"].tolist(), log.user_ids.tolist()
    (['Garlic soup'], ['u1', 'u2'])
    """
    if isinstance(source, Log) and reposts is None and not columns:
        return source
    table = _existing(source)
    reposts_table = None if reposts is None else _existing(reposts)
    if isinstance(table, pd.DataFrame):
        name = "a log"
    elif table.is_dir() and reposts is None:
        folder = table
        name = folder.resolve().name
        table = find(folder, "posts")
        reposts_table = find(folder, "reposts")
    else:
        name = table.stem
    return Reading(columns or {}, encoding).log(name, table, reposts_table)


def _existing(source: object) -> Path | pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"a log must be a name, a folder, a file or a DataFrame, not {source!r:.60}"
        )
    path = log_folder(source)
    if path.exists():
        return path
    if isinstance(source, str) and source in PREPARED:
        raise FileNotFoundError(f"the {source} log is not prepared; run `{PREPARED[source]}`")
    raise FileNotFoundError(f"there is no file or folder {source}")
