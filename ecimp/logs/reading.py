"""Turns a log's tables into a `Log`. Each row is used, or counted with a reason, or stops it."""

import warnings
from collections import Counter
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Ints
from . import decimals, tables, threads
from .columns import GAPS, NO_COUNTS, Columns, Wanted
from .faults import first_of, refuse
from .ids import tidy, tidy_ids
from .log import Log

Source: TypeAlias = Path | pd.DataFrame
POST = ["post_id", "author_id", "time", "text"]


class Reading:
    """One read of a log, which counts the rows that it leaves out."""

    def __init__(self, columns: Columns, encoding: str) -> None:
        self.columns = columns
        self.encoding = encoding
        self.left_out: Counter[str] = Counter()

    def log(self, name: str, source: Source, reposts: Source | None) -> Log:
        """The log in two tables, or in one whose rows point to their parents."""
        if reposts is None:
            rows = self._load(source, "the table", ["parent_id"] + POST)
            post_rows, response_rows = threads.split(rows)
        else:
            post_rows = self._load(source, "the posts table", POST)
            response_rows = self._load(reposts, "the reposts table", ["post_id", "user_id"])
        posts = self._posts(post_rows)
        responses = self._responses(response_rows, post_rows["post_id"], posts["post_id"])
        if responses.empty:
            warnings.warn(f"{name} has no responses", stacklevel=3)

        user_ids = np.array(sorted(responses["user_id"].unique()), object)
        post = _positions(responses["post_id"], posts["post_id"])
        user = _positions(responses["user_id"], user_ids)
        # A sparse matrix sorts each post's users, merges repeats, and lays the posts end to end.
        marks = np.ones(len(responses), bool)
        responded = sparse.csr_array((marks, (post, user)), shape=(len(posts), len(user_ids)))
        self.left_out["repeated"] += len(responses) - responded.nnz
        return Log(
            name=name,
            posts=posts,
            members=responded.indices.astype(np.int32),
            starts=responded.indptr.astype(np.int64),
            user_ids=user_ids,
            left_out={reason: count for reason, count in self.left_out.items() if count > 0},
        )

    def _load(self, source: Source, name: str, needed: list[str]) -> pd.DataFrame:
        """The needed columns with tidy ids, and an index with a name such as "posts.csv line"."""
        if isinstance(source, Path):
            name = source.name
        wanted = Wanted(name, needed, self.columns)
        rows = tables.load(source, wanted, self.encoding)
        rows.index.name = f"{name} {rows.index.name}"

        id_columns = [column for column in rows if column.endswith("_id")]
        for column in id_columns:
            rows[column] = _ids(rows[column], f"{name}: {column}")
        has_no_ids = (rows[id_columns] == "").all(axis=1)
        rows = self._drop(rows, has_no_ids, "with no ids")
        id_place = wanted.places["post_id"][0]
        is_header = rows["post_id"] == wanted.header[id_place]
        return self._drop(rows, is_header, "that repeat the header")

    def _posts(self, rows: pd.DataFrame) -> pd.DataFrame:
        """One row for each post, in order of id, with tidy text and with topics as numbers."""
        rows = self._drop(rows, rows["author_id"] == "", "with no author, or a deleted one")
        if rows.empty:
            table = rows.index.name.removesuffix(" line").removesuffix(" row")
            raise ValueError(f"{table} has no posts")
        texts = {name: rows[name].astype(object).map(tidy) for name in POST if name in rows}
        posts = pd.DataFrame(texts).replace({"time": dict.fromkeys(GAPS, "")})
        topics = decimals.as_numbers(rows.filter(regex="^topic_"))
        posts = pd.concat([posts, topics], axis=1)

        ids = posts["post_id"]
        refuse(posts["author_id"], ids == "", "has a post with no post_id")
        if ids.str.isdigit().mean() > 0.5:
            refuse(ids, ids.str.contains(" "), "is not like the others; is it a broken line?")
        posts = posts.drop_duplicates()
        _refuse_clashes(posts)
        self.left_out["repeated"] += len(rows) - len(posts)
        _warn_of_lookalikes(posts["author_id"].drop_duplicates())
        return posts.sort_values("post_id", ignore_index=True)

    def _responses(self, rows: pd.DataFrame, listed: pd.Series, kept: pd.Series) -> pd.DataFrame:
        """Those with a user and a post. `listed` has all posts' ids, and `kept` the usable ones."""
        is_unknown = ~rows["post_id"].isin(listed.to_numpy())
        if is_unknown.all():
            cause = f"matches no post, and nor does any other. The posts have {kept.iloc[0]!r}"
            refuse(rows["post_id"], is_unknown, cause)
        rows = self._drop(rows, is_unknown, "about unknown posts")
        rows = self._drop(rows, ~rows["post_id"].isin(kept), "about posts with no author")
        is_nobody = rows["user_id"] == ""
        if is_nobody.all():
            refuse(rows["user_id"], is_nobody, f"is nobody in every row.{NO_COUNTS}")
        return self._drop(rows, is_nobody, "with no user, or a deleted one")

    def _drop(self, rows: pd.DataFrame, is_unusable: pd.Series, reason: str) -> pd.DataFrame:
        """The other rows. The unusable ones are counted under the reason, with a warning."""
        count = int(is_unusable.sum())
        if count == 0:
            return rows
        self.left_out[reason] += count
        noun = "row" if count == 1 else "rows"
        example = first_of(rows["post_id"], is_unusable)
        warnings.warn(f"Left out {count:,} {noun} {reason}, such as {example}", stacklevel=2)
        return rows[~is_unusable]


def _ids(column: pd.Series, name: str) -> pd.Categorical:
    """The column's tidy ids. Each distinct cell is tidied once."""
    cell_codes, cells = pd.factorize(column)
    tidied = tidy_ids(cells, name)
    tidied.append("")  # for a missing cell, whose code is -1
    id_codes, ids = pd.factorize(np.array(tidied, object))  # several cells may be one id
    return pd.Categorical.from_codes(id_codes[cell_codes], pd.Index(ids, object))


def _positions(column: pd.Series, ids: pd.Series | np.ndarray) -> Ints:
    """Where each cell of a categorical column is among the ids."""
    of_categories = pd.Index(ids, object).get_indexer(column.cat.categories)
    return of_categories.astype(np.int32)[column.cat.codes]


def _refuse_clashes(posts: pd.DataFrame) -> None:
    """Raise if two rows have the same post_id, but differ in something else."""
    clashes = posts[posts["post_id"].duplicated(keep=False)]
    for name in posts:
        first_value = clashes.groupby("post_id")[name].transform("first")
        refuse(clashes["post_id"], clashes[name] != first_value, f"has two values of {name}")


def _warn_of_lookalikes(authors: pd.Series) -> None:
    """Some platforms' ids do differ by case alone, so these are neither merged nor refused."""
    plain = authors.str.normalize("NFKC").str.casefold().str.strip(".@")
    repeats = plain[plain.duplicated()]
    if not repeats.empty:
        first, second = authors[plain == repeats.iloc[0]].head(2)
        message = f"author_id has both {first!r} and {second!r}, which count as two authors"
        warnings.warn(message, stacklevel=2)
