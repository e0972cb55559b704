"""Reads a table's topic columns as numbers, with points or commas for their decimals."""

import numpy as np
import pandas as pd

from .faults import refuse
from .ids import tidy

THOUSANDS = r"-?[1-9]\d?\d?[.,]\d\d\d"  # such as 1,200


def as_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """The columns as finite floats. Raises for a cell that is no number, or is in doubt."""
    texts = {}
    for name in cells.select_dtypes(exclude=["number", bool]):
        texts[name] = cells[name].map(tidy)
    _refuse_doubtful_commas(list(texts.values()))

    numbers = cells.copy()
    for name, column in texts.items():
        numbers[name] = column.map(_number)
    numbers = numbers.astype(float)
    cause = "must be a number. If it is no topic, choose the text with columns={'text': ...}"
    for name in numbers:
        refuse(cells[name], ~np.isfinite(numbers[name]), cause)
    return numbers


def _refuse_doubtful_commas(columns: list[pd.Series]) -> None:
    """A comma is a decimal mark only if some cell shows that it is, and its column has no point."""
    with_comma = []
    for column in columns:
        with_comma += [cell for cell in column if "," in cell]
    if not with_comma:
        return
    all_may_be_thousands = pd.Series(with_comma).str.fullmatch(THOUSANDS).all()
    cause = "is in doubt: the commas may mark decimals or thousands. Write 1200 or 1.2"
    for column in columns:
        has_point = column.str.contains(".", regex=False).any()
        if all_may_be_thousands or has_point:
            refuse(column, column.str.fullmatch(THOUSANDS), cause)


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan
