"""Links between pages, as they must be for a reader who has the pages in a folder."""

import json
import re
from pathlib import Path

LOCAL_LINK = re.compile(r"(?<!!)\[([^][]+)\]\(([\w./-]+)\.(ipynb|md)(?:#([^()\s]*))?\)")


def for_folder(text: str, folder: Path) -> str:
    """Markdown whose links open in JupyterLab. One to a page that is not there is plain words."""

    def mended(link: re.Match[str]) -> str:
        words, name, ending, anchor = link.groups()
        notebook = folder / f"{name}.ipynb"
        if notebook.exists():
            place = _place(notebook, anchor) if anchor else ""
            return f"[{words}]({name}.ipynb{place})"
        if (folder / f"{name}.{ending}").exists():
            return link.group()
        return words

    return LOCAL_LINK.sub(mended, text)


def _place(notebook: Path, anchor: str) -> str:
    """A link's ending. In a notebook that it has yet to draw, Lab finds a cell but no anchor."""
    cells = json.loads(notebook.read_bytes())["cells"]
    quoted = f'\\"{anchor}\\"'  # as JSON writes it
    for mark in (f"id={quoted}", f"name={quoted}", quoted):  # drawn, or yet to be
        for cell in cells:
            if mark in json.dumps(cell):
                return f"#cell-id={cell['id']}"
    return f"#{anchor}"
