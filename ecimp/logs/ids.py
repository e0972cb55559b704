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
SPACES += "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
NOBODY = {"[deleted]", "[removed]", "[unknown]", "deleted user", "deleted account", "#n/a", "<na>"}
WHOLE = re.compile(r"^(-?\d+)\.0+$")  # such as 7.0
ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")  # such as 1.23E+17
KEPT_DIGITS = 15  # a spreadsheet turns the rest of a number into zeros
ENOUGH_ZEROS = 6  # so many are not there by chance
RESCUE = "so different ids may have merged; keep them as text (in pandas, dtype=str)"


def tidy(cell: Any) -> str:
    """A cell as text, trimmed and in Unicode's composed form. A missing one is empty."""
    if pd.isna(cell) is True:  # of a list, it is an array
        return ""
    return unicodedata.normalize("NFC", str(cell).strip(SPACES))


def _tidy_id(value: Any, name: str) -> str:
    if type(value) in (int, np.int64):
        return str(value)
    if isinstance(value, float | np.floating) and value.is_integer():
        text = str(int(value))
        # Past 2^53, or 2^24 in 32 bits, a float cannot tell a number from its neighbour.
        is_rounded = bool(np.spacing(np.abs(value)) > 1)
    else:
        text = tidy(value).strip("\N{ZERO WIDTH SPACE}")
        can_be_id = isinstance(value, str | Integral | Decimal | UUID) and type(value) is not bool
        if text and not can_be_id:
            raise TypeError(f"{name} must hold text or whole numbers, not {value!r:.60}")
        is_rounded = ROUNDED.fullmatch(text) is not None
    if is_rounded:
        raise ValueError(f"{name} holds {text!r}, which a spreadsheet or a float rounded, {RESCUE}")
    if text.casefold() in NOBODY:
        return ""
    return WHOLE.sub(r"\1", text)


def _refuse_cut_ids(ids: list[str], name: str) -> None:
    """Raise if most long numbers end in the zeros that a spreadsheet leaves."""
    long = {text for text in ids if len(text) > KEPT_DIGITS and text.isdigit()}
    cut = [text for text in long if not text[KEPT_DIGITS:].strip("0")]
    zeros = sum(len(text) - KEPT_DIGITS for text in cut)
    if len(cut) > len(long) / 2 and zeros >= ENOUGH_ZEROS:
        raise ValueError(f"{name} holds {min(cut)!r}, cut to 15 digits by a spreadsheet, {RESCUE}")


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
    if isinstance(values, pd.Series | pd.Index):
        values = values.array  # looping over a Series would widen its 32-bit floats
    ids = []
    for value in values:
        is_tidy = type(value) is str and value.isascii() and value.isalnum()  # as most are
        ids.append(value if is_tidy else _tidy_id(value, name))
    _refuse_cut_ids(ids, name)
    return ids
