"""95% intervals: over independent runs, or over the posts of a log."""

import numpy as np

from .arrays import Floats


def _student(samples: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(samples - 1, 0.975)) if samples > 1 else np.nan


def mean_and_margin(samples: np.ndarray, axis: int = 0) -> tuple[Floats, Floats]:
    """The mean of `samples` along `axis`, and its 95% Student half-width (NaN for one sample)."""
    n = samples.shape[axis]
    standard_error = samples.std(axis=axis) / np.sqrt(max(n - 1, 1))
    return samples.mean(axis=axis), _student(n) * standard_error


def margin_over_posts(plays: Floats, earned: Floats) -> float:
    """The half-width for a difference in reward, had the log's posts drawn other audiences.

    Both arrays are (2, posts): how often two policies played each post in a run, on average, and
    what they earned from it. The difference is a sum over posts, so its variance is estimated
    from the posts' own terms. That is too small when a policy's few posts happen to include no
    hit, so we also work it out from the spread of all the posts, and take the larger.
    """
    played = plays.sum(axis=0) > 0
    first_plays, second_plays = plays[:, played]
    first_earned, second_earned = earned[:, played]
    per_play = (first_earned + second_earned) / (first_plays + second_plays)
    usual = earned.sum() / plays.sum()
    extra_plays = first_plays - second_plays
    extra_earned = first_earned - second_earned
    own = np.sum((extra_earned - usual * extra_plays) ** 2)
    pooled = np.mean((per_play - usual) ** 2) * np.sum(extra_plays**2)
    return _student(len(per_play)) * float(np.sqrt(max(own, pooled)))
