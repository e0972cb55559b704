"""Figures that the reader moves: Altair charts over numbers that the package computed.

An output holds the chart and a still picture of it. JupyterLab and VS Code draw the chart
themselves, the site does so with `book/_static/charts.js`, and the rest show the picture.
"""

import base64
from typing import Any

import altair as alt
import pandas as pd
import vl_convert
from IPython.display import display

from .. import plots
from .page import Page, _as_published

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
    spec["description"] = alt_text = " ".join(caption.split())
    still = vl_convert.vega_to_png(spec, scale=2)
    size = {"width": int.from_bytes(still[16:20]) // 2, "alt": alt_text}  # from the PNG's header
    data = {MIME: spec, "image/png": base64.b64encode(still).decode(), "text/plain": alt_text}
    options = {"embed_options": {"renderer": "svg", "actions": False}}
    if not _as_published():  # JupyterLab keeps the bare arrow keys for itself
        caption = f"{caption.rstrip()} In JupyterLab, Shift and an arrow key move a slider."
    page = Page()
    page.anchor(name)
    display(data, raw=True, metadata={"image/png": size, MIME: options})
    page.caption(caption, name, None if numbers is None else plots.as_text(numbers))


def curves(table: pd.DataFrame, label: str, caption: str, name: str = "", form: str = ",") -> None:
    """Show result curves whose values can be read off, and whose policies can be switched off.

    `table` is a tidy table of `Results`, such as `regret()`. `label` names its values, and `form`
    is "," for counts or "%" for shares. `caption` and `name` are as in `moving`.
    """
    x, looks = table.columns[1], plots.styles(table["policy"].unique())
    last = int(table[x].max())
    step = -(-last // MOST_POINTS)
    data = table.loc[(last - table[x]) % step == 0, ["policy", x, "mean", "high", "low"]]
    data = data.assign(line=pd.Index(looks).get_indexer(data["policy"]))
    first, off = int(data[x].min()), plots.stray(table)
    slider = alt.binding_range(min=first, max=last, step=step, name=f"Read off at {x} ")
    events: Any = {"on": "pointermove,pointerdown", "toggle": False, "clear": False}
    at = alt.selection_point("at", [{x: last}], slider, fields=[x], nearest=True, **events)
    switches = [
        alt.param(f"show{i}", policy not in off, alt.binding_checkbox(name=policy))
        for i, policy in enumerate(looks)
    ]
    shown = f"[{', '.join(switch.name for switch in switches)}][datum.line]"

    colours = alt.Scale(domain=list(looks), range=[s["color"] for s in looks.values()])
    dashes = [[2 * n for n in s["linestyle"][1]] or [1, 0] for s in looks.values()]
    dash = alt.StrokeDash("policy:N").scale(domain=list(looks), range=dashes).legend(None)
    base = alt.Chart().encode(alt.Color("policy:N", scale=colours, legend=None))
    across = alt.X(f"{x}:Q", title=x.capitalize()).axis(format="d", tickMinStep=1, tickCount=5)
    up = alt.Y("mean:Q", title=label).scale(zero=False).axis(format="~%" if form == "%" else ",~f")
    drawn = base.transform_filter(shown).encode(across.scale(nice=False, zero=False))
    plot = alt.layer(
        drawn.mark_area(opacity=0.15, aria=False).encode(y="low:Q", y2="high:Q"),
        drawn.mark_line(aria=False).encode(up, dash),
        drawn.mark_circle(size=45, opacity=1, aria=False).encode(up).transform_filter(at),
        alt.Chart().mark_rule(opacity=0, aria=False).encode(across).add_params(at),
    )

    digits = ".2%" if form == "%" else ",.0f"
    margin = f"isValid(datum.high) ? ' ± ' + format(datum.high - datum.mean, '{digits}') : ''"
    text = f"({shown} ? '' : '(not drawn) ') + format(datum.mean, '{digits}') + ({margin})"
    rows = base.transform_filter(at).transform_calculate(text=text)
    rows = rows.encode(alt.Y("policy:N", sort=list(looks), axis=None))
    ink = {"color": alt.value("#222")}
    key = alt.layer(
        rows.mark_rule(x=-40, x2=-10, strokeWidth=2, aria=False).encode(dash),
        rows.mark_text(x=-4, align="left", limit=125).encode(text="policy:N", **ink),
        rows.mark_text(x=WIDTH, align="right").encode(text="text:N", **ink),
    ).properties(width=WIDTH, height=alt.Step(16))
    chart = alt.vconcat(plot.properties(width=WIDTH, height=220), key, data=data, spacing=6)
    moving(chart.add_params(*switches), caption, name, table)
