"""Checks on arguments. Each error names the argument and what it accepts."""

import inspect
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

LARGEST_ENTRY = 1e15  # squares of this still fit in 32-bit floats


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Let any error say whose code it came from."""
    try:
        yield
    except Exception as error:
        error.add_note(f"This happened in {culprit}.")
        raise


def whole(name: str, value: Any, low: int = 1, high: int | None = None) -> int:
    """The value as an int between `low` and `high`."""
    span = f"of at least {low}" if high is None else f"from {low} to {high}"
    message = f"{name} must be a whole number {span}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(message)
    if int(value) < low or (high is not None and int(value) > high):
        raise ValueError(message)
    return int(value)


def number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, strict: bool = False
) -> float:
    """The value as a finite float between `low` and `high`; `strict` excludes both ends."""
    span = f"above {low}" if strict else f"of at least {low}"
    if high < math.inf:
        span += f" and {'below' if strict else 'at most'} {high}"
    message = f"{name} must be a number {span}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(message)
    found = float(value)
    in_range = low < found < high if strict else low <= found <= high
    if not (math.isfinite(found) and in_range):
        raise ValueError(message)
    return found


def one_of(name: str, value: Any, known: Collection[Any]) -> None:
    """Refuse a value that is not among the known ones."""
    if value not in list(known):
        choices = ", ".join(map(repr, known))
        raise ValueError(f"{name} must be one of {choices}, not {value!r}")


def switches(owner: object, *names: str) -> None:
    """Refuse settings that are neither True nor False."""
    for name in names:
        one_of(name, getattr(owner, name), [True, False])


def settings(owner: str, maker: Callable[..., Any], given: Mapping[str, Any]) -> None:
    """Refuse keyword arguments that `maker` does not take."""
    parameters = inspect.signature(maker).parameters.values()
    known = [p.name for p in parameters if p.default is not p.empty]
    for name in given:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise TypeError(f"{owner} has no setting {name!r}; its settings are: {takes}")


def within_limit(what: str, size: int, limit: int) -> None:
    """Refuse work past a stated limit, before any of it is done."""
    if size > limit:
        raise ValueError(f"{what} is {size:,}, which is over the limit of {limit:,}")


def names(name: str, values: Any) -> list[str]:
    """A list of at least one id, as text, with no repeats."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list of ids, such as ['a', 'b'], not {values!r:.80}")
    found = list(map(str, values))
    if not found or len(set(found)) < len(found):
        raise ValueError(f"{name} must hold at least one name, and none twice, not {found!r:.80}")
    return found
