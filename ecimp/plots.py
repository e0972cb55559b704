"""Figures of results and logs, with one colour and line style for each policy."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from .results import Aggregate, mean_and_margin

__all__ = ["band", "cumulative", "figure", "gain", "intervals", "legend", "log_summary", "styles"]

# Okabe and Ito's colours, which stay apart for colour-blind readers. The dashes differ as well.
BLUE, SKY, GREEN, ORANGE, RED, PINK = (
    "#0072B2",
    "#56B4E9",
    "#009E73",
    "#E69F00",
    "#D55E00",
    "#CC79A7",
)
GREY = "#767676"
STYLES: dict[str, tuple[str, Any]] = {
    "lsvi-gt-ucb": (BLUE, "-"),
    "lsvi-ucb": (SKY, "--"),
    "lsvi-ucb-separate": (PINK, "-."),
    "fat-gt-ucb": (ORANGE, (0, (3, 1, 1, 1, 1, 1))),
    "rl-fat-gt-ucb": (GREEN, (0, (6, 1.5))),
    "fresh-reach": (RED, "-"),
    "lognorm-linucb": ("#882255", (0, (2, 2))),
    "round-robin": (GREY, "-"),
    "random": (GREY, ":"),
    "oracle": ("black", ":"),
}
SPARE = [
    (c, dash) for dash in ("-", "--", ":") for c in ("#332288", "#999933", "#44AA99", "#AA4499")
]


def styles(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Line settings by label. A built-in policy keeps its own look, whatever its settings."""
    unused, spare, found = dict(STYLES), itertools.cycle(SPARE), {}
    for label in labels:
        colour, dash = unused.pop(label.split(" (")[0], None) or next(spare)
        found[label] = {"color": colour, "linestyle": dash, "label": _literal(label)}
    return found


def _whole_ticks() -> MaxNLocator:
    return MaxNLocator(6, integer=True, steps=[1, 2, 5, 10])


def _literal(text: str) -> str:
    """Keep Matplotlib from reading $ as mathematics, or a leading _ as "hide this"."""
    return (" " * text.startswith("_") + text).replace("$", r"\$")


def figure(
    columns: int = 1, rows: int = 1, height: float = 3.4, **options: Any
) -> tuple[Figure, Any]:
    """A figure of the book's width, with its axes."""
    fig, axes = plt.subplots(rows, columns, figsize=(7.6, height), layout="constrained", **options)
    for ax in fig.axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.2)
        ax.set_axisbelow(True)
    return fig, axes


