"""Runs the experiment template on a log, and saves the finished page. It needs ecimp[book]."""

import argparse
import ast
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
    path = Path(__file__).parents[2] / "book" / "experiment.ipynb"
    if not path.exists():
        installed = [file for file in files("ecimp") or [] if file.name == path.name]
        path = Path(str(installed[0].locate()))
    return nbformat.read(path, as_version=4)


def set_knobs(notebook: NotebookNode, knobs: dict[str, Any]) -> None:
    """Write values into the cell of knobs. Papermill's own way would add a second cell."""
    [cell] = [each for each in notebook.cells if "parameters" in each.metadata.get("tags", [])]
    assignments = {}
    for step in ast.parse(cell.source).body:
        if isinstance(step, ast.Assign):
            assignments[ast.unparse(step.targets[0])] = step
    lines = cell.source.split("\n")
    for name, value in knobs.items():
        if name not in assignments:
            raise ValueError(f"there is no knob {name!r}; the knobs are {', '.join(assignments)}")
        row = assignments[name].lineno - 1
        comment = lines[row][assignments[name].end_col_offset :]
        lines[row] = f"{name} = {value!r}{comment}"
    cell.source = "\n".join(lines)


def execute(notebook: NotebookNode, **options: Any) -> NotebookNode:
    """Run a notebook with papermill in this environment, and leave no trace of the machine."""
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))  # no other python3
    os.environ["TQDM_DISABLE"] = "1"  # a bar would leave its frames in the page
    done = papermill.execute_notebook(
        notebook, None, progress_bar=False, extra_arguments=["--log-level=CRITICAL"], **options
    )
    for part in [done] + done.cells:
        part.metadata.pop("papermill", None)
        part.metadata.pop("execution", None)
    return done


def _parse_knobs(arguments: list[str]) -> dict[str, Any]:
    """The values of arguments such as L=2, which are read as YAML."""
    knobs = {}
    for argument in arguments:
        if "=" not in argument:
            raise ValueError(f"give a knob as name=value, not as {argument!r}")
        name, value = argument.split("=", 1)
        knobs[name] = yaml.safe_load(value)
    return knobs


def _unused_path(folder: Path, stem: str) -> Path:
    """Where a notebook can be saved without replacing another."""
    path = folder / f"{stem}.ipynb"
    number = 1
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}.ipynb"
    return path


def main() -> None:
    """The command line."""
    parser = argparse.ArgumentParser("python -m ecimp.book", description=__doc__)
    parser.add_argument("log", help="a log's file or folder, or a dataset's name")
    parser.add_argument("knobs", nargs="*", help="such as L=2 'columns={post_id: id}'")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to save the page")
    options = parser.parse_intermixed_args()
    log = Path(options.log).expanduser()
    notebook = template()
    try:
        knobs = _parse_knobs(options.knobs)
        knobs["dataset"] = str(log.resolve() if log.exists() else log)
        set_knobs(notebook, knobs)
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
    path = _unused_path(options.folder, f"{log.resolve().stem}-page")
    nbformat.write(done, path)
    print(f"The page is {path}")


if __name__ == "__main__":
    main()
