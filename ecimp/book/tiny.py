"""The tiny case that the method chapters work by hand: two influencers and twelve users."""

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..campaign import Campaign, Setup, Spreads, View
from ..policies import Policy, make_policy

NAMES = ["Ana", "Bo"]
SETUP = Setup(
    1, influencers=2, users=12, context_size=1, L=1, campaigns=3, rounds=5, reward_scale=10
)
DIARY = [  # each round's share of sport, who was played, and who responded
    (1, "Ana", [0, 1, 2, 6]),
    (0, "Bo", [6, 10, 11]),
    (1, "Bo", [7, 10]),
    (1, "Ana", [0, 3, 4, 5, 7]),
    (1, "Ana", [1, 8, 9]),
    (0, "Bo", [7, 10, 11]),
    (1, "Ana", [0, 1, 2, 7]),
    (0, "Ana", [0, 3]),
    (1, "Bo", [8, 10]),
    (0, "Ana", [1, 4]),
    (1, "Ana", [0, 1, 2, 6, 7]),
    (0, "Bo", [7, 9, 10, 11]),
    (1, "Ana", [0, 1, 3, 4]),
]


def replay(policy: Policy | None = None, plays: int = len(DIARY)) -> dict[tuple[int, int], View]:
    """Tell `policy` the diary's first `plays`. Returns the views by (campaign, round), from 1.

    A campaign's final state is its round 6. The message after the last play is about sport.
    """
    views: dict[tuple[int, int], View] = {}
    policy, ledger = policy or Policy(), Campaign(SETUP)
    policy.setup = SETUP
    policy.start(SETUP)

    def look(sport: float) -> View:
        view = ledger.view(np.full((1, 1), sport, float), np.zeros((1, 2)))
        return views.setdefault((view.campaign + 1, view.round + 1), view)

    for sport, name, users in DIARY[:plays]:
        view = look(sport)
        policy.observe(view, ledger.record(np.array([[NAMES.index(name)]]), Spreads.of([users])))
        if ledger.round == SETUP.rounds:
            policy.end_campaign(look(0))
            ledger.restart()
    look(1)
    return views


def table() -> pd.DataFrame:
    """The diary, with a row for each play and the reward that the ledger gave it."""
    views, rows = replay(), []
    for play, (sport, name, users) in enumerate(DIARY):
        t, h = (1 + count for count in divmod(play, SETUP.rounds))
        reward = int(views[t, h + 1].last_reward[0, NAMES.index(name)])
        rows.append((t, h, "sport" if sport else "food", name, users, reward))
    return pd.DataFrame(rows, columns=["campaign", "round", "message", "played", "users", "reward"])


def good_turing(view: View, gamma: str = "1/n") -> pd.DataFrame:
    """Each influencer's n, R̂, λ̂ and β in a view, at δ = 0.01. They are NaN before a first play."""
    policy = make_policy("fat-gt-ucb", gamma=gamma, delta=0.01)
    policy.start(SETUP)
    parts = zip(("R̂", "λ̂", "β"), np.vstack(list(policy.explain(view).values())), strict=True)
    return pd.DataFrame({"influencer": NAMES, "n": view.plays[0], **dict(parts)})


def features(view: View, setup: Setup) -> Floats:
    """φ = (share of sport, 1), for both influencers."""
    return np.tile([view.context[0, 0], 1.0], (1, setup.influencers, 1))
