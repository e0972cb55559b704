"""What you ran is what you see: `ecimp.Experiment`, and its one rule for tuning."""

import contextlib
import io
import shutil
from dataclasses import dataclass

import networkx
import numpy as np
import pandas as pd
import pytest
from helpers import Fixed, Overlapping

import ecimp
import ecimp.book
from ecimp import progress, runner, tuning
from ecimp.logs import log_folder
from ecimp.policies.settings import open_grid

SIZES = {"runs": 4, "campaigns": 3, "rounds": 4, "jobs": 1}
LSVIGTUCB = ecimp.POLICIES["lsvi-gt-ucb"]
LADDER = Fixed([0], [1, 2, 3], [4, 5])  # the second influencer is the best, and the first the worst


@pytest.fixture(autouse=True)
def a_reader(monkeypatch):
    monkeypatch.delenv("ECIMP_BUILD")


@pytest.fixture(params=[ecimp.Experiment, ecimp.book.Experiment], ids=["plain", "book"])
def Experiment(request):
    return request.param


@pytest.fixture
def tuning_runs(monkeypatch):
    """The seed and the number of runs of each candidate that tuning plays."""
    asked = []
    play = runner.play

    def counted(world, policies, setup, *rest):
        if setup.seed >= 1000:
            asked.extend([(setup.seed, setup.runs)] * len(policies))
        return play(world, policies, setup, *rest)

    monkeypatch.setattr(runner, "play", counted)
    return asked


def favouring(view, k):
    return np.where(np.arange(3) == k, 1.0, np.zeros(view.plays.shape))


@dataclass
class Loyal(ecimp.Policy):
    grid = {"favourite": [0, 1, 2]}
    favourite: int = 0

    def scores(self, view):
        return favouring(view, self.favourite)


class Plain(ecimp.Policy):
    grid = {"favourite": [0, 1, 2]}

    def __init__(self, favourite=0):
        self.favourite = favourite

    def scores(self, view):
        return favouring(view, self.favourite)


class Wrapper(ecimp.Policy):
    grid = {"favourite": [0, 1, 2]}

    def __init__(self, favourite=0):
        self.inner = Plain(favourite)

    def scores(self, view):
        return self.inner.scores(view)


class PassingOn(Plain):
    def __init__(self, **settings):
        super().__init__(**settings)


class InTheBody(ecimp.Policy):
    grid = {"favourite": [0, 1, 2]}
    favourite = 0

    def scores(self, view):
        return favouring(view, self.favourite)


KINDS = [Loyal, Plain, Wrapper, PassingOn]


@pytest.mark.parametrize("kind", [*KINDS, InTheBody])
def test_any_kind_of_class_is_tuned_and_the_table_says_how(kind, Experiment):
    row = Experiment(LADDER, **SIZES).run(kind()).summary().loc[kind.name]
    assert (row["per_campaign"], row["played"]) == (3, f"{kind.name} (favourite=1)")


@pytest.mark.parametrize("kind", KINDS)
def test_a_typed_value_is_played_even_if_it_is_the_default(kind, Experiment):
    results = Experiment(LADDER, **SIZES).run([kind(favourite=0), kind(favourite=2), kind()])
    assert results.summary()["per_campaign"].tolist() == [1, 2, 3]
    assert results.policies[:2] == [f"{kind.name} (favourite={k})" for k in (0, 2)]


@dataclass(slots=True)
class Slotted(Loyal):
    favourite: int = 0


@pytest.mark.parametrize("kind", [Loyal, Plain, PassingOn, InTheBody, Slotted])
def test_a_value_set_afterwards_is_played(kind):
    policy = kind()
    policy.favourite = 2
    results = ecimp.Experiment(LADDER, **SIZES).run({"mine": policy})
    assert results.by_campaign.mean() == 2
    assert results.settings["policies"] == {"mine": f"{kind.name} (favourite=2)"}


def test_an_edit_that_a_candidate_would_undo_is_refused():
    policy = Wrapper()
    policy.inner.name = "edited"
    with pytest.raises(ValueError, match="Wrapper.inner was changed.*tune=False"):
        ecimp.Experiment(LADDER, **SIZES).run(policy)


