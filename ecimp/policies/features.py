"""φ, the features of playing each influencer in a state: (runs, influencers, d).

The paper does not define φ, and describes the state in more than one way.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..campaign import Setup, View

FeatureMap = Callable[[View, Setup], Floats]


def _context_and(view: View, context: Floats, *columns: ArrayLike) -> Floats:
    """The context for each influencer, followed by these columns, each (runs, influencers)."""
    runs, K = view.plays.shape
    size = context.shape[1]
    row = np.zeros((runs, 1, size + len(columns)))
    row[:, 0, :size] = context
    phi = row.repeat(K, axis=1)
    for place, column in enumerate(columns, start=size):
        phi[:, :, place] = column
    return phi


def state_features(view: View, setup: Setup) -> Floats:
    """Algorithm 1's state, scaled: the context, the plays, the last reward, and an intercept."""
    context = view.context / setup.context_scale
    plays = view.plays / setup.rounds
    last_reward = view.last_reward / setup.reward_scale
    return _context_and(view, context, plays, last_reward, 1.0)


def raw_features(view: View, setup: Setup) -> Floats:
    """Algorithm 1's state as it stands: the context, the plays and the last reward."""
    return _context_and(view, view.context, view.plays, view.last_reward)


def short_features(view: View, setup: Setup) -> Floats:
    """The state that opens section 4.2, scaled: the context, the last reward, and an intercept."""
    context = view.context / setup.context_scale
    last_reward = view.last_reward / setup.reward_scale
    return _context_and(view, context, last_reward, 1.0)


def one_hot_features(view: View, setup: Setup) -> Floats:
    """The scaled context, followed by a 1 in the influencer's own place."""
    runs, K = view.plays.shape
    size = setup.context_size
    phi = np.empty((runs, K, size + K))
    phi[:, :, :size] = view.context[:, None] / setup.context_scale
    phi[:, :, size:] = np.eye(K)
    return phi


FEATURES: dict[str, FeatureMap] = {
    "state": state_features,
    "raw": raw_features,
    "short": short_features,
    "one-hot": one_hot_features,
}
