"""Builds the book into _build/html: executes each notebook with papermill, then renders them.

An executed page is kept under a digest of its source, the package and the data. So an interrupted
build goes on where it stopped, and no change can leave old numbers on a page.
"""

import argparse
import base64
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import nbformat
import papermill

import ecimp
from ecimp.book import record, store
from ecimp.files import write_whole
from ecimp.logs import log_folder

BOOK = Path(__file__).resolve().parent
BUILD = BOOK.parent / "_build"
TEMPLATE = BOOK / "experiment.ipynb"
DATASETS = ("topical", "twitter", "weibo", "synthetic")
CHECKED = "# NBVAL_CHECK_OUTPUT"


class Job(NamedTuple):
    """A page to execute."""

    name: str
    source: Path
    parameters: dict[str, Any]

    @property
    def kept(self) -> Path:
        """Where the executed notebook is, if nothing that it depends on has changed."""
        logs = filter(Path.is_dir, map(log_folder, ("example", *store.RECORDED_LOGS)))
        inputs = store.digest([self.source, Path(__file__), *sorted(store.RECORDED.iterdir())])
        stamp = store.key(inputs, self.parameters, [store.log_digest(log) for log in logs])
        return store.cache() / "pages" / f"{stamp}.ipynb"


def configure() -> None:
    """Set the environment that kernels inherit."""
    os.environ["ECIMP_CACHE"] = str(BUILD / "cache")
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))  # no other python3
    os.environ |= {"TQDM_DISABLE": "1", "PYTHONUTF8": "1", "ECIMP_BUILDING": "1"}
    os.environ.pop("MPLBACKEND", None)


def execute(job: Job) -> None:
    """Run one notebook, on one core, unless it has been run already."""
    if job.kept.exists():
        return
    os.environ["LOKY_MAX_CPU_COUNT"], start = "1", time.perf_counter()
    options = {
        "kernel_name": "python3",
        "progress_bar": False,
        "extra_arguments": ["--log-level=CRITICAL"],  # a kernel's start-up notices
        "request_save_on_cell_execute": False,
    }
    try:
        notebook = papermill.execute_notebook(job.source, None, job.parameters, **options)
    except papermill.PapermillExecutionError as error:
        raise RuntimeError(f"{job.name} failed: {error}") from None
    if job.parameters:
        title = "# {}, L = {}".format(job.parameters["dataset"].title(), job.parameters["L"])
        notebook.cells[0].source = title
        for cell in notebook.cells:
            if "parameters" in cell.metadata.tags:  # the defaults, which the next cell overrides
                cell.metadata.tags.append("hide-cell")
    del notebook.metadata["papermill"]  # it holds this machine's paths
    job.kept.parent.mkdir(parents=True, exist_ok=True)
    write_whole(job.kept, nbformat.writes(notebook).encode())
    print(f"{job.name}: {time.perf_counter() - start:.0f} s", flush=True)


def execute_all() -> list[Job]:
    """Execute the experiments, and then the chapters, which use their cached results."""
    for old in (BUILD / "cache").glob("*"):
        if old != store.cache():
            shutil.rmtree(old)
    for name in ("synthetic", "example"):  # compile once, before the kernels race to
        ecimp.run(ecimp.load_world(name), list(ecimp.POLICIES), runs=2, campaigns=2, progress=False)
    grid = [{"dataset": dataset, "L": L} for L in (5, 2, 1) for dataset in DATASETS]
    experiments = [Job("experiments/{dataset}-L{L}".format(**p), TEMPLATE, p) for p in grid]
    chapters = [
        Job(path.stem, path, {}) for path in sorted(BOOK.glob("*.ipynb")) if path != TEMPLATE
    ]
    chapters.sort(key=lambda job: job.name not in ("fresh-reach-results", "worlds"))  # the longest
    for stage in (experiments, chapters):
        joblib.Parallel(-1, batch_size=1)(map(joblib.delayed(execute), stage))
    return experiments + chapters


def render(jobs: list[Job]) -> None:
    """Turn the executed notebooks and the other pages into HTML. Any warning is an error."""
    for folder in ("source", "html", ".doctrees", "jupyter_execute"):
        shutil.rmtree(BUILD / folder, ignore_errors=True)
    source = BUILD / "source"
    shutil.copytree(BOOK, source, ignore=shutil.ignore_patterns("*.ipynb", "*.py", ".*", "__*"))
    (source / "experiments").mkdir()
    for job in jobs:
        shutil.copyfile(job.kept, source / f"{job.name}.ipynb")
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    places = ["--config", str(BOOK.parent / "_config.yml"), "--path-output", str(BOOK.parent)]
    if status := subprocess.call([*command, str(source), *places, "-W", "--keep-going", "-q"]):
        sys.exit(status)


def refresh(jobs: list[Job]) -> None:
    """Strip the sources of outputs, but for those that nbval compares. Save the README's figure."""
    for job in jobs:
        if job.parameters not in ({}, {"dataset": "synthetic", "L": 1}):  # the template's defaults
            continue
        outputs = {c.id: c.get("outputs") for c in nbformat.read(job.kept, 4).cells}
        notebook = nbformat.read(job.source, 4)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                checked = CHECKED in cell.source
                cell.outputs = outputs[cell.id] if checked else []
                cell.execution_count = 1 if checked else None
            if "headline" in cell.metadata.get("tags", []):
                [image] = [o.data["image/png"] for o in outputs[cell.id] if "image/png" in o.data]
                (BOOK / "_static" / "headline.png").write_bytes(base64.b64decode(image))
        job.source.write_bytes(nbformat.writes(notebook).encode() + b"\n")


def main() -> None:
    """The command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    flag: dict[str, Any] = {"action": "store_true"}
    parser.add_argument("--check", **flag, help="fail if the recorded results no longer agree")
    parser.add_argument("--record", **flag, help="record the real-data results in the package")
    parser.add_argument("--retune", **flag, help="tune the paper's five again; use with --record")
    parser.add_argument("--refresh", **flag, help="update the outputs that nbval compares")
    options = parser.parse_args()
    if options.retune and not options.record:
        parser.error("--retune goes with --record")
    if (options.check or options.record) and not all(
        log_folder(name).is_dir() for name in store.RECORDED_LOGS
    ):
        parser.error("--check and --record need the real logs; run `make data`")

    configure()
    if options.retune:
        record.forget_tunings()
    jobs = execute_all()
    render(jobs)
    if options.refresh:
        refresh(jobs)
    if options.record:
        record.write()
    if options.check and (found := record.disagreements()):
        sys.exit("\n".join([*found, f"If the change is meant, run `{store.RECORD_COMMAND}`."]))


if __name__ == "__main__":
    main()
