"""Finds the columns that a log needs among those that a table has."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from .ids import tidy

Columns: TypeAlias = Mapping[str, str | Sequence[str] | None]
OURS = ("post_id", "parent_id", "author_id", "user_id", "time", "text")
TITLE_LINES = 100  # the header is sought among so many first rows
GAPS = ("", "NA", "N/A", "NaN", "nan", "NaT", "None", "null", "NULL")  # for no parent, or no time
NO_COUNTS = " Each response needs its user's id: with counts, new users cannot be told from old."
TIMES = ("time", "created_at", "created_utc", "creation_date", "timestamp", "datetime", "date")
TOPIC = re.compile(r"topic_(?!(id|name|label|title|category|number|no|index)$)")
PERSON = r"(author|user|account|owner)_?(id|name|acct)?"
GUESSES = {  # only ever suggested in a message
    "post_id": r"(tweet|status|message|comment)?_?id(_str)?",
    "author_id": PERSON,
    "user_id": PERSON,
    "parent_id": r"(?!.*(user|account|author)).*(parent|repl|retweet|reblog|quote).*id(_str)?",
    "text": r"content|body|title|selftext|message|tweet|full_text",
}
KNOWN = {name.replace("_", ""): name for name in OURS + TIMES}


def plain(column: object) -> str:
    """A column's name without its case and spacing: "Post ID" and "postId" are post_id."""
    name = re.sub(r"[\W_]+", "_", str(column).casefold()).strip("_")
    run_together = name.replace("_", "")
    if run_together in KNOWN:
        return KNOWN[run_together]
    return re.sub(r"^topic(?=\d)", "topic_", name)


def _natural(name: str) -> list[str]:
    """A key by which topic_2 sorts before topic_10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


class Likeness(NamedTuple):
    """How much a row looks like the header. The first field decides, and the second breaks ties."""

    known_names: int
    has_several_cells: bool


class Wanted:
    """The columns to read from one table. Once its header is found, also where they are."""

    def __init__(self, table: str, needed: list[str], columns: Columns) -> None:
        if not isinstance(columns, Mapping) or set(columns) - set(OURS):
            raise ValueError(f"columns must map some of {OURS} to your names, not {columns!r:.200}")
        self.table = table
        self.needed = needed
        self.columns = columns
        self.given: dict[str, list[str]] = {}  # `columns`, with a list for each of our names
        self.known = set(KNOWN.values())
        for ours, theirs in columns.items():
            self.given[ours] = [theirs] if isinstance(theirs, str) else list(theirs or ())
            self.known.update(plain(name) for name in self.given[ours])
        self.header: list[str] = []
        self.places: dict[str, list[int]] = {}  # in the header, for each of our names

    def likeness(self, row: Sequence[Any]) -> Likeness:
        """How much a row looks like the header."""
        names = {plain(cell) for cell in row}
        filled = [cell for cell in row if cell]
        return Likeness(known_names=len(names & self.known), has_several_cells=len(filled) > 1)

    def best_likeness(self, rows: Sequence[Sequence[Any]]) -> Likeness:
        """The likeness of the row that looks most like the header."""
        return max(self.likeness(row) for row in rows)

    def find_header(self, top: Sequence[Sequence[Any]]) -> int:
        """Place the columns by the likeliest of the `top` rows, and return its number from 1."""
        likenesses = [self.likeness(row) for row in top]
        position = likenesses.index(max(likenesses))
        lost = [each for each in likenesses[:position] if each.has_several_cells]
        if lost:
            message = f"Left out the rows above the header of {self.table}, {len(lost)} in all"
            warnings.warn(message, stacklevel=2)
        self.header = [tidy(cell) for cell in top[position]]
        self.places = self._place_columns()
        return position + 1

    def used_places(self) -> set[int]:
        """The places in the header of all the columns that are read."""
        return set().union(*self.places.values())

    def pick(self, cells: Mapping[int, pd.Series]) -> pd.DataFrame:
        """The columns under our names. Of several for one name, a row takes the first it fills."""
        picked = {}
        for ours, places in self.places.items():
            column = cells[places[0]]
            for place in places[1:]:
                column = column.astype(object)
                is_gap = column.map(tidy).isin(GAPS)
                column = column.mask(is_gap, cells[place].astype(object))
            picked[ours] = column
        return pd.DataFrame(picked, copy=False)

    def _place_columns(self) -> dict[str, list[int]]:
        places = {}
        missing = []
        for ours in self._needed_here():
            theirs = self._their_names(ours)
            found = []
            for name in theirs:
                found += self._find(name)
            if ours == "post_id":  # two tables share `columns`, so any one of its names will do
                found = found or self._find("post_id")
                is_missing = not found
            else:
                is_missing = len(found) < len(theirs)
            if is_missing:
                missing.append(ours)
            elif found:
                places[ours] = found
        if missing:
            raise ValueError(self._advice(missing))
        return places

    def _needed_here(self) -> list[str]:
        """Topic columns take the place of the text, unless the caller has named the text."""
        topics = [plain(name) for name in self.header if TOPIC.match(plain(name))]
        if topics and "text" in self.needed and "text" not in self.given:
            others = [ours for ours in self.needed if ours != "text"]
            return others + sorted(topics, key=_natural)
        return self.needed

    def _their_names(self, ours: str) -> list[str]:
        """What the table should call one of our columns. Only the time may have no name."""
        if ours != "time":
            return self.given.get(ours) or [ours]
        if "time" in self.given:
            return self.given["time"]
        names = {plain(name) for name in self.header}
        for name in TIMES:
            if name in names:
                return [name]
        return []

    def _find(self, name: str) -> list[int]:
        """The place of a column, in a list that is empty if there is none."""
        places = [i for i, theirs in enumerate(self.header) if theirs == name]
        if not places or TOPIC.match(name):
            places = [i for i, theirs in enumerate(self.header) if plain(theirs) == plain(name)]
        if len(places) > 1:
            raise ValueError(f"{self.table} has more than one column {name}")
        return places

    def _advice(self, missing: list[str]) -> str:
        mapping = dict(self.columns)
        absent = []
        for ours in missing:
            mapping[ours] = self._guess(ours)
            absent += [name for name in self._their_names(ours) if not self._find(name)]
        present = [name[:60] for name in self.header[:200] if name]
        lacks = " or ".join(absent)
        has = ", ".join(present) or "none, as it is empty"
        advice = (
            f"{self.table} has no column {lacks}; its columns are: {has}. Map them as in "
            f"columns={mapping}."
        )
        if "parent_id" in missing or "user_id" in missing:
            advice += NO_COUNTS
        return advice

    def _guess(self, ours: str) -> str | list[str]:
        """What to suggest for one of our columns. An export may have several kinds of parent."""
        likely = []
        if ours in GUESSES:
            likely = [name for name in self.header if re.fullmatch(GUESSES[ours], plain(name))]
        if ours == "parent_id" and len(likely) > 1:
            return likely
        return likely[0] if likely else "..."
