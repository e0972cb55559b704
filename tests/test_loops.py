"""Each compiled loop against a plain twin, which says in NumPy or sets what it works out.

The ledger's twin is in test_campaign.py, and that of `Fans` in test_fresh_reach.py.
"""

from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecimp
from ecimp import agent, campaign, draws, estimators
from ecimp.arrays import TIE, offsets_of
from ecimp.kalman import Filters
from ecimp.policies import oracle
from ecimp.ridge import KeptStates, Ridges
from ecimp.worlds import audiences, cascades, matching
from ecimp.worlds.base import Prospects
from ecimp.worlds.chances import chances

generators = st.integers(0, 10**6).map(np.random.default_rng)


def some_chosen(rng, runs, K):
    L = rng.integers(1, K + 1)
    return np.array([rng.permutation(K)[:L] for _ in range(runs)])


def some_keys(rng, shape):
    return rng.integers(2**64, size=shape, dtype=np.uint64)


def some_lists(rng, count, users):
    return [np.flatnonzero(rng.random(users) < rng.random()) for _ in range(count)]


def parts(values, offsets):
    return [part.tolist() for part in np.split(values, offsets[1:-1])]


# Draws


def plain_mix(key, index):
    z = key + (np.asarray(index, np.uint64) + 1) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)


def plain_uniform(key, indices):
    return (plain_mix(key, indices) >> 40).astype(np.float32) / 2**24


def plain_keys(stream, seed, runs, campaign, rounds, K):
    key = np.zeros(1, np.uint64)
    for index in ([seed], [stream], runs, [campaign]):
        key = plain_mix(key, index)
    by_round = plain_mix(key, np.arange(rounds)[:, None])
    return plain_mix(by_round[..., None], np.arange(K))


@given(st.integers(0, draws.LARGEST_SEED), st.integers(0, 1), st.integers(0, 99))
def test_keys(seed, stream, t):
    runs = np.array([0, 7])
    keys = draws.keys(stream, seed, runs, t, 3, 4)
    np.testing.assert_array_equal(keys, plain_keys(stream, seed, runs, t, 3, 4))
    key = keys[0, 0, 0]
    assert [draws.uniform(key, j) for j in range(5)] == plain_uniform(key, range(5)).tolist()


def test_the_hash_is_splitmix64():
    assert draws.mix(np.uint64(0), 0) == 0xE220A8397B1DCDAF


# Choosing


def plain_distinct(chosen, influencers):
    exist = ((chosen >= 0) & (chosen < influencers)).all()
    return exist and np.diff(np.sort(chosen)).all()


@given(generators)
def test_distinct(rng):
    for chosen in rng.integers(-1, 9, (10, 2, rng.integers(4))):
        assert campaign._distinct(chosen, 8) == plain_distinct(chosen, 8)


def plain_take_best(scores, noise, free, count):
    count = min(count, free.sum(axis=1).min())
    chosen = np.empty((len(scores), count), np.int64)
    for slot in range(count):
        top = np.where(free, scores, -np.inf).max(axis=1, keepdims=True)
        floor = top * np.where(top > 0, 1 - TIE, 1 + TIE)
        tied = free & (scores >= floor)
        chosen[:, slot] = np.where(tied, noise, -1).argmax(axis=1)
        free[np.arange(len(scores)), chosen[:, slot]] = False
    return chosen


@given(generators, st.integers(1, 6))
def test_take_best(rng, count):
    values = [-np.inf, -1 - 1e-12, -1, 0, 1, 1 + 1e-12, 1 + 1e-6, np.inf]
    scores = rng.choice(values, (3, 6))
    noise = rng.random((3, 6))
    free = rng.random((3, 6)) < 0.8
    expected = plain_take_best(scores, noise, free.copy(), count)
    np.testing.assert_array_equal(agent._take_best(scores, noise, free, count), expected)


@pytest.mark.parametrize("joint", [False, True])
def test_nobody_is_chosen_when_nobody_is_available(joint):
    policy = ecimp.make_policy("random")
    policy.joint = joint
    player = agent.Agent(policy, ecimp.Setup(2, 3, 5, 1, 2, 1, 1))
    view = player.view(np.ones((2, 1)), available=np.zeros((2, 3), bool))
    assert player.choose(view).shape == (2, 0)


# The Kalman filter


