"""The book's pages, and the executed copy of each that is kept while nothing changes."""

import functools
import hashlib
import json
import re
from collections.abc import Callable, Iterable
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from nbformat import NotebookNode

from ecimp.book.__main__ import set_knobs
from ecimp.book.defaults import VALUES_OF_L, WORLDS
from ecimp.book.record import RECORDED, UNLICENSED
from ecimp.logs import log_folder

BOOK = Path(__file__).resolve().parents[1]
ROOT = BOOK.parent
BUILD = ROOT / "_build"
LINK_TO_PAGE = re.compile(r"(?<=\]\()[^():\s]+\.(?:ipynb|md)(?=[#)])")


def digest(*parts: Any) -> str:
    """A short digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def rewrite(notebook: NotebookNode, change: Callable[[str], str], code: bool = False) -> None:
    """Change all of a notebook's Markdown, in cells and outputs, and its code too if asked."""
    for cell in notebook.cells:
        if code or cell.cell_type == "markdown":
            cell.source = change(cell.source)
        for output in cell.get("outputs", []):
            if "text/markdown" in output.get("data", {}):
                output.data["text/markdown"] = change(output.data["text/markdown"])


def _files(folders: Iterable[Path]) -> list[Path]:
    found = (path for folder in folders for path in sorted(folder.rglob("*")))
    return [path for path in found if path.is_file() and "__pycache__" not in path.parts]


def _contents(paths: Iterable[Path]) -> list[str]:
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]


def package_digest() -> str:
    """A digest of the whole package, but for its record."""
    files = _files([ROOT / "ecimp"])
    return digest(_contents(path for path in files if path.parent != RECORDED))


@functools.cache
def shared_folder() -> Path:
    """Where pages share results. It is another after any change to package, data or libraries."""
    data = _contents(_files(log_folder(name) for name in UNLICENSED))
    libraries = sorted({f"{d.name} {d.version}" for d in distributions()})
    return BUILD / "shared" / digest(package_digest(), data, libraries)


@functools.cache
def _surroundings() -> str:
    """A digest of all that can change a page but its source."""
    return digest(shared_folder().name, _contents(_files([RECORDED])))


class Page(NamedTuple):
    """A chapter, or the template with the knobs of one experiment."""

    name: str
    path: Path
    knobs: dict[str, Any]

    def source(self) -> NotebookNode:
        """The notebook to run."""
        notebook = nbformat.read(self.path, 4)
        if self.knobs:
            set_knobs(notebook, self.knobs)
            rewrite(notebook, lambda text: LINK_TO_PAGE.sub(r"../\g<0>", text), code=True)
        return notebook

    def has_experiments(self) -> bool:
        """Whether it may ask for anything that the record holds."""
        return re.search(rb"Experiment\(|claims\.cases", self.path.read_bytes()) is not None

    def kept(self) -> Path:
        """Where the executed notebook is, if nothing that it depends on has changed."""
        cells = [(cell.id, cell.source, cell.metadata) for cell in self.source().cells]
        return BUILD / "pages" / self.name / f"{digest(cells, _surroundings())}.ipynb"


def experiments() -> list[Page]:
    """The pages that are made from the template."""
    template = BOOK / "experiment.ipynb"
    return [
        Page(f"experiments/{dataset}-L{L}", template, {"dataset": dataset, "L": L, **knobs})
        for dataset, knobs in WORLDS.items()
        for L in VALUES_OF_L
    ]


def chapters() -> list[Page]:
    """The notebooks in this folder, the template among them."""
    return [Page(path.stem, path, {}) for path in sorted(BOOK.glob("*.ipynb"))]