def test_what_a_constructor_derives_or_draws_follows_the_candidate():
    class Deriving(ecimp.Policy):
        grid = {"favourite": [0, 1, 2]}

        def __init__(self, favourite=0):
            self.prior = np.eye(3)[favourite] + np.random.default_rng().random(3) / 9

        def scores(self, view):
            return np.tile(self.prior, (len(view.plays), 1))

    assert ecimp.Experiment(LADDER, **SIZES).run(Deriving()).by_campaign.mean() == 3


def test_an_override_on_the_object_is_named():
    policy = ecimp.make_policy("fat-gt-ucb")
    policy.good_turing_bonus = lambda spread, plays, x: spread
    played = ecimp.run(LADDER, policy, **SIZES).summary()["played"]
    assert played.tolist() == ["fat-gt-ucb (good_turing_bonus=<lambda>)"]


def test_what_is_typed_stays_while_the_rest_is_tuned():
    policy = ecimp.make_policy("lsvi-gt-ucb", c=1.0)
    policy.delta = 0.2
    assert list(open_grid(policy)) == ["eta", "gamma"]
    tuned = ecimp.Experiment(Overlapping(), **SIZES).policy(policy)
    assert (tuned.c, tuned.delta) == (1.0, 0.2) and not open_grid(tuned)


def test_a_value_that_a_subclass_passes_to_its_parent_is_typed():
    class Bold(LSVIGTUCB):
        def __init__(self, **settings):
            super().__init__(c=0.3, **settings)

    assert ecimp.Experiment(Overlapping(), **SIZES).policy(Bold()).c == 0.3


def test_a_value_that_would_be_ignored_is_refused():
    class Bold(LSVIGTUCB):
        c = 0.3

    with pytest.raises(TypeError, match=r"Bold sets c in its body.*Bold\(c=\.\.\.\)"):
        Bold()
    with pytest.raises(TypeError, match="takes no arguments"):
        InTheBody(favourite=2)


def test_a_name_an_object_and_a_subclass_are_tuned_alike(Experiment):
    class Same(LSVIGTUCB):
        pass

    experiment = Experiment("topical", users=900, runs=3, campaigns=8, rounds=6, jobs=1)
    results = experiment.run({"name": "lsvi-gt-ucb", "object": LSVIGTUCB(), "subclass": Same()})
    assert experiment.tuned["lsvi-gt-ucb"]
    assert (results.choices == results.choices[0]).all()


def test_a_subclass_adds_to_its_parents_grid():
    class Wider(LSVIGTUCB):
        grid = {"delta": [0.01, 0.1], "c": [7]}

    assert open_grid(Wider()) == LSVIGTUCB.grid | Wider.grid


def test_the_papers_five_are_tuned_only_in_its_free_constants():
    for name in ecimp.PAPER_POLICIES:
        assert {"c", "eta", "gamma"} >= open_grid(ecimp.make_policy(name)).keys() != set()


def test_untuned_play_equals_run():
    untuned = ecimp.Experiment(LADDER, **SIZES).run(Loyal(), tune=False)
    assert untuned.summary().equals(ecimp.run(LADDER, Loyal(), **SIZES).summary())


def test_tuning_happens_once_on_its_own_seeds_and_costs_few_runs(tuning_runs):
    experiment = ecimp.Experiment(Overlapping(), **SIZES)
    experiment.run("lsvi-gt-ucb")
    once = list(tuning_runs)
    experiment.run(["lsvi-gt-ucb", "random"])
    assert tuning_runs == once and {seed for seed, _ in once} == {1000, 1001}
    assert sum(runs for _, runs in once) <= 7 * 50


def test_an_edited_grid_or_class_is_tuned_again(monkeypatch, Experiment):
    experiment = Experiment(LADDER, **SIZES)
    assert experiment.policy(Loyal()).favourite == 1
    monkeypatch.setattr(Loyal, "grid", {"favourite": [0, 2]})
    assert experiment.policy(Loyal()).favourite == 2
    monkeypatch.setattr(Loyal, "scores", lambda self, view: favouring(view, 1 - self.favourite / 2))
    assert experiment.policy(Loyal()).favourite == 0