def plain_fade(filters, k, now):
    runs = np.arange(len(filters.prior))
    kept = filters.keep ** (now - filters.campaign[runs, k])[:, None]
    filters.theta[runs, k] *= kept
    filters.P[runs, k] *= kept[:, :, None] * kept[:, None]
    filters.P[runs, k] += (filters.prior * (1 - kept**2))[:, None] * np.eye(kept.shape[1])
    filters.campaign[runs, k] = now


def plain_learn(filters, who, when, x, y, noise):
    runs = np.arange(len(who))
    surprise = np.zeros(len(who))
    for play, k in enumerate(who.T):
        plain_fade(filters, k, when[:, play])
        Px = np.einsum("rij,rj->ri", filters.P[runs, k], x[:, play])
        error = y[:, play] - np.vecdot(filters.theta[runs, k], x[:, play])
        variance = noise[runs, k] + np.vecdot(Px, x[:, play])
        gain = Px / variance[:, None]
        filters.theta[runs, k] += gain * error[:, None]
        filters.P[runs, k] -= gain[:, :, None] * Px[:, None]
        filters.squares[runs, k] += error**2 * noise[runs, k] / variance
        surprise += (error**2 / variance + np.log(variance)) / 2
    return surprise


@given(generators)
def test_kalman(rng):
    filters = Filters(3, prior=rng.uniform(0.1, 2, (2, 4)), keep=rng.choice([0.5, 1], (2, 4)))
    twin = deepcopy(filters)
    plays = {
        "who": rng.integers(3, size=(2, 6)),
        "when": np.sort(rng.integers(4, size=(2, 6))),
        "x": rng.normal(size=(2, 6, 4)),
        "y": rng.normal(size=(2, 6)),
        "noise": rng.uniform(0.1, 1, (2, 3)),
    }
    np.testing.assert_allclose(filters.learn(**plays), plain_learn(twin, **plays))
    filters.advance(5)
    for k in range(3):
        plain_fade(twin, k, 5)
    for name, array in vars(filters).items():
        np.testing.assert_allclose(array, getattr(twin, name), atol=1e-12)


# Audiences


def plain_chances(profiles, context, shift, damping):
    logits = np.append(context, 1).astype(np.float32) @ profiles + np.float32(shift)
    return np.float32(damping) / (1 + np.exp(-logits))


def plain_audience_chances(terms, run, k):
    own = terms.profiles[:, terms.starts[k] : terms.starts[k + 1]]
    return plain_chances(own, terms.contexts[run], terms.shifts[run, k], terms.damping[run, k])


def plain_all_chances(terms):
    runs, K = terms.shifts.shape
    each = [plain_audience_chances(terms, run, k) for run, k in np.ndindex(runs, K)]
    return np.concatenate(each).reshape(runs, -1)


def plain_sample(members, terms, chosen, keys):
    spreads = []
    for (run, _), k in np.ndenumerate(chosen):
        audience = members[terms.starts[k] : terms.starts[k + 1]]
        rolls = plain_uniform(keys[run, k], np.arange(len(audience)))
        spreads.append(audience[rolls < plain_audience_chances(terms, run, k)])
    return spreads


@given(generators)
def test_chances(rng):
    profiles = rng.normal(0, 3, (4, 50)).astype(np.float32)
    context = rng.normal(size=3)
    out = np.empty(37, np.float32)
    chances(profiles, 5, context, 0.3, 0.7, out)
    np.testing.assert_allclose(out, plain_chances(profiles[:, 5:42], context, 0.3, 0.7), rtol=2e-4)


@given(generators)
def test_audiences(rng):
    lists = some_lists(rng, 3, users=20)
    members = np.concatenate(lists).astype(np.int32)
    terms = audiences.Terms(
        profiles=rng.normal(size=(3, len(members))).astype(np.float32),
        starts=offsets_of([len(users) for users in lists]),
        contexts=rng.normal(size=(2, 2)),
        shifts=rng.normal(size=(2, 3)),
        damping=rng.random((2, 3)),
    )
    np.testing.assert_allclose(audiences._all_chances(terms), plain_all_chances(terms), rtol=2e-4)
    chosen = some_chosen(rng, 2, 3)
    keys = some_keys(rng, (2, 3))
    spreads = audiences._sample(members, terms, chosen, keys)
    expected = [users.tolist() for users in plain_sample(members, terms, chosen, keys)]
    assert parts(spreads.users, spreads.offsets) == expected


# Cascades


