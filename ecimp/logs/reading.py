"""Checks a log's two tables and turns them into a `Log`."""

import re
import tempfile
import warnings
from pathlib import Path
from typing import TypeAlias

import duckdb
import numpy as np
import pandas as pd

from ..arrays import offsets_of
from . import tables
from .log import Log
from .tables import LogError

Source: TypeAlias = Path | pd.DataFrame
SPACE = r"[\s\p{Z}\x00\x{FEFF}]"


def read(posts: Source, reposts: Source, name: str) -> Log:
    """Read two files or DataFrames. Ids are text, and the order of the rows does not matter."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        duckdb.connect(config={"temp_directory": scratch}) as db,
    ):
        frame = _read_posts(Table(db, "posts", posts, Path(scratch)))
        db.register("known", frame[["post_id"]].assign(post=np.arange(len(frame), dtype="i4")))
        unknown = _read_reposts(Table(db, "reposts", reposts, Path(scratch)))
        db.execute("""
            CREATE TABLE users AS SELECT user_id, (row_number() OVER (ORDER BY user_id) - 1)::INT
            AS member FROM (SELECT DISTINCT user_id FROM reposts SEMI JOIN known USING (post_id))
        """)
        pairs = db.sql("""
            SELECT DISTINCT post, member
            FROM reposts JOIN known USING (post_id) JOIN users USING (user_id) ORDER BY ALL
        """).fetchnumpy()
        user_ids = db.sql("SELECT user_id FROM users ORDER BY member").fetchnumpy()["user_id"]
    starts = offsets_of(np.bincount(pairs["post"], minlength=len(frame)))
    return Log(name, frame, np.asarray(pairs["member"]), starts, np.asarray(user_ids), unknown)


class Table:
    """One of the two tables, which knows its own name for messages."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, table: str, source: Source, scratch: Path
    ) -> None:
        self.db, self.table = db, table
        self.name = source.name if isinstance(source, Path) else f"the {table} table"
        try:
            self.columns = tables.load(db, f"raw_{table}", source, scratch)
        except duckdb.Error as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: duckdb.Error) -> LogError:
        cause = " ".join(str(error).split("Possible ")[0].split())[:400]
        return LogError(f"{self.name} cannot be read as a table: {cause}")

    def text(self, column: str) -> str:
        """SQL for a column as trimmed text. No text of the user's goes into it."""
        if self.columns.count(column) != 1:
            trouble = "more than one" if column in self.columns else "no"
            found = ", ".join(filter(None, self.columns[:20]))
            raise LogError(f"{self.name} has {trouble} column {column}; its columns are: {found}")
        index = self.columns.index(column)
        cell = f"c{index}::VARCHAR"
        if column.endswith("_id") and self.db.table(f"raw_{self.table}").types[index] == "DOUBLE":
            cell = rf"regexp_replace({cell}, '\.0$', '')"
        # Nearly every cell is tidy already, and testing for that is far cheaper than tidying.
        tidy = f"nfc_normalize(regexp_replace({cell}, '^{SPACE}+|{SPACE}+$', '', 'g'))"
        is_tidy = f"regexp_full_match({cell}, '[!-~]*')"
        return f"CASE WHEN {cell} IS NULL THEN '' WHEN {is_tidy} THEN {cell} ELSE {tidy} END"

    def keep(self, columns: dict[str, str]) -> None:
        """Store these columns under the given aliases, without the empty rows."""
        chosen = ", ".join(f"{self.text(column)} AS {alias}" for alias, column in columns.items())
        filled = " OR ".join(f"{alias} <> ''" for alias in columns)
        query = f"FROM (SELECT {chosen} FROM raw_{self.table}) WHERE {filled}"
        try:
            self.db.execute(f"CREATE TABLE {self.table} AS {query}")
        except duckdb.Error as error:
            raise self._unreadable(error) from None
        for column in filter(lambda alias: alias.endswith("_id"), columns):
            self.refuse(
                rf"regexp_full_match({column}, '\d([.,]\d+)?[eE]\+\d+')",
                column,
                f"{column} holds {{0!r}}: a spreadsheet or a float column has rounded the ids. "
                "Export them again as text",
            )

    def refuse(self, condition: str, shown: str, message: str) -> None:
        """Raise if any row meets the condition, with that row's `shown` cells in the message."""
        row = self.db.execute(
            f"SELECT {shown} FROM {self.table} WHERE {condition} LIMIT 1"
        ).fetchone()
        if row:
            raise LogError(f"{self.name}: {message.format(*row)}")


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _read_posts(posts: Table) -> pd.DataFrame:
    topics = sorted((c for c in posts.columns if c.startswith("topic_")), key=_natural)
    numbered = {f"t{i}": topic for i, topic in enumerate(topics)}
    words = ["post_id", "author_id", *(["time"] if "time" in posts.columns else [])]
    if not topics:
        if "text" not in posts.columns:
            found = ", ".join(filter(None, posts.columns[:20]))
            raise LogError(f"{posts.name} needs a text column or topic_* columns; it has: {found}")
        words.append("text")
    posts.keep({name: name for name in words} | numbered)
    posts.refuse("post_id = ''", "author_id", "a row has no post_id (its author_id is {0!r})")
    posts.refuse("author_id = ''", "post_id", "the row with post_id {0!r} has no author_id")

    numbers = {alias: f"TRY_CAST(replace({alias}, ',', '.') AS DOUBLE)" for alias in numbered}
    for alias, topic in numbered.items():
        message = f"{topic} must be a number, but is {{0!r}} for post {{1!r}}"
        posts.refuse(f"isfinite({numbers[alias]}) IS NOT TRUE", f"{alias}, post_id", message)
        posts.refuse(
            rf"regexp_full_match({alias}, '-?[1-9]\d?\d?[.,]\d\d\d') AND "
            f"(SELECT bool_or({alias} LIKE '%,%') AND bool_or({alias} LIKE '%.%') FROM posts)",
            alias,
            f"{topic} mixes points and commas, so {{0!r}} may be a decimal or thousands",
        )
    selected = ", ".join([*words, *(f"{sql} AS {alias}" for alias, sql in numbers.items())])
    frame = posts.db.sql(f"SELECT {selected} FROM posts ORDER BY post_id").df()
    frame = frame.rename(columns=numbered)
    if frame.empty:
        raise LogError(f"{posts.name} has no posts")

    repeats = frame[frame["post_id"].duplicated(keep=False)]
    for column in frame.columns[1:]:
        versions = repeats.drop_duplicates(["post_id", column])
        clash = versions[versions["post_id"].duplicated(keep=False)]
        if len(clash):
            first, second = clash[column].iloc[:2].tolist()
            raise LogError(
                f"{posts.name}: post {clash['post_id'].iloc[0]!r} has two values of {column}, "
                f"{first!r} and {second!r}"
            )
    _warn_of_lookalikes(posts.name, frame["author_id"].drop_duplicates())
    return frame.drop_duplicates("post_id", ignore_index=True)


