"""A policy with its ledger, which `run`, `trace` and the planner all play through."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import checks, draws
from .arrays import TIE, Bools, Floats, Ints, compiled, frozen, offsets_of
from .campaign import Campaign, Feedback, Setup, Spreads, View
from .copies import private_copy
from .policies import Policy

LARGEST_RUN = 8_000_000_000


class Agent:
    """A private copy of a policy, with its ledger."""

    def __init__(self, policy: Policy, setup: Setup) -> None:
        size = int(policy.bytes_per_run(setup))
        checks.within_limit(f"the bytes that a run of {policy.name} keeps", size, LARGEST_RUN)
        self.setup = setup
        self.ledger = Campaign(setup)
        self.policy = private_copy(policy)
        self.policy.setup = setup
        self.policy.start(setup)
        self._draw_noise()

    def tell(
        self, context: Floats, chosen: Sequence[int], audiences: Sequence[ArrayLike]
    ) -> Feedback:
        """Learn from a round that has happened already, and is the same in every run."""
        runs = self.setup.runs
        view = self.view(np.tile(context, (runs, 1)))
        self.scores(view)  # a policy may count on being asked before it is told
        one_run = Spreads.of(audiences)
        sizes = np.tile(np.diff(one_run.offsets), runs)
        spreads = Spreads(np.tile(one_run.users, runs), offsets_of(sizes))
        feedback = self.ledger.record(np.tile(np.array(chosen, np.int64), (runs, 1)), spreads)
        self.policy.observe(view, feedback)
        return feedback

    def next_campaign(self) -> None:
        """Close the campaign and open an empty one."""
        no_context = np.zeros((self.setup.runs, self.setup.context_size))
        no_noise = np.zeros((self.setup.runs, self.setup.influencers))
        self.policy.end_campaign(self.ledger.view(no_context, no_noise))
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
        if not self.policy.joint:
            return _take_best(self.scores(view), view.noise, free, self.setup.L)
        chosen = _take_best(self.scores(view), view.noise, free, 1)
        while chosen.shape[1] < self.setup.L and free.any(axis=1).all():
            scores = self.scores(view._replace(picked=frozen(chosen)))
            chosen = np.hstack([chosen, _take_best(scores, view.noise, free, 1)])
        return chosen

    def explain(self, view: View) -> dict[str, np.ndarray]:
        """The first run's score for each influencer, the policy's account of it, and the plays."""
        columns = {"score": self.scores(view), **self.policy.explain(view), "plays": view.plays}
        return {name: self._checked(name, values)[0] for name, values in columns.items()}

    def _checked(self, what: str, values: np.ndarray) -> np.ndarray:
        values = np.asarray(values)
        shape = (self.setup.runs, self.setup.influencers)
        if values.shape != shape:
            raise ValueError(
                f"policy {self.policy.name!r} gave {what} of shape {values.shape}; "
                f"that must be (runs, influencers), here {shape}"
            )
        return values

    def _draw_noise(self) -> None:
        self._noise = draws.noise(
            seed=self.setup.seed,
            runs=self.setup.run_numbers,
            campaign=self.ledger.index,
            rounds=self.setup.rounds,
            influencers=self.setup.influencers,
        )


@compiled  # 6 times as fast as NumPy, which would add 3% to the time of LSVI-GT-UCB
def _take_best(scores: Floats, noise: Floats, free: Bools, count: int) -> Ints:
    """Each run's `count` best free influencers, who stop being free. Fewer, if a run has fewer."""
    runs = len(scores)
    for run in range(runs):
        count = min(count, int(free[run].sum()))
    chosen = np.empty((runs, count), np.int64)
    for run in range(runs):
        for slot in range(count):
            best = _best(scores[run], noise[run], free[run])
            chosen[run, slot] = best
            free[run, best] = False
    return chosen


@compiled
def _best(scores: Floats, noise: Floats, free: Bools) -> int:
    """The best free influencer. Of those who differ by rounding alone, the one with most noise."""
    top = -np.inf
    for k in range(len(scores)):
        if free[k]:
            top = max(top, scores[k])
    floor = top - TIE * abs(top) if np.isfinite(top) else top
    best = -1
    for k in range(len(scores)):
        tied = free[k] and scores[k] >= floor
        if tied and (best < 0 or noise[k] > noise[best]):
            best = k
    return best
