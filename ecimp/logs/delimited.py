"""Reads CSV and its kin strictly, so that no quote or line break can swallow a row.

The standard library's reader says where a row starts and fails on an open quote. Faster ones
may drop the rest of the file, or pad a short row, without a word.
"""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd

from .columns import TITLE_LINES, Wanted

SEPARATORS = ",;\t|"
LARGEST_CELL = 2 * 10**6
BATCH = 500  # rows, which are turned into arrays together


def read(file: Iterator[str], wanted: Wanted) -> pd.DataFrame:
    """The wanted columns of a text file, indexed by the line on which each row starts."""
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_CELL))
    top = [line.lstrip("\ufeff") for line in islice(file, TITLE_LINES)] or [""]
    if "\0" in top[0]:
        raise UnicodeError  # UTF-16 with no byte-order mark passes for UTF-8
    separator = max(SEPARATORS, key=lambda each: wanted.best_likeness(_split(top, each)))
    header_line = wanted.find_header(_split(top, separator))

    body = _unpadded(chain(top[header_line:], file), separator)
    lines = array("q")  # a list would take five times the memory
    rows = _whole_rows(body, separator, header_line, wanted, lines)
    columns = _columns(rows, wanted)
    index = pd.Index(np.asarray(lines), name="line")
    cells = {}
    for place, column in columns.items():
        cells[place] = pd.Series(column, index, dtype=column.dtype, copy=False)
    return wanted.pick(cells)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """Each line's cells. Lines are split singly, as a title may open a quote and not close it."""
    rows = []
    for line in lines:
        reader = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
        rows.append(next(reader))
    return rows


def _unpadded(lines: Iterable[str], separator: str) -> Iterator[str]:
    """The lines without spaces after a closing quote, which the strict reader would refuse."""
    padded_quote = re.compile(rf'(?<!")" +(?=[{separator}]|$)')
    for line in lines:
        yield padded_quote.sub('"', line) if '" ' in line else line


def _columns(rows: Iterator[list[str]], wanted: Wanted) -> dict[int, np.ndarray]:
    """The wanted columns, by their place in the header."""
    topics = {places[0] for ours, places in wanted.places.items() if ours.startswith("topic_")}
    parts = {place: [np.empty(0)] for place in wanted.used_places()}
    seen: dict[str, str] = {}
    while batch := list(islice(rows, BATCH)):
        for place in parts:
            cells = [row[place] for row in batch]
            parts[place].append(_floats(cells) if place in topics else shared(cells, seen))
    # Each column's parts are let go as soon as they are joined.
    return {place: np.concatenate(parts.pop(place)) for place in list(parts)}


def shared(cells: list[str], seen: dict[str, str]) -> np.ndarray:
    """Equal cells become one string, so that a row of a large log costs only its pointers."""
    return np.fromiter(map(seen.setdefault, cells, cells), object, len(cells))


def _floats(cells: list[str]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:  # decimal commas or a fault, which take the whole column to judge
        return np.array(cells, object)


def _whole_rows(
    body: Iterable[str], separator: str, header_line: int, wanted: Wanted, lines: array
) -> Iterator[list[str]]:
    """Each row that is not blank. The line on which it starts is added to `lines`."""
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    width = len(wanted.header)
    first_line = header_line + 1
    try:
        for row in reader:
            last_line = header_line + reader.line_num
            is_ordinary = len(row) == width and last_line == first_line and row[0] != ""
            if is_ordinary:  # as nearly all are, so they skip the slower checks
                lines.append(first_line)
                yield row
            elif not _is_blank(row):
                _check_width(row, wanted)
                _check_for_swallowed_rows(row, separator, wanted)
                lines.append(first_line)
                yield row
            first_line = last_line + 1
    except csv.Error as error:
        raise ValueError(
            f"{wanted.table} line {first_line} has a stray quote, separator or line break "
            f"({error}). "
            'A cell with any of these must be in quotes, with its own doubled: "55"" screen, new"'
        ) from None


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _check_width(row: list[str], wanted: Wanted) -> None:
    """Refuse a row that stops too soon, or has something beyond the header's last cell."""
    width = len(wanted.header)
    if "author_id" in wanted.places:
        # Part of a broken post could pass for a post, so posts may not leave out even unused cells.
        last_needed = max(place for place, name in enumerate(wanted.header) if name)
    else:
        last_needed = max(wanted.used_places())
    if len(row) <= last_needed or not _is_blank(row[width:]):
        raise csv.Error(f"the header has {width} cells, but {row!r:.80} has {len(row)}")


def _check_for_swallowed_rows(row: list[str], separator: str, wanted: Wanted) -> None:
    """Refuse a row of several lines if one of the later lines looks like a row itself."""
    id_place = wanted.places["post_id"][0]
    later_lines = separator.join(row).split("\n")[1:]
    for line in later_lines:
        cells = line.split(separator)
        if len(cells) >= len(wanted.header) and _alike(cells[id_place], row[id_place]):
            raise csv.Error(f"a quote that opens there takes in the row {line[:80]!r}")


def _alike(one: str, other: str) -> bool:
    """Whether two ids could be of one series: they differ in digits, or are codes of a length."""
    if one and re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other):
        return True
    is_code = re.fullmatch(r"[\w-]{4,}", one) is not None
    return is_code and len(one) == len(other) and one.isalpha() == other.isalpha()
