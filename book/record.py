"""Writes the record that ships with the package, or checks it, by computing it afresh."""

import argparse
import io
import json
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np
from making import kernels, pages

import ecimp
from ecimp.book import Experiment, record, shared
from ecimp.book.record import Entry
from ecimp.book.tuning import tune_again
from ecimp.files import write_whole
from ecimp.logs import log_folder
from ecimp.results import Results

KINDS = ("tuned", "totals", "results")
SAMPLED_TUNINGS = 12
# Rounding on another processor can flip a close choice, after which that run goes its own way.
MOST_STRAY_RUNS = 0.1

Found = dict[str, list[Entry]]  # by kind


def run_pages() -> Found:
    """What the pages ask for that belongs in the record. Only current tunings are taken from it."""
    os.environ["ECIMP_BUILD"] = str(pages.shared_folder())
    os.environ["ECIMP_RECOMPUTE"] = "1"
    start = time.time()
    every = [*pages.experiments(), *pages.chapters()]
    chosen = {page.name: page for page in every if page.has_experiments()}
    cores = joblib.cpu_count()
    for name in ("claims", "worlds"):  # their studies are most of the work
        kernels.run(chosen.pop(name).source(), cores)
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(lambda page: kernels.run(page.source()), chosen.values()))
    return used_since(start)


def used_since(start: float) -> Found:
    """The entries that were asked for since then, less the results that any reader can compute."""
    found = {kind: list(shared.used_since(kind, start)) for kind in KINDS}
    found["results"] = [e for e in found["results"] if e.question.dataset in record.UNLICENSED]
    for entries in found.values():
        entries.sort(key=lambda entry: (entry.question.dataset, entry.question.key))
    return found


def log_summaries() -> dict[str, Any]:
    """The summaries of the logs that are not shipped."""
    tables = {name: Experiment(name, reuse=True).log_summary() for name in record.UNLICENSED}
    return {name: table.round(4).to_dict("list") for name, table in tables.items()}


def stored_arrays(results: Results) -> dict[str, np.ndarray]:
    """The arrays of some results, in no more digits than a page needs."""
    whole_users = results.margin_steps.cumsum(axis=1).round()  # enough to shade a figure
    arrays = {"margin_steps": np.diff(whole_users, prepend=0).astype(np.float16)}
    for name in ("by_campaign", "by_round"):
        counts = getattr(results, name)
        arrays[name] = counts.astype(np.min_scalar_type(counts.max()))
    if results.by_post is not None:
        last_played = np.flatnonzero(results.by_post.any(axis=(0, 1, 2))).max()
        arrays["by_post"] = results.by_post[..., : last_played + 1]
    return arrays


def write(found: Found, summaries: dict[str, Any]) -> None:
    """Replace the record."""
    arrays: dict[str, Any] = {}
    index = []
    for number, (question, results) in enumerate(found["results"]):
        arrays |= {f"{number}/{name}": array for name, array in stored_arrays(results).items()}
        settings = results.settings | {"policies": {question.policy: question.policy}}
        index.append(Entry(question, {"number": number, "settings": settings}))
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    write_whole(record.RECORDED / "results.npz", content.getvalue())

    for kind, entries in (found | {"results": index}).items():
        lines = ",\n".join(entry.as_line() for entry in entries)
        write_whole(record.RECORDED / f"{kind}.json", f"[\n{lines}\n]\n".encode())
    conduct = {name: record.conduct(name) for name in ecimp.POLICIES}
    for name, table in {"policies": conduct, "logs": summaries}.items():
        lines = ",\n".join(f'"{key}": {json.dumps(value)}' for key, value in table.items())
        write_whole(record.RECORDED / f"{name}.json", f"{{\n{lines}\n}}\n".encode())
    record.forget()


def stray_runs(recorded: np.ndarray, computed: np.ndarray) -> float:
    """The share of runs, along the first axis, in which two arrays differ at all."""
    if recorded.shape != computed.shape:
        return 1.0
    return float(
        np.mean([not np.array_equal(*pair) for pair in zip(recorded, computed, strict=True)])
    )


def same_results(recorded: Results, computed: Results) -> bool:
    """Whether every array agrees, up to what any stray runs can explain."""
    strays = stray_runs(recorded.by_campaign[0], computed.by_campaign[0])
    then = stored_arrays(recorded)
    now = stored_arrays(computed)
    if strays > MOST_STRAY_RUNS or then.keys() != now.keys():
        return False
    for name in then.keys() - {"by_campaign"}:
        if then[name].shape != now[name].shape:
            return False
        gap = np.abs(then[name].astype(float) - now[name]).sum()
        if gap > (2 * np.sqrt(strays) + 1e-9) * np.abs(now[name].astype(float)).sum():
            return False
    return True


def agrees(kind: str, recorded: Entry, computed: Any) -> bool:
    """Whether an entry is what was computed."""
    if kind == "results":
        return same_results(record.results_of(recorded), computed)
    if kind == "totals":
        return stray_runs(np.array(recorded.answer), np.array(computed)) <= MOST_STRAY_RUNS
    return bool(recorded.answer == computed)


def disagreements(found: Found) -> list[str]:
    """What these entries do not bear out of the record."""
    faults = []
    for kind in KINDS:
        recorded = record.entries(kind)
        computed = {entry.question.key: entry for entry in found[kind]}
        for key, entry in (recorded | computed).items():
            if key not in recorded:
                faults.append(f"not recorded: {kind} of {entry.question}")
            elif key not in computed:
                faults.append(f"unused: {kind} of {entry.question}")
            elif not agrees(kind, recorded[key], entry.answer):
                faults.append(f"differs: {kind} of {entry.question}")
    return faults


def wrong_tunings(count: int) -> list[str]:
    """Tune again for a sample of the entries. Any edit to the package draws another sample."""
    entries = list(record.entries("tuned").values())
    sample = random.Random(pages.package_digest()).sample(entries, min(count, len(entries)))
    faults = []
    for question, tuned in sample:
        if tune_again(question) != tuned:
            faults.append(f"tunes otherwise, so use --retune: {question}")
    return faults


def check() -> list[str]:
    """All that is wrong with the record, starting with what is quick to see."""
    faults = [f"plays otherwise: {name}" for name in ecimp.POLICIES if not record.is_current(name)]
    for name, summary in log_summaries().items():
        if summary != record.log_summary(name):
            faults.append(f"differs: the summary of {name}")
    return faults or wrong_tunings(SAMPLED_TUNINGS) + disagreements(run_pages())


def main() -> None:
    """The command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    flag: dict[str, Any] = {"action": "store_true"}
    action.add_argument("--check", **flag, help="fail if the record no longer agrees")
    action.add_argument("--write", **flag, help="replace it, and tune changed policies again")
    action.add_argument("--retune", **flag, help="replace it, and tune all policies again")
    options = parser.parse_args()
    if not all(log_folder(name).is_dir() for name in record.UNLICENSED):
        parser.error("this needs the real logs; run `make data`")
    if options.check:
        faults = check()
        if faults:
            sys.exit("\n".join([*faults, "If the change is meant, run `make record`."]))
        print("The record agrees with the code and the data.")
        return
    if options.retune:
        for path in [record.RECORDED / "tuned.json", *pages.shared_folder().glob("*.tuned")]:
            path.unlink(missing_ok=True)
    write(run_pages(), log_summaries())


if __name__ == "__main__":
    main()
