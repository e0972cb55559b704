"""Opens a file or a DataFrame, and gives the columns that a log needs from it."""

import glob
import gzip
import warnings
import zipfile
import zlib
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import TextIO

import pandas as pd

from . import delimited
from .columns import TITLE_LINES, Wanted

SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", ".xlsx")
LARGEST_FILE = 4 * 10**9
CHUNK = 50  # of DuckDB's vectors, which have 2,048 rows
# A damaged workbook's XML raises a kind of SyntaxError.
DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, SyntaxError)


def find(folder: Path, stem: str) -> Path:
    """The folder's one file for `stem`, in any of the accepted formats."""
    names = {stem + suffix for suffix in SUFFIXES}
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if not found:
        raise FileNotFoundError(f"{folder} has no {stem}.csv (or {', '.join(SUFFIXES[1:])})")
    if len(found) > 1:
        raise ValueError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0]


def load(source: Path | pd.DataFrame, wanted: Wanted, encoding: str) -> pd.DataFrame:
    """The wanted columns under our names, with an index that is called "line" or "row"."""
    if isinstance(source, pd.DataFrame):
        return _frame(source, wanted)
    _check_size(source, source.stat().st_size)
    suffix = source.suffix.lower()
    try:
        if suffix == ".parquet":
            return _frame(_parquet(source), wanted)
        if suffix == ".xlsx":
            return _sheet(source, wanted)
        if suffix == ".gz":
            with gzip.open(source) as packed:
                unpacked_size = packed.seek(LARGEST_FILE + 1)  # it stops at the end of the file
            _check_size(source, unpacked_size)
        with _open_text(source, encoding) as file:
            return delimited.read(file, wanted)
    except DAMAGE as error:
        raise ValueError(f"{source.name} is damaged: {error}") from None
    except UnicodeError:
        line = _first_bad_line(source, encoding)
        raise ValueError(
            f"{source.name} line {line} is not {encoding} text. Save it as 'CSV UTF-8', or name "
            "its encoding, as in encoding='cp1252' or encoding='utf-16'"
        ) from None


def _open_text(path: Path, encoding: str, errors: str = "strict") -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding, errors=errors)
    return path.open(encoding=encoding, errors=errors)


def _first_bad_line(path: Path, encoding: str) -> int:
    with _open_text(path, encoding, errors="replace") as file:
        for number, line in enumerate(file, start=1):
            if "\N{REPLACEMENT CHARACTER}" in line:
                return number
    return 1


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST_FILE:
        raise ValueError(f"{path.name} is over the limit of 4 GB for one file; keep fewer authors")


def _frame(frame: pd.DataFrame, wanted: Wanted) -> pd.DataFrame:
    """The wanted columns of a DataFrame. A named level of its index counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels)
    frame = frame.reset_index(drop=True).rename_axis("row")
    frame = frame.dropna(how="all")
    wanted.find_header([list(frame.columns)])
    return wanted.pick({place: frame.iloc[:, place] for place in wanted.used_places()})


def _parquet(path: Path) -> pd.DataFrame:
    import duckdb

    try:
        with duckdb.connect() as db:
            db.execute("FROM read_parquet(?)", [glob.escape(str(path.resolve()))])
            texts = [name for name, kind, *_ in db.description if kind == "VARCHAR"]
            chunks = [db.fetch_df_chunk(CHUNK)]  # the first has the columns, even with no rows
            seen: dict[str, str] = {}
            while True:
                chunk = db.fetch_df_chunk(CHUNK)
                if chunk.empty:
                    return pd.concat(chunks, ignore_index=True)
                for name in texts:
                    chunk[name] = delimited.shared(chunk[name].tolist(), seen)
                chunks.append(chunk)
    except duckdb.Error as error:
        raise ValueError(f"{path.name} is damaged: {error}") from None


def _sheet(path: Path, wanted: Wanted) -> pd.DataFrame:
    import openpyxl  # pandas would turn a rounded id into a whole number, which hides the damage

    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        tops = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state too few rows
            tops[sheet] = list(islice(sheet.values, TITLE_LINES)) or [()]
        sheet = max(tops, key=lambda each: wanted.best_likeness(tops[each]))
        rows = list(sheet.values)
    if len(tops) > 1:
        warnings.warn(f"{path.name}: only the sheet {sheet.title!r} is read", stacklevel=2)
    header_row = wanted.find_header(tops[sheet])
    columns = dict(enumerate(zip_longest(*rows)))
    index = pd.RangeIndex(1, len(rows) + 1, name="row")
    frame = pd.DataFrame(columns, index, dtype=object)
    return wanted.pick(frame.iloc[header_row:].dropna(how="all"))
