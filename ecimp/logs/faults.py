"""Points at the row of a table that is at fault.

A table's index holds its rows' numbers, and has a name such as "posts.csv line".
"""

import pandas as pd

from .ids import tidy


def first_of(column: pd.Series, chosen: pd.Series) -> str:
    """The first chosen cell and where it is, such as "posts.csv line 6: post_id '7'"."""
    position = int(chosen.argmax())
    where = f"{column.index.name} {column.index[position]}"
    cell = tidy(column.iloc[position])
    return f"{where}: {column.name} {cell!r:.80}"


def refuse(column: pd.Series, is_bad: pd.Series, cause: str) -> None:
    """Raise for the first bad cell of the column, if there is one."""
    if is_bad.any():
        raise ValueError(f"{first_of(column, is_bad)} {cause}")
