import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import Overlapping, rounds_of

import ecimp
from ecimp import planner_file

NAMES = ["ana", "bo", "cy", "dé"]
LEARNERS = [name for name in ecimp.POLICIES if name != "oracle"]


def play(planner, steps):
    """Some irregular rounds, each seeded by its number. Returns what the planner said."""
    said = []
    for step in steps:
        rng = np.random.default_rng(step)
        if planner.round == 4 or rng.random() < 0.1:
            planner.next_campaign()
        context = rng.random(2)
        said.append([planner.suggest(context), planner.explain(context[::-1]).to_csv()])
        played = rng.permutation(NAMES)[: rng.integers(5)]
        planner.observe({k: rng.integers(90, size=rng.integers(3 + step)) for k in played})
    return said


@pytest.mark.parametrize("policy", LEARNERS)
def test_the_same_draws_give_the_runners_choices(policy, tmp_path):
    world, sizes = Overlapping(), {"L": 2, "campaigns": 6, "rounds": 5, "seed": 3}
    choices = ecimp.run(world, policy, runs=1, **sizes).choices[0, 0]
    planner = ecimp.Planner(NAMES, 2, policy=policy, reward_scale=world.reward_scale, **sizes)
    for t, h, context, played, rows in rounds_of(ecimp.trace(world, policy, **sizes)):
        if t > planner.campaign:
            planner.next_campaign()
        names = planner.suggest(context)
        assert names == [NAMES[k] for k in choices[t, h]]
        spreads = {name: {f"u{user}" for user in played[NAMES.index(name)]} for name in names}
        assert planner.observe(spreads) == round(rows["reward"].sum())


@pytest.mark.parametrize("policy", [*LEARNERS, ecimp.make_policy("lsvi-gt-ucb", c=0, gamma="1")])
def test_loading_equals_never_having_stopped(policy, tmp_path):
    planner = ecimp.Planner(NAMES, 2, L=2, rounds=4, policy=policy, campaigns=2)
    play(planner, range(30))
    planner.save(tmp_path / "plan.json")
    assert play(ecimp.Planner.load(tmp_path / "plan.json"), range(30, 50)) == play(
        planner, range(30, 50)
    )


def test_a_new_process_goes_on_from_a_pending_suggestion(tmp_path, root):
    planner = ecimp.Planner(NAMES, 2, rounds=4)
    play(planner, range(20))
    planner.next_campaign()
    planner.suggest([0.3, 0.1])
    planner.save(tmp_path / "plan.json")
    script = (
        "import ecimp, json, sys, test_planner as t; p = ecimp.Planner.load(sys.argv[1]);"
        "p.observe({'bo': ['1']}); print(json.dumps(t.play(p, range(20, 30))))"
    )
    command = [sys.executable, "-c", script, tmp_path / "plan.json"]
    said = json.loads(subprocess.check_output(command, cwd=root / "tests"))
    planner.observe({"bo": ["1"]})
    assert said == play(planner, range(20, 30))


