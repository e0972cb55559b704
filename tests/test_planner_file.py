"""Nothing that a planner has saved can be lost."""

import json
import shutil
import subprocess
import sys
import tempfile
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from test_planner import LEARNERS, NAMES, A, B, assert_same, filed

import ecimp
from ecimp import Planner

STORED = Path(__file__).with_name("stored")
ROUNDS = 3
either, messages = st.integers(0, 1), st.sampled_from([A, B])
users = st.frozensets(st.sampled_from("stuvwxyz"), max_size=5)


@dataclass
class Truth:
    """What one planner should hold, kept the obvious way."""

    names: list = field(default_factory=lambda: NAMES[:2])
    campaigns: list = field(default_factory=lambda: [[]])
    earlier: list = field(default_factory=list)
    reports: list = field(default_factory=list)  # every one, undone or not

    def change(self, spreads=None):
        self.earlier.append(deepcopy((self.names, self.campaigns)))
        self.reports += [] if spreads is None else [{k: sorted(us) for k, us in spreads.items()}]

    def planner(self, policy):
        planner = Planner(self.names, 2, rounds=ROUNDS, policy=policy)
        for t, campaign in enumerate(self.campaigns):
            if t:
                planner.next_campaign()
            for message, spreads in campaign:
                planner.observe(spreads, message)
        return planner


def reports(planner):
    calls = planner.history(calls=True)
    return list(calls["spreads"][calls["call"].isin(["observe", "amend", "replace"])])


class TwoPeopleAndTwoFiles(RuleBasedStateMachine):
    @initialize(policy=st.sampled_from(["fresh-reach", "lsvi-gt-ucb"]))
    def begin(self, policy):
        self.policy, self.folder, self.saved = policy, Path(tempfile.mkdtemp()), {}
        self.truths = [Truth(), Truth()]
        self.planners = [truth.planner(policy) for truth in self.truths]
        self.observe(0, A, [frozenset("stuvwxyz")], save=False), self.next_campaign(0)
        self.observe(0, B, [frozenset("st"), frozenset("tu")], save=True), self.load(1, 0)

    @rule(who=either, message=messages)
    def suggest(self, who, message):
        if self.planners[who].round < ROUNDS:
            self.planners[who].suggest(message)

    @rule(who=either, message=messages, spreads=st.lists(users, max_size=3), save=st.booleans())
    def observe(self, who, message, spreads, save):
        truth = self.truths[who]
        if len(truth.campaigns[-1]) == ROUNDS:
            self.next_campaign(who)
        spreads = dict(zip(truth.names[::-1], spreads, strict=False))
        self.planners[who].observe(spreads, message)
        truth.change(spreads)
        truth.campaigns[-1].append((message, spreads))
        if save:
            self.save(who, 0)

    @rule(who=either, pick=st.integers(0, 20), late=users, replace=st.booleans())
    def amend(self, who, pick, late, replace):
        truth = self.truths[who]
        if places := [
            (t, h) for t, rounds in enumerate(truth.campaigns) for h in range(len(rounds))
        ]:
            t, h = places[-1 - pick % len(places)]
            spreads = truth.campaigns[t][h][1]
            more = {truth.names[0]: late} if replace else dict.fromkeys(list(spreads)[:1], late)
            self.planners[who].amend(h, more, t, replace)
            truth.change(more)
            if replace:
                spreads.clear()
            spreads |= {name: spreads.get(name, late) | late for name in more}

    @rule(who=either)
    def next_campaign(self, who):
        self.planners[who].next_campaign()
        self.truths[who].change()
        self.truths[who].campaigns.append([])

    @rule(who=either, name=st.sampled_from(NAMES[2:]))
    def add_influencer(self, who, name):
        if name not in self.truths[who].names:
            self.planners[who].add_influencer(name)
            self.truths[who].change()
            self.truths[who].names.append(name)

    @rule(who=either)
    def undo(self, who):
        if (truth := self.truths[who]).earlier:
            self.planners[who].undo()
            truth.names, truth.campaigns = truth.earlier.pop()

    @rule(who=either)
    def start_an_unrelated_planner(self, who):
        self.truths[who] = Truth()
        self.planners[who] = self.truths[who].planner(self.policy)

    @rule(who=either, file=either)
    def save(self, who, file):
        path, planner = self.folder / str(file), self.planners[who]
        before = path.exists() and path.read_bytes()
        calls = Planner.load(path).history(calls=True).to_numpy().tolist() if before else []
        if planner.history(calls=True).to_numpy().tolist()[: len(calls)] != calls:
            with pytest.raises(FileExistsError, match="nothing was saved"):
                planner.save(path)
            assert path.read_bytes() == before
        else:
            planner.save(path)
            kept = self.saved.get(file, Truth()).reports
            assert reports(Planner.load(path))[: len(kept)] == kept
            self.saved[file] = deepcopy(self.truths[who])

    @rule(who=either, file=either)
    def load(self, who, file):
        if file in self.saved:
            self.planners[who] = Planner.load(self.folder / str(file))
            self.truths[who] = deepcopy(self.saved[file])

    @rule(who=either)
    def equals_a_planner_told_the_truth(self, who):
        planner, truth = deepcopy(self.planners[who]), self.truths[who]
        told = truth.planner(self.policy)
        assert reports(planner) == truth.reports
        if told.round == ROUNDS:
            told.next_campaign(), planner.next_campaign()
        assert_same(planner, told)

    def teardown(self):
        if hasattr(self, "folder"):
            self.load(1, 0)
            for who in (0, 1):
                self.equals_a_planner_told_the_truth(who)
            shutil.rmtree(self.folder)


