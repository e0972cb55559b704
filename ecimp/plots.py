"""Still figures of results and logs, drawn with seaborn.

They are narrow, so that they can be read on a phone and in one column of a paper. A policy has
the same colour in all of them. Matplotlib's global settings are left alone.
"""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from . import checks
from .plot_style import (
    BLUE,
    GREEN,
    GREY,
    LOOKS,
    ORANGE,
    PINK,
    RED,
    SKY,
    band,
    figure,
    legend,
    literal,
    styles,
)

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "LOOKS",
    "ORANGE",
    "PINK",
    "RED",
    "SKY",
    "as_text",
    "band",
    "cumulative",
    "figure",
    "gain",
    "intervals",
    "legend",
    "log_summary",
    "numbers",
    "regret",
    "stray",
    "styles",
]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # to a spreadsheet


class Tables(Protocol):
    """What the figures need of `Results`."""

    settings: dict[str, Any]

    def cumulative(self) -> pd.DataFrame: ...
    def gains(self, baseline: str) -> pd.DataFrame: ...
    def regret(self) -> pd.DataFrame: ...
    def compare(self, policy: str, baseline: str) -> Any: ...


Panels = Tables | Mapping[str, Tables]
Labels = Sequence[str] | None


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
        is_formula = isinstance(cell, str) and cell.startswith(FORMULA_STARTS)
        return f"'{cell}" if is_formula else cell

    return table.map(quoted).rename(index=quoted, columns=quoted)


