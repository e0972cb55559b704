"""This book's own policy: how many will respond, times how many of them are new."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from .. import checks
from ..arrays import Floats, Ints, vectorised
from ..campaign import Feedback, Setup, View
from .base import Policy, untried_first
from .fans import Fans

PARTS = ("context", "sharing", "drift", "fatigue", "tails", "freshness", "foresight", "exploration")
# The models among which the record chooses. An influencer's tastes and passing form have these
# variances, in units of the noise's, and keep this much of themselves from campaign to campaign.
PRIORS = [(0, 0.3), (0, 3), (0.1, 0.1), (0.4, 0.3), (1.5, 0.6), (9, 2.5), (32, 8), (200, 50)]
MODELS = np.array([(t, form * (k < 1), k) for k in (1, 0.99, 0.93, 0.3) for t, form in PRIORS])
ODDS = {"context": 2, "drift": 4, "fatigue": 5}  # log odds against each, before any evidence
BORROWED = 15  # an influencer's noise and tail start from everyone's, which count as so many plays
Z = 1.645  # limits this many standard deviations either side hold 90%
MOST_AXES = 48  # a longer context is cut to its principal components


@dataclass
class FreshReach(Policy):
    """The expected spread for this message, times the share of it that will be new.

    It has nothing to tune. `explain` gives `expected_new`, which is `expected_spread` times
    `fresh_share`, and limits `low` and `high` that are meant to hold the next reward 9 times in 10.
    The score is `expected_new`, less those `reached_anyway` by later rounds, plus a `bonus`.

    Parameters
    ----------
    without
        A part to switch off, for an ablation: "context", "sharing", "drift", "fatigue", "tails",
        "freshness", "foresight" or "exploration".
    """

    name = "fresh-reach"
    without: str | None = None

    def __post_init__(self) -> None:
        checks.one_of("without", self.without, (None, *PARTS))

    def start(self, setup: Setup) -> None:
        self._fans, self._sizes = Fans(setup), Sizes(setup, self.without)
        self._final_share = np.ones((setup.runs, setup.influencers))  # in recent campaigns

    def _share(self, view: View) -> Floats:
        """Good-Turing: the share of past responses whose users no *other* play has made active."""
        fresh = self._fans.inactive + np.einsum("rkh->rk", view.hapaxes)
        return ((fresh + 1) / (self._fans.responses + 1)) ** (self.without != "freshness")

    def _gain(self, view: View, spread: Floats) -> Floats:
        """The new users in such a spread, less those whom later rounds would bring without it."""
        to_come = (1 - (view.round + 1) / self.setup.rounds) * (self.without != "foresight")
        usual = (view.total_plays - view.plays) / max(view.campaign, 1)  # plays in a campaign
        n, tire = view.plays + 1, self._sizes.fatigue
        _, log, _, tired = self._sizes.sums / np.maximum(view.total_plays, 1)
        rested = np.expm1(log + tire * tired)  # a usual spread, were there no fatigue
        tiring = rested * (n**-tire - (n + usual * to_come) ** -tire)
        return np.maximum(spread - tiring, 0) * self._share(view) * self._final_share**to_come

    def scores(self, view: View) -> Floats:
        _, mean, noise, doubt = self._sizes.predict(view)
        H, keep = self.setup.rounds, self._sizes.keep[:, 1:2]
        # What a play teaches is worth more, the more rounds are left before it is out of date.
        left = max(self.setup.campaigns - view.campaign, 1) * H - view.round - 1
        stakes = np.minimum(left, H / (1 - keep**2 + 1e-9)) * (self.without != "exploration")
        hope = np.sqrt(noise * doubt * np.log1p(stakes / 3 * doubt / (1 + doubt)) / 2)
        return untried_first(self._gain(view, np.expm1(mean + hope)), view)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        median, mean, noise, doubt = self._sizes.predict(view)
        spread, share = np.expm1(mean), self._share(view)
        new, gain = spread * share, self._gain(view, spread)
        margin = Z * np.sqrt(noise * (1 + doubt) + (1 - share) / (new + 1))  # luck in who is new
        low, high = np.expm1([np.maximum(median - margin, 0), np.maximum(median + margin, mean)])
        parts = {"expected_new": new, "low": np.floor(low * share), "high": np.ceil(high * share)}
        parts |= {"expected_spread": spread, "fresh_share": share}
        parts |= {"reached_anyway": new - gain, "bonus": self.scores(view) - gain}
        return {name: np.where(view.total_plays, part, np.nan) for name, part in parts.items()}

    def observe(self, view: View, feedback: Feedback) -> None:
        self._fans.add(view, feedback)
        self._sizes.add(view, feedback)

    def end_campaign(self, view: View) -> None:
        self._final_share *= (self._share(view) / self._final_share) ** (1 / 4)
        self._fans.restart()
        self._sizes.known *= self._sizes.keep[:, None, :, None] * self._sizes.keep[:, None, None]


class Sizes:
    """A Bayesian regression of log(1 + spread) for each influencer, as a Kalman filter.

    A play is a row: 1 for the influencer's level, 1 for their passing form, the context, and two
    targets, log(1 + spread) and log(1 + earlier plays in the campaign). Fatigue is the multiple of
    the second that best explains the errors in the first. In blocks, a matrix of `known` is

        prior less posterior covariance   coefficients
        coefficients                      sums of the errors' products

    so that a play adds one outer product to it. Variances are in units of the noise's.
    """

    def __init__(self, setup: Setup, without: str | None) -> None:
        R, K, d = setup.runs, setup.influencers, setup.context_size
        D = min(d, MOST_AXES) + 4
        self.known, (self.prior, self.keep) = np.zeros((R, K, D, D)), np.ones((2, R, D))
        self.centre, self.unit = np.zeros((2, R, 1, d))
        self.axes, self.offset = np.zeros((R, d, D)), np.zeros((R, 1, D))
        self.fatigue, self.sums = np.zeros((R, 1)), np.zeros((4, R, K))
        self.record: list[tuple[np.ndarray, ...]] = []
        self.without, self.fitted = without, 0

    def _rows(self, contexts: Floats, targets: Floats | int, r: int | slice = np.s_[:]) -> Floats:
        x = ((contexts - self.centre[r]) * self.unit[r]).clip(-1, 1)  # never far past what was seen
        rows = x @ self.axes[r] + self.offset[r]
        rows[..., -2:] += targets
        return rows

    def predict(self, view: View) -> tuple[Floats, Floats, Floats, Floats]:
        """On the log scale: the median, the mean, the noise's variance, and the fit's over that."""
        z, n, tire = self._rows(view.context[:, None], 0), view.total_plays, self.fatigue
        x, known = z[..., :-2].mT, self.known.reshape(len(z), -1, z.shape[-1])
        gain = self.prior[:, None] * z - (known[..., :-2] @ x).reshape(*n.shape, -1)
        median = -gain[..., -2] - tire * (gain[..., -1] + np.log1p(view.plays))

        (yy, yp), (_, pp) = self.known[..., -2:, -2:].transpose(2, 3, 0, 1)
        spread, log, square, _ = self.sums / np.maximum(n, 1)
        errors = yy + tire * (2 * yp + tire * pp)
        own = np.array([errors, n * (square - log**2), n * (np.log1p(spread) - log)])
        everyone = own.sum(axis=-1, keepdims=True) / max(n[0].sum(), 1)
        noise, scatter, tail = (own + BORROWED * everyone) / (n + BORROWED)
        # The log of the mean lies above the mean of the logs, by what the fit leaves unexplained.
        tail *= np.minimum(noise / (scatter + 1e-9), 1) * (self.without != "tails")
        return median, np.maximum(median + tail, 0), noise, np.abs(gain[..., :-2] @ x)[..., 0]

    def add(self, view: View, feedback: Feedback) -> None:
        """Learn from a round. Whenever the record has grown by half, start again from all of it."""
        who, logs = feedback.chosen, np.log1p(feedback.sizes)
        runs = np.arange(len(who))[:, None] + 0 * who
        contexts, targets = view.context[runs], np.dstack([logs, np.log1p(view.plays[runs, who])])
        self.sums[:, runs, who] += [feedback.sizes, logs, logs**2, targets[..., 1]]
        self.record.append((who, np.full_like(who, view.campaign), contexts, targets))
        if (plays := view.total_plays[0].sum() + who.shape[1]) <= 1.5 * self.fitted:
            _learn(self.known, self.prior, self.keep, who, 0 * who, self._rows(contexts, targets))
            return
        self.fitted, self.record = plays, [tuple(map(np.hstack, zip(*self.record, strict=True)))]
        for r, order in enumerate(self.record[0][0].argsort(kind="stable")):
            who, when, contexts, targets = (part[r, order] for part in self.record[0])
            level = self._standardise(r, who, contexts, targets)
            self._choose(r, level, who, view.campaign - when, self._rows(contexts, targets, r))

    def _standardise(self, r: int, who: Ints, contexts: Floats, targets: Floats) -> float:
        """Set how plays become rows. Returns the variance between influencers over that within."""
        _, first, counts = np.unique(who, return_index=True, return_counts=True)
        (N, d), K, span = contexts.shape, len(first), np.ptp(contexts, axis=0)
        self.centre[r], self.unit[r] = contexts.mean(axis=0), 1 / np.where(span, span, np.inf)
        x, axes = (contexts - self.centre[r]) * self.unit[r], np.eye(d)
        levels = np.add.reduceat(targets[:, 0], first) / counts
        y = targets[:, 0] - levels.repeat(counts)
        if d > MOST_AXES:  # columns that are plainly tied to the spreads must survive the cut
            pulls, squares = (np.add.reduceat((x * y[:, None]) ** p, first) for p in (1, 2))
            axes *= np.where((pulls**2 / (squares + 1e-9)).sum(axis=0) > chdtri(K, 0.01 / d), 6, 1)
            axes = axes @ np.linalg.eigh(axes @ (x.T @ x) @ axes)[1][:, -MOST_AXES:]
        axes *= np.sqrt(N) / (np.linalg.norm(x @ axes) or 1)

        # Tastes that everyone shares, with James-Stein shrinkage. Where each influencer's own are
        # very strong, these would only be those of whoever was played most.
        x = (x - (np.add.reduceat(x, first) / counts[:, None]).repeat(counts, axis=0)) @ axes
        solver = np.linalg.inv(x.T @ x + np.eye(x.shape[1])) @ x.T
        explained, size = y @ x @ (solver @ y), (solver * x.T).sum()
        luck = 1.5 * (size + 2) * (y @ y - explained) / max(N - K - size, 1)
        shared = solver @ y * max(1 - luck / (explained + 1e-9), 0)
        shared *= self.without not in ("sharing", "context") and self.prior[r, 2] < 5
        self.axes[r, :, 2:-2], self.axes[r, :, -2] = axes, -axes @ shared
        self.offset[r, 0, [0, 1, -2, -1]] = 1, 1, -levels.mean(), -targets[:, 1].mean()
        return (levels.var() + 1 / K) / ((y @ y + 1) / (N - K + 1))

    def _choose(self, r: int, level: float, who: Ints, ages: Ints, rows: Floats) -> None:
        """Replay the record under each model near the present one, and keep the least surprised."""
        near = (MODELS[:, 0] == self.prior[r, 2]) | (MODELS[:, 2] == self.keep[r, 1])
        (taste, form, kept), M, (K, D, _) = MODELS[near].T, near.sum(), self.known[r].shape
        known, (prior, keep), total = np.zeros((M, K, D, D)), np.ones((2, M, D)), 1 + taste + form
        prior.T[0], prior.T[1], prior.T[2:-2], keep.T[1:-2] = level * total, form, taste, kept
        known.T[-2, -2] = 1 / total / K  # one made-up error, so that the noise is never 0
        widths = _learn(known, prior, keep, who[None], ages[None], rows[None])

        (yy, yp), (_, pp) = known[..., -2:, -2:].sum(axis=1).T
        tired, odds = np.array([[0], [1]]), ODDS | {self.without: 1e9}
        fatigue = tired * np.maximum(-yp / (pp + 1e-9), 0)
        surprise = ((len(who) + 1) * np.log(yy + fatigue * yp) + np.log(total) + widths) / 2
        against = odds["context"] * (taste > 0) + odds["drift"] * (kept < 1)
        i, m = divmod((surprise + against + odds["fatigue"] * tired).argmin(), M)
        self.known[r], self.prior[r], self.keep[r] = known[m], prior[m], keep[m]
        self.fatigue[r] = fatigue[i, m]


@vectorised
def _learn(known: Floats, prior: Floats, keep: Floats, who: Ints, ages: Ints, z: Floats) -> Floats:
    """Add plays to each run, or one run's plays to each model. Sums the forecasts' log variances.

    An influencer's plays stand together, oldest first, and `ages` counts campaigns until now.
    """
    (R, N, D), gain, widths = z.shape, np.empty(z.shape[2]), np.zeros(len(known))
    if who.shape != (R, N):
        raise ValueError("the feedback must have a row for each run")
    for m, n in np.ndindex(len(known), N):
        r, variance = m % R, 1.0
        S, row = known[m, who[r, n]], z[r, n]
        for i in range(D):
            told = 0.0
            for j in range(D - 2):
                told += S[i, j] * row[j]
            gain[i] = prior[m, i] * row[i] - told
            variance += gain[i] * row[i] * (i < D - 2)
        widths[m] += np.log(variance)
        for i in range(D):
            step = gain[i] / variance
            for j in range(D):
                S[i, j] += step * gain[j]
        gap = ages[r, n] - (ages[r, n + 1] if n + 1 < N and who[r, n + 1] == who[r, n] else 0)
        if gap and keep[m, 1] < 1:
            fade = keep[m] ** gap
            for i in range(D):
                for j in range(D):
                    S[i, j] *= fade[i] * fade[j]
    return widths
