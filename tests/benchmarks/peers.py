"""Bandit libraries on a simpler problem: 1,500 prepared rounds, timed on choosing and learning."""

import time

import numpy as np
import vowpalwabbit
from mabwiser.mab import MAB, LearningPolicy

K, STEPS = 10, 1500


def prepare(world):
    rng = np.random.default_rng(0)
    return world.contexts(rng, STEPS), rng.random((STEPS, K)), rng.random(STEPS)


def vowpal_wabbit(world):
    contexts, rewards, coins = prepare(world)
    lines = [" | " + " ".join(f"t{i}:{x:.4f}" for i, x in enumerate(row)) for row in contexts]
    costs, coins = (-rewards).round(3).tolist(), coins.tolist()
    model = vowpalwabbit.Workspace(f"--cb_explore {K} --quiet")
    start = time.perf_counter()
    for line, cost, coin in zip(lines, costs, coins, strict=True):
        for action, chance in enumerate(model.predict(line)):  # noqa: B007
            if (coin := coin - chance) < 0:
                break
        model.learn(f"{action + 1}:{cost[action]}:{chance}{line}")
    return time.perf_counter() - start


def mabwiser(world):
    contexts, rewards, _ = prepare(world)
    model = MAB(list(range(K)), LearningPolicy.LinUCB())
    model.fit(list(range(K)), rewards[0], contexts[:K])
    start = time.perf_counter()
    for context, reward in zip(contexts[:, None], rewards, strict=True):
        action = model.predict(context)
        model.partial_fit([action], [reward[action]], context)
    return time.perf_counter() - start