def cumulative(results: Tables, policies: Labels = None) -> Figure:
    """The cumulative reward in `results`, with 95% bands, over a zoom on the differences.

    The zoom shows each mean less that of the middle policy (the column `lead` of `numbers`), so
    that lines 0.01% apart can be told apart. `intervals` says whether a gap is more than chance.
    `policies` lists the labels to draw; by default, all.
    """
    table = _only(results.cumulative(), policies)
    means = table.pivot(index="round", columns="policy", values="mean")
    ranking = means.iloc[-1].sort_values(kind="stable").index
    middle = ranking[len(ranking) // 2]
    table = table.assign(lead=table["mean"] - table["round"].map(means[middle]))
    fig, (whole, zoom) = figure(rows=2, height=5.2 + 0.12 * len(ranking), numbers=table)
    _curves(whole, table, "Cumulative new users", "All rounds")

    leads = table.assign(mean=table["lead"], high=np.nan)
    when = "The same"
    if results.settings["campaigns"] > 1:
        # Within a campaign the gaps swing widely, as some policies reach the same users sooner.
        leads = leads[leads["round"] % results.settings["rounds"] == 0]
        when = "At each campaign's end"
    _curves(zoom, leads, "Difference in users", f"{when}, less {middle}")
    legend(fig)
    return fig


def gain(results: Panels, baseline: str = "round-robin", policies: Labels = None) -> Figure:
    """New users in each campaign above those of `baseline`, as a share, with paired 95% bands.

    `results` is what `ecimp.run` returned, or a dict of those by title, for a panel each.
    `policies` lists the labels to draw; by default, all.
    """
    fig, tables = _stack(results, lambda each: _only(each.gains(baseline), policies))
    for ax, title in zip(fig.axes, tables, strict=True):
        _curves(ax, tables[title], f"Gain over {baseline}", title)
        ax.yaxis.set_major_formatter(_percent)
    legend(fig)
    return fig


def regret(results: Panels, policies: Labels = None) -> Figure:
    """Users lost to the oracle so far, by campaign.

    `results` is what `ecimp.run` returned, or a dict of those by title, for a panel each.
    `policies` lists the labels to draw; by default, all.
    """
    fig, tables = _stack(results, lambda each: _only(each.regret(), policies))
    for ax, title in zip(fig.axes, tables, strict=True):
        _curves(ax, tables[title], "Users behind the oracle", title)
    legend(fig)
    return fig


def intervals(panels: Panels, baseline: str = "round-robin") -> Figure:
    """Each policy's total gain over `baseline`, as a share, with its paired 95% interval.

    `panels` is what `ecimp.run` returned, or a dict of those by title, for a panel each.
    """
    fig, tables = _stack(panels, lambda each: _total_gains(each, baseline))
    rows = sum(len(table) for table in tables.values())
    fig.set_figheight(0.4 + 0.7 * len(tables) + 0.23 * rows)
    for ax, title in zip(fig.axes, tables, strict=True):
        _interval_rows(ax, tables[title], title)
    fig.supxlabel(literal(f"Gain over {baseline}"), fontsize=11)
    return fig


def log_summary(table: pd.DataFrame) -> Figure:
    """A picture of `table`, a replay world's `summary()`. Influencers are numbered by row."""
    table = table.reset_index(drop=True)
    table["influencer"] = table.index + 1
    fig, (posts, sizes, shares) = figure(rows=3, height=5.4, numbers=table, sharex=True)
    bars = {"x": "influencer", "native_scale": True, "errorbar": None, "saturation": 1}

    sns.barplot(table, y="posts", color=GREY, ax=posts, **bars)
    posts.set(ylabel="Posts")

    rank = table["influencer"]
    sizes.vlines(rank, table["smallest"], table["largest"], GREY, linewidth=1, label="range")
    sizes.vlines(rank, table["q1"], table["q3"], SKY, linewidth=7, label="middle half")
    sizes.plot(rank, table["median"], "k.", label="median")
    sizes.set(ylabel="Audience")

    long = table.rename(columns={"repeat_share": "repeat share"}).melt("influencer")
    sns.barplot(
        long,
        y="value",
        hue="variable",
        hue_order=["repeat share", "overlap"],
        palette=[BLUE, ORANGE],
        ax=shares,
        **bars,
    )
    shares.set(xlabel="Influencer", ylabel="Share")
    shares.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    shares.yaxis.set_major_formatter(_percent)
    shares.get_legend().remove()
    legend(fig)
    return fig


def stray(table: pd.DataFrame) -> list[str]:
    """Random, if it is so far from the rest of a tidy `table` that it would flatten them."""
    reach = table["mean"].abs().groupby(table["policy"]).max()
    if "random" not in reach:
        return []
    rest = reach.drop("random").max()
    return ["random"] if rest > 0 and reach["random"] > 3 * rest else []


def _percent(share: float, _: object) -> str:
    """A share as a tick's label."""
    return f"{round(100 * share, 6):zg}%".replace("-", "−")


def _signed_percent(share: float) -> str:
    decimals = 2 if abs(share) < 0.01 else 1
    return f"{share:+z.{decimals}%}".replace("-", "−")


def _only(table: pd.DataFrame, policies: Labels) -> pd.DataFrame:
    table = table.astype({"policy": str})
    if not policies:
        return table
    for name in policies:
        checks.one_of("policy", name, list(table["policy"].unique()))
    return table[table["policy"].isin(policies)]


def _total_gains(results: Tables, baseline: str) -> pd.DataFrame:
    """A tidy table of each policy's gain over the baseline, which has a row only if it is alone."""
    others = [name for name in results.settings["policies"] if name != baseline]
    rows = []
    for name in others or [baseline]:
        comparison = results.compare(name, baseline)
        mean = comparison.relative
        margin = comparison.margin
        rows.append({"policy": name, "mean": mean, "low": mean - margin, "high": mean + margin})
    return pd.DataFrame(rows)


def _stack(
    results: Panels, table_of: Callable[[Tables], pd.DataFrame]
) -> tuple[Figure, dict[str, pd.DataFrame]]:
    """A figure with a row for each set of results, and each row's table by its title."""
    if isinstance(results, Mapping):
        tables = {title: table_of(panel) for title, panel in results.items()}
        whole = pd.concat(tables, names=["panel"]).reset_index("panel")
    else:
        whole = table_of(results)
        tables = {"": whole}
    height = 0.5 + 2.4 * len(tables) + 0.12 * whole["policy"].nunique()
    fig, _ = figure(rows=len(tables), height=height, numbers=whole.reset_index(drop=True))
    return fig, tables


def _curves(ax: Axes, table: pd.DataFrame, label: str, title: str) -> None:
    """A band for each policy of a tidy table. A stray one is named, and not drawn."""
    x = table.columns[1]  # "round" or "campaign"
    far = stray(table)
    shift = 0.01 if table[x].nunique() == 1 else 0.0  # single points stand side by side
    looks = styles(table["policy"].unique())
    for place, name in enumerate(looks):
        if name not in far:
            rows = table[table["policy"] == name]
            margin = rows["high"] - rows["mean"]
            band(ax, rows[x] + place * shift, rows["mean"], margin, **looks[name])
    note = "(random is off the scale)" if far else ""
    ax.set_title(literal(f"{title}\n{note}".strip()), fontsize=11)
    ax.set(xlabel=x.capitalize(), ylabel=literal(textwrap.fill(label, 26)))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))


def _interval_rows(ax: Axes, table: pd.DataFrame, title: str) -> None:
    """A row for each policy: its name, its interval and its value. A stray one has no interval."""
    colours = [style["color"] for style in styles(table["policy"]).values()]
    near = table.mask(table["policy"].isin(stray(table)))
    ax.axvline(0, color=GREY, linewidth=1)
    ax.hlines(table.index, near["low"], near["high"], colours, linewidth=2)
    ax.scatter(near["mean"], table.index, color=colours, s=24, zorder=3)
    ax.set_yticks(table.index, [literal(name) for name in table["policy"]])
    values = ax.secondary_yaxis("right")
    values.set_yticks(table.index, [_signed_percent(mean) for mean in table["mean"]])
    values.tick_params(length=0, pad=5)
    ax.set(ylim=(len(table) - 0.4, -0.6), title=literal(title))
    ax.xaxis.set(major_locator=MaxNLocator(3, steps=[1, 2, 5]), major_formatter=_percent)