def test_a_large_grid_is_searched_one_setting_at_a_time():
    @dataclass
    class Sum(ecimp.Policy):
        grid = {"a": range(5), "b": range(5)}
        a: int = 0
        b: int = 0

        def scores(self, view):
            return np.zeros(view.plays.shape) - abs(np.arange(9) - self.a - self.b)

    world = Fixed(*(range(k) for k in range(9)))  # influencer k reaches k users
    assert tuning.tune(world, Sum(), campaigns=1, rounds=1) == {"a": 4, "b": 4}


def test_a_default_stays_where_there_is_nothing_to_gain():
    class Lottery(Fixed):
        def spread(self, rng, influencer, context, plays):
            return range(rng.integers(40, size=30)[self.salt])

    moved = 0
    for salt in range(30):
        world = Lottery([99], [99], [99])
        world.salt = salt
        moved += tuning.tune(world, Loyal(), campaigns=1, rounds=1) != {}
    assert moved <= 4  # each of two finalists has a chance of 2.5%


def test_candidates_that_all_tie_are_reported():
    with pytest.warns(UserWarning, match="every candidate in the grid of Loyal earns the same"):
        assert tuning.tune(Fixed([0], [0], [0]), Loyal(), campaigns=1, rounds=1) == {}


@pytest.mark.parametrize(
    ("grid", "message"),
    [({"favorite": [1]}, "no setting 'favorite'"), ({"favourite": 1}, "must list values")],
)
def test_a_bad_grid_is_named(grid, message):
    with pytest.raises(TypeError, match=message):
        tuning.tune(LADDER, type("Mistaken", (Loyal,), {"grid": grid})(), campaigns=1)


@pytest.mark.parametrize("given", [str, lambda path: path, pd.read_csv])
def test_edited_reposts_give_new_totals_and_no_id_is_saved(given, Experiment, tmp_path):
    log = shutil.copytree(log_folder("example"), tmp_path / "log")
    reposts = pd.read_csv(log / "reposts.csv")
    reposts["user_id"] = "secret" + reposts["user_id"].astype(str)
    totals = []
    for step in (1, 10):
        reposts[::step].to_csv(tmp_path / "r.csv", index=False)
        experiment = Experiment(str(log / "posts.csv"), reposts=given(tmp_path / "r.csv"), **SIZES)
        experiment.run("round-robin").save(tmp_path / "results")
        results = ecimp.Results.load(tmp_path / "results")
        assert "secret" not in str(results.settings)
        totals.append(results.by_campaign.sum())
    assert totals[1] < totals[0] / 4


def test_a_copy_of_a_log_has_its_own_name_and_joins_the_original(Experiment, tmp_path):
    copy = shutil.copytree(log_folder("example"), tmp_path / "copy")
    first = Experiment("example", **SIZES).run("random")
    second = Experiment(copy, **SIZES).run("round-robin")
    assert second.settings["world"]["name"] == "copy"
    assert first.join(second).policies == ["random", "round-robin"]


def test_a_graphs_nodes_are_passed_on_as_given(Experiment):
    corners = [(0, 0), (2, 2)]
    experiment = Experiment(networkx.grid_2d_graph(3, 3), influencers=corners, chance=1, **SIZES)
    assert (experiment.run("random").by_campaign == 7).all() and experiment.world.names == corners


def test_numpy_numbers_keep_their_value(Experiment):
    experiment = Experiment("topical", users=np.int64(99), overlap=np.float32(0.9), **SIZES)
    assert experiment.run("random").settings["world"]["overlap"] == pytest.approx(0.9)


class NotebookOutput(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize("stream", [NotebookOutput, io.StringIO])
def test_a_notebook_shows_progress_and_a_log_file_does_not(stream, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)

    def bar(**options):
        return tqdm(**{"disable": False} | options)  # whatever TQDM_DISABLE says

    tqdm = progress.tqdm
    monkeypatch.setattr(progress, "tqdm", bar)
    with contextlib.redirect_stdout(stream()) as out, contextlib.redirect_stderr(io.StringIO()):
        ecimp.Experiment(LADDER, **SIZES).run(Loyal())
    seen = [text in out.getvalue() for text in ("Tuning Loyal", "Playing")]
    assert seen == [stream is NotebookOutput] * 2
