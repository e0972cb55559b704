"""Many ridge regressions that grow by a sample at a time and are refitted often (Eq. 7).

    Σ = ηI + Σᵢ φᵢφᵢ'        θ = Σ⁻¹ Σᵢ φᵢyᵢ

No matrix is stored. By the Sherman-Morrison formula, each sample takes one outer product off Σ⁻¹:

    Σ⁻¹ = I/η - Σᵢ uᵢuᵢ'     uᵢ = normᵢ · Σ⁻¹φᵢ     normᵢ = 1 / √(1 + φᵢ'Σ⁻¹φᵢ)

where the last two have Σ as it was before sample i. A regression here seldom has more samples than
features, and textbook inverses make a run 1.4 to 3.2 times as slow.

Samples are stored as (sample, run, ...), so that a loop over the runs reads adjacent memory.
"""

import numpy as np

from .arrays import Floats, Ints, vectorised, with_room

LARGEST_VARIANCE = 1e13  # beyond this, rounding swamps what a sample takes off a variance


class Ridges:
    """Ridge regressions, with Σ = ηI + Σ φφ' and θ = Σ⁻¹ Σ φy (Eq. 7).

    Parameters
    ----------
    runs
        How many runs are played side by side.
    groups
        How many regressions each run has.
    d
        How many features φ has.
    eta
        The penalty η.
    capacity
        How many samples to make room for at first.
    """

    def __init__(self, runs: int, groups: int, d: int, eta: float, capacity: int) -> None:
        self.eta = float(eta)
        self.theta = np.zeros((runs, groups, d))
        self.samples = 0
        self.phi = np.empty((capacity, runs, d))
        self.u = np.empty((capacity, runs, d))
        self.norm = np.empty((capacity, runs))
        self.owner = np.empty((capacity, runs), np.int64)  # the regression that has each sample

    def add(self, groups: Ints, x: Floats) -> None:
        """Give the features `x`, (runs, n, d), to the regressions `groups`, (runs, n)."""
        check_samples(self.theta, groups, x[:, :, None], self.eta)
        first = self.samples
        self.samples += groups.shape[1]
        if self.samples > len(self.phi):
            self.phi = with_room(self.phi, self.samples)
            self.u = with_room(self.u, self.samples)
            self.norm = with_room(self.norm, self.samples)
            self.owner = with_room(self.owner, self.samples)
        self.phi[first : self.samples] = x.swapaxes(0, 1)
        self.owner[first : self.samples] = groups.T
        _sherman_morrison(self.phi, self.u, self.norm, self.owner, self.eta, first, self.samples)

    def fit(self, targets: Floats) -> None:
        """Set θ, the attribute `theta`, from `targets` for the samples so far, (runs, samples)."""
        shape = (len(self.theta), self.samples)
        if targets.shape != shape:
            raise ValueError(f"targets must be {shape}, not {targets.shape}")
        y = np.ascontiguousarray(targets.T)
        _solve(self.phi, self.u, self.norm, self.owner, y, self.theta)

    def query(self, x: Floats) -> tuple[Floats, Floats]:
        """φ·θ and φ'Σ⁻¹φ at the features `x`, (runs, groups, points, d)."""
        runs, groups, d = self.theta.shape
        if x.ndim != 4 or x.shape != (runs, groups, x.shape[2], d):
            raise ValueError(f"points must be (runs, groups, points, d), not {x.shape}")
        return _query(x, self.theta, self.u, self.owner, self.eta, self.samples)


