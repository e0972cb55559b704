"""Ties a page's prose to its output. It needs IPython, and none of the book's build tools."""

import html
import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from ..policies import PAPER_POLICIES
from ..results import Aggregate
from .experiments import Experiment

GLUE = "application/papermill.record/"  # the outputs that MyST-NB's glue roles read


class Page:
    """One chapter. `published` holds the knobs' values for which its text was written."""

    def __init__(self, knobs: Mapping[str, Any], **published: Any) -> None:
        self.as_published = all(knobs[name] == value for name, value in published.items())

    def claim(self, holds: Any, text: str) -> None:
        """Assert a conclusion of the text. With other knobs, only remark if it fails."""
        if not holds and self.as_published:
            raise AssertionError(f"the text says that {text}, but the output does not")
        if not holds:
            print(f"With your settings it is no longer true that {text}.")

    def quote(self, **values: object) -> None:
        """Make values available to the prose, through MyST-NB's glue:text role."""
        for name, value in values.items():
            metadata = {"scrapbook": {"name": name, "mime_prefix": GLUE}}
            display({f"{GLUE}text/plain": repr(str(value))}, raw=True, metadata=metadata)
        if "ECIMP_BUILDING" not in os.environ:  # outside the build, the text shows only the names
            print("For the text:", "; ".join(f"{name} = {value}" for name, value in values.items()))


def show(table: pd.DataFrame, style: str | Mapping[str, str] = "{}") -> None:
    """Show a table, with one format for all columns or one for each. Its text stays text."""
    formats = dict.fromkeys(table, style) if isinstance(style, str) else style
    cells = table.astype(object).fillna("")
    for column, form in formats.items():
        cells[column] = [form.format(cell) if cell != "" else "" for cell in cells[column]]
    if cells.index.nlevels == 1 and cells.columns.nlevels == 1:  # saves a row of the header
        cells = cells.rename_axis(index=None, columns=cells.index.name)
    display(HTML(cells.to_html(border=0, classes="tex2jax_ignore mathjax_ignore")))


def provenance(*experiments: Experiment) -> None:
    """Say whether a page's results were computed just now, or recorded earlier."""
    recorded = sorted({str(e.dataset) for e in experiments if e.recorded})
    kind, title, text = (
        "note",
        "Computed",
        "These results were computed by the code that ran this page.",
    )
    if recorded:
        kind, title = "warning", "Recorded results"
        text = (
            f"The data for {html.escape(' and '.join(recorded))} was not at hand, so those "
            "results were recorded earlier, from the real data. To recompute them, run "
            "<code>make data</code> and then <code>make book</code>."
        )
    box = f'<p class="admonition-title">{title}</p><p>{text}</p>'
    display(HTML(f'<div class="admonition {kind}">{box}</div>'))


def best_of_paper(results: Aggregate) -> str:
    """Which of the paper's five earned the most."""
    return max(PAPER_POLICIES, key=lambda name: results.totals(name).mean())


def versus(results: Aggregate, policy: str, baseline: str) -> str:
    """A paired difference as a share of the baseline, with its 95% interval: "+3.1% ± 0.4%"."""
    found = results.compare(policy, baseline)
    margin = (found.high - found.difference) / (results.totals(baseline).mean() or 1)
    digits = 2 if abs(found.relative) + margin < 0.005 else 1
    return f"{found.relative:+.{digits}%} ± {margin:.{digits}%}"


def show_standings(results: Aggregate) -> None:
    """Show totals with their intervals, the gain over round-robin, and the share of the oracle."""
    summary = results.summary().sort_values("total", ascending=False)
    table = pd.DataFrame(
        {
            "total": summary["total"],
            "95% interval": [f"{row.low:,.0f} to {row.high:,.0f}" for row in summary.itertuples()],
            "over round-robin": [versus(results, name, "round-robin") for name in summary.index],
            "of oracle": summary["of_oracle"],
        }
    )
    show(table, {"total": "{:,.0f}", "of oracle": "{:.1%}"})


def show_gains(panels: Mapping[str, Aggregate], baseline: str = "round-robin") -> None:
    """Show each policy's gain over a baseline, in a column for each set of results."""
    columns = {
        title: {name: versus(r, name, baseline) for name in r.policies if name != baseline}
        for title, r in panels.items()
    }
    show(pd.DataFrame(columns))


def span(values: Iterable[float], style: str = "{:+.0%}") -> str:
    """The range of some numbers, in words: "+1% to +4%"."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(style.format, (ordered[0], ordered[-1]))))
