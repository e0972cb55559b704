"""One policy against another, and the one rule by which a difference is called clear."""

import math
from typing import NamedTuple

import numpy as np

from .intervals import mean_and_margin

BETTER = "better"
WORSE = "worse"
UNCLEAR = "no clear difference"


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

    @classmethod
    def of(cls, difference: float, margin: float, base: float) -> "Comparison":
        """From a difference, its margin and the second policy's total, all in users.

        :meta private:
        """
        base = base or math.nan
        low = difference - margin
        high = difference + margin
        return cls(difference, low, high, difference / base, margin / base)

    @classmethod
    def paired(cls, first: np.ndarray, second: np.ndarray) -> "Comparison":
        """From two policies' totals in each run.

        :meta private:
        """
        mean, margin = mean_and_margin(np.asarray(first) - np.asarray(second))
        return cls.of(float(mean), float(margin), float(np.mean(second)))

    @property
    def verdict(self) -> str:
        """It is "better" or "worse" if the interval leaves out 0, or else "no clear difference"."""
        if self.low > 0:
            return BETTER
        return WORSE if self.high < 0 else UNCLEAR

    @property
    def text(self) -> str:
        """The share and its margin, such as "+3.1% ± 0.4%", with more digits if they are tiny."""
        if math.isnan(self.relative):
            return f"{self.difference:+z,.0f} users"
        digits = self._digits()
        share = f"{self.relative:+z.{digits}%}"
        return share if math.isnan(self.margin) else f"{share} ± {self.margin:.{digits}%}"

    def _digits(self) -> int:
        size = np.nansum([abs(self.relative), self.margin])
        if self.margin > 0.1:
            return 0
        if size == 0 or size >= 0.005:
            return 1
        return 2 if size >= 0.0005 else 3
