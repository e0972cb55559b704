"""Gives the paper's algorithms their best shot: c and γ are chosen on a seed of their own."""

import itertools
from typing import Any

from ..estimators import FATIGUE_POWERS
from ..policies import make_policy
from ..runner import run
from ..worlds import World

SEED = 1000
RUNS = 30
C = (0.0, 0.000005, 0.00005, 0.0005, 0.005, 1.0)  # holds both of the paper's values
GAMMA = tuple(FATIGUE_POWERS)
GRIDS: dict[str, dict[str, tuple[Any, ...]]] = {
    "lsvi-gt-ucb": {"c": C, "gamma": GAMMA},
    "lsvi-ucb": {"c": C},
    "lsvi-ucb-separate": {"c": C},
    "fat-gt-ucb": {"gamma": GAMMA},
    "rl-fat-gt-ucb": {"gamma": GAMMA},
}


def tune(world: World, **sizes: Any) -> dict[str, dict[str, Any]]:
    """For each of the paper's five, the settings on its grid that earn the most in this world."""
    best = {}
    for name, grid in GRIDS.items():
        options = [
            dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())
        ]
        policies = [make_policy(name, **option) for option in options]
        totals = run(world, policies, runs=RUNS, seed=SEED, **sizes).summary()["total"]
        best[name] = options[totals.argmax()]
    return best
