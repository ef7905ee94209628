"""Vertices in the plane, proved from their neighbours alone. A search would be slow where thousands lie close."""

import numpy as np

from coversweep.tasks.arrays import ROUNDOFF, UNDERFLOW, Floats, Ints
from coversweep.tasks.kernels.jit import inline, kernel

_MOST_MAGNITUDE = 1e150  # below this no difference overflows


def polygon_weights(points: Floats) -> Floats:
    """Per distinct point, weights that provably put it first, or NaN if none were found."""
    weights, (width, height) = np.full(points.shape, np.nan), (np.abs(column).max() for column in points.T)
    if max(width, height) < _MOST_MAGNITUDE:
        order = np.argsort(points[:, 0])
        for sign in (1, -1):  # half a turn makes the upper side the lower
            rows, found = order[::sign], np.full(points.shape, np.nan)
            lower_side(sign * points[rows], width + UNDERFLOW, height + UNDERFLOW, np.empty_like(order), found)
            proved = ~np.isnan(found[:, 0])
            weights[rows[proved]] = sign * found[proved]
    return weights


@kernel
def lower_side(points: Floats, width: float, height: float, chain: Ints, weights: Floats) -> None:
    """Weights for the first point and the lower vertices, where x ascends, |x| ≤ width and |y| ≤ height.

    No point lies more than `dip` under a convex chain. So a vertex of it that leads its two neighbours by more than
    that leads every point beyond them.
    """
    if points[0, 0] < points[1, 0]:
        weights[0, 0], weights[0, 1] = -1.0, 0.0
    chain = chain[: _convex_chain(points, chain)]
    dip = _deepest_dip(points, chain)
    for k in range(1, len(chain) - 1):
        left, vertex, right = chain[k - 1], chain[k], chain[k + 1]
        slope = (_slope(points, left, vertex) + _slope(points, vertex, right)) / 2
        least = dip + 48 * ROUNDOFF * (height + (abs(slope) + UNDERFLOW) * width) + UNDERFLOW
        leads = True
        for other in range(left, right + 1):
            leads &= other == vertex or _above(points, other, vertex, slope) > least
        if leads:
            weights[vertex, 0], weights[vertex, 1] = slope, -1.0


@inline
def _slope(points: Floats, left: int, right: int) -> float:
    return float((points[right, 1] - points[left, 1]) / (points[right, 0] - points[left, 0]))


@inline
def _above(points: Floats, point: int, through: int, slope: float) -> float:
    """How far a point lies above a line."""
    return float(points[point, 1] - points[through, 1] - slope * (points[point, 0] - points[through, 0]))


@inline
def _convex_chain(points: Floats, chain: Ints) -> int:
    """Andrew's monotone chain, keeping only corners at which the slope provably rises. Returns its length."""
    count = 0
    for point in range(len(points)):
        if count and points[point, 0] == points[chain[count - 1], 0]:
            if points[point, 1] > points[chain[count - 1], 1]:
                continue
            count -= 1
        while count > 1:
            before, after = _slope(points, chain[count - 2], chain[count - 1]), _slope(points, chain[count - 1], point)
            if after - before > 8 * ROUNDOFF * (abs(before) + abs(after)) + UNDERFLOW:
                break
            count -= 1
        chain[count] = point
        count += 1
    return count


@inline
def _deepest_dip(points: Floats, chain: Ints) -> float:
    dip = 0.0
    for k in range(1, len(chain)):
        slope = _slope(points, chain[k - 1], chain[k])
        for point in range(chain[k - 1], chain[k]):
            dip = max(dip, -_above(points, point, chain[k - 1], slope))
    return dip
