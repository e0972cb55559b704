"""Fresh-reach, slowly: sets for the users, and one covariance matrix in place of each filter."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ecimp.policies.fresh_reach import MODELS


class Play(NamedTuple):
    campaign: int
    influencer: int
    number: int  # 1 for the influencer's first play in the campaign
    context: np.ndarray
    users: set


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


class Fit:
    """All that is chosen from the record, each time that it has grown by half."""

    def __init__(self, plays, influencers, last):
        self.plays, self.influencers = len(plays), influencers
        who = np.array([play.influencer for play in plays])
        X, y = np.array([play.context for play in plays]), np.array([size(play) for play in plays])
        N, K = len(plays), len(set(who))
        self.centre, self.span = X.mean(axis=0), np.ptp(X, axis=0)
        self.span[self.span == 0] = np.inf
        X = (X - self.centre) / self.span
        self.length = np.sqrt((X**2).sum() / N) or 1
        levels = [y[who == k].mean() for k in set(who)]
        self.pool, self.usual = np.mean(levels), np.mean([np.log(play.number) for play in plays])

        X = np.array([X[i] - X[who == who[i]].mean(axis=0) for i in range(N)]) / self.length
        y = np.array([y[i] - y[who == who[i]].mean() for i in range(N)])
        self.level = (np.var(levels) + 1 / K) / ((y @ y + 1) / (N - K + 1))
        ridge = np.linalg.solve(X.T @ X + np.eye(X.shape[1]), X.T)
        explained, freedom = y @ X @ ridge @ y, np.trace(X @ ridge)
        luck = 1.5 * (freedom + 2) * (y @ y - explained) / max(N - K - freedom, 1)
        self.shared = ridge @ y * max(0, 1 - luck / (explained + 1e-9)) * (last[0] < 5)

        options = []
        for tired in (False, True):
            for self.model in [m for m in MODELS if m[0] == last[0] or m[2] == last[2]]:
                groups = [[play for play in plays if play.influencer == k] for k in set(who)]
                products = sum(self.products(group) for group in groups)
                fatigue = max(0, -products[0, 1] / (products[1, 1] + 1e-9)) * tired
                total = 1 + self.model[0] + self.model[1]
                errors = 1 / total + [1, fatigue] @ products @ [1, fatigue]
                volume = sum(np.linalg.slogdet(self.noisy(group))[1] for group in groups)
                surprise = ((N + 1) * np.log(errors) + np.log(total) + volume) / 2
                against = 2 * (self.model[0] > 0) + 4 * (self.model[2] < 1) + 5 * tired
                options.append((surprise + against, self.model, fatigue))
        _, self.model, self.fatigue = min(options, key=lambda option: option[0])

    def x(self, play):
        return np.clip((play.context - self.centre) / self.span, -1, 1) / self.length

    def covariance(self, a, b):
        """Between the expected sizes of two plays by one influencer, in units of the noise."""
        taste, form, keep = self.model
        passing = (form + taste * self.x(a) @ self.x(b)) * keep ** abs(a.campaign - b.campaign)
        return self.level * (1 + taste + form) + passing

    def noisy(self, plays):
        return np.array([[self.covariance(a, b) + (a is b) for a in plays] for b in plays])

    def targets(self, play):
        return [
            size(play) - self.pool - self.x(play) @ self.shared,
            np.log(play.number) - self.usual,
        ]

    def products(self, plays):
        targets = np.array([self.targets(play) for play in plays])
        return targets.T @ np.linalg.solve(self.noisy(plays), targets)


class Reference:
    def __init__(self, influencers, campaigns, rounds):
        self.K, self.T, self.H = influencers, campaigns, rounds
        self.plays, self.fit, self.campaign, self.final = [], None, 0, np.ones(influencers)

    def count(self):
        return Counter(play.influencer for play in self.plays if play.campaign == self.campaign)

    def observe(self, context, played):
        count = self.count()
        self.plays += [Play(self.campaign, k, count[k] + 1, context, played[k]) for k in played]
        if self.fit is None:
            self.fit = Fit(self.plays, self.K, (1, 0, 1))
        elif len(self.plays) > 1.5 * self.fit.plays:
            self.fit = Fit(self.plays, self.K, self.fit.model)

    def end_campaign(self):
        shares = np.array([fresh_share(self.plays, k, self.campaign) for k in range(self.K)])
        self.final = self.final**0.75 * shares**0.25
        self.campaign += 1

    def scatter(self, k):
        """Sums over k's plays: the squared errors, the squared deviations, and the heavy tail."""
        fit, own = self.fit, [play for play in self.plays if play.influencer == k]
        errors = 1 / (1 + fit.model[0] + fit.model[1]) / self.K
        if not own:
            return np.array([errors, 0, 0])
        errors += [1, fit.fatigue] @ fit.products(own) @ [1, fit.fatigue]
        sizes = np.array([size(play) for play in own])
        tail = np.log(np.exp(sizes).mean()) - sizes.mean()
        return np.array([errors, len(own) * sizes.var(), len(own) * tail])

    def explain(self, k, context, round):
        fit, own = self.fit, [play for play in self.plays if play.influencer == k]
        n = self.count()[k] + 1
        coming = Play(self.campaign, k, n, context, set())
        between = np.array([fit.covariance(coming, play) for play in own])
        weights = np.linalg.solve(fit.noisy(own), between)
        median = weights @ [fit.targets(play) for play in own] @ [1, fit.fatigue]
        median += fit.pool + fit.x(coming) @ fit.shared - fit.fatigue * (np.log(n) - fit.usual)
        doubt = fit.covariance(coming, coming) - weights @ between

        everyone = sum(map(self.scatter, range(self.K))) / len(self.plays)
        noise, scatter, tail = (self.scatter(k) + 15 * everyone) / (len(own) + 15)
        mean = max(0, median + tail * min(1, noise / (scatter + 1e-9)))
        share = fresh_share(self.plays, k, self.campaign)
        margin = 1.645 * np.sqrt(noise * (1 + doubt) + (1 - share) / (np.expm1(mean) * share + 1))

        stakes = (self.T - self.campaign) * self.H - round - 1
        if fit.model[2] < 1:
            stakes = min(stakes, self.H / (1 - fit.model[2] ** 2))
        hope = np.sqrt(noise * doubt * np.log(1 + stakes / 3 * doubt / (1 + doubt)) / 2)
        to_come, usual = 1 - (round + 1) / self.H, (len(own) - n + 1) / max(self.campaign, 1)
        rested = np.expm1(np.mean([size(play) + fit.fatigue * np.log(play.number) for play in own]))
        tiring = rested / n**fit.fatigue - rested / (n + usual * to_come) ** fit.fatigue
        return {
            "score": max(0, np.expm1(mean + hope) - tiring) * share * self.final[k] ** to_come,
            "expected_new": np.expm1(mean) * share,
            "low": np.floor(np.expm1(max(0, median - margin)) * share),
            "high": np.ceil(np.expm1(max(mean, median + margin)) * share),
        }
