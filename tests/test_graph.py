"""Cascades, against hand-worked cases, a literal version and CyNetDiff."""

import itertools
import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from helpers import opening_view
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import ks_2samp

import ecimp
from ecimp.draws import uniform


def rounds(world, chosen, times, context=(1.0,)):
    """Independent rounds, each as a set of users for each chosen influencer, and their keys."""
    view = opening_view(world, [context] * times)
    keys = np.random.default_rng(1).integers(2**64, size=view.plays.shape, dtype=np.uint64)
    users, offsets = world.spreads(view, np.tile(chosen, (times, 1)), keys)
    plays = [set(part.tolist()) for part in np.split(users, offsets[1:-1])]
    assert sum(map(len, plays)) == len(users)
    return [plays[i : i + len(chosen)] for i in range(0, len(plays), len(chosen))], keys[:, 0]


def shares(world, chosen, times=4000, context=(1.0,)):
    """How often a round reaches each user, and each round's size."""
    unions = [set().union(*plays) for plays in rounds(world, chosen, times, context)[0]]
    users = np.fromiter(itertools.chain(*unions), int)
    return np.bincount(users, minlength=world.users) / times, list(map(len, unions))


def weighted(edges, kind=nx.DiGraph):
    graph = kind()
    graph.add_weighted_edges_from(edges)
    return graph


def oracle_scores(world, L, **sizes):
    trace = ecimp.trace(world, "oracle", L, **{"rounds": 1} | sizes)
    return trace["score"].to_numpy().reshape(-1, world.influencers), trace


@pytest.mark.parametrize(("model", "both"), [("ic", 1 - 0.7 * 0.6), ("lt", 0.3 + 0.4)])
def test_two_seeds_share_one_try_at_the_next_edge(model, both):
    graph = weighted([("a", "x", 0.3), ("b", "x", 0.4), ("x", "y", 0.5)])
    world = ecimp.load_world(graph, model=model, chance="weight", influencers=["a", "b"])
    assert list(graph) == ["a", "x", "b", "y"]
    np.testing.assert_allclose(shares(world, [0])[0], [0, 0.3, 0, 0.15], atol=0.025)
    np.testing.assert_allclose(shares(world, [0, 1])[0], [0, both, 0, both / 2], atol=0.025)


@pytest.mark.parametrize(("model", "expected"), [("ic", 0.75), ("lt", 1)])
@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_parallel_edges_each_count_and_loops_do_not(model, expected, kind):
    graph = weighted([(0, 1, 0.5), (0, 1, 0.5), (1, 1, 0.9), (1, 1, None)], kind)
    world = ecimp.load_world(graph, model=model, chance="weight", influencers=1)
    assert shares(world, [0])[0] == pytest.approx([0, expected], abs=0.025)


def test_influencers_pass_a_cascade_on_but_do_not_count():
    path = nx.path_graph(5, nx.DiGraph)
    world = ecimp.load_world(path, chance=1, influencers=[1, 3])
    assert rounds(world, [0, 1], 1)[0] == [[{2, 4}, {4}]]
    assert ecimp.trace(world, "random", L=2, rounds=1)["reward"].tolist() == [1.5, 0.5]
    both_ways = ecimp.load_world(path.to_undirected(), chance=1, influencers=[1, 3])
    assert rounds(both_ways, [1], 1)[0] == [[{0, 2, 4}]]


def test_rewards_are_scaled_by_the_largest_spread():
    graph = nx.disjoint_union(nx.star_graph(5), nx.path_graph(50))
    scales = [ecimp.load_world(graph, chance=p, influencers=1).reward_scale for p in (0, 1)]
    assert scales == [1, 5]


def test_influencers_are_named_or_the_best_connected():
    hub, other = (0, 1), frozenset("ab")
    graph = nx.DiGraph([("sink", "sink"), (7, "sink"), (other, "sink"), (hub, "sink"), (hub, 7)])
    assert ecimp.load_world(graph, influencers=2).names == [hub, 7]
    assert ecimp.load_world(graph, influencers=[other, "sink"]).names == [other, "sink"]
    assert ecimp.load_world(graph, influencers={hub, "sink", 7}).names == ["sink", 7, hub]
    assert ecimp.load_world(nx.path_graph(4), influencers=np.array([2, 0])).names == [2, 0]


