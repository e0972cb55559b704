"""The paper's five algorithms, written slowly and literally, for one run.

Nothing here comes from the package. A campaign is a list of rounds, and a round is a pair: the
context, and a dict from each played influencer to the set of users whom they activated.
"""

from dataclasses import dataclass
from math import inf, log, sqrt

import numpy as np

GAMMAS = {"1/n": lambda n: 1 / n, "1/sqrt(n)": lambda n: 1 / sqrt(n), "1": lambda n: 1}


def spreads_of(k, rounds):
    return [played[k] for _, played in rounds if k in played]


def credit(k, rounds):
    """Influencer k's reward in the last of these rounds."""
    active = {user for _, played in rounds[:-1] for users in played.values() for user in users}
    played = rounds[-1][1]
    return sum(1 / sum(user in s for s in played.values()) for user in played[k] - active)


def last_reward(k, rounds):
    ends = [h + 1 for h, (_, played) in enumerate(rounds) if k in played]
    return credit(k, rounds[: ends[-1]]) if ends else 0


def rewards_of(k, rounds):
    return [credit(k, rounds[: h + 1]) for h, (_, played) in enumerate(rounds) if k in played]


def hapaxes(k, rounds, own_only=False):
    every = [users for _, played in rounds for j, users in played.items() if j == k or not own_only]
    return [sum(sum(u in s for s in every) == 1 for u in own) for own in spreads_of(k, rounds)]


@dataclass
class Reference:
    K: int
    T: int
    H: int
    scale: float
    context_scale: float = 1
    c: float = 0.0005
    eta: float = 1.0
    delta: float | None = None  # LSVI takes 0.01 for None, and the Fat-GT baselines take log 4h
    gamma: str = "1/n"
    whole_spreads: bool = False
    own_hapaxes: bool = False
    cap: bool = False
    scale_rewards: bool = False
    features: str = "state"
    long_root: bool = False
    play_all: bool = False
    add_spread: bool = True
    theorem_bonus: bool = True

    def good_turing(self, k, rounds, earlier, delta):
        """R̂, λ̂ and β of Eq. 8 and 9 after these rounds, or None if k was never played."""
        own, g = spreads_of(k, rounds), GAMMAS[self.gamma]
        n = len(own)
        if n:
            once = hapaxes(k, rounds, self.own_hapaxes)
            r = list(map(len, own)) if self.whole_spreads else rewards_of(k, rounds)
            potential = sum(once[i - 1] * g(n + 1) / g(i) for i in range(1, n + 1)) / n
            spread = g(n + 1) / n * sum(r[s - 1] / g(s) for s in range(1, n + 1))
        else:
            firsts = [len(spreads_of(k, c)[0]) for c in earlier if spreads_of(k, c)]
            if not firsts:
                return None
            n, potential, spread = 1, np.mean(firsts), np.mean(firsts)
        x = log(4 / delta) if delta else log(4 * (len(rounds) + 1))
        if self.long_root:
            return potential, spread, (1 + sqrt(2)) * sqrt(spread * x / n + x / (3 * n))
        return potential, spread, (1 + sqrt(2)) * sqrt(spread * x / n) + x / (3 * n)

    def fat_gt(self, k, past, rounds, context):
        found = self.good_turing(k, rounds, [], self.delta)
        return found[0] + found[2] if found else inf

    def averaged(self, k, past, rounds, delta):
        h, campaigns = len(rounds), [*past, rounds]
        terms = [self.good_turing(k, c[:h], past[:t], delta) for t, c in enumerate(campaigns)]
        terms = [potential + bonus for potential, _, bonus in filter(None, terms)]
        return np.mean(terms) if terms else inf

    def rl_fat_gt(self, k, past, rounds, context):
        return self.averaged(k, past, rounds, self.delta)

    def phi(self, k, rounds, context, shared):
        scaled = np.array(context) / self.context_scale
        if shared:
            return np.array([*scaled, *(k == other for other in range(self.K))], float)
        n = len(spreads_of(k, rounds))
        r = last_reward(k, rounds)
        states = {
            "state": [*scaled, n / self.H, r / self.scale, 1],
            "raw": [*context, n, r],
            "short": [*scaled, r / self.scale, 1],
        }
        return np.array(states[self.features], float)

    @property
    def unit(self):
        """How many users LSVI counts as 1."""
        return self.scale if self.scale_rewards else 1

    def q_function(self, members, past, h, d, shared):
        """Eq. 6 and 7 for round h, from the plays of these influencers."""
        if h == self.H:
            return lambda phi: 0
        next_q = self.q_function(members, past, h + 1, d, shared)
        sigma, b = self.eta * np.eye(d), np.zeros(d)
        for campaign in past:
            context, played = campaign[h]
            for k in set(played) & set(members):
                value = 0
                if h + 1 < self.H:
                    state = campaign[: h + 1], campaign[h + 1][0], shared
                    value = max(0, *(next_q(self.phi(j, *state)) for j in members))
                phi = self.phi(k, campaign[:h], context, shared)
                sigma += np.outer(phi, phi)
                b += phi * (credit(k, campaign[: h + 1]) / self.unit + value)
        inverse = np.linalg.inv(sigma)
        zeta = self.c * d * self.H * sqrt(log(2 * d * self.T * self.H / (self.delta or 0.01)))
        most = (self.H - h) * self.scale / self.unit if self.cap else inf
        return lambda phi: min(phi @ inverse @ b + zeta * sqrt(phi @ inverse @ phi), most)

    def lsvi_separate(self, k, past, rounds, context, shared=False):
        if not any(spreads_of(k, campaign) for campaign in [*past, rounds]):
            return inf
        phi = self.phi(k, rounds, context, shared)
        members = range(self.K) if shared else [k]
        return self.unit * self.q_function(members, past, len(rounds), len(phi), shared)(phi)

    def lsvi(self, k, past, rounds, context):
        return self.lsvi_separate(k, past, rounds, context, shared=True)

    def lsvi_gt(self, k, past, rounds, context):
        delta = (self.delta or 0.01) if self.theorem_bonus else None
        found = self.good_turing(k, rounds, past, delta)
        if not found:
            return inf
        good_turing = self.averaged(k, past, rounds, delta) + self.add_spread * found[1]
        return max(self.lsvi_separate(k, past, rounds, context), good_turing)

    def scores(self, name, past, rounds, context):
        score = {
            "lsvi-gt-ucb": self.lsvi_gt,
            "lsvi-ucb": self.lsvi,
            "lsvi-ucb-separate": self.lsvi_separate,
            "fat-gt-ucb": self.fat_gt,
            "rl-fat-gt-ucb": self.rl_fat_gt,
        }[name]
        waiting = [self.play_all and not spreads_of(k, rounds) for k in range(self.K)]
        return [inf if waiting[k] else score(k, past, rounds, context) for k in range(self.K)]


def top(scores, noise, L):
    return sorted(range(len(scores)), key=lambda k: (round(scores[k], 7), noise[k]))[::-1][:L]
