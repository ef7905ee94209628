"""Discarding interior points in bulk, in few dimensions.

Qhull only suggests simplices. Each is verified here, so a wrong facet costs time and never a verdict.
"""

import math

import numpy as np

from coversweep.tasks.arrays import LANES, ROUNDOFF, UNDERFLOW, Floats, Ints, aligned
from coversweep.tasks.hull.frame import choose_frame
from coversweep.tasks.kernels.fan import CELLS, Fan, grid_side, outside_fan
from coversweep.tasks.kernels.twins import find_twins

MOST_DIMENSIONS = 5  # above this a hull has too many facets
GROWTH = 32  # a fan from n points serves for the next 32n
FIRST_POINTS = 1024
_MOST_CORNERS = {1: math.inf, 2: math.inf, 3: 100_000, 4: 20_000, 5: 12_000}


def candidates(points: Floats) -> Ints:
    """Rows that include every vertex and every twin of one. A sample of each fan's survivors makes the next."""
    if points.shape[1] > MOST_DIMENSIONS or len(points) < 4 * FIRST_POINTS:
        return np.arange(len(points))
    kept, sample = None, np.arange(0, len(points), max(len(points) // FIRST_POINTS, GROWTH))
    twins = (find_twins(points[sample])[0] != np.arange(len(sample))).sum()
    if len(sample) ** 2 < 2 * twins * 4 * FIRST_POINTS:  # so few distinct rows are solved sooner than sieved
        return np.arange(len(points))
    while (fan := build_fan(points[sample])) is not None:
        before, kept = len(points if kept is None else kept), outside_fan(points, kept, fan)
        facets = len(fan.simplices)
        if 2 * len(kept) > before or len(kept) < FIRST_POINTS + 4 * facets:  # solving them costs less than a fan
            break
        sample = np.append(
            outside_fan(points, sample, fan), kept[:: max(4, len(kept) // (FIRST_POINTS // 2 + 2 * facets))]
        )
    return np.arange(len(points)) if kept is None else kept


def survivors(points: Floats, fans: list[Fan]) -> Ints:
    """Coarse fans go first: they are small enough to stay in the cache."""
    rows = None
    for fan in fans:
        rows = outside_fan(points, rows, fan)
    return np.arange(len(points)) if rows is None else rows


def build_fan(points: Floats) -> Fan | None:
    """Simplices from an inner point to the facets of the hull, or None if the set is flat or too large."""
    d = points.shape[1]
    points = points[find_twins(points)[0] == np.arange(len(points))]
    frame = choose_frame(points)
    if len(points) > _MOST_CORNERS[d] or frame.matrix.shape[1] < d or len(points) <= d + 1:
        return None
    if (facets := _facets(frame.apply(points)[0])) is None:
        return None
    corners, neighbours = facets
    # The apex is a mixture of the points, and so in their hull. Uneven shares keep lattice points off the walls.
    shares = 1 + np.sqrt(np.arange(len(points))) % 1
    vectors = aligned(d + 3, LANES)
    apex, reach, compass = vectors[0], vectors[1], vectors[2:]
    with np.errstate(all="ignore"):
        apex[:d] = [math.fsum(column) for column in (points.T * (shares / math.fsum(shares))).tolist()]
        sizes = np.abs(points).max(axis=0) + UNDERFLOW
        reach[:d], compass[:d, :d], compass[d, :d] = 2 * sizes, frame.matrix, grid_side(d) ** np.arange(d)
        simplices = _verified_maps(points[corners] - apex[:d], sizes)
    return Fan(apex, reach, compass, simplices, np.ascontiguousarray(neighbours, np.int32), np.zeros(CELLS, np.int32))


def _facets(points: Floats) -> tuple[Ints, Ints] | None:
    from scipy.spatial import ConvexHull, QhullError

    if points.shape[1] == 1:
        return np.array([[points.argmin()], [points.argmax()]]), np.array([[1], [0]])
    try:
        # Pushing points outwards a little, the far ones most, breaks ties and hides those on edges and faces.
        hull = ConvexHull(points * (1 - 1e-6 / (1 + np.abs(points).sum(axis=1, keepdims=True))), qhull_options="QJ")
    except QhullError:
        return None
    return hull.simplices, hull.neighbors


def _verified_maps(edges: Floats, sizes: Floats) -> Floats:
    """From each simplex's edges at the apex, its barycentric map, less a margin that covers every error."""
    count, d, _ = edges.shape
    scaled = edges / sizes
    scaled[~(np.abs(np.linalg.det(scaled)) > 0)] = np.eye(d)  # such a simplex then fails the check below
    inverses = np.linalg.inv(scaled) / sizes[:, None]
    rounding = 16 * (d + 8) * ROUNDOFF * (1 + np.einsum("sjk,j->s", np.abs(inverses), sizes))
    margins = 2 * (np.einsum("sjk->s", np.abs(edges @ inverses - np.eye(d))) + 2 * rounding)
    maps = aligned(count, d + 1, LANES)
    maps[:, :d, :d], maps[:, :d, d], maps[:, d] = inverses, -np.einsum("sjk->sj", inverses), 1.0
    maps[:, d, : d + 1] = np.eye(d + 1)[d] - np.where(margins < 0.1, margins, np.inf)[:, None]
    return maps
