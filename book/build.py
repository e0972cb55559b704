"""Builds the book into _build/html: executes each notebook with papermill, then renders them.

An executed page is kept under a digest of its source, the package and the data. So an interrupted
build goes on where it stopped, and no change can leave old numbers on a page.
"""

import argparse
import base64
import fnmatch
import gc
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import nbformat
import papermill
from making import kernels, pages
from making.pages import BOOK, Page

from ecimp.files import write_whole


def execute(page: Page) -> str | None:
    """Run one notebook, unless it has been run already. Returns what went wrong."""
    if (kept := page.kept()).exists():
        return None
    start = time.perf_counter()
    try:
        notebook = kernels.run(page.source())
    except papermill.PapermillExecutionError as error:
        return f"{page.name} failed: {error}"
    shutil.rmtree(kept.parent, ignore_errors=True)
    kept.parent.mkdir(parents=True)
    write_whole(kept, nbformat.writes(notebook).encode())
    print(f"{page.name}: {time.perf_counter() - start:.0f} s", flush=True)
    return None


def execute_all(chosen: list[Page], jobs: int) -> list[str]:
    """Run the pages side by side, and return what went wrong."""
    os.environ["ECIMP_BUILD"] = str(pages.shared_folder())
    os.environ["ECIMP_AS_PUBLISHED"] = "1"
    for folder in pages.shared_folder().parent.glob("*"):
        if folder != pages.shared_folder():
            shutil.rmtree(folder)
    # Experiment pages compute what the chapters then discuss. Quick chapters come last.
    order = sorted(chosen, key=lambda page: (not page.knobs, not page.has_experiments()))
    pool = ThreadPoolExecutor(jobs)
    try:
        return list(filter(None, pool.map(execute, order)))
    finally:
        pool.shutdown(cancel_futures=True)


def save_headline(notebook: nbformat.NotebookNode) -> None:
    """Save the README's figure, if this notebook draws it."""
    for cell in notebook.cells:
        if "headline" in cell.metadata.get("tags", []):
            [image] = [o.data["image/png"] for o in cell.outputs if "image/png" in o.data]
            (BOOK / "_static" / "headline.png").write_bytes(base64.b64decode(image))


def main() -> None:
    """The command line."""
    from making import plain, render  # each kernel imports this file, and needs neither

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these: bound 'experiments/travel-*' ...")
    parser.add_argument("--refresh", action="store_true", help="store the prose in the sources")
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count(), help="kernels at a time")
    options = parser.parse_args()
    texts, every = plain.references(), pages.experiments() + pages.chapters()
    names = [*(page.name for page in every), *texts]
    for pattern in options.names:
        if not fnmatch.filter(names, pattern):
            parser.error(f"there is no page {pattern!r}; the pages are {', '.join(names)}")
    wanted = {name for pattern in options.names or "*" for name in fnmatch.filter(names, pattern)}
    if not options.names and not options.refresh:
        wanted.remove("experiment")  # the site shows the template only as its experiments

    chosen = [page for page in every if page.name in wanted]
    if faults := execute_all(chosen, options.jobs):
        sys.exit("\n".join(faults))
    notebooks = {page.name: nbformat.read(page.kept(), 4) for page in chosen}
    for page in chosen:
        if options.refresh and not page.knobs:
            stored = plain.for_git(page.source(), notebooks[page.name])
            write_whole(page.path, nbformat.writes(stored).encode() + b"\n")
            save_headline(notebooks[page.name])
    if options.refresh and "reference/bibliography" in wanted:
        write_whole(BOOK / "reference" / "bibliography.md", plain.bibliography().encode())
    if not options.names:
        notebooks.pop("experiment", None)
    texts = {name: text for name, text in texts.items() if name in wanted}
    gc.disable()  # Sphinx keeps most of what it makes, and collecting takes a third of its time
    if faults := render.render(notebooks, texts, whole=not options.names):
        sys.exit("\n".join(faults))
    print(f"The book is in {render.SITE}")


if __name__ == "__main__":
    main()
