"""`jobs` and numba's cache change no result, whatever has been edited, reloaded or patched."""

import importlib
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import Overlapping

import ecimp
from ecimp import estimators, workers

SIZES = {"runs": 30, "campaigns": 2, "rounds": 6}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is one process")


def choices_in_one_and_in_two(policy, world=None):
    world = world or ecimp.load_world("topical", users=900, influencers=4)
    one, two = (ecimp.run(world, policy, jobs=jobs, **SIZES).choices for jobs in (1, 2))
    np.testing.assert_array_equal(one, two)
    return one


def test_a_patch_reaches_the_workers(monkeypatch):
    true = choices_in_one_and_in_two("fat-gt-ucb")
    monkeypatch.setattr(estimators, "good_turing_bonus", lambda spread, plays, x: -9 * spread)
    assert (choices_in_one_and_in_two("fat-gt-ucb") != true).any()


def test_workers_follow_a_reload_and_not_an_edit(tmp_path, monkeypatch):
    def write(favourite):
        (tmp_path / "edited.py").write_text(
            "import ecimp, numpy as np\n"
            "class Mine(ecimp.Policy):\n"
            "    def scores(self, view):\n"
            f"        return 0 * view.noise + (np.arange(4) == {favourite})\n"
        )

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    write(1)
    module = importlib.import_module("edited")
    assert (choices_in_one_and_in_two(module.Mine()) == 1).all()
    write(2)
    assert (choices_in_one_and_in_two(module.Mine()) == 1).all()
    assert (choices_in_one_and_in_two(importlib.reload(module).Mine()) == 2).all()


class OneGenerator(ecimp.Policy):
    def start(self, setup):
        self.rng = np.random.default_rng(0)

    def scores(self, view):
        return self.rng.random(view.plays.shape)


class GlobalGenerators(ecimp.Policy):
    def scores(self, view):
        return np.random.random(view.plays.shape) ** random.random()  # noqa: NPY002


class TableInTheClass(ecimp.Policy):
    earned = np.zeros(4)

    def scores(self, view):
        return view.noise - self.earned

    def observe(self, view, feedback):
        self.earned[feedback.chosen[0, 0]] += 1


@pytest.mark.parametrize("kind", [OneGenerator, GlobalGenerators, TableInTheClass])
def test_even_a_policy_that_mixes_its_runs_gets_the_same_results(kind):
    state = random.getstate()
    choices_in_one_and_in_two(kind())
    assert random.getstate() == state and not TableInTheClass.earned.any()


def test_batches_do_not_repeat_each_others_global_draws():
    [choices] = choices_in_one_and_in_two(GlobalGenerators())
    assert len({run.tobytes() for run in choices}) == SIZES["runs"]


@on_linux
def test_the_work_is_shared_and_an_error_ends_it_at_once():
    parent = os.getpid()

    class Failing(ecimp.Policy):
        def scores(self, view):
            if os.getpid() != parent and self.setup.first_run > 0:
                raise KeyError("in a worker")
            if os.getpid() != parent:
                time.sleep(3600)
            return view.noise

    with pytest.raises(KeyError, match="in a worker") as caught:
        ecimp.run(Overlapping(), Failing(), jobs=2, **SIZES)
    assert "'Failing'" in caught.value.__notes__[-1]


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_where_a_fork_is_not_safe_there_is_one_process(platform, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    assert workers.count(2) == 1


@on_linux
def test_workers_end_with_a_killed_parent():
    script = """if True:
        import os, time, ecimp
        parent = os.getpid()
        class Slow(ecimp.Policy):
            def scores(self, view):
                if os.getpid() != parent:
                    os.write(1, b"working\\n")
                    time.sleep(600)
                return view.noise
        ecimp.run(ecimp.load_world("topical", users=100), Slow(), jobs=2)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert parent.stdout.readline() == parent.stdout.readline() == b"working\n"
        parent.kill()
        parent.communicate(timeout=60)  # the pipe closes once the workers have gone


def test_numbas_cache_follows_edits_and_patches_in_other_files(tmp_path):
    shutil.copy(Path(ecimp.__file__).with_name("compiling.py"), tmp_path)
    header = "from compiling import compiler\n"
    (tmp_path / "outer.py").write_text(
        f"{header}from inner import TIE, dot\n@compiler()\ndef loop(x): return dot(x) + TIE"
    )

    def run(tie, dot, patch=""):
        (tmp_path / "inner.py").write_text(f"{header}TIE = {tie}\n@compiler()\ndef dot(x): {dot}")
        script = f"import outer; {patch} print(outer.loop(1), len(outer.loop.stats.cache_hits))"
        command = [sys.executable, "-B", "-c", script]
        value, cached = subprocess.check_output(command, cwd=tmp_path).split()
        return int(value), cached == b"1"

    assert run(10, "return x", patch="outer.TIE = 90;") == (91, False)
    assert run(10, "return x") == (11, False)
    assert run(20, "return x") == (21, False)
    assert run(10, "return 2 * x") == (12, False)
    assert run(10, "return 2 * x") == (12, True)
