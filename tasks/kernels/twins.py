"""Finding equal rows."""

import numpy as np

from coversweep.tasks.arrays import Array, Floats, Ints
from coversweep.tasks.kernels.jit import inline, kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_twins(points: Floats) -> tuple[Ints, Ints]:
    """Per row, the first row equal to it; and per such first row, the second (or the number of rows, if none)."""
    first, second = np.empty(len(points), np.int64), np.full(len(points), len(points))
    table = np.full(1 << (2 * len(points)).bit_length(), -1, np.int32)
    equal_rows(points, points.view(np.uint64), table, first, second)
    return first, second


def distinct_rows(first_twin: Ints) -> Ints:
    return np.flatnonzero(first_twin == np.arange(len(first_twin)))


@inline
def scrambled(bits: np.uint64) -> np.uint64:
    bits *= _MIXER
    return bits ^ bits >> np.uint64(32)


@kernel
def equal_rows(points: Floats, bits: Array, table: Ints, first: Ints, second: Ints) -> None:
    rows, d = points.shape
    for row in range(rows):
        digest = np.uint64(0)
        for j in range(d):
            digest = scrambled(digest ^ (bits[row, j] if points[row, j] != 0.0 else np.uint64(0)))  # −0 equals 0
        slot = np.int64(digest * _MIXER >> np.uint64(33)) & len(table) - 1
        while table[slot] >= 0:
            j = 0
            while j < d and points[table[slot], j] == points[row, j]:
                j += 1
            if j == d:
                second[table[slot]] = min(second[table[slot]], row)
                break
            slot = slot + 1 & len(table) - 1
        if table[slot] < 0:
            table[slot] = row
        first[row] = table[slot]
