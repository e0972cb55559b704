"""Names for the kinds of array that the package passes around."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = TypeVar("Array", bound=np.ndarray)


def frozen(array: Array) -> Array:
    """A read-only view of the array."""
    view = array.view()
    view.setflags(write=False)
    return view


def offsets_of(sizes: ArrayLike) -> Ints:
    """Where each of some lists starts once they are laid end to end, and where the last stops."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
