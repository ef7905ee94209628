"""Proof that a few signed points have a positive combination equal to zero, so that nothing separates them.

Each row is ±(point, 1), or (direction, 0). The bounds assume only that an entry is within one rounding of the number
that it stands for, and that 0 stands for 0. Every test is written so that NaN fails it.
"""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import LANES, ROUNDOFF, UNDERFLOW, Floats, Ints, aligned, padded
from coversweep.tasks.kernels.integer_rank import proves_rank_at_most
from coversweep.tasks.kernels.jit import inline, step
from coversweep.tasks.kernels.rows import add_multiple, fill, set_multiple
from coversweep.tasks.kernels.simd import fma, load, magnitude, splat, store

_GROUP = 4  # rows that are worked on together
_REFINEMENTS = 3  # a thin simplex needs them: a product with its inverse leaves a large residual


class Dependence(NamedTuple):
    """The rows to be tested, and room for the proof."""

    rows: Floats
    reduced: Floats  # the rows during elimination
    inverse: Floats  # of the square made of the pivot columns of all rows but the last
    scale: Floats  # per column, 1 / its largest entry; 0 once it is used or known to be redundant
    floor: Floats  # per column, a magnitude that covers underflow
    sums: Floats  # five rows of scratch
    pivots: Ints
    residues: Ints


def new_dependence(columns: int, most_rows: int) -> Dependence:
    most = min(columns + 1, most_rows)
    wide, square = aligned(2 * most + 2, padded(columns)), aligned(most + 5, padded(max(1, most - 1)))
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
        redundant |= peak == 0
        if not redundant and not peak > 1e-250:
            return -1
        work.scale[j] = 0.0 if redundant else 1.0 / peak
        work.floor[j] = 1e-40 * peak
        live += not redundant
    return live


@inline
def _invert(work: Dependence, rank: int, columns: int) -> bool:
    """Gauss–Jordan elimination that picks a pivot column for each row, a few rows at a time to stay in the cache."""
    for i in range(rank):
        set_multiple(work.reduced[i], 1.0, work.rows[i])
        fill(work.inverse[i], 0.0)
        work.inverse[i, i] = 1.0
    for first in range(0, rank, _GROUP):
        stop = min(first + _GROUP, rank)
        for i in range(first, stop):
            if not _choose_pivot(work, i, columns):
                return False
            for other in range(first, stop):
                if other != i:
                    _eliminate(work, other, i, i + 1)
        for other in range(rank):
            if not first <= other < stop:
                _eliminate(work, other, first, stop)
    return True


@inline
def _choose_pivot(work: Dependence, row: int, columns: int) -> bool:
    pivot, best = -1, 0.0
    for j in range(columns):
        size = abs(work.reduced[row, j]) * work.scale[j]
        pivot = j if size > best else pivot
        best = max(best, size)
    if pivot < 0:
        return False
    work.pivots[row], work.scale[pivot] = pivot, 0.0
    factor = 1.0 / work.reduced[row, pivot]
    set_multiple(work.reduced[row], factor, work.reduced[row])
    set_multiple(work.inverse[row], factor, work.inverse[row])
    return True


@inline
def _eliminate(work: Dependence, row: int, first: int, stop: int) -> None:
    """Clear a row's entries in the pivot columns of some others, which are already clear of each other's."""
    filled = (stop + LANES - 1) & -LANES  # their rows of the inverse are still zero beyond this
    if stop - first < _GROUP:
        for i in range(first, stop):
            factor = -work.reduced[row, work.pivots[i]]
            add_multiple(work.reduced[row], factor, work.reduced[i])
            add_multiple(work.inverse[row, :filled], factor, work.inverse[i])
        return
    own, at = work.reduced[row], work.pivots[first:]
    factors = -own[at[0]], -own[at[1]], -own[at[2]], -own[at[3]]
    _add_four(own, factors, work.reduced, first)
    _add_four(work.inverse[row, :filled], factors, work.inverse, first)


@inline
def _add_four(target: Floats, factors: tuple[float, float, float, float], rows: Floats, first: int) -> None:
    for j in range(0, len(target), LANES):
        entry = load(target, j)
        for k in range(_GROUP):
            entry = fma(factors[k], load(rows, (first + k, j)), entry)
        store(target, j, entry)


@inline
def _add_magnitudes(target: Floats, factor: float, source: Floats) -> None:
    for j in range(0, len(target), LANES):
        store(target, j, fma(factor, magnitude(load(source, j)), load(target, j)))


@inline
def _inverse_is_close(work: Dependence, rank: int) -> bool:
    """Whether every column of |I − A·E| provably sums to less than 1/2, for the square A and its inverse E."""
    defect, products, rounding = work.sums[0], work.sums[1:], 2 * (rank + 4) * ROUNDOFF
    fill(defect, 0.0)
    for first in range(0, rank, _GROUP):
        _multiply(work, rank, first, products)
        for i in range(min(_GROUP, rank - first)):
            products[i, first + i] -= 1.0
            _add_magnitudes(defect, 1.0, products[i])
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
def _multiply(work: Dependence, rank: int, first: int, products: Floats) -> None:
    """Four rows of A·E, which share each load. Past the last row, that row is repeated."""
    rows, last = work.rows, rank - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    for j in range(0, rank, LANES):
        a = b = c = e = splat(0.0)
        for k in range(rank):
            column, entries = work.pivots[k], load(work.inverse, (k, j))
            a, b = fma(rows[first, column], entries, a), fma(rows[second, column], entries, b)
            c, e = fma(rows[third, column], entries, c), fma(rows[fourth, column], entries, e)
        for i, product in enumerate((a, b, c, e)):
            store(products, (i, j), product)


@inline
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """Knuth's rounded sum, and exactly what it lost. With it a long sum errs no more than its terms do."""
    rounded = a + b
    share = rounded - a
    return rounded, (a - (rounded - share)) + (b - share)


@inline
def _solution_is_positive(work: Dependence, rank: int) -> bool:
    """Solve λ·A = −(last row). The true λ is within max(|residual|·|E|) / (1 − 1/2) of the computed one."""
    solution, error, correction = work.sums[2], work.sums[3], work.sums[4]
    fill(solution, 0.0)
    for k in range(rank):
        add_multiple(solution, -work.rows[rank, work.pivots[k]], work.inverse[k])
    for _ in range(1 + _REFINEMENTS):
        fill(error, 0.0)
        fill(correction, 0.0)
        for k in range(rank):
            residual, size = _residual(work, rank, work.pivots[k], solution)
            _add_magnitudes(error, abs(residual) + 4 * ROUNDOFF * size, work.inverse[k])
            add_multiple(correction, -residual, work.inverse[k])
        if _clears(solution, error, rank):
            return _inverse_is_close(work, rank)
        add_multiple(solution, 1.0, correction)
    return False


@inline
def _residual(work: Dependence, rank: int, j: int, solution: Floats) -> tuple[float, float]:
    """What the combination leaves in column j, and the sum of its terms' magnitudes."""
    residual, lost, size = work.rows[rank, j], 0.0, abs(work.rows[rank, j]) + work.floor[j]
    for i in range(rank):
        residual, rounded_off = _two_sum(residual, solution[i] * work.rows[i, j])
        lost += rounded_off
        size += abs(solution[i]) * (abs(work.rows[i, j]) + work.floor[j])
    return residual + lost, size


@inline
def _clears(solution: Floats, error: Floats, rank: int) -> bool:
    least = np.inf
    for i in range(rank):
        least = min(least, solution[i])
    clear = True
    for i in range(rank):
        clear &= least > 2.5 * error[i] + UNDERFLOW
    return clear