def plain_reach(edges, openness, counted, depth, seed, key):
    sources = np.repeat(np.arange(len(openness)), np.diff(edges.starts))
    rolls = plain_uniform(key, edges.dice) - edges.low
    live = (rolls >= 0) & (rolls < edges.width * openness[edges.targets])
    sources = sources[live]
    targets = edges.targets[live]
    active = np.arange(len(openness)) == seed
    for _ in range(depth):
        new = targets[active[sources] & ~active[targets]]
        if len(new) == 0:
            break
        active[new] = True
    return np.flatnonzero(active & counted)


@given(generators, st.sampled_from(["ic", "lt"]), st.sampled_from([1, 2, 12]))
def test_reach(rng, model, depth):
    degrees = rng.integers(1, 6, 12)
    targets = rng.integers(12, size=degrees.sum())
    edges = cascades.Edges.of(degrees, targets, rng.random(len(targets)), model)
    openness = rng.uniform(0.5, 1, 12).astype(np.float32)
    counted = np.arange(12) > 1
    for key in some_keys(rng, 4):
        found = cascades._reach(edges, openness, counted, depth, 0, key)
        assert sorted(found) == plain_reach(edges, openness, counted, depth, 0, key).tolist()


# Replay


def plain_matches(topics, starts, unplayed, nearest, contexts, chosen):
    matches = []
    for (run, _), k in np.ndenumerate(chosen):
        posts = starts[k] + np.flatnonzero(unplayed[run, starts[k] : starts[k + 1]])
        distances = ((topics[posts] - contexts[run]) ** 2).sum(axis=1)
        limit = np.sort(distances)[:nearest].max(initial=0)
        matches.append(posts[distances <= limit * (1 + TIE)])
    return matches


def plain_draw_posts(matches, chosen, keys):
    counts = np.diff(matches.offsets)
    own_keys = np.take_along_axis(keys, chosen, axis=1).ravel()
    places = own_keys % np.maximum(counts, 1).astype(np.uint64)
    found = counts > 0
    drawn = np.full(chosen.size, matching.NO_POST)
    drawn[found] = matches.posts[(matches.offsets[:-1] + places.astype(int))[found]]
    return drawn.reshape(chosen.shape)


def plain_audiences(members, firsts, sizes, drawn):
    posts = drawn.ravel()
    sizes = np.where(posts == matching.NO_POST, 0, sizes[posts])
    each = [members[first : first + size] for first, size in zip(firsts[posts], sizes, strict=True)]
    return ecimp.Spreads(np.concatenate(each), offsets_of(sizes))


@given(generators, st.sampled_from([matching.EXACT, 1, 5]))
def test_replay(rng, nearest):
    starts = offsets_of([rng.integers(1, 12), 0, rng.integers(12)])
    posts = starts[-1]
    question = {
        "topics": rng.integers(3, size=(posts, 2)) / 10,  # so few values that some posts tie
        "starts": starts,
        "unplayed": rng.random((2, posts)) < 0.8,
        "nearest": nearest,
        "contexts": rng.integers(3, size=(2, 2)) / 10,
        "chosen": some_chosen(rng, 2, 3),
    }
    matches = matching.find_matches(**question)
    expected = [posts.tolist() for posts in plain_matches(**question)]
    assert parts(matches.posts, matches.offsets) == expected

    keys = some_keys(rng, (2, 3))
    drawn = matching.draw_posts(matches, question["chosen"], keys)
    np.testing.assert_array_equal(drawn, plain_draw_posts(matches, question["chosen"], keys))

    members = rng.integers(99, size=20, dtype=np.int32)
    firsts = rng.integers(15, size=posts)
    sizes = rng.integers(5, size=posts)
    spreads = matching.audiences(members, firsts, sizes, drawn)
    np.testing.assert_equal(spreads, plain_audiences(members, firsts, sizes, drawn))


# The oracle


def plain_hit(prospects, run, play, users):
    """(users, trials), the chance that the play activates each user. Without trials, 1 column."""
    trials = prospects.trials
    hit = np.zeros((users, 1 if trials is None else 8 * trials.itemsize * trials.shape[1]))
    outcomes = prospects.outcomes[prospects.among[play] : prospects.among[play + 1]]
    for outcome in outcomes:
        own = slice(prospects.starts[outcome], prospects.starts[outcome + 1])
        if trials is not None:
            chance = np.unpackbits(trials[own].view(np.uint8), axis=1)
        elif prospects.chance is not None:
            chance = prospects.chance[run, own, None]
        else:
            chance = 1
        hit[prospects.members[own]] += chance / len(outcomes)
    return hit


