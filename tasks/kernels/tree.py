"""Points in k-d order as a 16-ary tree of float32 panels, so that one vector operation covers 16 points or boxes."""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import PANEL, Floats, Ints, Singles, aligned, padded
from coversweep.tasks.kernels.jit import inline, kernel, step
from coversweep.tasks.kernels.simd import Vector, fma, load, splat

_SINGLE_ROUNDOFF = 2.0**-24


class Tree(NamedTuple):
    """A slack bounds the error of a single-precision score under weights of length 1."""

    coordinates: Floats  # (position, padded d)
    radii: Floats  # how far each position's coordinates may lie from the true ones
    rows: Ints  # the row at each position
    leaves: Singles  # (panel, d + 2, lane): coordinates, slack, row
    boxes: Singles  # (node, 2d + 3, child): highs, lows, slack, greatest length, least row
    level_starts: Ints  # where the nodes of each level begin, the parents of the leaves first


def build_tree(coordinates: Floats, radii: Floats, rows: Ints) -> Tree:
    points, d = coordinates.shape
    order = np.arange(points)
    kd_order(coordinates, order, np.empty(points), np.empty((2, d)))
    counts = [padded(points, PANEL) // PANEL]
    while len(counts) < 2 or counts[-1] > 1:
        counts.append(padded(counts[-1], PANEL) // PANEL)
    leaves = aligned(counts[0], d + 2, PANEL, dtype=np.float32)
    boxes = aligned(sum(counts[1:]), 2 * d + 3, PANEL, dtype=np.float32)
    leaves[:, -1] = boxes[:, -1] = np.inf  # an empty lane's row is never in play
    tree = Tree(aligned(points, padded(d)), radii[order], rows[order], leaves, boxes, np.cumsum([0, *counts[1:]]))
    tree_panels(coordinates, order, tree)
    return tree


@kernel
def kd_order(coordinates: Floats, order: Ints, keys: Floats, moments: Floats) -> None:
    """Halve aligned spans along their widest coordinate, down to single panels."""
    span = PANEL
    while span < len(order):
        span *= 2
    while span > PANEL:
        for start in range(0, len(order) - span // 2, span):
            part = order[start : start + span]
            axis = _widest_axis(coordinates, part, moments)
            for i in range(len(part)):
                keys[i] = coordinates[part[i], axis]
            _partition(keys, part, span // 2)
        span //= 2


@step
def _widest_axis(coordinates: Floats, part: Ints, moments: Floats) -> int:
    sampled = range(0, len(part), 1 + len(part) // 64)
    for j in range(coordinates.shape[1]):
        moments[0, j] = moments[1, j] = 0.0
    for i in sampled:
        for j in range(coordinates.shape[1]):
            offset = coordinates[part[i], j] - coordinates[part[0], j]
            moments[0, j] += offset
            moments[1, j] += offset * offset
    widest, most = 0, 0.0
    for j in range(coordinates.shape[1]):
        variation = moments[1, j] - moments[0, j] ** 2 / len(sampled)
        if variation > most:
            widest, most = j, variation
    return widest


@step
def _partition(keys: Floats, items: Ints, split: int) -> None:
    """Hoare's selection: afterwards no key before `split` is above a key from there on."""
    low, high = 0, len(items) - 1
    while low < high:
        pivot, i, j = keys[(low + high) // 2], low, high
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j], items[i], items[j] = keys[j], keys[i], items[j], items[i]
                i, j = i + 1, j - 1
        if split <= j:
            high = j
        elif split >= i:
            low = i
        else:
            return


@kernel
def tree_panels(coordinates: Floats, order: Ints, tree: Tree) -> None:
    d = coordinates.shape[1]
    rounding = 2 * (d + 8) * _SINGLE_ROUNDOFF
    for position in range(len(order)):
        leaf, lane, squares = tree.leaves[position // PANEL], position % PANEL, 0.0
        for j in range(d):
            value = coordinates[order[position], j]
            tree.coordinates[position, j], leaf[j, lane] = value, value
            squares += value * value
        slack = 1.01 * tree.radii[position] + rounding * np.sqrt(squares) + 1e-30
        leaf[d, lane], leaf[d + 1, lane] = slack, tree.rows[position]
        child = position // PANEL
        for level in range(len(tree.level_starts) - 1):
            box = tree.boxes[tree.level_starts[level] + child // PANEL]
            _grow_box(box, child % PANEL, leaf, lane, np.sqrt(squares) + slack)
            child //= PANEL
    for box in tree.boxes:
        for child in range(PANEL):
            squares = 0.0
            for j in range(d):
                squares += np.float64(max(box[j, child], -box[d + j, child])) ** 2
            box[2 * d, child] += rounding * np.sqrt(squares)


@inline
def _grow_box(box: Singles, child: int, leaf: Singles, lane: int, length: float) -> None:
    d, empty = len(leaf) - 2, box[-1, child] == np.inf
    for j in range(d):
        box[j, child] = leaf[j, lane] if empty else max(box[j, child], leaf[j, lane])
        box[d + j, child] = leaf[j, lane] if empty else min(box[d + j, child], leaf[j, lane])
    box[2 * d, child] = max(box[2 * d, child], leaf[d, lane])
    box[2 * d + 1, child] = max(box[2 * d + 1, child], length)
    box[2 * d + 2, child] = min(box[2 * d + 2, child], leaf[d + 1, lane])


@inline
def box_bounds(boxes: Singles, node: int, weights: Singles, sides: Ints) -> Vector:
    """No point in a child scores above its bound. `sides` says which row of the box each weight favours."""
    a = b = splat(np.float32(0.0))
    for j in range(0, len(weights) - 1, 2):
        a = fma(load(boxes, (node, sides[j], 0)), weights[j], a)
        b = fma(load(boxes, (node, sides[j + 1], 0)), weights[j + 1], b)
    if len(weights) & 1:
        a = fma(load(boxes, (node, sides[len(weights) - 1], 0)), weights[len(weights) - 1], a)
    return a + b
