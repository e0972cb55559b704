"""The paper's algorithm."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import checks, estimators
from ..arrays import Floats
from ..campaign import Feedback, Setup, View
from ..estimators import Fatigue
from .base import Policy, untried_first
from .good_turing import RLFatGTUCB
from .lsvi import FeatureMap, SeparateLSVIUCB, state_features

COMBINATIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "max": estimators.combined_q,
    "min": np.minimum,
    "lsvi": lambda lsvi, good_turing: lsvi,
    "good-turing": lambda lsvi, good_turing: good_turing,
}


@dataclass
class LSVIGTUCB(Policy):
    """LSVI-GT-UCB: Q̂ = max(Q̂ of LSVI, Q̂ of Good-Turing + λ̂ + average β), which is Eq. 12.

    Parameters
    ----------
    c, eta, delta, features, cap, play_all
        As for `SeparateLSVIUCB`, which is one side.
    gamma, whole_spreads, own_hapaxes
        As for `RLFatGTUCB`, which is the other.
    add_spread
        If false, λ̂ is left out of the Good-Turing side.
    combine
        "max" as in the paper; or "min", "lsvi" or "good-turing", for ablations.
    theorem_bonus
        β has Theorem 4.1's log(4/δ). If false, it has Eq. 9's log 4h.
    """

    name = "lsvi-gt-ucb"
    c: float = 0.0005
    eta: float = 1.0
    delta: float = 0.01
    features: FeatureMap = state_features
    gamma: Fatigue = "1/n"
    add_spread: bool = True
    combine: str = "max"
    theorem_bonus: bool = True
    whole_spreads: bool = False
    own_hapaxes: bool = False
    cap: bool = True
    play_all: bool = False

    def __post_init__(self) -> None:
        lsvi, _ = self._new_sides()
        self.c, self.eta, self.delta = lsvi.c, lsvi.eta, lsvi.delta
        checks.switches(self, "add_spread", "theorem_bonus")
        checks.one_of("combine", self.combine, COMBINATIONS)

    def _new_sides(self) -> tuple[SeparateLSVIUCB, RLFatGTUCB]:
        delta = self.delta if self.theorem_bonus else None
        return (
            SeparateLSVIUCB(self.c, self.eta, self.delta, self.features, self.cap, self.play_all),
            RLFatGTUCB(self.gamma, self.whole_spreads, self.own_hapaxes, delta),
        )

    def start(self, setup: Setup) -> None:
        self.lsvi, self.good_turing = self._new_sides()
        for side in (self.lsvi, self.good_turing):
            side.setup = setup
            side.start(setup)

    def sides(self, view: View) -> tuple[Floats, Floats]:
        """The LSVI side and the Good-Turing side of Eq. 12, in users."""
        q, spread, bonus = self.good_turing.averages(view)
        good_turing = q + spread + bonus if self.add_spread else q + bonus
        return self.lsvi.scores(view), untried_first(good_turing, view, self.play_all)

    def scores(self, view: View) -> Floats:
        return COMBINATIONS[self.combine](*self.sides(view))

    def observe(self, view: View, feedback: Feedback) -> None:
        self.lsvi.observe(view, feedback)
        self.good_turing.observe(view, feedback)

    def end_campaign(self, view: View) -> None:
        self.lsvi.end_campaign(view)
        self.good_turing.end_campaign(view)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        lsvi, good_turing = self.sides(view)
        side = np.where(self.scores(view) == good_turing, "good_turing", "lsvi")
        return {
            **self.good_turing.explain(view),
            **self.lsvi.explain(view),
            "lsvi": lsvi,
            "good_turing": good_turing,
            "decided_by": np.where(np.isfinite(lsvi), side, "never_played"),
        }
