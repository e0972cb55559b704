"""Copies of a reader's world or policy that share nothing with the original."""

import copy
from typing import TypeVar

import numpy as np

Thing = TypeVar("Thing")


def private_copy(thing: Thing) -> Thing:
    """A deep copy, also of the lists and arrays in its class's body, which instances share."""
    other = copy.deepcopy(thing)
    for name in dir(type(thing)):
        value = getattr(type(thing), name, None)
        is_state = isinstance(value, list | dict | set | np.ndarray) and not name.startswith("__")
        if is_state and name not in vars(other):
            vars(other)[name] = copy.deepcopy(value)
    return other
