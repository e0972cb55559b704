"""Many ridge regressions that grow by a sample at a time and are refitted often."""

import numpy as np

from .arrays import Floats, Ints, vectorised

LARGEST_VARIANCE = 1e13  # beyond this, rounding swamps what a sample takes off a variance


class Rows:
    """Arrays shaped (runs, rows, ...) that grow together along their rows."""

    def __init__(self, capacity: int) -> None:
        self.count = 0
        self._capacity = max(capacity, 1)
        self.arrays: list[np.ndarray] = []

    def append(self, *blocks: np.ndarray) -> None:
        """Add one block of rows to each array."""
        first, count = self.count, self.count + blocks[0].shape[1]
        if not self.arrays or count > self._capacity:
            while self._capacity < count:
                self._capacity *= 2
            wider = [np.empty((len(b), self._capacity, *b.shape[2:]), b.dtype) for b in blocks]
            for new, old in zip(wider, self.arrays, strict=False):
                new[:, :first] = old[:, :first]
            self.arrays = wider
        for array, block in zip(self.arrays, blocks, strict=True):
            array[:, first:count] = block
        self.count = count

    def filled(self) -> np.ndarray:
        """The rows of the first array so far."""
        return self.arrays[0][:, : self.count]


class Ridges:
    """`groups` regressions in each run, with Σ = ηI + Σ φφ' and θ = Σ⁻¹ Σ φy (Eq. 7).

    Σ⁻¹ is kept as I/η less one outer product uu' for each sample. A regression here seldom has
    more samples than features, so this is about 3 times as fast as a d by d matrix.
    """

    def __init__(self, runs: int, groups: int, d: int, eta: float, capacity: int) -> None:
        self.theta = np.zeros((runs, groups, d))
        self._eta = float(eta)
        self._samples, self._watched = Rows(capacity), Rows(capacity)
        no_x = np.empty((runs, 0, d))
        self._samples.append(no_x, no_x, no_x[..., 0], np.empty((runs, 0), np.int64))
        self._counted = 0, 0  # the watched points, and the samples, that the variances allow for

    def __len__(self) -> int:
        return self._samples.count

    def add(self, groups: Ints, x: Floats) -> None:
        """Give the samples x, (runs, n, d), to the regressions `groups`, (runs, n)."""
        check_samples(self.theta, groups, x[:, :, None], self._eta)
        first = len(self)
        self._samples.append(x, x, x[..., 0], groups)  # the loop fills in the middle two
        _sherman_morrison(*self._samples.arrays, first, len(self), self._eta)

    def fit(self, targets: Floats) -> None:
        """Set θ from one target for each sample so far, (runs, samples)."""
        if targets.shape != (len(self.theta), len(self)):
            raise ValueError(f"targets must be {len(self.theta), len(self)}, not {targets.shape}")
        _solve(*self._samples.arrays, targets, self.theta)

    def query(self, x: Floats) -> tuple[Floats, Floats]:
        """x·θ and x'Σ⁻¹x at the points x, (runs, groups, points, d)."""
        if x.ndim != 4 or (*x.shape[:2], x.shape[3]) != self.theta.shape:
            raise ValueError(f"points must be (runs, groups, points, d), not {x.shape}")
        _, u, _, owners = self._samples.arrays
        return _query(u, owners, len(self), self._eta, self.theta, x)

    def watch(self, groups: Ints, x: Floats) -> None:
        """Keep points, (runs, n, points, d), at which the regressions `groups` are asked often."""
        check_samples(self.theta, groups, x, self._eta)
        self._watched.append(x, groups, x[..., 0])

    def watched(self) -> tuple[Floats, Floats]:
        """`query` at all those points. Keeping their variances saves up to a third of a run."""
        (_, u, _, owners), now = self._samples.arrays, (self._watched.count, len(self))
        x, groups, variance = self._watched.arrays
        mean = _requery(u, owners, self._eta, self.theta, x, groups, variance, self._counted, now)
        self._counted = now
        return mean, variance[:, : now[0]]


