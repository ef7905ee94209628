"""An RBF support vector machine, by LIBSVM's second-order SMO.

Both modes are one problem in signed coefficients β with Σβ = 0. Classification bounds β on one side and has no tube.
Regression's two variables per point are β's positive and negative parts, so a step stops at the kink at 0.
"""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import LANES, Bools, Floats, Ints, aligned, padded
from coversweep.tasks.kernels.elementary import exp
from coversweep.tasks.kernels.gram import GROUP, STRIP, gram_rows, new_strips, put
from coversweep.tasks.kernels.jit import inline, kernel, step
from coversweep.tasks.kernels.rows import fill
from coversweep.tasks.kernels.simd import Vector, first_lane, fma, larger, largest, load, select, splat, store

CACHE_BYTES = 2**28
_FLAT = 1e-12  # the curvature assumed between twins


class Problem(NamedTuple):
    gamma: float
    cost: float
    tolerance: float
    epsilon: float
    regression: bool


class Machine(NamedTuple):
    """Vectors over the points. In the padding `rising` is −∞ and `falling` is ∞, so it is never chosen."""

    beta: Floats
    fitted: Floats  # Σ β·kernel, without the bias
    rising: Floats  # the value that a point aims at while its β rises; −∞ if it cannot rise
    falling: Floats  # the same for a falling β; ∞ if it cannot fall


class KernelRows(NamedTuple):
    """Rows of the kernel matrix, computed a group at a time when first needed, and evicted oldest first."""

    strips: Floats
    squares: Floats
    rows: Floats  # (slot, row within the group, point)
    slot_of: Ints  # per group
    group_in: Ints  # per slot; the last entry is the next slot to use