class KeptStates:
    """States at which some `Ridges` are queried again and again, as they grow.

    A state has a φ for each of its actions. Its variances φ'Σ⁻¹φ are kept, and only the newer
    samples are taken off them. Working them out afresh makes a run up to 2.6 times as slow.
    """

    def __init__(self, ridges: Ridges, actions: int, capacity: int) -> None:
        runs, _, d = ridges.theta.shape
        self.ridges = ridges
        self.states = 0
        self.phi = np.empty((capacity, runs, actions, d))
        self.group = np.empty((capacity, runs), np.int64)  # the regression that values each state
        self.variance = np.empty((capacity, runs, actions))
        self.states_seen = 0  # by the latest query
        self.samples_seen = 0

    def add(self, groups: Ints, phi: Floats) -> None:
        """Keep the states `phi`, (runs, n, actions, d), for the regressions `groups`, (runs, n)."""
        check_samples(self.ridges.theta, groups, phi, self.ridges.eta)
        first = self.states
        self.states += groups.shape[1]
        if self.states > len(self.phi):
            self.phi = with_room(self.phi, self.states)
            self.group = with_room(self.group, self.states)
            self.variance = with_room(self.variance, self.states)
        self.phi[first : self.states] = phi.swapaxes(0, 1)
        self.group[first : self.states] = groups.T

    def query(self) -> tuple[Floats, Floats]:
        """φ·θ and φ'Σ⁻¹φ at all the states, as (runs, states, actions)."""
        ridges = self.ridges
        phi = self.phi[: self.states]
        variance = self.variance[: self.states]
        mean = _query_again(
            phi,
            self.group,
            variance,
            theta=ridges.theta,
            u=ridges.u[: ridges.samples],
            owner=ridges.owner,
            eta=ridges.eta,
            states_seen=self.states_seen,
            samples_seen=self.samples_seen,
        )
        self.states_seen = self.states
        self.samples_seen = ridges.samples
        return mean.swapaxes(0, 1), variance.swapaxes(0, 1)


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
    phi: Floats, u: Floats, norm: Floats, owner: Ints, eta: float, first: int, samples: int
) -> None:
    """Fill in u and norm for each sample from `first` on."""
    _, runs, d = phi.shape
    for new in range(first, samples):
        # Σ⁻¹φ is φ/η, less the part along each earlier u of the same regression.
        for r in range(runs):
            for j in range(d):
                u[new, r, j] = phi[new, r, j] / eta
        for earlier in range(new):
            for r in range(runs):
                if owner[earlier, r] == owner[new, r]:
                    along = dot(u[earlier, r], phi[new, r])
                    for j in range(d):
                        u[new, r, j] -= along * u[earlier, r, j]
        for r in range(runs):
            factor = 1 / np.sqrt(1 + dot(u[new, r], phi[new, r]))
            norm[new, r] = factor
            for j in range(d):
                u[new, r, j] *= factor


@vectorised
def _solve(phi: Floats, u: Floats, norm: Floats, owner: Ints, y: Floats, theta: Floats) -> None:
    """Eq. 7's θ, exactly, by recursive least squares: each sample's error moves θ along its u."""
    runs, _, d = theta.shape
    error = np.empty(runs)
    theta[:] = 0
    for i in range(len(y)):
        for r in range(runs):
            error[r] = y[i, r] - dot(phi[i, r], theta[r, owner[i, r]])
        for r in range(runs):
            group = owner[i, r]
            step = error[r] * norm[i, r]
            for j in range(d):
                theta[r, group, j] += step * u[i, r, j]


@vectorised
def _query(
    phi: Floats, theta: Floats, u: Floats, owner: Ints, eta: float, samples: int
) -> tuple[Floats, Floats]:
    """φ·θ, and φ'Σ⁻¹φ = φ·φ/η - Σᵢ (φ·uᵢ)²."""
    runs, groups, points, _ = phi.shape
    mean = np.empty((runs, groups, points))
    variance = np.empty((runs, groups, points))
    for r in range(runs):
        for g in range(groups):
            for p in range(points):
                mean[r, g, p] = dot(phi[r, g, p], theta[r, g])
                variance[r, g, p] = dot(phi[r, g, p], phi[r, g, p]) / eta
    for i in range(samples):
        for r in range(runs):
            g = owner[i, r]
            for p in range(points):
                variance[r, g, p] -= dot(phi[r, g, p], u[i, r]) ** 2
    return mean, variance


@vectorised
def _query_again(
    phi: Floats,
    group: Ints,
    variance: Floats,
    theta: Floats,
    u: Floats,
    owner: Ints,
    eta: float,
    states_seen: int,
    samples_seen: int,
) -> Floats:
    """φ·θ for each action of each kept state. It also brings their φ'Σ⁻¹φ up to date."""
    states, runs, actions, _ = phi.shape
    mean = np.empty((states, runs, actions))
    for s in range(states):
        for r in range(runs):
            for a in range(actions):
                mean[s, r, a] = dot(phi[s, r, a], theta[r, group[s, r]])

        # A new state's variance starts at φ·φ/η. Each sample that it lacks takes off (φ·u)².
        if s < states_seen:
            first_sample = samples_seen
        else:
            first_sample = 0
            for r in range(runs):
                for a in range(actions):
                    variance[s, r, a] = dot(phi[s, r, a], phi[s, r, a]) / eta
        for i in range(first_sample, len(u)):
            for r in range(runs):
                if owner[i, r] == group[s, r]:
                    for a in range(actions):
                        variance[s, r, a] -= dot(phi[s, r, a], u[i, r]) ** 2
    return mean
