"""Still figures of results and logs, drawn with seaborn.

They are narrow, so that they can be read on a phone and in one column of a paper. A policy has
the same colour in all of them. Matplotlib's global settings are left alone.
"""

import textwrap
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import ArrayLike

from . import checks

# Okabe and Ito's colours and Tol's, which stay apart for colour-blind readers. So do the dashes.
BLUE, SKY, GREEN = "#0072B2", "#56B4E9", "#009E73"
ORANGE, RED, PINK, GREY = "#E69F00", "#D55E00", "#CC79A7", "#767676"
DASHES = [(), (4, 1.5), (1, 1.5), (5, 1.5, 1, 1.5), (8, 2), (3, 1, 1, 1, 1, 1), (2, 2), (2, 4)]
LOOKS = {
    "lsvi-gt-ucb": (BLUE, 0),
    "lsvi-ucb": (SKY, 1),
    "lsvi-ucb-separate": (PINK, 3),
    "fat-gt-ucb": (ORANGE, 5),
    "rl-fat-gt-ucb": (GREEN, 4),
    "fresh-reach": (RED, 0),
    "mean-reach": ("#999933", 3),
    "lin-ts": ("#332288", 1),
    "lognorm-linucb": ("#882255", 6),
    "round-robin": (GREY, 0),
    "random": ("#A6A6A6", 2),
    "oracle": ("#000000", 2),
}
SPARE = ["#7B3FF2", "#E6007E", "#225522", "#8C510A", "#A50F15", "#00565E", "#B030C0", "#58A000"]
WIDTH = 4.8  # inches: 11 points are then 11 pixels on a phone, and 8 points in a paper's column
THEME: Any = {"font.size": 11, "grid.color": "0.9", "axes.edgecolor": "0.5"}


class Tables(Protocol):
    """What the figures need of `Results`."""

    settings: dict[str, Any]

    def cumulative(self) -> pd.DataFrame: ...
    def gains(self, baseline: str) -> pd.DataFrame: ...
    def regret(self) -> pd.DataFrame: ...
    def compare(self, policy: str, baseline: str) -> Any: ...


Panels = Tables | Mapping[str, Tables]
Labels = Sequence[str] | None


class _Fig(Figure):
    def savefig(self, *args: Any, **options: Any) -> None:
        with plt.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):  # publishers refuse Type 3
            super().savefig(*args, **options)


def figure(
    columns: int = 1, rows: int = 1, height: float = 3.4, numbers: Any = None, **options: Any
) -> tuple[Figure, Any]:
    """An empty figure in the book's style, 4.8 inches wide and `height` high, and its axes.

    It has `columns` by `rows` panels; more than two columns are too small on a phone. `numbers`
    is the table behind it, and `options` go to Matplotlib's `subplots`.
    """
    # Made first, as it may start the backend, whose settings the style's end would undo.
    fig: Any = plt.figure(figsize=(WIDTH, height), dpi=120, layout="constrained", FigureClass=_Fig)
    with sns.axes_style("whitegrid", {"font.family": "DejaVu Sans"}), plt.rc_context(THEME):
        axes = fig.subplots(rows, columns, **options)
        sns.despine(fig)
    fig.numbers = numbers
    return fig, axes