def literal_cascade(seeds, live, hops):
    """Hop by hop, each newly active node tries each of its edges once."""
    active = newly = set(seeds)
    for _ in range(hops):
        newly = {v for u, v in live if u in newly} - active
        active = active | newly
    return active


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    pairs=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=25),
    kind=st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]),
    model=st.sampled_from(["ic", "lt"]),
    chosen=st.lists(st.integers(0, 2), min_size=1, unique=True),
)
def test_a_round_is_the_literal_cascade_on_the_same_draws(pairs, kind, model, chosen):
    graph = nx.empty_graph(8, kind)
    graph.add_edges_from([(0, 3), *pairs])
    chance = 0.4 if model == "ic" else None
    world = ecimp.load_world(graph, model=model, chance=chance, influencers=[0, 1, 2])
    arcs = sorted((u, v) for u, v in graph.to_directed().edges() if u != v)
    for plays, key in zip(*rounds(world, chosen, 8), strict=True):
        if model == "ic":
            live = [arc for index, arc in enumerate(arcs) if uniform(key, index) < 0.4]
        else:  # each node listens to one of the edges into it
            into = [[arc for arc in arcs if arc[1] == node] for node in graph]
            live = [own[int(uniform(key, v) * len(own))] for v, own in enumerate(into) if own]
        assert set().union(*plays) == literal_cascade(chosen, live, 8) - {0, 1, 2}
        assert plays == [literal_cascade([k], live, 8) - {0, 1, 2} for k in chosen]


def deep_synthetic(depth, users=200):
    """The world, a context, and its graph with that context's chances on the edges."""
    world = ecimp.load_world("synthetic", users=users, context_size=2, depth=depth)
    context = np.array([-0.9, -0.7])
    chance = expit(context @ world.profiles[:2])
    graph = nx.barabasi_albert_graph(users, 3, seed=0).to_directed()
    nx.set_edge_attributes(graph, {(u, v): chance[v] for u, v in graph.edges}, "activation_prob")
    return world, context, graph


@pytest.mark.parametrize("depth", [2, 3, None])
def test_a_synthetic_round_is_the_literal_cascade_on_the_same_draws(depth):
    world, context, graph = deep_synthetic(depth, 60)
    arcs = sorted(graph.edges(data="activation_prob"))
    for plays, key in zip(*rounds(world, [7, 0, 4], 20, context), strict=True):
        live = [(u, v) for index, (u, v, p) in enumerate(arcs) if uniform(key, index) < p]
        expected = literal_cascade(world.seeds[[7, 0, 4]], live, depth or 60)
        assert set().union(*plays) == expected - set(world.names)


def assert_agrees_with_cynetdiff(world, graph, model, L, hops=None, context=(1.0,), times=3000):
    peer = pytest.importorskip("cynetdiff.utils", reason="CyNetDiff has no wheel for this system")
    theirs, numbers = getattr(peer, f"networkx_to_{model}_model")(graph, rng=0)
    assert all(node == number for node, number in numbers.items())
    theirs.set_seeds(world.names[:L])
    active = np.zeros((times, len(graph)), bool)
    for row in active:
        theirs.reset_model()
        for _ in range(hops or 40):
            theirs.advance_model()
        row[list(theirs.get_activated_nodes())] = True
    active[:, world.names] = False
    ours, sizes = shares(world, range(L), times, context)
    assert np.abs(ours - active.mean(axis=0)).max() < 4.5 * np.sqrt(0.5 / times)
    assert np.mean(sizes) == pytest.approx(active.sum() / times, rel=0.04)
    assert ks_2samp(sizes, active.sum(axis=1), method="asymp").pvalue > 0.001


@pytest.mark.parametrize("L", [2, 5])
@pytest.mark.parametrize("model", ["ic", "lt"])
def test_both_models_agree_with_cynetdiff(model, L):
    graph = nx.barabasi_albert_graph(200, 3, seed=0)
    world = ecimp.load_world(graph, model=model, chance=0.2 if model == "ic" else None)
    graph = graph.to_directed()
    nx.set_edge_attributes(graph, 0.2, "activation_prob")
    assert_agrees_with_cynetdiff(world, graph, model, L)


@pytest.mark.parametrize(("model", "name"), [("ic", "activation_prob"), ("lt", "influence")])
def test_the_edges_own_chances_agree_with_cynetdiff(model, name):
    graph, rng = nx.gnm_random_graph(150, 700, seed=0, directed=True), np.random.default_rng(0)
    for _, v, edge in graph.edges(data=True):
        edge[name] = rng.random() / graph.in_degree(v)
    world = ecimp.load_world(graph, model=model, chance=name)
    assert_agrees_with_cynetdiff(world, graph, model, 5)


@pytest.mark.parametrize("depth", [2, None])
def test_the_deep_synthetic_world_agrees_with_cynetdiff(depth):
    world, context, graph = deep_synthetic(depth)
    assert_agrees_with_cynetdiff(world, graph, "ic", 5, depth, context)


def test_the_oracle_knows_that_spreads_go_together():
    # Once a is played, b adds nothing. Were their spreads independent, it would add 25.
    edges = [("a", "gate", 1), ("b", "gate", 1), ("gate", "crowd", 0.5), ("a", "own", 1)]
    edges += [("crowd", i, 1) for i in range(99)] + [("c", -1 - i, 1) for i in range(10)]
    world = ecimp.load_world(weighted(edges), chance="weight", influencers=["a", "b", "c"])
    [alone], _ = oracle_scores(world, 1)
    assert alone == pytest.approx([52, 51, 10], rel=0.12)
    [together], trace = oracle_scores(world, 2)
    assert together.tolist() == [alone[0], 0, 10]
    assert trace["chosen"].tolist() == [True, False, True]


