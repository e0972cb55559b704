"""Real campaigns, a round at a time. Each call is an entry in a journal, which a policy follows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks, draws
from ..agent import Agent
from ..campaign import View
from ..files import PathLike
from ..logs import LogSource, read_log
from ..logs.posts import Posts
from ..policies import Policy
from . import inputs, past, storage
from .journal import Entry, Journal, Message, Place, Responses
from .learner import Learner

Context = ArrayLike | str


class Planner:
    """Suggests whom to play, and learns from what you report. A call that fails changes nothing.

    Parameters
    ----------
    influencers
        Their names: up to 2,000.
    context_size
        How many numbers describe a message.
    L
        The plays in a round.
    rounds
        The most rounds in a campaign.
    policy
        Any name or `Policy` but the oracle.
    seed
        What breaks the policy's ties.
    campaigns
        How many campaigns you expect, for the policies that use it. You may run more.
    reward_scale
        The largest spread, for the policies that use it. By default it doubles whenever a spread
        is larger.
    context_scale
        A context's length, for the policies that use it.

    Examples
    --------
    >>> planner = ecimp.Planner(["ana", "bo"], context_size=2, policy="round-robin")
    >>> planner.observe({"ana": ["u1", "u2"]}, context=[1, 0])
    2
    >>> planner.amend(0, {"ana": ["u2", "u3"]})
    1
    >>> planner.suggest([0, 1])
    ['bo']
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
        rounds = checks.whole("rounds", rounds)
        names = inputs.influencers(influencers, rounds)
        if reward_scale is not None:
            reward_scale = checks.number("reward_scale", reward_scale, strict=True)
        settings = {
            "influencers": names,
            "context_size": checks.whole("context_size", context_size),
            "L": checks.whole("L", L, 1, len(names)),
            "rounds": rounds,
            "seed": checks.whole("seed", seed, 0, draws.LARGEST_SEED),
            "campaigns": checks.whole("campaigns", campaigns),
            "reward_scale": reward_scale,
            "first_scale": 1,
            "logged_campaigns": 0,
            "context_scale": checks.number("context_scale", context_scale, strict=True),
        }
        self._start(Journal(settings), policy)

    @classmethod
    def from_log(
        cls,
        log: LogSource,
        reposts: PathLike | pd.DataFrame | None = None,
        influencers: int | Sequence[str] | None = None,
        topics: int | None = None,
        *,
        columns: Mapping[str, Any] | None = None,
        encoding: str = "utf-8",
        **settings: Any,
    ) -> Self:
        """A planner that has learned a log's posts, in order, as past campaigns of one a round.

        Parameters
        ----------
        log
            The log, as `read_log` takes it. If it has text, the planner takes text as a context.
        reposts
            A second table, with the responses, as for `read_log`.
        influencers
            The authors' ids, or how many of the most reposted to keep: by default, all of them.
        topics
            The size of the context that text is turned into: by default 24.
        columns
            Your names for the log's columns, as for `read_log`.
        encoding
            The encoding of the log's text files.
        **settings
            Any of `Planner`'s, from `L` on.

        Examples
        --------
        >>> len(ecimp.Planner.from_log("travel", influencers=5, L=2).suggest([1 / 24] * 24))
        2
        """
        log = read_log(log, reposts, columns=columns, encoding=encoding)
        posts = Posts(log, inputs.authors(log) if influencers is None else influencers, topics)
        settings.setdefault("context_scale", posts.context_scale)
        planner = cls(posts.authors, posts.contexts.shape[1], **settings)
        journal = past.journal_of(log, posts, planner._journal.settings)
        planner._start(journal, planner._learner.policy)
        return planner

    @classmethod
    def load(cls, path: PathLike, policy: str | Policy | None = None) -> Self:
        """Go on from the file at `path`. It holds no code, so pass a `policy` of your own again.

        Any `policy` that you pass takes the saved one's place, and learns the whole history.
        """
        journal, policy = storage.read(path, policy)
        planner = cls.__new__(cls)
        planner._start(journal, policy)
        return planner

    def save(self, path: PathLike) -> None:
        """Write everything to `path`, whole or not at all.

        Raises FileExistsError if the file holds anything that this planner does not.
        """
        storage.write(path, self._journal, self._learner.policy)

    @property
    def influencers(self) -> list[str]:
        """A copy of the influencers' names."""
        return list(self._journal.influencers)

    @property
    def campaign(self) -> int:
        """The current campaign, counted from 0. Those of a log come before 0."""
        return self._journal.campaign

    @property
    def round(self) -> int:
        """How many rounds of this campaign have been observed."""
        return self._journal.round

    @property
    def waiting(self) -> list[Context]:
        """The messages that have had a suggestion, and no outcome yet."""
        return [inputs.as_given(message) for message in self._journal.waiting]

    def suggest(self, context: Context, available: Iterable[str] | None = None) -> list[str]:
        """The L influencers to play, best first. The message then waits for its outcome.

        Parameters
        ----------
        context
            The message: its numbers or, for a planner from a log with text, its text.
        available
            Who can be played: by default, everyone. If they are fewer than L, all are named.
        """
        journal = self._journal
        message = inputs.message(journal, context)
        agent, view = self._view(message, available)
        [chosen] = agent.choose(view)  # a planner has one run
        names = [journal.influencers[k] for k in chosen]
        if message != journal.expected or message not in journal.waiting:
            journal.add("suggest", message)
        return names

    def explain(self, context: Context) -> pd.DataFrame:
        """By influencer, best first for this `context`: the `score`, its parts, and the `plays`.

        It leaves no message waiting, so use it to ask "what if". `expected_new` is in users, and
        fresh-reach adds the range `low` to `high`. Whoever must be tried first scores infinity.
        """
        agent, view = self._view(inputs.message(self._journal, context))
        table = pd.DataFrame(agent.explain(view), pd.Index(self.influencers, name="influencer"))
        best_first = np.lexsort((-view.noise[0], -table["score"]))  # noise breaks the ties
        return table.iloc[best_first]

    def observe(self, spreads: Responses, context: Context | None = None) -> int:
        """End a round, and return how many of its users were new in this campaign.

        Parameters
        ----------
        spreads
            For each influencer who posted, suggested or not, the ids of all who responded.
            `{}` passes the round.
        context
            The message. It can be left out straight after `suggest`, if no other is waiting.
        """
        journal = self._journal
        users = inputs.spreads(journal, spreads)
        inputs.check_horizon(journal)
        message = inputs.awaited(journal) if context is None else inputs.message(journal, context)
        return self._enter("observe", message, users)

    def amend(
        self, round: int, spreads: Responses, campaign: int | None = None, replace: bool = False
    ) -> int:
        """Add late responses to a round. Returns the change in its campaign's count of users.

        Parameters
        ----------
        round
            The round, as `history` numbers it.
        spreads
            More users, for any of those who posted in it. One reported again counts once.
        campaign
            The round's campaign: by default, this one.
        replace
            Make `spreads` the round's whole report, to mend a mistake or add someone who posted.
        """
        users = inputs.spreads(self._journal, spreads)
        if replace:
            at = inputs.past_round(self._journal, campaign, round, posted=[])
            return self._enter("replace", spreads=users, at=at)
        at = inputs.past_round(self._journal, campaign, round, posted=list(users))
        return self._enter("amend", spreads=users, at=at)

    def undo(self) -> str:
        """Take back the latest observe, amend, next_campaign or add_influencer, and say which.

        It can be repeated, also after loading. `history(calls=True)` still shows what was undone.
        """
        standing, _ = self._journal.changes()
        if not standing:
            raise ValueError("there is nothing to undo")
        last = self._journal.entries[standing[-1]]
        self._enter("undo", last.message)
        return f"{last.call}, in round {last.round} of campaign {last.campaign}"

    def withdraw(self, context: Context) -> None:
        """Stop waiting for the message `context`, which was not sent after all."""
        message = inputs.message(self._journal, context)
        if message not in self._journal.waiting:
            raise ValueError("that message is not among those in planner.waiting")
        self._journal.add("withdraw", message)

    def add_influencer(self, name: str) -> None:
        """Let someone new, called `name`, be played. It is as if they had been listed all along."""
        [name] = inputs.influencers([name], self._journal.settings["rounds"], self.influencers)
        self._enter("add_influencer", spreads={name: []})

    def next_campaign(self) -> None:
        """End this campaign, even early. Every user is new again, and what was learned stays."""
        self._enter("next_campaign")

    def history(self, calls: bool = False) -> pd.DataFrame:
        """A row for each round that you have reported, as it stands after any corrections.

        The columns are `campaign`, `round`, `message`, the `spreads` as `observe` takes them, and
        how many users were `new`. With `calls`, it is instead a row for each `call` as it was
        made, even if it was undone later; the posts of any log come first.
        """
        journal = self._journal
        entries = journal.entries if calls else list(journal.steps.values())
        table = pd.DataFrame(entries, columns=Entry._fields)
        if not calls:
            table["new"] = np.array(self._learner.follow(journal).new_users, int)
            is_reported = (table["call"] == "observe") & (table["campaign"] >= 0)
            table = table[is_reported].drop(columns="call")
        user_ids = list(journal.users)
        spreads = [_with_ids(numbered, user_ids) for numbered in table["spreads"]]
        messages = [inputs.as_given(message) for message in table["message"]]
        return table.assign(message=messages, spreads=spreads).reset_index(drop=True)

    def _start(self, journal: Journal, policy: str | Policy) -> None:
        self._journal = journal
        self._learner = Learner(policy)
        self._learner.follow(journal)

    def _view(self, message: Message, available: Iterable[str] | None = None) -> tuple[Agent, View]:
        inputs.check_horizon(self._journal)
        agent = self._learner.follow(self._journal).agent
        mask = None if available is None else inputs.available(self._journal, available)
        return agent, agent.view(np.array([message.context]), mask)

    def _enter(
        self,
        call: str,
        message: Message | None = None,
        spreads: Responses | None = None,
        at: Place | None = None,
    ) -> int:
        """Make an entry and have the policy follow it. Returns the change in the new users."""
        journal = self._journal
        entries_before = len(journal.entries)
        total_before = self._learner.follow(journal).total
        try:
            journal.add(call, message, spreads, at)
            return self._learner.follow(journal).total - total_before
        except BaseException:  # such as a fault in a user's policy, halfway through learning
            del journal.entries[entries_before:]
            journal.reread()
            raise


def _with_ids(spreads: dict[str, list[int]], user_ids: list[str]) -> dict[str, list[str]]:
    """An entry's spreads in order, with the users' ids in place of their numbers."""
    named = {}
    for influencer in sorted(spreads):
        named[influencer] = sorted(user_ids[user] for user in spreads[influencer])
    return named
