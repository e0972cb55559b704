"""Fresh-reach, slowly: sets for the users, and one covariance matrix in place of each filter."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ecimp.policies.fresh_reach import GUESSES, MODELS, SHARED


@dataclass(eq=False)
class Play:
    campaign: int
    influencer: int
    number: int  # 1 for the influencer's first play in the campaign
    context: np.ndarray
    users: set
    noise: float = 0  # the variance that the policy assumed for it


def size(play):
    return np.log(1 + len(play.users))


def fresh_share(plays, k, campaign):
    """Each of k's responses is fresh unless another play of this campaign reached that user."""
    now = [play for play in plays if play.campaign == campaign]
    fresh = [
        not any(user in other.users for other in now if other is not play)
        for play in plays
        if play.influencer == k
        for user in play.users
    ]
    return (sum(fresh) + 1) / (len(fresh) + 1)


class Regression:
    """One influencer's own coefficients in some campaign, given all their plays at once."""

    def __init__(self, model, plays, campaign=None):
        prior, keep, when = model.prior(), model.keeps(), np.array([p.campaign for p in plays], int)
        X = np.reshape([model.x(play) for play in plays], (len(plays), len(prior)))
        y = np.array([size(play) for play in plays]) - X @ model.shared
        noise = np.array([play.noise for play in plays])
        apart = abs(when[:, None] - when)[..., None]
        covariance = (X[:, None] * X * prior * keep**apart).sum(axis=-1) + np.diag(noise)
        ago = (max(when, default=0) if campaign is None else campaign) - when
        between = X * prior * keep ** ago[:, None]
        self.theta = between.T @ np.linalg.solve(covariance, y)
        self.P = np.diag(prior) - between.T @ np.linalg.solve(covariance, between)
        self.known = np.eye(len(prior)) - self.P / np.maximum(prior, 1e-300)
        self.squares = noise @ np.linalg.solve(np.linalg.cholesky(covariance), y) ** 2
        self.surprise = (y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(covariance)[1]) / 2


