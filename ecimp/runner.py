"""Plays policies against a world, all on the same draws."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from . import checks, draws
from .agent import Agent
from .arrays import Ints
from .campaign import Campaign, Feedback, Setup, View
from .policies import Oracle, Policy, as_policy, label
from .results import Results
from .worlds.base import World, setup_for

Policies = str | Policy | Sequence[str | Policy] | Mapping[str, str | Policy]
CHUNK_BYTES = 500e6
CHUNK_RUNS = 64  # more runs at once only overflow the processor's cache


def run(
    world: World,
    policies: Policies,
    L: int = 1,
    runs: int = 50,
    campaigns: int = 50,
    rounds: int = 30,
    seed: int = 0,
    jobs: int | None = None,
    chunk_size: int | None = None,
    progress: bool = True,
) -> Results:
    """Play each policy for `runs` independent runs of `campaigns` campaigns.

    `policies` is a list of names or `Policy` objects, or a dict of them by the labels you want.
    `jobs` is the number of worker processes: -1 for one per core, or None for what the
    surrounding `joblib.parallel_config` says, which is one by default. Runs are played
    `chunk_size` at a time, by default as many as suit memory. Neither changes the result.
    `progress` shows a bar once the work has taken a few seconds.
    """
    setup = setup_for(world, runs, L, campaigns, rounds)
    seed = checks.whole("seed", seed, 0, draws.LARGEST_SEED)
    named = _by_label(policies)
    if jobs is not None and checks.whole("jobs", jobs, -1) == 0:
        raise ValueError("jobs must be -1 (one per core) or a whole number of at least 1, not 0")
    workers = joblib.effective_n_jobs(jobs)
    limit = CHUNK_RUNS if chunk_size is None else checks.whole("chunk_size", chunk_size)
    tasks = _tasks(list(named.values()), setup, workers, limit)

    shape = (len(named), setup.runs, setup.campaigns, setup.rounds)
    rewards, choices = np.empty(shape, np.int64), np.empty((*shape, setup.L), np.int32)
    bar = tqdm(
        total=math.prod(shape[:3]), unit=" campaigns", delay=3, leave=False, **_quiet(progress)
    )
    if workers > 1:  # compile here once, or each worker would, into the same cache files
        for policy in named.values():
            _play(world, policy, setup._replace(runs=1), seed, np.arange(1), stop_after=2)
    options: dict[str, Any] = {"campaign_done": bar.update} if workers == 1 else {}
    parallel = joblib.Parallel(jobs, return_as="generator", batch_size=1, max_nbytes=None)
    with bar:
        outcomes = parallel(
            joblib.delayed(_play)(world, p, setup._replace(runs=len(ids)), seed, ids, **options)
            for _, p, ids in tasks
        )
        for outcome, (index, _, ids) in zip(outcomes, tasks, strict=True):
            rewards[index, ids], choices[index, ids] = outcome
            bar.update(0 if options else len(ids) * setup.campaigns)

    settings = {name: getattr(setup, name) for name in ("L", "runs", "campaigns", "rounds")}
    settings |= {"seed": seed, "world": world.describe()}
    settings["policies"] = {name: label(policy) for name, policy in named.items()}
    return Results(rewards, choices, settings)


def trace(
    world: World,
    policy: str | Policy,
    L: int = 1,
    campaigns: int = 1,
    rounds: int = 30,
    seed: int = 0,
) -> pd.DataFrame:
    """Follow the first run of `run`: a row for each campaign, round and influencer.

    The columns are the score, whatever the policy explains of it, whether the influencer was
    `chosen`, and if so the `spread`, the `reward` and the `users`.
    """
    setup = setup_for(world, 1, L, campaigns, rounds)
    seed = checks.whole("seed", seed, 0, draws.LARGEST_SEED)
    rows: list[dict[str, Any]] = []

    def before(agent: Agent, view: View) -> None:
        columns = {"plays": view.plays, "score": agent.scores(view), **agent.policy.explain(view)}
        for k in range(setup.influencers):
            place = {"campaign": view.campaign, "round": view.round, "influencer": k}
            seen = {"context": view.context[0], **{c: v[0, k] for c, v in columns.items()}}
            rows.append(place | seen | {"chosen": False})

    def after(feedback: Feedback) -> None:
        for play, k in enumerate(feedback.chosen[0]):
            users, reward = feedback.users(0, play), feedback.rewards[0, play]
            outcome = {"chosen": True, "spread": len(users), "reward": reward, "users": users}
            rows[k - setup.influencers] |= outcome

    _play(world, as_policy(policy), setup, seed, np.arange(1), before=before, after=after)
    return pd.DataFrame(rows)


def _quiet(progress: bool) -> dict[str, bool]:
    # Leaving `disable` out lets the TQDM_DISABLE variable decide.
    return {} if progress else {"disable": True}


def _by_label(policies: Policies) -> dict[str, Policy]:
    if isinstance(policies, Mapping):
        named = {str(name): as_policy(policy) for name, policy in policies.items()}
    else:
        single = isinstance(policies, str) or not np.iterable(policies)
        listed: Any = [policies] if single else policies
        named = {}
        for policy in map(as_policy, listed):
            if label(policy) in named:
                raise ValueError(
                    f"policies has {label(policy)!r} twice; pass a dict to give each its own label"
                )
            named[label(policy)] = policy
    if not named:
        raise ValueError("policies must hold at least one name or Policy")
    return named


def _tasks(
    policies: list[Policy], setup: Setup, workers: int, limit: int
) -> list[tuple[int, Policy, Ints]]:
    """Cut each policy's runs into chunks that fit in memory and keep every worker busy."""
    steps = setup.campaigns * setup.rounds
    stored = len(policies) * setup.runs * steps * (24 + 4 * setup.L)
    checks.fits_in_memory("Keeping the results", stored, "runs, campaigns or rounds")
    drawn = 16 * setup.rounds * (setup.context_size + 2 * setup.influencers)
    common = Campaign.bytes_per_run(setup) + drawn + 8 * setup.L * (steps + setup.reward_scale)
    tasks: list[tuple[int, Policy, Ints]] = []
    for index, policy in enumerate(policies):
        each = common + policy.bytes_per_run(setup)
        checks.fits_in_memory(
            f"Playing {policy.name!r}",
            stored + each * min(workers, setup.runs),
            "campaigns, rounds, L, jobs or the size of the world",
        )
        size = max(1, min(limit, CHUNK_BYTES // each))
        # Each chunk pays Python's cost for every round, so early policies of a long list stay
        # whole, and the last ones are divided to even out the finish.
        parts = workers if len(policies) - index <= workers or len(policies) <= 2 * workers else 1
        chunks = min(setup.runs, parts * math.ceil(setup.runs / size / parts))
        tasks += [(index, policy, ids) for ids in np.array_split(np.arange(setup.runs), chunks)]
    return tasks


def _play(
    world: World,
    policy: Policy,
    setup: Setup,
    seed: int,
    ids: Ints,
    campaign_done: Callable[[int], object] = lambda runs: None,
    before: Callable[[Agent, View], None] = lambda agent, view: None,
    after: Callable[[Feedback], None] = lambda feedback: None,
    stop_after: int | None = None,
) -> tuple[Ints, Ints]:
    """The rewards and choices of the runs numbered `ids`."""
    agent = Agent(policy, setup)
    generators = draws.context_generators(seed, ids)
    shape = (setup.campaigns, setup.rounds, len(ids), setup.L)
    credit, choices = np.zeros(shape), np.zeros(shape, np.int32)
    for t in range(1 if stop_after else setup.campaigns):
        today = world.at(t, setup.campaigns)
        if isinstance(agent.policy, Oracle):
            agent.policy.world = today
        contexts = np.array([today.contexts(rng, setup.rounds) for rng in generators], float)
        if contexts.shape[1:] != (setup.rounds, setup.context_size):
            raise ValueError(
                f"{type(world).__name__}.contexts must give (rounds, context_size), here "
                f"{(setup.rounds, setup.context_size)}, not {contexts.shape[1:]}"
            )
        keys = draws.spread_keys(seed, ids, t, setup.rounds, setup.influencers)
        noise = draws.noise(seed, ids, t, setup.rounds, setup.influencers)
        for h in range(setup.rounds)[:stop_after]:
            view = agent.ledger.view(contexts[:, h], noise[h])
            before(agent, view)
            choices[t, h] = chosen = agent.choose(view)
            feedback = agent.learn(view, chosen, today.spreads(view, chosen, keys[h]))
            credit[t, h] = feedback.rewards
            after(feedback)
        agent.next_campaign()
        campaign_done(len(ids))
    rewards = credit.sum(axis=-1).round().astype(np.int64)
    return np.moveaxis(rewards, 2, 0), np.moveaxis(choices, 2, 0)
