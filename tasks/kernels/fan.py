"""Locating points in a fan of simplices that share one apex, by walking from simplex to simplex."""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import Array, Floats, Ints
from coversweep.tasks.kernels.jit import inline, kernel
from coversweep.tasks.kernels.rows import lanes_below, load_unpadded
from coversweep.tasks.kernels.simd import Vector, first_lane, fma, largest, load, magnitude, select, total

CELLS = 2**15
_BATCH, MOST_STEPS = 256, 64
_ROUNDER = 1.5 * 2**52


class Fan(NamedTuple):
    """All rows are padded to one vector."""

    apex: Floats
    reach: Floats  # no map overflows for points within this distance of the apex, per coordinate
    compass: Floats  # d rows that whiten a point's direction; then a row of grid strides
    side: int  # of that grid
    simplices: Floats  # (simplex, d + 1, lane): an affine map that is positive in every lane only strictly inside
    neighbours: Ints  # (simplex, corner): the simplex opposite that corner
    last_seen: Ints  # per cell of directions, where to start walking; any value will do, so threads may share it


class Walks(NamedTuple):
    """Per point of a batch. Unsigned indices spare numba its test for negative ones."""

    cells: Array
    simplices: Array
    pending: Array  # the points that are still on their way
    inside: Array


def new_walks() -> Walks:
    return Walks(*np.empty((4, _BATCH), np.uint32))


def outside_fan(points: Floats, rows: Ints | None, fan: Fan) -> Ints:
    """Those of the rows (by default all) that are not provably inside one of the simplices."""
    kept = np.empty(len(points), np.int64) if rows is None else rows.copy()
    return kept[: sieve(points, kept, rows is None, fan, new_walks())].copy()


@kernel
def sieve(points: Floats, rows: Ints, every_row: bool, fan: Fan, walks: Walks) -> int:
    """A batch of walks goes step by step together, and without branches, so that the processor overlaps them."""
    kept = 0
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        for k in range(len(batch) if every_row else 0):
            batch[k] = start + k
        walking = set_out(points, batch, fan, walks)
        for _ in range(MOST_STEPS):
            walking = walk_on(points, batch, fan, walks, walking)
        for k in range(len(batch)):
            rows[kept] = batch[k]
            kept += not walks.inside[k]
    return kept


@inline
def set_out(points: Floats, batch: Ints, fan: Fan, walks: Walks) -> int:
    walking = 0
    for k in range(len(batch)):
        point, walks.inside[k] = points[batch[k]], False
        if (magnitude(load_unpadded(point, 0) - load(fan.apex, 0)) <= load(fan.reach, 0)) == 255:
            walks.cells[k] = cell = _cell(point, fan)
            walks.simplices[k], walks.pending[walking] = fan.last_seen[cell], k
            walking += 1
    return walking


@inline
def walk_on(points: Floats, batch: Ints, fan: Fan, walks: Walks, walking: int) -> int:
    """Test each pending point against its simplex, and move it on through the wall that it is furthest beyond."""
    d, left = points.shape[1], 0
    for at in range(walking):
        k = walks.pending[at]
        simplex = fan.last_seen[walks.cells[k]] = walks.simplices[k]
        shares = mapped(points[batch[k]], fan.apex, fan.simplices[simplex], load(fan.simplices, (simplex, d, 0)))
        wrong = (shares > 0.0) ^ 255
        deficits = select(wrong, 0.0 - shares, -1.0)
        walks.simplices[k] = fan.neighbours[simplex, min(first_lane((deficits >= largest(deficits)) | 256), d - 1)]
        walks.inside[k], walks.pending[left] = wrong == 0, k
        left += (wrong != 0) & (wrong <= lanes_below(d))  # beyond a facet's plane is beyond the hull
    return left


@inline
def mapped(point: Floats, apex: Floats, matrix: Floats, offset: Vector) -> Vector:
    for j in range(len(point)):
        offset = fma(load(matrix, (j, 0)), point[j] - apex[j], offset)
    return offset


@inline
def _cell(point: Floats, fan: Fan) -> int:
    """Points in about the same direction share a cell, which remembers where the last walk ended."""
    strides = load(fan.compass, (len(point), 0))
    direction = mapped(point, fan.apex, fan.compass, strides * 0.0)
    scale = (fan.side / 2 - 0.01) / (largest(magnitude(direction)) + 1e-300)
    return int(total((fma(direction, scale, fan.side / 2 - 0.5) + _ROUNDER - _ROUNDER) * strides)) & CELLS - 1
