"""Plays policies against a world, all on the same draws."""

import hashlib
import math
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from . import checks, draws, loop, workers
from .batches import Batch, Plays
from .campaign import Setup
from .policies import Policies, Policy, as_policy, by_label
from .policies.settings import played
from .progress import bar as progress_bar
from .results import Results
from .worlds.base import World
from .worlds.guard import is_built_in, plain_attributes

MOST_PLAYS = 500_000_000  # in one call; their results take about 10 GB


def run(
    world: World,
    policies: Policies,
    L: int = 1,
    runs: int = 50,
    campaigns: int | None = None,
    rounds: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    chunk_size: int | None = None,
    progress: bool = True,
) -> Results:
    """Play each policy for several independent runs, all on the same random draws.

    Parameters
    ----------
    world
        From `load_world`, or a `World` of your own.
    policies
        A name or `Policy` object, a list of them, or a dict of them by the labels you want.
    L
        How many influencers are played in each round.
    runs
        How often the whole experiment is repeated, each time with a learner that starts afresh.
    campaigns
        The campaigns in a run: by default 50, or as many of those as a log can serve.
    rounds
        The rounds in a campaign: by default 30, or as many of those as a log can serve.
    seed
        It decides every draw. Tune on one seed and report another.
    jobs
        Worker processes: -1 for one per core, or None for what the surrounding
        `joblib.parallel_config` says, which is one by default. It changes no result. Outside
        Linux the work stays in this process, unless you give it a cluster.
    chunk_size
        How many runs are played side by side: by default up to 64, or 25 with code of your own.
        It changes no result, if that code keeps its runs apart.
    progress
        In a terminal or a notebook, show a bar once the work has taken a moment.

    Examples
    --------
    >>> world = ecimp.load_world("topical", users=2000)
    >>> results = ecimp.run(world, ["oracle", "random"], L=2, runs=5, campaigns=3)
    >>> results.compare("oracle", "random").verdict
    'better'
    """
    setup, campaigns = plan(world, L, runs, campaigns, rounds, seed)
    named = by_label(policies)
    with progress_bar("Playing", len(named) * setup.runs * campaigns, progress) as bar:
        return play(world, named, setup, campaigns, jobs, chunk_size, bar)


def trace(
    world: World,
    policy: str | Policy,
    L: int = 1,
    campaigns: int | None = 1,
    rounds: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Follow the first run of `run`: a row for each campaign, round and influencer.

    The columns are the `context`, the `score`, whatever the policy explains of it, whether the
    influencer was `available` and `chosen`, and if so the `spread`, the `reward` and the `users`.

    Parameters
    ----------
    world
        From `load_world`, or a `World` of your own.
    policy
        A name or a `Policy` object.
    L
        How many influencers are played in each round.
    campaigns
        How many campaigns to follow.
    rounds
        The rounds in a campaign, as for `run`.
    seed
        It decides every draw.

    Examples
    --------
    >>> trace = ecimp.trace(ecimp.load_world("topical", users=500), "round-robin", rounds=20)
    >>> set(trace.groupby("influencer")["chosen"].sum())
    {2}
    """
    setup, campaigns = plan(world, L, 1, campaigns, rounds, seed)
    batch = Batch(world, as_policy(policy), setup, campaigns)
    rows: list[dict[str, Any]] = []
    with batch.apart():
        agent, environment = batch.begin()
        for t, view, feedback in loop.play(agent, environment):
            columns = agent.explain(view) | {"available": view.available[0]}
            chosen = feedback.chosen[0].tolist()
            for k in range(setup.influencers):
                row: dict[str, Any] = {"campaign": t, "round": view.round, "influencer": k}
                row["context"] = view.context[0]
                row |= {name: values[k] for name, values in columns.items()}
                row["chosen"] = k in chosen
                if k in chosen:
                    users = feedback.users(0, chosen.index(k))
                    reward = feedback.rewards[0, chosen.index(k)]
                    row |= {"spread": len(users), "reward": reward, "users": users}
                rows.append(row)
    return pd.DataFrame(rows)


def plan(
    world: World, L: int, runs: int, campaigns: int | None, rounds: int | None, seed: int
) -> tuple[Setup, int]:
    """What a policy is told, and how many campaigns are scored."""
    if not isinstance(world, World):
        raise TypeError(f"world must come from ecimp.load_world or be a World, not {world!r}")
    name = type(world).__name__

    def size(attribute: str) -> int:
        return checks.whole(f"{name}.{attribute}", getattr(world, attribute, None), 1, 2**31 - 1)

    K = size("influencers")
    users = size("users")
    L = checks.whole("L", L, 1, K)
    if campaigns is not None:
        campaigns = checks.whole("campaigns", campaigns)
    if rounds is not None:
        rounds = checks.whole("rounds", rounds)
    campaigns, rounds = world.sizes(L, campaigns, rounds)
    past_campaigns = math.ceil(len(world.history()) / rounds)
    reward_scale = users if world.reward_scale is None else world.reward_scale
    setup = Setup(
        runs=checks.whole("runs", runs),
        influencers=K,
        users=users,
        context_size=size("context_size"),
        L=L,
        campaigns=past_campaigns + campaigns,
        rounds=rounds,
        reward_scale=checks.number(f"{name}.reward_scale", reward_scale, strict=True),
        context_scale=checks.number(f"{name}.context_scale", world.context_scale, strict=True),
        seed=checks.whole("seed", seed, 0, draws.LARGEST_SEED),
    )
    return setup, campaigns


def play(
    world: World,
    policies: dict[str, Policy],
    setup: Setup,
    campaigns: int,
    jobs: int | None,
    chunk_size: int | None,
    bar: tqdm,
) -> Results:
    """`run`, once its arguments are checked and it has a bar."""
    shape = (len(policies), setup.runs, campaigns, setup.rounds, setup.L)
    checks.within_limit("policies × runs × campaigns × rounds × L", math.prod(shape), MOST_PLAYS)
    # Each batch pays Python's cost for every round, so runs are divided only to share out work.
    shares = workers.count(jobs)
    if len(policies) > 2 * shares:
        shares = 1
    batches = []
    for policy in policies.values():
        batches += Batch(world, policy, setup, campaigns).in_batches(chunk_size, shares)
    plays = Plays.together(workers.play(batches, jobs, bar))
    settings = {
        "L": setup.L,
        "runs": setup.runs,
        "campaigns": campaigns,
        "rounds": setup.rounds,
        "seed": setup.seed,
        "world": _described(world, setup, campaigns),
        "policies": {label: played(policy) for label, policy in policies.items()},
    }
    return Results.of(
        credit=plays.credit.reshape(shape),
        choices=plays.influencer.reshape(shape),
        posts=plays.post.reshape(shape),
        settings=settings,
    )


def _described(world: World, setup: Setup, campaigns: int) -> dict[str, Any]:
    """A reader's world is known by its plain attributes, and by what a run of it draws."""
    if is_built_in(world):
        return world.describe()
    digest = hashlib.sha256(plain_attributes(world))
    sample = Batch(world, as_policy("round-robin"), setup._replace(runs=1), campaigns)
    with sample.apart():
        for _, view, feedback in loop.play(*sample.begin()):
            digest.update(view.context.astype(np.float32).tobytes())
            digest.update(feedback.spreads.users.tobytes() + feedback.sizes.tobytes())
    return world.describe() | {"fingerprint": digest.hexdigest()[:16]}
