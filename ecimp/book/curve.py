"""A specification curve (Simonsohn, Simmons and Nelson): one result under every reading."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plots
from .readings import CHOICES
from .verdicts import FAILS, HOLDS, NOT_SHOWN

LOOKS: dict[str, dict[str, Any]] = {
    HOLDS: {"label": "ahead", "color": plots.BLUE, "marker": "^"},
    NOT_SHOWN: {"label": "unclear", "color": plots.GREY, "marker": "o"},
    FAILS: {"label": "behind", "color": plots.RED, "marker": "v"},
}
KEY = {  # a row of the key, and the readings that it marks
    "tuned": "constants == 'tuned'",
    "exact match": "matching == 'exact'",
    "raw state": "state == 'raw'",
    "short state": "state == 'short'",
    "λ of spreads": "λ == 'spreads'",
    "play all": "start == 'play all'",
    "long root": "root == 'long'",
    "own hapaxes": "hapaxes == 'own'",
    "script's scale": "units in ('scaled', 'both')",
    "Jin's cap": "units in ('capped', 'both')",
}
GAP = 4  # columns between the readings of the paper and the departures from it


def specification_curve(table: pd.DataFrame) -> Figure:
    """A panel for each case, over a key. The table is from `Claim.under`, with a column `case`."""
    columns = _columns(table)
    table = table.merge(columns, on=list(CHOICES))
    cases = table.groupby("case", sort=False)
    heights = [1.0] * len(cases) + [1.9]
    fig, axes = plots.figure(
        rows=len(heights),
        height=1.4 * sum(heights),
        numbers=table.drop(columns="text"),
        sharex=True,
        height_ratios=heights,
    )
    for ax, (case, rows) in zip(axes, cases, strict=False):
        _leads(ax, str(case), rows)
    _key(axes[-1], columns)
    departures = columns.query("units != 'users'")["column"]
    for ax in axes:
        ax.axvspan(departures.min() - GAP / 2, departures.max() + GAP / 2, color="0.9", zorder=0)
        ax.set(xlim=(-1.5, departures.max() + GAP / 2), xticks=[])
    plots.legend(fig)
    return fig


def _columns(table: pd.DataFrame) -> pd.DataFrame:
    """Each reading's place: by its constants and matching, and then by the lead's mean rank."""
    ranked = table.assign(rank=table.groupby("case")["relative"].rank(pct=True))
    readings = ranked.groupby(list(CHOICES), as_index=False)["rank"].mean()
    readings["departs"] = readings["units"] != "users"
    readings["exact"] = readings["matching"] == "exact"
    readings = readings.sort_values(["departs", "constants", "exact", "rank"], ignore_index=True)
    readings["column"] = np.cumsum(np.where(readings["departs"], 2, 1)) - 1
    readings.loc[readings["departs"], "column"] += GAP
    return readings.drop(columns=["rank", "departs", "exact"])


def _leads(ax: Axes, case: str, rows: pd.DataFrame) -> None:
    """The leads in one case. The scale is linear near 0 and logarithmic beyond."""
    ax.axhline(0, color="black", linewidth=0.8)
    for verdict, looks in LOOKS.items():
        own = rows[rows["verdict"] == verdict]
        low = own["relative"] - own["margin"]
        high = own["relative"] + own["margin"]
        ax.vlines(own["column"], low, high, color=looks["color"], linewidth=0.7, alpha=0.6)
        ax.scatter(own["column"], own["relative"], s=7, linewidths=0, zorder=3, **looks)
    linear = 10 ** np.ceil(np.log10(max(rows["margin"].median(), 1e-4)))
    ax.set_yscale("symlog", linthresh=linear)
    low, high = ax.get_ylim()
    sizes = linear * 10.0 ** np.arange(4)
    ticks = [tick for tick in (*-sizes, *sizes) if low <= tick <= high]
    labels = [f"{100 * tick:+g}%".replace("-", "−") for tick in ticks]
    ax.set_yticks([0, *ticks], ["0", *labels], fontsize=9)
    ax.set_title(case, fontsize=11, pad=3)


def _key(ax: Axes, columns: pd.DataFrame) -> None:
    """A mark wherever a column's reading is not the default."""
    for row, marked in enumerate(KEY.values()):
        places = columns.query(marked)["column"]
        ax.scatter(
            places, np.full(len(places), row), marker="|", s=45, color="black", linewidths=1.3
        )
    ax.set_yticks(range(len(KEY)), list(KEY), fontsize=9.5)
    ax.set(ylim=(len(KEY) - 0.4, -0.6), xlabel="Readings")
