"""Where the built site's links and searches lead."""

import functools
import html.entities
import json
import re
from pathlib import Path
from urllib.parse import unquote

LINK = re.compile(r'(<a [^>]*?href=")(?!\w+:)([^"#]*)(?:#([^"]*))?(?=")')
TAUGHT_AT = re.compile(r"\]\(\.\./([\w-]+)\.ipynb(?:#([^)]*))?\)")


@functools.cache
def _anchors(page: Path) -> list[str]:
    return re.findall(r' id="([^"]+)"', page.read_text("utf-8"))


def _landing(page: Path, anchor: str) -> str | None:
    """The page's id for an anchor. GitHub and Sphinx spell a heading's in different ways."""

    def letters(text: str) -> str:
        return re.sub(r"[^a-z0-9]", "", text.lower()).lstrip("0123456789")

    if anchor in _anchors(page):
        return anchor
    return next((name for name in _anchors(page) if letters(name) == letters(anchor)), None)


def mend(page: Path, whole: bool) -> list[str]:
    """Spell a page's anchors as the site does, and return its dead links."""
    dead = []

    def mended(link: re.Match[str]) -> str:
        target = (page.parent / unquote(link[2])).resolve() if link[2] else page
        if not target.exists():
            dead.extend([link[2]] * whole)
        elif link[3] and (anchor := _landing(target, unquote(link[3]))):
            return f"{link[1]}{link[2]}#{anchor}"
        elif link[3]:
            dead.append(f"{link[2]}#{link[3]}")
        return link[0]

    page.write_bytes(LINK.sub(mended, page.read_text("utf-8")).encode())
    return [f"{page.name}: dead link to {link}" for link in dict.fromkeys(dead)]


def queries(label: str) -> set[str]:
    """What a reader might type to find a symbol or an equation of the notation page."""
    found = set(re.findall(r"(?:Theorem|Algorithm|Problem) \d[\d.]*", label))
    for numbers in re.findall(r"Eqs?\. ([\d, ]+)", label):
        for number in re.findall(r"\d+", numbers):
            found |= {f"{word} {number}" for word in ("Eq.", "Eq", "Equation")}
    for hat, name in re.findall(r"\$(\\hat[ {]*)?\\?([A-Za-z]+)[^$]*\$", label):
        if letter := html.entities.entitydefs.get(name) if len(name) > 1 else name:
            found |= {f"{letter}\N{COMBINING CIRCUMFLEX ACCENT}", f"{name} hat"} if hat else set()
            found |= {letter, name}
    return {query.lower() for query in found}


def teach_search(site: Path, notation: str) -> None:
    """Make a search for a symbol or an equation find first the section that teaches it."""
    path = site / "searchindex.js"
    index = json.loads(path.read_text("utf-8").removeprefix("Search.setIndex(").removesuffix(")"))
    for row in notation.splitlines():
        if row.startswith("|") and (link := TAUGHT_AT.search(row)) and link[1] in index["docnames"]:
            anchor = _landing(site / f"{link[1]}.html", link[2]) if link[2] else ""
            for query in sorted(queries(row.split("|")[1])):
                entry = [index["docnames"].index(link[1]), anchor, True]
                index["indexentries"].setdefault(query, []).append(entry)
    path.write_bytes(f"Search.setIndex({json.dumps(index)})".encode())
