"""The tiny case that the method chapters work by hand: two influencers and twelve users."""

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..campaign import Campaign, Setup, Spreads, View
from ..policies import Policy, make_policy

NAMES = ["Ana", "Bo"]
SETUP = Setup(
    runs=1, influencers=2, users=12, context_size=1, L=1, campaigns=3, rounds=5, reward_scale=10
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
    policy = policy or Policy()
    ledger = Campaign(SETUP)
    policy.setup = SETUP
    policy.start(SETUP)

    def look(sport: float) -> View:
        context = np.array([[sport]], float)
        noise = np.zeros((1, len(NAMES)))
        view = ledger.view(context, noise)
        views[view.campaign + 1, view.round + 1] = view
        return view

    for sport, name, users in DIARY[:plays]:
        view = look(sport)
        chosen = np.array([[NAMES.index(name)]])
        feedback = ledger.record(chosen, Spreads.of([users]))
        policy.observe(view, feedback)
        if ledger.round == SETUP.rounds:
            policy.end_campaign(look(0))
            ledger.restart()
    look(1)
    return views


def table() -> pd.DataFrame:
    """The diary, with a row for each play and the reward that the ledger gave it."""
    views = replay()
    rows = []
    for play, (sport, name, users) in enumerate(DIARY):
        t = play // SETUP.rounds + 1
        h = play % SETUP.rounds + 1
        after = views[t, h + 1]
        row = {
            "campaign": t,
            "round": h,
            "message": "sport" if sport else "food",
            "played": name,
            "users": users,
            "reward": int(after.last_reward[0, NAMES.index(name)]),
        }
        rows.append(row)
    return pd.DataFrame(rows)


def good_turing(view: View, gamma: str = "1/n") -> pd.DataFrame:
    """Each influencer's n, R̂, λ̂ and β in a view, at δ = 0.01. They are NaN before a first play."""
    policy = make_policy("fat-gt-ucb", gamma=gamma, delta=0.01)
    policy.start(SETUP)
    potential, spread, bonus = policy.explain(view).values()
    run = 0  # the only one
    return pd.DataFrame(
        {
            "influencer": NAMES,
            "n": view.plays[run],
            "R̂": potential[run],
            "λ̂": spread[run],
            "β": bonus[run],
        }
    )


def features(view: View, setup: Setup) -> Floats:
    """φ = (share of sport, 1), for both influencers."""
    sport = view.context[0, 0]
    return np.tile([sport, 1.0], (1, setup.influencers, 1))