def numbers(figure: Figure) -> pd.DataFrame | None:
    """The table behind a `figure`, ready for `to_csv`, or None if it was given none.

    Examples
    --------
    >>> results = ecimp.run(ecimp.load_world("topical"), ["random"], runs=2, campaigns=2)
    >>> list(ecimp.plots.numbers(results.plot_gain("random")))
    ['policy', 'campaign', 'mean', 'low', 'high']
    """
    table = getattr(figure, "numbers", None)
    return None if table is None else as_text(table)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A copy of `table` with ' before each label that a spreadsheet would run as a formula."""

    def quoted(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith((*"=+-@\t\r",)) else cell

    return table.map(quoted).rename(index=quoted, columns=quoted)


def styles(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Matplotlib's line settings for each of some policies' `labels`.

    The colour depends on the label alone, less any settings in brackets, so it is the same in
    every figure. Lines that would look alike get other dashes.
    """
    found, taken = {}, set()
    for label in labels:
        name = label.split(" (")[0]
        colour, dash = LOOKS.get(name, (SPARE[zlib.crc32(name.encode()) % len(SPARE)], 0))
        family = colour if name in LOOKS else "own"
        while (family, dash) in taken:
            dash += 1
        taken.add((family, dash))
        line = (0, DASHES[dash % len(DASHES)])
        found[label] = {"color": colour, "linestyle": line, "label": _literal(label)}
    return found


def legend(fig: Figure, columns: int = 3) -> None:
    """One legend under all the panels of `fig`, in up to `columns` columns."""
    entries: dict[str, Any] = {}
    for ax in fig.axes:
        entries |= {text: line for line, text in zip(*ax.get_legend_handles_labels(), strict=True)}
    fitting = 56 // (7 + max(map(len, entries), default=0))  # characters, with 7 for the line
    looks: Any = {"ncols": max(1, min(columns, fitting)), "frameon": False, "handlelength": 2.6}
    fig.legend(entries.values(), entries, loc="outside lower center", fontsize=10.5, **looks)


def band(ax: Axes, x: ArrayLike, mean: ArrayLike, margin: ArrayLike, **style: Any) -> None:
    """Draw `mean` against `x` on `ax`, shaded `margin` to either side, which may be NaN.

    `style` holds Matplotlib's line settings, such as those from `styles`.
    """
    x, mean, margin = np.broadcast_arrays(x, mean, margin)
    style = {"marker": "o" if len(x) <= 10 else None, "markersize": 4} | style
    sns.lineplot(x=x, y=mean, ax=ax, estimator=None, legend=False, **style)
    shade = ax.vlines if len(x) == 1 else ax.fill_between
    colour, width = ax.lines[-1].get_color(), 6 if len(x) == 1 else 0
    shade(x, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=width)


def cumulative(results: Tables, policies: Labels = None) -> Figure:
    """The cumulative reward in `results`, with 95% bands, over a zoom on the differences.

    The zoom shows each mean less that of the middle policy (the column `lead` of `numbers`), so
    that lines 0.01% apart can be told apart. `intervals` says whether a gap is more than chance.
    `policies` lists the labels to draw; by default, all.
    """
    table = _only(results.cumulative(), policies)
    means = table.pivot(index="round", columns="policy", values="mean")
    middle = means.iloc[-1].sort_values(kind="stable").index[means.shape[1] // 2]
    table = table.assign(lead=table["mean"] - table["round"].map(means[middle]))
    fig, (whole, zoom) = figure(rows=2, height=5.2 + 0.12 * means.shape[1], numbers=table)
    _curves(whole, table, "Cumulative new users", "All rounds")
    # Within a campaign the gaps swing widely, as some policies reach the same users sooner.
    several = results.settings["campaigns"] > 1
    ends = table[table["round"] % results.settings["rounds"] == 0] if several else table
    ends = ends.assign(mean=ends["lead"], high=np.nan)
    when = "At each campaign's end" if several else "The same"
    _curves(zoom, ends, "Difference in users", f"{when}, less {middle}")
    legend(fig)
    return fig


def gain(results: Panels, baseline: str = "round-robin", policies: Labels = None) -> Figure:
    """New users in each campaign above those of `baseline`, as a share, with paired 95% bands.

    `results` is what `ecimp.run` returned, or a dict of those by title, for a panel each.
    `policies` lists the labels to draw; by default, all.
    """
    fig, panels = _stack(results, lambda r: _only(r.gains(baseline), policies))
    for ax, title, table in panels:
        _curves(ax, table, f"Gain over {baseline}", title)
        ax.yaxis.set_major_formatter(_percent)
    legend(fig)
    return fig


def regret(results: Panels, policies: Labels = None) -> Figure:
    """Users lost to the oracle so far, by campaign. `results` and `policies` are as in `gain`."""
    fig, panels = _stack(results, lambda r: _only(r.regret(), policies))
    for ax, title, table in panels:
        _curves(ax, table, "Users behind the oracle", title)
    legend(fig)
    return fig


def intervals(panels: Panels, baseline: str = "round-robin") -> Figure:
    """Each policy's total gain over `baseline`, as a share, with its paired 95% interval.

    `panels` is what `ecimp.run` returned, or a dict of those by title, for a panel each.
    """

    def compared(results: Tables) -> pd.DataFrame:
        names = [name for name in results.settings["policies"] if name != baseline] or [baseline]
        found = [(name, results.compare(name, baseline)) for name in names]
        rows = [(n, c.relative, c.relative - c.margin, c.relative + c.margin) for n, c in found]
        return pd.DataFrame(rows, columns=["policy", "mean", "low", "high"])

    fig, drawn = _stack(panels, compared)
    fig.set_figheight(0.4 + 0.7 * len(fig.axes) + 0.23 * sum(len(table) for *_, table in drawn))
    for ax, title, table in drawn:
        colours = [style["color"] for style in styles(table["policy"]).values()]
        ax.axvline(0, color=GREY, linewidth=1)
        near = table.mask(table["policy"].isin(stray(table)))
        ax.hlines(table.index, near["low"], near["high"], colours, linewidth=2)
        ax.scatter(near["mean"], table.index, color=colours, s=24, zorder=3)
        ax.set_yticks(table.index, map(_literal, table["policy"]))
        values = [f"{v:+z.{1 + (abs(v) < 0.01)}%}".replace("-", "−") for v in table["mean"]]
        ax.secondary_yaxis("right").set_yticks(table.index, values)
        ax.child_axes[0].tick_params(length=0, pad=5)
        ax.set(ylim=(len(table) - 0.4, -0.6), title=_literal(title))
        ax.xaxis.set(major_locator=MaxNLocator(3, steps=[1, 2, 5]), major_formatter=_percent)
    fig.supxlabel(_literal(f"Gain over {baseline}"), fontsize=11)
    return fig


def log_summary(table: pd.DataFrame) -> Figure:
    """A picture of `table`, a replay world's `summary()`. Influencers are numbered by row."""
    table = table.reset_index(drop=True).assign(influencer=lambda t: t.index + 1)
    fig, (posts, sizes, shares) = figure(rows=3, height=5.4, numbers=table, sharex=True)
    bars = {"x": "influencer", "native_scale": True, "errorbar": None, "saturation": 1}
    sns.barplot(table, y="posts", color=GREY, ax=posts, **bars).set(ylabel="Posts")
    rank = table["influencer"]
    sizes.vlines(rank, table["smallest"], table["largest"], GREY, linewidth=1, label="range")
    sizes.vlines(rank, table["q1"], table["q3"], SKY, linewidth=7, label="middle half")
    sizes.plot(rank, table["median"], "k.", label="median")
    sizes.set(ylabel="Audience")
    long = table.rename(columns={"repeat_share": "repeat share"}).melt("influencer")
    looks = {"hue_order": ["repeat share", "overlap"], "palette": [BLUE, ORANGE]}
    sns.barplot(long, y="value", hue="variable", ax=shares, **looks, **bars)
    shares.set(xlabel="Influencer", ylabel="Share")
    shares.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    shares.yaxis.set_major_formatter(_percent)
    shares.get_legend().remove()
    legend(fig)
    return fig


def _literal(label: object) -> str:
    """Keep Matplotlib from reading $ as mathematics, or a leading _ as "hide this"."""
    return (" " * str(label).startswith("_") + str(label)).replace("$", r"\$")


def _percent(share: float, _: object) -> str:
    return f"{round(100 * share, 6):zg}%".replace("-", "−")


def _only(table: pd.DataFrame, policies: Labels) -> pd.DataFrame:
    table = table.astype({"policy": str})
    for name in policies or ():
        checks.one_of("policy", name, list(table["policy"].unique()))
    return table[table["policy"].isin(policies)] if policies else table


def _stack(results: Panels, tidy: Callable[[Tables], pd.DataFrame]) -> tuple[Figure, Any]:
    """A figure with a row for each set of results, and each row's axes, title and table."""
    panels = results if isinstance(results, Mapping) else {"": results}
    tables = {title: tidy(panel) for title, panel in panels.items()}
    whole = pd.concat(tables, names=["panel"]).reset_index("panel", drop=panels is not results)
    height = 0.5 + 2.4 * len(tables) + 0.12 * whole["policy"].nunique()
    fig, _ = figure(1, len(tables), height, whole.reset_index(drop=True))
    return fig, list(zip(fig.axes, tables, tables.values(), strict=True))


def stray(table: pd.DataFrame) -> list[str]:
    """Random, if it is so far from the rest of a tidy `table` that it would flatten them."""
    reach = table["mean"].abs().groupby(table["policy"]).max()
    rest = reach.drop("random", errors="ignore").max()
    return ["random"] if reach.get("random", 0) > 3 * rest > 0 else []


def _curves(ax: Axes, table: pd.DataFrame, label: str, title: str) -> None:
    """A band for each policy of a tidy table. A stray one is named, and not drawn."""
    x, far = table.columns[1], stray(table)
    step = 0.01 * (table[x].nunique() == 1)  # single points stand side by side
    for place, (name, style) in enumerate(styles(table["policy"].unique()).items()):
        if name not in far:
            rows = table[table["policy"] == name]
            band(ax, rows[x] + place * step, rows["mean"], rows["high"] - rows["mean"], **style)
    note = "(random is off the scale)" if far else ""
    ax.set_title(_literal(f"{title}\n{note}".strip()), fontsize=11)
    ax.set(xlabel=x.capitalize(), ylabel=_literal(textwrap.fill(label, 26)))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))
