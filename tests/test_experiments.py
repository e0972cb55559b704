"""The tuning, the cache and the record behind the book's experiments."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import networkx
import numpy as np
import pytest
from helpers import Fixed

import ecimp
from ecimp.book import Experiment, experiments, store, tuning
from ecimp.logs import log_folder

SIZES = {"runs": 4, "campaigns": 3, "rounds": 4, "jobs": 1}


@pytest.fixture(autouse=True)
def twitter(tmp_path, monkeypatch):
    """A shipped log under the name of one that is not, with an empty cache and record."""
    monkeypatch.setenv("ECIMP_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("ECIMP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "RECORDED", tmp_path / "recorded")
    store.RECORDED.mkdir()
    store.record.cache_clear()
    yield shutil.copytree(log_folder("example"), log_folder("twitter"))
    store.record.cache_clear()


@pytest.fixture
def record(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "book")
    return pytest.importorskip("record", reason="the book's tools are not installed")


@pytest.fixture
def played(monkeypatch):
    """The labels of the policies that experiments really play."""
    labels = []

    def run(world, policies, **sizes):
        labels.extend(policies)
        return ecimp.run(world, policies, **sizes)

    monkeypatch.setattr(experiments, "run", run)
    return labels


def halve_reposts(folder):
    lines = (folder / "reposts.csv").read_bytes().splitlines(keepends=True)
    (folder / "reposts.csv").write_bytes(b"".join(lines[::2]))


def test_a_sweep_goes_on_but_new_data_recomputes(twitter, played, tmp_path):
    Experiment("twitter", **SIZES).run(["random"])
    first = Experiment("twitter", **SIZES).run(["random", "round-robin"])
    assert played == ["random", "round-robin"]
    first.save(tmp_path / "first")
    direct = ecimp.run(ecimp.load_world(twitter), first.policies, **SIZES)
    assert ecimp.Results.load(tmp_path / "first").to_frame().equals(direct.to_frame())
    halve_reposts(twitter)
    assert Experiment("twitter", **SIZES).run(["random"]).by_round.sum() < first.by_round[0].sum()


def test_only_the_code_that_ran_has_its_results_kept(tmp_path):
    package = shutil.copytree(Path(ecimp.__file__).parent, tmp_path / "ecimp")
    script = """if True:
        import pathlib, ecimp
        from ecimp import workers
        from ecimp.book import Experiment, store

        def kept_after_editing(name, seed):
            with pathlib.Path("ecimp", name).open("a") as file:
                file.write("edited = True")
            Experiment("topical", runs=2, campaigns=1, seed=seed, jobs=1, users=99).run("random")
            return len(list(store.cache().glob("*.npz")))

        print(kept_after_editing("plots.py", 0), kept_after_editing("estimators.py", 1))
        list(workers.each(print, [(), ()], jobs=2))
    """
    options = {"cwd": package.parent, "env": os.environ | {"PYTHONPATH": str(package.parent)}}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **options)
    assert done.stdout == "1 1\n" and "a worker has other ecimp code" in done.stderr


def test_a_subclass_has_its_own_row_and_is_never_kept(played):
    class Mine(ecimp.POLICIES["random"]):
        def scores(self, view):
            return -view.noise

    for _ in range(2):
        results = Experiment("example", **SIZES).run(["random", Mine()])
    assert results.policies == ["random", "Mine"] and played == ["random", "Mine", "Mine"]
    assert (results.choices[0] != results.choices[1]).all()
    with pytest.raises(ValueError, match="'Mine' twice"):
        Experiment("example", **SIZES).run([Mine(), Mine()])


def test_a_cache_that_cannot_be_written_loses_no_result(tmp_path):
    (tmp_path / "cache").touch()
    assert Experiment("topical", users=999, **SIZES).run("random").rewards.any()


def test_a_graphs_nodes_are_passed_on_as_given():
    corners = [(0, 0), (2, 2)]
    experiment = Experiment(networkx.grid_2d_graph(3, 3), influencers=corners, chance=1, **SIZES)
    assert (experiment.run("random").by_campaign == 7).all() and experiment.world.names == corners


def test_numpy_numbers_keep_their_value():
    world = Experiment("topical", users=np.int64(99), overlap=np.float32(0.9)).world
    assert world.describe()["overlap"] == pytest.approx(0.9)


@dataclass
class Loyal(ecimp.Policy):
    grid = {"favourite": [0, 1, 2]}
    favourite: int = 0

    def scores(self, view):
        return np.zeros(view.plays.shape) + (np.arange(3) == self.favourite)


def test_a_policy_of_your_own_is_tuned_in_a_world_of_your_own():
    experiment = Experiment(Fixed([0], [1, 2, 3], [4, 5]), **SIZES)
    results = experiment.run({"tuned": Loyal(), "set": experiment.policy(Loyal(), favourite=2)})
    assert results.summary()["per_campaign"].tolist() == [3, 2]
    assert results.settings["policies"]["tuned"] == "Loyal (favourite=1)"


def test_tuning_has_its_own_seeds_and_goes_past_the_edge_of_its_grid(monkeypatch):
    seeds = []

    class Picky(ecimp.POLICIES["lsvi-ucb-separate"]):
        def scores(self, view):  # influencer k reaches k users, and k grows up to η = 1e-8
            seeds.append(self.setup.seed)
            return np.zeros(view.plays.shape) - abs(np.arange(9) + np.log10(self.eta))

    world = Fixed(*(range(k) for k in range(9)))
    assert tuning.tune(world, Picky(), campaigns=1, rounds=1)["eta"] == 1e-8 < min(tuning.ETA)
    assert min(seeds) >= 1000


def test_the_record_stands_in_for_missing_data(twitter, record, monkeypatch):
    live = Experiment("twitter", **SIZES)
    computed, summary = live.run(["mean-reach", "round-robin"]), live.log_summary()
    record.write("twitter", record.computed("twitter", 0))
    assert not live.recorded and not record.disagreements("twitter", record.computed("twitter", 0))
    shutil.rmtree(twitter)

    stand_in = Experiment("twitter", **SIZES)
    assert stand_in.recorded and np.allclose(stand_in.log_summary(), summary, atol=1e-4)
    assert stand_in.run(computed.policies).summary().equals(computed.summary())
    with pytest.raises(store.MissingData, match="`make data`.*travel"):
        stand_in.run(["oracle"])
    assert "stale" not in experiments.provenance(stand_in)
    monkeypatch.setattr(store, "stamp", lambda *given, **more: "edited")
    with pytest.warns(UserWarning, match="mean-reach is stale"):
        stand_in.policy("mean-reach")
    assert "stale for mean-reach" in experiments.provenance(stand_in)
    assert record.stale_tunings("twitter")


def test_long_runs_come_from_the_record_until_the_code_changes(record, played, monkeypatch):
    def run():
        shutil.rmtree(store.cache(), ignore_errors=True)
        return Experiment("topical", users=99, **SIZES | {"runs": 200}).run("random").summary()

    first = run()
    record.write("topical", record.computed("topical", 0))
    assert run().equals(first) and len(played) == 1
    monkeypatch.setattr(store, "stamp", lambda *given, **more: "edited")
    assert run().equals(first) and len(played) == 2


def test_a_stamp_follows_code_and_not_comments(tmp_path):
    texts = ['"""A."""\nx = 1  # one\n', '"""B.\n\nC."""\n\nx = 1\n', '"""A."""\nx = 2  # one\n']
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.py").write_text(text)
    first, reworded, edited = (store._bare(tmp_path / f"{n}.py") for n in range(3))
    assert first == reworded != edited
    assert (
        len({store.stamp("lsvi-ucb"), store.stamp("fat-gt-ucb"), store.stamp("random", True)}) == 3
    )


def test_the_check_notices_other_data_and_other_results(twitter, record):
    results = Experiment("twitter", **SIZES).run(["random"])
    record.write("twitter", record.computed("twitter", 0))
    shutil.rmtree(store.cache())
    halve_reposts(twitter)
    Experiment("twitter", **SIZES).run(["random", "round-robin"])
    faults = record.disagreements("twitter", record.computed("twitter", 0))
    assert [fault.split()[-1] for fault in faults] == ["differs", "differs", "recorded"]

    def shifted(by_run):
        moved = results.aggregate()
        moved.by_campaign = moved.by_campaign + np.array(by_run)[:, None]
        return moved

    assert record.agree(results, shifted([0, 9, 0, 0]))
    assert not record.agree(results, shifted([1, 1, 1, 1]))
