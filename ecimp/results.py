"""What an experiment found: arrays, the settings that made them, and intervals over runs."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from . import checks
from .arrays import Floats, Ints
from .files import PathLike, write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1


def mean_and_margin(samples: np.ndarray, axis: int = 0) -> tuple[Floats, Floats]:
    """The mean and the half-width of its 95% Student interval, which is NaN for one sample."""
    from scipy.special import stdtrit

    mean, n = samples.mean(axis=axis), samples.shape[axis]
    if n < 2:
        return mean, mean * np.nan
    return mean, stdtrit(n - 1, 0.975) * samples.std(axis=axis, ddof=1) / np.sqrt(n)


class Comparison(NamedTuple):
    """How much more one policy earned than another, paired run by run."""

    difference: float
    """The mean difference in total reward."""
    low: float
    """The lower end of its 95% interval."""
    high: float
    """The upper end."""
    relative: float
    """The difference as a share of the second policy's total."""

    @property
    def verdict(self) -> str:
        """One of "better", "worse" and "no clear difference"."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "no clear difference"


class Aggregate:
    """Results without each run's single rounds: enough for every table and figure."""

    _STORED: tuple[str, ...] = ("by_campaign", "by_round", "margin_steps")

    def __init__(
        self, by_campaign: Ints, by_round: Ints, margin_steps: Floats, settings: dict[str, Any]
    ) -> None:
        self.by_campaign = by_campaign
        """(policy, run, campaign): new users in each campaign."""
        self.by_round = by_round
        """(policy, step): new users in each round of each campaign, summed over runs."""
        self.margin_steps = margin_steps
        """(policy, step): growth of the cumulative reward's 95% half-width."""
        self.settings = settings
        """The sizes, the seed, the policies, and the world with its fingerprint."""

    @property
    def policies(self) -> list[str]:
        """The policies' labels, in the order of the arrays' first axis."""
        return list(self.settings["policies"])

    def index(self, policy: str) -> int:
        """Where a policy is on the arrays' first axis."""
        checks.one_of("policy", policy, self.policies)
        return self.policies.index(policy)

    def totals(self, policy: str) -> Ints:
        """A policy's total reward in each run."""
        return self.by_campaign[self.index(policy)].sum(axis=-1)

    def summary(self) -> pd.DataFrame:
        """By policy: the mean `total` over runs and its 95% interval, `low` to `high`.

        Also the mean `per_campaign` and, if the oracle played, the share `of_oracle`.
        """
        total, margin = mean_and_margin(self.by_campaign.sum(axis=-1), axis=1)
        table = pd.DataFrame(
            {"total": total, "low": total - margin, "high": total + margin},
            index=pd.Index(self.policies, name="policy"),
        )
        table["per_campaign"] = table["total"] / self.settings["campaigns"]
        if "oracle" in self.policies:
            table["of_oracle"] = table["total"] / table["total"]["oracle"]
        return table

    def compare(self, policy: str, baseline: str) -> Comparison:
        """The paired difference in total reward, `policy` less `baseline`."""
        mean, margin = map(float, mean_and_margin(self.totals(policy) - self.totals(baseline)))
        base = float(self.totals(baseline).mean())
        return Comparison(mean, mean - margin, mean + margin, mean / base if base else np.nan)

    def plot(self, policies: list[str] | None = None) -> "Figure":
        """The paper's figure: cumulative reward with bands, and a zoom on the last 100 rounds."""
        from .plots import cumulative

        return cumulative(self, policies)

    def plot_gain(
        self, baseline: str = "round-robin", policies: list[str] | None = None
    ) -> "Figure":
        """Each campaign's gain over a baseline, which cumulative curves hide."""
        from .plots import gain

        return gain(self, baseline, policies)

    def save(self, path: PathLike) -> None:
        """Write a versioned NumPy archive, without pickle, to exactly this path."""
        header = json.dumps({"format": FORMAT, "settings": self.settings}, default=str)
        arrays = {name: getattr(self, name) for name in self._STORED}
        content = io.BytesIO()
        np.savez_compressed(content, header=np.frombuffer(header.encode(), np.uint8), **arrays)
        write_whole(path, content.getvalue())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote."""
        content = io.BytesIO(Path(path).expanduser().read_bytes())
        try:
            archive = np.lib.npyio.NpzFile(content, allow_pickle=False)
            header = json.loads(archive["header"].tobytes())
            if header["format"] <= FORMAT:
                arrays = {name: archive[name] for name in cls._STORED}
                return cls(settings=header["settings"], **arrays)
        except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as e:
            raise ValueError(f"{path} is damaged, or is not a file of ecimp results") from e
        raise ValueError(
            f"{path} has the newer format {header['format']}; upgrade ecimp to read it"
        )

    def __repr__(self) -> str:
        sizes = ", ".join(f"{k}={self.settings[k]}" for k in ("L", "runs", "campaigns", "rounds"))
        return (
            f"<{type(self).__name__} on {self.settings['world']['name']}, {sizes}: {self.policies}>"
        )


class Results(Aggregate):
    """What `run` returns. Intervals are over runs, and comparisons pair runs that share draws."""

    _STORED = ("rewards", "choices")

    def __init__(self, rewards: Ints, choices: Ints, settings: dict[str, Any]) -> None:
        self.rewards = rewards
        """(policy, run, campaign, round): new users."""
        self.choices = choices
        """(policy, run, campaign, round, L): who was played, best first."""
        steps = rewards.reshape(*rewards.shape[:2], -1)
        margins = np.array([mean_and_margin(own.cumsum(axis=1))[1] for own in steps])
        margin_steps = np.diff(margins.round(1), prepend=0).round(1).astype(np.float32)
        super().__init__(rewards.sum(axis=-1), steps.sum(axis=1), margin_steps, settings)

    def aggregate(self) -> Aggregate:
        """A much smaller object that gives the same tables and figures."""
        return Aggregate(self.by_campaign, self.by_round, self.margin_steps, self.settings)

    def to_frame(self) -> pd.DataFrame:
        """A tidy table: one row for each policy, run, campaign and round, with its reward."""
        policy, *place = np.indices(self.rewards.shape, np.int32).reshape(4, -1)
        columns = dict(zip(("run", "campaign", "round"), place, strict=True))
        names = pd.Categorical.from_codes(policy, self.policies)
        return pd.DataFrame({"policy": names, **columns, "reward": self.rewards.ravel()})
