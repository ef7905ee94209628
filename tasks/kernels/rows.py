"""Arithmetic on rows that are padded with zeros to whole vectors."""

import numpy as np

from coversweep.tasks.arrays import LANES, ROUNDOFF, UNDERFLOW, Floats, Singles
from coversweep.tasks.kernels.jit import inline
from coversweep.tasks.kernels.simd import Vector, fma, load, load_some, magnitude, splat, store, total


@inline
def dot(a: Floats, b: Floats) -> float:
    even, odd = splat(0.0), splat(0.0)
    paired = len(a) & -2 * LANES
    for j in range(0, paired, 2 * LANES):
        even = fma(load(a, j), load(b, j), even)
        odd = fma(load(a, j + LANES), load(b, j + LANES), odd)
    if paired < len(a):
        even = fma(load(a, paired), load(b, paired), even)
    result: float = total(even + odd)
    return result


@inline
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for j in range(0, len(target), LANES):
        store(target, j, fma(factor, load(source, j), load(target, j)))


@inline
def set_multiple(target: Floats, factor: float, source: Floats) -> None:
    for j in range(0, len(target), LANES):
        store(target, j, load(source, j) * factor)


@inline
def fill(target: Floats, value: float) -> None:
    for j in range(0, len(target), LANES):
        store(target, j, splat(value))


@inline
def lanes_below(count: int) -> int:
    """The mask of the first `count` lanes of a vector of either width."""
    return (1 << min(max(count, 0), 16)) - 1


@inline
def load_unpadded(row: Floats, j: int) -> Vector:
    """A vector from a row that has no padding; zeros stand in past its end."""
    return load_some(row, j, lanes_below(len(row) - j))


@inline
def bounded_score(point: Floats, weights: Floats) -> tuple[float, float]:
    """An unpadded point's weighted sum, and a bound on its distance from the sum of the decimals they stand for."""
    score, bulk = splat(0.0), splat(0.0)
    for j in range(0, len(point), LANES):
        x, w = load_unpadded(point, j), load(weights, j)
        score = fma(x, w, score)
        bulk = fma(magnitude(x) + UNDERFLOW, magnitude(w) + UNDERFLOW, bulk)
    return total(score), 2 * (len(point) + 8) * ROUNDOFF * total(bulk) + UNDERFLOW


@inline
def panel_scores(panels: Singles, panel: int, weights: Singles) -> Vector:
    """The weighted sums of 16 points that are stored coordinate by coordinate."""
    a = b = c = e = splat(np.float32(0.0))
    grouped = len(weights) & -4
    for j in range(0, grouped, 4):
        a = fma(load(panels, (panel, j, 0)), weights[j], a)
        b = fma(load(panels, (panel, j + 1, 0)), weights[j + 1], b)
        c = fma(load(panels, (panel, j + 2, 0)), weights[j + 2], c)
        e = fma(load(panels, (panel, j + 3, 0)), weights[j + 3], e)
    for j in range(grouped, len(weights)):
        a = fma(load(panels, (panel, j, 0)), weights[j], a)
    return (a + b) + (c + e)