@pytest.mark.parametrize("model", ["ic", "lt", "synthetic"])
def test_the_oracles_gains_add_up_to_what_its_picks_earn(model):
    if model == "synthetic":
        world = ecimp.load_world("synthetic", users=150, context_size=1, attachment=1, depth=3)
    else:
        world = ecimp.load_world(nx.barabasi_albert_graph(150, 4, seed=0), model=model)
    _, trace = oracle_scores(world, 3, campaigns=200, rounds=2)
    means = trace[trace["chosen"]].groupby("round")[["score", "reward"]].mean()
    np.testing.assert_allclose(means["score"], means["reward"], rtol=0.12)


def test_the_oracle_does_not_see_the_coming_draw():
    edges = [(k, f"gate {k}", 0.5) for k in "ab"]
    edges += [(f"gate {k}", (k, i), 1) for k in "ab" for i in range(9)]
    world = ecimp.load_world(weighted(edges), chance="weight", influencers=["a", "b"])
    earned = ecimp.run(world, "oracle", runs=40, campaigns=40, rounds=1).rewards.mean()
    assert earned == pytest.approx(5, abs=0.4)  # foresight would earn 7.5

    deep = ecimp.load_world("synthetic", users=100, context_size=1, attachment=1, depth=3)
    view = opening_view(deep, [[0.0]] * 2)
    members, starts, *_, trials = deep.prospects(view._replace(noise=view.noise[[0, 0]]))
    np.testing.assert_array_equal(trials[: starts[10]], trials[starts[10] :])  # by the noise alone


@pytest.mark.parametrize("model", ["ic", "lt", "synthetic"])
def test_results_do_not_depend_on_chunks(model):
    if model == "synthetic":
        world = ecimp.load_world("synthetic", users=100, context_size=1, depth=2)
    else:
        world = ecimp.load_world(nx.les_miserables_graph(), model=model)
    sizes = {"L": 3, "runs": 5, "campaigns": 2, "rounds": 4}
    whole = ecimp.run(world, ["oracle", "random"], **sizes)
    parts = ecimp.run(world, ["oracle", "random"], **sizes, chunk_size=2)
    np.testing.assert_array_equal(whole.choices, parts.choices)
    np.testing.assert_array_equal(whole.rewards, parts.rewards)
    assert len({run.tobytes() for run in whole.rewards[0]}) == 5


def test_the_fingerprint_follows_what_matters():
    def mark(graph, **options):
        found = ecimp.load_world(graph, **{"influencers": 2} | options).describe()
        return json.loads(json.dumps(found))["fingerprint"]

    ring = nx.cycle_graph(6)
    reordered = nx.empty_graph(6)
    reordered.add_edges_from(list(ring.edges)[::-1])
    assert mark(ring) == mark(reordered) == mark(ring.to_directed(), chance=np.float64(0.1))
    others = [mark(ring, chance=0.2), mark(ring, model="lt", chance=0.1), mark(nx.path_graph(6))]
    assert len({mark(ring), mark(ring, influencers=[0, 2]), *others}) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "sir"}, "model must be one of 'ic', 'lt'"),
        ({"chance": 1.5}, "chance must be a number of at least 0 and at most 1"),
        ({"chance": float("nan")}, "chance must be a number"),
        ({"chance": "p"}, r"'p' of edge \(0, 1\) must be a number .* not None"),
        ({"chance": "weight"}, r"'weight' of edge \(0, 1\) must be a number .* not 4"),
        ({"model": "lt", "chance": 0.1}, "into node 33 sum to 1.7, .* leave out chance"),
        ({"influencers": 34}, "from 1 to 33, not 34"),
        ({"influencers": "ab"}, "if not a list"),
        ({"influencers": [0, "1"]}, "'1' is not"),
        ({"influencers": [[0, 1]]}, r"\[0, 1\] is not"),
        ({"influencers": [0, 0]}, "none twice"),
        ({"influencers": []}, "some of the nodes"),
        ({"influencers": range(34)}, "not all"),
        ({"p": 0.1}, "no setting 'p'; its settings are: model, chance, influencers"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ecimp.load_world(nx.karate_club_graph(), **options)


@pytest.mark.parametrize("graph", [nx.Graph(), nx.empty_graph(20), nx.Graph([(0, 0)])])
def test_a_graph_needs_an_edge(graph):
    with pytest.raises(ValueError, match="must have an edge"):
        ecimp.load_world(graph)


def test_a_damaged_world_raises_and_does_not_crash():
    world = ecimp.load_world(nx.karate_club_graph(), chance=1)
    world.edges.targets[:] = 10**9
    with pytest.raises(IndexError):
        ecimp.run(world, "random", runs=1)


def test_networkx_is_not_imported_with_the_package():
    script = "import ecimp, sys; sys.exit('networkx' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
