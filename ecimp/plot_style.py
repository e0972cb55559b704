"""The look that all figures share: their size, their colours, their bands and their legend.

Figures are narrow, so that they can be read on a phone and in one column of a paper. A policy has
the same colour in all of them. Matplotlib's global settings are left alone.
"""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

# Okabe and Ito's colours and Tol's, which stay apart for colour-blind readers. So do the dashes.
BLUE = "#0072B2"
SKY = "#56B4E9"
GREEN = "#009E73"
ORANGE = "#E69F00"
RED = "#D55E00"
PINK = "#CC79A7"
GREY = "#767676"
DASHES = [(), (4, 1.5), (1, 1.5), (5, 1.5, 1, 1.5), (8, 2), (3, 1, 1, 1, 1, 1), (2, 2), (2, 4)]


class Look(NamedTuple):
    """How a policy's line is drawn."""

    colour: str
    dash: int  # a position in DASHES


LOOKS = {
    "lsvi-gt-ucb": Look(BLUE, dash=0),
    "lsvi-ucb": Look(SKY, dash=1),
    "lsvi-ucb-separate": Look(PINK, dash=3),
    "fat-gt-ucb": Look(ORANGE, dash=5),
    "rl-fat-gt-ucb": Look(GREEN, dash=4),
    "fresh-reach": Look(RED, dash=0),
    "mean-reach": Look("#999933", dash=3),
    "lin-ts": Look("#332288", dash=1),
    "lognorm-linucb": Look("#882255", dash=6),
    "round-robin": Look(GREY, dash=0),
    "random": Look("#A6A6A6", dash=2),
    "oracle": Look("#000000", dash=2),
}
SPARE = ["#7B3FF2", "#E6007E", "#225522", "#8C510A", "#A50F15", "#00565E", "#B030C0", "#58A000"]
WIDTH = 4.8  # inches: 11 points are then 11 pixels on a phone, and 8 points in a paper's column
THEME: Any = {"font.size": 11, "grid.color": "0.9", "axes.edgecolor": "0.5"}
LEGEND_WIDTH = 56  # in characters
SAMPLE_WIDTH = 7  # of the line beside each of the legend's labels, in characters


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


def styles(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Matplotlib's line settings for each of some policies' `labels`.

    The colour depends on the label alone, less any settings in brackets, so it is the same in
    every figure. Lines that would look alike get other dashes.
    """
    found = {}
    taken = set()
    for label in labels:
        name = label.split(" (")[0]
        if name in LOOKS:
            colour, dash = LOOKS[name]
            family = colour
        else:
            colour = SPARE[zlib.crc32(name.encode()) % len(SPARE)]
            dash = 0
            family = "own"  # no two of the user's own policies share their dashes
        while (family, dash) in taken:
            dash += 1
        taken.add((family, dash))
        linestyle = (0, DASHES[dash % len(DASHES)])  # Matplotlib's offset and pattern
        found[label] = {"color": colour, "linestyle": linestyle, "label": literal(label)}
    return found


def legend(fig: Figure, columns: int = 3) -> None:
    """One legend under all the panels of `fig`, in up to `columns` columns."""
    line_of: dict[str, Any] = {}
    for ax in fig.axes:
        lines, labels = ax.get_legend_handles_labels()
        line_of.update(zip(labels, lines, strict=True))
    longest = max((len(label) for label in line_of), default=0)
    fitting = LEGEND_WIDTH // (SAMPLE_WIDTH + longest)
    fig.legend(
        list(line_of.values()),
        list(line_of),
        loc="outside lower center",
        ncols=max(1, min(columns, fitting)),
        fontsize=10.5,
        frameon=False,
        handlelength=2.6,
    )


def band(ax: Axes, x: ArrayLike, mean: ArrayLike, margin: ArrayLike, **style: Any) -> None:
    """Draw `mean` against `x` on `ax`, shaded `margin` to either side, which may be NaN.

    `style` holds Matplotlib's line settings, such as those from `styles`.
    """
    x, mean, margin = np.broadcast_arrays(x, mean, margin)
    style.setdefault("marker", "o" if len(x) <= 10 else None)
    style.setdefault("markersize", 4)
    sns.lineplot(x=x, y=mean, ax=ax, estimator=None, legend=False, **style)
    colour = ax.lines[-1].get_color()
    low = mean - margin
    high = mean + margin
    if len(x) == 1:
        ax.vlines(x, low, high, color=colour, alpha=0.2, linewidth=6)
    else:
        ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)


def literal(label: object) -> str:
    """Keep Matplotlib from reading $ as mathematics, or a leading _ as "hide this"."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
