"""Separability of two classes, proved, for several prefixes of a sample in one warm-started search."""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import LANES, PANEL, ROUNDOFF, Bools, Floats, Ints, Singles, aligned, padded
from coversweep.tasks.kernels.active_set import ActiveSet, enforce, new_active_set
from coversweep.tasks.kernels.dependence import Dependence, new_dependence, proves_dependence
from coversweep.tasks.kernels.jit import inline, kernel, step
from coversweep.tasks.kernels.rows import (
    bounded_score,
    dot,
    fill,
    lanes_below,
    load_unpadded,
    panel_scores,
    set_multiple,
)
from coversweep.tasks.kernels.simd import first_lane, fma, larger, largest, load, magnitude, select, splat, store, total

_SEPARATED, _CONFLICT, _UNDECIDED = range(3)
_COMFORTABLE = 1e-3  # a margin above this, where active constraints have 1, is not worth enforcing


class Steering(NamedTuple):
    """The sample centred, scaled, signed and normalised. It guides the search; proofs use the originals."""

    centre: Floats
    scale: Floats
    plane: Floats  # the current weights in the original units, bias last
    panels: Singles
    weights: Singles


class Prefixes(NamedTuple):
    """Per trial, what was proved about its ascending prefix sizes."""

    passed: Ints  # this many sizes are separable
    decided: Bools  # the next size, if any, is inseparable
    planes: Floats  # weights and bias for the last separable size
    support: Ints  # the conflicting rows, or the search's last members; −1 pads


def new_prefixes(trials: int, d: int, support: int) -> Prefixes:
    passed, decided = np.zeros(trials, np.int64), np.zeros(trials, bool)
    return Prefixes(passed, decided, np.zeros((trials, d + 1)), np.full((trials, support), -1, np.int64))