def _warn_of_lookalikes(file: str, authors: pd.Series) -> None:
    """Some platforms' ids do differ by case alone, so these are neither merged nor refused."""
    plain = authors.str.normalize("NFKC").str.casefold().str.strip(".@")
    if plain.duplicated().any():
        first, second, *_ = authors[plain == plain[plain.duplicated()].iloc[0]]
        message = f"{file}: author_id has both {first!r} and {second!r}, which count as two authors"
        warnings.warn(message, stacklevel=6)


def _read_reposts(reposts: Table) -> int:
    """Store the reposts, warn of those that cannot be used, and count those of unknown posts."""
    reposts.keep({"post_id": "post_id", "user_id": "user_id"})

    def report(rows: str, trouble: str) -> int:
        [(count, example)] = reposts.db.sql(f"SELECT count(*), min(post_id) FROM {rows}").fetchall()
        if count:
            left_out = f"{count:,} row{'s' * (count > 1)}"
            message = f"{reposts.name}: left out {left_out} {trouble}, such as post_id {example!r}"
            warnings.warn(message, stacklevel=6)
        return count

    unknown = report("reposts ANTI JOIN known USING (post_id)", "about unknown posts")
    if report("reposts WHERE user_id = ''", "with no user_id"):
        reposts.db.execute("DELETE FROM reposts WHERE user_id = ''")
    return unknown
