"""Plays policies against a world, all on the same draws."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from . import checks, draws, workers
from .agent import Agent, Round
from .campaign import Feedback, Setup, View
from .policies import Oracle, Policies, Policy, as_policy, by_label, label
from .results import Results
from .worlds.base import World
from .worlds.guard import SIZES, Guarded

MOST_PLAYS = 500_000_000  # in one call; their results take about 10 GB
CHUNK_RUNS, CHUNK_BYTES = 64, 500_000_000  # more runs at once only overflow the CPU's cache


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
    campaigns, rounds
        The campaigns in a run and the rounds in each: by default 50 and 30, or as many of those
        as a log can serve.
    seed
        It decides every draw. Tune on one seed and report another.
    jobs
        Worker processes: -1 for one per core, or None for what the surrounding
        `joblib.parallel_config` says, which is one by default. It changes no result.
    chunk_size
        How many runs are played side by side, by default up to 64. It changes no result.
    progress
        In a terminal, show a bar once the work has taken a few seconds.

    Examples
    --------
    >>> world = ecimp.load_world("topical", users=2000)
    >>> results = ecimp.run(world, ["oracle", "random"], L=2, runs=5, campaigns=3)
    >>> results.compare("oracle", "random").verdict
    'better'
    """
    setup, campaigns = _setup(world, runs, L, campaigns, rounds, seed)
    named = {name: as_policy(policy) for name, policy in by_label(policies).items()}
    plays = len(named) * setup.runs * campaigns * setup.rounds * setup.L
    checks.within_limit("policies × runs × campaigns × rounds × L", plays, MOST_PLAYS)
    # Each chunk pays Python's cost for every round, so runs are divided only to share out work.
    parts = 1 if len(named) > 2 * workers.count(jobs) else workers.count(jobs)
    tasks = [
        (world, policy, chunk, campaigns)
        for policy in named.values()
        for chunk in _chunks(policy, setup, parts, chunk_size)
    ]
    outcomes = workers.each(_play_apart, tasks, jobs)
    played = tqdm(outcomes, total=len(tasks), delay=3, leave=False, disable=not progress or None)
    credit, choices, posts = (
        np.concatenate(part).reshape(len(named), setup.runs, *part[0].shape[1:])
        for part in zip(*played, strict=True)
    )
    sizes = {"L": setup.L, "runs": setup.runs, "campaigns": campaigns, "rounds": setup.rounds}
    settings = sizes | {"seed": setup.seed, "world": world.describe()}
    settings["policies"] = {name: label(policy) for name, policy in named.items()}
    return Results.of(credit, choices, posts, settings)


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
    world, L, campaigns, rounds, seed
        As for `run`.
    policy
        A name or a `Policy` object.

    Examples
    --------
    >>> trace = ecimp.trace(ecimp.load_world("topical", users=500), "round-robin", rounds=20)
    >>> set(trace.groupby("influencer")["chosen"].sum())
    {2}
    """
    setup, campaigns = _setup(world, 1, L, campaigns, rounds, seed)
    agent, K = Agent(as_policy(policy), setup), setup.influencers
    rows: list[dict[str, Any]] = []
    for t, view, feedback, _ in _steps(world, _private(world), agent, campaigns):
        columns = agent.explain(view) | {"available": view.available[0]}
        for k in range(K):
            place = {"campaign": t, "round": view.round, "influencer": k}
            seen = {"context": view.context[0], **{c: values[k] for c, values in columns.items()}}
            rows.append(place | seen | {"chosen": False})
        for play, k in enumerate(feedback.chosen[0]):
            users, reward = feedback.users(0, play), feedback.rewards[0, play]
            rows[k - K] |= {"chosen": True, "spread": len(users), "reward": reward, "users": users}
    return pd.DataFrame(rows)


def _steps(
    given: World, world: World, agent: Agent, campaigns: int
) -> Iterator[tuple[int, View, Feedback, World]]:
    """Tell the agent the given world's history, and then play its private copy."""
    setup, history = agent.setup, given.history()
    seed, runs, H = setup.seed, setup.run_numbers, setup.rounds
    for first in range(0, len(history), H):
        told = [] if isinstance(agent.policy, Oracle) else history[first : first + H]
        for _ in agent.play(Round.past(y, [k], [users], setup.runs) for y, k, users in told):
            pass
        agent.next_campaign()

    generators = draws.generators(seed, runs)
    for t in range(campaigns):
        today = world.at(t, campaigns)
        if isinstance(agent.policy, Oracle):
            agent.policy.world = today
        contexts = np.array([today.contexts(rng, H) for rng in generators], float)
        keys = draws.keys(draws.SPREADS, seed, runs, t, H, setup.influencers)
        rounds = (
            Round(contexts[:, h], partial(today.spreads, keys=keys[h]), today.available(setup.runs))
            for h in range(H)
        )
        for view, feedback in agent.play(rounds):
            yield t, view, feedback, today
        agent.next_campaign()


