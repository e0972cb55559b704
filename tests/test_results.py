import json

import numpy as np
import pytest
from helpers import SMALL, Fixed, Overlapping
from scipy import stats

import ecimp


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
    np.savez(path, header=np.frombuffer(json.dumps({"format": 3}).encode(), np.uint8))
    with pytest.raises(ValueError, match="newer format 3"):
        ecimp.Results.load(path)


def test_results_without_rounds_from_format_1_open(root):
    results = ecimp.Results.load(root / "tests/stored/aggregate-1.npz")
    assert results.summary()["total"].tolist() == [6, 6]
    assert results.cumulative()["mean"].iloc[-1] == 6
    assert list(results.to_frame()) == ["policy", "run", "campaign", "reward"]


def test_the_curves_end_at_the_totals(results):
    found, summary = results.compare("oracle", "random"), results.summary().loc["random"]
    regret, reward, gains = (
        table.query("policy == 'random'")
        for table in (results.regret(), results.cumulative(), results.gains("oracle"))
    )
    assert regret.iloc[-1, 2:].tolist() == pytest.approx(found[:3])
    assert reward.iloc[-1, 2:].tolist() == pytest.approx(summary.iloc[:3].tolist(), abs=0.1)
    assert gains["mean"].mean() == pytest.approx(results.compare("random", "oracle").relative)
    assert found.margin * summary["total"] == pytest.approx(found.high - found.difference)


@pytest.mark.parametrize(
    ("relative", "margin", "text"),
    [
        (0.0312, 0.004, "+3.1% ± 0.4%"),
        (-0.00002, 0.00005, "-0.002% ± 0.005%"),
        (-0.001, 0.3, "+0% ± 30%"),
        (0.25, np.nan, "+25.0%"),
        (np.nan, np.nan, "+7 users"),
    ],
)
def test_a_comparison_as_text(relative, margin, text):
    assert ecimp.Comparison(7, 0, 0, relative, margin).text == text


def test_joining_equals_running_together(tmp_path):
    world, sizes = ecimp.load_world("example"), {"runs": 3, "campaigns": 2, "rounds": 4}
    together = ecimp.run(world, ["random", "oracle"], **sizes)
    ecimp.run(world, "random", **sizes).save(tmp_path / "first")
    first = ecimp.Results.load(tmp_path / "first")
    joined = first.join(ecimp.run(world, "oracle", **sizes))
    assert joined.to_frame().equals(together.to_frame())
    assert joined.compare("oracle", "random") == pytest.approx(together.compare("oracle", "random"))
    with pytest.raises(ValueError, match="both have 'random'"):
        first.join(together)
    with pytest.raises(ValueError, match="their seed differs"):
        first.join(ecimp.run(world, "oracle", seed=1, **sizes))


@pytest.mark.parametrize("other", [Fixed([0], [1, 2]), Fixed([1, 2], [0], [0]), Fixed([0, 1], [2])])
def test_one_class_of_world_with_other_arguments_is_not_joined(other):
    first = ecimp.run(Fixed([0], [2]), "random", **SMALL)
    assert len(first.join(ecimp.run(Fixed([0], [2]), "oracle", **SMALL)).policies) == 2
    with pytest.raises(ValueError, match="their world differs"):
        first.join(ecimp.run(other, "oracle", **SMALL))


def test_a_setting_that_round_robin_never_meets_still_tells_worlds_apart():
    worlds = [Fixed([0], [1]), Fixed([0], [1])]
    for world, tired in zip(worlds, (1.0, 0.1), strict=True):
        world.parameters = {"tired": [tired]}
    with pytest.raises(ValueError, match="their world differs"):
        ecimp.run(worlds[0], "random", **SMALL).join(ecimp.run(worlds[1], "oracle", **SMALL))


def test_results_saved_with_no_fingerprint_join_with_a_warning():
    earlier = ecimp.run(Overlapping(), "random", **SMALL)
    earlier.settings["world"] = {"name": "Overlapping"}
    with pytest.warns(UserWarning, match="no fingerprint of Overlapping"):
        assert len(earlier.join(ecimp.run(Overlapping(), "oracle", **SMALL)).policies) == 2
