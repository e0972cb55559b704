import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import SMALL, Overlapping
from scipy import stats

import ecimp
from ecimp import plots


@pytest.fixture(scope="module")
def results():
    world = ecimp.load_world("topical", users=2000)
    return ecimp.run(world, ["random", "round-robin", "oracle"], L=2, runs=8, campaigns=3, rounds=5)


def test_intervals_agree_with_scipy(results):
    random, _, oracle = results.rewards.sum(axis=(2, 3))
    row = results.summary().loc["random"]
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(random, 0).confidence_interval())
    assert (row.total, row.of_oracle) == pytest.approx((random.mean(), random.sum() / oracle.sum()))
    found = results.compare("oracle", "random")
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_rel(oracle, random).confidence_interval()
    )
    assert (found.verdict, results.compare("random", "oracle").verdict) == ("better", "worse")
    assert results.compare("random", "random").verdict == "no clear difference"
    assert results.margin_steps[0].sum() == pytest.approx(row.high - row.total, abs=0.1)


def test_one_run_has_no_interval():
    summary = ecimp.run(Overlapping(), "random", **SMALL | {"runs": 1}).summary()
    assert summary["total"].gt(0).all() and summary[["low", "high"]].isna().all(axis=None)


def test_the_tidy_table(results):
    table = results.to_frame().set_index(["policy", "run", "campaign", "round"])
    assert len(table) == results.rewards.size
    assert table.loc[("oracle", 6, 1, 3), "reward"] == results.rewards[2, 6, 1, 3]


def test_saving_and_loading(results, tmp_path):
    results.save(tmp_path / "kept")
    loaded = ecimp.Results.load(tmp_path / "kept")
    np.testing.assert_array_equal(loaded.rewards, results.rewards)
    np.testing.assert_array_equal(loaded.choices, results.choices)
    assert loaded.settings == results.settings
    assert loaded.settings["seed"] == 0 and len(loaded.settings["world"]["fingerprint"]) == 16


def test_a_file_of_format_1_opens(root):
    results = ecimp.Results.load(root / "tests/stored/results-1.npz")
    assert results.summary()["total"].tolist() == [6, 6]


def test_bad_files_are_refused(results, tmp_path):
    path = tmp_path / "results.npz"
    results.save(path)
    for content in (path.read_bytes()[:-200], b"", b"policy,run\n"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            ecimp.Results.load(path)
    np.savez(path, header=np.array([{"pickled": True}]))
    with pytest.raises(ValueError, match="damaged"):
        ecimp.Results.load(path)
    np.savez(path, header=np.frombuffer(json.dumps({"format": 2}).encode(), np.uint8))
    with pytest.raises(ValueError, match="newer format 2"):
        ecimp.Results.load(path)


def test_figures_draw_the_numbers_and_keep_labels_as_text():
    labels = {"_cheap $\\nope$": "random", "round-robin": "round-robin"}
    results = ecimp.run(Overlapping(), labels, **SMALL)
    figures = [results.plot(), results.plot_gain(), plots.intervals({"$\\x$": results})]
    for figure in figures:
        figure.canvas.draw()
    assert figures[0].axes[0].lines[0].get_ydata()[-1] == results.summary()["total"].iloc[0]
    assert len(figures[0].legends[0].texts) == 2
    plt.close("all")


def test_each_policy_has_its_own_look():
    looks = plots.styles([*ecimp.POLICIES, "mine", "lsvi-ucb (c=1)"])
    assert len({(s["color"], s["linestyle"]) for s in looks.values()}) == len(looks)
