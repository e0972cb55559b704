"""Gives each policy its best shot, by one procedure, on draws and posts that no page reports."""

import copy
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

from ..estimators import FATIGUE_POWERS
from ..policies import POLICIES, Policy
from ..results import Results
from ..runner import run
from ..worlds import ReplayWorld, World

Settings = dict[str, Any]
Step = Callable[[Settings], list[Settings]]  # from the best so far to the changes worth trying

SEED = 1000
HEATS = ((8, 6), (24, 3), (64, 1))  # further runs, and the most settings that then stay in
MOST_MOVES = 4
NEGLIGIBLE = 0.0005  # a share of the reward that is not worth more runs
BOTH, GAMMA = (False, True), tuple(FATIGUE_POWERS)
ETA = (1.0, 0.01, 100.0, 1e-4, 1e-6)
UNTRIED_BONUS = (0.0005, 0.0, 0.00005, 0.005)  # c/√η, which sets the bonus where no sample is


def _grid(**values: Iterable[Any]) -> Step:
    rows = list(itertools.product(*values.values()))
    return lambda best: [dict(zip(values, row, strict=True)) for row in rows]


def _ridge(etas: Iterable[float], bonuses: Iterable[float]) -> list[Settings]:
    pairs = itertools.product(etas, bonuses)
    return [{"c": float(f"{b * math.sqrt(e):.2g}"), "eta": float(f"{e:.2g}")} for e, b in pairs]


def _coarse(best: Settings) -> list[Settings]:
    return [*_ridge(ETA, UNTRIED_BONUS), {"c": 1.0, "eta": 1.0}]


def _nearby(best: Settings) -> list[Settings]:
    eta, bonus = best["eta"], best["c"] / math.sqrt(best["eta"])
    bonuses = (bonus, bonus * 3, bonus / 3) if bonus else (0, 0.00015)
    return _ridge((eta, eta * 10, eta / 10), bonuses)


def _nearby_ts(best: Settings) -> list[Settings]:
    noises = [float(f"{best['noise'] * factor:.2g}") for factor in (1, 2, 0.3)]
    etas = [float(f"{best['eta'] * factor:.2g}") for factor in (1, 10, 0.1)]
    return _grid(noise=noises, eta=etas)(best)


_LSVI = [_coarse, _grid(play_all=BOTH, cap=BOTH[::-1]), _nearby]
_COUNTS = _grid(whole_spreads=BOTH, own_hapaxes=BOTH)
_SIDE = {"gamma": GAMMA, "play_all": BOTH, "add_spread": BOTH[::-1]}
STEPS: dict[str, list[Step]] = {
    # Its Good-Turing side can be tuned only while it is heard, so that comes first.
    "lsvi-gt-ucb": [
        _grid(c=[0.0], eta=[100.0], theorem_bonus=BOTH[::-1], **_SIDE),
        _COUNTS,
        _coarse,
        _grid(cap=BOTH[::-1], play_all=BOTH, gamma=GAMMA),
        _nearby,
    ],
    "lsvi-ucb": _LSVI,
    "lsvi-ucb-separate": _LSVI,
    "fat-gt-ucb": [_grid(gamma=GAMMA, delta=(None, 0.01)), _COUNTS],
    "rl-fat-gt-ucb": [_grid(gamma=GAMMA, delta=(None, 0.01), play_all=BOTH), _COUNTS],
    "lin-ts": [
        _grid(logarithm=BOTH, noise=(0.1, 0.03, 0.3, 0.01), eta=(0.1, 0.003, 3.0)),
        _nearby_ts,
    ],
}


def steps(policy: Policy) -> list[Step]:
    """What to search: the policy's `grid` of values by setting, or else a built-in parent's."""
    if hasattr(policy, "grid"):
        return [_grid(**policy.grid)] if policy.grid else []
    return next((STEPS[k.name] for k in type(policy).__mro__ if k in _TUNED), [])


_TUNED = [POLICIES[name] for name in STEPS]


def changed(policy: Policy, settings: Settings) -> Policy:
    """A copy of the policy with other settings."""
    if dataclasses.is_dataclass(policy) and settings.keys() <= policy.__dataclass_fields__.keys():
        settings = vars(policy) | vars(dataclasses.replace(policy, **settings))  # which checks them
    elif unknown := [name for name in settings if not hasattr(policy, name)]:
        raise TypeError(f"{policy.name} has no setting {unknown[0]!r}")
    other = copy.copy(policy)
    vars(other).update(settings)
    return other


def tune(world: World, policy: Policy, **sizes: Any) -> Settings:
    """The settings with which a policy earns most, on seeds from 1000 and on history alone.

    Parameters
    ----------
    world
        If it is a log whose posts are all new, only its history is replayed.
    policy
        A built-in one, or your own with a class attribute such as `grid = {"bonus": [10, 100]}`.
    **sizes
        `L`, `campaigns`, `rounds` and `jobs`, as for `run`.
    """
    if isinstance(world, ReplayWorld) and not world.reuse:
        if len({author for _, author, _ in world.history()}) < sizes.get("L", 1):
            return {}  # there is too little history to replay
        world, sizes = world.earlier(), sizes | {"campaigns": None, "rounds": None}
    best: Settings = {}
    for step in steps(policy):
        best = _climb(world, policy, best, step, sizes)
    return best


def _climb(world: World, policy: Policy, best: Settings, step: Step, sizes: Settings) -> Settings:
    """Take a step. One that looks nearby is repeated until the best lies inside what it tried."""
    for _ in range(MOST_MOVES if step in (_nearby, _nearby_ts) else 1):
        options = [best] * bool(best) + [best | change for change in step(best)]
        unique = {str(sorted(option.items())): option for option in options}
        policies = {name: changed(policy, option) for name, option in unique.items()}
        before, best = best, unique[_race(world, policies, sizes)]
        if best == before:
            break
    return best


def _race(world: World, policies: dict[str, Policy], sizes: Settings) -> str:
    """Give more and more runs to those that may still be best. A tie goes to the first."""
    earned = dict.fromkeys(policies, 0)
    for heat, (runs, most) in enumerate(HEATS):
        if len(earned) > 1:
            left = {name: policies[name] for name in earned}
            results = run(world, left, runs=runs, seed=SEED + heat, progress=False, **sizes)
            earned = {name: earned[name] + int(results.totals(name).sum()) for name in earned}
            leader, *others = sorted(earned, key=earned.__getitem__, reverse=True)
            hopeful = [name for name in others if _may_beat(results, name, leader)]
            earned = {name: earned[name] for name in [leader, *hopeful][:most]}
    return next(iter(earned))


def _may_beat(results: Results, policy: str, leader: str) -> bool:
    found = results.compare(policy, leader)
    return found.relative + found.margin > NEGLIGIBLE
