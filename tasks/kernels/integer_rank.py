"""Exact rank tests for short decimals, so that ties on lattices need no rational arithmetic."""

import numpy as np

from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.kernels.jit import step

_CANDIDATES = np.arange(2**31 - 1, 2**31 - 1400, -2)
_PRIMES = np.array([n for n in _CANDIDATES if pow(2, int(n) - 1, int(n)) == 1])  # no pseudoprime lies in this range
_POWERS_OF_TEN = np.array([float(10**k) for k in range(23)])  # all exact


@step
def proves_rank_at_most(rows: Floats, count: int, live: Floats, room: Ints) -> bool:
    """Whether `count` rows are provably dependent on the columns where `live` is not 0.

    A minor that vanishes modulo primes whose product exceeds Hadamard's bound is zero.
    """
    integers, width = room[0], 0
    for j in range(integers.shape[1]):
        if live[j] != 0.0:
            if not _column_as_integers(rows, count, j, integers, width):
                return False
            width += 1
    bits = 1.0
    for i in range(count):
        squares = 1.0
        for j in range(width):
            squares += float(integers[i, j]) ** 2
        bits += 0.5 * np.log2(squares)
    for prime in _PRIMES:
        if not _dependent_modulo(integers, count, width, prime, room[1]):
            return False
        bits -= 30.9
        if bits < 0.0:
            return True
    return False


@step
def _column_as_integers(rows: Floats, count: int, column: int, integers: Ints, target: int) -> bool:
    """Scale a column by a power of ten. A decimal of at most 15 digits that rounds to a float is its shortest."""
    for power in _POWERS_OF_TEN:
        whole = True
        for i in range(count):
            scaled = np.rint(rows[i, column] * power)
            if not abs(scaled) < 1e15:
                return False
            whole &= scaled / power == rows[i, column]
            integers[i, target] = np.int64(scaled)
        if whole:
            return True
    return False


@step
def _dependent_modulo(integers: Ints, count: int, width: int, prime: int, residues: Ints) -> bool:
    for i in range(count):
        for j in range(width):
            residues[i, j] = integers[i, j] % prime
    for i in range(count):
        pivot = 0
        while pivot < width and residues[i, pivot] == 0:
            pivot += 1
        if pivot == width:
            return True
        for below in range(i + 1, count):
            factor = residues[below, pivot]
            if factor != 0:
                for j in range(width):
                    residues[below, j] = (residues[below, j] * residues[i, pivot] - residues[i, j] * factor) % prime
    return False
