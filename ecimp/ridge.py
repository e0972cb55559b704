"""Many ridge regressions that grow by a sample at a time and are refitted often."""

import numpy as np

from .arrays import Floats, Ints, vectorised

LARGEST_VARIANCE = 1e13  # beyond this, rounding swamps what a sample takes off a variance


class Rows:
    """Arrays that grow together. Blocks come as (runs, rows, ...), and are kept rows first.

    The loops below then go through all the runs for each row, so no step waits for the last.
    """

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
            wider = [np.empty((self._capacity, len(b), *b.shape[2:]), b.dtype) for b in blocks]
            for new, old in zip(wider, self.arrays, strict=False):
                new[:first] = old[:first]
            self.arrays = wider
        for array, block in zip(self.arrays, blocks, strict=True):
            array[first:count] = block.swapaxes(0, 1)
        self.count = count

    def filled(self) -> np.ndarray:
        """The first array so far, as (runs, rows, ...)."""
        return self.arrays[0][: self.count].swapaxes(0, 1)


class Ridges:
    """`groups` regressions in each of `runs`, with Σ = ηI + Σ φφ' and θ = Σ⁻¹ Σ φy (Eq. 7).

    φ has `d` features, η is `eta`, and `capacity` is how many samples to make room for at first.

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
        """Give the samples `x`, (runs, n, d), to the regressions `groups`, (runs, n)."""
        check_samples(self.theta, groups, x[:, :, None], self._eta)
        first = len(self)
        self._samples.append(x, x, x[..., 0], groups)  # the loop fills in the middle two
        _sherman_morrison(*self._samples.arrays, first, len(self), self._eta)

    def fit(self, targets: Floats) -> None:
        """Set θ, the attribute `theta`, from `targets` for the samples so far, (runs, samples)."""
        if targets.shape != (len(self.theta), len(self)):
            raise ValueError(f"targets must be {len(self.theta), len(self)}, not {targets.shape}")
        _solve(*self._samples.arrays, np.ascontiguousarray(targets.T), self.theta)

    def query(self, x: Floats) -> tuple[Floats, Floats]:
        """x·θ and x'Σ⁻¹x at the points `x`, (runs, groups, points, d)."""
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
        return mean.swapaxes(0, 1), variance[: now[0]].swapaxes(0, 1)


@vectorised
def dot(a: Floats, b: Floats) -> float:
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
        if not dot(x[r, i, p], x[r, i, p]) <= LARGEST_VARIANCE * eta:
            raise ValueError(
                "a feature is NaN, or too large for a ridge regression with this eta; scale the "
                "context (a timestamp, say) to about 1, or set context_scale to its length"
            )


@vectorised
def _sherman_morrison(
    x: Floats, u: Floats, norms: Floats, owners: Ints, first: int, count: int, eta: float
) -> None:
    """For each sample from `first` on: u = Σ⁻¹x / √(1 + x'Σ⁻¹x), with Σ as it was before."""
    _, runs, d = x.shape
    for new in range(first, count):
        for r in range(runs):
            for j in range(d):
                u[new, r, j] = x[new, r, j] / eta
        for i in range(new):
            for r in range(runs):
                if owners[i, r] == owners[new, r]:
                    along = dot(u[i, r], x[new, r])
                    for j in range(d):
                        u[new, r, j] -= along * u[i, r, j]
        for r in range(runs):
            norms[new, r] = norm = 1 / np.sqrt(1 + dot(u[new, r], x[new, r]))
            for j in range(d):
                u[new, r, j] *= norm


@vectorised
def _solve(x: Floats, u: Floats, norms: Floats, owners: Ints, y: Floats, theta: Floats) -> None:
    """θ = Σ⁻¹ Σ xy in every regression, by one sweep of recursive least squares."""
    (runs, _, d), step = theta.shape, np.empty(len(theta))
    theta[:] = 0
    for i in range(len(y)):
        for r in range(runs):
            step[r] = (y[i, r] - dot(x[i, r], theta[r, owners[i, r]])) * norms[i, r]
        for r in range(runs):
            own, size = np.uint32(owners[i, r]), step[r]
            for j in range(d):
                theta[r, own, j] += size * u[i, r, j]


@vectorised
def _query(
    u: Floats, owners: Ints, count: int, eta: float, theta: Floats, x: Floats
) -> tuple[Floats, Floats]:
    runs, groups, points, _ = x.shape
    mean, variance = np.empty(x.shape[:3]), np.empty(x.shape[:3])
    for r in range(runs):
        for g in range(groups):
            for p in range(points):
                mean[r, g, p] = dot(x[r, g, p], theta[r, g])
                variance[r, g, p] = dot(x[r, g, p], x[r, g, p]) / eta
    for i in range(count):
        for r in range(runs):
            g = owners[i, r]
            for p in range(points):
                variance[r, g, p] -= dot(x[r, g, p], u[i, r]) ** 2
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
    _, runs, points, _ = x.shape
    mean = np.empty((now[0], runs, points))
    for q in range(now[0]):
        for r in range(runs):
            for p in range(points):
                mean[q, r, p] = dot(x[q, r, p], theta[r, groups[q, r]])
                if q >= before[0]:
                    variance[q, r, p] = dot(x[q, r, p], x[q, r, p]) / eta
        for i in range(before[1] if q < before[0] else 0, now[1]):
            for r in range(runs):
                if owners[i, r] == groups[q, r]:
                    for p in range(points):
                        variance[q, r, p] -= dot(x[q, r, p], u[i, r]) ** 2
    return mean
