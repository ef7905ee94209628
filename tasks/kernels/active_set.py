"""The search behind every exact verdict: Goldfarb and Idnani's dual active-set method.

It finds the weights nearest to a starting guess with z·w ≥ 1 for every constraint z given so far, one violated
constraint at a time, or finds a few constraints that cannot hold together. It works in floats and proves nothing.
"""

from typing import NamedTuple

import numpy as np

from coversweep.tasks.arrays import Floats, Ints, aligned, padded
from coversweep.tasks.kernels.jit import inline, step
from coversweep.tasks.kernels.rows import add_multiple, dot, set_multiple

_NOISE = 1e-9  # a share of a unit constraint below this is taken for zero
_MOST_LEAK = 1e-12


class ActiveSet(NamedTuple):
    """The constraints that hold with equality, with the dual basis of their span."""

    weights: Floats
    entering: Floats  # the constraint being enforced, of about unit length
    residual: Floats  # its part outside the span
    shares: Floats  # its part inside the span, per member
    normals: Floats
    duals: Floats  # duals[i]·normals[j] is 1 if i = j, else 0
    multipliers: Floats
    members: Ints


def new_active_set(dimension: int, constraints: int) -> ActiveSet:
    width, most = padded(dimension), min(dimension, constraints) + 1
    rows = aligned(3 + 2 * most, width)
    normals, duals = rows[3 : 3 + most], rows[3 + most :]
    return ActiveSet(
        rows[0], rows[1], rows[2], np.zeros(most), normals, duals, np.zeros(most), np.zeros(most, np.int64)
    )


@step
def enforce(active: ActiveSet, count: int, member: int, dimension: int) -> tuple[int, bool]:
    """Move the weights until `active.entering` holds. Returns the new count of members, and whether it can hold.

    If it cannot, the first `count` of `active.members` are constraints that conflict, and their multipliers
    combine them to about zero.
    """
    outside = _decompose(active, count, dimension)
    shortfall = 1.0 - dot(active.entering, active.weights)
    multiplier = 0.0
    while True:
        leaving, length = _first_to_leave(active, count)
        reached = outside > _NOISE**2 and count + 1 < len(active.members) and shortfall <= length * outside
        if reached:
            length = shortfall / outside
        elif leaving < 0:
            return _keep_conflict(active, count, member), False
        add_multiple(active.weights, length, active.residual)
        for i in range(count):
            active.multipliers[i] -= length * active.shares[i]
        multiplier += length
        if reached:
            _admit(active, count, member, multiplier, outside)
            return count + 1, True
        shortfall -= length * outside
        count = _release(active, count, leaving)
        outside = dot(active.residual, active.residual)


@inline
def _decompose(active: ActiveSet, count: int, dimension: int) -> float:
    """Split the entering constraint into shares and a residual. Returns the residual's squared length."""
    set_multiple(active.residual, 1.0, active.entering)
    for i in range(count):
        active.shares[i] = dot(active.duals[i], active.entering)
    if count == dimension:
        set_multiple(active.residual, 0.0, active.entering)
        return 0.0
    for i in range(count):
        add_multiple(active.residual, -active.shares[i], active.normals[i])
    if count and _has_leaked(active, count):
        for i in range(count):
            add_multiple(active.residual, -dot(active.normals[i], active.residual), active.duals[i])
    return dot(active.residual, active.residual)


@inline
def _has_leaked(active: ActiveSet, count: int) -> bool:
    """Whether the residual needs projecting once more. What it keeps of the span would grow with every member."""
    outside = dot(active.residual, active.residual)
    leak = dot(active.residual, active.normals[0]) ** 2 + dot(active.residual, active.normals[count - 1]) ** 2
    return outside < 1e-4 or leak > _MOST_LEAK**2 * outside


@inline
def _first_to_leave(active: ActiveSet, count: int) -> tuple[int, float]:
    """The member whose multiplier reaches zero first, or −1, and the step at which it does."""
    leaving, length = -1, np.inf
    for i in range(count):
        ratio = active.multipliers[i] / active.shares[i]
        sooner = (active.shares[i] > _NOISE) & (ratio < length)
        leaving = i if sooner else leaving
        length = ratio if sooner else length
    return leaving, length


@inline
def _admit(active: ActiveSet, count: int, member: int, multiplier: float, outside: float) -> None:
    set_multiple(active.duals[count], 1.0 / outside, active.residual)
    for i in range(count - 1, -1, -1):  # the last rows are the likeliest to be in the cache still
        add_multiple(active.duals[i], -active.shares[i], active.duals[count])
    set_multiple(active.normals[count], 1.0, active.entering)
    active.multipliers[count] = multiplier
    active.members[count] = member


@inline
def _release(active: ActiveSet, count: int, leaving: int) -> int:
    """Drop a member, and bring the dual basis, the shares and the residual up to date."""
    gone, share = active.duals[leaving], active.shares[leaving]
    scale = 1.0 / dot(gone, gone)
    for i in range(count):
        if i != leaving:
            overlap = dot(active.duals[i], gone) * scale
            add_multiple(active.duals[i], -overlap, gone)
            active.shares[i] -= overlap * share
    add_multiple(active.residual, share * scale, gone)
    last = count - 1
    set_multiple(gone, 1.0, active.duals[last])
    set_multiple(active.normals[leaving], 1.0, active.normals[last])
    active.shares[leaving] = active.shares[last]
    active.multipliers[leaving] = active.multipliers[last]
    active.members[leaving] = active.members[last]
    return last


@inline
def _keep_conflict(active: ActiveSet, count: int, member: int) -> int:
    kept = 0
    for i in range(count):
        if active.shares[i] < -_NOISE:
            active.members[kept], active.multipliers[kept] = active.members[i], -active.shares[i]
            kept += 1
    active.members[kept], active.multipliers[kept] = member, 1.0
    for i in range(kept):  # the proof solves for the others in terms of the last, which is best done for the heaviest
        if active.multipliers[i] > active.multipliers[kept]:
            active.members[i], active.members[kept] = active.members[kept], active.members[i]
            active.multipliers[i], active.multipliers[kept] = active.multipliers[kept], active.multipliers[i]
    return kept + 1
