"""The one loop that `run`, `trace` and the planner share: see, choose, enter the outcome, learn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import checks, draws
from .arrays import TIE, Bools, Floats, Ints, compiled, frozen
from .campaign import Campaign, Feedback, Setup, Spreads, View
from .copies import private_copy
from .policies import Policy

LARGEST_RUN = 8_000_000_000


class Round(NamedTuple):
    """What a round brings from outside."""

    context: Floats
    outcome: Callable[[View, Ints], Spreads]  # the spreads of whoever is played
    available: Bools | None = None
    chosen: Ints | None = None  # for a round that has happened already

    @classmethod
    def past(
        cls, context: Floats, chosen: Iterable[int], audiences: Sequence[ArrayLike], runs: int = 1
    ) -> "Round":
        """A round that has happened already, and is the same in every run."""
        users, offsets = Spreads.of(audiences)
        starts = (len(users) * np.arange(runs)[:, None] + offsets[:-1]).ravel()
        spreads = Spreads(np.tile(users, runs), np.append(starts, runs * len(users)))
        played = np.tile(np.fromiter(chosen, np.int64), (runs, 1))
        return cls(np.tile(context, (runs, 1)), lambda view, chosen: spreads, None, played)


class Agent:
    """A private copy of a policy, with its ledger."""

    def __init__(self, policy: Policy, setup: Setup) -> None:
        size = int(policy.bytes_per_run(setup))
        checks.within_limit(f"the bytes that a run of {policy.name} keeps", size, LARGEST_RUN)
        self.setup, self.ledger, self.policy = setup, Campaign(setup), private_copy(policy)
        self.policy.setup = setup
        self.policy.start(setup)
        self._draw_noise()

    def play(self, rounds: Iterable[Round]) -> Iterator[tuple[View, Feedback]]:
        """Play rounds of this campaign, and give out each one just before the policy learns it."""
        for context, outcome, available, chosen in rounds:
            view = self.view(context, available)
            if chosen is None:
                chosen = self.choose(view)
            else:
                self.scores(view)  # a policy may count on being asked before it is told
            feedback = self.ledger.record(chosen, outcome(view, frozen(chosen)))
            yield view, feedback
            self.policy.observe(view, feedback)

    def next_campaign(self) -> None:
        """Close the campaign and open an empty one."""
        runs, K, _, d, *_ = self.setup
        self.policy.end_campaign(self.ledger.view(np.zeros((runs, d)), np.zeros((runs, K))))
        self.ledger.restart()
        self._draw_noise()

    def view(self, context: Floats, available: Bools | None = None) -> View:
        """What the policy sees if the next round has this context."""
        return self.ledger.view(context, self._noise[self.ledger.round], available)

    def scores(self, view: View) -> Floats:
        """The policy's scores, checked."""
        given = self._checked("scores", self.policy.scores(view))
        if given.dtype.kind not in "fiub":
            raise TypeError(f"policy {self.policy.name!r} gave scores that are not numbers")
        scores = given.astype(float, order="C")
        if np.isnan(scores).any():
            raise ValueError(
                f"policy {self.policy.name!r} gave a NaN score in campaign {view.campaign}, round "
                f"{view.round}; scores must be numbers, and may be infinite"
            )
        return scores

    def choose(self, view: View) -> Ints:
        """The best L in each run, or everyone who is available if they are fewer."""
        free = view.available.copy()
        step = 1 if self.policy.joint else self.setup.L
        chosen = _take_best(self.scores(view), view.noise, free, step)
        while chosen.shape[1] < self.setup.L and free.any(axis=1).all():
            scores = self.scores(view._replace(picked=frozen(chosen)))
            chosen = np.hstack([chosen, _take_best(scores, view.noise, free, 1)])
        return chosen

    def explain(self, view: View) -> dict[str, np.ndarray]:
        """The first run's score for each influencer, the policy's account of it, and the plays."""
        columns = {"score": self.scores(view), **self.policy.explain(view), "plays": view.plays}
        return {name: self._checked(name, values)[0] for name, values in columns.items()}

    def _checked(self, what: str, values: np.ndarray) -> np.ndarray:
        values, shape = np.asarray(values), (self.setup.runs, self.setup.influencers)
        if values.shape != shape:
            raise ValueError(
                f"policy {self.policy.name!r} gave {what} of shape {values.shape}; "
                f"that must be (runs, influencers), here {shape}"
            )
        return values

    def _draw_noise(self) -> None:
        setup, t = self.setup, self.ledger.index
        self._noise = draws.noise(setup.seed, setup.run_numbers, t, setup.rounds, setup.influencers)


@compiled
def _take_best(scores: Floats, noise: Floats, free: Bools, count: int) -> Ints:
    """Each run's `count` best free influencers, who stop being free. Noise breaks ties."""
    runs, K = scores.shape
    for r in range(runs):
        count = min(count, int(free[r].sum()))
    chosen = np.empty((runs, count), np.int64)
    for r in range(runs):
        for slot in range(count):
            top = -np.inf
            for k in range(K):
                top = max(top, scores[r, k] if free[r, k] else -np.inf)
            floor = top - TIE * abs(top) if np.isfinite(top) else top
            best, luck = 0, -1.0
            for k in range(K):
                if free[r, k] & (scores[r, k] >= floor) & (noise[r, k] > luck):
                    best, luck = k, noise[r, k]
            chosen[r, slot] = best
            free[r, best] = False
    return chosen
