"""Repeats a campaign whose true chances are known, to hold Good-Turing against the truth."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from .. import estimators
from ..arrays import Floats, offsets_of
from ..campaign import Campaign, Setup, Spreads
from ..estimators import Fatigue

CASES: dict[str, tuple[float, float | None, dict[str, Any]]] = {  # p(j), λ if known, the world
    "as assumed": (0.03, 15, {}),
    "strong context": (0.03, 15, {"context": 4}),
    "all or nothing": (0.03, 15, {"all_or_nothing": True}),
    "λ estimated": (0.0004, None, {}),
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
    chances, rng = np.atleast_2d(chances), np.random.default_rng(seed)
    K, users = chances.shape
    real, assumed = (estimators.fatigue_curve(g, plays) for g in (fatigue, gamma or fatigue))
    tastes, messages = rng.normal(1, 1, users), rng.normal(0, context, (plays + 1, campaigns, 1, 1))
    ledger = Campaign(Setup(campaigns, K, users, 1, K, 1, plays))
    everyone, found = np.tile(np.arange(K), (campaigns, 1)), np.empty((3, plays, campaigns))

    def chance(n: int) -> Floats:
        return real[n] * chances * (special.expit(tastes * messages[n]) if context else 1)

    for n in range(plays):
        hits = rng.random((campaigns, K, 1 if all_or_nothing else users)) < chance(n)
        ledger.record(everyone, Spreads(hits.nonzero()[2], offsets_of(hits.sum(axis=2).ravel())))
        view = ledger.view(np.zeros((campaigns, 1)), np.zeros((campaigns, K)))
        found[0, n] = estimators.remaining_potential(view.hapaxes, view.plays, assumed)[:, 0]
        found[1, n] = estimators.expected_spread(view.rewards, view.plays, assumed)[:, 0]
        found[2, n] = estimators.true_potential(chance(n + 1)[..., 0, :], view.reached)
    return Trials(*found)


def coverage(trials: Trials, spread: float | None, t: int, delta: float) -> tuple[Floats, ...]:
    """Theorem 4.1 after the last play, on groups of t campaigns: Q - Q̂ and its two limits.

    `spread` is the true λ, or None to put λ̂ in its place as a policy must.
    """
    plays, campaigns = trials.truth.shape
    estimate, guessed, truth = (a[-1, : campaigns // t * t].reshape(-1, t) for a in trials)
    lam = guessed if spread is None else np.full(guessed.shape, spread)
    low, high = estimators.theorem_interval(lam, np.full(lam.shape, plays), delta)
    return truth[:, -1] - estimate.mean(axis=1), low, high


def coverage_table(delta: float = 0.05, campaigns: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """How often Theorem 4.1's limits hold after 10 plays to 500 users: a row for each case and t.

    `low` and `high` are an exact 95% interval for the `coverage`. `width` is the mean distance
    between the limits, and `needed` is the width of the middle 1 - δ of the errors.
    """
    rows = []
    for case, (chance, spread, world) in CASES.items():
        trials = repeat_campaign(np.full(500, chance), 10, campaigns, seed=seed, **world)
        for t in (1, 2, 5, 50):
            error, low, high = coverage(trials, spread, t, delta)
            held = stats.binomtest(np.sum((low <= error) & (error <= high)), len(error))
            widths = np.mean(high - low), np.ptp(np.quantile(error, [delta / 2, 1 - delta / 2]))
            rows.append((case, t, held.statistic, *held.proportion_ci(), *widths))
    return pd.DataFrame(rows, columns=["case", "t", "coverage", "low", "high", "width", "needed"])