def legend(fig: Figure, columns: int = 4) -> None:
    """One legend under all the panels, where it covers no data."""
    entries: dict[str, Any] = {}
    for ax in fig.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    columns = min(columns, max(1, 80 // max(map(len, entries), default=1)))
    fig.legend(
        entries.values(),
        entries.keys(),
        ncols=columns,
        fontsize=9,
        loc="outside lower center",
        frameon=False,
        handlelength=2.6,
    )


def band(ax: Axes, x: ArrayLike, mean: np.ndarray, margin: np.ndarray, **style: Any) -> None:
    """A line with its interval shaded."""
    [line] = ax.plot(x, mean, marker="o" if len(mean) == 1 else None, **style)
    ax.fill_between(x, mean - margin, mean + margin, color=line.get_color(), alpha=0.18, lw=0)


def cumulative(results: Aggregate, policies: list[str] | None = None) -> Figure:
    """Cumulative reward with 95% bands, over all rounds and over the last 100."""
    fig, (whole, zoom) = figure(2, height=4)
    for name, style in styles(policies or results.policies).items():
        index = results.index(name)
        mean = results.by_round[index].cumsum() / results.settings["runs"]
        margin, steps = results.margin_steps[index].cumsum(dtype=float), np.arange(1, len(mean) + 1)
        band(whole, steps, mean, margin, **style)
        band(zoom, steps[-100:], mean[-100:], margin[-100:], **style)
    for ax, title in ((whole, "All rounds"), (zoom, f"Last {len(steps[-100:])} rounds")):
        ax.set(title=title, xlabel="Round, over all campaigns", ylabel="Cumulative new users")
        ax.xaxis.set_major_locator(_whole_ticks())
        ax.yaxis.set_major_formatter(EngFormatter(sep=""))
    legend(fig)
    return fig


def gain(
    results: Aggregate | Mapping[str, Aggregate],
    baseline: str = "round-robin",
    policies: list[str] | None = None,
) -> Figure:
    """New users per campaign above a baseline's, with paired 95% bands: a panel for each result."""
    panels = results if isinstance(results, Mapping) else {"": results}
    fig, axes = figure(len(panels), height=4, sharey=True, squeeze=False)
    for ax, (title, panel) in zip(axes[0], panels.items(), strict=True):
        base = panel.by_campaign[panel.index(baseline)]
        for name, style in styles(policies or panel.policies).items():
            extra = (panel.by_campaign[panel.index(name)] - base) / (base.mean() or 1)
            band(ax, np.arange(1, base.shape[1] + 1), *mean_and_margin(extra), **style)
        ax.set(title=_literal(title), xlabel="Campaign")
        ax.xaxis.set_major_locator(_whole_ticks())
    axes[0, 0].set_ylabel(f"Gain over {_literal(baseline)}")
    axes[0, 0].yaxis.set_major_formatter(PercentFormatter(1))
    legend(fig)
    return fig


def intervals(panels: Mapping[str, Aggregate], baseline: str = "round-robin") -> Figure:
    """Each policy's total gain over a baseline, with its paired 95% interval, panel by panel."""
    names = list(dict.fromkeys(n for p in panels.values() for n in p.policies if n != baseline))
    height = 1.1 + 0.26 * len(names)
    fig, axes = figure(len(panels), height=height, sharey=True, squeeze=False)
    for ax, (title, panel) in zip(axes[0], panels.items(), strict=True):
        scale = panel.totals(baseline).mean() or 1
        for name in filter(panel.policies.__contains__, names):
            found = panel.compare(name, baseline)
            x, margin = found.difference / scale, (found.high - found.difference) / scale
            colour = styles([name])[name]["color"]
            ax.errorbar(x, names.index(name), xerr=margin, fmt="o", ms=4, capsize=3, color=colour)
        ax.axvline(0, color=GREY, lw=1)
        ax.set_title(_literal(title), fontsize=10)
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.xaxis.set_major_formatter(lambda x, _: f"{round(100 * x, 6):g}%")
    axes[0, 0].set_yticks(range(len(names)), map(_literal, names), fontsize=9)
    axes[0, 0].set_ylim(len(names) - 0.5, -0.5)
    fig.supxlabel(f"Gain over {_literal(baseline)}", fontsize=10)
    return fig


def log_summary(table: pd.DataFrame) -> Figure:
    """A picture of a replay world's `summary()`. Influencers are numbered by their row."""
    fig, (posts, sizes, shares) = figure(3, height=3.3)
    rank = np.arange(1, len(table) + 1)
    posts.bar(rank, table["posts"], color=GREY)
    sizes.vlines(rank, table["smallest"], table["largest"], color=GREY, lw=1, label="range")
    sizes.vlines(rank, table["q1"], table["q3"], color=BLUE, lw=6, label="middle half")
    sizes.plot(rank, table["median"], "_", color="white", ms=6)
    shares.bar(rank - 0.2, table["repeat_share"], 0.4, color=GREEN, label="repeat share")
    shares.bar(rank + 0.2, table["overlap"], 0.4, color=ORANGE, hatch="///", label="overlap")
    shares.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for ax, label in zip(fig.axes, ("Posts", "Audience of a post", "Share"), strict=True):
        ax.set(xlabel="Influencer", ylabel=label)
        ax.xaxis.set_major_locator(_whole_ticks())
    legend(fig)
    return fig
