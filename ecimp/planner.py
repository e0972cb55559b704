"""Runs real campaigns a round at a time, with the same step as the runner."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import checks, draws, planner_file
from .agent import Agent
from .agent import Round as Step
from .arrays import Bools, Floats
from .campaign import Setup, View
from .files import PathLike
from .logs import LogSource, read_log
from .logs.posts import Posts
from .planner_file import Round, State
from .policies import Oracle, Policy, as_policy

Context = ArrayLike | str
SAME_IN_SETUP = ("context_size", "L", "campaigns", "rounds", "context_scale", "seed")


class Planner:
    """Suggests whom to play, and learns from what you report.

    `influencers` are their names, and `context_size` is the length of a context. A campaign has
    `rounds` rounds of `L` plays. `policy` is any name or `Policy` but the oracle, and `seed`
    breaks ties. Only the LSVI policies and LogNorm-LinUCB use the rest: `campaigns` is how many
    you expect (you may run more), `reward_scale` is the largest spread that you expect (by default
    the largest so far, rounded up to a power of 2), and `context_scale` is a context's length.
    """

    def __init__(
        self,
        influencers: Iterable[str],
        context_size: int,
        L: int = 1,
        rounds: int = 30,
        policy: str | Policy = "fresh-reach",
        seed: int = 0,
        campaigns: int = 50,
        reward_scale: float | None = None,
        context_scale: float = 1.0,
    ) -> None:
        self.influencers = checks.names("influencers", influencers)
        """The influencers' names."""
        self._policy = deepcopy(as_policy(policy))
        if isinstance(self._policy, Oracle):
            raise ValueError("policy cannot be the oracle, which needs to see a simulated world")
        if reward_scale is not None:
            reward_scale = checks.number("reward_scale", reward_scale, strict=True)
        settings = {
            "influencers": list(self.influencers),
            "context_size": checks.whole("context_size", context_size),
            "L": checks.whole("L", L, 1, len(self.influencers)),
            "rounds": checks.whole("rounds", rounds),
            "seed": checks.whole("seed", seed, 0, draws.LARGEST_SEED),
            "campaigns": checks.whole("campaigns", campaigns),
            "reward_scale": reward_scale,
            "context_scale": checks.number("context_scale", context_scale, strict=True),
        }
        self._resume(State(settings, users=[], campaigns=[[]]))

    @classmethod
    def from_log(
        cls,
        log: LogSource,
        reposts: pd.DataFrame | None = None,
        influencers: int | Sequence[str] | None = None,
        topics: int | None = None,
        **settings: Any,
    ) -> "Planner":
        """A planner that has learned from a past log, and whose first campaign is still to come.

        `influencers` names the authors or says how many of the most reposted to keep (up to 10 by
        default). Their posts are replayed in order of time, as past campaigns of one post a
        round. If the log has text, the planner takes text as a context from then on.
        """
        past = read_log(log, reposts)
        posts = Posts(past, influencers, topics)
        settings.setdefault("context_scale", posts.context_scale)
        planner = cls(posts.authors, posts.contexts.shape[1], **settings)
        played = [
            Round(posts.contexts[p].tolist(), [int(posts.author[p])], [posts.audience(p).tolist()])
            for p in posts.in_order()
        ]
        state, rounds = planner._state, planner._state.settings["rounds"]
        state.campaigns[:0] = [played[i : i + rounds] for i in range(0, len(played), rounds)]
        state.users, state.topics = past.user_ids[posts.users].tolist(), posts.topics
        state.logged_campaigns = len(state.campaigns) - 1
        planner._resume(state)
        return planner

    @property
    def campaign(self) -> int:
        """The current campaign, counted from 0. Those replayed from a log do not count."""
        return len(self._state.campaigns) - 1 - self._state.logged_campaigns

    @property
    def round(self) -> int:
        """How many rounds of this campaign have been observed."""
        return len(self._state.campaigns[-1])

    def suggest(self, context: Context, available: Iterable[str] | None = None) -> list[str]:
        """The L influencers to play, best first, or all those `available` if they are fewer."""
        mask = None if available is None else self._mask(available)[None]
        view = self._view(self._context(context), mask)
        chosen = self._agent.choose(view)
        self._state.pending = view.context[0].tolist()
        return [self.influencers[k] for k in chosen[0]]

    def observe(self, spreads: Mapping[str, Iterable[str]], context: Context | None = None) -> int:
        """End the round with the users whom each played influencer activated.

        They need not be those suggested, and `{}` passes the round. The context is that of the
        last `suggest`, unless you give one. Returns how many users were new in this campaign.
        """
        if not isinstance(spreads, Mapping):
            raise TypeError(f"spreads must be a dict such as {{'ana': ['u1']}}, not {spreads!r}")
        played = [self._index(name) for name in checks.ids("spreads", list(spreads))]
        if len(set(played)) < len(played):
            raise ValueError(f"spreads names an influencer twice: {list(spreads)!r}")
        audiences = [checks.ids(f"the users of {name!r}", us) for name, us in spreads.items()]
        self._check_horizon()
        given = self._state.pending if context is None else context
        if given is None:
            raise ValueError("observe needs this round's context: call suggest first, or pass it")
        vector = self._context(given)

        state, known = self._state, len(self._state.users)
        try:
            played_round = Round(vector.tolist(), played, list(map(self._numbered, audiences)))
            needed = self._setup(played_round)
            if needed != self._agent.setup:
                self._replay(needed)
            reward = self._step(played_round)
        except BaseException:  # such as a fault in a user's policy, halfway through learning
            del state.users[known:]
            self._resume(state)
            raise
        state.campaigns[-1].append(played_round)
        state.pending = None
        return reward

    def explain(self, context: Context) -> pd.DataFrame:
        """By influencer, best first: the `score`, its parts, and the `plays` in this campaign.

        `expected_new` is the expected number of new users, where the policy estimates that. The
        score is infinite for an influencer who must be tried first.
        """
        view = self._view(self._context(context))
        names = pd.Index(self.influencers, name="influencer")
        table = pd.DataFrame(self._agent.explain(view), index=names)
        return table.iloc[np.lexsort((-view.noise[0], -table["score"]))]

    def next_campaign(self) -> None:
        """End this campaign, even early. Every user is new again, and what was learned stays."""
        self._agent.next_campaign()
        self._state.campaigns.append([])
        self._state.pending = None

    def save(self, path: PathLike) -> None:
        """Write everything as versioned JSON. If this is interrupted, the old file stays whole."""
        planner_file.write(path, self._state, self._policy)

    @classmethod
    def load(cls, path: PathLike, policy: Policy | None = None) -> "Planner":
        """Go on from a saved file. A file holds no code, so pass a policy of your own again."""
        state, saved_policy = planner_file.read(path, policy)
        with planner_file.blaming(path):
            planner = cls(policy=saved_policy, **state.settings)
            state.check()
        planner._resume(state)
        return planner

    def _resume(self, state: State) -> None:
        self._state = state
        self._numbers = {user: number for number, user in enumerate(state.users)}
        rounds = (played for campaign in state.campaigns for played in campaign)
        self._replay(self._setup(*rounds, largest=1))

    def _setup(self, *rounds: Round, largest: float | None = None) -> Setup:
        """Sizes that hold these rounds too. They grow in leaps, as each costs a replay."""
        sizes = [len(users) for played in rounds for users in played.audiences]
        largest = max([largest or self._agent.setup.reward_scale, *sizes])
        settings, users = self._state.settings, 2**16
        while users < len(self._state.users):
            users *= 4
        return Setup(
            runs=1,
            influencers=len(self.influencers),
            users=users,
            reward_scale=settings["reward_scale"] or 2.0 ** (int(largest) - 1).bit_length(),
            **{name: settings[name] for name in SAME_IN_SETUP},
        )

    def _replay(self, setup: Setup) -> None:
        """Rebuild the policy from the history, which is all that a planner stores."""
        self._agent = Agent(self._policy, setup)
        for number, campaign in enumerate(self._state.campaigns):
            if number:
                self._agent.next_campaign()
            for played in campaign:
                self._step(played)

    def _step(self, played: Round) -> int:
        step = Step.past(np.array(played.context, float), played.influencers, played.audiences)
        [(_, feedback)] = self._agent.play([step])
        return round(feedback.rewards.sum())

    def _view(self, context: Floats, available: Bools | None = None) -> View:
        self._check_horizon()
        return self._agent.view(context[None], available)

    def _check_horizon(self) -> None:
        if self._agent.ledger.round == (rounds := self._agent.setup.rounds):
            raise ValueError(f"all {rounds} rounds of this campaign are played; call next_campaign")

    def _context(self, context: Context) -> Floats:
        if isinstance(context, str) and self._state.topics:
            context = self._state.topics.encode(context)
        return checks.vector("context", context, self._state.settings["context_size"])

    def _index(self, name: str) -> int:
        checks.one_of("an influencer", name, self.influencers)
        return self.influencers.index(name)

    def _mask(self, available: Iterable[str]) -> Bools:
        mask = np.zeros(len(self.influencers), bool)
        mask[[self._index(name) for name in checks.ids("available", available)]] = True
        return mask

    def _numbered(self, users: list[str]) -> list[int]:
        for user in users:
            if user not in self._numbers:
                self._numbers[user] = len(self._state.users)
                self._state.users.append(user)
        return sorted({self._numbers[user] for user in users})
