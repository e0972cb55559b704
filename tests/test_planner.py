"""The planner's calls. Its file is in test_planner_file.py."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import Overlapping, rounds_of

import ecimp

NAMES = ["ana", "bo", "cy", "dé"]
LEARNERS = [name for name in ecimp.POLICIES if name != "oracle"]
A, B = (1.0, 0.0), (0.0, 1.0)


def assert_same(planner, other, context=(0.3, 0.8)):
    """Both have the same history, and give the same advice for the same reasons."""
    assert (planner.campaign, planner.round) == (other.campaign, other.round)
    pd.testing.assert_frame_equal(planner.history(), other.history())
    pd.testing.assert_frame_equal(planner.explain(context), other.explain(context), rtol=1e-9)


def filed(planner):
    return planner.history()[["message", "spreads"]].to_numpy().tolist()


def text_log():
    texts, authors = ["面包和汤的食谱", "足球联赛决赛"] * 6, ["cook", "cook", "fan", "fan"] * 3
    posts = pd.DataFrame({"post_id": range(12), "author_id": authors, "text": texts})
    pairs = [(p, f" {p}-{u}") for p in range(12) for u in range(9 if p % 4 in (0, 3) else 1)]
    return posts, pd.DataFrame(pairs, columns=["post_id", "user_id"])


class Recorder(ecimp.Policy):
    """Writes down all that it is told, in a list that its copies share."""

    def __init__(self):
        self.told = []

    def __deepcopy__(self, memo):
        return self

    def start(self, setup):
        self.told[:] = [(setup.campaigns, setup.rounds, setup.reward_scale, setup.context_scale)]

    def scores(self, view):
        self.told.append((view.campaign, view.round, view.context.tolist(), view.hapaxes.tolist()))
        return view.noise

    def observe(self, view, feedback):
        self.told.append([part.tolist() for part in feedback[:3]])

    def end_campaign(self, view):
        self.told.append("end")


@pytest.mark.parametrize("policy", LEARNERS)
def test_the_same_draws_give_the_runners_choices(policy):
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


@pytest.mark.parametrize("policy", LEARNERS)
def test_corrections_equal_the_truth_told_at_once(policy):
    rng = np.random.default_rng(0)
    truth = ecimp.Planner(NAMES, 2, L=2, rounds=5, policy=policy)
    untidy, late = ecimp.Planner(NAMES[:3], 2, L=2, rounds=5, policy=policy), []
    for step in range(23):
        if truth.round == 5:
            truth.next_campaign(), untidy.next_campaign()
        if step == 9:
            untidy.add_influencer(NAMES[3])
        context, played = rng.random(2), rng.permutation(untidy.influencers)[: rng.integers(4)]
        spreads = {name: rng.integers(60, size=rng.integers(20)) for name in played}
        truth.observe(spreads, context)
        untidy.observe({"bo": range(100, 100 + 10 * step)}, context[::-1])
        assert untidy.undo() == f"observe, in round {step % 5} of campaign {step // 5}"
        untidy.observe({k: ["typo"] for k in NAMES[:2]}, context)
        untidy.amend(step % 5, {k: users[::2] for k, users in spreads.items()}, replace=True)
        late.append((step % 5, {k: users[1::2] for k, users in spreads.items()}, step // 5))
    for i in rng.permutation(len(late)):
        untidy.amend(*late[i])
    assert_same(untidy, truth)


def test_four_batches_are_one_report():
    whole, batched = ecimp.Planner(NAMES, 2), ecimp.Planner(NAMES, 2)
    assert whole.observe({"ana": range(400)}, A) == 400
    assert batched.observe({"ana": range(100)}, A) == 100
    assert [batched.amend(0, {"ana": range(n)}) for n in (200, 300, 400, 400)] == [100, 100, 100, 0]
    assert_same(batched, whole)


def test_a_late_response_moves_the_credit_to_the_earlier_round():
    planner = ecimp.Planner(NAMES, 2)
    planner.observe({"ana": ["x"]}, A), planner.observe({"bo": ["y", "z"]}, B)
    assert planner.amend(0, {"ana": ["y", "w"]}) == 1
    assert planner.history().to_dict("list") == {
        "campaign": [0, 0],
        "round": [0, 1],
        "message": [A, B],
        "spreads": [{"ana": ["w", "x", "y"]}, {"bo": ["y", "z"]}],
        "new": [3, 1],
    }


def test_undo_goes_back_call_by_call_and_hides_nothing():
    planner = ecimp.Planner(NAMES, 2)
    planner.observe({"ana": ["x"]}, A), planner.amend(0, {"ana": ["y"]})
    planner.add_influencer("eve"), planner.next_campaign()
    calls = [planner.undo().split(",")[0] for _ in range(4)]
    assert calls == ["next_campaign", "add_influencer", "amend", "observe"]
    assert_same(planner, ecimp.Planner(NAMES, 2))
    assert list(planner.history(calls=True)["spreads"][:2]) == [{"ana": ["x"]}, {"ana": ["y"]}]
    with pytest.raises(ValueError, match="nothing to undo"):
        planner.undo()


@pytest.mark.parametrize(
    ("calls", "meant"),
    [
        ("suggest A", A),
        ("suggest A, suggest A, explain B", A),
        ("suggest A, observe A, suggest B", B),
        ("suggest A, suggest B, withdraw B", A),
        ("suggest A, observe A, undo", A),
        ("suggest A, observe A, suggest B, amend, undo", B),
        ("suggest A, suggest B", None),
        ("suggest A, suggest B, suggest A", None),
        ("suggest A, suggest B, observe B", None),  # this may be more of B's, and A a what-if
        ("suggest A, observe B", None),
        ("suggest A, next_campaign", None),
        ("suggest A, next_campaign, suggest B", None),
        ("suggest A, observe A, suggest B, undo", None),
        ("observe A, suggest B, undo", None),
    ],
)
def test_an_outcome_is_filed_under_its_message_or_it_asks_which(calls, meant, tmp_path):
    planner = ecimp.Planner(NAMES, 2)
    for call, *message in map(str.split, calls.split(",")):
        first = {"observe": [{}], "amend": [0, {}]}.get(call, [])
        getattr(planner, call)(*first, *({"A": A, "B": B}[m] for m in message))
        planner.save(tmp_path / "plan.json")
        planner = ecimp.Planner.load(tmp_path / "plan.json")
    if meant is None:
        with pytest.raises(ValueError, match="which message"):
            planner.observe({"bo": ["u"]})
    planner.observe({"bo": ["u"]}, None if meant else A)
    assert filed(planner)[-1] == [meant or A, {"bo": ["u"]}]
    assert (meant or A) not in planner.waiting


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.observe({"ana": ["new"], "zed": ["u"]}), "one of 'ana', 'bo'"),
        (lambda p: p.observe({"ana": ["new"], "bo": "u17"}), "the users of 'bo' must be a list"),
        (lambda p: p.observe({"ana": ["new"], " ana": []}), "an influencer twice"),
        (lambda p: p.observe({"ana": [1.5]}), "text or whole numbers, not 1.5"),
        (lambda p: p.observe({"ana": [1.7e18]}), "rounded"),
        (lambda p: p.observe({"ana": pd.DataFrame({"a": [1], "b": [2]})}), "not a table"),
        (lambda p: p.observe({"ana": "u" * 3_000_000}), "must be a list of ids"),
        (lambda p: p.observe(["u1"] * 9999), "spreads must be a dict"),
        (lambda p: p.observe({"ana": ["new"]}, [1]), "a list of 2 numbers"),
        (lambda p: p.suggest(np.ones((1, 384))), "has the shape (1, 384)"),
        (lambda p: p.suggest("text " * 600_000), "only a planner from a log with text"),
        (lambda p: p.suggest(None), "a list of 2 numbers"),
        (lambda p: p.suggest([1, np.nan]), "no NaN"),
        (lambda p: p.suggest([1, 2], ["zed"]), "not 'zed'; for a newcomer, call add_influencer"),
        (lambda p: p.suggest([1, 2], "ana"), "available must be a list"),
        (lambda p: p.amend(1, {"bo": ["new"]}), "campaign 0 has no round 1"),
        (lambda p: p.amend(0, {"bo": ["new"]}, campaign=1), "campaign 1 has no round 0"),
        (lambda p: p.amend(-1, {"bo": ["new"]}), "round must be a whole number"),
        (lambda p: p.amend(0, {"bo": ["new"], "cy": []}), "'cy' did not post in round 0"),
        (lambda p: p.add_influencer(" ana"), "none twice"),
        (lambda p: p.add_influencer(" "), "cannot be blank"),
        (lambda p: p.withdraw(A), "not among those in planner.waiting"),
    ],
)
def test_a_bad_call_gets_a_short_reason_and_changes_nothing(call, message, tmp_path):
    planner = ecimp.Planner(NAMES, 2)
    planner.observe({"bo": ["u1"]}, A), planner.suggest(B)
    planner.save(tmp_path / "before")
    with pytest.raises((TypeError, ValueError), match=re.escape(message)) as error:
        call(planner)
    planner.save(tmp_path / "after")
    assert len(str(error.value)) < 200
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
    assert planner.waiting == [(1.0,)]


def test_editing_the_list_of_influencers_does_nothing(tmp_path):
    planner = ecimp.Planner(["bo", "ana"], 2)
    planner.observe({"bo": ["u1"]}, A)
    planner.influencers.append("cy"), planner.influencers.sort()
    planner.save(tmp_path / "plan.json")
    assert ecimp.Planner.load(tmp_path / "plan.json").influencers == ["bo", "ana"]
    assert planner.explain(A)["plays"].to_dict() == {"bo": 1, "ana": 0}


def test_ids_follow_the_rule_for_logs():
    planner = ecimp.Planner([" ana", 7], 2)
    assert planner.observe({"ana": [" u1", "u1", 5, "e\u0301"]}, A) == 3
    assert planner.observe({7.0: pd.DataFrame({"user_id": ["u1 ", "5.0", "é", "u2"]})}, A) == 1
    with pytest.warns(UserWarning, match="left out 2 of the responses"):
        assert planner.observe({"7": pd.Series([5, None, 6, None])}, A) == 1


def test_a_policy_of_your_own_may_fail_halfway():
    class Fussy(ecimp.Policy):
        seen = 0

        def scores(self, view):
            return view.last_reward + self.seen

        def observe(self, view, feedback):
            self.seen += 1
            if feedback.sizes.sum() > 2:
                raise KeyboardInterrupt

    planner = ecimp.Planner(NAMES, 2, policy=Fussy(), reward_scale=9)
    planner.observe({"cy": ["1", "2"]}, A), planner.suggest(B)
    for call in (
        lambda: planner.observe({"ana": [1, 2, 3]}),
        lambda: planner.amend(0, {"cy": [3]}),
    ):
        with pytest.raises(KeyboardInterrupt):
            call()
    assert planner.explain(A)["score"].to_dict() == {"cy": 3, "ana": 1, "bo": 1, "dé": 1}
    assert (filed(planner), planner.waiting) == ([[A, {"cy": ["1", "2"]}]], [B])


def test_an_edit_replays_one_campaign_and_a_round_replays_nothing(monkeypatch):
    planner, told = ecimp.Planner(NAMES, 2, policy="random", reward_scale=9), []
    for _ in range(3):
        planner.next_campaign(), planner.observe({"bo": [1]}, A)
    monkeypatch.setattr(ecimp.Policy, "observe", lambda _, view, __: told.append(view[:2]))
    planner.observe({}, B), planner.amend(0, {"bo": [2]}), planner.undo()
    assert told == [(3, 1), (3, 0), (3, 1), (3, 0), (3, 1)]


def test_more_users_than_it_first_has_room_for():
    planner = ecimp.Planner(NAMES, 1, reward_scale=10)
    assert [planner.observe({"bo": range(n)}, [0]) for n in (50_000, 90_000)] == [50_000, 40_000]


def test_a_past_log_teaches_it_to_read_text(tmp_path):
    ecimp.Planner.from_log(*text_log(), topics=2).save(tmp_path / "plan.json")
    planner = ecimp.Planner.load(tmp_path / "plan.json")
    assert (planner.campaign, planner.round, len(planner.history())) == (0, 0, 0)
    assert planner.suggest("新的食谱") + planner.suggest("今晚的足球") == ["cook", "fan"]
    planner.observe({"cook": [" 0-0"]}, " 新的食谱 ")
    assert planner.waiting == ["今晚的足球"]
    assert filed(planner) == [["新的食谱", {"cook": ["0-0"]}]]
    assert planner.history(calls=True)["spreads"].astype(str).str.contains("'0-0'").sum() == 2
    planner.undo()
    with pytest.raises(ValueError, match="nothing to undo"):
        planner.undo()
    with pytest.warns(UserWarning, match="no word of 'zebra' is known") as remarks:
        planner.suggest("zebra")
    assert remarks[0].filename == __file__


def test_a_log_teaches_as_the_history_of_a_replay_does():
    rng = np.random.default_rng(0)
    posts = pd.DataFrame({"post_id": range(100, 160), "author_id": NAMES[:3] * 20})
    posts = posts.assign(time=range(60), topic_0=rng.random(60), topic_1=rng.random(60))
    posts.loc[0, ["topic_0", "topic_1"]] = 1  # the longest context is in both halves' logs
    reposts = pd.DataFrame(
        {"post_id": rng.integers(100, 160, 400), "user_id": rng.integers(50, size=400)}
    ).drop_duplicates()
    world = ecimp.load_world(ecimp.read_log(posts, reposts), influencers=NAMES[:3])
    replayed, planned, sizes = Recorder(), Recorder(), {"campaigns": 1, "rounds": 7}
    ecimp.run(world, replayed, runs=1, **sizes)
    earlier = posts[:30], reposts[reposts["post_id"] < 130]
    ecimp.Planner.from_log(*earlier, NAMES[:3], policy=planned, **sizes)
    assert len(planned.told) == 1 + 2 * 30 + 5
    assert planned.told == replayed.told[: len(planned.told)]


def test_an_export_in_one_table(tmp_path):
    rows = "id;of;author_id;text\n1;;zoé;crème brûlée\n2;1;u1;\n3;2;u2;\n4;;bo;cup final\n5;4;u1;\n"
    (tmp_path / "export.csv").write_text(rows, encoding="cp1252")
    columns = {"post_id": "id", "parent_id": "of"}
    planner = ecimp.Planner.from_log(tmp_path / "export.csv", columns=columns, encoding="cp1252")
    posts = planner.history(calls=True).query("call == 'observe'")["spreads"]
    assert sorted(posts, key=str) == [{"bo": ["u1"]}, {"zoé": ["u1", "u2"]}]


def test_every_author_is_kept_up_to_the_limit():
    posts = pd.DataFrame({"post_id": range(2001), "author_id": range(2001), "topic_0": 1.0})
    reposts = pd.DataFrame({"post_id": [*range(1000), 617, 617], "user_id": range(1002)})
    planner = ecimp.Planner.from_log(posts[:1000], reposts, policy="mean-reach")
    assert (len(planner.influencers), planner.suggest([1])) == (1000, ["617"])
    with pytest.raises(ValueError, match="influencers=.* is 2,001, .* limit of 2,000"):
        ecimp.Planner.from_log(posts, reposts)
    assert len(ecimp.Planner.from_log(posts, reposts, influencers=3).influencers) == 3
    with pytest.raises(ValueError, match="influencers × rounds is 4,000,000,000"):
        ecimp.Planner(NAMES, 1, rounds=10**9)
