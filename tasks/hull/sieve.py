"""Discarding interior points in bulk, in few dimensions, by fans of verified simplices."""

import numpy as np
from scipy.linalg import qr

from coversweep.tasks.arrays import LANES, UNDERFLOW, Floats, Ints, aligned
from coversweep.tasks.hull.frame import Frame, choose_frame
from coversweep.tasks.kernels.fan import CELLS, Fan, Walks, grid_side, outside_fan
from coversweep.tasks.kernels.fan_growth import Scaffold, grow
from coversweep.tasks.kernels.twins import distinct_rows, find_twins

MOST_DIMENSIONS = 5  # above this a hull has too many facets
GROWTH = 32  # a fan from n points serves for the next 32n
FIRST_POINTS = 1024
_LEAST_POINTS = 512
_MOST_SIMPLICES = 2**18
_RIDGE_SLOTS = 2**14


class _GrowingFan:
    """Simplices from an inner point to the facets of the hull of the rows that it has taken in."""

    def __init__(self, points: Floats, frame: Frame, corners: Ints, simplices: int) -> None:
        d = points.shape[1]
        self._points, self._frame = points, frame
        vectors = aligned(2 * d + 5, LANES)
        apex, reach, sizes, compass, errors = *vectors[:3], vectors[3 : d + 4], vectors[d + 4 :]
        # The apex is a mixture of the points, and so in their hull. Uneven shares keep lattice points off the walls.
        shares = 4 + np.sqrt([2, 3, 5, 7, 11, 13][: d + 1]) % 1
        apex[:d], sizes[:d] = shares / shares.sum() @ points[corners], np.abs(points[corners]).max(axis=0) + UNDERFLOW
        reach[:d] = np.minimum(sizes[:d], 1e200) * 1e100
        compass[:d, :d], compass[d, :d] = frame.matrix, grid_side(d) ** np.arange(d)
        maps, (neighbours, rows) = (
            aligned(simplices, d + 1, LANES, cleared=False),
            np.empty((2, simplices, d), np.int32),
        )
        maps[: d + 1] = 0
        neighbours[: d + 1] = [[other for other in range(d + 1) if other != own] for own in range(d + 1)]
        rows[: d + 1] = corners[neighbours[: d + 1]]
        inverses = frame.matrix @ np.linalg.inv((points[rows[: d + 1]] - apex[:d]) @ frame.matrix)
        maps[: d + 1, :d, :d], maps[: d + 1, :d, d] = inverses, -inverses.sum(axis=2)
        self._fan = Fan(apex, reach, compass, maps, neighbours, np.zeros(CELLS, np.int32))
        seen_from, spare, visible = np.empty((3, simplices), np.int32)
        seen_from[: d + 1] = 0
        ridges = np.empty((_RIDGE_SLOTS, 2), np.int64)
        self._scaffold = Scaffold(sizes, rows, seen_from, spare, np.zeros(2, np.int64), visible, ridges, errors)

    @property
    def fan(self) -> Fan:
        used = self._scaffold.heights[1]
        return self._fan._replace(simplices=self._fan.simplices[:used], neighbours=self._fan.neighbours[:used])

    def take_in(self, rows: Ints) -> tuple[Ints, int]:
        """Returns the rows that were not inside, and how many became corners. The farthest go first: they last."""
        with np.errstate(all="ignore"):
            offsets = (self._points[rows] - self._frame.centre) @ self._frame.matrix
            rows = rows[np.argsort(-np.einsum("ij,ij->i", offsets, offsets))]
        walks = Walks(*np.empty((4, 1), np.uint32))
        kept, added = grow(self._points, rows, self._fan, self._scaffold, grid_side(self._points.shape[1]), walks)
        return np.sort(rows[:kept]), added


def _start(points: Floats, sample: Ints, simplices: int) -> _GrowingFan | None:
    """From a large simplex among the sample, unless that is flat."""
    d, frame = points.shape[1], choose_frame(points[sample])
    if frame.matrix.shape[1] < d or len(sample) <= d + 1:
        return None
    with np.errstate(all="ignore"):
        lifted = np.vstack([((points[sample] - frame.centre) @ frame.matrix).T, np.ones(len(sample))])
        corners = sample[qr(lifted, mode="r", pivoting=True, check_finite=False)[1][: d + 1]]
        try:
            return _GrowingFan(points, frame, corners, min(simplices, _MOST_SIMPLICES))
        except np.linalg.LinAlgError:
            return None


def build_fan(hull: Floats) -> Fan | None:
    """The fan of points that are mostly vertices, or None if they are flat."""
    rows = np.arange(len(hull))
    if (growing := _start(hull, rows, 64 * len(hull))) is None:
        return None
    growing.take_in(rows)
    return growing.fan


def candidates(points: Floats) -> Ints:
    """Rows that include every vertex and every twin of one. The fan grows by samples of what it leaves outside."""
    count, d = points.shape
    if d > MOST_DIMENSIONS or count < _LEAST_POINTS:
        return np.arange(count)
    sample = np.arange(0, count, max(count // FIRST_POINTS, min(GROWTH, count // 128)))
    twins = len(sample) - len(distinct_rows(find_twins(points[sample])[0]))
    few_distinct = len(sample) ** 2 < 2 * twins * 4 * FIRST_POINTS  # those are solved sooner than sieved
    if few_distinct or (growing := _start(points, sample, 8 * count)) is None:
        return np.arange(count)
    if growing.take_in(sample)[1] > 0.9 * len(sample):  # as on a sphere
        return np.arange(count)
    before, kept = count, outside_fan(points, None, growing.fan)
    while len(kept) > 8 * FIRST_POINTS:
        if 4 * len(kept) > 3 * before:
            return kept
        growing.take_in(kept[::16])
        before, kept = len(kept), outside_fan(points, kept, growing.fan)
    return growing.take_in(kept)[0]


def survivors(points: Floats, fans: list[Fan]) -> Ints:
    """Coarse fans go first: they are small enough to stay in the cache."""
    rows = None
    for fan in fans:
        rows = outside_fan(points, rows, fan)
    return np.arange(len(points)) if rows is None else rows
