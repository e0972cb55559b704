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

    clocks = times[times.str.fullmatch(r"(?i)\d\d?:[\d:.]+ ?([ap]m)?")]
    if not clocks.empty:
        raise ValueError(f"time {clocks.iloc[0]!r} has no date; {ADVICE}")
    # The parser would take UTC+8 as POSIX does, for 8 hours behind.
    times = times.str.replace(r"(?i)\(?(?:UTC|GMT) ?([+-][\d:]+).*", r" \1", regex=True)

    # Of 01/02/2024 and its like, either number may be the month unless some row rules that out.
    leading = times.str.extract(r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]").astype(float)
    in_doubt = leading["first"].notna()
    orders = []
    if not (leading["first"] > 12).any():
        orders.append(_date_order(times, in_doubt, day_first=False))
    if not (leading["second"] > 12).any():
        orders.append(_date_order(times, in_doubt, day_first=True))
    if not orders or not np.array_equal(orders[0], orders[-1]):
        example = times[in_doubt].iloc[0]
        raise ValueError(f"time {example!r} may have the day or the month first; {ADVICE}")
    return orders[0]


def _date_order(times: pd.Series, in_doubt: pd.Series, day_first: bool) -> Ints:
    """The order of the times, where `day_first` applies only to those `in_doubt`."""
    dates = pd.Series(pd.NaT, times.index, dtype="datetime64[us, UTC]")
    dates[~in_doubt] = _dates(times[~in_doubt], day_first=False)
    dates[in_doubt] = _dates(times[in_doubt], day_first)
    unread = times[dates.isna()]
    if not unread.empty:
        raise ValueError(f"time {unread.iloc[0]!r} is not a date; {ADVICE}")
    return dates.argsort(kind="stable").to_numpy()


def _dates(times: pd.Series, day_first: bool) -> pd.Series:
    dates = pd.to_datetime(times, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return dates.dt.as_unit("us")
