"""This book's own policy: how many will respond, times how many of them are new."""

from dataclasses import dataclass

import numpy as np

from .. import checks
from ..arrays import Floats, Ints
from ..campaign import Feedback, Setup, View
from ..kalman import Filters, times
from .base import Policy, untried_first
from .fans import Fans

PARTS = ("context", "sharing", "drift", "fatigue", "tails", "freshness", "foresight", "exploration")
LEVEL, FORM, FATIGUE, TASTE = range(4)  # the kinds of coefficient, and their places in x
# A first guess at the variance of each kind among influencers, which counts as 4 coefficients.
GUESSES, TRUST = np.array([1, 0.1, 1e-5, 1]), 4
SHARED = np.array([1e6, 1e-9, 1, 1])  # the most variance that a part which all share may have
# Whether own tastes count; what they and form keep from one campaign to the next; log odds against.
MODELS = [(0, 1.0, 0), (1, 1.0, 3), (1, 0.95, 7), (1, 0.3, 7)]
BORROWED = 30  # an influencer's noise and tail start from everyone's, which count as so many plays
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

    def bytes_per_run(self, setup: Setup) -> int:
        return 64 * setup.influencers * (TASTE + min(setup.context_size, MOST_AXES)) ** 2

    def _share(self, view: View) -> Floats:
        """Good-Turing: the share of past responses whose users no *other* play has made active."""
        fresh = self._fans.inactive + np.einsum("rkh->rk", view.hapaxes)
        return ((fresh + 1) / (self._fans.responses + 1)) ** (self.without != "freshness")

    def _gain(self, view: View, spread: Floats) -> Floats:
        """The new users in such a spread, less those whom later rounds would bring without it."""
        to_come = (1 - (view.round + 1) / self.setup.rounds) * (self.without != "foresight")
        usual = (view.total_plays - view.plays) / max(view.campaign, 1)  # plays in a campaign
        n, fatigue = view.plays + 1, -self._sizes.shared[:, FATIGUE, None]
        _, log, _, tired = self._sizes.means
        rested = np.expm1(log + fatigue * tired)  # a usual spread, were there no fatigue
        tiring = rested * (n**-fatigue - (n + usual * to_come) ** -fatigue)
        return np.maximum(spread - tiring, 0) * self._share(view) * self._final_share**to_come

    def scores(self, view: View) -> Floats:
        _, mean, doubt = self._sizes.forecast(view)
        H, keep = self.setup.rounds, self._sizes.fit.keep[:, FORM, None]
        # What a play teaches is worth more, the more rounds are left before it is out of date.
        left = max(self.setup.campaigns - view.campaign, 1) * H - view.round - 1
        stakes = np.minimum(left, H / (1 - keep**2 + 1e-9)) * (self.without != "exploration")
        hope = np.sqrt(doubt * np.log1p(stakes / 40 / (view.total_plays + 1)))
        return untried_first(self._gain(view, np.expm1(mean + hope)), view)

    def explain(self, view: View) -> dict[str, np.ndarray]:
        median, mean, doubt = self._sizes.forecast(view)
        spread, share = np.expm1(mean), self._share(view)
        new, gain = spread * share, self._gain(view, spread)
        # 90% limits, from our doubt, the post's luck, and luck in who is new.
        margin = 1.645 * np.sqrt(doubt + self._sizes.noise + (1 - share) / (1 + new))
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
        self._sizes.fit.advance(view.campaign + 1)


