"""The kinds of array that the package passes around, and how loops over them are compiled."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .compiling import compiler

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = TypeVar("Array", bound=np.ndarray)

TIE = 1e-9  # numbers this close, relatively, differ by rounding alone


def frozen(array: Array) -> Array:
    """A read-only view of the array."""
    view = array.view()
    view.setflags(write=False)
    return view


def offsets_of(sizes: ArrayLike) -> Ints:
    """Where each of some lists starts once they are laid end to end, and where the last stops."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def all_below(numbers: np.ndarray, limit: int) -> bool:
    """Whether an array holds only whole numbers from 0 to below the limit."""
    if numbers.dtype.kind not in "iu":
        return False
    return not numbers.size or bool(numbers.min() >= 0 and numbers.max() < limit)


def with_room(array: np.ndarray, rows: int) -> np.ndarray:
    """A copy with room for `rows` more rows, whose content is arbitrary."""
    spare = np.empty((rows, *array.shape[1:]), array.dtype)
    return np.concatenate([array, spare])


compiled = compiler(boundscheck=True)
# Checks on each index rule out vector instructions, so these two kinds check sizes on entry.
dense = compiler()
vectorised = compiler(fastmath={"reassoc", "contract", "nsz"})  # may also reorder its sums
