"""Compiles loops with numba, and keeps its cache on disk true to the code.

numba builds the constants and functions that a loop uses into the loop, but looks only at the
loop's own file to see whether a cached copy still holds. So we add those to the cache's key.
"""

import contextlib
import hashlib
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

Function = Callable[..., Any]


def compiler(**options: Any) -> Callable[[Function], Function]:
    """A decorator that compiles a function with these options of numba's."""

    def decorate(function: Function) -> Function:
        loop = njit(error_model="numpy", **options)(function)
        with contextlib.suppress(RuntimeError):  # there is no folder in which to keep a cache
            loop._cache = _Cache(loop)
        return loop

    return decorate


class _Cache(FunctionCache):
    def __init__(self, loop: Any) -> None:
        super().__init__(loop.py_func)
        self._loop = loop

    def _index_key(self, *arguments: Any) -> tuple:
        ingredients = repr(_ingredients(self._loop)).encode()
        return super()._index_key(*arguments), hashlib.sha256(ingredients).hexdigest()


def _ingredients(thing: Any) -> Any:
    """What the compiler reads of a loop, or of something that a loop names."""
    if is_jitted(thing):
        code = thing.py_func.__code__
        used = [thing.py_func.__globals__.get(name) for name in code.co_names]
        for module in [each for each in used if isinstance(each, ModuleType)]:
            used += [vars(module).get(name) for name in code.co_names]
        others = [each for each in used if each is not thing]
        return _ingredients([thing.targetoptions, code, *others])
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_names, _ingredients(thing.co_consts)
    if isinstance(thing, dict):
        return _ingredients(list(thing.items()))
    if isinstance(thing, set | frozenset):
        return sorted(map(repr, thing))
    if isinstance(thing, list | tuple):
        return [_ingredients(part) for part in thing]
    return getattr(thing, "__name__", thing)
