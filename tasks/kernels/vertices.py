"""Whether a point is a vertex, proved, and for which prefixes of the rows it stays one."""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.kernels.active_set import ActiveSet, enforce, new_active_set
from coversweep.tasks.kernels.dependence import Dependence, new_dependence, proves_dependence
from coversweep.tasks.kernels.jit import kernel, step
from coversweep.tasks.kernels.rivals import NO_RIVAL, Lookout, find_rival, new_lookout
from coversweep.tasks.kernels.rows import bounded_score, dot, set_multiple
from coversweep.tasks.kernels.tree import Tree

ABSENT = np.iinfo(np.int32).min  # pads a list of members
_GUESS_LENGTH = 30.0  # margins are 1, so the weights turn away from a long guess only as far as they must
_VERTEX, _ENCLOSED, _UNDECIDED = range(3)


class Rules(NamedTuple):
    """The axes are the directions in which the score may not fall. There are none if any weight may be negative."""

    axes: Floats  # in the points' coordinates
    unit_axes: Floats  # in the tree's, whose frame must then only scale each column
    literal: bool  # each float stands for its shortest decimal, not for a number that was rounded to it


class Standing(NamedTuple):
    """Per subject: it is a vertex for the sizes before index `alive`, and enclosed from index `dead` on.

    The two are equal unless floats could not decide. The proofs, if there is room for them, are for the last size.
    """

    alive: Ints
    dead: Ints
    weights: Floats  # in the tree's coordinates
    members: Ints  # the rows that enclose it, or the search's last ones; −1−j stands for axis j


def settle_vertices(
    points: Floats, tree: Tree, subjects: Ints, sizes: Ints, rules: Rules, proofs: bool, effort: int
) -> Standing:
    """Settle the points at the tree positions `subjects`, but for those that need more than `effort` panels a step."""
    d, rank, kept = points.shape[1], tree.leaves.shape[1] - 2, len(subjects) * proofs
    active = new_active_set(rank, len(tree.rows) + rank)
    alive = np.searchsorted(sizes, tree.rows[subjects], side="right")
    members = np.full((len(subjects), len(active.members)), ABSENT, np.int32)
    standing = Standing(alive, np.full(len(subjects), len(sizes)), np.zeros((kept, rank)), members)
    lookout, proof = new_lookout(tree, effort), new_dependence(d + 1, rank + 2)
    vertices(points, tree, subjects, sizes, rules, active, lookout, proof, standing)
    return standing


@kernel
def vertices(
    points: Floats,
    tree: Tree,
    subjects: Ints,
    sizes: Ints,
    rules: Rules,
    active: ActiveSet,
    lookout: Lookout,
    proof: Dependence,
    standing: Standing,
) -> None:
    for i, subject in enumerate(subjects):
        # Most points are vertices to the end or enclosed from the start, so those two come first; then bisection.
        tried, attempts = standing.dead[i] - 1, 0
        while standing.alive[i] < standing.dead[i]:
            outcome, count = _search(tree, subject, sizes[tried], rules, active, lookout)
            members, latest = standing.members[i], 0
            for k in range(len(members)):
                member = active.members[k] if k < count else ABSENT
                members[k] = tree.rows[member] if member >= 0 else member
                latest = max(latest, members[k])
            if outcome == _VERTEX:
                standing.alive[i] = tried + 1
                for j in range(standing.weights.shape[1] if len(standing.weights) else 0):
                    standing.weights[i, j] = active.weights[j]
            elif outcome == _ENCLOSED and _proves_enclosed(points, tree.rows[subject], members, count, rules, proof):
                while standing.dead[i] > standing.alive[i] and sizes[standing.dead[i] - 1] > latest:
                    standing.dead[i] -= 1
            else:
                break
            attempts += 1
            tried = standing.alive[i] if attempts == 1 else (standing.alive[i] + standing.dead[i]) // 2


@step
def _search(tree: Tree, subject: int, size: int, rules: Rules, active: ActiveSet, lookout: Lookout) -> tuple[int, int]:
    """From weights that point at the subject, enforce rivals until none is left or some enclose it."""
    rank, own = len(lookout.weights) - 1, tree.coordinates[subject]
    set_multiple(active.weights, _GUESS_LENGTH / np.sqrt(dot(own, own) + 1e-200), own)
    active.weights[0] += 1e-9  # the subject may lie at the very centre
    count = 0
    for _ in range(1000 + 100 * rank):
        member = _falling_axis(rules.unit_axes, active.weights, active.entering) if len(rules.unit_axes) else 0
        if member >= 0:
            member = find_rival(tree, subject, size, active, lookout)
            if member < 0:
                return (_VERTEX if member == NO_RIVAL else _UNDECIDED), count
        count, holds = enforce(active, count, member, rank)
        if not holds:
            return _ENCLOSED, count
    return _UNDECIDED, count


@step  # inlined, it halves the speed of searches that have no axes
def _falling_axis(axes: Floats, weights: Floats, entering: Floats) -> int:
    """If the score may fall along some axis, enter the constraint of the worst one, j, and return −1−j. Else 0."""
    worst, least = -1, 0.0
    for j in range(len(axes)):
        rise, error = bounded_score(axes[j], weights)
        if rise - error < least:
            worst, least = j, rise - error
    if worst >= 0:
        set_multiple(entering, 1.0, axes[worst])
    return -1 - worst


@step
def _proves_enclosed(points: Floats, row: int, members: Ints, count: int, rules: Rules, proof: Dependence) -> bool:
    d = points.shape[1]
    for i in range(count):
        for j in range(d):
            proof.rows[i, j] = -points[members[i], j] if members[i] >= 0 else rules.axes[-1 - members[i], j]
        proof.rows[i, d] = -1.0 if members[i] >= 0 else 0.0
    for j in range(d):
        proof.rows[count, j] = points[row, j]
    proof.rows[count, d] = 1.0
    return proves_dependence(proof, count + 1, d + 1, rules.literal)
