"""The still figures: their numbers, their legibility, and their fitness for a paper."""

import io
import os
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import ecimp
from ecimp import plots

ODD = "_cheap $\\nope$"


def results_of(rewards, runs=2, campaigns=3, rounds=2):
    """Results in which each policy earns a fixed reward a round, plus the number of the run."""
    shape = len(rewards), runs, campaigns, rounds, 1
    credit = np.reshape(list(rewards.values()), (-1, 1, 1, 1, 1)) + np.indices(shape)[1]
    sizes = {"L": 1, "runs": runs, "campaigns": campaigns, "rounds": rounds}
    settings = sizes | {"policies": dict.fromkeys(rewards)}
    return ecimp.Results.of(credit, np.zeros(shape, int), np.array(-1), settings)


def all_figures(results):
    two = {"$\\x$": results, "Other": results}
    return [plots.cumulative(results), plots.gain(two), plots.regret(two), plots.intervals(two)]


@pytest.fixture(autouse=True)
def close():
    yield
    plt.close("all")


def test_the_lines_and_the_numbers_are_the_results():
    results = results_of({"=mine": 12, "round-robin": 10, "oracle": 15}, runs=1)
    expected = {
        plots.cumulative(results): [12, 24, 36, 48, 60, 72],
        plots.gain(results): [0.2, 0.2, 0.2],
        plots.regret(results): [6, 12, 18],
    }
    for figure, means in expected.items():
        assert figure.axes[0].lines[0].get_ydata() == pytest.approx(means)
        table = plots.numbers(figure)
        assert list(table[table["policy"] == "'=mine"]["mean"]) == pytest.approx(means)
    table = plots.numbers(plots.intervals({"A": results}))
    assert list(table["mean"]) == pytest.approx([0.2, 0.5]) and set(table["panel"]) == {"A"}
    assert plots.numbers(plots.figure()[0]) is None


def test_a_band_spans_its_interval():
    _, ax = plots.figure()
    plots.band(ax, [1, 2], [10, 20], [1, 3])
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {9, 11, 17, 23}


def test_lines_a_ten_thousandth_apart_are_told_apart_in_spite_of_random():
    results = results_of({"a": 10_000, "b": 10_001, "c": 10_002, "random": 9_000})
    zoom = plots.cumulative(results).axes[1]
    ends = [line.get_ydata()[-1] for line in zoom.lines]
    assert np.diff(ends).min() > np.ptp(zoom.get_ylim()) / 4 and len(ends) == 3
    assert "random is off the scale" in zoom.get_title()


@pytest.mark.parametrize("sizes", [{}, {"runs": 1, "campaigns": 1, "rounds": 1}])
def test_figures_suit_a_paper_and_a_phone_and_change_no_setting(sizes):
    before = dict(plt.rcParams)
    for figure in all_figures(results_of({ODD: 0, "round-robin": 0, "oracle": 3}, **sizes)):
        figure.savefig(pdf := io.BytesIO(), format="pdf")
        assert b"/Type3" not in pdf.getvalue() and b"/FontFile2" in pdf.getvalue()
        texts = [text for text in figure.findobj(Text) if text.get_text()]
        assert any("cheap" in text.get_text() for text in texts)
        pixels_per_point = 358 / 72 / figure.get_figwidth()
        assert min(text.get_fontsize() for text in texts) * pixels_per_point >= 10
    assert dict(plt.rcParams) == before


def test_a_notebook_still_shows_its_own_plots_after_a_figure_starts_the_backend():
    script = (
        "import IPython; IPython.InteractiveShell.instance().enable_gui = lambda gui: None;"
        "from ecimp import plots; plots.figure();"
        "import matplotlib; print(matplotlib.is_interactive())"
    )
    inline = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    assert subprocess.check_output([sys.executable, "-c", script], env=inline).strip() == b"True"


def test_a_policy_keeps_its_colour_in_any_company_and_no_two_look_alike():
    labels = [*ecimp.POLICIES, "lsvi-ucb (c=1)", *(f"mine {i}" for i in range(8))]
    looks = plots.styles(labels)
    assert all(plots.styles([name])[name]["color"] == looks[name]["color"] for name in labels)
    assert len({(s["color"], s["linestyle"]) for s in looks.values()}) == len(labels)
    assert set(ecimp.POLICIES) <= set(plots.LOOKS)


def test_an_unknown_policy_is_named():
    with pytest.raises(ValueError, match="nobody"):
        plots.cumulative(results_of({"a": 1}), ["nobody"])


def test_labels_stay_text_in_a_spreadsheet():
    table = pd.DataFrame({"@a": ["=1+1", "-x", "plain"], "n": [-1, 2, 3]}, index=["+i", "j", "k"])
    rows = ",'@a,n", "'+i,'=1+1,-1", "j,'-x,2", "k,plain,3"
    assert tuple(plots.as_text(table).to_csv().splitlines()) == rows


def test_a_log_summary_has_a_bar_for_each_author():
    summary = ecimp.load_world("example").summary()
    figure = plots.log_summary(summary)
    assert [bar.get_height() for bar in figure.axes[0].patches] == list(summary["posts"])
