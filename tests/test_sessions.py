"""A reader edits data, policies, grids and names between calls, and restarts Python now and then.

Every result must be what a new process gets from `run`, with the code and data that were in force.
"""

import multiprocessing
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sessions
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

GRIDS = st.sampled_from([[1, 100], [1, -100], [-5, 5, 50]])


def new_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"))


def write_log(folder, seed):
    rng = np.random.default_rng(seed)
    post = np.arange(24)
    author = post % 3
    folder.mkdir(parents=True, exist_ok=True)
    posts = pd.DataFrame({"post_id": post, "author_id": author, "topic_0": rng.random(24)})
    posts.to_csv(folder / "posts.csv", index=False)
    responses = post.repeat(rng.poisson(rng.permutation([2, 6, 20])[author]))
    users = rng.integers(40, size=len(responses))
    reposts = pd.DataFrame({"post_id": responses, "user_id": users})
    reposts.to_csv(folder / "reposts.csv", index=False)


class Reader(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.process = None
        self.log = "twitter"
        self.data = 0
        self.typed = 1
        self.edit_the_policy(weight=1, grid=[1, 100], name="Mine")
        self.restart(in_the_book=True, jobs=2)

    def teardown(self):
        self.process.shutdown()
        shutil.rmtree(self.folder)

    def do(self, action, *arguments):
        return self.process.submit(action, *arguments).result()

    @rule(in_the_book=st.booleans(), jobs=st.sampled_from([1, 2]))
    def restart(self, in_the_book, jobs):
        if self.process:
            self.process.shutdown()
        self.process = new_process()
        self.factor = 1
        self.reload()
        self.edit_the_log(self.data, self.log, in_the_book, jobs)

    @rule(weight=st.sampled_from([1, -1, 30]), grid=GRIDS, name=st.sampled_from(["Mine", "random"]))
    def edit_the_policy(self, weight, grid, name):
        self.on_disk = {"weight": weight, "grid": grid, "name": name}
        (self.folder / "mine.py").write_text(sessions.SOURCE.format(**self.on_disk))

    @rule()
    def reload(self):
        self.do(sessions.load, self.folder)
        self.loaded = self.on_disk
        self.grid = self.loaded["grid"]

    @rule(grid=GRIDS)
    def edit_the_grid(self, grid):
        self.do(sessions.set_grid, grid)
        self.grid = grid

    @rule(factor=st.sampled_from([1, 0, -3]))
    def patch_the_bonus(self, factor):
        self.do(sessions.patch, factor)
        self.factor = factor

    @rule(typed=st.sampled_from([1, 1000, -7]))
    def type_a_value(self, typed):
        self.typed = typed

    @rule(
        data=st.integers(0, 3),
        log=st.sampled_from(["twitter", "weibo", "another"]),
        in_the_book=st.booleans(),
        jobs=st.sampled_from([1, 2]),
    )
    def edit_the_log(self, data, log, in_the_book, jobs):
        self.data = data
        self.log = log
        path = Path(os.environ["ECIMP_DATA"], log)
        write_log(path, data)
        self.do(sessions.open_experiment, path if log == "another" else log, in_the_book, jobs)

    @invariant()
    def what_is_seen_is_what_was_run(self):
        seen = self.do(sessions.call, self.typed)
        with tempfile.TemporaryDirectory() as scratch, new_process() as process:
            folder = Path(scratch)
            write_log(folder, self.data)
            (folder / "mine.py").write_text(sessions.SOURCE.format(**self.loaded))
            arguments = (folder, self.factor, self.grid, self.typed)
            fresh = process.submit(sessions.from_scratch, *arguments).result()
        np.testing.assert_array_equal(seen.choices, fresh.choices)
        np.testing.assert_array_equal(seen.rewards, fresh.rewards)
        assert seen.settings["world"]["name"] == self.log
        for label in ("own", "typed", "name"):
            assert seen.settings["policies"][label] == fresh.settings["policies"][label]
        assert seen.settings["policies"]["typed"] == f"{self.loaded['name']} (bonus={self.typed})"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_every_result_is_that_of_a_fresh_run(tmp_path, monkeypatch):
    monkeypatch.delenv("ECIMP_BUILD")
    monkeypatch.setenv("ECIMP_DATA", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    multiprocessing.set_forkserver_preload(["sessions"])
    quick = settings(
        max_examples=4,
        stateful_step_count=10,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Reader, settings=quick)
