"""What an experiment found: arrays, the settings that made them, and tables with intervals."""

import io
import json
import warnings
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from . import checks
from .arrays import Floats, Ints
from .comparison import Comparison
from .files import PathLike, write_whole
from .intervals import margin_over_posts, mean_and_margin

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Comparison", "Results", "mean_and_margin"]

FORMAT = 2
ALL_CAMPAIGNS = slice(None)


class Estimate(NamedTuple):
    """A mean number of users, and half the width of its 95% interval."""

    mean: float
    margin: float


class PostSums(NamedTuple):
    """For each post of some campaigns: a policy's mean plays of it in a run, and their reward."""

    plays: Floats
    earned: Floats


@dataclass(eq=False, repr=False)
class Results:
    """What `run` returns.

    Every interval is a 95% one, and comparisons pair what shared a draw. In a simulated world, or
    with `reuse=True`, they are over runs. On a log whose posts are all new they are over posts:
    they ask whether a gain would hold on other posts, which more runs cannot make sure of.

    Examples
    --------
    >>> world = ecimp.load_world("topical", users=500)
    >>> first, second = (ecimp.run(world, p, runs=3, campaigns=2) for p in ("random", "oracle"))
    >>> first.join(second).summary()["of_oracle"].idxmax()
    'oracle'
    """

    by_campaign: Ints
    """(policy, run, campaign), new users in each campaign."""
    by_round: Ints
    """(policy, step), new users in each round of each campaign, summed over runs."""
    margin_steps: Floats
    """(policy, step), growth of the cumulative reward's half-width over runs."""
    settings: dict[str, Any]
    """The sizes, the seed, the policies, and the world with its fingerprint."""
    by_post: Floats | None = None
    """(policy, 2, campaign, post), if posts are all new, their mean plays and reward in a run."""
    rewards: Ints | None = None
    """(policy, run, campaign, round), new users. The book's record leaves this out."""
    choices: Ints | None = None
    """(policy, run, campaign, round, L), who was played, best first, or -1 for nobody."""

    @classmethod
    def of(cls, credit: Floats, choices: Ints, posts: Ints, settings: dict[str, Any]) -> "Results":
        """Sum up single plays. The arrays are all (policy, run, campaign, round, play).

        :meta private:
        """
        rewards = credit.sum(axis=-1).round().astype(np.int64)
        policies, runs, campaigns, rounds = rewards.shape
        steps = rewards.reshape(policies, runs, campaigns * rounds)
        _, margin_so_far = mean_and_margin(steps.cumsum(axis=2), axis=1)
        return cls(
            by_campaign=rewards.sum(axis=-1),
            by_round=steps.sum(axis=1),
            margin_steps=np.diff(margin_so_far.round(1), prepend=0).astype(np.float32),
            settings=settings,
            by_post=_by_post(credit, posts) if posts.max() >= 0 else None,
            rewards=rewards,
            choices=choices,
        )

    @property
    def policies(self) -> list[str]:
        """The policies' labels, in the order of the arrays' first axis."""
        return list(self.settings["policies"])

    def index(self, policy: str) -> int:
        """Where the label `policy` is on the arrays' first axis."""
        checks.one_of("policy", policy, self.policies)
        return self.policies.index(policy)

    def totals(self, policy: str) -> Ints:
        """The total reward in each run of the policy labelled `policy`."""
        return self.by_campaign[self.index(policy)].sum(axis=-1)

    def _total(self, policy: str, when: slice = ALL_CAMPAIGNS) -> Estimate:
        """What a policy earned in some campaigns."""
        mean, margin = mean_and_margin(self._earned(policy, when))
        if self.by_post is None:
            return Estimate(float(mean), float(margin))
        posts = self._posts(policy, when)
        nothing = PostSums(np.zeros_like(posts.plays), np.zeros_like(posts.earned))
        return Estimate(float(mean), _with_posts(float(margin), posts, nothing))

    def _difference(self, policy: str, baseline: str, when: slice = ALL_CAMPAIGNS) -> Estimate:
        """How much more a policy earned than a baseline in some campaigns."""
        mean, margin = mean_and_margin(self._earned(policy, when) - self._earned(baseline, when))
        if self.by_post is None:
            return Estimate(float(mean), float(margin))
        first = self._posts(policy, when)
        second = self._posts(baseline, when)
        return Estimate(float(mean), _with_posts(float(margin), first, second))

    def _earned(self, policy: str, when: slice) -> Ints:
        return self.by_campaign[self.index(policy), :, when].sum(axis=-1)

    def _posts(self, policy: str, when: slice) -> PostSums:
        assert self.by_post is not None
        plays, earned = self.by_post[self.index(policy)]  # as the file format has them
        return PostSums(plays[when].ravel(), earned[when].ravel())

    def compare(self, policy: str, baseline: str) -> Comparison:
        """The paired difference in total reward, `policy` less `baseline`."""
        mean, margin = self._difference(policy, baseline)
        return Comparison.of(mean, margin, float(self.totals(baseline).mean()))

    def summary(self) -> pd.DataFrame:
        """By policy: the mean `total` over runs and its interval, `low` to `high`.

        Also the mean `per_campaign`; the share `of_oracle`, if the oracle played; and what was
        `played`, if any label does not say all of it, as after tuning.
        """
        totals = pd.DataFrame([self._total(policy) for policy in self.policies])
        totals.index = pd.Index(self.policies, name="policy")
        table = totals[["mean"]].set_axis(["total"], axis=1)
        table["low"] = totals["mean"] - totals["margin"]
        table["high"] = totals["mean"] + totals["margin"]
        table["per_campaign"] = table["total"] / self.settings["campaigns"]
        if "oracle" in self.policies:
            table["of_oracle"] = table["total"] / table["total"]["oracle"]
        played = list(self.settings["policies"].values())
        if played != self.policies:
            table["played"] = played
        return table

    def _curves(self, x: str, mean: Floats, margin: Floats) -> pd.DataFrame:
        """A tidy table from arrays of (policy, x)."""
        columns = {"mean": mean, "low": mean - margin, "high": mean + margin}
        rows = [self.policies, range(1, mean.shape[1] + 1)]
        index = pd.MultiIndex.from_product(rows, names=["policy", x])
        return pd.DataFrame({name: a.ravel() for name, a in columns.items()}, index).reset_index()

    def _by_campaign(self, estimate: Callable[[str, int], Estimate]) -> pd.DataFrame:
        """A tidy table of an estimate for each policy and campaign."""
        mean = np.empty((len(self.policies), self.settings["campaigns"]))
        margin = np.empty_like(mean)
        for row, t in np.ndindex(mean.shape):
            mean[row, t], margin[row, t] = estimate(self.policies[row], t)
        return self._curves("campaign", mean, margin)

    def cumulative(self) -> pd.DataFrame:
        """By policy and round, counted over all campaigns: the reward so far, with its interval."""
        mean = self.by_round.cumsum(axis=1) / self.settings["runs"]
        margin = self.margin_steps.cumsum(axis=1, dtype=float)
        if self.by_post is not None:  # the variance is taken to grow evenly within a campaign
            T = self.settings["campaigns"]
            H = self.settings["rounds"]
            campaigns_so_far = np.arange(1, T * H + 1) / H
            for row, policy in enumerate(self.policies):
                at_ends = [self._total(policy, slice(t + 1)).margin ** 2 for t in range(T)]
                margin[row] = np.sqrt(np.interp(campaigns_so_far, range(T + 1), [0, *at_ends]))
        return self._curves("round", mean, margin)

    def gains(self, baseline: str = "round-robin") -> pd.DataFrame:
        """By policy and campaign, the lead over `baseline` as a share of its mean campaign."""
        table = self._by_campaign(lambda p, t: self._difference(p, baseline, slice(t, t + 1)))
        table[["mean", "low", "high"]] /= self.by_campaign[self.index(baseline)].mean() or 1
        return table

    def regret(self) -> pd.DataFrame:
        """By policy and campaign: how many users it is behind the oracle so far."""
        return self._by_campaign(lambda p, t: self._difference("oracle", p, slice(t + 1)))

    def to_frame(self) -> pd.DataFrame:
        """A tidy table of the reward by policy, run, campaign and, where it is kept, round."""
        rewards = self.by_campaign if self.rewards is None else self.rewards
        axes = ["policy", "run", "campaign", "round"][: rewards.ndim]
        places = np.indices(rewards.shape, np.int32).reshape(rewards.ndim, -1)
        table = pd.DataFrame(dict(zip(axes, places, strict=True)))
        table["policy"] = pd.Categorical.from_codes(table["policy"], self.policies)
        table["reward"] = rewards.ravel()
        return table

    def plot(self, policies: list[str] | None = None) -> "Figure":
        """Cumulative reward, as in the paper, and the gaps between `policies` (by default all)."""
        from .plots import cumulative

        return cumulative(self, policies)

    def plot_gain(
        self, baseline: str = "round-robin", policies: list[str] | None = None
    ) -> "Figure":
        """Each campaign's gain over `baseline`, for the labels in `policies` (by default all)."""
        from .plots import gain

        return gain(self, baseline, policies)

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: a for name, a in vars(self).items() if isinstance(a, np.ndarray)}

    def aggregate(self) -> "Results":
        """A much smaller copy without `rewards` and `choices`, for the same tables and figures."""
        return replace(self, rewards=None, choices=None)

    def only(self, *policies: str) -> "Results":
        """The results of just the `policies` with these labels, in this order."""
        rows = list(map(self.index, policies))
        arrays: dict[str, Any] = {name: a[rows] for name, a in self._arrays().items()}
        labels = {name: self.settings["policies"][name] for name in policies}
        return Results(settings=self.settings | {"policies": labels}, **arrays)

    def join(self, *others: "Results") -> "Results":
        """These results beside `others`, of other policies on the same world, sizes and seed."""
        parts = (self, *others)
        settings: dict[str, Any] = self.settings | {"policies": {}}
        for part in parts:
            for name in ("L", "runs", "campaigns", "rounds", "seed"):
                if part.settings[name] != settings[name]:
                    raise ValueError(f"results cannot be joined, as their {name} differs")
            if part is not self and not _same_world(part.settings["world"], settings["world"]):
                raise ValueError("results cannot be joined, as their world differs")
            twice = settings["policies"].keys() & part.policies
            if twice:
                raise ValueError(f"results cannot be joined, as both have {twice.pop()!r}")
            settings["policies"] |= part.settings["policies"]
        arrays: dict[str, Any] = {}
        for name in set.intersection(*(set(part._arrays()) for part in parts)):
            each = [getattr(part, name) for part in parts]
            if name == "by_post":  # each ends at the last post that it played
                posts = max(a.shape[-1] for a in each)
                each = [_padded(by_post, posts) for by_post in each]
            arrays[name] = np.concatenate(each)
        return Results(settings=settings, **arrays)

    def save(self, path: PathLike) -> None:
        """Write a versioned NumPy archive, without pickle, to exactly this `path`."""
        header = _as_json({"format": FORMAT, "settings": self.settings}).encode()
        arrays: dict[str, Any] = {"header": np.frombuffer(header, np.uint8), **self._arrays()}
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)
        write_whole(path, content.getvalue())

    @classmethod
    def load(cls, path: PathLike) -> "Results":
        """Read what `save` wrote to `path`, in this release or an earlier one."""
        content = io.BytesIO(Path(path).expanduser().read_bytes())
        try:
            arrays: dict[str, Any] = dict(np.lib.npyio.NpzFile(content, allow_pickle=False))
            header = json.loads(arrays.pop("header").tobytes())
            if header["format"] == 1 and "rewards" in arrays:  # it held no sums
                credit = arrays["rewards"][..., None]
                return cls.of(credit, arrays["choices"], np.array(-1), header["settings"])
            if header["format"] <= FORMAT:
                return cls(settings=header["settings"], **arrays)
        except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as e:
            raise ValueError(f"{path} is damaged, or is not a file of ecimp results") from e
        raise ValueError(f"{path} has the newer format {header['format']}; upgrade ecimp")

    def __repr__(self) -> str:
        sizes = ", ".join(f"{k}={self.settings[k]}" for k in ("L", "runs", "campaigns", "rounds"))
        source = ", from the record" if self.settings.get("recorded") else ""
        played = list(self.settings["policies"].values())
        return f"<Results on {self.settings['world'].get('name')}{source}, {sizes}: {played}>"


