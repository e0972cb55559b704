"""Puts posts in order of time, however the times are spelled."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..arrays import Ints


def time_order(times: pd.Series) -> Ints:
    """The positions of the times from first to last. Raises ValueError if that is in doubt."""
    example = times.loc[times.str.len().idxmax()]
    readings = [pd.to_numeric(times.str.replace(",", "."), errors="coerce")]
    if readings[0].isna().any():
        with warnings.catch_warnings(action="ignore"):
            guesses = {guess_datetime_format(example, dayfirst=first) for first in (False, True)}
        # Nobody writes the year and then the day.
        spellings = ["ISO8601", *(g for g in guesses if g and not re.match("%Y.?%d", g))]
        readings += [pd.to_datetime(times, format=s, errors="coerce", utc=True) for s in spellings]
    complete = [reading for reading in readings if reading.notna().all()]
    if not complete:
        bad = times[min(readings, key=lambda reading: reading.isna().sum()).isna()].iloc[0]
        raise ValueError(
            f"time {bad!r} cannot be read like the others; write it as 2024-01-31 09:00"
        )
    first, *others = (reading.argsort(kind="stable").to_numpy() for reading in complete)
    if any(not np.array_equal(first, other) for other in others):
        raise ValueError(f"time {example!r} may have the day or the month first; write 2024-01-31")
    return first