class Reference:
    def __init__(self, influencers, context_size, campaigns, rounds):
        self.K, self.T, self.H = influencers, campaigns, rounds
        self.plays, self.campaign, self.final = [], 0, np.ones(influencers)
        self.kind = np.array([0, 1, 2] + [3] * context_size)  # level, form, fatigue, tastes
        self.own = GUESSES.copy()
        self.shared, self.noise = np.zeros(len(self.kind)), [0.5] * influencers
        self.fitted, self.tastes, self.keep = 0, 1, 1.0

    def of(self, k):
        return [play for play in self.plays if play.influencer == k]

    def count(self):
        return Counter(play.influencer for play in self.plays if play.campaign == self.campaign)

    def prior(self):
        return (self.own * [1, 1, 1, self.tastes])[self.kind]

    def keeps(self):
        return np.array([1, self.keep, 1, self.keep])[self.kind]

    def x(self, play):
        context = np.clip((play.context - self.centre) / self.span, -2, 2) / self.length
        return np.array([1, 1, np.log(play.number), *context])

    def regressions(self):
        return [Regression(self, self.of(k)) for k in range(self.K)]

    def observe(self, context, played):
        count = self.count()
        for k, users in played.items():
            self.plays.append(Play(self.campaign, k, count[k] + 1, context, users, self.noise[k]))
        if len(self.plays) > self.fitted * (1.25 if self.fitted < 300 else 2):
            self.refit()
        self.estimate_noise(self.regressions())

    def estimate_noise(self, fits):
        everyone = (sum(fit.squares for fit in fits) + 0.3) / (len(self.plays) + 1)
        self.noise = [
            (fit.squares + 0.3 / self.K + 30 * everyone) / (len(self.of(k)) + 1 / self.K + 30)
            for k, fit in enumerate(fits)
        ]

    def assume_noise(self):
        for play in self.plays:
            play.noise = self.noise[play.influencer]

    def refit(self):
        contexts = np.array([play.context for play in self.plays])
        self.fitted, self.centre, self.span = len(contexts), contexts.mean(0), np.ptp(contexts, 0)
        self.span[self.span == 0] = np.inf
        self.length = (
            np.sqrt((((contexts - self.centre) / self.span) ** 2).sum() / self.fitted) or 1
        )
        self.tastes = 1
        for _ in range(2):
            self.assume_noise()
            fits = self.regressions()
            self.estimate_noise(fits)
            self.pool(fits)
        self.assume_noise()
        options = []
        for self.tastes, self.keep, odds in MODELS:
            surprise = odds + sum(fit.surprise for fit in self.regressions())
            options.append((surprise, self.tastes, self.keep))
        _, self.tastes, self.keep = min(options)

    def pool(self, fits):
        information = sum(fit.known for fit in fits) / self.prior()[:, None]
        pull = sum(fit.theta + fit.known @ self.shared for fit in fits) / self.prior()
        loose = np.linalg.solve(information + np.diag(1 / SHARED[self.kind]), pull)
        variances = np.array([SHARED[0], 1e-12, 1e-12, 1e-12])
        for kind in (2, 3) if loose[2] < 0 else (3,):
            at = self.kind == kind
            evidence = loose[at] @ information[np.ix_(at, at)] @ loose[at]
            if evidence > (luck := 1.5 * at.sum() + 4):
                variances[kind] += (1 - luck / evidence) * np.mean(loose[at] ** 2)
        shared = np.linalg.solve(information + np.diag(1 / variances[self.kind]), pull)
        own = np.array([fit.theta - fit.known @ (shared - self.shared) for fit in fits])
        known, self.shared = sum(fit.known.diagonal() for fit in fits), shared
        for kind in range(4):
            at = self.kind == kind
            self.own[kind] = ((own[:, at] ** 2).sum() + 4 * GUESSES[kind]) / (known[at].sum() + 4)

    def end_campaign(self):
        shares = np.array([fresh_share(self.plays, k, self.campaign) for k in range(self.K)])
        self.final = self.final**0.75 * shares**0.25
        self.campaign += 1

    def scatter(self, k):
        """Sums over k's plays: the squared deviations, and the heavy tail."""
        sizes = np.array([size(play) for play in self.of(k)] or [0])
        return len(sizes) * np.array([sizes.var(), np.log(np.exp(sizes).mean()) - sizes.mean()])

    def explain(self, k, context, round):
        own, n, noise, fatigue = self.of(k), self.count()[k] + 1, self.noise[k], -self.shared[2]
        x, fit = self.x(Play(0, k, n, context, set())), Regression(self, own, self.campaign)
        median, doubt = x @ (self.shared + fit.theta), x @ fit.P @ x

        everyone = sum(map(self.scatter, range(self.K))) / len(self.plays)
        scatter, tail = (self.scatter(k) + 30 * everyone) / (len(own) + 30)
        mean = max(0, median + tail * min(1, noise / (scatter + 1e-9)))
        share = fresh_share(self.plays, k, self.campaign)
        margin = 1.645 * np.sqrt(noise + doubt + (1 - share) / (np.expm1(mean) * share + 1))

        stakes = (self.T - self.campaign) * self.H - round - 1
        if self.keep < 1:
            stakes = min(stakes, self.H / (1 - self.keep**2))
        hope = np.sqrt(doubt * np.log(1 + stakes / (40 * (len(own) + 1))))
        to_come, usual = 1 - (round + 1) / self.H, (len(own) - n + 1) / max(self.campaign, 1)
        rested = np.expm1(np.mean([size(play) + fatigue * np.log(play.number) for play in own]))
        tiring = rested / n**fatigue - rested / (n + usual * to_come) ** fatigue
        return {
            "score": max(0, np.expm1(mean + hope) - tiring) * share * self.final[k] ** to_come,
            "expected_new": np.expm1(mean) * share,
            "low": np.floor(np.expm1(max(0, median - margin)) * share),
            "high": np.ceil(np.expm1(max(mean, median + margin)) * share),
        }
