"""Locating points in a fan of simplices that share one apex, by walking from simplex to simplex."""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.kernels.jit import inline, kernel
from coversweep.tasks.kernels.rows import lanes_below, load_unpadded
from coversweep.tasks.kernels.simd import Vector, first_lane, fma, largest, load, magnitude, select, total

CELLS = 2**15
_ROUNDER = 1.5 * 2**52


class Fan(NamedTuple):
    """All rows are padded to one vector."""

    apex: Floats
    reach: Floats  # the margins hold for points within this distance of the apex, per coordinate
    compass: Floats  # d rows that whiten a point's direction; then a row of grid strides
    simplices: Floats  # (simplex, d + 1, lane): an affine map that is positive in every lane only strictly inside
    neighbours: Ints  # (simplex, corner): the simplex opposite that corner
    last_seen: Ints  # per cell of directions, where to start walking; any value will do, so threads may share it


def grid_side(d: int) -> int:
    return int(CELLS ** (1 / d) + 1e-9)


def outside_fan(points: Floats, rows: Ints | None, fan: Fan) -> Ints:
    """Those of the rows (by default all) that are not provably inside one of the simplices."""
    kept = np.empty(len(points), np.int64) if rows is None else rows.copy()
    return kept[: sieve(points, kept, rows is None, fan, grid_side(points.shape[1]))].copy()


@kernel
def sieve(points: Floats, rows: Ints, every_row: bool, fan: Fan, side: int) -> int:
    d, kept = points.shape[1], 0
    corners = lanes_below(d)
    for i in range(len(rows)):
        row = i if every_row else rows[i]
        point, inside = points[row], False
        if (magnitude(load_unpadded(point, 0) - load(fan.apex, 0)) <= load(fan.reach, 0)) == 255:
            cell = _cell(point, fan, side)
            simplex = fan.last_seen[cell]
            for _ in range(64):
                shares = _mapped(point, fan.apex, fan.simplices[simplex], load(fan.simplices, (simplex, d, 0)))
                wrong = (shares > 0.0) ^ 255
                inside = wrong == 0
                if inside or wrong > corners:  # beyond a facet's plane is beyond the hull
                    break
                deficits = select(wrong, 0.0 - shares, -1.0)
                simplex = fan.neighbours[simplex, min(first_lane((deficits >= largest(deficits)) | 256), d - 1)]
            fan.last_seen[cell] = simplex
        rows[kept] = row
        kept += not inside
    return kept


@inline
def _mapped(point: Floats, apex: Floats, matrix: Floats, offset: Vector) -> Vector:
    for j in range(len(point)):
        offset = fma(load(matrix, (j, 0)), point[j] - apex[j], offset)
    return offset


@inline
def _cell(point: Floats, fan: Fan, side: int) -> int:
    """Points in about the same direction share a cell, which remembers where the last walk ended."""
    strides = load(fan.compass, (len(point), 0))
    direction = _mapped(point, fan.apex, fan.compass, strides * 0.0)
    scale = (side / 2 - 0.01) / (largest(magnitude(direction)) + 1e-300)
    return int(total((fma(direction, scale, side / 2 - 0.5) + _ROUNDER - _ROUNDER) * strides)) & CELLS - 1
