"""Many ridge regressions that grow by a sample at a time and are refitted often."""

import numpy as np

from . import kernels
from .arrays import Floats, Ints


class Rows:
    """Arrays shaped (runs, rows, ...) that grow together along their rows."""

    def __init__(self, capacity: int) -> None:
        self.count = 0
        self._capacity = capacity
        self.arrays: list[np.ndarray] = []

    def append(self, *blocks: np.ndarray) -> None:
        """Add one block of rows to each array."""
        first, self.count = self.count, self.count + blocks[0].shape[1]
        if not self.arrays or self.count > self._capacity:
            while self._capacity < self.count:
                self._capacity *= 2
            wider = [np.empty((len(b), self._capacity, *b.shape[2:]), b.dtype) for b in blocks]
            for new, old in zip(wider, self.arrays, strict=False):
                new[:, :first] = old[:, :first]
            self.arrays = wider
        for array, block in zip(self.arrays, blocks, strict=True):
            array[:, first : self.count] = block


class Ridges:
    """A group of regressions in each run: Σ and θ of Eq. 7.

    Σ⁻¹ is kept as I/η less one outer product per sample. A regression here seldom has more
    samples than features, so this is smaller and faster than a d by d matrix.
    """

    def __init__(self, runs: int, groups: int, d: int, eta: float, capacity: int) -> None:
        self.theta = np.zeros((runs, groups, d))
        self._eta = eta
        self._samples = Rows(capacity)
        self.add(np.empty((runs, 0), np.int64), np.empty((runs, 0, d)))

    def __len__(self) -> int:
        return self._samples.count

    def add(self, groups: Ints, x: Floats) -> None:
        """Give the samples x, (runs, n, d), to the regressions `groups`, (runs, n)."""
        first = len(self)
        self._samples.append(x, x, x[..., 0], groups)  # the kernel fills in the middle two
        x, u, norms, owners = self._samples.arrays
        kernels.ridge_add(x, u, norms, owners, first, len(self), self._eta)

    def fit(self, targets: Floats) -> None:
        """Set θ from one target for each sample so far, (runs, samples)."""
        x, u, norms, owners = self._samples.arrays
        kernels.ridge_fit(x, u, norms, owners, targets, self.theta)

    def query(self, x: Floats) -> tuple[Floats, Floats]:
        """x·θ and x'Σ⁻¹x at the points x, (runs, groups, points, d)."""
        _, u, _, owners = self._samples.arrays
        return kernels.ridge_query(u, owners, len(self), self._eta, self.theta, x)

    def refresh(self, points: Rows, since: int) -> tuple[Floats, Floats]:
        """`query` for rows of (x, group, variance) whose variances predate sample `since`."""
        _, u, _, owners = self._samples.arrays
        x, groups, variance = points.arrays
        mean = kernels.ridge_refresh(
            u, owners, since, len(self), self.theta, x, groups, variance, points.count
        )
        return mean, variance[:, : points.count]
