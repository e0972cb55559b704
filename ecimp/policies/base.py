"""What every policy is."""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from ..arrays import Floats
from ..campaign import Feedback, Setup, View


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
    joint: ClassVar[bool] = False
    """If true, `scores` is asked again after each pick of a round, with `view.picked` filled."""
    setup: Setup
    """The sizes of the experiment, set before `start`."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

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


def label(policy: Policy) -> str:
    """The policy's name, followed by any settings that are not the defaults."""
    changed = [f"{key}={getattr(v, '__name__', v)}" for key, v in policy.settings().items()]
    return f"{policy.name} ({', '.join(changed)})" if changed else policy.name


def untried_first(scores: Floats, view: View, play_all: bool = False) -> Floats:
    """Score ∞ for whoever was never played or, with `play_all`, not yet in this campaign."""
    return np.where(view.plays if play_all else view.total_plays, scores, np.inf)
