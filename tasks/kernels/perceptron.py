"""Rosenblatt's rule: zero start, unit step, rows in order, a bias input of 1."""

import numpy as np

from coversweep.tasks.arrays import LANES, Bools, Floats, aligned, padded
from coversweep.tasks.kernels.gram import GROUP, STRIP, gram_rows, new_strips, put
from coversweep.tasks.kernels.jit import inline, kernel, step
from coversweep.tasks.kernels.rows import add_multiple, dot, fill
from coversweep.tasks.kernels.simd import Vector, first_lane, load, store

_GRAM_POINTS = 2048  # beyond this the Gram matrix leaves the cache


def train_perceptrons(X: Floats, y: Floats, epochs: int) -> tuple[Floats, Bools]:
    """The final scores of each sample's points, and whether training ended with a clean epoch."""
    samples, points, d = X.shape
    scores, converged = np.empty((samples, points)), np.empty(samples, bool)
    if points < min(6 * d + 96, _GRAM_POINTS):
        gram = aligned(padded(points, GROUP) + 1, padded(points, STRIP))
        gram_perceptron(X, y, epochs, new_strips(points, d + 1), gram[:-1], gram[-1], scores, converged)
    else:
        rows = aligned(points + 1, padded(d + 1))
        primal_perceptron(X, y, epochs, rows[:-1], rows[-1], scores, converged)
    return scores, converged


@kernel
def gram_perceptron(
    X: Floats, y: Floats, epochs: int, strips: Floats, gram: Floats, margins: Floats, scores: Floats, converged: Bools
) -> None:
    """Keeps every row's margin. Adding a row to the weights moves them all by that row of the Gram matrix."""
    samples, points, d = X.shape
    for sample in range(samples):
        fill(margins, 1.0)  # the padding is never a mistake
        for i in range(points):
            margins[i] = 0.0
            put(strips, i, d, y[sample, i])
            for j in range(d):
                put(strips, i, j, y[sample, i] * X[sample, i, j])
        for first in range(0, points, GROUP):
            gram_rows(strips, first, gram[first:])
        clean = False
        for _ in range(epochs):
            clean = _gram_epoch(gram, margins)
            if clean:
                break
        for i in range(points):
            scores[sample, i] = y[sample, i] * margins[i]
            clean = margins[i] > 0 and (i == 0 or clean)
        converged[sample] = clean


@inline
def _gram_epoch(gram: Floats, margins: Floats) -> bool:
    """Mistakes within two vectors are found in registers, and added to all the margins two at a time."""
    clean = True
    for first in range(0, len(margins), STRIP):
        low, high = load(margins, first), load(margins, first + LANES)
        mistakes = (low <= 0.0) | (high <= 0.0) << LANES
        while mistakes:
            clean = False
            one, low, high, mistakes = _next_mistake(gram, first, low, high, mistakes)
            if not mistakes:
                for j in range(0, len(margins), STRIP):
                    for at in (j, j + LANES):
                        store(margins, at, load(margins, at) + load(gram, (one, at)))
                break
            two, low, high, mistakes = _next_mistake(gram, first, low, high, mistakes)
            for j in range(0, len(margins), STRIP):
                for at in (j, j + LANES):
                    store(margins, at, load(margins, at) + load(gram, (one, at)) + load(gram, (two, at)))
    return clean


@inline
def _next_mistake(
    gram: Floats, first: int, low: Vector, high: Vector, mistakes: int
) -> tuple[int, Vector, Vector, int]:
    """Its row, the vectors' margins once it is added, and the later lanes that are then mistakes."""
    lane = first_lane(mistakes)
    low, high = low + load(gram, (first + lane, first)), high + load(gram, (first + lane, first + LANES))
    return first + lane, low, high, ((low <= 0.0) | (high <= 0.0) << LANES) & (-2 << lane)


@kernel
def primal_perceptron(
    X: Floats, y: Floats, epochs: int, rows: Floats, weights: Floats, scores: Floats, converged: Bools
) -> None:
    samples, points, d = X.shape
    for sample in range(samples):
        for i in range(points):
            rows[i, d] = y[sample, i]
            for j in range(d):
                rows[i, j] = y[sample, i] * X[sample, i, j]
        fixed_increment(rows, weights, epochs)
        converged[sample] = True
        for i in range(points):
            margin = dot(rows[i], weights)
            scores[sample, i] = y[sample, i] * margin
            converged[sample] &= margin > 0


@step
def fixed_increment(rows: Floats, weights: Floats, epochs: int) -> int:
    """From zero, add each signed row that does not score above 0. Returns the number of epochs with a mistake."""
    fill(weights, 0.0)
    for epoch in range(epochs):
        clean = True
        for i in range(len(rows)):
            if dot(rows[i], weights) <= 0.0:
                add_multiple(weights, 1.0, rows[i])
                clean = False
        if clean:
            return epoch
    return epochs
