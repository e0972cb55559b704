"""Every policy as it comes, against round-robin, in the book's worlds."""

from typing import Any, NamedTuple

import pandas as pd

from ..comparison import WORSE
from ..policies import POLICIES
from ..worlds import SIMULATED
from . import verdicts
from .experiments import Experiment

WORLDS: dict[str, dict[str, Any]] = {  # the slowest first, so that a build's cores finish together
    "topical": {"runs": 16},  # its gaps are wide, and its runs are dear
    "twitter": {"reuse": True},
    "weibo": {"reuse": True},
    "synthetic": {},
    "travel": {},
}
VALUES_OF_L = (5, 2, 1)
PLAYED = [name for name in POLICIES if name != "oracle"]


class Survey(NamedTuple):
    gains: pd.DataFrame  # a row for each world, L and policy
    experiments: list[Experiment]

    @property
    def losses(self) -> pd.DataFrame:
        """The rows in which a policy that learns is clearly behind."""
        return self.gains[(self.gains["verdict"] == WORSE) & (self.gains["policy"] != "random")]


def survey() -> Survey:
    """Play them all: the experiment pages' worlds at each L, and the small logs' new posts."""
    cases = [(world, L, knobs) for world, knobs in WORLDS.items() for L in sorted(VALUES_OF_L)]
    cases += [("twitter", 1, {}), ("weibo", 1, {})]
    rows = []
    experiments = []
    for world, L, knobs in cases:
        experiment = Experiment(world, L, **knobs)
        experiments.append(experiment)
        # Where posts are new the intervals are over posts, and totals will not do.
        posts_are_new = world not in SIMULATED and not knobs.get("reuse")
        play = experiment.run if posts_are_new else experiment.totals
        totals = play(PLAYED, tune=False)
        title = f"{world}, new posts" if posts_are_new else world
        for policy in PLAYED:
            gain = verdicts.compare(totals, policy, "round-robin")
            outcome = {"gain": gain.relative, "margin": gain.margin, "verdict": gain.verdict}
            rows.append({"world": title, "L": L, "policy": policy} | outcome)
    return Survey(pd.DataFrame(rows), experiments)
