"""The record stands in only where it may, and its check sees every part of it."""

import dataclasses
import shutil

import numpy as np
import pytest

import ecimp
from ecimp import estimators
from ecimp.book import Experiment, record
from ecimp.book.experiments import provenance
from ecimp.logs import log_folder

recorder = pytest.importorskip("record", reason="the book's tools are not installed")
SIZES = {"runs": 20, "campaigns": 3, "rounds": 4, "jobs": 1}
POLICIES = ["rl-fat-gt-ucb", "round-robin"]


@pytest.mark.parametrize("name", ecimp.POLICIES)
def test_each_policy_plays_as_it_was_recorded(name):
    assert record.is_current(name), "if the change is meant, run `make record`"


@pytest.fixture
def twitter(tmp_path, monkeypatch):
    """A shipped log under the name of one that is not, and an empty record."""
    monkeypatch.setenv("ECIMP_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("ECIMP_BUILD")
    monkeypatch.setattr(record, "RECORDED", tmp_path / "recorded")
    record.RECORDED.mkdir()
    record.forget()
    yield shutil.copytree(log_folder("example"), log_folder("twitter"))
    record.forget()


@pytest.fixture
def page(twitter, tmp_path_factory):
    """Asks for results and totals as a page does for the recorder, and gives what that finds."""

    def run(policies=POLICIES):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ECIMP_BUILD", str(tmp_path_factory.mktemp("shared")))
            patch.setenv("ECIMP_RECOMPUTE", "1")
            Experiment("twitter", **SIZES).run(policies)
            Experiment("twitter", reuse=True, **SIZES).totals(policies)
            return recorder.used_since(0)

    summary = Experiment("twitter").log_summary().to_dict("list")
    recorder.write(run(), {"twitter": summary})
    return run


def halve_reposts(folder):
    lines = (folder / "reposts.csv").read_bytes().splitlines(keepends=True)
    (folder / "reposts.csv").write_bytes(b"".join(lines[::2]))


def test_it_stands_in_for_missing_data_and_says_so(page, twitter):
    live = Experiment("twitter", **SIZES)
    computed = live.run(POLICIES)
    assert "were computed" in provenance(live) and "record" not in repr(computed)
    shutil.rmtree(twitter)

    stand_in = Experiment("twitter", match="nearest", **SIZES)
    recorded = stand_in.run(POLICIES)
    assert recorded.summary().equals(computed.summary()) and "from the record" in repr(recorded)
    assert np.allclose(stand_in.log_summary(), live.log_summary())
    assert "recorded earlier" in provenance(stand_in)
    for unrecorded in (
        lambda: stand_in.run("oracle"),
        lambda: stand_in.run(type("Same", (ecimp.POLICIES["round-robin"],), {})()),
        lambda: Experiment("twitter", influencers=3, **SIZES).run(POLICIES),
        lambda: Experiment("twitter", seed=1, **SIZES).run(POLICIES),
    ):
        with pytest.raises(record.MissingData, match="`make data`.*travel"):
            unrecorded()


def test_totals_come_from_the_record_only_for_the_very_data(page, twitter):
    for edited in (False, True):
        if edited:
            halve_reposts(twitter)
        experiment = Experiment("twitter", reuse=True, **SIZES)
        totals = experiment.totals(POLICIES)
        fresh = ecimp.Experiment("twitter", reuse=True, **SIZES).run(POLICIES)
        assert totals.to_numpy().T.tolist() == fresh.by_campaign.sum(axis=2).tolist()
        assert ("from the record" in provenance(experiment)) != edited


def test_a_patch_is_played_or_refused_and_is_never_kept(page, twitter):
    def totals():
        return Experiment("twitter", reuse=True, **SIZES).totals(POLICIES)

    true = totals()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(estimators, "good_turing_bonus", lambda spread, plays, x: -9 * spread)
        assert not totals().equals(true)
        hidden = twitter.rename(twitter.with_name("hidden"))
        with pytest.raises(record.MissingData, match="code that was changed"):
            totals()
        hidden.rename(twitter)
    assert totals().equals(true)


def test_a_change_to_the_replay_is_computed(page, monkeypatch):
    monkeypatch.setattr("ecimp.worlds.replay.NEAREST_IF_REUSED", 1)
    experiment = Experiment("twitter", reuse=True, **SIZES)
    experiment.totals(POLICIES)
    assert not experiment.kinds_recorded


def test_an_edited_grid_is_tuned_afresh(page, monkeypatch):
    monkeypatch.setattr(ecimp.POLICIES["fat-gt-ucb"], "grid", {"gamma": ["1/n", "1"]})
    experiment = Experiment("twitter", reuse=True, **SIZES)
    experiment.policy("rl-fat-gt-ucb")
    assert not experiment.kinds_recorded


def test_only_a_build_shares_results(twitter, tmp_path, monkeypatch):
    for variable in ("ECIMP_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "cache"))
    before = set(tmp_path.rglob("*"))
    computed = Experiment("twitter", **SIZES).run(POLICIES)
    assert set(tmp_path.rglob("*")) == before

    monkeypatch.setenv("ECIMP_BUILD", str(tmp_path / "build"))
    Experiment("twitter", **SIZES).run(POLICIES)
    monkeypatch.delattr(ecimp.experiment, "run")
    assert Experiment("twitter", **SIZES).run(POLICIES).summary().equals(computed.summary())


def test_the_check_notices_what_is_unused_missing_or_of_other_data(page, twitter):
    def faults(*policies):
        return {fault.partition(":")[0] for fault in recorder.disagreements(page(*policies))}

    assert faults() == set()
    assert faults(POLICIES[:1]) == {"unused"}
    assert faults([*POLICIES, "random"]) == {"not recorded"}
    halve_reposts(twitter)
    assert faults() == {"unused", "not recorded"}


@pytest.mark.parametrize("array", record.ARRAYS)
def test_the_check_compares_every_array(page, array):
    found = page()
    question, results = found["results"][0]
    altered = dataclasses.replace(results, **{array: getattr(results, array)[..., ::-1]})
    found["results"][0] = record.Entry(question, altered)
    [fault] = recorder.disagreements(found)
    assert fault.startswith("differs: results")


@pytest.mark.parametrize(("strays", "faults"), [(1, 0), (3, 1)])
def test_the_check_allows_for_a_stray_run_but_no_more(page, strays, faults):
    found = page()
    totals = found["totals"][0].answer
    totals[:strays] = [total + 1 for total in totals[:strays]]
    assert len(recorder.disagreements(found)) == faults


def test_the_check_tunes_again(page):
    assert not recorder.wrong_tunings(9)
    found = page()
    found["tuned"][0] = found["tuned"][0]._replace(answer={"delta": 0.5})
    recorder.write(found, {})
    assert len(recorder.wrong_tunings(9)) == 1