TestTwoPeople = TwoPeopleAndTwoFiles.TestCase
TestTwoPeople.settings = settings(max_examples=25, stateful_step_count=40)


@pytest.fixture
def path(tmp_path):
    """A saved planner with one round."""
    planner = Planner(NAMES, 2, rounds=99, policy="round-robin")
    planner.observe({"bo": ["u1"]}, [0.5, 1])
    planner.save(tmp_path / "plan[1].json")
    return tmp_path / "plan[1].json"


def test_the_second_of_two_copies_is_told_what_to_do(path):
    first, second = Planner.load(path), Planner.load(path)
    first.observe({"ana": ["x"]}, A), second.observe({"ana": ["y"]}, A)
    first.save(path)
    with pytest.raises(FileExistsError, match="load that file and repeat your latest calls"):
        second.save(path)
    assert filed(Planner.load(path)) == filed(first)


def test_only_an_empty_file_gives_way_to_another_planner(path):
    planner = Planner(["zed"], 1)
    for content in (path.read_text(), path.read_text()[:-9], "id,text\n", '{"format": 4}'):
        path.write_text(content)
        with pytest.raises(FileExistsError):
            planner.save(path)
        assert path.read_text() == content
    path.write_text("")
    planner.save(path)
    assert Planner.load(path).influencers == ["zed"]


WRITER = """
import ecimp, os, sys, time
os.fsync = lambda file: time.sleep(0.02)  # a slow disk, so that the saves overlap
ecimp.Planner.load(sys.argv[1]), print(flush=True), input()
done = 0
while done < 8:
    planner = ecimp.Planner.load(sys.argv[1])
    planner.observe({sys.argv[2]: [done]}, [0, 1])
    try:
        planner.save(sys.argv[1])
        done += 1
    except FileExistsError:
        pass
"""


