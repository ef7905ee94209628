"""Growing a fan point by point, as a convex hull is grown, and verifying each new simplex.

Only that verification is proof. Where rounding bends the surface, fewer points are found inside, and none wrongly.
"""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import LANES, ROUNDOFF, Floats, Ints
from coversweep.tasks.kernels.fan import MOST_STEPS, Fan, Walks, mapped, set_out, walk_on
from coversweep.tasks.kernels.jit import inline, kernel, step
from coversweep.tasks.kernels.rows import lanes_below, load_unpadded
from coversweep.tasks.kernels.simd import fma, larger, load, magnitude, select, splat, store, total
from coversweep.tasks.kernels.twins import scrambled

_WORTH_ADDING, _COPLANAR = 1e-6, 1e-10  # heights above a facet, where the apex lies 1 below it
_RIDGE_SLOTS = 2**14
_NOWHERE = -1
_SPARE, _USED = range(2)


class Scaffold(NamedTuple):
    """What it takes to grow a fan."""

    sizes: Floats  # per coordinate, the greatest magnitude among the points that the apex is a mixture of
    corners: Ints  # (simplex, corner): rows
    seen_from: Ints  # per simplex, one more than the row that its facet is visible from; _NOWHERE if it is spare
    spare: Ints  # a stack of the simplices that are not in use
    counts: Ints  # of those, and of the simplices that were ever used
    visible: Ints
    ridges: Ints  # (slot, 2): a hash table from a ridge to the side of a new simplex that waits for its neighbour
    errors: Floats  # d + 1 rows of scratch

    @property
    def used(self) -> int:
        return int(self.counts[_USED])


def new_scaffold(first_corners: Ints, sizes: Floats, simplices: int) -> Scaffold:
    first, d = first_corners.shape
    corners, (seen_from, spare, visible) = np.empty((simplices, d), np.int32), np.empty((3, simplices), np.int32)
    corners[:first], seen_from[:first] = first_corners, 0
    ridges = np.empty((_RIDGE_SLOTS, 2), np.int64)
    return Scaffold(sizes, corners, seen_from, spare, np.array([0, first]), visible, ridges, np.empty((d + 1, LANES)))


@kernel
def grow(points: Floats, rows: Ints, budget: int, fan: Fan, scaffold: Scaffold, walks: Walks) -> int:
    """Take in the rows one by one, until `budget` simplices have been made. Returns how many became corners."""
    corners = 0
    for at, row in enumerate(rows):
        simplex = _locate(points, rows[at : at + 1], fan, walks)
        if simplex != _NOWHERE and _height(points[row], fan, simplex) > _WORTH_ADDING:
            made = _add_corner(points[row], row, simplex, fan, scaffold)
            corners, budget = corners + (made > 0), budget - made
            if budget <= 0:
                break
    for simplex in range(scaffold.counts[_USED]):
        if scaffold.seen_from[simplex] != _NOWHERE:
            _verify(points, simplex, fan, scaffold)
    return corners


@inline
def _locate(points: Floats, one_row: Ints, fan: Fan, walks: Walks) -> int:
    """The simplex at which the row's walk ends."""
    if not set_out(points, one_row, fan, walks):
        return _NOWHERE
    for _ in range(MOST_STEPS):
        if not walk_on(points, one_row, fan, walks, 1):
            break
    return int(fan.last_seen[walks.cells[0]])


@inline
def _height(point: Floats, fan: Fan, simplex: int) -> float:
    shares = mapped(point, fan.apex, fan.simplices[simplex], splat(0.0))
    return float(-1.0 - total(select(1 << len(point), shares, 0.0)))


