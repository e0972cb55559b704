"""Measures speed and scale for the book's chapter on cost. It needs the real logs."""

import argparse
import functools
import json
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
from datetime import date
from importlib.metadata import version
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import peers
import psutil
from threadpoolctl import threadpool_limits

import ecimp
from ecimp.book.store import RECORDED
from ecimp.logs import log_folder

run = functools.partial(ecimp.run, progress=False)
world = functools.cache(ecimp.load_world)


class RecentYield(ecimp.Policy):
    def scores(self, view):
        return view.last_reward + 50 / (1 + view.plays)


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def best(work, *arguments, repeats=3, **options):
    return min(seconds(work, *arguments, **options) for _ in range(repeats))


def per_run(world, policy, runs=50, repeats=1, **sizes):
    run(world, policy, runs=2, campaigns=2, rounds=2)
    return best(run, world, policy, runs=runs, repeats=repeats, **sizes) / runs


def against_peers():
    found = {}
    for topics in (24, 100):
        twitter = world("twitter", topics=topics)
        found[f"{topics} topics"] = {
            "lsvi-gt-ucb": per_run(twitter, "lsvi-gt-ucb", repeats=5),
            "fresh-reach": per_run(twitter, "fresh-reach", repeats=3),
            "Vowpal Wabbit": min(peers.vowpal_wabbit(twitter) for _ in range(15)),
            "MABWiser": min(peers.mabwiser(twitter) for _ in range(3)),
        }
    return found


def grid():
    def whole(jobs):
        for name in ("synthetic", "weibo", "twitter"):
            for L in (1, 2, 5):
                run(world(name), ecimp.PAPER_POLICIES, L=L, jobs=jobs)

    for name in ("synthetic", "weibo", "twitter"):
        run(world(name), ecimp.PAPER_POLICIES, L=5, runs=2, campaigns=2)
    start = seconds(run, world("twitter"), ecimp.PAPER_POLICIES, runs=2, campaigns=1, jobs=2)
    return {"starting": start, "two workers": seconds(whole, 2), "one worker": seconds(whole, 1)}


def every_policy():
    policies = {name: name for name in ecimp.POLICIES} | {"your own": RecentYield()}
    cases = {name: (world(name), 50) for name in ("synthetic", "topical", "weibo", "twitter")}
    cases["twitter, 1 run"] = world("twitter"), 1
    return {
        case: {name: per_run(where, policy, runs) for name, policy in policies.items()}
        for case, (where, runs) in cases.items()
    }


def interfaces():
    twitter, planner = world("twitter"), ecimp.Planner(range(10), 24)
    observing = []
    for row in ecimp.trace(twitter, "fresh-reach", campaigns=50).query("chosen").itertuples():
        spreads = {row.influencer: row.users.astype(str).tolist()}
        observing.append(seconds(planner.observe, spreads, row.context))
        if planner.round == 30:
            planner.next_campaign()
    results = run(twitter, ecimp.PAPER_POLICIES)
    cascades = world("synthetic", depth=None)
    with tempfile.TemporaryDirectory() as scratch:
        plan, kept = Path(scratch, "plan.json"), Path(scratch, "results.npz")
        for name in ("posts.csv", "reposts.csv"):
            table = pd.read_csv(log_folder("twitter") / name, dtype=str)
            ids = table.filter(regex="post_id|user_id")
            copies = [table.assign(**ids.add(f"-{copy}")) for copy in range(10)]
            pd.concat(copies).to_csv(Path(scratch, name), index=False)
        return {
            "import ecimp": best(subprocess.check_call, [sys.executable, "-c", "import ecimp"]),
            "load the synthetic world": best(ecimp.load_world, "synthetic"),
            "load the Twitter log": best(ecimp.load_world, "twitter"),
            "load ten times that log": best(ecimp.load_world, scratch),
            "a run with full cascades": per_run(cascades, "lsvi-gt-ucb", runs=4),
            "plot": best(lambda: plt.close(results.plot().canvas.draw())),
            "results: tidy table": best(results.to_frame),
            "results: save": best(results.save, kept),
            "results: load": best(ecimp.Results.load, kept),
            "planner: suggest": best(planner.suggest, row.context),
            "planner: observe": np.median(observing),
            "planner: save": best(planner.save, plan),
            "planner: load": best(ecimp.Planner.load, plan),
        }


def megabytes(where, policy, **sizes):
    tracemalloc.start()
    run(where, policy, **sizes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def cost(policy, settings, sizes):
    where = ecimp.load_world("topical", **settings)
    run(where, policy, runs=2, campaigns=2, rounds=2)
    return {
        "seconds": seconds(run, where, policy, **sizes),
        "MB": megabytes(where, policy, **sizes),
    }


def growth():
    in_world = {"influencers": 10, "context_size": 10, "users": 30_000}
    in_run = {"campaigns": 50, "rounds": 30, "runs": 8}
    rows = []
    for policy in ("lsvi-gt-ucb", "lsvi-ucb", "fat-gt-ucb", "fresh-reach"):
        usual = cost(policy, in_world, in_run)
        for knob in in_world | in_run:
            rows.append({"policy": policy, "knob": knob, "factor": 1, **usual})
            for factor in (3, 10):
                grown = [
                    {k: v * factor ** (k == knob) for k, v in d.items()} for d in (in_world, in_run)
                ]
                rows.append(rows[-1] | {"factor": factor} | cost(policy, *grown))
    return rows


def worker_memory():
    return {
        policy: megabytes(world("twitter"), policy, L=5)
        for policy in ("lsvi-gt-ucb", "lsvi-ucb", "fresh-reach")
    }


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    models = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    packages = ("numpy", "numba", "vowpalwabbit", "mabwiser")
    return {
        "date": str(date.today()),
        "processor": models[0] if models else platform.processor(),
        "cores": psutil.cpu_count(),
        "versions": {"Python": platform.python_version()} | {p: version(p) for p in packages},
    }


def rounded(found):
    return json.loads(json.dumps(found), parse_float=lambda x: float(f"{float(x):.3g}"))


def report(name, found):
    print(f"\n{name}")
    if name == "growth":
        print(pd.DataFrame(found).pivot(index=["policy", "knob"], columns="factor").to_string())
    elif name in ("against_peers", "every_policy"):
        times = pd.DataFrame(found)
        table = pd.concat({"ms": times * 1000, "ratio": times / times.loc["lsvi-gt-ucb"]}, axis=1)
        print(table.round(1).to_string())
    else:
        print(pd.Series(found).to_string(), flush=True)


if __name__ == "__main__":
    parts = (machine, against_peers, grid, every_policy, interfaces, growth, worker_memory)
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--only", nargs="+", choices=parts, default=parts)
    which.add_argument("--record", action="store_true", help="replace the book's figures")
    options, found = parser.parse_args(), {}
    plt.switch_backend("Agg")
    with threadpool_limits(1):
        for name in options.only:
            found[name] = rounded(parts[name]())
            report(name, found[name])
    if options.record:
        (RECORDED / "benchmark.json").write_bytes(json.dumps(found, indent=1).encode() + b"\n")