@vectorised
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@vectorised
def check_samples(theta: Floats, groups: Ints, x: Floats, eta: float) -> None:
    """Refuse bad groups and sizes, which the loops do not check, and features beyond precision."""
    if groups.shape != x.shape[:2] or len(x) != len(theta) or x.shape[3] != theta.shape[2]:
        raise ValueError("there must be one group, and d features, for each sample of each run")
    for r, i, p in np.ndindex(x.shape[:3]):
        if not 0 <= groups[r, i] < theta.shape[1]:
            raise ValueError("a sample's group must be the number of a regression")
        if not _dot(x[r, i, p], x[r, i, p]) <= LARGEST_VARIANCE * eta:
            raise ValueError(
                "a feature is NaN, or too large for a ridge regression with this eta; scale the "
                "context (a timestamp, say) to about 1, or set context_scale to its length"
            )


@vectorised
def _sherman_morrison(
    x: Floats, u: Floats, norms: Floats, owners: Ints, first: int, count: int, eta: float
) -> None:
    """For each sample from `first` on: u = Σ⁻¹x / √(1 + x'Σ⁻¹x), with Σ as it was before."""
    for r in range(len(x)):
        for new in range(first, count):
            sample, column = x[r, new], u[r, new]
            for j in range(len(column)):
                column[j] = sample[j] / eta
            for i in range(new):
                if owners[r, i] == owners[r, new]:
                    along = _dot(u[r, i], sample)
                    for j in range(len(column)):
                        column[j] -= along * u[r, i, j]
            norm = norms[r, new] = 1 / np.sqrt(1 + _dot(column, sample))
            for j in range(len(column)):
                column[j] *= norm


@vectorised
def _solve(x: Floats, u: Floats, norms: Floats, owners: Ints, y: Floats, theta: Floats) -> None:
    """θ = Σ⁻¹ Σ xy in every regression, by one sweep of recursive least squares."""
    theta[:] = 0
    for r in range(len(x)):
        for i in range(y.shape[1]):
            own = theta[r, owners[r, i]]
            step = (y[r, i] - _dot(x[r, i], own)) * norms[r, i]
            for j in range(len(own)):
                own[j] += step * u[r, i, j]


@vectorised
def _query(
    u: Floats, owners: Ints, count: int, eta: float, theta: Floats, x: Floats
) -> tuple[Floats, Floats]:
    runs, groups, points, _ = x.shape
    mean, variance = np.empty(x.shape[:3]), np.empty(x.shape[:3])
    for r in range(runs):
        for g in range(groups):
            for p in range(points):
                mean[r, g, p] = _dot(x[r, g, p], theta[r, g])
                variance[r, g, p] = _dot(x[r, g, p], x[r, g, p]) / eta
        for i in range(count):
            g = owners[r, i]
            for p in range(points):
                variance[r, g, p] -= _dot(x[r, g, p], u[r, i]) ** 2
    return mean, variance


@vectorised
def _requery(
    u: Floats,
    owners: Ints,
    eta: float,
    theta: Floats,
    x: Floats,
    groups: Ints,
    variance: Floats,
    before: tuple[int, int],
    now: tuple[int, int],
) -> Floats:
    """The means at the watched points. Their variances take in the samples that they lack."""
    mean = np.empty((len(x), now[0], x.shape[2]))
    for r in range(len(x)):
        for q in range(now[0]):
            for p in range(x.shape[2]):
                mean[r, q, p] = _dot(x[r, q, p], theta[r, groups[r, q]])
                if q >= before[0]:
                    variance[r, q, p] = _dot(x[r, q, p], x[r, q, p]) / eta
            for i in range(before[1] if q < before[0] else 0, now[1]):
                if owners[r, i] == groups[r, q]:
                    for p in range(x.shape[2]):
                        variance[r, q, p] -= _dot(x[r, q, p], u[r, i]) ** 2
    return mean
