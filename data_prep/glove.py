"""The paper's encoding of tweets: the share of their words in each of 24 GloVe clusters."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from ecimp.logs.topics import Topics

from . import DataError

CLUSTERS = 24


def encode(texts: list[str], path: Path) -> tuple[list[str], list[list[str]]]:
    """The topic columns' names, and their cells for each text.

    The file has a word and its vector on each line, as Stanford and gensim publish it.
    """
    from sklearn.cluster import KMeans

    layout = {"sep": " ", "header": None, "quoting": csv.QUOTE_NONE, "na_filter": False}
    try:
        width = pd.read_csv(path, skiprows=1, nrows=1, **layout).shape[1]
        counts_line = pd.read_csv(path, nrows=1, **layout).shape[1] == 2 < width  # gensim's
        types = {0: str} | dict.fromkeys(range(1, width), np.float32)
        table = pd.read_csv(path, skiprows=int(counts_line), dtype=types, index_col=0, **layout)
        clusters = KMeans(CLUSTERS, random_state=0, copy_x=False).fit_predict(table.to_numpy())
    except ValueError as error:
        raise DataError(
            f"{path.name} is not a file of {CLUSTERS} or more word vectors ({error})"
        ) from None
    topics = Topics(list(table.index), np.eye(CLUSTERS)[clusters])
    cells = [[str(share) for share in topics.encode(text)] for text in texts]
    return [f"topic_{i}" for i in range(CLUSTERS)], cells
