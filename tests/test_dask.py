"""The same `run` over a Dask cluster, with worker processes on loopback."""

import os

import joblib
import numpy as np
import pytest

import ecimp

distributed = pytest.importorskip("distributed")
SIZES = {"L": 2, "runs": 8, "campaigns": 4, "rounds": 6}


@pytest.fixture(scope="module")
def client():
    layout = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with (
        distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **layout) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("kill", [False, True])
def test_a_cluster_gives_the_serial_results(client, tmp_path, kill):
    parent = os.getpid()

    class FromANotebook(ecimp.Policy):
        def scores(self, view):
            if os.getpid() != parent and view.campaign == 2:
                (tmp_path / f"worker-{os.getpid()}").touch()
                if kill and not (tmp_path / "killed").exists():
                    (tmp_path / "killed").touch()
                    os._exit(1)
            return view.last_reward + 50 / (1 + view.plays)

    world = ecimp.load_world("example", influencers=5, reuse=True)
    policies = ["lsvi-gt-ucb", FromANotebook(), "fresh-reach", "oracle"]
    with joblib.parallel_config(backend="dask", client=client):
        spread_out = ecimp.run(world, policies, chunk_size=2, **SIZES)
    np.testing.assert_array_equal(spread_out.rewards, ecimp.run(world, policies, **SIZES).rewards)
    assert list(tmp_path.glob("worker-*")) and (tmp_path / "killed").exists() == kill


def test_one_job_runs_here(client):
    world = ecimp.load_world("topical", users=500)
    with joblib.parallel_config(backend="dask", client=client):
        here = ecimp.run(world, "random", jobs=1, **SIZES)
    np.testing.assert_array_equal(here.rewards, ecimp.run(world, "random", **SIZES).rewards)


def test_a_cluster_that_runs_other_code_is_refused(client, monkeypatch):
    monkeypatch.setattr(ecimp.estimators, "good_turing_bonus", lambda spread, plays, x: -9 * spread)
    world = ecimp.load_world("topical", users=900, influencers=4)
    client.wait_for_workers(2)  # with one, the work would stay here
    with (
        joblib.parallel_config(backend="dask", client=client),
        pytest.raises(RuntimeError, match="play 'fat-gt-ucb' otherwise.*jobs=1"),
    ):
        ecimp.run(world, "fat-gt-ucb", **SIZES)
