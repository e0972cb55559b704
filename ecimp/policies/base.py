"""What every policy is."""

import dataclasses
import inspect
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np

from ..arrays import Floats
from ..campaign import Feedback, Setup, View

Grid = dict[str, Iterable[Any]]


class Policy:
    """Scores influencers. A subclass needs only `scores`; the other methods are optional hooks.

    A policy plays many independent runs at once, along the first axis of every array. Each batch
    of runs gets its own copy of the object that you pass in.

    Examples
    --------
    >>> class LeastPlayed(ecimp.Policy):
    ...     def scores(self, view):
    ...         return -view.total_plays
    >>> ecimp.run(ecimp.load_world("example"), LeastPlayed(), runs=2).policies
    ['LeastPlayed']
    """

    name = "Policy"
    """The policy's name in tables and figures. A subclass goes by its own, unless it sets this."""
    grid: ClassVar[Grid] = {}
    """The values that an `Experiment` tries, by setting. A subclass's adds to its parent's."""
    joint: ClassVar[bool] = False
    """If true, `scores` is asked again after each pick of a round, with `view.picked` filled."""
    setup: Setup
    """The sizes of the experiment, set before `start`."""
    _call: tuple[tuple, dict[str, Any]]

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        if (arguments or keywords) and cls.__init__ is object.__init__:
            raise TypeError(f"{cls.__name__}() takes no arguments")
        _refuse_ignored_defaults(cls)
        policy = super().__new__(cls)
        policy._call = (arguments, keywords)  # so that tuning knows what was typed
        return policy

    def scores(self, view: View) -> Floats:
        """A (runs, influencers) array; the highest are played, with ties broken at random.

        This may be called more than once in a round, so learn in `observe`, and change nothing
        here. The last call before `observe` is always for the context that was played.
        """
        raise NotImplementedError(f"{self.name} must define scores(self, view)")

    def start(self, setup: Setup) -> None:
        """Called once, before the first campaign."""

    def observe(self, view: View, feedback: Feedback) -> None:
        """Called after each round, with the view from which it was chosen."""

    def end_campaign(self, view: View) -> None:
        """Called after each campaign, with its final state and a context of zeros."""

    def explain(self, view: View) -> dict[str, np.ndarray]:
        """Named (runs, influencers) arrays that show where the scores come from."""
        return {}

    def bytes_per_run(self, setup: Setup) -> int:
        """What one run keeps under this `setup`, if it is much. Batches are then made smaller."""
        return 0

    def settings(self) -> dict[str, Any]:
        """The fields of a policy that is a dataclass, where they differ from their defaults."""
        if not dataclasses.is_dataclass(self):
            return {}
        values = {f: getattr(self, f.name) for f in dataclasses.fields(self) if f.init}
        return {f.name: v for f, v in values.items() if not np.array_equal(v, f.default)}


def _refuse_ignored_defaults(kind: type) -> None:
    """A dataclass's constructor overwrites what a plain subclass sets in its body."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    for field in fields:
        in_body = getattr(kind, field.name, field.default)
        if field.default is dataclasses.MISSING or inspect.ismemberdescriptor(in_body):
            continue
        if repr(in_body) != repr(field.default):
            raise TypeError(
                f"{kind.__name__} sets {field.name} in its body, which would have no effect. Pass "
                f"it as {kind.__name__}({field.name}=...), or make the class a @dataclass and "
                f"give {field.name} a type"
            )


def untried_first(scores: Floats, view: View, play_all: bool = False) -> Floats:
    """Score ∞ for whoever was never played or, with `play_all`, not yet in this campaign."""
    plays = view.plays if play_all else view.total_plays
    return np.where(plays > 0, scores, np.inf)