def plain_greedy_gains(prospects, marks, plays, available, noise, L):
    """For each run, the gain of each pick, by influencer."""
    runs, K = available.shape
    picks = [{} for _ in range(runs)]
    for run in range(runs):
        reached = (marks[run] != 0) & (abs(marks[run]) <= plays)
        left = np.where(reached, 0.0, 1.0)[:, None]
        free = np.flatnonzero(available[run])
        hits = {k: plain_hit(prospects, run, run * K + k, len(reached)) for k in free}
        for _ in range(min(L, len(free))):
            ranks = [((hit * left).mean(axis=1).sum(), noise[run, k], k) for k, hit in hits.items()]
            gain, _, best = max(ranks)
            picks[run][best] = gain
            left = left * (1 - hits.pop(best))
    return picks


@given(generators, st.sampled_from(["outcomes", "chance", "trials"]), st.integers(1, 4))
def test_the_oracle(rng, kind, L):
    lists = some_lists(rng, 6, users=15)
    members = np.concatenate(lists).astype(np.int32)
    # Eighths, and 0, 1 or 2 outcomes, keep the sums exact, so that both sides see the same ties.
    counts = rng.integers(3, size=8) if kind == "outcomes" else np.ones(8, int)
    chance = (rng.integers(9, size=(2, len(members))) / 8).astype(np.float32)
    prospects = Prospects(
        members=members,
        starts=offsets_of([len(users) for users in lists]),
        outcomes=rng.integers(6, size=counts.sum()),
        among=offsets_of(counts),
        chance=chance if kind == "chance" else None,
        trials=some_keys(rng, (len(members), 2)) if kind == "trials" else None,
    )
    state = {
        "marks": rng.choice([0, 0, 0, 1, -2, 3], (2, 15)).astype(np.int16),
        "plays": 2,
        "available": rng.random((2, 4)) < 0.8,
        "noise": rng.random((2, 4)),
        "L": L,
    }
    gains = oracle._greedy_gains(prospects, prospects.chance, prospects.trials, **state)
    for run, picks in enumerate(plain_greedy_gains(prospects, **state)):
        assert {k: gains[run, k] for k in picks} == picks
        others = np.delete(gains[run], list(picks))
        assert (others <= min(picks.values(), default=0)).all()


@given(st.integers(0, 999), st.sampled_from(["1/n", "1/sqrt(n)", "1"]))
def test_the_discounted_mean(seed, gamma):
    rng = np.random.default_rng(seed)
    plays = rng.integers(6, size=(3, 4))
    counts = np.where(np.arange(5) < plays[..., None], rng.integers(9, size=(3, 4, 5)), 0.0)
    curve = estimators.fatigue_curve(gamma, 5)
    plain = curve[plays] / np.maximum(plays, 1) * (counts / curve[:5]).sum(axis=-1)
    np.testing.assert_allclose(estimators.expected_spread(counts, plays, curve), plain)


@given(st.integers(0, 999))
def test_kept_states_agree_with_explicit_inverses(seed):
    rng = np.random.default_rng(seed)
    ridges = Ridges(runs=1, groups=2, d=3, eta=0.5, capacity=1)
    kept = KeptStates(ridges, actions=2, capacity=1)
    phi, owners = rng.normal(size=(8, 3)), rng.integers(2, size=8)
    states, groups = rng.normal(size=(4, 2, 3)), rng.integers(2, size=4)
    for step in range(4):
        seen = 2 * step + 2
        ridges.add(owners[None, seen - 2 : seen], phi[None, seen - 2 : seen])
        kept.add(groups[None, step : step + 1], states[None, step : step + 1])
        y = rng.normal(size=seen)
        ridges.fit(y[None])
        [means], [variances] = kept.query()
        for state, group, mean, variance in zip(states, groups, means, variances, strict=False):
            own = np.flatnonzero(owners[:seen] == group)
            inverse = np.linalg.inv(0.5 * np.eye(3) + phi[own].T @ phi[own])
            np.testing.assert_allclose(mean, state @ inverse @ phi[own].T @ y[own], atol=1e-9)
            np.testing.assert_allclose(variance, np.diag(state @ inverse @ state.T))
