"""The paper's five under each way of reading the paper, so that no verdict rests on one of them."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from ..policies import PAPER_POLICIES, Policy, make_policy
from ..policies.settings import played
from ..worlds import SIMULATED
from . import verdicts
from .experiments import Experiment

OURS, SHARED, SEPARATE, FAT, RL = PAPER_POLICIES
BASELINES = (SHARED, SEPARATE, FAT, RL)
RUNS = 100  # for every claim, whatever comes of it


class Option(NamedTuple):
    """One way of settling a choice: some settings, for the policies that it concerns."""

    settings: dict[str, Any] = {}
    policies: tuple[str, ...] = ()


WITH_LSVI = (OURS, SHARED, SEPARATE)
# The first option of each choice is the package's default.
CHOICES: dict[str, dict[str, Option]] = {
    "constants": {"printed": Option(), "tuned": Option()},
    "matching": {"nearest": Option(), "exact": Option()},
    "state": {
        "scaled": Option(),
        "raw": Option({"features": "raw"}, (OURS, SEPARATE)),
        "short": Option({"features": "short"}, (OURS, SEPARATE)),
    },
    "λ": {"rewards": Option(), "spreads": Option({"whole_spreads": True}, (OURS,))},
    "start": {"stand-in": Option(), "play all": Option({"play_all": True}, (*WITH_LSVI, RL))},
    "root": {"short": Option(), "long": Option({"long_root": True}, (FAT, RL))},
    "hapaxes": {"everyone's": Option(), "own": Option({"own_hapaxes": True}, (OURS, FAT, RL))},
    # All but the first of these depart from the paper, and count towards no verdict.
    "units": {
        "users": Option(),
        "scaled": Option({"scale_rewards": True}, WITH_LSVI),
        "capped": Option({"cap": True}, WITH_LSVI),
        "both": Option({"scale_rewards": True, "cap": True}, WITH_LSVI),
    },
}
CROSSED = ("constants", "matching", "state", "λ", "start", "root")
OPEN = (*CROSSED, "hapaxes")

Reading = dict[str, str]  # an option for each choice
DEFAULT: Reading = {choice: next(iter(options)) for choice, options in CHOICES.items()}


def combinations(choices: Iterable[str]) -> list[Reading]:
    """Every combination of these choices' options, with the default for the other choices."""
    choices = list(choices)
    options = itertools.product(*(CHOICES[choice] for choice in choices))
    return [DEFAULT | dict(zip(choices, each, strict=True)) for each in options]


def one_at_a_time(choices: Iterable[str], constants: Iterable[str]) -> list[Reading]:
    """Each departure from the default in one of these choices, with each of these constants."""
    readings = []
    for choice, kind in itertools.product(choices, constants):
        _default, *others = CHOICES[choice]
        readings += [DEFAULT | {"constants": kind, choice: option} for option in others]
    return readings


# The main claim is judged under these, which are too many to repeat for each lesser claim.
THOROUGH = combinations(CROSSED) + one_at_a_time(["hapaxes"], CHOICES["constants"])
BRIEF = [DEFAULT, *one_at_a_time(OPEN, ["printed"])]
NOT_THE_PAPERS = one_at_a_time(["units"], CHOICES["constants"])


def settings(name: str, reading: Reading) -> dict[str, Any]:
    """What a reading changes in one of the five."""
    found: dict[str, Any] = {}
    for choice, option in reading.items():
        if name in CHOICES[choice][option].policies:
            found |= CHOICES[choice][option].settings
    return found


class Case:
    """One of the paper's experiments: a dataset and an L, with posts reused as in the paper."""

    def __init__(self, dataset: str, L: int, runs: int = RUNS, **world: Any) -> None:
        self.name = f"{dataset.title()}, L = {L}"
        self.is_log = dataset not in SIMULATED
        self.experiments: dict[str, Experiment] = {}
        for match in CHOICES["matching"] if self.is_log else [DEFAULT["matching"]]:
            rule: dict[str, Any] = {"reuse": True, "match": match} if self.is_log else {}
            self.experiments[match] = Experiment(dataset, L, runs, **rule, **world)
        self._tuned: dict[tuple[str, str], Policy] = {}
        self._totals = {match: pd.DataFrame() for match in self.experiments}

    def applies(self, reading: Reading) -> bool:
        """Whether a reading makes sense here: a simulated world has no posts to match."""
        return reading["matching"] in self.experiments

    def policy(self, name: str, reading: Reading) -> Policy:
        """One of the five under a reading."""
        experiment = self.experiments[reading["matching"]]
        if reading["constants"] == "printed":
            return experiment.as_printed(name, **settings(name, reading))
        untuned = make_policy(name, **settings(name, reading))
        key = (reading["matching"], played(untuned))
        if key not in self._tuned:
            self._tuned[key] = experiment.policy(untuned)
        return self._tuned[key]

    def rivals(self, names: Iterable[str], reading: Reading) -> list[Policy]:
        """Some of the five as rivals. Tuning must not weaken one, so they also play untuned."""
        found = []
        for name in names:
            found.append(self.policy(name, reading))
            if reading["constants"] == "tuned":
                experiment = self.experiments[reading["matching"]]
                found += experiment.untuned(name, **settings(name, reading)).values()
        return found

    def totals(self, policies: Iterable[Policy], reading: Reading) -> pd.DataFrame:
        """Each run's total, in a column for each policy that is labelled with what was played."""
        match = reading["matching"]
        named = {played(policy): policy for policy in policies}
        missing = {label: named[label] for label in named if label not in self._totals[match]}
        if missing:
            more = self.experiments[match].totals(missing, tune=False)
            self._totals[match] = pd.concat([self._totals[match], more], axis=1)
        return self._totals[match][list(named)]

    def lead(
        self, reading: Reading, name: str = OURS, rivals: Iterable[str] = BASELINES
    ) -> verdicts.Lead:
        """The lead of one of the five over the strongest of some others, under a reading."""
        policy = self.policy(name, reading)
        others = self.rivals(rivals, reading)
        totals = self.totals([policy, *others], reading)
        return verdicts.lead(totals, played(policy), map(played, others))
