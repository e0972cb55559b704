"""Brings a user's file or DataFrame into DuckDB, with its columns under plain names."""

import csv
import gzip
import itertools
import re
import shutil
import zlib
from pathlib import Path

import duckdb
import pandas as pd

SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet")
LARGEST_FILE = 4 * 10**9
TITLE_LINES = 100
KNOWN = {"postid": "post_id", "authorid": "author_id", "userid": "user_id"}


class LogError(ValueError):
    """A log that cannot be read as it is. The message names the file and the cause."""


def find(folder: Path, stem: str) -> Path:
    """The folder's one file for `stem`, in any of the accepted formats."""
    names = {stem + suffix for suffix in SUFFIXES}
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if not found:
        raise FileNotFoundError(f"{folder} has no {stem}.csv (or {', '.join(SUFFIXES[1:])})")
    if len(found) > 1:
        raise LogError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0]


def plain(column: object) -> str:
    """A column's name without its case and spacing: "Post ID" is post_id."""
    name = re.sub(r"[\W_]+", "_", str(column).casefold()).strip("_")
    return KNOWN.get(name.replace("_", ""), re.sub(r"^topic(?=\d)", "topic_", name))


def load(
    db: duckdb.DuckDBPyConnection, table: str, source: Path | pd.DataFrame, scratch: Path
) -> list[str]:
    """Make the view `table`, with columns c0, c1, ..., and return their plain names."""
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index() if source.index.name is not None else source
        header, rows = (
            list(frame.columns),
            db.from_df(frame.set_axis(_numbered(frame.shape[1]), axis=1)),
        )
    else:
        _check_size(source, source.stat().st_size)
        # DuckDB reads * and [ in a path as patterns, so it is given a copy with a tame name.
        copy = scratch / table
        if source.suffix.lower() == ".parquet":
            rows = db.read_parquet(str(shutil.copyfile(source, copy)))
            header = rows.columns
        else:
            header, separator, skipped = _copy_text(source, copy)
            rows = db.read_csv(
                str(copy),
                columns=dict.fromkeys(_numbered(len(header)), "VARCHAR"),
                sep=separator,
                skiprows=skipped,
                quotechar='"',
                escapechar='"',
                header=False,
                auto_detect=False,
                null_padding=True,
                parallel=False,
            )
    rows.create_view(f"{table}_source")
    names = ", ".join(_numbered(len(header)))
    db.execute(f"CREATE VIEW {table} ({names}) AS FROM {table}_source")
    return [plain(column) for column in header]


def _numbered(count: int) -> list[str]:
    return [f"c{i}" for i in range(count)]


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST_FILE:
        raise LogError(
            f"{path.name} is over the limit of {LARGEST_FILE / 1e9:g} GB for one file; "
            "keep only the authors whom you might choose"
        )


def _copy_text(path: Path, copy: Path) -> tuple[list[str], str, int]:
    """Copy a text file with uniform line ends; return its header, separator and lines to skip.

    The header is found by its id columns. DuckDB's sniffer takes a title that a spreadsheet has
    padded with separators for the header, and may pass over rows without saying so.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as text, copy.open("wb") as out:
            top = list(itertools.islice(text, TITLE_LINES))
            header, separator, number = _header(path, top)
            out.write(("-\n" * number + "".join(top[number:])).encode())
            while block := text.read(1 << 22):
                out.write(block.encode())
                _check_size(path, out.tell())
    except UnicodeDecodeError as error:
        sample = error.object[max(error.start - 20, 0) : error.end + 10]
        raise LogError(
            f"{path.name} is not UTF-8 text, near {sample!r}; save it as 'CSV UTF-8'"
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error, csv.Error) as error:
        raise LogError(f"{path.name} is damaged: {error}") from None
    return header, separator, number


def _header(path: Path, lines: list[str]) -> tuple[list[str], str, int]:
    best: tuple[int, list[str], str, int] = (0, [], "", 0)
    for (number, line), separator in itertools.product(enumerate(lines, start=1), ",;\t|"):
        cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
        ids = len(set(KNOWN.values()) & set(map(plain, cells)))
        best = max(best, (ids, cells, separator, number), key=lambda found: found[0])
        if ids > 1:
            break
    if not best[0]:
        first = next((f"it starts {line.strip()[:80]!r}" for line in lines if line.strip()), None)
        raise LogError(f"{path.name} has no header with a post_id column; {first or 'it is empty'}")
    return best[1:]
