"""What a reader does in one Python process. The state machine forks such processes from this."""

import importlib
import sys

import ecimp
import ecimp.book
from ecimp import estimators, tuning

SIZES = {"runs": 3, "campaigns": 3, "rounds": 4}
TRUE_BONUS = estimators.good_turing_bonus
SOURCE = """
import numpy as np
import ecimp

class Mine(ecimp.Policy):
    name = "{name}"
    grid = {{"bonus": {grid}}}

    def __init__(self, bonus=1):
        self.bonus = bonus

    def scores(self, view):
        return {weight} * view.last_reward + self.bonus / (1 + view.plays)

class Same(ecimp.POLICIES["fat-gt-ucb"]):
    pass
"""
kept = {}


def load(folder):
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    kept["mine"] = importlib.reload(importlib.import_module("mine"))


def patch(factor):
    estimators.good_turing_bonus = lambda *given: factor * TRUE_BONUS(*given)


def set_grid(values):
    kept["mine"].Mine.grid = {"bonus": values}


def open_experiment(log, in_the_book, jobs):
    kind = ecimp.book.Experiment if in_the_book else ecimp.Experiment
    kept["experiment"] = kind(log, reuse=True, jobs=jobs, **SIZES)


def policies(typed):
    mine = kept["mine"]
    return {
        "own": mine.Mine(),
        "typed": mine.Mine(typed),
        "name": "fat-gt-ucb",
        "same": mine.Same(),
    }


def call(typed):
    return kept["experiment"].run(policies(typed))


def from_scratch(folder, factor, grid, typed):
    """The same by `tune` and `run` alone, in a process that has done nothing else."""
    load(folder)
    patch(factor)
    set_grid(grid)
    world = ecimp.load_world(folder, reuse=True)
    sizes = {"campaigns": SIZES["campaigns"], "rounds": SIZES["rounds"]}
    own = kept["mine"].Mine(**tuning.tune(world, kept["mine"].Mine(), **sizes))
    baseline = ecimp.make_policy("fat-gt-ucb", **tuning.tune(world, "fat-gt-ucb", **sizes))
    played = {"own": own, "typed": kept["mine"].Mine(typed), "name": baseline, "same": baseline}
    return ecimp.run(world, played, **SIZES)


ecimp.run(ecimp.load_world("example", reuse=True), "fat-gt-ucb", **SIZES)  # loads the loops
