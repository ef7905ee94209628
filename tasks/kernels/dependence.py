"""Proof that a few signed points have a positive combination equal to zero, so that nothing separates them.

Each row is ±(point, 1), or (direction, 0). The bounds assume only that an entry is within one rounding of the number
that it stands for. Every test is written so that NaN fails it.
"""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import LANES, ROUNDOFF, UNDERFLOW, Floats, Ints, aligned, padded
from coversweep.tasks.kernels.integer_rank import proves_rank_at_most
from coversweep.tasks.kernels.jit import inline, step
from coversweep.tasks.kernels.rows import add_multiple, fill, set_multiple
from coversweep.tasks.kernels.simd import fma, load, magnitude, splat, store


class Dependence(NamedTuple):
    """The rows to be tested, and room for the proof."""

    rows: Floats
    reduced: Floats  # the rows during elimination
    inverse: Floats  # of the square made of the pivot columns of all rows but the last
    scale: Floats  # per column, 1 / its largest entry; 0 once it is used or known to be redundant
    floor: Floats  # per column, a magnitude that covers underflow
    sums: Floats  # four rows of scratch
    pivots: Ints
    residues: Ints


def new_dependence(columns: int, most_rows: int) -> Dependence:
    most = min(columns + 1, most_rows)
    wide, square = aligned(2 * most + 2, padded(columns)), aligned(most + 4, padded(max(1, most - 1)))
    pivots, residues = np.zeros(most, np.int64), np.zeros((2, most, columns), np.int64)
    return Dependence(wide[:most], wide[most:-2], square[:most], wide[-2], wide[-1], square[most:], pivots, residues)


@step
def proves_dependence(work: Dependence, count: int, columns: int, literal: bool) -> bool:
    """Whether the first `count` rows provably have a positive combination equal to zero.

    `literal` says that each float stands for its shortest decimal, which lets ties be proved.
    """
    rank = count - 1
    live = _weigh_columns(work, count, columns, literal)
    if rank < 1 or live < rank:
        return False
    # With more equations than unknowns, the spare equations must follow exactly from the others.
    if live > rank and not (literal and proves_rank_at_most(work.rows, count, work.scale, work.residues)):
        return False
    return _invert(work, rank, columns) and _solution_is_positive(work, rank)


@inline
def _weigh_columns(work: Dependence, count: int, columns: int, literal: bool) -> int:
    """Count the columns that are not a multiple of the last one; −1 if some are too small to bound."""
    live, last = 0, columns - 1
    for j in range(columns):
        level = work.rows[count - 1, j] * work.rows[count - 1, last]
        peak, redundant = 0.0, literal and j != last
        for i in range(count):
            peak = max(peak, abs(work.rows[i, j]))
            redundant &= work.rows[i, j] == level * work.rows[i, last]
        if not redundant and not peak > 1e-250:
            return -1
        work.scale[j] = 0.0 if redundant else 1.0 / peak
        work.floor[j] = 1e-40 * peak
        live += not redundant
    return live


@inline
def _invert(work: Dependence, rank: int, columns: int) -> bool:
    """Gauss–Jordan elimination that picks a pivot column for each row."""
    for i in range(rank):
        set_multiple(work.reduced[i], 1.0, work.rows[i])
        fill(work.inverse[i], 0.0)
        work.inverse[i, i] = 1.0
    for i in range(rank):
        pivot, best = -1, 0.0
        for j in range(columns):
            size = abs(work.reduced[i, j]) * work.scale[j]
            pivot = j if size > best else pivot
            best = max(best, size)
        if pivot < 0:
            return False
        work.pivots[i], work.scale[pivot] = pivot, 0.0
        factor = 1.0 / work.reduced[i, pivot]
        filled = (i + LANES) & -LANES  # row i of the inverse is still zero beyond this
        set_multiple(work.reduced[i], factor, work.reduced[i])
        set_multiple(work.inverse[i], factor, work.inverse[i])
        for other in range(rank):
            if other != i:
                factor = -work.reduced[other, pivot]
                add_multiple(work.reduced[other], factor, work.reduced[i])
                add_multiple(work.inverse[other, :filled], factor, work.inverse[i])
    return True


@inline
def _add_magnitudes(target: Floats, factor: float, source: Floats) -> None:
    for j in range(0, len(target), LANES):
        store(target, j, fma(factor, magnitude(load(source, j)), load(target, j)))


@inline
def _inverse_is_close(work: Dependence, rank: int) -> bool:
    """Whether every column of |I − A·E| provably sums to less than 1/2, for the square A and its inverse E."""
    defect, product, rounding = work.sums[0], work.sums[1], 2 * (rank + 4) * ROUNDOFF
    fill(defect, 0.0)
    for i in range(rank):
        for j in range(0, rank, LANES):
            entry = splat(0.0)
            for k in range(rank):
                entry = fma(work.rows[i, work.pivots[k]], load(work.inverse, (k, j)), entry)
            store(product, j, entry)
        product[i] -= 1.0
        _add_magnitudes(defect, 1.0, product)
    for k in range(rank):
        column = rank * work.floor[work.pivots[k]]
        for i in range(rank):
            column += abs(work.rows[i, work.pivots[k]])
        _add_magnitudes(defect, rounding * column, work.inverse[k])
    close = True
    for j in range(rank):
        close &= defect[j] < 0.5
    return close


@inline
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """Knuth's rounded sum, and exactly what it lost. With it a long sum errs no more than its terms do."""
    rounded = a + b
    share = rounded - a
    return rounded, (a - (rounded - share)) + (b - share)


@inline
def _solution_is_positive(work: Dependence, rank: int) -> bool:
    """Solve λ·A = −(last row). The true λ is within max(|residual|·|E|) / (1 − 1/2) of the computed one."""
    solution, error = work.sums[2], work.sums[3]
    fill(solution, 0.0)
    fill(error, 0.0)
    for k in range(rank):
        add_multiple(solution, -work.rows[rank, work.pivots[k]], work.inverse[k])
    for k in range(rank):
        j = work.pivots[k]
        residual, lost, size = work.rows[rank, j], 0.0, abs(work.rows[rank, j]) + work.floor[j]
        for i in range(rank):
            residual, rounded_off = _two_sum(residual, solution[i] * work.rows[i, j])
            lost += rounded_off
            size += abs(solution[i]) * (abs(work.rows[i, j]) + work.floor[j])
        _add_magnitudes(error, abs(residual + lost) + 4 * ROUNDOFF * size, work.inverse[k])
    least = np.inf
    for i in range(rank):
        least = min(least, solution[i])
    positive = True
    for i in range(rank):
        positive &= least > 2.5 * error[i] + UNDERFLOW
    return positive and _inverse_is_close(work, rank)
