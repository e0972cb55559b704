"""Opens the book in JupyterLab, as a reader's own copy in notebooks/. Other options go to Lab.

A page comes with the build's output if there is one. A page that its reader has edited stays.
"""

import argparse
import functools
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import nbformat
from making import pages, plain
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from ecimp.book import links
from ecimp.files import write_whole

NOT_RUN = "**This page has not been run yet.** Choose *Run*, then *Run All Cells*."


def _best_copy(page: pages.Page) -> NotebookNode:
    if page.kept().exists():
        return nbformat.read(page.kept(), 4)
    notebook = page.source()
    if page.knobs:  # the template's stored output is for other knobs
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        for cell in code:
            cell.outputs, cell.execution_count = [], None
        code[0].outputs = [plain.remark(NOT_RUN)]
    return notebook


def _in_parts(cell: NotebookNode) -> list[NotebookNode]:
    """A Markdown cell, cut before each anchor, since a link in Lab lands at the top of a cell."""
    if cell.cell_type != "markdown":
        return [cell]
    parts = re.split(r"\n\n(?=<span id=)", cell.source)
    return [new_markdown_cell(part, id=f"{cell.id}-{n}") for n, part in enumerate(parts)]


def _fresh_copies() -> dict[str, str]:
    """Each page's file by name. A reference page is a notebook too, or links would miss."""
    notebooks = {page.name: _best_copy(page) for page in pages.chapters() + pages.experiments()}
    for name, text in plain.references().items():
        notebooks[name] = new_notebook(
            cells=[new_markdown_cell(plain.without_autodoc(text), id="a")]
        )
        notebooks[name].metadata = notebooks["index"].metadata
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{name}.ipynb") for name in notebooks}
        for name, path in paths.items():
            notebook = notebooks[name] = plain.for_readers(notebooks[name])
            notebook.cells = [part for cell in notebook.cells for part in _in_parts(cell)]
            path.parent.mkdir(exist_ok=True)
            nbformat.write(notebook, path)
        for name, path in paths.items():
            pages.rewrite(notebooks[name], functools.partial(_linked, path))
    return {name: nbformat.writes(notebook) for name, notebook in notebooks.items()}


def _linked(path: Path, text: str) -> str:
    return links.for_folder(text.replace("](#", f"]({path.name}#"), path.parent)


def _typed(text: str) -> str:
    """A digest of what a reader can type in a notebook. Running it changes nothing here."""
    try:
        cells = json.loads(text)["cells"]
        return pages.digest([source for cell in cells if (source := "".join(cell["source"]))])
    except (ValueError, KeyError, TypeError):
        return "unreadable"


def prepare(folder: Path) -> None:
    """Put each page in the folder, unless the reader has made that one their own."""
    ledger = folder / ".delivered.json"
    delivered = json.loads(ledger.read_bytes()) if ledger.exists() else {}
    for name, text in _fresh_copies().items():
        path, last = folder / f"{name}.ipynb", delivered.get(name, {})
        now = {"typed": _typed(text), "whole": pages.digest(text)}
        if path.exists() and now == last:
            continue
        if path.exists() and _typed(path.read_text("utf-8")) != last.get("typed"):
            if now["typed"] != last.get("typed"):
                print(f"Kept your {path}. To get the book's newer one, rename yours.")
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text.encode())
        delivered[name] = now
        write_whole(ledger, json.dumps(delivered).encode())


def main() -> None:
    """The command line."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--folder", type=Path, default=pages.ROOT / "notebooks")
    parser.add_argument("--prepare", action="store_true", help="only write the folder")
    options, others = parser.parse_known_args()
    prepare(options.folder)
    if not options.prepare:
        from jupyterlab.labapp import LabApp

        os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))  # no other python3
        places = [f"--ServerApp.root_dir={options.folder.resolve()}"]
        LabApp.launch_instance([*places, "--LabApp.default_url=/lab/tree/index.ipynb", *others])


if __name__ == "__main__":
    main()
