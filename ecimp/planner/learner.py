"""Keeps a policy in step with a journal, by replaying what it has not yet been told."""

from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from ..agent import Agent
from ..campaign import Setup
from ..policies import Oracle, Policy, as_policy, recipe
from .journal import Entry, Journal

FIRST_USERS = 2**16  # for how many there is room at first


@dataclass
class Progress:
    """An agent, and how far it has come."""

    agent: Agent
    steps: list[Entry] = field(default_factory=list)  # that it has been told
    new_users: list[int] = field(default_factory=list)  # in each of those steps
    total: int = 0  # of the new users

    def leads_to(self, setup: Setup, steps: list[Entry]) -> bool:
        """Whether going on from here is the same as replaying these steps from the start."""
        return self.agent.setup == setup and self.steps == steps[: len(self.steps)]

    def copy(self) -> "Progress":
        """One that can go on without changing this."""
        return Progress(deepcopy(self.agent), list(self.steps), list(self.new_users), self.total)

    def tell(self, step: Entry, numbers: dict[str, int]) -> None:
        """Tell the agent a round, or a campaign's end. `numbers` has each influencer's number."""
        if step.message is None:
            self.agent.next_campaign()
            new = 0
        else:
            names = sorted(step.spreads, key=lambda name: numbers[name])
            chosen = [numbers[name] for name in names]
            audiences = [step.spreads[name] for name in names]
            feedback = self.agent.tell(np.array(step.message.context), chosen, audiences)
            new = round(feedback.rewards.sum())
        self.steps.append(step)
        self.new_users.append(new)
        self.total += new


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
        steps = list(journal.steps.values())
        progress = self._starting_point(_setup(journal), steps)
        self._now = None  # a policy that fails halfway is not used again
        numbers = {name: k for k, name in enumerate(journal.influencers)}
        for step in steps[len(progress.steps) :]:
            progress.tell(step, numbers)
            opens_campaign = step.call == "next_campaign" and step.campaign == journal.campaign - 1
            # Only a built-in policy is known to survive being copied once it has started.
            if opens_campaign and recipe(self.policy) is not None:
                self._opening = progress.copy()
        self._now = progress
        return progress

    def _starting_point(self, setup: Setup, steps: list[Entry]) -> Progress:
        """The latest progress that is still true: the present, this campaign's opening, or none."""
        if self._now is not None and self._now.leads_to(setup, steps):
            return self._now
        if self._opening is not None and self._opening.leads_to(setup, steps):
            return self._opening.copy()
        fresh = Progress(Agent(self.policy, setup))
        self._opening = None
        return fresh


def _setup(journal: Journal) -> Setup:
    """Sizes that hold the journal's rounds. They grow in leaps, as each costs a replay."""
    settings = journal.settings
    users = FIRST_USERS
    while users < len(journal.users):
        users *= 4
    largest_spread = max(journal.largest.values(), default=0)
    scale = settings["first_scale"]
    while scale < largest_spread:
        scale *= 2
    return Setup(
        runs=1,
        influencers=len(journal.influencers),
        users=users,
        context_size=settings["context_size"],
        L=settings["L"],
        campaigns=settings["campaigns"],
        rounds=settings["rounds"],
        reward_scale=settings["reward_scale"] or float(scale),
        context_scale=settings["context_scale"],
        seed=settings["seed"],
    )
