"""Keeps a policy in step with a journal, by replaying what it has not yet been told."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from ..agent import Agent, Round
from ..campaign import Setup
from ..policies import Oracle, Policy, as_policy, recipe
from .journal import Entry, Journal

SAME_IN_SETUP = ("context_size", "L", "campaigns", "rounds", "context_scale", "seed")


class Progress(NamedTuple):
    """An agent, the steps that it has been told, and the running total of new users, from 0."""

    agent: Agent
    steps: list[Entry]
    totals: list[int]

    def leads_to(self, setup: Setup, steps: list[Entry]) -> bool:
        """Whether going on from here is the same as replaying these steps from the start."""
        return self.agent.setup == setup and self.steps == steps[: len(self.steps)]

    def copy(self) -> "Progress":
        """One that can go on without changing this."""
        return Progress(deepcopy(self.agent), self.steps[:], self.totals[:])


class Learner:
    """A policy that has been told exactly the rounds that a journal now holds."""

    def __init__(self, policy: str | Policy) -> None:
        self.policy = deepcopy(as_policy(policy))
        if isinstance(self.policy, Oracle):
            raise ValueError("policy cannot be the oracle, which needs to see a simulated world")
        self._now: Progress | None = None
        self._opening: Progress | None = None  # as this campaign began, so that edits are quick

    def follow(self, journal: Journal) -> Progress:
        """Catch up with the journal."""
        setup, steps = _setup(journal), list(journal.steps.values())
        now, self._now = self._now, None  # a policy that fails halfway is not used again
        if not (now and now.leads_to(setup, steps)):
            if self._opening and self._opening.leads_to(setup, steps):
                now = self._opening.copy()
            else:
                now, self._opening = Progress(Agent(self.policy, setup), [], [0]), None
        numbers = {name: k for k, name in enumerate(journal.influencers)}
        for step in steps[len(now.steps) :]:
            names, new = sorted(step.spreads, key=numbers.__getitem__), 0
            if step.message:
                played = [numbers[k] for k in names], [step.spreads[k] for k in names]
                [(_, feedback)] = now.agent.play([Round.past(np.array(step.message[1]), *played)])
                new = round(feedback.rewards.sum())
            else:
                now.agent.next_campaign()
            now.steps.append(step)
            now.totals.append(now.totals[-1] + new)
            # Only a built-in policy is known to survive being copied once it has started.
            if not step.message and step.campaign == journal.campaign - 1 and recipe(self.policy):
                self._opening = now.copy()
        self._now = now
        return now


def _setup(journal: Journal) -> Setup:
    """Sizes that hold the journal's rounds. They grow in leaps, as each costs a replay."""
    settings, users = journal.settings, 2**16
    while users < len(journal.users):
        users *= 4
    scale, largest = settings["first_scale"], max(journal.largest.values(), default=0)
    while scale < largest:
        scale *= 2
    sizes = {name: settings[name] for name in SAME_IN_SETUP}
    scale = settings["reward_scale"] or float(scale)
    return Setup(1, len(journal.influencers), users, reward_scale=scale, **sizes)
