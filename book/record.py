"""Writes the record that ships with the package, or checks it, by computing all of it afresh.

The record has one file for each dataset. It holds the tunings, the results on the two logs that
cannot be shipped, and the experiments that have too many runs for a page to wait for.
"""

import argparse
import io
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np
from making import kernels, pages

from ecimp.book import Experiment, store
from ecimp.book.experiments import LONG
from ecimp.files import write_whole
from ecimp.logs import SHIPPED, log_folder
from ecimp.results import Results, mean_and_margin
from ecimp.worlds import SIMULATED

DATASETS = (*SIMULATED, *SHIPPED, *store.UNLICENSED)


def compute() -> None:
    """Run every page that has an experiment, with no help from the recorded results."""
    os.environ["ECIMP_RECOMPUTE"] = "1"
    every = [*pages.chapters(), *pages.experiments()]
    chosen = [page for page in every if b"Experiment(" in page.path.read_bytes()]
    chosen.sort(key=lambda page: page.name != "claims")  # the longest first
    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        list(pool.map(lambda page: kernels.run(page.source()), chosen))


def computed(dataset: str, since: float) -> dict[str, Results]:
    """The results in the cache that were used since then and belong in a dataset's record."""
    used = [path for path in store.cache().glob("*.npz") if path.stat().st_mtime >= since]
    own = [found for found in map(Results.load, used) if found.settings["dataset"] == dataset]
    wanted = [r for r in own if dataset in store.UNLICENSED or r.settings["runs"] >= LONG]
    return {r.settings["title"]: r for r in sorted(wanted, key=lambda r: r.settings["title"])}


def summary(dataset: str) -> str | None:
    """A log's summary as CSV, if the log itself is not shipped."""
    if dataset not in store.UNLICENSED:
        return None
    return Experiment(dataset, reuse=True).log_summary().round(4).to_csv(lineterminator="\n")


def save(dataset: str, index: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Write one dataset's file, or remove it if there is nothing to keep."""
    path, text = store.RECORDED / f"{dataset}.npz", json.dumps(index, sort_keys=True).encode()
    path.unlink(missing_ok=True)
    if index["tuned"] or index["results"]:
        np.savez_compressed(content := io.BytesIO(), index=np.frombuffer(text, np.uint8), **arrays)
        write_whole(path, content.getvalue())
    store.record.cache_clear()


def write(dataset: str, results: dict[str, Results]) -> None:
    """Record these results, and every tuning that was made for the dataset."""
    tuned = store.record(dataset).index["tuned"]
    for tuning in (json.loads(path.read_bytes()) for path in store.cache().glob("*.json")):
        if tuning.pop("dataset") == dataset:
            tuned[tuning.pop("title")] = tuning
    arrays = {}
    for title, found in results.items():
        whole_users = found.margin_steps.cumsum(axis=1).round()  # enough to shade a figure
        arrays[f"{title}/margin_steps"] = np.diff(whole_users, prepend=0).astype(np.float16)
        for name in ("by_campaign", "by_round"):
            counts = getattr(found, name)
            arrays[f"{title}/{name}"] = counts.astype(np.min_scalar_type(counts.max()))
        if found.by_post is not None:
            arrays[f"{title}/by_post"] = found.by_post
    settings = {title: found.settings for title, found in results.items()}
    save(dataset, {"tuned": tuned, "results": settings, "summary": summary(dataset)}, arrays)


def agree(recorded: Results, found: Results) -> bool:
    """Whether two results are of the same code and data, and differ by no more than chance.

    Rounding on another processor can flip a close choice, after which that run goes its own way.
    So the mean paired difference may be up to twice its 95% margin.
    """
    difference, margin = mean_and_margin((found.by_campaign - recorded.by_campaign)[0].sum(axis=1))
    same = all(recorded.settings[name] == found.settings[name] for name in ("world", "stamp"))
    return same and bool(abs(difference) <= 2 * margin)


def disagreements(dataset: str, results: dict[str, Results]) -> list[str]:
    """What these results do not bear out of a dataset's record."""
    record = store.record(dataset)
    faults = [] if record.index.get("summary") == summary(dataset) else ["the summary differs"]
    for title in sorted({*record.index["results"], *results}):
        if not (recorded := record.results(title)) or title not in results:
            faults.append(f"{title} is {'unused' if recorded else 'not recorded'}")
        elif not agree(recorded, results[title]):
            faults.append(f"{title} differs")
    return [f"{dataset}: {fault}" for fault in faults]


def stale_tunings(dataset: str) -> list[str]:
    """The titles of the tunings whose policy has been edited since."""
    tuned = store.record(dataset).index["tuned"]
    return [t for t in tuned if tuned[t]["stamp"] != store.stamp(t.rpartition(" ")[2])]


def main() -> None:
    """The command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    flag: dict[str, Any] = {"action": "store_true"}
    action.add_argument("--check", **flag, help="fail if the record no longer agrees")
    action.add_argument("--write", **flag, help="replace it, and tune edited policies again")
    action.add_argument("--retune", **flag, help="replace it, and tune all policies again")
    options = parser.parse_args()
    if not all(log_folder(name).is_dir() for name in store.UNLICENSED):
        parser.error("this needs the real logs; run `make data`")
    if options.check and (stale := [title for name in DATASETS for title in stale_tunings(name)]):
        sys.exit(f"{len(stale)} tunings are stale, such as {stale[0]}; use --write")
    for record in map(store.record, DATASETS if options.retune else ()):
        save(record.dataset, record.index | {"tuned": {}}, record.arrays)

    os.environ["ECIMP_CACHE"], start = str(pages.BUILD / "cache"), time.time()
    compute()
    faults = []
    for dataset in DATASETS:
        if options.check:
            faults += disagreements(dataset, computed(dataset, start))
        else:
            write(dataset, computed(dataset, start))
    if faults:
        sys.exit("\n".join([*faults, "If the change is meant, use --write."]))
    print("The record agrees with the code and the data.")


if __name__ == "__main__":
    main()