def test_two_processes_at_once_lose_nothing(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    commands = [[sys.executable, "-c", WRITER, path, name] for name in ("ana", "cy")]
    with (
        subprocess.Popen(commands[0], **pipes) as one,
        subprocess.Popen(commands[1], **pipes) as two,
    ):
        one.stdout.readline(), two.stdout.readline()
        for process in (one, two):
            process.stdin.write(b"\n"), process.stdin.flush()
    plays = Planner.load(path).explain(A)["plays"].to_dict()
    assert plays == {"ana": 8, "bo": 1, "cy": 8, "dé": 0}


def test_a_killed_save_leaves_the_old_file_and_the_next_clears_its_draft(path):
    before = path.read_bytes()
    script = (
        "import ecimp, os, sys; os.fsync = lambda file: os._exit(9);"
        "p = ecimp.Planner.load(sys.argv[1]); p.next_campaign(); p.save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == before and len(list(path.parent.glob(".*.tmp"))) == 1
    Planner.load(path).save(path)
    assert [file for file in path.parent.iterdir() if file.stat().st_size] == [path]


def test_damaged_and_newer_files(path):
    text = path.read_text()
    path.write_text(json.dumps(json.loads(text), indent=2), encoding="utf-8-sig", newline="\r\n")
    assert Planner.load(path).round == 1
    for damaged in (text[:-9], "", "[]", "{}", text.replace("0.5", "0.6")):
        path.write_text(damaged)
        with pytest.raises(ValueError, match="json is damaged"):
            Planner.load(path)
    path.write_text(text.replace('"format": 3', '"format": 4'))
    with pytest.raises(ValueError, match="newer format 4"):
        Planner.load(path)


class Own(ecimp.Policy):
    def scores(self, view):
        return view.last_reward


@pytest.mark.parametrize("policy", [*LEARNERS, ecimp.make_policy("lsvi-gt-ucb", c=0, gamma="1")])
def test_loading_equals_never_having_stopped(policy, tmp_path):
    planner = Planner.load(STORED / "planners-1/random.json", policy)
    planner.observe({"ana": ["\ud800", "ü"]}), planner.save(tmp_path / "plan.json")
    assert_same(Planner.load(tmp_path / "plan.json"), planner)


def test_a_policy_of_your_own_is_passed_again(path):
    Planner.load(path, Own()).save(path)
    for file in (path, STORED / "planners-1/own.json"):
        with pytest.raises(ValueError, match="your own policy 'Own'"):
            Planner.load(file)
    assert Planner.load(path, Own()).suggest(A) == ["bo"]


RELEASED = json.loads((STORED / "planners-1/said.json").read_text())  # by version 0.1.0


@pytest.mark.parametrize("name", RELEASED["scores"])
def test_format_1_opens_whole_and_goes_on(name, tmp_path):
    path = shutil.copy(STORED / f"planners-1/{name}.json", tmp_path)
    old = json.loads(Path(path).read_text())["planner"]
    if name == "fresh-reach":  # which has been rewritten, so its advice differs
        with pytest.warns(UserWarning, match="no longer has exploration, patience, use_context"):
            planner = Planner.load(path)
    else:
        planner = Planner.load(path, Own() if name == "own" else None)
        scores = planner.explain("soup tonight")["score"].to_dict()
        assert scores == pytest.approx(RELEASED["scores"][name], abs=1e-8)
    assert reports(planner) == [
        {
            old["settings"]["influencers"][k]: sorted(old["users"][user] for user in audience)
            for k, audience in zip(played, audiences, strict=True)
        }
        for campaign in old["campaigns"]
        for _, played, audiences in campaign
    ]
    assert list(planner.history()["new"]) == RELEASED["new"]
    assert (planner.campaign, planner.round, planner.waiting) == (1, 3, [tuple(old["pending"])])
    planner.observe({"bo": ["u1"]}, "soup tonight"), planner.save(path)
    assert json.loads(Path(path).read_text())["format"] == 3 and not planner.waiting
    assert_same(Planner.load(path, Own() if name == "own" else None), planner)


def test_format_1_at_its_plainest_and_with_untidy_ids():
    planner = Planner.load(STORED / "planner-1.json")
    assert (planner.campaign, planner.round) == (1, 1)
    assert planner.observe({"bo": ["u1", "u2", "u9"]}) == 2
    planner = Planner.load(STORED / "planner-1-untidy.json")
    spreads = {" ana": ["7", "u1"], "[deleted]": ["1.2E+17", "[deleted]"]}
    assert filed(planner) == [[(1.0,), spreads]]
    assert planner.observe({" ana": [" u1"], "ana": [7, 8], "[deleted]": []}, [1]) == 1


def test_format_2_opens():
    planner = Planner.load(STORED / "planner-2.json")
    assert (planner.influencers[-1], planner.waiting) == ("dee", ["cup final"])
    assert filed(planner) == [["garlic soup", {"ana": ["u1", "u2"]}], ["bread", {"dee": ["u3"]}]]
    assert planner.undo() == "replace, in round 0 of campaign 1"


SAID_AT_FORMAT_2 = json.loads((STORED / "planners-2/said.json").read_text())


@pytest.mark.parametrize("name", SAID_AT_FORMAT_2)
def test_format_2_keeps_its_scaled_rewards_and_its_cap(name, tmp_path):
    path = Path(shutil.copy(STORED / f"planners-2/{name}.json", tmp_path))
    assert json.loads(path.read_text())["format"] == 2
    planner = Planner.load(path)
    scores = planner.explain(A)["score"].to_dict()
    assert scores == pytest.approx(SAID_AT_FORMAT_2[name], abs=1e-8)

    planner.save(path)
    assert json.loads(path.read_text())["format"] == 3
    assert_same(Planner.load(path), planner)


@pytest.mark.parametrize("name", ["lsvi-gt-ucb", "lsvi-ucb", "lsvi-ucb-separate"])
def test_format_3_keeps_the_present_defaults(name, tmp_path):
    path = tmp_path / "plan.json"
    planner = Planner.load(STORED / "planners-2/defaults.json", policy=name)
    planner.save(path)
    loaded = Planner.load(path)
    assert_same(loaded, planner)
    loaded.save(path)
    assert json.loads(path.read_text())["planner"]["policy"] == [name, {}]
