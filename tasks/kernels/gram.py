"""Inner products of points. Every entry is summed in one fixed order, so twins get identical rows and columns."""

from coversweep.tasks.arrays import LANES, Floats, aligned, padded
from coversweep.tasks.kernels.jit import inline, step
from coversweep.tasks.kernels.simd import fma, load, splat, store

GROUP = 4  # rows computed together, which share each load
STRIP = 2 * LANES  # points stored together


def new_strips(points: int, d: int) -> Floats:
    """Room for points as (strip, coordinate, point within the strip)."""
    return aligned(padded(points, STRIP) // STRIP, d, STRIP)


@inline
def put(strips: Floats, point: int, coordinate: int, value: float) -> None:
    strips[point // STRIP, coordinate, point % STRIP] = value


@step
def gram_rows(strips: Floats, first: int, rows: Floats) -> None:
    """Fill GROUP rows with the products of the points from `first` on with every point."""
    own, lane = strips[first // STRIP], first % STRIP
    for strip in range(len(strips)):
        a0 = a1 = b0 = b1 = c0 = c1 = e0 = e1 = splat(0.0)
        for k in range(strips.shape[1]):
            left, right = load(strips, (strip, k, 0)), load(strips, (strip, k, LANES))
            a0, a1 = fma(left, own[k, lane], a0), fma(right, own[k, lane], a1)
            b0, b1 = fma(left, own[k, lane + 1], b0), fma(right, own[k, lane + 1], b1)
            c0, c1 = fma(left, own[k, lane + 2], c0), fma(right, own[k, lane + 2], c1)
            e0, e1 = fma(left, own[k, lane + 3], e0), fma(right, own[k, lane + 3], e1)
        at = strip * STRIP
        store(rows, (0, at), a0)
        store(rows, (1, at), b0)
        store(rows, (2, at), c0)
        store(rows, (3, at), e0)
        store(rows, (0, at + LANES), a1)
        store(rows, (1, at + LANES), b1)
        store(rows, (2, at + LANES), c1)
        store(rows, (3, at + LANES), e1)
