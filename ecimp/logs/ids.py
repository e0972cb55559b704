"""The one rule for ids, whether they come from a log or from a caller."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

SPACES = "\0\t\n\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
SPACES += "".join(map(chr, range(0x2000, 0x200B)))
NOBODY = {"[deleted]", "[removed]", "[unknown]", "deleted user", "deleted account", "#n/a", "<na>"}
WHOLE, ROUNDED = re.compile(r"^(-?\d+)\.0+$"), re.compile(r"\d([.,]\d+)?[eE]\+\d+")
KEPT_DIGITS = 15  # a spreadsheet turns the rest of a number into zeros
ENOUGH_ZEROS = 6  # so many are not there by chance
RESCUE = "so different ids may have merged; keep them as text (in pandas, dtype=str)"


def tidy(cell: Any) -> str:
    """A cell as text, trimmed and in Unicode's composed form. A missing one is empty."""
    return "" if pd.isna(cell) is True else unicodedata.normalize("NFC", str(cell).strip(SPACES))


def _tidy_id(value: Any, name: str) -> str:
    if type(value) in (int, np.int64):
        return str(value)
    text, rounded = tidy(value).strip("\u200b"), False  # a zero-width space
    if isinstance(value, float | np.floating) and value.is_integer():
        # Past 2^53, or 2^24 in 32 bits, a float cannot tell a number from its neighbour.
        text, rounded = str(int(value)), bool(np.spacing(np.abs(value)) > 1)
    elif text and (type(value) is bool or not isinstance(value, str | Integral | Decimal | UUID)):
        raise TypeError(f"{name} must hold text or whole numbers, not {value!r:.60}")
    if rounded or ROUNDED.fullmatch(text):
        raise ValueError(f"{name} holds {text!r}, which a spreadsheet or a float rounded, {RESCUE}")
    return "" if text.casefold() in NOBODY else WHOLE.sub(r"\1", text)


def tidy_ids(values: Iterable[Any], name: str = "ids") -> list[str]:
    """Each id as the text by which a log knows it.

    Parameters
    ----------
    values : iterable
        Text or whole numbers. Ids that a float or a spreadsheet has rounded are refused.
    name : str
        What to call them in an error.

    Returns
    -------
    list of str
        One for each value. It is empty where the value is missing, or stands for nobody.

    Examples
    --------
    >>> from ecimp.logs.ids import tidy_ids
    >>> tidy_ids([" u1", 7, 7.0, "007", "[deleted]", None])
    ['u1', '7', '7', '007', '', '']
    """
    ids = [
        v if type(v) is str and v.isascii() and v.isalnum() else _tidy_id(v, name)
        for v in getattr(values, "array", values)  # a Series would widen its 32-bit floats
    ]
    long = {text for text in ids if len(text) > KEPT_DIGITS and text.isdigit()}
    cut = [text for text in long if not text[KEPT_DIGITS:].strip("0")]
    if len(cut) > len(long) / 2 and sum(len(text) - KEPT_DIGITS for text in cut) >= ENOUGH_ZEROS:
        raise ValueError(f"{name} holds {min(cut)!r}, cut to 15 digits by a spreadsheet, {RESCUE}")
    return ids
