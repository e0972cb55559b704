"""Small worlds, and ways to drive the package by hand."""

import numpy as np

import ecimp

SMALL = {"runs": 3, "campaigns": 3, "rounds": 5}


class Overlapping(ecimp.World):
    """A world as a reader would write one. Its audiences overlap, and some spreads are empty."""

    users, context_size, reward_scale = 40, 2, 25

    def __init__(self, influencers=4):
        self.influencers = influencers

    def contexts(self, rng, rounds):
        return rng.dirichlet([1, 1], rounds)

    def spread(self, rng, influencer, context, plays):
        chance = 0.5 * context[influencer % 2] * (rng.random() > 0.15)
        return (5 * influencer + np.flatnonzero(rng.random(25) < chance)) % self.users


class Fixed(ecimp.World):
    """Each influencer always activates the same users."""

    context_size = 1

    def __init__(self, *audiences):
        self.audiences, self.influencers = audiences, len(audiences)
        self.users = 1 + max(max(users, default=0) for users in audiences)

    def contexts(self, rng, rounds):
        return np.ones((rounds, 1))

    def spread(self, rng, influencer, context, plays):
        return self.audiences[influencer]


def ledger_after(rounds, influencers=3, users=20):
    """The view after some rounds, each a dict of users by influencer, and each round's credit."""
    ledger = ecimp.Campaign(ecimp.Setup(1, influencers, users, 1, 1, 1, max(len(rounds), 1)))
    feedback = [
        ledger.record(np.array([list(r)], int), ecimp.Spreads.of([list(u) for u in r.values()]))
        for r in rounds
    ]
    view = ledger.view(np.zeros((1, 1)), np.zeros((1, influencers)))
    return view, [f.rewards[0].tolist() for f in feedback]


def opening_view(world, contexts):
    """The first view of a campaign, with one run for each context."""
    runs, K = len(contexts), world.influencers
    ledger = ecimp.Campaign(ecimp.Setup(runs, K, world.users, world.context_size, 1, 1, 1))
    return ledger.view(np.array(contexts, float), np.random.default_rng(0).random((runs, K)))


def sample(world, influencer, context, times, plays=0):
    """Independent spreads of one play, as arrays of users."""
    view = opening_view(world, [context] * times)
    keys = np.random.default_rng(1).integers(2**63, size=view.plays.shape).astype(np.uint64)
    chosen = np.full((times, 1), influencer)
    users, offsets = world.spreads(view._replace(plays=view.plays + plays), chosen, keys)
    return np.split(users, offsets[1:-1])


def rounds_of(trace):
    """Each round of a trace: campaign, round, context, users by played influencer, and its rows."""
    for (t, h), rows in trace.groupby(["campaign", "round"]):
        played = {row.influencer: set(row.users) for row in rows[rows["chosen"]].itertuples()}
        yield t, h, rows["context"].iloc[0], played, rows
