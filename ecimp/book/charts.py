"""Figures that the reader moves: Altair charts over numbers that the package computed.

An output holds the chart and a still picture of it. JupyterLab and VS Code draw the chart
themselves, the site does so with `book/_static/charts.js`, and the rest show the picture.
"""

import base64
import io
import math
from typing import Any

import altair as alt
import matplotlib.image
import pandas as pd
import vl_convert

from .. import plots
from .page import Page, _as_published, display

MIME = "application/vnd.vega.v5+json"
VEGA_LITE = "5.21"  # the last to write Vega 5, which is what JupyterLab draws
WIDTH = 270  # of the plot, in pixels: with its axes it fits a phone
INK = {"labelColor": "#222", "titleColor": "#222", "labelFontSize": 12, "titleFontSize": 12}
THEME = {  # colours are spelt out, or JupyterLab's dark theme would put white on our white
    "background": "white",
    "view": {"stroke": None},
    "axis": INK | {"gridColor": "#e6e6e6", "domainColor": "#888", "tickColor": "#888"},
    "legend": INK | {"orient": "bottom", "symbolOpacity": 1},
    "header": INK,
    "title": {"color": "#222", "subtitleColor": "#222", "fontSize": 13},
    "text": {"color": "#222", "fontSize": 12},
}
SHARPNESS = 2  # pixels of the still picture to one of the page
MOST_POINTS = 100  # on one curve; the CSV file has them all


def moving(
    chart: alt.TopLevelMixin, caption: str, name: str = "", numbers: pd.DataFrame | None = None
) -> None:
    """Show an Altair `chart` with its `caption`. A link to # and its `name` lands on it.

    Keep it about 340 pixels wide in all, and bind its parameters to inputs, which work by touch
    and by keyboard. The still picture shows their first values. `numbers` is offered as CSV.
    """
    with alt.data_transformers.disable_max_rows():
        spec = vl_convert.vegalite_to_vega(chart.to_dict(), VEGA_LITE, config=THEME)
    alt_text = " ".join(caption.split())
    spec["description"] = alt_text
    still = vl_convert.vega_to_png(spec, scale=SHARPNESS)
    width = matplotlib.image.imread(io.BytesIO(still)).shape[1] // SHARPNESS
    data = {MIME: spec, "image/png": base64.b64encode(still).decode(), "text/plain": alt_text}
    metadata = {
        "image/png": {"width": width, "alt": alt_text},
        MIME: {"embed_options": {"renderer": "svg", "actions": False}},
    }
    if not _as_published():  # JupyterLab keeps the bare arrow keys for itself
        caption = f"{caption.rstrip()} In JupyterLab, Shift and an arrow key move a slider."
    page = Page()
    page.anchor(name)
    display(data, metadata)
    page.caption(caption, name, None if numbers is None else plots.as_text(numbers))


def curves(table: pd.DataFrame, label: str, caption: str, name: str = "", form: str = ",") -> None:
    """Show result curves whose values can be read off, and whose policies can be switched off.

    `table` is a tidy table of `Results`, such as `regret()`. `label` names its values, and `form`
    is "," for counts or "%" for shares. `caption` goes under the chart. A link to # and its `name`
    lands on it.
    """
    x = table.columns[1]  # "round" or "campaign"
    policies = list(table["policy"].unique())
    last = int(table[x].max())
    step = math.ceil(last / MOST_POINTS)
    is_kept = (last - table[x]) % step == 0
    data = table.loc[is_kept, ["policy", x, "mean", "high", "low"]]
    data = data.assign(line=pd.Index(policies).get_indexer(data["policy"]))

    first = int(data[x].min())
    slider = alt.binding_range(min=first, max=last, step=step, name=f"Read off at {x} ")
    at = alt.selection_point(
        name="at",
        value=[{x: last}],
        bind=slider,
        fields=[x],
        nearest=True,
        on="pointermove,pointerdown",
        toggle=False,
        clear=False,
    )
    far = plots.stray(table)
    switches = []
    for line, policy in enumerate(policies):
        checkbox = alt.binding_checkbox(name=policy)
        switches.append(alt.param(name=f"show{line}", value=policy not in far, bind=checkbox))
    switch_names = ", ".join(switch.name for switch in switches)
    is_shown = f"[{switch_names}][datum.line]"  # in Vega's language: the switch of a row's line

    plot = _plot(policies, x, label, form, at, is_shown)
    key = _key(policies, form, at, is_shown)
    chart = alt.vconcat(plot, key, data=data, spacing=6)
    moving(chart.add_params(*switches), caption, name, table)


def _colour(policies: list[str]) -> alt.Color:
    colours = [style["color"] for style in plots.styles(policies).values()]
    return alt.Color("policy:N", scale=alt.Scale(domain=policies, range=colours), legend=None)


def _dash(policies: list[str]) -> alt.StrokeDash:
    solid = [1, 0]
    dashes = []
    for style in plots.styles(policies).values():
        _, pattern = style["linestyle"]
        dashes.append([2 * length for length in pattern] or solid)
    return alt.StrokeDash("policy:N").scale(domain=policies, range=dashes).legend(None)


def _plot(
    policies: list[str], x: str, label: str, form: str, at: alt.Parameter, is_shown: str
) -> Any:
    """The curves with their bands, and a dot on each where it is read off."""
    across = alt.X(f"{x}:Q", title=x.capitalize()).axis(format="d", tickMinStep=1, tickCount=5)
    ticks = "~%" if form == "%" else ",~f"
    up = alt.Y("mean:Q", title=label).scale(zero=False).axis(format=ticks)
    drawn = alt.Chart().encode(_colour(policies), across.scale(nice=False, zero=False))
    drawn = drawn.transform_filter(is_shown)
    bands = drawn.mark_area(opacity=0.15, aria=False).encode(y="low:Q", y2="high:Q")
    lines = drawn.mark_line(aria=False).encode(up, _dash(policies))
    dots = drawn.mark_circle(size=45, opacity=1, aria=False).encode(up).transform_filter(at)
    pointer = alt.Chart().mark_rule(opacity=0, aria=False).encode(across).add_params(at)
    return alt.layer(bands, lines, dots, pointer).properties(width=WIDTH, height=220)


def _key(policies: list[str], form: str, at: alt.Parameter, is_shown: str) -> Any:
    """A row for each policy: a sample of its line, its name, and the value that is read off."""
    digits = ".2%" if form == "%" else ",.0f"
    note = f"{is_shown} ? '' : '(not drawn) '"
    mean = f"format(datum.mean, '{digits}')"
    margin = f"isValid(datum.high) ? ' ± ' + format(datum.high - datum.mean, '{digits}') : ''"
    rows = alt.Chart().encode(_colour(policies), alt.Y("policy:N", sort=policies, axis=None))
    rows = rows.transform_filter(at).transform_calculate(text=f"({note}) + {mean} + ({margin})")
    ink = alt.value("#222")
    samples = rows.mark_rule(x=-40, x2=-10, strokeWidth=2, aria=False).encode(_dash(policies))
    names = rows.mark_text(x=-4, align="left", limit=125).encode(text="policy:N", color=ink)
    values = rows.mark_text(x=WIDTH, align="right").encode(text="text:N", color=ink)
    return alt.layer(samples, names, values).properties(width=WIDTH, height=alt.Step(16))