def test_a_kill_during_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "plan.json"
    ecimp.Planner(NAMES, 2).save(path)
    before = path.read_bytes()
    script = (
        "import ecimp, os, sys; os.fsync = lambda file: os._exit(9);"
        "ecimp.Planner(['x'], 1).save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == before


def test_a_file_of_format_1_opens(root):
    planner = ecimp.Planner.load(root / "tests/stored/planner-1.json")
    assert (planner.campaign, planner.round) == (1, 1)
    assert planner.observe({"bo": ["u1", "u2", "u9"]}) == 2


def test_damaged_and_newer_files(tmp_path):
    path, planner = tmp_path / "plan.json", ecimp.Planner(NAMES, 2)
    planner.observe({"bo": ["u1"]}, [0.5, 1])
    planner.save(path)
    text = path.read_text()
    forged = json.loads(text)
    forged["planner"]["campaigns"][0][0][2] = [[10**8]]
    forged["checksum"] = planner_file._checksum(forged["planner"])
    for damaged in (text[:-9], "", "[]", "{}", text.replace("0.5", "0.6"), json.dumps(forged)):
        path.write_text(damaged)
        with pytest.raises(ValueError, match="plan.json is damaged"):
            ecimp.Planner.load(path)
    path.write_text(text.replace('"format":1', '"format":2'))
    with pytest.raises(ValueError, match="newer format 2"):
        ecimp.Planner.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.observe({"ana": ["new"], "zed": ["u"]}), "one of 'ana', 'bo'"),
        (lambda p: p.observe({"ana": ["new"], "bo": "u17"}), "the users of 'bo' must be a list"),
        (lambda p: p.observe({"ana": [1.5]}), "text or whole numbers, not 1.5"),
        (lambda p: p.observe(["u1"]), "spreads must be a dict"),
        (lambda p: p.observe({"ana": ["new"]}, [1]), "a list of 2 numbers"),
        (lambda p: p.suggest([1, 2, 3]), "a list of 2 numbers"),
        (lambda p: p.suggest("some text"), "a list of 2 numbers"),
        (lambda p: p.suggest([1, np.nan]), "no NaN"),
        (lambda p: p.suggest([1, 2], ["zed"]), "not 'zed'"),
        (lambda p: p.suggest([1, 2], "ana"), "available must be a list"),
    ],
)
def test_a_bad_call_changes_nothing(call, message, tmp_path):
    planner = ecimp.Planner(NAMES, 2)
    planner.suggest([0, 1])
    planner.save(tmp_path / "before")
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        call(planner)
    planner.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


def test_the_horizon_and_the_context_are_required():
    planner = ecimp.Planner(NAMES, 1, rounds=1)
    with pytest.raises(ValueError, match="call suggest first"):
        planner.observe({})
    planner.observe({}, [1])
    for call in (lambda: planner.suggest([1]), lambda: planner.observe({}, [1])):
        with pytest.raises(ValueError, match="call next_campaign"):
            call()
    with pytest.raises(ValueError, match="oracle"):
        ecimp.Planner(NAMES, 1, policy="oracle")


def test_only_the_available_are_suggested():
    planner = ecimp.Planner(NAMES, 1, L=2)
    assert sorted(planner.suggest([1], ["cy", "bo"])) == ["bo", "cy"]
    assert (planner.suggest([1], ["dé"]), planner.suggest([1], [])) == (["dé"], [])
    assert planner.suggest([1]) == list(planner.explain([1]).index[:2])


def test_a_policy_of_your_own_is_passed_again_and_may_fail(tmp_path):
    class Fussy(ecimp.Policy):
        def scores(self, view):
            return view.last_reward

        def observe(self, view, feedback):
            if feedback.sizes.sum() > 2:
                raise RuntimeError("too many")

    planner = ecimp.Planner(NAMES, 1, policy=Fussy())
    with pytest.raises(RuntimeError):
        planner.observe({"ana": ["1", "2", "3"]}, [0])
    assert planner.observe({"cy": ["1", "2"]}, [0]) == 2
    planner.save(tmp_path / "plan.json")
    with pytest.raises(ValueError, match="your own policy 'Fussy'"):
        ecimp.Planner.load(tmp_path / "plan.json")
    assert ecimp.Planner.load(tmp_path / "plan.json", Fussy()).suggest([0]) == ["cy"]


def test_more_users_than_it_first_has_room_for():
    planner = ecimp.Planner(NAMES, 1, reward_scale=10)
    assert [planner.observe({"bo": range(n)}, [0]) for n in (50_000, 90_000)] == [50_000, 40_000]


def test_a_past_log_teaches_it_to_read_text(tmp_path):
    texts, authors = ["面包和汤的食谱", "足球联赛决赛"] * 6, ["cook", "cook", "fan", "fan"] * 3
    posts = pd.DataFrame({"post_id": range(12), "author_id": authors, "text": texts})
    pairs = [(p, f"{p}-{u}") for p in range(12) for u in range(9 if p % 4 in (0, 3) else 1)]
    reposts = pd.DataFrame(pairs, columns=["post_id", "user_id"])
    ecimp.Planner.from_log(posts, reposts, topics=2).save(tmp_path / "plan.json")
    planner = ecimp.Planner.load(tmp_path / "plan.json")
    assert (planner.campaign, planner.round) == (0, 0)
    assert planner.suggest("新的食谱") + planner.suggest("今晚的足球") == ["cook", "fan"]
