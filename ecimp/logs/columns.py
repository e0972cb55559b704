"""Finds the columns that a log needs among those that a table has."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from .ids import tidy

Columns: TypeAlias = Mapping[str, str | Sequence[str] | None]
OURS = ("post_id", "parent_id", "author_id", "user_id", "time", "text")
TITLE_LINES = 100
GAPS = ("", "NA", "N/A", "NaN", "nan", "NaT", "None", "null", "NULL")  # for no parent, or no time
NO_COUNTS = " Each response needs its user's id: with counts, new users cannot be told from old."
TIMES = ("time", "created_at", "created_utc", "creation_date", "timestamp", "datetime", "date")
TOPIC = re.compile(r"topic_(?!(id|name|label|title|category|number|no|index)$)")
GUESSES = {  # only ever suggested in a message
    "post_id": r"(tweet|status|message|comment)?_?id(_str)?",
    **dict.fromkeys(["author_id", "user_id"], r"(author|user|account|owner)_?(id|name|acct)?"),
    "parent_id": r"(?!.*(user|account|author)).*(parent|repl|retweet|reblog|quote).*id(_str)?",
    "text": r"content|body|title|selftext|message|tweet|full_text",
}
KNOWN = {name.replace("_", ""): name for name in (*OURS, *TIMES)}


def plain(column: object) -> str:
    """A column's name without its case and spacing: "Post ID" and "postId" are post_id."""
    name = re.sub(r"[\W_]+", "_", str(column).casefold()).strip("_")
    return KNOWN.get(name.replace("_", ""), re.sub(r"^topic(?=\d)", "topic_", name))


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


class Wanted:
    """The columns to read from one table. Once its header is found, also where they are."""

    def __init__(self, table: str, needed: list[str], columns: Columns) -> None:
        if not isinstance(columns, Mapping) or set(columns) - set(OURS):
            raise ValueError(f"columns must map some of {OURS} to your names, not {columns!r:.200}")
        self.table, self.needed, self.columns = table, needed, columns
        self.given = {n: [v] if isinstance(v, str) else list(v or ()) for n, v in columns.items()}
        self.known = {*KNOWN.values(), *(plain(n) for names in self.given.values() for n in names)}

    def likeness(self, row: Sequence[Any]) -> tuple[int, bool]:
        """How much a row looks like the header: its known names, and whether it has two cells."""
        return len(self.known & set(map(plain, row))), sum(map(bool, row)) > 1

    def find_header(self, top: Sequence[Sequence[Any]]) -> int:
        """Place the columns by the likeliest of a table's first rows, and return its number."""
        above = top.index(max(top, key=self.likeness))
        if count := sum(self.likeness(row)[1] for row in top[:above]):
            message = f"Left out the rows above the header of {self.table}, {count} in all"
            warnings.warn(message, stacklevel=2)
        self.header, needed = list(map(tidy, top[above])), self.needed
        plains = list(map(plain, self.header))
        if "text" in needed and "text" not in self.given and any(map(TOPIC.match, plains)):
            needed = [*needed[:-1], *sorted(filter(TOPIC.match, plains), key=_natural)]
        names = {"time": [time for time in TIMES if time in plains][:1]} | self.given
        names = {ours: theirs for ours, theirs in names.items() if theirs or ours == "time"}
        found = {n: [i for name in names.get(n, [n]) for i in self._find(name)] for n in needed}
        found["post_id"] = found["post_id"] or self._find("post_id")  # two tables share `columns`
        least = {ours: len(theirs) for ours, theirs in names.items()} | {"post_id": 1}
        if missing := [n for n in needed if len(found[n]) < least.get(n, 1)]:
            raise ValueError(self._advice(missing))
        self.places = {ours: own for ours, own in found.items() if own}
        return above + 1

    def pick(self, cells: Mapping[int, pd.Series]) -> pd.DataFrame:
        """The columns under our names. Of several for one name, a row takes the first it fills."""
        picked = {ours: cells[own[0]] for ours, own in self.places.items()}
        for ours, own in self.places.items():
            for place in own[1:]:
                first = picked[ours].astype(object)
                picked[ours] = first.mask(first.map(tidy).isin(GAPS), cells[place].astype(object))
        return pd.DataFrame(picked, copy=False)

    def _find(self, name: str) -> list[int]:
        exact = [
            i for i, theirs in enumerate(self.header) if theirs == name and not TOPIC.match(name)
        ]
        alike = exact or [i for i, theirs in enumerate(self.header) if plain(theirs) == plain(name)]
        if len(alike) > 1:
            raise ValueError(f"{self.table} has more than one column {name}")
        return alike

    def _advice(self, missing: list[str]) -> str:
        mapping = dict(self.columns)
        for ours in missing:
            likely = [n for n in self.header if re.fullmatch(GUESSES.get(ours, "-"), plain(n))]
            mapping[ours] = likely if ours == "parent_id" and likely[1:] else [*likely, "..."][0]
        sought = (name for ours in missing for name in self.given.get(ours) or [ours])
        lacks = " or ".join(name for name in sought if not self._find(name))
        has = ", ".join(name[:60] for name in self.header[:200] if name) or "none, as it is empty"
        return (
            f"{self.table} has no column {lacks}; its columns are: {has}. Map them as in "
            f"columns={mapping}.{NO_COUNTS if {'parent_id', 'user_id'} & set(missing) else ''}"
        )
