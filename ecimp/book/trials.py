"""Repeats a campaign whose true chances are known, to hold Good-Turing against the truth."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from .. import estimators
from ..arrays import Floats, offsets_of
from ..campaign import Campaign, Setup, Spreads
from ..estimators import Fatigue


class Case(NamedTuple):
    """A world of 500 alike users, in which the theorem is tried."""

    chance: float  # p(j)
    known_spread: float | None  # λ, or None if λ̂ must stand in
    context: float = 0.0
    all_or_nothing: bool = False


CASES = {
    "as assumed": Case(0.03, known_spread=15),
    "strong context": Case(0.03, known_spread=15, context=4),
    "all or nothing": Case(0.03, known_spread=15, all_or_nothing=True),
    "λ estimated": Case(0.0004, known_spread=None),
}


class Trials(NamedTuple):
    """The first influencer's numbers after 1, 2, ... plays, each as (plays, campaigns)."""

    estimate: Floats
    """R̂ of Eq. 8."""
    spread: Floats
    """λ̂ of Eq. 9."""
    truth: Floats
    """R of Eq. 11."""


def repeat_campaign(
    chances: Floats,
    plays: int,
    campaigns: int,
    fatigue: Fatigue = "1",
    gamma: Fatigue | None = None,
    all_or_nothing: bool = False,
    seed: int = 0,
    context: float = 0.0,
) -> Trials:
    """Play every influencer in every round. `chances` is (users,) or (influencers, users).

    The world tires by `fatigue`. The estimator assumes `gamma`, which is by default the same.
    With `all_or_nothing`, one draw decides for all of a play's users. With `context`, a chance is
    multiplied by sigmoid(taste × message), and `context` is the messages' standard deviation.
    """
    rng = np.random.default_rng(seed)
    chances = np.atleast_2d(chances)
    K, users = chances.shape
    real_curve = estimators.fatigue_curve(fatigue, plays)
    assumed_curve = estimators.fatigue_curve(gamma or fatigue, plays)
    tastes = rng.normal(1, 1, users)
    messages = rng.normal(0, context, (plays + 1, campaigns, 1, 1))

    def chance(n: int) -> Floats:
        appeal = special.expit(tastes * messages[n]) if context else 1
        return real_curve[n] * chances * appeal

    # The campaigns are played side by side, as the runs of one ledger.
    ledger = Campaign(
        Setup(campaigns, influencers=K, users=users, context_size=1, L=K, campaigns=1, rounds=plays)
    )
    everyone = np.tile(np.arange(K), (campaigns, 1))
    draws_in_a_play = 1 if all_or_nothing else users
    estimate = np.empty((plays, campaigns))
    spread = np.empty((plays, campaigns))
    truth = np.empty((plays, campaigns))
    for n in range(plays):
        hits = rng.random((campaigns, K, draws_in_a_play)) < chance(n)
        _, _, responders = hits.nonzero()
        sizes = np.count_nonzero(hits, axis=2).ravel()
        ledger.record(everyone, Spreads(responders, offsets_of(sizes)))
        view = ledger.view(context=np.zeros((campaigns, 1)), noise=np.zeros((campaigns, K)))
        estimate[n] = estimators.remaining_potential(view.hapaxes, view.plays, assumed_curve)[:, 0]
        spread[n] = estimators.expected_spread(view.rewards, view.plays, assumed_curve)[:, 0]
        truth[n] = estimators.true_potential(chance(n + 1)[..., 0, :], view.reached)
    return Trials(estimate, spread, truth)


def coverage(trials: Trials, spread: float | None, t: int, delta: float) -> tuple[Floats, ...]:
    """Theorem 4.1 after the last play, on groups of t campaigns: Q - Q̂ and its two limits.

    `spread` is the true λ, or None to put λ̂ in its place as a policy must.
    """
    plays, campaigns = trials.truth.shape
    groups = campaigns // t

    def grouped(by_play: Floats) -> Floats:
        return by_play[-1, : groups * t].reshape(groups, t)

    lambdas = grouped(trials.spread) if spread is None else np.full((groups, t), spread)
    low, high = estimators.theorem_interval(lambdas, np.full((groups, t), plays), delta)
    error = grouped(trials.truth)[:, -1] - grouped(trials.estimate).mean(axis=1)
    return error, low, high


def coverage_table(delta: float = 0.05, campaigns: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """How often Theorem 4.1's limits hold after 10 plays to 500 users: a row for each case and t.

    `low` and `high` are an exact 95% interval for the `coverage`. `width` is the mean distance
    between the limits, and `needed` is the width of the middle 1 - δ of the errors.
    """
    rows = []
    for name, case in CASES.items():
        trials = repeat_campaign(
            np.full(500, case.chance),
            plays=10,
            campaigns=campaigns,
            all_or_nothing=case.all_or_nothing,
            seed=seed,
            context=case.context,
        )
        for t in (1, 2, 5, 50):
            error, low, high = coverage(trials, case.known_spread, t, delta)
            held = stats.binomtest(np.count_nonzero((low <= error) & (error <= high)), len(error))
            interval = held.proportion_ci()
            middle = np.quantile(error, [delta / 2, 1 - delta / 2])
            rows.append(
                {
                    "case": name,
                    "t": t,
                    "coverage": held.statistic,
                    "low": interval.low,
                    "high": interval.high,
                    "width": np.mean(high - low),
                    "needed": np.ptp(middle),
                }
            )
    return pd.DataFrame(rows)
