"""Tunes each policy alike, and then plays them. Nothing is kept on disk."""

from typing import Any

from . import checks, tuning
from .policies import PAPER_POLICIES, POLICIES, Policies, Policy, as_policy, by_label
from .policies.settings import Settings, changed, open_grid, played
from .results import Results
from .runner import run, trace
from .worlds import World, load_world


class Experiment:
    """A world and the sizes to play it at, in which every policy is tuned alike.

    Each setting in a policy's `grid` is tuned, unless you have set it yourself. A default stays
    unless a candidate clearly beats it, on other seeds and, on a log, on its history alone.

    A log is read once, when the experiment is made, and each policy is tuned once.

    Parameters
    ----------
    dataset
        A `World`, or anything that `load_world` takes.
    L
        How many influencers are played in each round.
    runs
        How often the whole experiment is repeated.
    campaigns
        The campaigns in a run, as for `run`.
    rounds
        The rounds in a campaign, as for `run`.
    seed
        It decides the draws that are reported. Tuning has its own.
    jobs
        Worker processes, as for `run`, but by default one per core.
    **world
        Settings for `load_world`.

    Examples
    --------
    >>> experiment = ecimp.Experiment("topical", runs=2, campaigns=2, users=500)
    >>> experiment.run(["fat-gt-ucb", "round-robin"]).policies
    ['fat-gt-ucb', 'round-robin']
    >>> experiment.policy("lsvi-ucb", c=0.01).c
    0.01
    """

    def __init__(
        self,
        dataset: Any,
        L: int = 1,
        runs: int = 50,
        campaigns: int | None = None,
        rounds: int | None = None,
        seed: int = 0,
        jobs: int | None = -1,
        **world: Any,
    ) -> None:
        if isinstance(dataset, World) and world:
            raise TypeError(f"{', '.join(world)} cannot be set for a world that is already made")
        self.dataset = dataset
        self.L = checks.whole("L", L)
        self.runs = checks.whole("runs", runs)
        self.campaigns = None if campaigns is None else checks.whole("campaigns", campaigns)
        self.rounds = None if rounds is None else checks.whole("rounds", rounds)
        self.seed = checks.whole("seed", seed, 0)
        self.jobs = jobs
        self._tunings: dict[tuple, Settings] = {}
        self._load(world)

    def _load(self, settings: dict[str, Any]) -> None:
        given = isinstance(self.dataset, World)
        self._world = self.dataset if given else load_world(self.dataset, **settings)

    @property
    def world(self) -> World:
        """The world."""
        return self._world

    @property
    def tuned(self) -> dict[str, Settings]:
        """For each of the paper's five, the changes that tuning chose."""
        return {name: self._tuning(as_policy(name)) for name in PAPER_POLICIES}

    def policy(self, policy: str | Policy, **changes: Any) -> Policy:
        """A tuned copy of a `policy`, by name or object, with any `changes` made after tuning."""
        policy = as_policy(policy)
        if not (open_grid(policy) or changes):
            return policy
        return changed(policy, self._tuning(policy) | changes)

    def run(self, policies: Policies = tuple(POLICIES), tune: bool = True) -> Results:
        """Results for some policies. Their `summary()` says with which settings each was played.

        Parameters
        ----------
        policies
            A name or `Policy` object, a list of them, or a dict of them by the labels you want.
        tune
            If false, each is played just as it is given.
        """
        return self._play(self._prepared(policies, tune))

    def _prepared(self, policies: Policies, tune: bool) -> dict[str, Policy]:
        named = by_label(policies)
        return {label: self.policy(each) for label, each in named.items()} if tune else named

    def _play(self, policies: dict[str, Policy]) -> Results:
        return run(
            self.world,
            policies,
            L=self.L,
            runs=self.runs,
            campaigns=self.campaigns,
            rounds=self.rounds,
            seed=self.seed,
            jobs=self.jobs,
        )

    def _tuning(self, policy: Policy) -> Settings:
        grid = open_grid(policy)
        if not grid:
            return {}
        # Short runs show whether its code or the world has been changed since it was tuned.
        far_candidate = changed(
            policy, {name: values[-1] for name, values in grid.items() if values}
        )
        conduct = self._conduct(policy) + self._conduct(far_candidate)
        key = (type(policy), played(policy), repr(grid), conduct)
        if key not in self._tunings:
            self._tunings[key] = self._tune(policy)
        return dict(self._tunings[key])

    def _tune(self, policy: Policy) -> Settings:
        return tuning.tune(self.world, policy, self.L, self.campaigns, self.rounds, self.jobs)

    def _conduct(self, policy: Policy) -> bytes:
        """The policy's scores and rewards in a short run."""
        campaigns, rounds = self.world.sizes(self.L, self.campaigns, self.rounds)
        steps = trace(self.world, policy, self.L, min(campaigns, 3), rounds)
        return steps[["score", "reward"]].to_numpy().tobytes()