def _by_post(credit: Floats, posts: Ints) -> Floats:
    """`Results.by_post`, from arrays of (policy, run, campaign, round, play)."""
    policies, runs, campaigns, _, _ = posts.shape
    plays = np.zeros((policies, campaigns, posts.max() + 1))
    earned = np.zeros_like(plays)
    made = posts >= 0
    policy, _, campaign, _, _ = np.nonzero(made)
    np.add.at(plays, (policy, campaign, posts[made]), 1 / runs)
    np.add.at(earned, (policy, campaign, posts[made]), credit[made] / runs)
    return np.stack([plays, earned], axis=1)


def _padded(by_post: Floats, posts: int) -> Floats:
    longer = np.zeros((*by_post.shape[:-1], posts))
    longer[..., : by_post.shape[-1]] = by_post
    return longer


def _with_posts(over_runs: float, first: PostSums, second: PostSums) -> float:
    """The margin of a difference between two policies, over runs and over posts together."""
    plays = np.array([first.plays, second.plays])
    earned = np.array([first.earned, second.earned])
    return float(np.hypot(np.nan_to_num(over_runs), margin_over_posts(plays, earned)))


def _same_world(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Whether two descriptions are of one world. A log is the same under another name."""
    if "fingerprint" in first and "fingerprint" in second:
        names = (first.keys() | second.keys()) - {"name"}
    else:
        names = first.keys() & second.keys()
        warnings.warn(
            f"some of these results were saved with no fingerprint of {first['name']}, so be sure "
            "that it was made with the same arguments",
            stacklevel=3,
        )
    return all(_as_json(first.get(name)) == _as_json(second.get(name)) for name in names)


def _as_json(value: Any) -> str:
    return json.dumps(value, default=str)
