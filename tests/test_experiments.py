"""The cache and the record behind the book's experiments."""

import shutil

import numpy as np
import pytest

import ecimp
from ecimp.book import Experiment, Page, experiments, record, store, tuning
from ecimp.logs import log_folder

SIZES = {"runs": 4, "campaigns": 3, "rounds": 4, "jobs": 1}


@pytest.fixture(autouse=True)
def twitter(tmp_path, monkeypatch):
    """The example log under the name of a real one, with an empty cache and record."""
    monkeypatch.setenv("ECIMP_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("ECIMP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "RECORDED", tmp_path / "recorded")
    monkeypatch.setattr(store, "RECORDED_LOGS", ("twitter",))
    store.RECORDED.mkdir()
    return shutil.copytree(log_folder("example"), log_folder("twitter"))


@pytest.fixture
def played(monkeypatch):
    """The names of the policies that experiments really play."""
    names = []

    def run(world, policy, **sizes):
        names.append(policy.name)
        return ecimp.run(world, policy, **sizes)

    monkeypatch.setattr(experiments, "run", run)
    return names


def halve_reposts(folder):
    lines = (folder / "reposts.csv").read_bytes().splitlines(keepends=True)
    (folder / "reposts.csv").write_bytes(b"".join(lines[::2]))


def test_a_sweep_goes_on_but_new_data_or_code_recomputes(twitter, played, monkeypatch):
    Experiment("twitter", **SIZES).run(["random"])
    first = Experiment("twitter", **SIZES).run(["random", "round-robin"])
    assert played == ["random", "round-robin"]
    direct = ecimp.run(ecimp.load_world(twitter), first.policies, **SIZES)
    np.testing.assert_array_equal(first.by_campaign, direct.by_campaign)
    halve_reposts(twitter)
    assert Experiment("twitter", **SIZES).run(["random"]).by_round.sum() < first.by_round[0].sum()
    monkeypatch.setattr(store, "CODE", "edited")
    Experiment("twitter", **SIZES).run(["random"])
    assert played[2:] == ["random", "random"]


def test_a_readers_policy_is_never_cached(played):
    class Mine(ecimp.POLICIES["random"]):
        pass

    for _ in range(2):
        Experiment("example", **SIZES).run([Mine()])
    assert len(played) == 2


def test_tuning_picks_the_best_on_its_own_seed():
    experiment = Experiment("topical", users=500, **SIZES)
    options = {gamma: ecimp.make_policy("fat-gt-ucb", gamma=gamma) for gamma in tuning.GAMMA}
    sizes = SIZES | {"runs": tuning.RUNS, "seed": tuning.SEED}
    totals = ecimp.run(experiment.world, options, **sizes).summary()["total"]
    assert experiment.policy("fat-gt-ucb").gamma == totals.idxmax()
    assert experiment.run(["fat-gt-ucb"]).settings["seed"] != tuning.SEED


def test_the_record_stands_in_for_missing_data(twitter, monkeypatch):
    live = Experiment("twitter", **SIZES)
    computed, summary = live.run(["lsvi-gt-ucb", "round-robin"]), live.log_summary()
    record.write()
    assert not live.recorded and not record.disagreements()
    shutil.rmtree(twitter)

    stand_in = Experiment("twitter", **SIZES)
    assert stand_in.recorded and stand_in.log_summary().equals(summary)
    assert stand_in.run(computed.policies).summary().equals(computed.summary())
    with pytest.raises(FileNotFoundError, match="not recorded.*data_prep twitter"):
        stand_in.run(["oracle"])
    monkeypatch.setattr(ecimp.POLICIES["round-robin"], "scores", lambda self, view: view.plays)
    with pytest.raises(RuntimeError, match="round-robin has changed"):
        stand_in.run(["round-robin"])


def test_the_check_notices_other_data_and_other_results(twitter):
    results = Experiment("twitter", **SIZES).run(["random"])
    record.write()
    halve_reposts(twitter)
    Experiment("twitter", **SIZES).run(["random", "round-robin"])
    assert sorted(found.split()[-1] for found in record.disagreements()) == ["differs", "recorded"]

    def shifted(by_run):
        moved = results.by_campaign + np.array(by_run)[:, None]
        return ecimp.Aggregate(moved, results.by_round, results.margin_steps, results.settings)

    assert record.agree(results, shifted([0, 9, 0, 0]))
    assert not record.agree(results, shifted([1, 1, 1, 1]))


def test_a_false_claim_fails_only_as_published(capsys):
    with pytest.raises(AssertionError, match="the text says that it wins"):
        Page({"L": 1}, L=1).claim(False, "it wins")
    Page({"L": 2}, L=1).claim(False, "it wins")
    assert "no longer true that it wins" in capsys.readouterr().out
