"""The paper's algorithm."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import checks, estimators
from ..arrays import Floats
from ..campaign import Feedback, Setup, View
from ..estimators import Fatigue
from .good_turing import RLFatGTUCB
from .lsvi import SeparateLSVIUCB

COMBINATIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "max": estimators.combined_q,
    "min": np.minimum,
    "lsvi": lambda lsvi, good_turing: lsvi,
    "good-turing": lambda lsvi, good_turing: good_turing,
}


@dataclass
class LSVIGTUCB(SeparateLSVIUCB):
    """LSVI-GT-UCB: the larger of an LSVI score and a Good-Turing score (Eq. 12).

    It takes the settings of `SeparateLSVIUCB` and `RLFatGTUCB`. For ablations, `add_spread=False`
    drops λ from the Good-Turing side, and `combine` may be "min", "lsvi" or "good-turing".
    """

    name = "lsvi-gt-ucb"
    gamma: Fatigue = "1/n"
    add_spread: bool = True
    combine: str = "max"

    def __post_init__(self) -> None:
        super().__post_init__()
        estimators.fatigue_curve(self.gamma, 1)
        checks.one_of("add_spread", self.add_spread, [True, False])
        checks.one_of("combine", self.combine, COMBINATIONS)

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self._good_turing = RLFatGTUCB(self.gamma)
        self._good_turing.start(setup)

    def sides(self, view: View) -> tuple[Floats, Floats]:
        """The LSVI side and the Good-Turing side of Eq. 12, in users."""
        good_turing = self._good_turing.scores(view)
        if self.add_spread:
            good_turing = good_turing + self._good_turing.spread
        return super().scores(view), good_turing

    def scores(self, view: View) -> Floats:
        return COMBINATIONS[self.combine](*self.sides(view))

    def observe(self, view: View, feedback: Feedback) -> None:
        super().observe(view, feedback)
        self._good_turing.observe(view, feedback)

    def end_campaign(self, view: View) -> None:
        super().end_campaign(view)
        self._good_turing.end_campaign(view)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        lsvi, good_turing = self.sides(view)
        side = np.where(self.scores(view) == good_turing, "good_turing", "lsvi")
        return {
            **self._good_turing.explain(view),
            "lsvi": lsvi,
            "good_turing": good_turing,
            "decided_by": np.where(view.total_plays > 0, side, "never_played"),
        }
