"""Links between pages, as they must be for a reader who has the pages in a folder."""

import json
import re
from pathlib import Path

LOCAL_LINK = re.compile(r"(?<!!)\[([^][]+)\]\(([\w./-]+)\.(ipynb|md)(?:#([^()\s]*))?\)")


def for_folder(text: str, folder: Path) -> str:
    """Markdown whose links open in JupyterLab. One to a page that is not there is plain words."""

    def mended(link: re.Match[str]) -> str:
        words, name, ending, anchor = link.groups()
        if not (target := folder / f"{name}.ipynb").exists():
            return link[0] if (folder / f"{name}.{ending}").exists() else words
        # In a notebook that it has yet to draw, Lab finds a cell but not an anchor.
        cells = json.loads(target.read_bytes())["cells"] if anchor else []
        marks = (f'{key}\\"{anchor}\\"' for key in ("id=", "name=", ""))  # drawn, or yet to be
        ids = (cell["id"] for mark in marks for cell in cells if mark in json.dumps(cell))
        place = next((f"#cell-id={found}" for found in ids), f"#{anchor}" if anchor else "")
        return f"[{words}]({name}.ipynb{place})"

    return LOCAL_LINK.sub(mended, text)
