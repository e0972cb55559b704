"""The paper's encoding of tweets: the share of their words in each of 24 GloVe clusters."""

import csv
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from ecimp.logs.topics import Topics

from . import DataError

CLUSTERS = 24
LINK = re.compile(r"\bURL\b")  # what the tweets have for a link, where GloVe has <url>
MARKER = "_url_"  # both become this, which survives the cutting into words


def _read(path: Path, **options: object) -> pd.DataFrame:
    layout = {"sep": " ", "header": None, "quoting": csv.QUOTE_NONE, "na_filter": False} | options
    if path.suffix.lower() != ".zip":
        return pd.read_csv(path, **layout)
    with zipfile.ZipFile(path) as archive:
        # Stanford's archive has a file for each dimension, and the paper's 200 is the largest.
        largest = max(archive.infolist(), key=lambda member: member.file_size)
        with archive.open(largest) as file:
            return pd.read_csv(file, **layout)


def _width(path: Path, line: int) -> int:
    """How many cells a line fills."""
    cells = _read(path, skiprows=line, nrows=1).iloc[0]
    return int((cells != "").sum())


def _vectors(path: Path) -> pd.DataFrame:
    """A row for each word, which is its label."""
    first_width = _width(path, line=0)
    width = _width(path, line=1)
    starts_with_counts = first_width == 2 and width > 2  # as gensim's files do
    types = {0: str} | dict.fromkeys(range(1, width), np.float32)
    skipped = 1 if starts_with_counts else 0
    return _read(path, skiprows=skipped, usecols=range(width), dtype=types, index_col=0)


def encode(texts: list[str], path: Path) -> tuple[list[str], list[list[str]]]:
    """The topic columns' names, and their cells for each text.

    The file has a word and its vector on each line, as Stanford and gensim publish it.
    """
    from sklearn.cluster import KMeans

    try:
        table = _vectors(path).rename(index={"<url>": MARKER})
        clusters = KMeans(CLUSTERS, random_state=0, copy_x=False).fit_predict(table.to_numpy())
    except (EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{path.name} is cut off or damaged ({error})") from None
    except ValueError as error:
        raise DataError(
            f"{path.name} is not a file of {CLUSTERS} or more word vectors ({error})"
        ) from None
    weights = np.eye(CLUSTERS)[clusters]  # a word has all its weight in its own cluster
    topics = Topics(list(table.index), weights)
    cells = []
    for text in texts:
        shares = topics.encode(LINK.sub(MARKER, text))
        cells.append([str(share) for share in shares])
    return [f"topic_{i}" for i in range(CLUSTERS)], cells