class Sizes:
    """Bayesian regressions: y = log(1 + spread) = x·(shared + the influencer's θ) + noise.

    x is 1 for a lasting level, 1 for a passing form, log(1 + earlier plays), and the context.
    """

    def __init__(self, setup: Setup, without: str | None) -> None:
        R, K, d = setup.runs, setup.influencers, setup.context_size
        self.kinds = np.eye(4)[np.arange(TASTE + min(d, MOST_AXES)).clip(max=TASTE)]  # (D, 4)
        self.variances = np.tile(GUESSES, (R, 1))
        self.shared: Floats = np.zeros((R, len(self.kinds)))
        self.n, self.means = np.zeros((R, K)), np.zeros((4, R, K))  # of what `add` lists
        self.centre, self.unit = np.zeros((2, R, 1, d))
        self.axes = np.zeros((R, d, min(d, MOST_AXES)))
        self.record: list[tuple[np.ndarray, ...]] = []
        self.without, self.fitted, self.runs = without, 0, np.arange(R)[:, None]
        self.noise, self.fit = np.full((R, K), 0.5), self._blank(1, 1.0)

    def forecast(self, view: View) -> tuple[Floats, Floats, Floats]:
        """On the log scale: the median, the mean, and the variance of our estimate of them."""
        x = self._features(view.context[:, None], view.plays)
        own, doubt = self.fit.predict(x)
        median = own + times(x, self.shared)
        # The log of the mean lies above the mean of the logs, by what the fit leaves unexplained.
        spread, log, square, _ = self.means
        scatter, tail = _borrow(self.n * [square - log**2, np.log1p(spread) - log], self.n)
        tail *= np.minimum(self.noise / (scatter + 1e-9), 1) * (self.without != "tails")
        return median, np.maximum(median + tail, 0), doubt

    def add(self, view: View, feedback: Feedback) -> None:
        """Learn from a round. Whenever the record has grown enough, start again from all of it."""
        who, y, played = feedback.chosen, np.log1p(feedback.sizes), (self.runs, feedback.chosen)
        plays, contexts = view.plays[played], view.context[self.runs + 0 * who]
        self.n[played] += 1
        seen = np.array([feedback.sizes, y, y**2, np.log1p(plays)])
        self.means[:, *played] += (seen - self.means[:, *played]) / self.n[played]
        self.record.append((who, when := np.full_like(who, view.campaign), y, contexts, plays))
        if self.n[0].sum() > self.fitted * (1.25 if self.fitted < 300 else 2):
            self._refit(view.campaign)
        else:
            self._learn(self.fit, who, when, y, self._features(contexts, plays))
        self._estimate_noise()

    def _features(self, contexts: Floats, plays: Ints) -> Floats:
        x = np.ones((*plays.shape, len(self.kinds)))
        x[..., FATIGUE] = np.log1p(plays) * (self.without != "fatigue")
        x[..., TASTE:] = ((contexts - self.centre) * self.unit).clip(-2, 2) @ self.axes
        return x

    def _blank(self, tastes: int, keep: float | Floats) -> Filters:
        prior = self.variances @ self.kinds.T * np.where(self.kinds[:, TASTE], tastes, 1)
        passing = self.kinds[:, FORM] + self.kinds[:, TASTE]
        return Filters(self.n.shape[1], prior, np.where(passing, keep, 1))

    def _learn(self, fit: Filters, who: Ints, when: Ints, y: Floats, x: Floats) -> Floats:
        return fit.learn(who, when, x, y - times(x, self.shared), self.noise)

    def _refit(self, campaign: int) -> None:
        """Estimate the variances, and then keep the model that the record surprises least."""
        self.record = [tuple(map(np.hstack, zip(*self.record, strict=True)))]
        who, when, y, contexts, plays = self.record[0]
        self._standardise(who, y - self.means[1, self.runs, who], contexts)
        self.fitted, past = who.shape[1], (who, when, y, self._features(contexts, plays))
        for _ in range(2):
            self.fit = self._blank(1, self.fit.keep[:, FORM, None])
            self._learn(self.fit, *past)
            self._estimate_noise()
            self._pool()
        models = MODELS[: 2 if self.without == "drift" else None]
        fits = [self._blank(tastes, keep) for tastes, keep, _ in models]
        surprise = [self._learn(fit, *past) + m[2] for fit, m in zip(fits, models, strict=True)]
        best = np.argmin(surprise, axis=0)
        for name, kept in vars(self.fit).items():
            kept[:] = [getattr(fits[m], name)[r] for r, m in enumerate(best)]
        self.fit.advance(campaign)

    def _estimate_noise(self) -> None:
        part = 1 / self.n.shape[1]  # of one made-up error, so that the noise is never 0
        self.noise = _borrow(self.fit.squares + 0.3 * part, self.n + part)

    def _pool(self) -> None:
        """Move what the influencers agree on to `shared`, and measure how far they differ."""
        theta, P, prior, kinds = self.fit.theta, self.fit.P, self.fit.prior, self.kinds
        known = np.eye(len(kinds)) - P / prior[:, None, None]  # the share of variance that is gone
        theta = theta + times(known, self.shared[:, None])  # as if nothing were shared yet
        pooled = known.sum(axis=1)

        def agreed(variances: Floats) -> Floats:
            penalty = (prior / (variances @ kinds.T))[:, None] * np.eye(len(kinds))
            return np.linalg.solve(pooled + penalty, theta.sum(axis=1)[..., None])[..., 0]

        # James and Stein's rule: shrink each kind by the part of its size that luck would explain.
        loose = agreed(SHARED)
        size = (loose / prior * times(pooled * (kinds @ kinds.T), loose)) @ kinds
        real = np.maximum(1 - (1.5 * kinds.sum(axis=0) + 4) / (size + 1e-9), 0)
        real[:, FATIGUE] *= loose[:, FATIGUE] < 0
        real[:, TASTE] *= self.without != "sharing"
        variances = 1e-12 + real * (loose**2 @ kinds) / kinds.sum(axis=0)
        self.shared = agreed(np.maximum(variances, [SHARED[LEVEL], 0, 0, 0]))
        squares = ((theta - times(known, self.shared[:, None])) ** 2).sum(axis=1) @ kinds
        count = np.einsum("rii->ri", pooled) @ kinds
        self.variances = (squares + TRUST * GUESSES) / (count + TRUST)

    def _standardise(self, who: Ints, errors: Floats, contexts: Floats) -> None:
        """Free the contexts of their units, and give them a usual length of 1."""
        span, d = np.ptp(contexts, axis=1, keepdims=True), contexts.shape[2]
        self.centre = contexts.mean(axis=1, keepdims=True)
        self.unit = (self.without != "context") / np.where(span, span, np.inf)
        x, axes = (contexts - self.centre) * self.unit, np.eye(d)
        if d > MOST_AXES:  # columns that are tied to the spreads weigh more, to survive the cut
            pulls, sums = x * errors[..., None], np.zeros((*self.n.shape, 2, d))
            np.add.at(sums, (self.runs, who), np.stack([pulls, pulls**2], axis=2))
            ties = 1e-9 + (sums[:, :, :1] ** 2 / (sums[:, :, 1:] + 1e-9)).sum(axis=1)
            axes = ties.mT * np.linalg.eigh(ties.mT * (x.mT @ x) * ties)[1][..., -MOST_AXES:]
        length = np.sqrt(((x @ axes) ** 2).sum(axis=2).mean(axis=1))[:, None, None]
        self.axes = axes / np.where(length, length, 1)


def _borrow(sums: Floats, n: Floats) -> Floats:
    """Each influencer's mean over n plays, pulled towards everyone's."""
    everyone = sums.sum(axis=-1, keepdims=True) / max(n[0].sum(), 1)
    return (sums + BORROWED * everyone) / (n + BORROWED)
