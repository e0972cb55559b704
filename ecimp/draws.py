"""Randomness keyed by seed, run, campaign, round and influencer.

No draw depends on a policy's choices or on which runs share a batch, so every policy meets the
same world however the work is divided. The hash gives the same numbers on every processor.
"""

import numpy as np

from .arrays import Floats, Ints, dense

LARGEST_SEED = 2**63 - 1
SPREADS = 0  # the stream of keys that a world draws from
NOISE = 1  # the stream that breaks ties
U64 = np.uint64


@dense  # the worlds' compiled samplers call this and `uniform`
def mix(key: np.uint64, index: int) -> np.uint64:
    """Output number `index` of the SplitMix64 stream that starts at `key`."""
    z = U64(key) + (U64(index) + U64(1)) * U64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> U64(30))) * U64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U64(27))) * U64(0x94D049BB133111EB)
    return z ^ (z >> U64(31))


@dense
def uniform(key: np.uint64, index: int) -> np.float32:
    """That output as a number from 0 to below 1."""
    top_24_bits = np.int32(mix(key, index) >> U64(40))
    return np.float32(top_24_bits) * np.float32(2.0**-24)


@dense  # 8 times as fast as NumPy
def keys(stream: int, seed: int, runs: Ints, campaign: int, rounds: int, K: int) -> Ints:
    """A random 64-bit key for each possible play of a campaign: (rounds, runs, influencers)."""
    out = np.empty((rounds, len(runs), K), np.uint64)
    stream_key = mix(mix(U64(0), seed), stream)
    for r in range(len(runs)):
        run_key = mix(stream_key, runs[r])
        campaign_key = mix(run_key, campaign)
        for h in range(rounds):
            round_key = mix(campaign_key, h)
            for k in range(K):
                out[h, r, k] = mix(round_key, k)
    return out


def noise(seed: int, runs: Ints, campaign: int, rounds: int, influencers: int) -> Floats:
    """Uniform numbers, independent of the spreads: (rounds, runs, influencers)."""
    drawn = keys(NOISE, seed, runs, campaign, rounds, influencers)
    top_53_bits = (drawn >> U64(11)).astype(np.int64)
    return top_53_bits * 2.0**-53


def generators(seed: int, runs: Ints, stream: int | None = None) -> list[np.random.Generator]:
    """A NumPy generator for each run. Those of another `stream` are independent of them."""
    spawn_keys = [[run] if stream is None else [run, stream] for run in runs]
    sequences = [np.random.SeedSequence(seed, spawn_key=key) for key in spawn_keys]
    return [np.random.default_rng(sequence) for sequence in sequences]
