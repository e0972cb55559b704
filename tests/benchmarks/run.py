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

import joblib
import matplotlib.pyplot as plt
import networkx
import numpy as np
import pandas as pd
import peers
from threadpoolctl import threadpool_limits

import ecimp
from ecimp.book.noise import made_up_log
from ecimp.book.record import RECORDED

run = functools.partial(ecimp.run, progress=False)


@functools.cache
def world(name, **settings):
    rule = {"reuse": True} if name in ("twitter", "weibo") else {}
    return ecimp.load_world(name, **rule | settings)


class RecentYield(ecimp.Policy):
    def scores(self, view):
        return view.last_reward + 50 / (1 + view.plays)


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def best(work, *arguments, repeats=3, **options):
    return min(seconds(work, *arguments, **options) for _ in range(repeats))


def per_run(world, policy, runs=50, **sizes):
    run(world, policy, runs=2, campaigns=2, rounds=2)
    return seconds(run, world, policy, runs=runs, **sizes) / runs


def in_turns(timings, case, turns):
    """The best of each timing. They take turns, so that the machine's busy spells favour none."""
    return pd.DataFrame([timings(case) for _ in range(turns)]).min().to_dict()


def against_peers():
    def timings(twitter):
        return {
            "lsvi-gt-ucb": per_run(twitter, "lsvi-gt-ucb"),
            "Vowpal Wabbit": np.mean([peers.vowpal_wabbit(twitter) for _ in range(50)]),
            "MABWiser": peers.mabwiser(twitter),
            "fresh-reach": per_run(twitter, "fresh-reach"),
            "lsvi-gt-ucb, a lone run": np.mean(
                [per_run(twitter, "lsvi-gt-ucb", runs=1) for _ in range(5)]
            ),
            "round-robin": per_run(twitter, "round-robin"),
        }

    return {f"{n} topics": in_turns(timings, world("twitter", topics=n), 7) for n in (24, 100)}


def grid():
    def whole(jobs):
        for name in ("synthetic", "weibo", "twitter"):
            for L in (1, 2, 5):
                run(world(name), ecimp.PAPER_POLICIES, L=L, jobs=jobs)

    for name in ("synthetic", "weibo", "twitter"):
        run(world(name), ecimp.PAPER_POLICIES, L=5, runs=2, campaigns=2)
    return {"two workers": seconds(whole, 2), "one worker": seconds(whole, 1)}


def tuning():
    """Tuning LSVI-GT-UCB and playing 50 runs of it, on one core."""

    def timings(where):
        return {
            "tuning": seconds(ecimp.tuning.tune, where, "lsvi-gt-ucb"),
            "50 runs": 50 * per_run(where, "lsvi-gt-ucb"),
        }

    return {name: in_turns(timings, world(name), 2) for name in ("topical", "weibo", "twitter")}


def every_policy():
    policies = {name: name for name in ecimp.POLICIES} | {"your own": RecentYield()}

    def timings(name):
        return {label: per_run(world(name), policy) for label, policy in policies.items()}

    names = ("synthetic", "topical", "weibo", "twitter")
    return {name: in_turns(timings, name, 4) for name in names}


def interfaces():
    results = run(world("twitter"), ecimp.PAPER_POLICIES)
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(scratch, "results.npz")
        return {
            "import ecimp": best(subprocess.check_call, [sys.executable, "-c", "import ecimp"]),
            "load the synthetic world": best(ecimp.load_world, "synthetic"),
            "load the Twitter log": best(ecimp.load_world, "twitter"),
            "load the travel log": best(ecimp.load_world, "travel"),
            "plot": best(lambda: plt.close(results.plot().canvas.draw())),
            "results: tidy table": best(results.to_frame),
            "results: save": best(results.save, kept),
            "results: load": best(ecimp.Results.load, kept),
        }


def new_posts(factor):
    replay = ecimp.load_world(made_up_log(0, authors=10, posts=200 * factor))
    return {
        f"new posts: {policy}": 50 * per_run(replay, policy)
        for policy in ("fresh-reach", "lsvi-gt-ucb")
    }


def graphs(factor):
    graph = networkx.barabasi_albert_graph(5000 * factor, 3, seed=0)
    cascades = ecimp.load_world(graph, chance=0.1)
    return {
        "graph: load": best(ecimp.load_world, graph, chance=0.1),
        "graph: lsvi-gt-ucb": 50 * per_run(cascades, "lsvi-gt-ucb", campaigns=2),
        "graph: oracle": 50 * per_run(cascades, "oracle", campaigns=2),
    }


def export(factor, folder):
    rng, rows = np.random.default_rng(0), np.arange(100_000 * factor)
    parents = pd.Series(rng.integers(len(rows) // 50, size=len(rows)), dtype="Int64")
    authors = np.where(rows < len(rows) // 50, rows % 10, rng.integers(10, len(rows), len(rows)))
    table = pd.DataFrame({"post_id": rows, "author_id": authors, "time": rows, "text": "some text"})
    table["parent_id"] = parents.mask(rows < len(rows) // 50)
    table.to_csv(folder / "export.csv", index=False)
    return {"export: read": best(ecimp.read_log, folder / "export.csv", repeats=2)}


def planning(factor, folder):
    planner, observing = ecimp.Planner(range(10), 10), []
    plays = ecimp.trace(world("topical"), "round-robin", campaigns=50 * factor).query("chosen")
    for row in plays.itertuples():
        if planner.round == 30:
            planner.next_campaign()
        spreads = {row.influencer: row.users.astype(str).tolist()}
        observing.append(seconds(planner.observe, spreads, row.context))
    found = {
        "planner: observe": np.median(observing),
        "planner: amend": best(planner.amend, 29, {row.influencer: ["a latecomer"]}, repeats=1),
        "planner: undo": best(planner.undo, repeats=1),
    }
    planner.next_campaign()
    return found | {
        "planner: suggest": best(planner.suggest, row.context),
        "planner: save": best(planner.save, folder / "plan.json", repeats=2),
        "planner: load": best(ecimp.Planner.load, folder / "plan.json", repeats=2),
    }


def tenfold():
    found = {}
    for title, factor in (("usual", 1), ("tenfold", 10)):
        with tempfile.TemporaryDirectory() as scratch:
            found[title] = new_posts(factor) | graphs(factor)
            found[title] |= export(factor, Path(scratch)) | planning(factor, Path(scratch))
    return found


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
            grown = [{k: v * 10 ** (k == knob) for k, v in d.items()} for d in (in_world, in_run)]
            rows.append(rows[-1] | {"factor": 10} | cost(policy, *grown))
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
        "cores": joblib.cpu_count(),
        "versions": {"Python": platform.python_version()} | {p: version(p) for p in packages},
    }


def rounded(found):
    return json.loads(json.dumps(found), parse_float=lambda x: float(f"{float(x):.3g}"))


def report(name, found):
    print(f"\n{name}")
    if name == "growth":
        print(pd.DataFrame(found).pivot(index=["policy", "knob"], columns="factor").to_string())
    elif name in ("tenfold", "tuning"):
        print(pd.DataFrame(found).to_string())
    elif name in ("against_peers", "every_policy"):
        times = pd.DataFrame(found)
        table = pd.concat({"ms": times * 1000, "ratio": times / times.loc["lsvi-gt-ucb"]}, axis=1)
        print(table.round(1).to_string())
    else:
        print(pd.Series(found).to_string(), flush=True)


if __name__ == "__main__":
    parts = [machine, against_peers, grid, tuning, every_policy]
    parts += [interfaces, tenfold, growth, worker_memory]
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
