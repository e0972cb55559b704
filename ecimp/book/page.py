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

import matplotlib.pyplot as plt
import pandas as pd

from .. import plots
from . import links

PIXELS_PER_INCH = 96


def literal(text: object) -> str:
    """Markdown that shows someone's text as it is, such as an author's name."""
    escaped = re.sub(r"[\\`*_[\]<>|&~{}#$]", lambda found: f"&#{ord(found[0])};", str(text))
    one_line = " ".join(escaped.split())
    # MathJax reads a page after Markdown has, but does not look across elements.
    dollar_or_backslash = r"&#(36|92);"
    return re.sub(dollar_or_backslash, r"<span>\g<0></span>", one_line)


def span(values: Iterable[float], style: str = "{:+z.0%}") -> str:
    """The range of some numbers, in words: "+1% to +4%"."""
    numbers = pd.Series(list(values))
    low = _cell(numbers.min(), style)
    high = _cell(numbers.max(), style)
    return low if low == high else f"{low} to {high}"


def display(data: dict[str, Any], metadata: dict[str, Any]) -> None:
    """Add an output to the notebook's cell. `data` has its content under each MIME type."""
    import IPython.display  # here, as a plain install has no IPython

    IPython.display.display(data, raw=True, metadata=metadata)


def _cell(value: Any, style: str) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    text = style.format(value)
    is_signed_zero = re.fullmatch(r"[-+]0(\.0*)?%?", text)
    return text[1:] if is_signed_zero else text


def _as_published() -> bool:
    """Whether the build or the tests are running the page, which they do with its own knobs."""
    return "ECIMP_AS_PUBLISHED" in os.environ


def _csv(numbers: pd.DataFrame | None) -> str | None:
    if numbers is None or not _as_published():
        return None
    return numbers.to_csv(index=False)


def _markdown(text: str, **about: Any) -> None:
    """Show Markdown. `about` tells the site's build what kind of output it is."""
    if not _as_published():
        text = links.for_folder(text, Path())
    display({"text/markdown": text}, metadata={"ecimp": about} if about else {})


def _code_of_block(filename: str, line: int) -> str:
    """The code inside the `with` statement at that line, less the page's calls at either end."""
    lines = linecache.getlines(filename)
    for node in ast.walk(ast.parse("".join(lines))):
        if isinstance(node, ast.With) and node.lineno <= line <= (node.end_lineno or 0):
            steps = [step for step in node.body if not ast.unparse(step).startswith("page.")]
            if not steps:
                return ""
            return textwrap.dedent("".join(lines[steps[0].lineno - 1 : steps[-1].end_lineno]))
    raise RuntimeError(f"there is no `with` statement at line {line} of {filename}")


def _as_markdown(data: dict[str, Any]) -> str:
    """An output of a page, which is either Markdown already or a picture."""
    if "text/markdown" in data:
        return data["text/markdown"]
    return f'<img alt="{data["text/plain"]}" src="data:image/png;base64,{data["image/png"]}">'


class Page:
    """What a chapter shows. Every text is Markdown, with mathematics between dollar signs."""

    def say(self, text: str) -> None:
        """Show `text` as prose. As an f-string, its numbers follow the chapter's knobs."""
        _markdown(inspect.cleandoc(text).strip())

    def claim(self, holds: Any, text: str) -> None:
        """Check that the conclusion `text` `holds`. If not, a build stops; a reader is told."""
        if holds:
            return
        if _as_published():
            raise AssertionError(f"the text says that {text}, but the output does not")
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
        plt.close(figure)
        alt = alt or " ".join(caption.split())
        width = round(figure.get_figwidth() * PIXELS_PER_INCH)
        data = {"image/png": base64.b64encode(picture.getvalue()).decode(), "text/plain": alt}
        self.anchor(name)
        display(data, metadata={"image/png": {"width": width, "alt": alt}})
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
        if isinstance(formats, str):
            formats = dict.fromkeys(frame, formats)
        is_numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
        flat = frame if is_numbered else frame.reset_index(allow_duplicates=True)

        heads = []
        styles = []
        if not is_numbered:
            for level in frame.index.names:
                heads.append(level or "")
                styles.append("{}")
        for column in frame:
            heads.append(", ".join(map(str, column)) if isinstance(column, tuple) else column)
            styles.append(formats.get(column, "{}"))

        as_text = str if markdown else literal
        alignments = ["--:" if dtype.kind in "iuf" else ":--" for dtype in flat.dtypes]
        rows = [[as_text(head) for head in heads], alignments]
        for values in flat.itertuples(index=False):
            cells = [_cell(value, style) for value, style in zip(values, styles, strict=True)]
            rows.append([as_text(cell) for cell in cells])

        title = f"**Table.** {inspect.cleandoc(caption)}\n\n" if caption else ""
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        csv = _csv(plots.as_text(flat if numbers is None else numbers))
        self.anchor(name)
        _markdown(title + body, kind="table", name=name, csv=csv)

    @contextlib.contextmanager
    def solution(self, words: str) -> Iterator[None]:
        """Fold away an exercise's solution: its `words`, the block's code, and what it shows."""
        from IPython.utils.capture import capture_output

        caller = inspect.stack(context=0)[2]  # past this frame and contextlib's
        code = _code_of_block(caller.filename, caller.lineno)
        with capture_output(stderr=False) as shown:
            yield
        parts = [inspect.cleandoc(words)]
        if code:
            parts.append(f"```python\n{code}```")
        if shown.stdout:
            parts.append(f"```text\n{shown.stdout.rstrip()}\n```")
        for output in shown.outputs:
            parts.append(_as_markdown(output.data))
        body = "\n\n".join(part for part in parts if part)
        _markdown(f"<details>\n<summary>Solution</summary>\n\n{body}\n\n</details>")
