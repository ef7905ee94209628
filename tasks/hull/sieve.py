"""Discarding interior points in bulk, in few dimensions, by fans of verified simplices."""

import sys

import numpy as np
from scipy.linalg import qr

from coversweep.tasks.arrays import LANES, UNDERFLOW, Floats, Ints, aligned
from coversweep.tasks.hull.frame import Frame, choose_frame
from coversweep.tasks.kernels.fan import CELLS, Fan, new_walks, outside_fan
from coversweep.tasks.kernels.fan_growth import grow, new_scaffold
from coversweep.tasks.kernels.twins import distinct_rows, find_twins

MOST_DIMENSIONS = 5  # above this a hull has too many facets
GROWTH = 32  # a fan from n points serves for the next 32n
FIRST_POINTS = 1024
_LEAST_POINTS = 512
_MOST_SIMPLICES = 2**18
_SIMPLICES_PER_ROW = 2  # making more would cost a good part of what it costs to solve the row
_SHARES = 4 + np.sqrt([2, 3, 5, 7, 11, 13]) % 1  # uneven, to keep lattice points off the walls


class _GrowingFan:
    """Simplices from an inner point to the facets of the hull of the rows that it has taken in."""

    def __init__(self, points: Floats, frame: Frame, corners: Ints, served: int) -> None:
        d, vectors = points.shape[1], aligned(len(corners) + 3, LANES)
        apex, reach, sizes, compass = *vectors[:3], vectors[3:]
        apex[:d] = _SHARES[: d + 1] / _SHARES[: d + 1].sum() @ points[corners]  # a mixture, and so in the hull
        sizes[:d] = np.abs(points[corners]).max(axis=0) + UNDERFLOW
        reach[:d] = np.minimum(sizes[:d], 1e200) * 1e100
        side = int(min(served // 16, CELLS) ** (1 / d) + 1e-9)
        simplices = min(_SIMPLICES_PER_ROW * served, _MOST_SIMPLICES)
        compass[:d, :d], compass[d, :d] = frame.matrix, side ** np.arange(d)
        maps, neighbours = aligned(simplices, d + 1, LANES, cleared=False), np.empty((simplices, d), np.int32)
        # Simplex k has every corner but k, so opposite its corner j lies simplex j.
        neighbours[: d + 1] = others = [[j for j in range(d + 1) if j != k] for k in range(d + 1)]
        maps[: d + 1] = _maps(points[corners[others]] - apex[:d], frame)
        self._points, self._frame = points, frame
        self._fan = Fan(apex, reach, compass, side, maps, neighbours, np.zeros(CELLS, np.int32))
        self._scaffold = new_scaffold(corners[others], sizes, simplices)

    def take_in(self, rows: Ints, budget: int) -> tuple[Fan, int]:
        """The fan as it then is, and how many of the rows became corners. The farthest go first, since they last."""
        with np.errstate(all="ignore"):
            offsets = (self._points[rows] - self._frame.centre) @ self._frame.matrix
            rows = rows[np.argsort(-np.einsum("ij,ij->i", offsets, offsets))]
        corners, used = grow(self._points, rows, budget, self._fan, self._scaffold, new_walks()), self._scaffold.used
        return self._fan._replace(simplices=self._fan.simplices[:used], neighbours=self._fan.neighbours[:used]), corners


def _maps(edges: Floats, frame: Frame) -> Floats:
    """From each simplex's edges at the apex, its barycentric map without a margin."""
    count, d, _ = edges.shape
    maps, inverses = np.zeros((count, d + 1, LANES)), frame.matrix @ np.linalg.inv(edges @ frame.matrix)
    maps[:, :d, :d], maps[:, :d, d], maps[:, d, d:] = inverses, -inverses.sum(axis=2), 1.0
    return maps


def _start(points: Floats, sample: Ints, served: int) -> _GrowingFan | None:
    """A fan for about `served` points, from a large simplex among the sample; None if that is flat."""
    d, frame = points.shape[1], choose_frame(points[sample])
    if frame.matrix.shape[1] < d or len(sample) <= d + 1:
        return None
    with np.errstate(all="ignore"):
        lifted = np.vstack([((points[sample] - frame.centre) @ frame.matrix).T, np.ones(len(sample))])
        corners = sample[qr(lifted, mode="r", pivoting=True, check_finite=False)[1][: d + 1]]
        try:
            return _GrowingFan(points, frame, corners, served)
        except np.linalg.LinAlgError:
            return None


def build_fan(hull: Floats) -> Fan | None:
    """The fan of points that are mostly vertices, to serve for very many more; None if they are flat."""
    rows = np.arange(len(hull))
    growing = _start(hull, rows, sys.maxsize)
    return growing.take_in(rows, sys.maxsize)[0] if growing else None


def candidates(points: Floats) -> Ints:
    """Rows that include every vertex and every twin of one. The fan grows by samples of what it leaves outside."""
    count, d = points.shape
    if d > MOST_DIMENSIONS or count < _LEAST_POINTS:
        return np.arange(count)
    sample = np.arange(0, count, max(count // FIRST_POINTS, min(GROWTH, count // 128)))
    if _has_few_distinct(points[sample], count) or not (growing := _start(points, sample, count)):
        return np.arange(count)
    fan, corners = growing.take_in(sample, count)
    if corners > 0.9 * len(sample):  # as on a sphere
        return np.arange(count)
    before, kept, stride = count, outside_fan(points, None, fan), GROWTH
    while stride > 1 and 128 < len(kept) < 0.75 * before:
        before, stride = len(kept), 1 + len(kept) // (4 * FIRST_POINTS)
        kept = outside_fan(points, kept, growing.take_in(kept[::stride], _SIMPLICES_PER_ROW * before)[0])
    return kept


def _has_few_distinct(sample: Floats, count: int) -> bool:
    """Whether the sample's twins show so few distinct rows that these are solved sooner than all are sieved."""
    twins = len(sample) - len(distinct_rows(find_twins(sample)[0]))
    return len(sample) ** 2 < 2 * twins * min(count / 4, 4 * FIRST_POINTS)


def survivors(points: Floats, fans: list[Fan]) -> Ints:
    """Coarse fans go first: they are small enough to stay in the cache."""
    rows = None
    for fan in fans:
        rows = outside_fan(points, rows, fan)
    return np.arange(len(points)) if rows is None else rows
