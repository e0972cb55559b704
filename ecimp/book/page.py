"""A page's prose, tables and figures, as outputs that any notebook viewer can show."""

import ast
import base64
import contextlib
import inspect
import io
import linecache
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from IPython.utils.capture import capture_output

from .. import plots
from . import links

PIXELS_PER_INCH = 96


def literal(text: object) -> str:
    """Markdown that shows someone's text as it is, such as an author's name."""
    plain = re.sub(r"[\\`*_[\]<>|&~{}#$]", lambda found: f"&#{ord(found[0])};", str(text))
    # MathJax reads a page after Markdown has, but does not look across elements.
    return re.sub(r"&#(36|92);", r"<span>\g<0></span>", " ".join(plain.split()))


def span(values: Iterable[float], style: str = "{:+z.0%}") -> str:
    """The range of some numbers, in words: "+1% to +4%"."""
    ordered = pd.Series(list(values)).agg(["min", "max"])
    return " to ".join(dict.fromkeys(_cell(value, style) for value in ordered))


def _cell(value: Any, style: str) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    text = style.format(value)
    return text[1:] if re.fullmatch(r"[-+]0(\.0*)?%?", text) else text


def _as_published() -> bool:
    """Whether the build or the tests are running the page, which they do with its own knobs."""
    return "ECIMP_AS_PUBLISHED" in os.environ


def _csv(numbers: pd.DataFrame | None) -> str | None:
    return numbers.to_csv(index=False) if numbers is not None and _as_published() else None


def _markdown(text: str, **about: Any) -> None:
    text = text if _as_published() else links.for_folder(text, Path())
    display({"text/markdown": text}, raw=True, metadata={"ecimp": about} if about else {})


class Page:
    """What a chapter shows. Every text is Markdown, with mathematics between dollar signs."""

    def say(self, text: str) -> None:
        """Show `text` as prose. As an f-string, its numbers follow the chapter's knobs."""
        _markdown(inspect.cleandoc(text).strip())

    def claim(self, holds: Any, text: str) -> None:
        """Check that the conclusion `text` `holds`. If not, a build stops; a reader is told."""
        if not holds and _as_published():
            raise AssertionError(f"the text says that {text}, but the output does not")
        if not holds:
            _markdown(f"> **Note.** With your settings it is no longer true that {text}.")

    def caption(self, text: str, name: str = "", numbers: pd.DataFrame | None = None) -> None:
        """Put `text` under the picture just shown. The site offers `numbers` as `name`.csv."""
        words = f"**Figure.** {inspect.cleandoc(text)}"
        _markdown(words, kind="caption", name=name, csv=_csv(numbers))

    def anchor(self, name: str) -> None:
        """Mark the place where a link to the anchor `name` lands."""
        if name:
            _markdown(f'<span id="{name}"></span>', kind="anchor", name=name)

    def figure(self, figure: Any, caption: str, name: str = "", alt: str = "") -> None:
        """Show a Matplotlib `figure` with its `caption`, where a link to `name` lands.

        `alt` describes it for those who cannot see it.
        """
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=2 * PIXELS_PER_INCH, facecolor="white")
        plots.plt.close(figure)
        alt = alt or " ".join(caption.split())
        size = {"width": round(figure.get_figwidth() * PIXELS_PER_INCH), "alt": alt}
        data = {"image/png": base64.b64encode(picture.getvalue()).decode(), "text/plain": alt}
        self.anchor(name)
        display(data, raw=True, metadata={"image/png": size})
        self.caption(caption, name, plots.numbers(figure))

    def table(
        self,
        frame: pd.DataFrame,
        formats: str | Mapping[str, str] = "{}",
        caption: str = "",
        name: str = "",
        markdown: bool = False,
        numbers: pd.DataFrame | None = None,
    ) -> None:
        """Show a `frame` under its `caption`, with `formats` for all columns or for each.

        Its text stays text, unless `markdown` allows links and mathematics in it. An index of
        unnamed row numbers is left out. With a `name`, links can land on it, and the site offers
        it, or `numbers` in its place, as a CSV file.
        """
        styles = dict.fromkeys(frame, formats) if isinstance(formats, str) else formats
        numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
        labels = [] if numbered else [level or "" for level in frame.index.names]
        flat = frame if numbered else frame.reset_index(allow_duplicates=True)
        heads = [", ".join(map(str, c)) if isinstance(c, tuple) else c for c in frame]
        forms = ["{}"] * len(labels) + [styles.get(column, "{}") for column in frame]
        rows = [labels + heads, *(map(_cell, row, forms) for row in flat.itertuples(index=False))]
        cells = [[str(cell) if markdown else literal(cell) for cell in row] for row in rows]
        cells.insert(1, ["--:" if dtype.kind in "iuf" else ":--" for dtype in flat.dtypes])
        title = f"**Table.** {inspect.cleandoc(caption)}\n\n" if caption else ""
        csv = _csv(plots.as_text(flat if numbers is None else numbers))
        self.anchor(name)
        body = "\n".join(f"| {' | '.join(row)} |" for row in cells)
        _markdown(title + body, kind="table", name=name, csv=csv)

    @contextlib.contextmanager
    def solution(self, words: str) -> Iterator[None]:
        """Fold away an exercise's solution: its `words`, the block's code, and what it shows."""
        caller = inspect.stack(0)[2]
        lines = linecache.getlines(caller.filename)
        blocks = [n for n in ast.walk(ast.parse("".join(lines))) if isinstance(n, ast.With)]
        block = next(n for n in blocks if n.lineno <= caller.lineno <= (n.end_lineno or 0))
        steps = [step for step in block.body if not ast.unparse(step).startswith("page.")]
        code = "".join(lines[steps[0].lineno - 1 : steps[-1].end_lineno]) if steps else ""
        with capture_output(stderr=False) as shown:
            yield
        parts = [inspect.cleandoc(words), code and f"```python\n{textwrap.dedent(code)}```"]
        parts.append(shown.stdout and f"```text\n{shown.stdout.rstrip()}\n```")
        for output in shown.outputs:
            picture = '<img alt="{text/plain}" src="data:image/png;base64,{image/png}">'
            parts.append(output.data.get("text/markdown") or picture.format_map(output.data))
        body = "\n\n".join(filter(None, parts))
        _markdown(f"<details>\n<summary>Solution</summary>\n\n{body}\n\n</details>")
