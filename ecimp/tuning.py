"""One rule for choosing any policy's settings, on draws and posts that are not reported."""

import itertools
import warnings
from typing import Any

import numpy as np
from tqdm import tqdm

from . import progress, runner
from .policies import Policy, as_policy
from .policies.settings import Settings, changed, open_grid
from .results import Results
from .worlds import ReplayWorld, World

SCREENING_SEED = 1000
SCREENING_RUNS = 10
FINAL_SEED = 1001
FINAL_RUNS = 50
FINALISTS = 3
SMALL_GRID = 20  # combinations; a larger grid is searched one setting at a time


def tune(
    world: World,
    policy: str | Policy,
    L: int = 1,
    campaigns: int | None = None,
    rounds: int | None = None,
    jobs: int | None = None,
) -> Settings:
    """The changes to a policy's settings that clearly earn more, which may be none.

    The candidates come from the policy's `grid`, less any setting that you have set. Each plays 10
    runs on seed 1000. The best three then meet the defaults in 50 runs on seed 1001.

    Parameters
    ----------
    world
        If it is a log whose posts are all new, only its history is replayed.
    policy
        A name, or an object of a class with an attribute such as `grid = {"bonus": [10, 100]}`.
    L
        How many influencers are played in each round.
    campaigns
        The campaigns in a run, as for `run`.
    rounds
        The rounds in a campaign, as for `run`.
    jobs
        Worker processes, as for `run`.
    """
    policy = as_policy(policy)
    grid = open_grid(policy)
    if not grid:
        return {}
    if isinstance(world, ReplayWorld) and not world.reuse:
        if len({author for _, author, _ in world.history()}) < L:
            return {}  # there is too little history to replay
        world = world.earlier()
        campaigns = None
        rounds = None
    contest = Contest(world, policy, L, campaigns, rounds, jobs)
    steps = _steps(grid)
    most_runs = (1 + sum(map(len, steps))) * SCREENING_RUNS + (1 + FINALISTS) * FINAL_RUNS
    with progress.bar(f"Tuning {policy.name}", most_runs * contest.campaigns) as bar:
        finalists = _screen(contest, steps, bar)
        return _clear_winner(contest, finalists, bar)


class Contest:
    """Plays candidates, each of which is some changes to one policy's settings."""

    def __init__(
        self,
        world: World,
        policy: Policy,
        L: int,
        campaigns: int | None,
        rounds: int | None,
        jobs: int | None,
    ) -> None:
        self.world = world
        self.policy = policy
        self.jobs = jobs
        self.setup, self.campaigns = runner.plan(world, L, 1, campaigns, rounds, 0)

    def play(self, candidates: list[Settings], runs: int, seed: int, bar: tqdm) -> Results:
        """Results in which a candidate's label is its place in the list."""
        policies = {str(i): changed(self.policy, each) for i, each in enumerate(candidates)}
        setup = self.setup._replace(runs=runs, seed=seed)
        return runner.play(self.world, policies, setup, self.campaigns, self.jobs, None, bar)


def _steps(grid: dict[str, list[Any]]) -> list[list[Settings]]:
    """For each step of the search, the changes to try on the best candidate so far."""
    if np.prod([len(values) for values in grid.values()], dtype=float) <= SMALL_GRID:
        combinations = itertools.product(*grid.values())
        return [[dict(zip(grid, values, strict=True)) for values in combinations]]
    return [[{name: value} for value in values] for name, values in grid.items()]


def _screen(contest: Contest, steps: list[list[Settings]], bar: tqdm) -> list[Settings]:
    """The candidates that earn most in a few runs, less any that play just as a better one does."""
    tried: list[Settings] = []
    totals: list[tuple[int, ...]] = []  # in each run
    best: Settings = {}
    for step in steps:
        candidates = [] if tried else [best]
        for change in step:
            change = _without_defaults(contest.policy, change)
            if change:
                candidates.append(best | change)
        if candidates:
            results = contest.play(candidates, SCREENING_RUNS, SCREENING_SEED, bar)
            tried += candidates
            totals += [tuple(results.totals(label)) for label in results.policies]
            best = tried[np.argmax(np.sum(totals, axis=1))]  # of equals, the earliest

    distinct = sorted(dict.fromkeys(totals), key=sum, reverse=True)
    if len(distinct) == 1 and len(tried) > 1:
        warnings.warn(
            f"every candidate in the grid of {contest.policy.name} earns the same here, so its "
            "defaults stay",
            stacklevel=2,
        )
    ranked = [tried[totals.index(each)] for each in distinct]
    return [candidate for candidate in ranked if candidate][:FINALISTS]


def _without_defaults(policy: Policy, change: Settings) -> Settings:
    """The part of a change that makes a difference."""
    present = {name: getattr(policy, name) for name in change if hasattr(policy, name)}
    return {
        name: value
        for name, value in change.items()
        if name not in present or not np.array_equal(value, present[name])
    }


def _clear_winner(contest: Contest, finalists: list[Settings], bar: tqdm) -> Settings:
    """The best of the finalists that clearly beat the defaults on fresh draws, or no change."""
    if not finalists:
        return {}
    results = contest.play([{}, *finalists], FINAL_RUNS, FINAL_SEED, bar)
    defaults, *labels = results.policies
    winner: Settings = {}
    largest_lead = 0.0
    for label, finalist in zip(labels, finalists, strict=True):
        lead = results.compare(label, defaults)
        if lead.verdict == "better" and lead.difference > largest_lead:
            winner = finalist
            largest_lead = lead.difference
    return winner
