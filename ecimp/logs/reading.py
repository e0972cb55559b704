"""Turns a log's tables into a `Log`. Each row is used, or counted with a reason, or stops it."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..arrays import Ints, offsets_of
from . import tables
from .columns import GAPS, NO_COUNTS, Columns, Wanted
from .ids import tidy, tidy_ids
from .log import UNKNOWN, Log

Source: TypeAlias = Path | pd.DataFrame
POST = ["post_id", "author_id", "time", "text"]
THOUSANDS = r"-?[1-9]\d?\d?[.,]\d\d\d"


class Reading:
    """One read of a log. A table's index has its rows' numbers, and a name such as "a.csv line"."""

    def __init__(self, columns: Columns, encoding: str) -> None:
        self.columns, self.encoding, self.left_out = columns, encoding, Counter[str]()

    def log(self, name: str, source: Source, reposts: Source | None) -> Log:
        """The log in two tables, or in one whose rows point to their parents."""
        if reposts is None:
            posts, responses = _split(self._load(source, "the table", ["parent_id", *POST]))
        else:
            posts = self._load(source, "the posts table", POST)
            responses = self._load(reposts, "the reposts table", ["post_id", "user_id"])
        unknown = ~responses["post_id"].isin(posts["post_id"].to_numpy())
        posts = self._posts(posts)
        cause = f"matches no post, and nor does any other. The posts have {posts['post_id'][0]!r}"
        _refuse(responses["post_id"], unknown & unknown.all(), cause)
        responses = self._drop(responses, unknown, UNKNOWN)
        orphans = ~responses["post_id"].isin(posts["post_id"])
        responses = self._drop(responses, orphans, "about posts with no author")
        nobody = responses["user_id"] == ""
        _refuse(responses["user_id"], nobody & nobody.all(), f"is nobody in every row.{NO_COUNTS}")
        responses = self._drop(responses, nobody, "with no user, or a deleted one")
        if responses.empty:
            warnings.warn(f"{name} has no responses", stacklevel=3)

        user_ids = np.array(sorted(responses["user_id"].unique()), object)
        pairs = _positions(responses["post_id"], posts["post_id"]) << 32
        pairs |= _positions(responses["user_id"], user_ids)
        pairs.sort()
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        self.left_out["repeated"] += len(responses) - len(pairs)
        starts = offsets_of(np.bincount(pairs >> 32, minlength=len(posts)))
        return Log(name, posts, pairs.astype(np.int32), starts, user_ids, dict(+self.left_out))

    def _load(self, source: Source, name: str, needed: list[str]) -> pd.DataFrame:
        wanted = Wanted(source.name if isinstance(source, Path) else name, needed, self.columns)
        rows = tables.load(source, wanted, self.encoding)
        rows.index.name = f"{wanted.table} {rows.index.name}"
        for column in rows.filter(regex="_id$"):
            rows[column] = _ids(rows[column], f"{wanted.table}: {column}")
        rows = self._drop(rows, (rows.filter(regex="_id$") == "").all(axis=1), "with no ids")
        header = rows["post_id"] == wanted.header[wanted.places["post_id"][0]]
        return self._drop(rows, header, "that repeat the header")

    def _drop(self, rows: pd.DataFrame, unusable: pd.Series, reason: str) -> pd.DataFrame:
        if not (count := int(unusable.sum())):
            return rows
        self.left_out[reason] += count
        example = _first(rows["post_id"], unusable)
        message = f"Left out {count:,} row{'s' * (count > 1)} {reason}, such as {example}"
        warnings.warn(message, stacklevel=2)
        return rows[~unusable]

    def _posts(self, rows: pd.DataFrame) -> pd.DataFrame:
        """One row for each post, in order of id, with tidy text and with topics as numbers."""
        rows = self._drop(rows, rows["author_id"] == "", "with no author, or a deleted one")
        if rows.empty:
            raise ValueError(f"{rows.index.name.rsplit(' ', 1)[0]} has no posts")
        posts = pd.DataFrame({n: rows[n].astype(object).map(tidy) for n in POST if n in rows})
        posts = posts.replace({"time": dict.fromkeys(GAPS, "")})
        posts = pd.concat([posts, _topics(rows.filter(regex="^topic_"))], axis=1)
        ids = posts["post_id"]
        _refuse(posts["author_id"], ids == "", "has a post with no post_id")
        if ids.str.isdigit().mean() > 0.5:
            _refuse(ids, ids.str.contains(" "), "is not like the others; is it a broken line?")
        posts = posts.drop_duplicates()
        clash = posts[posts["post_id"].duplicated(keep=False)]
        for name in posts:
            differs = clash[name] != clash.groupby("post_id")[name].transform("first")
            _refuse(clash["post_id"], differs, f"has two values of {name}")
        self.left_out["repeated"] += len(rows) - len(posts)
        _warn_of_lookalikes(posts["author_id"].drop_duplicates())
        return posts.sort_values("post_id", ignore_index=True)


def _first(column: pd.Series, chosen: pd.Series) -> str:
    row = int(chosen.argmax())
    return f"{column.index.name} {column.index[row]}: {column.name} {tidy(column.iloc[row])!r:.80}"


def _refuse(column: pd.Series, bad: Any, cause: str) -> None:
    if bad.any():
        raise ValueError(f"{_first(column, bad)} {cause}")


def _ids(column: pd.Series, name: str) -> pd.Categorical:
    """Each distinct cell is tidied once. A missing one has the code -1, so it takes the last id."""
    codes, cells = pd.factorize(column)
    merged, ids = pd.factorize(np.array([*tidy_ids(cells, name), ""], object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(ids, object))


def _positions(column: pd.Series, ids: Any) -> Ints:
    return pd.Index(ids, object).get_indexer(column.cat.categories)[column.cat.codes]


def _split(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One table's posts, and its responses under the id at the root of their threads."""
    ids, parents = rows["post_id"].astype(str), rows["parent_id"].astype(str)
    # Reddit writes t3_ before a parent that is a post and t1_ before a comment, but not in `id`.
    if not ids.str.match("t[13]_").any():
        parents = parents.str.replace("^t[13]_", "", regex=True)
    is_post = (parents == ids) | parents.isin(GAPS) | ((parents == "0") & (ids != "0").all())
    if is_post.all() and len(rows):
        raise ValueError(f"no row has a parent_id, so the log has no responses.{NO_COUNTS}")
    links = pd.DataFrame({"id": ids, "up": parents.mask(is_post, ids)})[ids != ""].drop_duplicates()
    _refuse(ids[links.index], links["id"].duplicated(), "has two parents")
    parent_of = links.set_index("id")["up"]
    up = parent_of.index.get_indexer(parent_of)
    up = np.where(up < 0, np.arange(len(up)), up)  # a row whose parent is unknown tops its thread
    for _ in range(len(up).bit_length()):  # each pass doubles the steps taken towards the top
        up = up[up]
    roots = parents.map(parent_of.iloc[up].set_axis(parent_of.index)).fillna(parents)[~is_post]
    _refuse(ids[~is_post], roots.isin(ids[~is_post]), "is in a thread that goes round in a circle")
    responses = {"post_id": roots.astype("category"), "user_id": rows["author_id"][~is_post]}
    return rows[is_post], pd.DataFrame(responses)


