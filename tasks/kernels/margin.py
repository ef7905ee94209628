"""Separability with a margin, proved. It holds exactly when the two classes' hulls are twice the margin apart."""

import numpy as np

from coversweep.tasks.arrays import LANES, ROUNDOFF, UNDERFLOW, Floats, Ints, aligned, padded
from coversweep.tasks.kernels.active_set import ActiveSet, enforce, new_active_set
from coversweep.tasks.kernels.jit import kernel, step
from coversweep.tasks.kernels.rows import bounded_score, dot, fill, load_unpadded
from coversweep.tasks.kernels.simd import fma, load, magnitude, store
from coversweep.tasks.kernels.two_class import Prefixes, new_prefixes


def settle_margin_prefixes(X: Floats, y: Floats, sizes: Ints, margin: float) -> Prefixes:
    """`settle_prefixes` for a positive margin. It reports no planes and no support."""
    trials, points, d = X.shape
    found = new_prefixes(trials, d, 0)
    margin_separation(X, y, sizes, 2.0 * margin, new_active_set(d, points), aligned(2, padded(d)), found)
    return found


@kernel
def margin_separation(
    X: Floats, y: Floats, sizes: Ints, gap: float, active: ActiveSet, sums: Floats, found: Prefixes
) -> None:
    d = X.shape[2]
    for trial in range(len(X)):
        points, labels = X[trial], y[trial]
        fill(active.weights, 0.0)
        count, unit = 0, 1.0 / _extent(points)
        for _ in range(len(sizes) + 1000 + 500 * d):
            positive, negative, apart = _closest_pair(points, labels, sizes[found.passed[trial]], active.weights)
            length = np.sqrt(dot(active.weights, active.weights) + UNDERFLOW)
            if min(positive, negative) < 0 or apart > gap * length * (1 + (d + 16) * ROUNDOFF):
                found.passed[trial] += 1
                if found.passed[trial] == len(sizes):
                    found.decided[trial] = True
                    break
                continue
            for j in range(0, d, LANES):
                store(
                    active.entering, j, (load_unpadded(points[positive], j) - load_unpadded(points[negative], j)) * unit
                )
            if not dot(active.entering, active.weights) < 1 - 1e-9:
                break
            count, holds = enforce(active, count, positive * len(points) + negative, d)
            if not holds or dot(active.weights, active.weights) * (gap * unit) ** 2 > 1:
                found.decided[trial] = _proves_hulls_near(points, active, count, gap, sums)
                if found.decided[trial] or not holds:
                    break


@step
def _extent(points: Floats) -> float:
    """About the distance between two points."""
    peak = UNDERFLOW
    for i in range(1, min(len(points), 16)):
        for j in range(points.shape[1]):
            peak = max(peak, abs(points[i, j] - points[0, j]))
    return 1.0 if peak == UNDERFLOW else float(peak * np.sqrt(points.shape[1]) / 2)


@step
def _closest_pair(points: Floats, labels: Floats, size: int, weights: Floats) -> tuple[int, int, float]:
    """The lowest positive and the highest negative (−1 if absent), and a lower bound on their scores' difference."""
    positive, negative, lowest, highest, finite = -1, -1, np.inf, -np.inf, True
    for i in range(size):
        score, error = bounded_score(points[i], weights)
        finite &= error < np.inf
        if labels[i] > 0 and not score - 2 * error >= lowest:
            positive, lowest = i, score - 2 * error
        if labels[i] < 0 and not score + 2 * error <= highest:
            negative, highest = i, score + 2 * error
    return positive, negative, lowest - highest if finite else np.nan


@step
def _proves_hulls_near(points: Floats, active: ActiveSet, count: int, gap: float, sums: Floats) -> bool:
    """Whether the multipliers mix the members' differences into a vector provably shorter than `gap`."""
    d, mixture, bulk = points.shape[1], sums[0], sums[1]
    fill(mixture, 0.0)
    fill(bulk, 0.0)
    mass = 0.0
    for i in range(count):
        share = max(active.multipliers[i], 0.0)
        mass += share
        for j in range(0, d, LANES):
            a = load_unpadded(points[active.members[i] // len(points)], j)
            b = load_unpadded(points[active.members[i] % len(points)], j)
            store(mixture, j, fma(a - b, share, load(mixture, j)))
            store(bulk, j, fma(magnitude(a) + magnitude(b) + UNDERFLOW, share, load(bulk, j)))
    rounding = 2 * (count + d + 8) * ROUNDOFF
    length = np.sqrt(dot(mixture, mixture) + UNDERFLOW) + rounding * np.sqrt(dot(bulk, bulk) + UNDERFLOW)
    return bool(length * (1 + rounding) < gap * mass < np.inf)