def _private(world: World) -> World:
    return world if type(world).__module__.startswith("ecimp.") else Guarded(world)


def _play_apart(given: World, policy: Policy, setup: Setup, campaigns: int) -> list[np.ndarray]:
    """Each play's credit, influencer and post (-1 for none), as (runs, campaigns, rounds, L)."""
    world, shape = _private(given), (setup.runs, campaigns, setup.rounds, setup.L)
    credit, choices, posts = np.empty(shape), np.empty(shape, np.int32), np.full(shape, -1, "i4")
    with checks.blaming(f"playing {label(policy)!r} in {type(given).__name__}"):
        for t, view, feedback, today in _steps(given, world, Agent(policy, setup), campaigns):
            credit[:, t, view.round], choices[:, t, view.round] = feedback.rewards, feedback.chosen
            if (replayed := today.replayed()) is not None:
                posts[:, t, view.round] = replayed
    if isinstance(world, Guarded) and setup.runs > 1 and world.changed():
        # These runs felt each other's plays, so each is played again with a world to itself.
        singly = [
            _play_apart(given, policy, one, campaigns) for one in _chunks(policy, setup, 1, 1)
        ]
        return list(map(np.concatenate, zip(*singly, strict=True)))
    return [credit, choices, posts]


def _setup(
    world: World, runs: int, L: int, campaigns: int | None, rounds: int | None, seed: int
) -> tuple[Setup, int]:
    """What a policy is told, and how many campaigns are scored."""
    if not isinstance(world, World):
        raise TypeError(f"world must come from ecimp.load_world or be a World, not {world!r}")
    name = type(world).__name__
    K, users, d = (
        checks.whole(f"{name}.{n}", getattr(world, n, None), 1, 2**31 - 1) for n in SIZES
    )
    L = checks.whole("L", L, 1, K)
    campaigns, rounds = world.sizes(
        L,
        None if campaigns is None else checks.whole("campaigns", campaigns),
        None if rounds is None else checks.whole("rounds", rounds),
    )
    scale = users if world.reward_scale is None else world.reward_scale
    return Setup(
        runs=checks.whole("runs", runs),
        influencers=K,
        users=users,
        context_size=d,
        L=L,
        campaigns=campaigns + math.ceil(len(world.history()) / rounds),
        rounds=rounds,
        reward_scale=checks.number(f"{name}.reward_scale", scale, strict=True),
        context_scale=checks.number(f"{name}.context_scale", world.context_scale, strict=True),
        seed=checks.whole("seed", seed, 0, draws.LARGEST_SEED),
    ), campaigns


def _chunks(policy: Policy, setup: Setup, parts: int, size: int | None) -> list[Setup]:
    """The runs in a multiple of `parts` batches, with room for the ledger and a regression."""
    runs, K, users, d, L, T, H, *_ = setup
    each = 8 * (users + (d + 3) * (3 * T * H * L + K * (d + H))) + policy.bytes_per_run(setup)
    usual = min(CHUNK_RUNS, max(CHUNK_BYTES // each, 1))
    size = usual if size is None else checks.whole("chunk_size", size)
    batches = np.array_split(setup.run_numbers, min(runs, parts * math.ceil(runs / size / parts)))
    return [setup._replace(runs=len(batch), first_run=int(batch[0])) for batch in batches]
