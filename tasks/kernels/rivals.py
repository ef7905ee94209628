"""Finding a point that outscores the subject, or proving that there is none."""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import LANES, PANEL, ROUNDOFF, Floats, Ints, Singles, aligned, padded
from coversweep.tasks.kernels.active_set import ActiveSet
from coversweep.tasks.kernels.jit import inline, step
from coversweep.tasks.kernels.rows import dot, panel_scores, set_multiple
from coversweep.tasks.kernels.simd import first_lane, fma, larger, largest, load, select, splat, store, total
from coversweep.tasks.kernels.tree import Tree, box_bounds

NO_RIVAL, CANNOT_TELL = -1, -2
_PATIENCE = 16  # panels to look at for a stronger rival, once there is one


class Ring(NamedTuple):
    """Recent rivals, in panels like the tree's leaves."""

    panels: Singles
    positions: Ints  # the last entry is the next slot to replace


class Lookout(NamedTuple):
    """The weights in single precision, the state of a descent, and the rivals to try before the tree."""

    weights: Singles  # of length 1, then a 1 for the slack
    sides: Ints
    bounds: Singles  # per level, the bounds of the children that are still to be visited
    nodes: Ints
    latest: Ring
    earlier: Ring
    effort: int  # the most panels to look at in one descent


def new_lookout(tree: Tree, effort: int) -> Lookout:
    d, levels = tree.leaves.shape[1] - 2, len(tree.level_starts)
    weights, sides = np.ones(d + 1, np.float32), np.full(d + 1, 2 * d)
    bounds = aligned(levels, PANEL, dtype=np.float32)
    rings = _new_ring(min(10 * d, 128), d), _new_ring(min(len(tree.rows) // 16 + 1, 2 ** (d + 1), 2048), d)
    return Lookout(weights, sides, bounds, np.zeros(levels, np.int64), *rings, effort)


def _new_ring(capacity: int, d: int) -> Ring:
    panels = aligned(padded(capacity, PANEL) // PANEL, d + 2, PANEL, dtype=np.float32)
    panels[:, -1] = np.inf
    return Ring(panels, np.zeros(len(panels) * PANEL + 1, np.int64))


@step
def find_rival(tree: Tree, subject: int, size: int, active: ActiveSet, lookout: Lookout) -> int:
    """The position of a rival among the first `size` rows, whose constraint is left in `active.entering`.

    NO_RIVAL is a proof that the weights put the subject strictly first. CANNOT_TELL means that a rival is too
    close for floats, or that the effort is spent.
    """
    d = len(lookout.weights) - 1
    length = np.sqrt(dot(active.weights, active.weights))
    if not 1e-100 < length < 1e100:
        return CANNOT_TELL
    for j in range(d):
        lookout.weights[j] = active.weights[j] * (1 / length)
    own = dot(tree.coordinates[subject], active.weights) / length
    floor = np.float32(own - 2.0 * tree.leaves[subject // PANEL, d, subject % PANEL])
    rival = _strongest_in(lookout.latest, lookout.weights, subject, np.float32(size), floor)
    if rival >= 0 and tree.rows[rival] < size and _constrain(tree, subject, rival, active) < 0.5:
        return rival
    rival = _strongest_in(lookout.earlier, lookout.weights, subject, np.float32(size), floor)
    if rival >= 0 and tree.rows[rival] < size and _constrain(tree, subject, rival, active) < 0.5:
        _remember(tree, rival, lookout.latest)
        return rival
    for j in range(d):
        lookout.sides[j] = j if lookout.weights[j] > 0 else d + j
    rival = _descend(tree, subject, size, floor, length, active, lookout)
    if rival >= 0:
        _remember(tree, rival, lookout.earlier)
        _constrain(tree, subject, rival, active)
    return rival


@inline
def _constrain(tree: Tree, subject: int, rival: int, active: ActiveSet) -> float:
    """Make the unit vector from the rival to the subject the entering constraint, and return its margin."""
    squares = splat(0.0)
    for j in range(0, len(active.entering), LANES):
        difference = load(tree.coordinates, (subject, j)) - load(tree.coordinates, (rival, j))
        squares = fma(difference, difference, squares)
        store(active.entering, j, difference)
    set_multiple(active.entering, 1.0 / np.sqrt(total(squares)), active.entering)
    return dot(active.entering, active.weights)


@inline
def _strongest_in(ring: Ring, weights: Singles, subject: int, size: np.float32, floor: np.float32) -> int:
    while True:
        best, panels = splat(floor), splat(np.float32(-1.0))
        for panel in range(len(ring.panels)):
            scores = panel_scores(ring.panels, panel, weights)
            better = (scores > best) & (load(ring.panels, (panel, len(weights), 0)) <= size)
            best, panels = select(better, scores, best), select(better, np.float32(panel), panels)
        lane = first_lane(best >= largest(best))
        panel = int(largest(select(1 << lane, panels, -1.0)))
        if panel < 0:
            return NO_RIVAL
        if ring.positions[panel * PANEL + lane] != subject:
            return int(ring.positions[panel * PANEL + lane])
        ring.panels[panel, -1, lane] = np.inf


@inline
def _remember(tree: Tree, position: int, ring: Ring) -> None:
    slot = ring.positions[-1]
    for j in range(tree.leaves.shape[1]):
        ring.panels[slot // PANEL, j, slot % PANEL] = tree.leaves[position // PANEL, j, position % PANEL]
    ring.positions[slot] = position
    ring.positions[-1] = slot + 1 if slot + 2 < len(ring.positions) else 0


@inline
def _open(tree: Tree, level: int, node: int, size: np.float32, floor: np.float32, lookout: Lookout) -> None:
    box, rows = tree.level_starts[level] + node, tree.boxes.shape[1]
    in_play = (load(tree.boxes, (box, rows - 1, 0)) <= size) & (load(tree.boxes, (box, rows - 2, 0)) >= floor)
    bounds = box_bounds(tree.boxes, box, lookout.weights, lookout.sides)
    store(lookout.bounds, (level, 0), select(in_play, larger(bounds, -np.inf), -np.inf))
    lookout.nodes[level] = node


@step
def _descend(
    tree: Tree, subject: int, size: int, floor: np.float32, length: float, active: ActiveSet, lookout: Lookout
) -> int:
    """Visit the boxes that might reach `floor`, the most promising first."""
    top, limit = len(tree.level_starts) - 2, np.float32(size)
    level, found, patience = top, NO_RIVAL, lookout.effort
    _open(tree, top, 0, limit, floor, lookout)
    while level <= top and patience > 0:
        bounds = load(lookout.bounds, (level, 0))
        if not bounds >= floor:
            level += 1
            continue
        child = first_lane(bounds >= largest(bounds))
        store(lookout.bounds, (level, 0), select(1 << child, -np.inf, bounds))
        node = lookout.nodes[level] * PANEL + child
        if level > 0:
            level -= 1
            _open(tree, level, node, limit, floor, lookout)
            continue
        scores = panel_scores(tree.leaves, node, lookout.weights)
        suspects = (scores >= floor) & (load(tree.leaves, (node, len(lookout.weights), 0)) <= limit)
        patience -= 1
        while suspects:
            score = largest(select(suspects, scores, -np.inf))
            lane = first_lane(suspects & (scores >= score))
            suspects ^= 1 << lane
            position = node * PANEL + lane
            if (
                position == subject
                or tree.rows[position] >= size
                or _provably_behind(tree, subject, position, active.weights, length)
            ):
                continue
            if _constrain(tree, subject, position, active) < 0.5:
                _remember(tree, position, lookout.latest)
                found, floor, patience = position, score, min(patience, _PATIENCE)
                break
            found = CANNOT_TELL if found < 0 else found
    return CANNOT_TELL if found == NO_RIVAL and level <= top else found


@inline
def _provably_behind(tree: Tree, subject: int, other: int, weights: Floats, length: float) -> bool:
    """The radii are wide enough to cover the rounding of these two sums as well."""
    lead = dot(tree.coordinates[subject], weights) - dot(tree.coordinates[other], weights)
    return bool(lead > (tree.radii[subject] + tree.radii[other]) * length * (1 + 2**20 * ROUNDOFF))
