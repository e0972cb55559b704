"""Copies a build's real-data results into the package, or checks that the two agree."""

import json
import shutil
from pathlib import Path

import numpy as np

from ..logs import log_folder
from ..policies import make_policy
from ..results import Aggregate, mean_and_margin
from . import store


def _real_results(folder: Path, name: str) -> dict[str, Path]:
    return {p.name: p for kind in ("npz", "csv") for p in sorted(folder.glob(f"{name}-*.{kind}"))}


def _computed(name: str) -> dict[str, Path]:
    return _real_results(store.cache() / store.log_digest(log_folder(name)), name)


def forget_tunings() -> None:
    """Make the next build tune and compute everything."""
    shutil.rmtree(store.cache(), ignore_errors=True)
    (store.RECORDED / "tuned.json").unlink(missing_ok=True)


def write() -> None:
    """Record every tuning in the cache, and every result on the real logs."""
    tunings = store.recorded_tunings()
    for path in store.cache().glob("*/*.tuning"):
        if not path.name.startswith("log-"):  # a reader's own
            tunings |= json.loads(path.read_bytes())
    lines = (f"{json.dumps(title)}: {json.dumps(tunings[title])}" for title in sorted(tunings))
    (store.RECORDED / "tuned.json").write_bytes(("{\n" + ",\n".join(lines) + "\n}\n").encode())
    for name in store.RECORDED_LOGS:
        for old in _real_results(store.RECORDED, name).values():
            old.unlink()
        for path in _computed(name).values():
            if path.suffix == ".csv":
                shutil.copyfile(path, store.RECORDED / path.name)
                continue
            results = Aggregate.load(path)
            policy, settings = results.settings["recipe"]
            probe = store.probe(make_policy(policy, **settings), results.settings["world"])
            settings = results.settings | {"probe": probe, "command": store.RECORD_COMMAND}
            counts = results.by_campaign.astype("i4"), results.by_round.astype("i4")
            whole_users = results.margin_steps.cumsum(axis=1).round()  # enough to shade a figure
            margins = np.diff(whole_users, prepend=0).astype("f2")
            Aggregate(*counts, margins, settings).save(store.RECORDED / path.name)


def agree(recorded: Aggregate, computed: Aggregate) -> bool:
    """Whether two results are of the same data and differ by no more than chance.

    Rounding on another processor can flip a close choice, after which that run goes its own way.
    So the mean paired difference may be up to twice its 95% margin.
    """
    [policy] = recorded.policies
    difference, margin = mean_and_margin(computed.totals(policy) - recorded.totals(policy))
    same_world = recorded.settings["world"] == computed.settings["world"]
    return same_world and bool(abs(difference) <= 2 * margin)


def disagreements() -> list[str]:
    """The recorded files that the build's own results do not bear out."""
    found = []
    for name in store.RECORDED_LOGS:
        recorded, computed = _real_results(store.RECORDED, name), _computed(name)
        for file in sorted(recorded.keys() | computed.keys()):
            if file not in recorded or file not in computed:
                found.append(f"{file} is {'unused' if file in recorded else 'not recorded'}")
            elif file.endswith(".csv"):
                if recorded[file].read_bytes().split() != computed[file].read_bytes().split():
                    found.append(f"{file}: the summary of {name} differs")
            elif not agree(old := Aggregate.load(recorded[file]), Aggregate.load(computed[file])):
                found.append(f"{file}: {old.policies[0]} on {name} differs")
    return found
