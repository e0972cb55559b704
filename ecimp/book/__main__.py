"""Runs the experiment template on a log, and saves the finished page. It needs ecimp[book]."""

import argparse
import ast
import itertools
import os
import sys
from importlib.metadata import files
from pathlib import Path
from typing import Any

import nbformat
import papermill
import yaml
from nbformat import NotebookNode

from . import links


def template() -> NotebookNode:
    """The template: from the clone, or else from where a wheel has installed it."""
    beside = Path(__file__).parents[2] / "book" / "experiment.ipynb"
    installed = (str(file.locate()) for file in files("ecimp") or [] if file.name == beside.name)
    return nbformat.read(beside if beside.exists() else next(installed), 4)


def set_knobs(notebook: NotebookNode, knobs: dict[str, Any]) -> None:
    """Write values into the cell of knobs. Papermill's own way would add a second cell."""
    [cell] = [c for c in notebook.cells if "parameters" in c.metadata.get("tags", [])]
    lines, steps = cell.source.split("\n"), ast.parse(cell.source).body
    known = {ast.unparse(s.targets[0]): s for s in steps if isinstance(s, ast.Assign)}
    for name, value in knobs.items():
        if name not in known:
            raise ValueError(f"there is no knob {name!r}; the knobs are {', '.join(known)}")
        row = known[name].lineno - 1
        lines[row] = f"{name} = {value!r}{lines[row][known[name].end_col_offset :]}"
    cell.source = "\n".join(lines)


def execute(notebook: NotebookNode, **options: Any) -> NotebookNode:
    """Run a notebook with papermill in this environment, and leave no trace of the machine."""
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))  # no other python3
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")  # as it tidies up workers
    quiet = {"progress_bar": False, "extra_arguments": ["--log-level=CRITICAL"]}
    done = papermill.execute_notebook(notebook, None, **quiet, **options)
    for part, key in itertools.product([done, *done.cells], ["papermill", "execution"]):
        part.metadata.pop(key, None)
    return done


def main() -> None:
    """The command line."""
    parser = argparse.ArgumentParser("python -m ecimp.book", description=__doc__)
    parser.add_argument("log", help="a log's file or folder, or a dataset's name")
    parser.add_argument("knobs", nargs="*", help="such as L=2 'columns={post_id: id}'")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to save the page")
    options = parser.parse_intermixed_args()
    log, notebook = Path(options.log).expanduser(), template()
    try:
        if bare := [knob for knob in options.knobs if "=" not in knob]:
            raise ValueError(f"give a knob as name=value, not as {bare[0]!r}")
        knobs = {k: yaml.safe_load(v) for k, v in (knob.split("=", 1) for knob in options.knobs)}
        set_knobs(notebook, knobs | {"dataset": str(log.resolve() if log.exists() else log)})
        options.folder.mkdir(parents=True, exist_ok=True)
        # A kernel that winds down by itself sometimes complains of its own pending tasks.
        done = execute(notebook, cwd=options.folder, shutdown_kernel="immediate")
    except papermill.PapermillExecutionError as error:
        sys.exit(f"{error.ename}: {error.evalue}")
    except (OSError, ValueError, yaml.YAMLError) as error:
        sys.exit(str(error))
    for cell in done.cells:
        if cell.cell_type == "markdown":
            cell.source = links.for_folder(cell.source, options.folder)
    endings = itertools.chain([""], map("-{}".format, itertools.count(2)))
    paths = (options.folder / f"{log.resolve().stem}-page{ending}.ipynb" for ending in endings)
    nbformat.write(done, path := next(path for path in paths if not path.exists()))
    print(f"The page is {path}")


if __name__ == "__main__":
    main()