@step
def _add_corner(point: Floats, row: int, start: int, fan: Fan, scaffold: Scaffold) -> int:
    """Replace the facets that the row sees by facets from it to their horizon, if there is room. Returns how many."""
    visible, horizon = _find_visible(point, row, start, fan, scaffold)
    d, room = len(point), len(fan.simplices) - scaffold.counts[_USED] + scaffold.counts[_SPARE]
    if not 0 < horizon <= min(room, len(scaffold.ridges) // (2 * d)):
        return 0
    slots = 2
    while slots < horizon * d:
        slots *= 2
    for slot in range(slots):
        scaffold.ridges[slot, 1] = _NOWHERE
    new = start
    for old in scaffold.visible[:visible]:
        for corner in range(d):
            if scaffold.seen_from[fan.neighbours[old, corner]] != row + 1:
                new = _take_spare(scaffold)
                _pivot(point, fan, old, corner, new)
                _attach(row, old, corner, new, fan, scaffold)
                _join_neighbours(new, corner, fan, scaffold, slots)
    for old in scaffold.visible[:visible]:
        _retire(old, new, fan, scaffold)
    return horizon


@inline
def _find_visible(point: Floats, row: int, start: int, fan: Fan, scaffold: Scaffold) -> tuple[int, int]:
    """List the visible facets. Returns their number, and that of the ridges between them and the others."""
    scaffold.visible[0], scaffold.seen_from[start] = start, row + 1
    at, count, horizon = 0, 1, 0
    while at < count:
        for other in fan.neighbours[scaffold.visible[at]]:
            if scaffold.seen_from[other] != row + 1:
                if _height(point, fan, other) > _COPLANAR:
                    scaffold.visible[count], scaffold.seen_from[other] = other, row + 1
                    count += 1
                else:
                    horizon += 1
        at += 1
    return count, horizon


@inline
def _take_spare(scaffold: Scaffold) -> int:
    if scaffold.counts[_SPARE]:
        scaffold.counts[_SPARE] -= 1
        return int(scaffold.spare[scaffold.counts[_SPARE]])
    scaffold.counts[_USED] += 1
    return int(scaffold.counts[_USED] - 1)


@inline
def _pivot(point: Floats, fan: Fan, old: int, corner: int, new: int) -> None:
    """The map of the simplex that has the point in place of one corner, as yet without a margin."""
    shares = mapped(point, fan.apex, fan.simplices[old], select(1 << len(point), 1.0, splat(0.0)))
    change = select(1 << corner, 1.0 - shares, 0.0 - shares) / total(select(1 << corner, shares, 0.0))
    for j in range(len(point)):
        store(fan.simplices, (new, j, 0), fma(fan.simplices[old, j, corner], change, load(fan.simplices, (old, j, 0))))
    store(fan.simplices, (new, len(point), 0), select(lanes_below(len(point)), 0.0, splat(1.0)))


@inline
def _attach(row: int, old: int, corner: int, new: int, fan: Fan, scaffold: Scaffold) -> None:
    """Put the new simplex in the old one's place, as seen from across the horizon."""
    across = fan.neighbours[old, corner]
    for k in range(fan.neighbours.shape[1]):
        scaffold.corners[new, k], fan.neighbours[new, k] = row if k == corner else scaffold.corners[old, k], across
        fan.neighbours[across, k] = new if fan.neighbours[across, k] == old else fan.neighbours[across, k]
    scaffold.seen_from[new] = 0


@inline
def _join_neighbours(new: int, tip: int, fan: Fan, scaffold: Scaffold, slots: int) -> None:
    """Two new simplices are neighbours if they have all corners but one in common."""
    d, ridges, whole = fan.neighbours.shape[1], scaffold.ridges, 0
    for k in range(d):
        whole ^= _key(scaffold.corners[new, k])
    for k in range(d):
        if k != tip:
            ridge = whole ^ _key(scaffold.corners[new, k])
            slot = _slot_of(ridge, ridges, slots)
            if ridges[slot, 1] != _NOWHERE:
                other, its_side = ridges[slot, 1] >> 3, ridges[slot, 1] & 7
                fan.neighbours[new, k] = other
                fan.neighbours[other, its_side] = new
            ridges[slot, 0], ridges[slot, 1] = ridge, new << 3 | k


@inline
def _key(row: int) -> int:
    return int(np.int64(scrambled(scrambled(np.uint64(row + 1)))))


@inline
def _slot_of(ridge: int, ridges: Ints, slots: int) -> int:
    slot = ridge & slots - 1
    while ridges[slot, 1] != _NOWHERE and ridges[slot, 0] != ridge:
        slot = slot + 1 & slots - 1
    return slot


@inline
def _retire(old: int, heir: int, fan: Fan, scaffold: Scaffold) -> None:
    """A walk may still start here, so it is sent on."""
    d = fan.neighbours.shape[1]
    for j in range(d):
        store(fan.simplices, (old, j, 0), splat(0.0))
        fan.neighbours[old, j] = heir
    store(fan.simplices, (old, d, 0), select(1, -1.0, splat(1.0)))
    scaffold.spare[scaffold.counts[_SPARE]], scaffold.seen_from[old] = old, _NOWHERE
    scaffold.counts[_SPARE] += 1


@inline
def _verify(points: Floats, simplex: int, fan: Fan, scaffold: Scaffold) -> None:
    """Give the map its offset, less a margin that covers every error.

    A true barycentric map sends each corner to a unit vector. If this one's misses, with all rounding, sum to e < 1/20,
    then a point that it finds inside has true shares within 1.12·e of the computed ones.
    """
    d = points.shape[1]
    miss, rounding = _misses(points, simplex, fan, scaffold)
    if miss > rounding:
        _refine(fan.simplices[simplex], scaffold.errors)
        miss, rounding = _misses(points, simplex, fan, scaffold)
    margin = 2 * (miss + 2 * rounding)
    offset = select(1 << d, 1.0, splat(0.0)) - (margin if margin < 0.1 else np.inf)
    store(fan.simplices, (simplex, d, 0), select(lanes_below(d + 1), offset, 1.0))


@inline
def _misses(points: Floats, simplex: int, fan: Fan, scaffold: Scaffold) -> tuple[float, float]:
    """The sum of the corners' misses, and a bound on what rounding adds to it or to the shares of a point."""
    d, matrix = points.shape[1], fan.simplices[simplex]
    misses, bulk, sizes = splat(0.0), splat(0.0), load(scaffold.sizes, 0)
    for k in range(d):
        corner = points[scaffold.corners[simplex, k]]
        miss = mapped(corner, fan.apex, matrix, select(1 << k, -1.0, select(1 << d, 1.0, splat(0.0))))
        store(scaffold.errors, (k, 0), miss)
        misses, sizes = misses + magnitude(miss), larger(magnitude(load_unpadded(corner, 0)), sizes)
    store(scaffold.errors, (d, 0), sizes)
    for j in range(d):
        bulk = fma(magnitude(load(matrix, (j, 0))), scaffold.errors[d, j], bulk)
    return total(misses), 16 * (d + 8) * ROUNDOFF * (1 + total(bulk))


@inline
def _refine(matrix: Floats, errors: Floats) -> None:
    """One step of Newton's method, against the errors that one pivot after another has piled up."""
    d = len(matrix) - 1
    for j in range(d):
        row = load(matrix, (j, 0))
        for k in range(d):
            row = fma(-matrix[j, k], load(errors, (k, 0)), row)
        store(matrix, (j, 0), row)
