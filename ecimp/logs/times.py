"""Puts posts in order of time, however the times are spelled."""

import numpy as np
import pandas as pd

from ..arrays import Ints

ADVICE = "write it as 2024-01-31 09:00, or name another column, or None, in columns={'time': ...}"


def time_order(times: pd.Series) -> Ints:
    """The positions of the times from first to last. Raises ValueError if that is in doubt."""
    numbers = pd.to_numeric(times.str.replace(",", "."), errors="coerce")
    if numbers.notna().all():
        return numbers.argsort(kind="stable").to_numpy()

    if (clocks := times[times.str.fullmatch(r"(?i)\d\d?:[\d:.]+ ?([ap]m)?")]).size:
        raise ValueError(f"time {clocks.iloc[0]!r} has no date; {ADVICE}")
    # The parser would take UTC+8 as POSIX does, for 8 hours behind.
    times = times.str.replace(r"(?i)\(?(?:UTC|GMT) ?([+-][\d:]+).*", r" \1", regex=True)

    # Of 01/02/2024 and its like, either number may be the day unless some row rules that out.
    parts = times.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float)
    may_be_month = parts.fillna(0).le(12).all()
    orders = []
    for day_first in (False, True):
        if may_be_month[int(day_first)]:
            dates = pd.Series(pd.NaT, times.index, "datetime64[us, UTC]")
            for in_doubt, own in times.groupby(parts[0].notna()):
                options = {"dayfirst": day_first and in_doubt, "errors": "coerce", "utc": True}
                dates[own.index] = pd.to_datetime(own, format="mixed", **options).dt.as_unit("us")
            if dates.isna().any():
                bad = times[dates.isna()].iloc[0]
                raise ValueError(f"time {bad!r} is not a date; {ADVICE}")
            orders.append(dates.argsort(kind="stable").to_numpy())
    if not orders or not np.array_equal(orders[0], orders[-1]):
        example = times[parts[0].notna()].iloc[0]
        raise ValueError(f"time {example!r} may have the day or the month first; {ADVICE}")
    return orders[0]