def _topics(cells: pd.DataFrame) -> pd.DataFrame:
    """The columns as numbers. A comma is a decimal mark only if some cell shows that it is."""
    texts = {name: cells[name].map(tidy) for name in cells.select_dtypes(exclude=["number", bool])}
    commas = pd.Series([cell for text in texts.values() for cell in text if "," in cell], dtype=str)
    for text in texts.values() if len(commas) else ():
        if commas.str.fullmatch(THOUSANDS).all() or text.str.contains(r"\.").any():
            cause = "is in doubt: the commas may mark decimals or thousands. Write 1200 or 1.2"
            _refuse(text, text.str.fullmatch(THOUSANDS), cause)
    numbers = cells.assign(**{n: text.map(_number) for n, text in texts.items()}).astype(float)
    cause = "must be a number. If it is no topic, choose the text with columns={'text': ...}"
    for name in numbers:
        _refuse(cells[name], ~np.isfinite(numbers[name]), cause)
    return numbers


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan


def _warn_of_lookalikes(authors: pd.Series) -> None:
    """Some platforms' ids do differ by case alone, so these are neither merged nor refused."""
    plain = authors.str.normalize("NFKC").str.casefold().str.strip(".@")
    if plain.duplicated().any():
        first, second, *_ = authors[plain == plain[plain.duplicated()].iloc[0]]
        message = f"author_id has both {first!r} and {second!r}, which count as two authors"
        warnings.warn(message, stacklevel=2)
