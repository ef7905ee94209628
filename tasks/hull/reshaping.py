"""Spreading out a set that is too flat or too far off for floats, by a one-to-one map done in exact rationals."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from coversweep.tasks.arrays import Floats
from coversweep.tasks.hull.frame import choose_frame
from coversweep.tasks.rational import Lens, as_fraction, column_relations, rational_matrix


class Reshaping(NamedTuple):
    """Each float is an exact value, rounded once."""

    points: Floats
    axes: Floats  # the directions of the columns, if no weight may be negative
    outward: Any  # the rational matrix that takes weights for these points to the original ones
    relations: Any  # per independent column, how much of it each original column holds

    def original_weights(self, weights: Floats) -> list[Fraction]:
        return [as_fraction(entry) for entry in (self.outward * rational_matrix(weights[:, None])).entries()]

    def lens(self, rows: int) -> Lens:
        return Lens(self.points[:rows, : self.relations.nrows()], self._inward)

    def _inward(self, weights: Any) -> Any:
        square = fmpq_mat([row[: self.relations.nrows()] for row in (self.relations * self.outward).tolist()])
        return square.solve(self.relations * weights)


def reshape(points: Floats, nonnegative: bool, keep_axes: bool) -> Reshaping:
    """Whiten the points, or with `keep_axes` only move and scale each column."""
    count, d = points.shape
    offsets = rational_matrix(points) - fmpq_mat(count, 1, [1] * count) * rational_matrix(points[:1])
    peaks = [_near_power_of_two(max(map(abs, column))) for column in offsets.transpose().tolist()]
    kept, echelon = column_relations(rational_matrix(np.eye(d)) if keep_axes else offsets)
    outward = fmpq_mat([[int(j == k) / peaks[j] for k in kept] for j in range(d)])
    if not keep_axes:
        spreading = rational_matrix(choose_frame(_rounded(offsets * outward), keep_thin=True).matrix)
        outward = outward * spreading if spreading.rank() == len(kept) else outward
    axes = np.empty((0, len(kept)))
    if nonnegative:  # weights that give all points one score can still mend the signs of others
        idle = [_idle_weights(echelon, kept, j, peaks) for j in range(d) if j not in kept]
        outward = fmpq_mat([*outward.transpose().tolist(), *idle]).transpose()
        axes = _rounded(fmpq_mat([_over_its_peak(row) for row in outward.tolist()]))
    return Reshaping(_rounded(offsets * outward), axes, outward, fmpq_mat(echelon))


def _near_power_of_two(number: Any) -> Any:
    """Other divisors would fill every sum with long denominators."""
    return fmpq(2) ** (number.p.bit_length() - number.q.bit_length())


def _idle_weights(echelon: list[list[Any]], kept: list[int], column: int, peaks: list[Any]) -> list[Any]:
    """A column that follows from the kept ones, less what it follows from."""
    weights = {column: 1} | {j: -row[column] for j, row in zip(kept, echelon, strict=True)}
    return [weights.get(j, 0) / peaks[column] for j in range(len(peaks))]


def _over_its_peak(row: list[Any]) -> list[Any]:
    peak = max(map(abs, row))
    return [entry / peak for entry in row]


def _rounded(matrix: Any) -> Floats:
    """Only 0 becomes 0."""
    values = [int(entry.p) / int(entry.q) or (entry != 0) * 5e-324 for entry in matrix.entries()]
    return np.array(values).reshape(matrix.nrows(), -1)
