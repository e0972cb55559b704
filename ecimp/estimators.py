"""The paper's formulas as pure functions. Arrays may have any leading axes."""

import math
from collections.abc import Callable

import numpy as np

from . import checks
from .arrays import Bools, Floats, Ints, compiled

Fatigue = str | Callable[[Floats], Floats]
FATIGUE_POWERS = {"1/n": 1.0, "1/sqrt(n)": 0.5, "1": 0.0}


def fatigue_curve(gamma: Fatigue, plays: int) -> Floats:
    """γ(1), ..., γ(`plays` + 1).

    `gamma` is "1/n", "1/sqrt(n)", "1" or a function of an array of n.
    """
    n = np.arange(1.0, plays + 2)
    if not callable(gamma):
        checks.one_of("gamma", str(gamma), FATIGUE_POWERS)
        return n ** -FATIGUE_POWERS[str(gamma)]
    curve = np.broadcast_to(gamma(n), n.shape).astype(float)
    if not (np.isfinite(curve) & (curve > 0)).all():
        raise ValueError("gamma must give a positive number for every play")
    return curve


def _discounted_mean(counts: Floats, plays: Ints, curve: Floats) -> Floats:
    """γ(n+1)/n · Σ counts(i)/γ(i), or 0 where n is 0."""
    rows = counts.reshape(plays.size, counts.shape[-1])
    return _discounted_rows(rows, plays.ravel(), curve).reshape(plays.shape)


@compiled  # it looks only at the plays made; NumPy's product adds 4% to LSVI-GT-UCB's time
def _discounted_rows(counts: Floats, plays: Ints, curve: Floats) -> Floats:
    means = np.zeros(len(plays))
    for row, n in enumerate(plays):
        gamma_of_next = curve[n]  # the curve starts at γ(1), so this is γ(n+1)
        for i in range(n):
            means[row] += gamma_of_next / n * counts[row, i] / curve[i]
    return means


def remaining_potential(hapaxes: Floats, plays: Ints, curve: Floats) -> Floats:
    """Eq. 5 and 8: R̂ = γ(n+1)/n · Σ hapaxes(i)/γ(i), over the plays i on the last axis.

    `hapaxes` counts them by play, n is `plays`, and γ is `curve`, from `fatigue_curve`.

    Examples
    --------
    >>> from ecimp.estimators import fatigue_curve, remaining_potential
    >>> float(remaining_potential(np.array([4, 1]), np.array(2), fatigue_curve("1/n", 2)))
    1.0
    """
    return _discounted_mean(hapaxes, plays, curve)


def expected_spread(rewards: Floats, plays: Ints, curve: Floats) -> Floats:
    """Eq. 9: λ̂ = γ(n+1)/n · Σ r(i)/γ(i), over the plays i on the last axis.

    r is `rewards`, n is `plays`, and γ is `curve`, from `fatigue_curve`.
    """
    return _discounted_mean(rewards, plays, curve)


def good_turing_bonus(spread: Floats, plays: Ints, x: float) -> Floats:
    """β = (1+√2)·√(λx/n) + x/(3n), where λ is `spread` and n is `plays`.

    `x` is log 4h in Eq. 9, and log(4/δ) in Theorem 4.1.
    """
    share = x / plays
    return (1 + math.sqrt(2)) * np.sqrt(spread * share) + share / 3


def long_root_bonus(spread: Floats, plays: Ints, x: float) -> Floats:
    """β as Eq. 9 prints it, (1+√2)·√(λx/n + x/(3n)), from `spread`, `plays` and `x` as above."""
    share = x / plays
    return (1 + math.sqrt(2)) * np.sqrt(spread * share + share / 3)


def campaign_mean(total: Floats, campaigns: Floats) -> Floats:
    """Eq. 10: a `total` over campaigns, divided by the number of `campaigns`, or ∞ for none."""
    return np.divide(total, campaigns, out=np.full(total.shape, np.inf), where=campaigns > 0)


def true_potential(chances: Floats, reached: Bools) -> Floats:
    """Eq. 11: the next play's `chances`, summed over the users who are not yet `reached`."""
    return np.where(reached, 0, chances).sum(axis=-1)


def theorem_interval(spread: Floats, plays: Ints, delta: float) -> tuple[Floats, Floats]:
    """Theorem 4.1: limits for Q - Q̂, from each campaign's λ and n on the last axis.

    λ is `spread` and n is `plays`. The limits may fail with a chance of `delta`.
    """
    bonus = good_turing_bonus(spread, plays, math.log(4 / delta))
    low = -(bonus + (plays + 1) * spread / plays).mean(axis=-1)
    high = spread[..., -1] + bonus.mean(axis=-1)
    return low, high


def pooled_bonus(mean: Floats, plays: int, campaigns: int, delta: float) -> Floats:
    """Not in the paper: what to add to a `mean` of R̂ over campaigns so that it bounds E R.

    There are `campaigns` of `plays` plays each, and the bound may fail with a chance of `delta`.
    """
    share = math.log(1 / delta) / (plays * campaigns)
    return np.sqrt(2 * mean * share) + 2 * share


def exploration_factor(c: float, d: int, campaigns: int, rounds: int, delta: float) -> float:
    """Eq. 7: ζ = c·d·H·√log(2dTH/δ).

    `c` scales the bonus, `d` counts the features, T is `campaigns`, H is `rounds` and δ is `delta`.
    """
    return c * d * rounds * math.sqrt(math.log(2 * d * campaigns * rounds / delta))


def optimistic_q(mean: Floats, variance: Floats, zeta: float, cap: float) -> Floats:
    """Eq. 7: Q̂ = φ·θ + ζ·√(φ'Σ⁻¹φ), but at most `cap`, which the paper does not have.

    φ·θ is `mean`, φ'Σ⁻¹φ is `variance`, and ζ is `zeta`, from `exploration_factor`.
    """
    return np.minimum(mean + zeta * np.sqrt(np.maximum(variance, 0)), cap)


def regression_target(reward: Floats, next_q: Floats) -> Floats:
    """Eq. 6: y = `reward` + V̂, where V̂ is the best next Q̂, `next_q`, or the 0 of not playing."""
    return reward + np.maximum(next_q, 0)


def combined_q(lsvi: Floats, good_turing: Floats) -> Floats:
    """Eq. 12: the more optimistic of the two sides, `lsvi` and `good_turing`, both in users."""
    return np.maximum(lsvi, good_turing)
