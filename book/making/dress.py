"""Dresses a plain page for the site: boxes, figures with captions, and numbers to download."""

import base64
import html
import json
import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from .pages import LINK_TO_PAGE

LABELS = (
    "Theorem|Lemma|Definition|Problem|Assumption|Algorithm|Example|Note|Departure|Warning|Proof"
)
BOX = re.compile(rf"^> \*\*(?P<title>(?P<kind>{LABELS})\b.*?)\.?\*\* *(?P<body>.*(?:\n>.*)*)", re.M)
TEMPLATE_AS_IT_STANDS = "experiments/travel-L1.ipynb"
TOGGLE = {"code_prompt_show": "Show the code", "code_prompt_hide": "Hide the code"}


def _box(quote: re.Match[str]) -> str:
    title, body = quote["title"], re.sub(r"^> ?", "", quote["body"], flags=re.M).strip()
    if quote["kind"] == "Proof":
        return f"<details>\n<summary>{title}</summary>\n\n{body}\n\n</details>\n"
    return f":::{{admonition}} {title}\n:class: {quote['kind'].lower()}\n\n{body}\n:::\n"


def markdown(text: str) -> str:
    """CommonMark as MyST, with its links led to the site's pages."""
    text = re.sub(r"(\]\([./]*)experiment\.ipynb", rf"\1{TEMPLATE_AS_IT_STANDS}", text)
    linked = LINK_TO_PAGE.sub(lambda link: link[0].rpartition(".")[0] + ".html", text)
    return BOX.sub(_box, linked)


class Dresser:
    """Dresses one executed notebook, and writes its pictures and numbers into `static`."""

    def __init__(self, name: str, static: Path) -> None:
        self.name, self.static, self.pictures = name, static, 0

    def _save(self, folder: str, ending: str, content: bytes) -> str:
        path = self.static / folder / f"{Path(self.name).name}-{ending}"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return f"{'../' * self.name.count('/')}_static/{folder}/{path.name}"

    def _picture(self, output: NotebookNode) -> str:
        self.pictures += 1
        png, about = base64.b64decode(output.data["image/png"]), output.metadata["image/png"]
        address, alt = self._save("pictures", f"{self.pictures}.png", png), about["alt"]
        image = f'src="{address}" width="{about["width"]}" alt="{html.escape(alt)}"'
        for kind, spec in output.data.items():
            if kind.startswith("application/vnd.vega"):
                text = json.dumps(spec).replace("<", r"\u003c")
                script = f'<script type="application/json">{text}</script>'
                return f'<div class="chart">{script}<img class="still" {image}></div>'
        return f"<img {image}>"

    def _prose(self, output: NotebookNode) -> str:
        text, about = output.data["text/markdown"], output.metadata.get("ecimp", {})
        link = ""
        if about.get("name") and about.get("csv"):
            address = self._save("numbers", f"{about['name']}.csv", about["csv"].encode())
            link = f'<a class="numbers" href="{address}" download>Numbers (CSV)</a>'
        if about.get("kind") == "caption":
            return f"<figcaption>\n\n{text} {link}\n\n</figcaption>\n</figure>"
        if about.get("kind") == "table":
            return f'<div class="results">\n\n{text}\n\n{link}\n\n</div>'
        return text

    def _cells(self, cell: NotebookNode) -> list[NotebookNode]:
        """A code cell, and then what it showed, with the page's own outputs as prose."""
        tags = cell.metadata.get("tags", [])
        cells = [new_code_cell(cell.source, metadata={"tags": tags, "mystnb": TOGGLE})]
        following: list[Any] = [*cell.outputs[1:], {}]
        for output, after in zip(cell.outputs, following, strict=False):
            if after.get("metadata", {}).get("ecimp", {}).get("kind") == "caption":
                cells.append(new_markdown_cell(f"<figure>\n{self._picture(output)}"))
            elif "text/markdown" in output.get("data", {}):
                cells.append(new_markdown_cell(self._prose(output)))
            else:
                if cells[-1].cell_type == "markdown":
                    cells.append(new_code_cell(cell.source, metadata={"tags": ["remove-input"]}))
                cells[-1].outputs.append(output)
        return cells[1:] if "remove-input" in tags and not cells[0].outputs else cells

    def notebook(self, executed: NotebookNode) -> NotebookNode:
        """The notebook that Jupyter Book renders. It starts with its title, wherever that was."""
        parts = (self._cells(c) if c.cell_type == "code" else [c] for c in executed.cells)
        cells = [cell for part in parts for cell in part]
        prose = [cell for cell in cells if cell.cell_type == "markdown"]
        for cell in prose:
            cell.source = markdown(cell.source)
        title = next(cell for cell in prose if cell.source.startswith("# "))
        cells = [title, *(cell for cell in cells if cell is not title)]
        return new_notebook(cells=cells, metadata=executed.metadata)
