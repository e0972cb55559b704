"""The step that the runner and the planner share: choose, enter the outcome, learn."""

from copy import deepcopy

import numpy as np

from . import kernels
from .arrays import Bools, Floats, Ints, frozen
from .campaign import Campaign, Feedback, Setup, Spreads, View
from .policies import Policy


class Agent:
    """A private copy of a policy, with its ledger."""

    def __init__(self, policy: Policy, setup: Setup) -> None:
        self.setup = setup
        self.ledger = Campaign(setup)
        self.policy = deepcopy(policy)
        self.policy.setup = setup
        self.policy.start(setup)

    def scores(self, view: View) -> Floats:
        """The policy's scores, checked."""
        given, name = np.asarray(self.policy.scores(view)), self.policy.name
        if given.shape != view.plays.shape:
            raise ValueError(
                f"policy {name!r} gave scores of shape {given.shape}; "
                f"they must be (runs, influencers), here {view.plays.shape}"
            )
        if given.dtype.kind not in "fiub":
            raise TypeError(f"policy {name!r} gave scores that are not numbers, but {given.dtype}")
        scores = given.astype(float, order="C")
        if np.isnan(scores).any():
            raise ValueError(
                f"policy {name!r} gave a NaN score in campaign {view.campaign}, round "
                f"{view.round}; scores must be numbers, and may be infinite"
            )
        return scores

    def choose(self, view: View, available: Bools | None = None) -> Ints:
        """The best L in each run, or everyone who is available if they are fewer."""
        free = np.ones(view.plays.shape, bool)
        count = self.setup.L
        if available is not None:
            free &= available
            count = min(count, int(available.sum()))
        step = min(count, 1) if self.policy.joint else count
        chosen = kernels.take_best(self.scores(view), view.noise, free, step)
        while chosen.shape[1] < count:
            scores = self.scores(view._replace(picked=frozen(chosen)))
            chosen = np.hstack([chosen, kernels.take_best(scores, view.noise, free, 1)])
        return chosen

    def learn(self, view: View, chosen: Ints, spreads: Spreads) -> Feedback:
        """Enter what the plays activated, and tell the policy."""
        feedback = self.ledger.record(chosen, spreads)
        self.policy.observe(view, feedback)
        return feedback

    def next_campaign(self) -> None:
        """Close the campaign and open an empty one."""
        runs, setup = self.setup.runs, self.setup
        blank = np.zeros((runs, setup.context_size)), np.zeros((runs, setup.influencers))
        self.policy.end_campaign(self.ledger.view(*blank))
        self.ledger.restart()