def train_machines(X: Floats, targets: Floats, problem: Problem) -> tuple[Floats, Bools]:
    """The decision values on each sample's own points, and whether the tolerance was reached."""
    samples, points, d = X.shape
    width, groups = padded(points, STRIP), padded(points, GROUP) // GROUP
    slots = min(groups, max(2, CACHE_BYTES // (8 * GROUP * width)))
    indices = np.zeros(groups, np.int64), np.zeros(slots + 1, np.int64)
    cache = KernelRows(new_strips(points, d), aligned(width), aligned(slots, GROUP, width), *indices)
    values, converged = np.empty((samples, points)), np.empty(samples, bool)
    svm(X, targets, problem, Machine(*aligned(4, padded(points))), cache, values, converged)
    return values, converged


@kernel
def svm(
    X: Floats, targets: Floats, problem: Problem, machine: Machine, cache: KernelRows, values: Floats, converged: Bools
) -> None:
    samples, points, _ = X.shape
    for sample in range(samples):
        _load_points(X[sample], cache)
        fill(machine.beta, 0.0)
        fill(machine.fitted, 0.0)
        fill(machine.rising, -np.inf)
        fill(machine.falling, np.inf)
        for i in range(points):
            _aim(machine, i, targets[sample, i], problem)
        converged[sample] = _optimise(machine, targets[sample], problem, cache)
        bias = _bias(machine, points)
        for i in range(points):
            values[sample, i] = machine.fitted[i] + bias


@step
def _load_points(points: Floats, cache: KernelRows) -> None:
    for i in range(len(points)):
        for j in range(points.shape[1]):
            put(cache.strips, i, j, points[i, j] - points[0, j])  # the shift changes no distance, and saves digits
    for first in range(0, len(cache.squares), LANES):
        squares = splat(0.0)
        for j in range(points.shape[1]):
            coordinate = load(cache.strips, (first // STRIP, j, first % STRIP))
            squares = fma(coordinate, coordinate, squares)
        store(cache.squares, first, squares)
    for group in range(len(cache.slot_of)):
        cache.slot_of[group] = -1
    for slot in range(len(cache.rows)):
        cache.group_in[slot] = -1
    cache.group_in[-1] = 0


@inline
def _place(cache: KernelRows, point: int, keep: int, gamma: float) -> tuple[int, int]:
    """Where a point's kernel row is, once it has been computed. The row of the point `keep` stays where it is."""
    if cache.slot_of[point // GROUP] < 0:
        _compute_group(cache, point // GROUP, keep // GROUP, gamma)
    return cache.slot_of[point // GROUP], point % GROUP


@step
def _compute_group(cache: KernelRows, group: int, keep: int, gamma: float) -> None:
    slot = cache.group_in[-1]
    if cache.group_in[slot] == keep:
        slot = (slot + 1) % len(cache.rows)
    if cache.group_in[slot] >= 0:
        cache.slot_of[cache.group_in[slot]] = -1
    cache.slot_of[group], cache.group_in[slot], cache.group_in[-1] = slot, group, (slot + 1) % len(cache.rows)
    rows = cache.rows[slot]
    gram_rows(cache.strips, group * GROUP, rows)
    for i in range(GROUP):
        for j in range(0, rows.shape[1], LANES):
            distance = fma(load(rows, (i, j)), -2.0, load(cache.squares, j) + cache.squares[group * GROUP + i])
            store(rows, (i, j), exp(larger(0.0, distance) * -gamma))


@inline
def _limit(beta: float, target: float, direction: float, problem: Problem) -> float:
    """Where β must stop when it moves up (1) or down (−1): at the kink or at its bound."""
    may_leave_zero = problem.regression or target * direction > 0
    return direction * problem.cost if may_leave_zero and beta * direction >= 0 else 0.0


@inline
def _aim(machine: Machine, i: int, target: float, problem: Problem) -> None:
    beta, tube = machine.beta[i], problem.epsilon
    can_rise, can_fall = beta < _limit(beta, target, 1.0, problem), beta > _limit(beta, target, -1.0, problem)
    machine.rising[i] = target + (tube if beta < 0 else -tube) if can_rise else -np.inf
    machine.falling[i] = target - (tube if beta > 0 else -tube) if can_fall else np.inf


@step
def _optimise(machine: Machine, targets: Floats, problem: Problem, cache: KernelRows) -> bool:
    up, highest = _move_and_choose_riser(machine, 0.0, machine.beta, machine.beta)
    for _ in range(max(10**7, 100 * len(targets))):
        if up < 0:
            return True
        up_row = cache.rows[_place(cache, up, up, problem.gamma)]
        down, violation = _choose_faller(machine, up_row, highest)
        if down < 0 or violation < problem.tolerance:
            return True
        down_row = cache.rows[_place(cache, down, up, problem.gamma)]
        top = _limit(machine.beta[up], targets[up], 1.0, problem)
        bottom = _limit(machine.beta[down], targets[down], -1.0, problem)
        headroom, legroom = top - machine.beta[up], machine.beta[down] - bottom
        gain = highest - (machine.falling[down] - machine.fitted[down])
        length = min(gain / max(2.0 - 2.0 * up_row[down], _FLAT), headroom, legroom)
        machine.beta[up] = top if length == headroom else machine.beta[up] + length
        machine.beta[down] = bottom if length == legroom else machine.beta[down] - length
        _aim(machine, up, targets[up], problem)
        _aim(machine, down, targets[down], problem)
        up, highest = _move_and_choose_riser(machine, length, up_row, down_row)
    return False


@inline
def _best_lane(best: Vector, starts: Vector) -> tuple[int, float]:
    """From each lane's best value and the start of the vector where it lay, the best index (or −1) and value."""
    value = largest(best)
    lane = first_lane(best >= value)
    start = largest(select(1 << lane, starts, -1.0))
    return (int(start) + lane if start >= 0 else -1), value


@inline
def _move_and_choose_riser(machine: Machine, length: float, up_row: Floats, down_row: Floats) -> tuple[int, float]:
    best, starts = splat(-np.inf), splat(-1.0)
    for j in range(0, len(machine.fitted), LANES):
        fitted = fma(load(up_row, j) - load(down_row, j), length, load(machine.fitted, j))
        store(machine.fitted, j, fitted)
        shortfall = load(machine.rising, j) - fitted
        starts = select(shortfall > best, float(j), starts)
        best = larger(shortfall, best)
    return _best_lane(best, starts)


@inline
def _choose_faller(machine: Machine, up_row: Floats, highest: float) -> tuple[int, float]:
    """The partner that lowers the objective most, and the largest violation of the optimality conditions."""
    best, starts, violation = splat(0.0), splat(-1.0), splat(0.0)
    for j in range(0, len(machine.fitted), LANES):
        gain = larger(highest - (load(machine.falling, j) - load(machine.fitted, j)), 0.0)
        violation = larger(gain, violation)
        decrease = gain * gain / larger(1.0 - load(up_row, j), _FLAT)
        starts = select(decrease > best, float(j), starts)
        best = larger(decrease, best)
    return _best_lane(best, starts)[0], largest(violation)


@step
def _bias(machine: Machine, points: int) -> float:
    """The mean shortfall of the free points, or else the middle of the range that the bound ones allow."""
    low, high, free, count = -np.inf, np.inf, 0.0, 0
    for i in range(points):
        low = max(low, machine.rising[i] - machine.fitted[i])
        high = min(high, machine.falling[i] - machine.fitted[i])
        if machine.rising[i] == machine.falling[i]:
            free, count = free + machine.rising[i] - machine.fitted[i], count + 1
    return free / count if count else (low + high) / 2
