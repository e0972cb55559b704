"""This book's own policy. It is not in the paper."""

from dataclasses import dataclass

import numpy as np

from .. import checks
from ..arrays import Floats, Ints
from ..campaign import Feedback, Setup, View
from .base import Policy
from .memory import Memory

# Of five estimates: from all plays, recent ones, similar contexts, the same context, and hapaxes.
FIRST_WEIGHTS = np.array([0, 0, 0.9, 0.1, 0])
FATIGUE_POWERS = np.linspace(0, 1.5, 16)
EVIDENCE = 20  # how strongly the weights, and no fatigue, hold out against the record


@dataclass
class FreshReach(Policy):
    """Asks how many new users each remembered play would bring now, and averages by context.

    `exploration` scales a bonus that shrinks with an influencer's plays. `patience`, from 0 to 1,
    discounts users who are usually reached later in a campaign anyway. The switches are for
    ablations: weighing plays by their context, knowing which members of an audience are already
    active, and learning the weights and the fatigue from the policy's own record.
    """

    name = "fresh-reach"
    exploration: float = 3.0
    patience: float = 0.8
    use_context: bool = True
    use_audiences: bool = True
    use_record: bool = True

    def __post_init__(self) -> None:
        self.exploration = checks.number("exploration", self.exploration)
        self.patience = checks.number("patience", self.patience, 0, 1)
        for switch in ("use_context", "use_audiences", "use_record"):
            checks.one_of(switch, getattr(self, switch), [True, False])

    def start(self, setup: Setup) -> None:
        self._memory, self._record = Memory(setup), Record(setup)
        self._rows = np.arange(setup.runs)[:, None]
        self._earned, self._played = np.zeros((setup.runs, 1)), 0

    def _parts(self, view: View) -> tuple[Floats, Floats, Floats]:
        """The fatigue; the new users who would not come anyway; and the exploration bonus."""
        share_to_come = 1 - (view.round + 1) / self.setup.rounds
        means = self._memory.means(view, self.patience * share_to_come)
        if not self.use_context:
            means[..., 2:] = means[..., :1]
        hapaxes = view.hapaxes[..., : view.plays.max()].sum(axis=-1)
        good_turing = (hapaxes + means[..., 0]) / (view.plays + 1)  # with one play's worth of prior
        self._means, unique = np.concatenate([means, good_turing[..., None]], axis=-1)
        usual_reward = self._earned / max(self._played, 1)
        bonus = self.exploration * usual_reward / np.maximum(view.total_plays, 1)
        return self._record.fatigue[self._rows, view.plays], self._record.blend(unique), bonus

    def scores(self, view: View) -> Floats:
        fatigue, unique, bonus = self._parts(view)
        return np.where(view.total_plays > 0, fatigue * (unique + bonus), np.inf)

    def observe(self, view: View, feedback: Feedback) -> None:
        self._parts(view)
        if self.use_audiences:
            self._memory.audiences.spend(feedback)
        self._memory.add(view, feedback)
        self._earned += feedback.rewards.sum(axis=1, keepdims=True)
        self._played += feedback.chosen.shape[1]
        if self.use_record and view.campaign and feedback.chosen.size:
            played = self._rows, feedback.chosen
            rewards = feedback.rewards * (view.total_plays[played] > 0)  # else none was predicted
            self._record.pending.append((self._means[played], view.plays[played], rewards))

    def end_campaign(self, view: View) -> None:
        self._memory.restart()
        if self._record.pending:
            self._record.refit()

    def explain(self, view: View) -> dict[str, np.ndarray]:
        fatigue, unique, bonus = self._parts(view)
        expected = np.maximum(self._record.blend(self._means), 0)
        parts = {"expected_new": expected, "reached_anyway": expected - unique, "bonus": bonus}
        return {k: np.where(view.total_plays > 0, fatigue * v, np.nan) for k, v in parts.items()}


class Record:
    """Learns from past predictions how to weigh the estimates, and how fast influencers tire."""

    def __init__(self, setup: Setup) -> None:
        self.weights = np.tile(FIRST_WEIGHTS, (setup.runs, 1))
        self.fatigue = np.ones((setup.runs, setup.rounds))  # by plays so far in the campaign
        self.pending: list[tuple[Floats, Ints, Floats]] = []  # means, plays and rewards
        self._curves = np.arange(1.0, setup.rounds + 1) ** -FATIGUE_POWERS[:, None]
        self._products = np.zeros((setup.runs, len(FIRST_WEIGHTS) + 1, len(FIRST_WEIGHTS) + 1))
        self._earned, self._predicted = np.zeros((2, setup.runs, setup.rounds))
        self._count = 0

    def blend(self, means: Floats) -> Floats:
        """The weighted sum of the estimates on the last axis."""
        return np.einsum("rkm,rm->rk", means, self.weights)

    def refit(self) -> None:
        """Take in the pending plays."""
        means, plays, rewards = (np.hstack(part) for part in zip(*self.pending, strict=True))
        self.pending.clear()
        self._count += plays.shape[1]
        cells = np.arange(len(plays))[:, None], plays
        np.add.at(self._earned, cells, rewards)
        np.add.at(self._predicted, cells, means @ FIRST_WEIGHTS)
        self._fit_fatigue()
        self._fit_weights(means * self.fatigue[cells][..., None], rewards)

    def _fit_weights(self, means: Floats, rewards: Floats) -> None:
        """Ridge regression of the first weights' errors, with a penalty on the errors' scale."""
        columns = np.dstack([means, rewards - means @ FIRST_WEIGHTS])
        self._products += np.einsum("rpi,rpj->rij", columns, columns)
        penalty = EVIDENCE * self._products[:, -1:, -1:] / self._count
        gram = self._products[:, :-1, :-1] + penalty * np.eye(len(FIRST_WEIGHTS))
        change = np.linalg.pinv(gram, 1e-10, hermitian=True) @ self._products[:, :-1, -1:]
        self.weights = FIRST_WEIGHTS + change[..., 0]

    def _fit_fatigue(self) -> None:
        """The power of the play count with the best Poisson likelihood, for any overall level."""
        shares = self._earned / (self._earned.sum(axis=1, keepdims=True) + 1e-9)
        fit = shares @ np.log(self._curves).T - np.log(self._predicted @ self._curves.T + 1e-9)
        self.fatigue = self._curves[(self._count * fit - EVIDENCE * FATIGUE_POWERS).argmax(axis=1)]
