"""Pages as a stock notebook viewer needs them: in git, as downloads, and in JupyterLab."""

import copy
import inspect
import pkgutil
import re
from typing import Any

import pybtex.database
from nbformat import NotebookNode
from nbformat.v4 import new_output
from pybtex.style.formatting.plain import Style
from sphinx.pycode import ModuleAnalyzer

from .pages import BOOK, rewrite

UNDRAWN = "*Run the notebook to draw this figure.*"
HEADING_OR_FENCE = re.compile(r"^```(?s:.*?)^```|^#{2,6} (.+)", re.M)


def remark(text: str) -> NotebookNode:
    """An output, which lasts only until its cell is run."""
    return new_output("display_data", {"text/markdown": text})


def _anchor(name: str) -> str:
    return f'<span id="{name}"></span>'


def _anchored(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    slug = re.sub(r"[^\w -]", "", found[1].lower()).replace(" ", "-")
    return f"{_anchor(slug)}\n\n{found[0]}"


def for_readers(notebook: NotebookNode) -> NotebookNode:
    """A copy without the build's notes, whose headings answer to the anchors that links use."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        cell.metadata.pop("other_values", None)
        if cell.metadata.get("jupyter", {}).get("source_hidden"):  # Lab shows the first line
            cell.source = f"# Code\n{cell.source}"
        for output in cell.get("outputs", []):
            output.get("metadata", {}).pop("ecimp", None)
    rewrite(notebook, lambda text: HEADING_OR_FENCE.sub(_anchored, text))
    return notebook


def for_git(source: NotebookNode, executed: NotebookNode) -> NotebookNode:
    """The source with the prose and tables of a run, but not its pictures."""
    for cell, ran in zip(source.cells, executed.cells, strict=True):
        if cell.cell_type == "code":
            cell.execution_count, cell.outputs = ran.execution_count, []
            for output in copy.deepcopy(ran.outputs):
                output.get("metadata", {}).pop("ecimp", None)
                drawn = "image/png" in output.get("data", {})
                cell.outputs.append(remark(UNDRAWN) if drawn else output)
    return source


def bibliography() -> str:
    """The page of references.bib, where each entry's key is an anchor."""
    entries = pybtex.database.parse_string((BOOK / "references.bib").read_text("utf-8"), "bibtex")
    style = Style(abbreviate_names=True)
    lines = [
        f"{_anchor(entry.key)}{entry.text.render_as('markdown')}"
        for entry in style.format_bibliography(entries)
    ]
    note = "<!-- Written from references.bib by `python book/build.py --refresh`. -->"
    return "\n\n".join(["# Bibliography", note, *lines]) + "\n"


def _entry(name: str, thing: Any, text: str | None, level: int) -> str:
    call = ""
    if inspect.isfunction(thing) or inspect.isclass(thing):
        given = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
        bare = str(inspect.Signature([p.replace(annotation=p.empty) for p in given]))
        bare = re.sub(r"<function (\w+) at \w+>", r"\1", bare)
        call = f"```python\n{name.rpartition('.')[2]}{bare}\n```\n\n"
    return f"{_anchor(name)}\n\n{'#' * level} `{name}`\n\n{call}```text\n{text or ''}\n```\n\n"


def _described(directive: re.Match[str]) -> str:
    name, thing = directive[1], pkgutil.resolve_name(directive[1])
    text = _entry(name, thing, inspect.getdoc(thing), 3)
    if not (asked := re.search(r":members:(.*)", directive[2])):
        return text
    module = inspect.getmodule(thing) or thing
    notes = ModuleAnalyzer.for_module(module.__name__).find_attr_docs()
    owner = getattr(thing, "__qualname__", "")
    members = {n: (None, "\n".join(lines).strip()) for (o, n), lines in notes.items() if o == owner}
    for member, value in vars(thing).items():
        value = getattr(value, "fget", getattr(value, "func", getattr(value, "__func__", value)))
        if callable(value) and inspect.getmodule(value) is module and value.__doc__:
            members[member] = value, inspect.cleandoc(value.__doc__)
    names = re.findall(r"\w+", asked[1]) or [member for member in members if member[0] != "_"]
    return text + "".join(_entry(f"{name}.{n}", *members[n], 4) for n in names if n in members)


def without_autodoc(text: str) -> str:
    """Markdown with the signatures and docstrings that its autodoc blocks stand for."""
    directive = re.compile(r"^\.\. auto\w+:: ([\w.]+).*((?:\n +.*)*)", re.M)
    block = re.compile(r"^```\{eval-rst\}\n(.*?)^```", re.M | re.S)
    return block.sub(lambda found: "".join(map(_described, directive.finditer(found[1]))), text)


def references() -> dict[str, str]:
    """The Markdown of each reference page, by name."""
    paths = sorted(BOOK.glob("reference/*.md"))
    texts = {f"reference/{path.stem}": path.read_text("utf-8") for path in paths}
    return texts | {"reference/bibliography": bibliography()}
