"""The second paper's iterative solvers. For each row they look for weights that put it first, and prove nothing."""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import Floats, Ints, aligned, padded
from coversweep.tasks.kernels.jit import kernel, step
from coversweep.tasks.kernels.perceptron import fixed_increment
from coversweep.tasks.kernels.rows import add_multiple, dot, fill, set_multiple

_FIRST_DAMPING, _MOST_DAMPING = 1e-3, 1e10


def alpha_weights(X: Floats, subjects: Ints, differences: bool, epochs: int) -> tuple[Floats, Ints]:
    """Weights (trial, subject, feature), and the epochs that each took."""
    trials, points, d = X.shape
    weights, used = np.empty((trials, len(subjects), d)), np.empty((trials, len(subjects)), np.int64)
    rows = aligned(points + 1, padded(d + (not differences)))
    alpha_perceptron(X, subjects, differences, epochs, rows[:-1], rows[-1], weights, used)
    return weights, used


@kernel
def alpha_perceptron(
    X: Floats,
    subjects: Ints,
    differences: bool,
    epochs: int,
    rows: Floats,
    learned: Floats,
    weights: Floats,
    used: Ints,
) -> None:
    for trial in range(len(X)):
        for index, subject in enumerate(subjects):
            count = _unit_differences(X[trial], subject, rows) if differences else _signed_rows(X[trial], subject, rows)
            fill(learned, 0.0)
            used[trial, index] = fixed_increment(rows[:count], learned, epochs) if count else 0
            for j in range(X.shape[2]):
                weights[trial, index, j] = learned[j]


@step
def _unit_differences(points: Floats, subject: int, rows: Floats) -> int:
    """Returns how many there are, or 0 if the subject has a twin, from which no direction leads away."""
    count = 0
    for other in range(len(points)):
        if other != subject:
            for j in range(points.shape[1]):
                rows[count, j] = points[subject, j] - points[other, j]
            squares = dot(rows[count], rows[count])
            if squares == 0.0:
                return 0
            set_multiple(rows[count], 1.0 / np.sqrt(squares), rows[count])
            count += 1
    return count


@step
def _signed_rows(points: Floats, subject: int, rows: Floats) -> int:
    d = points.shape[1]
    for i in range(len(points)):
        rows[i, d] = 1.0 if i == subject else -1.0
        for j in range(d):
            rows[i, j] = rows[i, d] * points[i, j]
    return len(points)


class Fit(NamedTuple):
    rows: Floats  # with a bias input of 1
    outputs: Floats
    weights: Floats
    candidate: Floats
    gradient: Floats
    curvature: Floats  # JᵀJ
    factor: Floats  # the Cholesky factor of the damped curvature


def marquardt_weights(X: Floats, subjects: Ints, epochs: int) -> tuple[Floats, Ints]:
    """Like `alpha_weights`, for a net tanh(w·x + b) with the targets ±1. X should be standardised."""
    trials, points, d = X.shape
    weights, used = np.empty((trials, len(subjects), d)), np.empty((trials, len(subjects)), np.int64)
    width = padded(d + 1)
    fit = Fit(aligned(points, width), np.empty(points), *aligned(3, width), *aligned(2, d + 1, width))
    levenberg_marquardt(X, subjects, epochs, fit, weights, used)
    return weights, used


@kernel
def levenberg_marquardt(X: Floats, subjects: Ints, epochs: int, fit: Fit, weights: Floats, used: Ints) -> None:
    trials, points, d = X.shape
    for trial in range(trials):
        for i in range(points):
            fit.rows[i, d] = 1.0
            for j in range(d):
                fit.rows[i, j] = X[trial, i, j]
        for index, subject in enumerate(subjects):
            used[trial, index] = _train(fit, subject, epochs)
            for j in range(d):
                weights[trial, index, j] = fit.weights[j]


@step
def _train(fit: Fit, subject: int, epochs: int) -> int:
    """An epoch is one accepted step. Training stops when the subject scores highest, or no damping helps."""
    fill(fit.weights, 0.0)
    damping, (error, first) = _FIRST_DAMPING, _evaluate(fit, subject, fit.weights)
    for epoch in range(epochs):
        if first:
            return epoch
        _linearise(fit, subject)
        while True:
            _propose(fit, damping)
            proposed, first = _evaluate(fit, subject, fit.candidate)
            if proposed < error:
                break
            damping *= 10
            if damping > _MOST_DAMPING:
                return epoch + 1
        set_multiple(fit.weights, 1.0, fit.candidate)
        damping, error = max(damping / 10, 1e-20), proposed
    return epochs


@step
def _evaluate(fit: Fit, subject: int, weights: Floats) -> tuple[float, bool]:
    """Set the outputs. Returns the squared error, and whether the subject scores highest."""
    own, error, first = dot(fit.rows[subject], weights), 0.0, True
    for i in range(len(fit.rows)):
        score = dot(fit.rows[i], weights)
        fit.outputs[i] = 1.0 - 2.0 / (np.exp(2.0 * score) + 1.0)
        error += (fit.outputs[i] - (1.0 if i == subject else -1.0)) ** 2
        first &= i == subject or score < own
    return error, first


@step
def _linearise(fit: Fit, subject: int) -> None:
    fill(fit.gradient, 0.0)
    for row in fit.curvature:
        fill(row, 0.0)
    for i in range(len(fit.rows)):
        slope = 1.0 - fit.outputs[i] ** 2
        add_multiple(fit.gradient, slope * ((1.0 if i == subject else -1.0) - fit.outputs[i]), fit.rows[i])
        for j in range(len(fit.curvature)):
            add_multiple(fit.curvature[j], slope * slope * fit.rows[i, j], fit.rows[i])


@step
def _propose(fit: Fit, damping: float) -> None:
    """candidate = weights + (JᵀJ + damping·I)⁻¹ gradient, by Cholesky's method."""
    size, upper, solution = len(fit.curvature), fit.factor, fit.candidate
    set_multiple(solution, 1.0, fit.gradient)
    for i in range(size):
        set_multiple(upper[i], 1.0, fit.curvature[i])
        upper[i, i] += damping
        for k in range(i):
            add_multiple(upper[i], -upper[k, i], upper[k])
            solution[i] -= upper[k, i] * solution[k]
        set_multiple(upper[i], 1.0 / np.sqrt(upper[i, i]), upper[i])
        solution[i] /= upper[i, i]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            solution[i] -= upper[i, k] * solution[k]
        solution[i] /= upper[i, i]
    add_multiple(solution, 1.0, fit.weights)
