"""What an experiment found: arrays, the settings that made them, and tables with intervals."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from . import checks
from .arrays import Floats, Ints
from .files import PathLike, write_whole
from .intervals import margin_over_posts, mean_and_margin

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Aggregate", "Comparison", "Results", "mean_and_margin"]

FORMAT = 2


class Comparison(NamedTuple):
    """How much more one policy earned than another, on the same draws."""

    difference: float
    """The mean difference in total reward."""
    low: float
    """The lower end of its 95% interval."""
    high: float
    """The upper end."""
    relative: float
    """The difference as a share of the second policy's total."""
    margin: float
    """Half the interval's width, as a share of the same."""

    @property
    def verdict(self) -> str:
        """One of "better", "worse" and "no clear difference"."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "no clear difference"

    @property
    def text(self) -> str:
        """The share and its margin, such as "+3.1% ± 0.4%", with more digits if they are tiny."""
        if np.isnan(self.relative):
            return f"{self.difference:+z,.0f} users"
        size = np.nansum([abs(self.relative), self.margin])
        digits = 0 if self.margin > 0.1 else 1 + int(0 < size < 0.005) + int(0 < size < 0.0005)
        margin = "" if np.isnan(self.margin) else f" ± {self.margin:.{digits}%}"
        return f"{self.relative:+z.{digits}%}{margin}"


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
    """(policy, run, campaign, round, L), who was played, best first. The record leaves it out."""

    @classmethod
    def of(cls, credit: Floats, choices: Ints, posts: Ints, settings: dict[str, Any]) -> "Results":
        """Sum up single plays. The arrays are all (policy, run, campaign, round, play).

        :meta private:
        """
        rewards = credit.sum(axis=-1).round().astype(np.int64)
        steps = rewards.reshape(*rewards.shape[:2], -1)
        margins = np.diff(mean_and_margin(steps.cumsum(axis=2), axis=1)[1].round(1), prepend=0)
        by_post = None
        if posts.max() >= 0:
            by_post = np.zeros((len(posts), 2, posts.shape[2], posts.max() + 1))
            policy, _, campaign, *_ = np.ix_(*map(np.arange, posts.shape))
            np.add.at(by_post[:, 0], (policy, campaign, posts), 1 / posts.shape[1])
            np.add.at(by_post[:, 1], (policy, campaign, posts), credit / posts.shape[1])
        totals = rewards.sum(axis=-1), steps.sum(axis=1), margins.astype(np.float32)
        return cls(*totals, settings, by_post, rewards, choices)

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

    def _lead(self, policy: str, over: str | None, when: slice = np.s_[:]) -> tuple[float, float]:
        """What a policy earned in some campaigns, less any other's: the mean and its margin."""
        pair, counts = [self.index(policy), self.index(over or policy)], np.array([1, bool(over)])
        mean, margin = mean_and_margin(counts * [1, -1] @ self.by_campaign[pair, :, when].sum(-1))
        if self.by_post is not None:
            plays, earned = self.by_post[pair, :, when].reshape(2, 2, -1).swapaxes(0, 1)
            margin = np.hypot(
                np.nan_to_num(margin), margin_over_posts(*counts[:, None] * (plays, earned))
            )
        return float(mean), float(margin)

    def compare(self, policy: str, baseline: str) -> Comparison:
        """The paired difference in total reward, `policy` less `baseline`."""
        mean, margin = self._lead(policy, baseline)
        base = float(self.totals(baseline).mean()) or np.nan
        return Comparison(mean, mean - margin, mean + margin, mean / base, margin / base)

    def summary(self) -> pd.DataFrame:
        """By policy: the mean `total` over runs and its interval, `low` to `high`.

        Also the mean `per_campaign` and, if the oracle played, the share `of_oracle`.
        """
        total, margin = np.array([self._lead(policy, None) for policy in self.policies]).T
        table = pd.DataFrame(
            {"total": total, "low": total - margin, "high": total + margin},
            index=pd.Index(self.policies, name="policy"),
        )
        table["per_campaign"] = table["total"] / self.settings["campaigns"]
        if "oracle" in self.policies:
            table["of_oracle"] = table["total"] / table["total"]["oracle"]
        return table

    def _curves(self, x: str, mean: Floats, margin: Floats) -> pd.DataFrame:
        columns = {"mean": mean, "low": mean - margin, "high": mean + margin}
        rows = [self.policies, range(1, mean.shape[1] + 1)]
        index = pd.MultiIndex.from_product(rows, names=["policy", x])
        return pd.DataFrame({name: a.ravel() for name, a in columns.items()}, index).reset_index()

    def cumulative(self) -> pd.DataFrame:
        """By policy and round, counted over all campaigns: the reward so far, with its interval."""
        margin = self.margin_steps.cumsum(axis=1, dtype=float)
        if self.by_post is not None:  # the variance is taken to grow evenly within a campaign
            T, H = self.settings["campaigns"], self.settings["rounds"]
            for row, policy in zip(margin, self.policies, strict=True):
                ends = [0, *(self._lead(policy, None, np.s_[: t + 1])[1] ** 2 for t in range(T))]
                row[:] = np.sqrt(np.interp(np.arange(1, T * H + 1) / H, range(T + 1), ends))
        return self._curves("round", self.by_round.cumsum(axis=1) / self.settings["runs"], margin)

    def gains(self, baseline: str = "round-robin") -> pd.DataFrame:
        """By policy and campaign, the lead over `baseline` as a share of its mean campaign."""
        campaigns = [np.s_[t : t + 1] for t in range(self.settings["campaigns"])]
        leads = np.array([[self._lead(p, baseline, t) for t in campaigns] for p in self.policies])
        scale = self.by_campaign[self.index(baseline)].mean() or 1
        return self._curves("campaign", leads[..., 0] / scale, leads[..., 1] / scale)

    def regret(self) -> pd.DataFrame:
        """By policy and campaign: how many users it is behind the oracle so far."""
        so_far = [np.s_[: t + 1] for t in range(self.settings["campaigns"])]
        leads = np.array([[self._lead("oracle", p, t) for t in so_far] for p in self.policies])
        return self._curves("campaign", leads[..., 0], leads[..., 1])

    def to_frame(self) -> pd.DataFrame:
        """A tidy table of the reward by policy, run, campaign and, where it is kept, round."""
        rewards = self.by_campaign if self.rewards is None else self.rewards
        policy, *place = np.indices(rewards.shape, np.int32).reshape(rewards.ndim, -1)
        columns = dict(zip(("run", "campaign", "round"), place, strict=False))
        names = pd.Categorical.from_codes(policy, self.policies)
        return pd.DataFrame({"policy": names, **columns, "reward": rewards.ravel()})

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
        kept = self.by_campaign, self.by_round, self.margin_steps
        return Results(*kept, self.settings, self.by_post)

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
            for name in ("world", "L", "runs", "campaigns", "rounds", "seed"):
                if _as_json(part.settings[name]) != _as_json(settings[name]):
                    raise ValueError(f"results cannot be joined, as their {name} differs")
            if twice := settings["policies"].keys() & part.policies:
                raise ValueError(f"results cannot be joined, as both have {twice.pop()!r}")
            settings["policies"] |= part.settings["policies"]
        arrays: dict[str, Any] = {}
        for name in set.intersection(*(set(part._arrays()) for part in parts)):
            each = [getattr(part, name) for part in parts]
            if name == "by_post":  # each ends at the last post that it played
                posts = max(a.shape[-1] for a in each)
                each = [np.pad(a, [(0, 0)] * 3 + [(0, posts - a.shape[-1])]) for a in each]
            arrays[name] = np.concatenate(each)
        return Results(settings=settings, **arrays)

    def save(self, path: PathLike) -> None:
        """Write a versioned NumPy archive, without pickle, to exactly this `path`."""
        header = _as_json({"format": FORMAT, "settings": self.settings}).encode()
        arrays: dict[str, Any] = {"header": np.frombuffer(header, np.uint8), **self._arrays()}
        np.savez_compressed(content := io.BytesIO(), **arrays)
        write_whole(path, content.getvalue())

    @classmethod
    def load(cls, path: PathLike) -> "Results":
        """Read what `save` wrote to `path`, in this release or an earlier one."""
        content = io.BytesIO(Path(path).expanduser().read_bytes())
        try:
            arrays: dict[str, Any] = dict(np.lib.npyio.NpzFile(content, allow_pickle=False))
            header = json.loads(arrays.pop("header").tobytes())
            if header["format"] == 1 and "rewards" in arrays:  # it held no sums
                rewards, choices = arrays["rewards"][..., None], arrays["choices"]
                return cls.of(rewards, choices, np.array(-1), header["settings"])
            if header["format"] <= FORMAT:
                return cls(settings=header["settings"], **arrays)
        except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as e:
            raise ValueError(f"{path} is damaged, or is not a file of ecimp results") from e
        raise ValueError(f"{path} has the newer format {header['format']}; upgrade ecimp")

    def __repr__(self) -> str:
        sizes = ", ".join(f"{k}={self.settings[k]}" for k in ("L", "runs", "campaigns", "rounds"))
        return f"<Results on {self.settings['world'].get('name')}, {sizes}: {self.policies}>"


Aggregate = Results


def _as_json(value: Any) -> str:
    return json.dumps(value, default=str)
