"""Opens a file or a DataFrame, and gives the columns that a log needs from it."""

import glob
import gzip
import warnings
import zipfile
import zlib
from contextlib import closing
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from . import delimited
from .columns import TITLE_LINES, Wanted

SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", ".xlsx")
LARGEST_FILE = 4 * 10**9
CHUNK = 50  # of DuckDB's vectors, which have 2,048 rows
DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, SyntaxError)  # of XML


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
        levels = [n for n in source.index.names if n is not None and n not in source.columns]
        frame = (
            source.reset_index(levels).reset_index(drop=True).rename_axis("row").dropna(how="all")
        )
        wanted.find_header([list(frame.columns)])
        return wanted.pick(frame.set_axis(range(frame.shape[1]), axis=1))
    _check_size(source, source.stat().st_size)
    suffix = source.suffix.lower()
    as_text: Any = partial(gzip.open if suffix == ".gz" else open, source, "rt", encoding=encoding)
    try:
        if suffix == ".parquet":
            return load(_parquet(source), wanted, encoding)
        if suffix == ".xlsx":
            return _sheet(source, wanted)
        if suffix == ".gz":
            with gzip.open(source) as packed:
                _check_size(source, packed.seek(LARGEST_FILE + 1))
        with as_text() as file:
            return delimited.read(file, wanted)
    except DAMAGE as error:
        raise ValueError(f"{source.name} is damaged: {error}") from None
    except UnicodeError:
        with as_text(errors="replace") as file:
            line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), 1)
        raise ValueError(
            f"{source.name} line {line} is not {encoding} text. Save it as 'CSV UTF-8', or name "
            "its encoding, as in encoding='cp1252' or encoding='utf-16'"
        ) from None


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST_FILE:
        raise ValueError(f"{path.name} is over the limit of 4 GB for one file; keep fewer authors")


def _parquet(path: Path) -> pd.DataFrame:
    import duckdb

    try:
        with duckdb.connect() as db:
            db.execute("FROM read_parquet(?)", [glob.escape(str(path.resolve()))])
            chunks, seen = [db.fetch_df_chunk(CHUNK)], dict[str, str]()
            while len(chunk := db.fetch_df_chunk(CHUNK)):
                for name in (name for name, kind, *_ in db.description if kind == "VARCHAR"):
                    chunk[name] = delimited.shared(chunk[name].tolist(), seen)
                chunks.append(chunk)
            return pd.concat(chunks, ignore_index=True)
    except duckdb.Error as error:
        raise ValueError(f"{path.name} is damaged: {error}") from None


def _sheet(path: Path, wanted: Wanted) -> pd.DataFrame:
    import openpyxl  # pandas would turn a rounded id into a whole number, which hides the damage

    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state too few rows
        tops = {sheet: [*islice(sheet.values, TITLE_LINES), ()] for sheet in book.worksheets}
        sheet = max(tops, key=lambda sheet: max(map(wanted.likeness, tops[sheet])))
        rows = list(sheet.values)
    if len(tops) > 1:
        warnings.warn(f"{path.name}: only the sheet {sheet.title!r} is read", stacklevel=2)
    above = wanted.find_header(tops[sheet])
    index = pd.RangeIndex(1, len(rows) + 1, name="row")
    frame = pd.DataFrame(dict(enumerate(zip_longest(*rows))), index, dtype=object)
    return wanted.pick(frame.iloc[above:].dropna(how="all"))
