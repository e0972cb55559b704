"""Repeats a campaign whose true chances are known, to hold Good-Turing against the truth."""

from typing import NamedTuple

import numpy as np

from .. import estimators
from ..arrays import Floats, offsets_of
from ..campaign import Campaign, Setup, Spreads
from ..estimators import Fatigue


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
) -> Trials:
    """Play every influencer in every round. `chances` is (users,) or (influencers, users).

    The world tires by `fatigue`. The estimator assumes `gamma`, which is by default the same.
    With `all_or_nothing`, one draw decides for all of a play's users.
    """
    chances, rng = np.atleast_2d(chances), np.random.default_rng(seed)
    K, users = chances.shape
    real, assumed = (estimators.fatigue_curve(g, plays) for g in (fatigue, gamma or fatigue))
    ledger = Campaign(Setup(campaigns, K, users, 1, K, 1, plays))
    everyone, found = np.tile(np.arange(K), (campaigns, 1)), np.empty((3, plays, campaigns))
    for n in range(plays):
        hits = rng.random((campaigns, K, 1 if all_or_nothing else users)) < real[n] * chances
        activated = hits.nonzero()[2].astype(np.int32)
        ledger.record(everyone, Spreads(activated, offsets_of(hits.sum(axis=2).ravel())))
        view = ledger.view(np.zeros((campaigns, 1)), np.zeros((campaigns, K)))
        found[0, n] = estimators.remaining_potential(view.hapaxes, view.plays, assumed)[:, 0]
        found[1, n] = estimators.expected_spread(view.spreads, view.plays, assumed)[:, 0]
        found[2, n] = estimators.true_potential(real[n + 1] * chances[0], view.reached)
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
