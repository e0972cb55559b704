"""Reads CSV and its kin strictly, so that no quote or line break can swallow a row.

The standard library's reader says where a row starts and fails on an open quote. Faster ones
may drop the rest of the file, or pad a short row, without a word.
"""

import csv
import re
from array import array
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from .columns import TITLE_LINES, Wanted

LARGEST_CELL, BATCH = 2 * 10**6, 500
split = partial(csv.reader, skipinitialspace=True)


def read(file: Iterator[str], wanted: Wanted) -> pd.DataFrame:
    """The wanted columns of a text file, indexed by the line on which each row starts."""
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_CELL))
    top = [line.lstrip("\ufeff") for line in islice(file, TITLE_LINES)] or [""]
    if "\0" in top[0]:
        raise UnicodeError  # UTF-16 with no byte-order mark passes for UTF-8
    splits = {s: [next(split([line[:100_000]], delimiter=s)) for line in top] for s in ",;\t|"}
    separator = max(splits, key=lambda s: max(map(wanted.likeness, splits[s])))
    above, lines = wanted.find_header(splits[separator]), array("q")
    padded = re.compile(rf'(?<!")" +(?=[{separator}]|$)')  # spaces after a quote are no fault
    body = (padded.sub('"', line) if '" ' in line else line for line in chain(top[above:], file))
    reader = split(body, delimiter=separator, strict=True)
    rows = _whole_rows(reader, above, wanted, lines)

    topics = {own[0] for ours, own in wanted.places.items() if ours.startswith("topic_")}
    parts = {place: [np.empty(0)] for place in chain(*wanted.places.values())}
    seen: dict[str, str] = {}
    while batch := list(islice(rows, BATCH)):
        for place, part in parts.items():
            cells = [row[place] for row in batch]
            part.append(_floats(cells) if place in topics else shared(cells, seen))
    index = pd.Index(np.asarray(lines), name="line")
    columns = {place: np.concatenate(parts.pop(place)) for place in list(parts)}
    return wanted.pick({p: pd.Series(c, index, c.dtype, copy=False) for p, c in columns.items()})


def shared(cells: list[str], seen: dict[str, str]) -> np.ndarray:
    """Equal cells become one string, so that a row of a large log costs only its pointers."""
    return np.fromiter(map(seen.setdefault, cells, cells), object, len(cells))


def _floats(cells: list[str]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:  # decimal commas or a fault, which take the whole column to judge
        return np.array(cells, object)


def _whole_rows(reader: Any, above: int, wanted: Wanted, lines: array) -> Iterator[list[str]]:
    """Each row that is not blank. Its line is added to `lines`."""
    width, end = len(wanted.header), above
    try:
        for row in reader:
            start, last = end + 1, above + reader.line_num
            is_plain = len(row) == width and last == start and row[0]
            if is_plain or _is_row(row, reader.dialect.delimiter, wanted):
                lines.append(start)
                yield row
            end = last
    except csv.Error as error:
        raise ValueError(
            f"{wanted.table} line {end + 1} has a stray quote, separator or line break ({error}). "
            'A cell with any of these must be in quotes, with its own doubled: "55"" screen, new"'
        ) from None


def _is_row(row: list[str], separator: str, wanted: Wanted) -> bool:
    """False for a blank row. Raises for one that is broken, or holds other rows in a cell."""
    if not "".join(row).strip():
        return False
    width, post = len(wanted.header), wanted.places["post_id"][0]
    # Part of a broken post could pass for a post, so posts may not leave out even unused cells.
    last = max(chain(*wanted.places.values()))
    if "author_id" in wanted.places:
        last = max(place for place, name in enumerate(wanted.header) if name)
    if len(row) <= last or "".join(row[width:]).strip():
        raise csv.Error(f"the header has {width} cells, but {row!r:.80} has {len(row)}")
    for line in separator.join(row).split("\n")[1:]:
        cells = line.split(separator)
        if len(cells) >= width and _alike(cells[post], row[post]):
            raise csv.Error(f"a quote that opens there takes in the row {line[:80]!r}")
    return True


def _alike(one: str, other: str) -> bool:
    """Whether two ids could be of one series: they differ in digits, or are codes of a length."""
    is_code = re.fullmatch(r"[\w-]{4,}", one) and one.isalpha() == other.isalpha()
    same_shape = re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other) != ""
    return same_shape or bool(is_code and len(one) == len(other))
