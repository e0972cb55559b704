"""Turns executed notebooks and the reference pages into the site, with Jupyter Book."""

import shutil
from pathlib import Path

import nbformat
import yaml
from jupyter_book.sphinx import build_sphinx
from nbformat import NotebookNode
from sphinx.ext import autodoc

from ecimp.book.links import LOCAL_LINK

from . import dress, links, plain
from .pages import BOOK, BUILD, ROOT, rewrite

SOURCE = BUILD / "source"
SITE = BUILD / "html"
# A policy's signature is that of its __init__. Its __new__ only takes a note of the arguments.
autodoc._CLASS_NEW_BLACKLIST.append("ecimp.policies.base.Policy.__new__")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def _download(notebook: NotebookNode) -> str:
    """A chapter that stands alone, so its links to other pages are plain words."""
    notebook = plain.for_readers(notebook)
    rewrite(notebook, lambda text: LOCAL_LINK.sub(r"\1", text))
    return nbformat.writes(notebook)


def _add_chart_scripts(page: Path) -> None:
    """Load the charting library, which is large, only where a chart is."""
    if '<div class="chart">' not in (text := page.read_text("utf-8")):
        return
    if not (library := SITE / "_static" / "vega.js").exists():
        import vl_convert

        # Its top-level names clash with Sphinx's. Its type stub wrongly asks for a snippet.
        bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
        _write(library, f"(() => {{{bundle}\n}})()")
        shutil.copy(BOOK / "_static" / "charts.js", SITE / "_static")
    up = "../" * (len(page.relative_to(SITE).parts) - 1)
    tags = [f'<script defer src="{up}_static/{name}.js"></script>' for name in ("vega", "charts")]
    _write(page, text.replace("</head>", "\n".join([*tags, "</head>"]), 1))


def render(notebooks: dict[str, NotebookNode], texts: dict[str, str], whole: bool) -> list[str]:
    """Write the site, and return what is wrong with it. Any warning is an error."""
    for folder in (SOURCE, SITE, BUILD / ".doctrees", BUILD / "jupyter_execute"):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(BOOK / "_static", SOURCE / "_static", ignore=shutil.ignore_patterns("*.js"))
    for name, notebook in notebooks.items():
        dressed = dress.Dresser(name, SOURCE / "_static").notebook(nbformat.from_dict(notebook))
        _write(SOURCE / f"{name}.ipynb", nbformat.writes(dressed))
    for name, text in texts.items():
        _write(SOURCE / f"{name}.md", dress.markdown(text))
    contents = BOOK / "_toc.yml"
    if not whole:
        first, *others = [*notebooks, *texts]
        listed = {"chapters": [{"file": name} for name in others]} if others else {}
        contents = SOURCE / "_toc.yml"
        _write(contents, yaml.safe_dump({"format": "jb-book", "root": first, **listed}))
    status = build_sphinx(
        SOURCE,
        SITE,
        path_config=ROOT / "_config.yml",
        confoverrides={"external_toc_path": contents.as_posix(), "latex_individualpages": False},
        noconfig=True,
        quiet=True,
        warningiserror=True,
        keep_going=True,
    )
    if isinstance(status, BaseException):
        return ["Jupyter Book failed."]
    for name, notebook in notebooks.items():
        _write(SITE / "_sources" / f"{name}.ipynb", _download(notebook))
    for name, text in texts.items():
        _write(SITE / "_sources" / f"{name}.md", plain.without_autodoc(text))
    links.teach_search(SITE, (BOOK / "reference" / "notation.md").read_text("utf-8"))
    pages = [SITE / f"{name}.html" for name in [*notebooks, *texts]]
    for page in pages:
        _add_chart_scripts(page)
    dead = [fault for page in pages for fault in links.mend(page, whole)]
    return [*dead, "Jupyter Book gave the warnings above."] if status else dead
