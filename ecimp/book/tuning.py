"""Gives the paper's algorithms their best shot: their constants are chosen on a separate seed."""

from typing import Any

from ..estimators import FATIGUE_POWERS
from ..policies import make_policy
from ..runner import run
from ..worlds import World

SEED = 1000
RUNS = 24
C = (0.0, 0.000005, 0.00005, 0.0005, 0.005, 1.0)  # holds both of the paper's values
ETA = (1.0, 0.01, 0.001)
GAMMA = tuple(FATIGUE_POWERS)

# A small η widens the bonus, so with it the larger values of c only repeat random play.
_RIDGE = [{"c": c, "eta": eta} for eta in ETA for c in (C if eta == 1 else C[:3])]
_FATIGUE = [{"gamma": gamma} for gamma in GAMMA]
STEPS: dict[str, list[list[dict[str, Any]]]] = {
    "lsvi-gt-ucb": [_RIDGE, _FATIGUE],
    "lsvi-ucb": [_RIDGE],
    "lsvi-ucb-separate": [_RIDGE],
    "fat-gt-ucb": [_FATIGUE],
    "rl-fat-gt-ucb": [_FATIGUE],
}


def tune(world: World, **sizes: Any) -> dict[str, dict[str, Any]]:
    """For each of the paper's five, the c and η, and then the γ, that earn the most here."""
    best: dict[str, dict[str, Any]] = {name: {} for name in STEPS}
    for name, steps in STEPS.items():
        for options in steps:
            policies = [make_policy(name, **best[name], **option) for option in options]
            totals = run(world, policies, runs=RUNS, seed=SEED, **sizes).summary()["total"]
            best[name] |= options[totals.argmax()]
    return best
