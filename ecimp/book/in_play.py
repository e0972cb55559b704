"""Holds Theorem 4.1's upper limit against the truth, as LSVI-GT-UCB itself computes and uses it."""

import numpy as np
import pandas as pd

from .. import loop, runner
from ..arrays import Floats
from ..batches import Batch
from ..campaign import View
from ..intervals import mean_and_margin
from ..policies.lsvi_gt import LSVIGTUCB
from ..worlds.base import World

STRETCH = 10  # campaigns that are reported together


def true_potentials(world: World, view: View) -> Floats:
    """Eq. 11 for every influencer, as (runs, influencers), in a world of independent users."""
    prospects = world.prospects(view)
    if prospects.chance is None:
        raise ValueError("this needs a world that knows each user's chance, such as topical")
    chances_of_new = np.where(view.reached[:, prospects.members], 0, prospects.chance)
    return np.add.reduceat(chances_of_new, prospects.starts[:-1], axis=1)


def coverage_in_play(
    world: World, policy: LSVIGTUCB, runs: int, campaigns: int = 50, rounds: int = 30
) -> pd.DataFrame:
    """How often the Good-Turing side is at least the true potential, over rounds and influencers.

    There is a row for each 10 campaigns, with the `coverage` and its 95% `margin` over runs.
    """
    setup, campaigns = runner.plan(world, 1, runs, campaigns, rounds, seed=0)
    agent, environment = Batch(world, policy, setup, campaigns).begin()
    assert isinstance(agent.policy, LSVIGTUCB)
    covered = np.empty((runs, campaigns, rounds))
    for t, view, _ in loop.play(agent, environment):
        _, limit = agent.policy.sides(view)
        truth = true_potentials(environment.today, view)
        covered[:, t, view.round] = np.mean(truth <= limit, axis=1)

    rows = []
    for first in range(0, campaigns, STRETCH):
        by_run = covered[:, first : first + STRETCH].mean(axis=(1, 2))
        coverage, margin = mean_and_margin(by_run)
        last = min(first + STRETCH, campaigns)
        rows.append({"campaigns": f"{first + 1} to {last}", "coverage": coverage, "margin": margin})
    return pd.DataFrame(rows)
