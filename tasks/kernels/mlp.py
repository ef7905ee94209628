"""AMORE's online gradient descent with momentum, for one hidden layer. Eight nets train side by side, one per lane."""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import LANES, Floats, aligned
from coversweep.tasks.kernels.elementary import tanh
from coversweep.tasks.kernels.jit import inline, kernel, step
from coversweep.tasks.kernels.simd import Vector, fma, load, splat, store

_HEIGHT, _SLOPE = 1.715904708575539, 2 / 3


class Training(NamedTuple):
    learning_rate: float
    momentum: float
    epochs: int
    squash_output: bool


class Nets(NamedTuple):
    """Every array ends in the lane axis."""

    rows: Floats  # (point, d + 2): the inputs, a constant 1, the target
    parameters: Floats  # per hidden unit its weights and bias, then the output's weights and bias
    changes: Floats  # the last step of each parameter
    hidden: Floats  # the hidden units' outputs, and a constant 1


def parameter_count(d: int, hidden: int) -> int:
    return hidden * (d + 2) + 1


def train_nets(X: Floats, targets: Floats, parameters: Floats, training: Training) -> Floats:
    """Train a net per sample from its row of `parameters`, which is updated. Returns the outputs."""
    _, points, d = X.shape
    count = parameters.shape[1]
    hidden = (count - 1) // (d + 2)
    nets = Nets(aligned(points, d + 2, LANES), aligned(count, LANES), aligned(count, LANES), aligned(hidden + 1, LANES))
    outputs = np.empty(targets.shape)
    mlp(X, targets, parameters, training, nets, outputs)
    return outputs


@kernel
def mlp(X: Floats, targets: Floats, parameters: Floats, training: Training, nets: Nets, outputs: Floats) -> None:
    samples, points, d = X.shape
    for first in range(0, samples, LANES):
        for lane in range(LANES):
            sample = min(first + lane, samples - 1)
            _enter(X[sample], targets[sample], parameters[sample], nets, lane)
        for _ in range(training.epochs):
            for i in range(points):
                _learn(nets, nets.rows[i], _forward(nets, nets.rows[i], training), training)
        for i in range(points):
            store(nets.rows, (i, d + 1, 0), _forward(nets, nets.rows[i], training))
        for lane in range(min(LANES, samples - first)):
            for i in range(points):
                outputs[first + lane, i] = nets.rows[i, d + 1, lane]
            for k in range(parameters.shape[1]):
                parameters[first + lane, k] = nets.parameters[k, lane]


@step
def _enter(points: Floats, targets: Floats, parameters: Floats, nets: Nets, lane: int) -> None:
    d = points.shape[1]
    for i in range(len(points)):
        for j in range(d):
            nets.rows[i, j, lane] = points[i, j]
        nets.rows[i, d, lane], nets.rows[i, d + 1, lane] = 1.0, targets[i]
    for k in range(len(parameters)):
        nets.parameters[k, lane], nets.changes[k, lane] = parameters[k], 0.0
    nets.hidden[-1, lane] = 1.0


@inline
def _weighted_sum(parameters: Floats, first: int, inputs: Floats, count: int) -> Vector:
    a = b = c = e = splat(0.0)
    for j in range(0, count & -4, 4):
        a = fma(load(parameters, (first + j, 0)), load(inputs, (j, 0)), a)
        b = fma(load(parameters, (first + j + 1, 0)), load(inputs, (j + 1, 0)), b)
        c = fma(load(parameters, (first + j + 2, 0)), load(inputs, (j + 2, 0)), c)
        e = fma(load(parameters, (first + j + 3, 0)), load(inputs, (j + 3, 0)), e)
    for j in range(count & -4, count):
        a = fma(load(parameters, (first + j, 0)), load(inputs, (j, 0)), a)
    return (a + b) + (c + e)


@inline
def _squash(x: Vector) -> Vector:
    return tanh(x * _SLOPE) * _HEIGHT


@inline
def _derivative(squashed: Vector) -> Vector:
    return (_HEIGHT**2 - squashed * squashed) * (_SLOPE / _HEIGHT)


@inline
def _forward(nets: Nets, row: Floats, training: Training) -> Vector:
    inputs, units = len(row) - 1, len(nets.hidden) - 1
    for unit in range(units):
        store(nets.hidden, (unit, 0), _squash(_weighted_sum(nets.parameters, unit * inputs, row, inputs)))
    output = _weighted_sum(nets.parameters, units * inputs, nets.hidden, units + 1)
    return _squash(output) if training.squash_output else output


@inline
def _descend(nets: Nets, first: int, inputs: Floats, count: int, gradient: Vector, training: Training) -> None:
    rate = gradient * -training.learning_rate
    for j in range(count):
        change = fma(rate, load(inputs, (j, 0)), load(nets.changes, (first + j, 0)) * training.momentum)
        store(nets.changes, (first + j, 0), change)
        store(nets.parameters, (first + j, 0), load(nets.parameters, (first + j, 0)) + change)


@inline
def _learn(nets: Nets, row: Floats, output: Vector, training: Training) -> None:
    inputs, units = len(row) - 1, len(nets.hidden) - 1
    error = output - load(row, (inputs, 0))
    if training.squash_output:
        error = error * _derivative(output)
    _descend(nets, units * inputs, nets.hidden, units + 1, error, training)
    for unit in range(units):  # AMORE propagates through the output weights as just updated
        gradient = error * load(nets.parameters, (units * inputs + unit, 0)) * _derivative(load(nets.hidden, (unit, 0)))
        _descend(nets, unit * inputs, row, inputs, gradient, training)
