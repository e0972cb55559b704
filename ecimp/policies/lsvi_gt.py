"""The paper's algorithm."""

import weakref
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks, estimators
from ..arrays import Floats
from ..campaign import Feedback, Setup, View
from ..estimators import Fatigue
from .base import Grid, Policy, untried_first
from .features import FeatureMap
from .good_turing import GoodTuringFormulas, RLFatGTUCB
from .lsvi import LSVIFormulas, SeparateLSVIUCB


@dataclass
class LSVIGTUCB(Policy, LSVIFormulas, GoodTuringFormulas):
    """LSVI-GT-UCB: Q̂ = max(Q̂ of LSVI, Q̂ of Good-Turing + λ̂ + average β), which is Eq. 12.

    To change one formula, override one method in a subclass: `remaining_potential`,
    `expected_spread`, `good_turing_bonus`, `optimistic_q` or `combined_q`. The two sides are
    policies of their own, which call back to those methods and to no others.

    Parameters
    ----------
    c
        The constant in ζ, the factor of LSVI's bonus.
    eta
        LSVI's ridge penalty η.
    delta
        The chance of failure δ, in both bonuses.
    features
        φ, as for `SeparateLSVIUCB`, which is one side.
    gamma
        The fatigue γ, as for `RLFatGTUCB`, which is the other side.
    add_spread
        If false, λ̂ is left out of the Good-Turing side.
    combine
        "max" as in the paper; or "min", "lsvi" or "good-turing", for ablations.
    theorem_bonus
        β has Theorem 4.1's log(4/δ). If false, it has Eq. 9's log 4h.
    whole_spreads
        Build λ̂ from whole spreads, where Eq. 9 builds it from rewards.
    own_hapaxes
        Count a user as a hapax if this influencer activated them once, whatever the others did.
    cap
        Keep LSVI's Q̂ at or below what the rounds left can earn. The paper has no cap.
    play_all
        Play everyone once in each campaign, and not only in the first.
    scale_rewards
        Let LSVI measure rewards in the world's largest spread, where the paper counts users.
    """

    name = "lsvi-gt-ucb"
    grid: ClassVar[Grid] = SeparateLSVIUCB.grid | RLFatGTUCB.grid
    c: float = 0.0005
    eta: float = 1.0
    delta: float = 0.01
    features: str | FeatureMap = "state"
    gamma: Fatigue = "1/n"
    add_spread: bool = True
    combine: str = "max"
    theorem_bonus: bool = True
    whole_spreads: bool = False
    own_hapaxes: bool = False
    cap: bool = False
    play_all: bool = False
    scale_rewards: bool = False

    def __post_init__(self) -> None:
        checks.switches(self, "add_spread", "theorem_bonus")
        checks.one_of("combine", self.combine, ["max", "min", "lsvi", "good-turing"])
        lsvi = self._lsvi_side()  # each side checks its own settings
        self._good_turing_side()
        self.c = lsvi.c
        self.eta = lsvi.eta
        self.delta = lsvi.delta

    def _lsvi_side(self) -> SeparateLSVIUCB:
        return SeparateLSVIUCB(
            c=self.c,
            eta=self.eta,
            delta=self.delta,
            features=self.features,
            cap=self.cap,
            play_all=self.play_all,
            scale_rewards=self.scale_rewards,
        )

    def _good_turing_side(self) -> RLFatGTUCB:
        return RLFatGTUCB(
            gamma=self.gamma,
            whole_spreads=self.whole_spreads,
            own_hapaxes=self.own_hapaxes,
            delta=self.delta if self.theorem_bonus else None,
        )

    def start(self, setup: Setup) -> None:
        self.lsvi = self._lsvi_side()
        self.good_turing = self._good_turing_side()
        for side in (self.lsvi, self.good_turing):
            side.setup = setup
            side.start(setup)
            # The sides use this policy's formulas. A weak reference lets memory be freed at once.
            side.formulas = weakref.proxy(self)

    def sides(self, view: View) -> tuple[Floats, Floats]:
        """The LSVI side and the Good-Turing side of Eq. 12 for a `view`, in users."""
        q, lambda_hat, mean_bonus = self.good_turing.averages(view)
        upper_limit = q + lambda_hat + mean_bonus if self.add_spread else q + mean_bonus
        return self.lsvi.scores(view), untried_first(upper_limit, view, self.play_all)

    def combined_q(self, lsvi: Floats, good_turing: Floats) -> Floats:
        """Eq. 12: the scores, from the sides `lsvi` and `good_turing`."""
        if self.combine == "max":
            return estimators.combined_q(lsvi, good_turing)
        ablations = {"min": np.minimum(lsvi, good_turing), "lsvi": lsvi, "good-turing": good_turing}
        return ablations[self.combine]

    def scores(self, view: View) -> Floats:
        lsvi, good_turing = self.sides(view)
        return self.combined_q(lsvi, good_turing)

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
