"""Randomness keyed by seed, run, campaign, round and influencer.

No draw depends on a policy's choices or on which runs share a batch, so every policy meets the
same world however the work is divided.
"""

import numpy as np

from . import kernels
from .arrays import Floats, Ints

LARGEST_SEED = 2**63 - 1
SPREADS, NOISE = 0, 1


def spread_keys(seed: int, runs: Ints, campaign: int, rounds: int, influencers: int) -> Ints:
    """The key that decides each possible play's spread: (rounds, runs, influencers)."""
    return kernels.keys(seed, SPREADS, runs, campaign, rounds, influencers)


def noise(seed: int, runs: Ints, campaign: int, rounds: int, influencers: int) -> Floats:
    """Uniform numbers, independent of the spreads: (rounds, runs, influencers)."""
    keys = kernels.keys(seed, NOISE, runs, campaign, rounds, influencers)
    return (keys >> np.uint64(11)).astype(np.int64) * 2.0**-53


def context_generators(seed: int, runs: Ints) -> list[np.random.Generator]:
    """One generator for each run's contexts."""
    return [np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[r])) for r in runs]