def settle_prefixes(X: Floats, y: Floats, sizes: Ints, literal: bool = True) -> Prefixes:
    """For samples X (trial, point, feature) with labels ±1, find how many of the prefix sizes are separable.

    If `literal`, each float stands for its shortest decimal, and else for a number that was rounded to it.
    """
    trials, points, d = X.shape
    active = new_active_set(d + 1, points)
    vectors = aligned(3, padded(d + 1))
    panels = aligned(padded(points, PANEL) // PANEL, d + 1, PANEL, dtype=np.float32)
    steering = Steering(vectors[0], vectors[1], vectors[2], panels, np.zeros(d + 1, np.float32))
    found = new_prefixes(trials, d, len(active.members))
    exact_separation(X, y, sizes, literal, steering, active, new_dependence(d + 1, points), found)
    return found


@kernel
def exact_separation(
    X: Floats,
    y: Floats,
    sizes: Ints,
    literal: bool,
    steering: Steering,
    active: ActiveSet,
    proof: Dependence,
    found: Prefixes,
) -> None:
    d = X.shape[2]
    for trial in range(len(X)):
        points, labels = X[trial], y[trial]
        _choose_units(points, sizes[-1], steering)
        fill(active.weights, 0.0)
        count, packed, outcome = 0, 0, _SEPARATED
        for size in sizes:
            count, packed, outcome = _search(points, labels, size, steering, packed, active, count)
            if outcome != _SEPARATED:
                break
            found.passed[trial] += 1
            for j in range(d + 1):
                found.planes[trial, j] = steering.plane[j]
        for i in range(count):
            found.support[trial, i] = active.members[i]
        found.decided[trial] = outcome == _SEPARATED or (
            outcome == _CONFLICT and _proves_conflict(points, labels, active.members, count, literal, proof)
        )


@step
def _search(
    points: Floats, labels: Floats, size: int, steering: Steering, packed: int, active: ActiveSet, count: int
) -> tuple[int, int, int]:
    """Enforce violated rows among the first `size` until none is left or some conflict."""
    dimension = points.shape[1] + 1
    window = (4 * dimension + 63) & -PANEL  # tall samples are priced a window at a time, and packed only if reached
    start = 0
    for _ in range(1000 + 200 * dimension):
        row = -1
        for _window in range(0, size, window):
            stop = min(start + window, size)
            packed = _pack(points, labels, packed, stop, steering, active.entering)
            row = _worst_row(steering, active.weights, start, stop)
            start = stop if stop < size else 0
            if row >= 0:
                break
        if row < 0 or _steer(points[row], labels[row], steering, active.entering, active.weights) > 0.5:
            row = _first_unproved(points, labels, size, steering, active.weights)
            if row < 0:
                return count, packed, _SEPARATED
            if not _steer(points[row], labels[row], steering, active.entering, active.weights) < 0.5:
                break
        count, holds = enforce(active, count, row, dimension)
        if not holds:
            return count, packed, _CONFLICT
    return count, packed, _UNDECIDED


@step
def _choose_units(points: Floats, size: int, steering: Steering) -> None:
    """Centre each column on its mean and scale it by its mean deviation, both over a sample of rows."""
    d = points.shape[1]
    stride = 1 + size // (8 * d + 256)
    share = 1.0 / len(range(0, size, stride))
    centre, spread = steering.centre, steering.scale
    fill(centre, 0.0)
    fill(spread, 0.0)
    for i in range(0, size, stride):
        for j in range(0, d, LANES):
            store(centre, j, fma(load_unpadded(points[i], j), share, load(centre, j)))
    for i in range(0, size, stride):
        for j in range(0, d, LANES):
            store(spread, j, fma(magnitude(load_unpadded(points[i], j) - load(centre, j)), share, load(spread, j)))
    for j in range(d):
        constant = spread[j] <= 1e-14 * abs(centre[j])
        steering.scale[j] = 1.0 / (max(1.0, abs(centre[j])) if constant else spread[j])


@step
def _steer(point: Floats, label: float, steering: Steering, out: Floats, weights: Floats) -> float:
    """Write a row's unit constraint to `out`, and return its margin under the weights."""
    squares = splat(0.0)
    for j in range(0, len(out), LANES):
        part = (load_unpadded(point, j) - load(steering.centre, j)) * load(steering.scale, j)
        squares = fma(part, part, squares)
        store(out, j, part)
    factor = label / np.sqrt(total(squares) + 1.0)
    set_multiple(out, factor, out)
    out[len(point)] = factor
    return dot(out, weights)


@inline
def _pack(points: Floats, labels: Floats, packed: int, stop: int, steering: Steering, scratch: Floats) -> int:
    for i in range(packed, stop):
        _steer(points[i], labels[i], steering, scratch, scratch)
        panel, lane = i // PANEL, i % PANEL
        for j in range(len(steering.weights)):
            steering.panels[panel, j, lane] = scratch[j]
    return max(packed, stop)


@inline
def _worst_row(steering: Steering, weights: Floats, start: int, stop: int) -> int:
    """The row with the least margin in single precision, or −1 if all are comfortable."""
    for j in range(len(steering.weights)):
        steering.weights[j] = -weights[j]
    worst, deficit = -1, np.float32(-_COMFORTABLE)
    for first in range(start, stop, PANEL):
        deficits = select(
            lanes_below(stop - first), panel_scores(steering.panels, first // PANEL, steering.weights), -np.inf
        )
        if deficits > deficit:
            deficit = largest(larger(deficits, deficit))
            worst = first + first_lane(deficits >= deficit)
    return worst


@step
def _first_unproved(points: Floats, labels: Floats, size: int, steering: Steering, weights: Floats) -> int:
    """Put the weights in original units. Returns a row whose margin does not exceed its rounding bound, or −1."""
    d, plane = points.shape[1], steering.plane
    for j in range(0, len(plane), LANES):
        store(plane, j, load(weights, j) * load(steering.scale, j))
    bias = weights[d] - dot(plane, steering.centre)
    for i in range(size):
        score, error = bounded_score(points[i], plane)
        if not labels[i] * (score + bias) > error + 4 * ROUNDOFF * abs(bias):
            return i
    plane[d] = bias
    return -1


@step
def _proves_conflict(
    points: Floats, labels: Floats, members: Ints, count: int, literal: bool, proof: Dependence
) -> bool:
    d = points.shape[1]
    if count > len(proof.rows):
        return False
    for i in range(count):
        row = members[i]
        for j in range(d):
            proof.rows[i, j] = labels[row] * points[row, j]
        proof.rows[i, d] = labels[row]
    return proves_dependence(proof, count, d + 1, literal)
