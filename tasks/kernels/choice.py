"""Drawing rows and columns of a matrix without replacement."""

import numpy as np

from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.kernels.jit import kernel


def choose(uniforms: Floats, population: int) -> Ints:
    """Turn each row of uniform numbers into as many distinct indices. A shorter row gives a prefix of them."""
    chosen = np.empty(uniforms.shape, np.int64)
    partial_shuffle(uniforms, np.arange(population), chosen)
    return chosen


def gather(values: Floats, rows: Ints, columns: Ints) -> Floats:
    points = np.empty((*rows.shape, columns.shape[1]))
    submatrices(values, rows, columns, points)
    return points


@kernel
def partial_shuffle(uniforms: Floats, pool: Ints, chosen: Ints) -> None:
    trials, count = uniforms.shape
    for trial in range(trials):
        for i in range(count):
            other = min(i + int(uniforms[trial, i] * (len(pool) - i)), len(pool) - 1)
            chosen[trial, i], pool[other] = pool[other], pool[i]
        for i in range(count):  # every entry that moved was either chosen or lay in the head
            pool[i], pool[chosen[trial, i]] = i, chosen[trial, i]


@kernel
def submatrices(values: Floats, rows: Ints, columns: Ints, points: Floats) -> None:
    for trial in range(len(rows)):
        for i in range(rows.shape[1]):
            for j in range(columns.shape[1]):
                points[trial, i, j] = values[rows[trial, i], columns[trial, j]]
