"""Verdicts in exact rationals, for what floats cannot decide, and for checking what they did decide.

A float stands for the shortest decimal that prints it.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat

from coversweep.tasks.arrays import ROUNDOFF, UNDERFLOW, Array, Bools, Floats, Ints

Rational: TypeAlias = Any


def rational(number: float | Fraction) -> Rational:
    if type(number) is Fraction:
        return fmpq(number.numerator, number.denominator)
    return fmpq(*Decimal(repr(float(number))).as_integer_ratio())


def as_fraction(number: Rational) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def rational_matrix(values: Array) -> Any:
    return fmpq_mat(*values.shape, [rational(value) for value in values.ravel().tolist()])


def column_relations(matrix: Any) -> tuple[list[int], list[list[Rational]]]:
    """The columns that do not follow from earlier ones, and per such column, how much of it each column holds."""
    echelon, rank = (matrix.transpose() * matrix).rref()
    rows = echelon.tolist()[:rank]
    return [next(j for j, entry in enumerate(row) if entry != 0) for row in rows], rows


class Verdict(NamedTuple):
    """Either weights that separate, or a mixture of each class such that the two coincide (or are too near)."""

    weights: list[Fraction] | None
    mixture: dict[int, Fraction]


class Lens(NamedTuple):
    """A thin set in coordinates where floats can tell its points apart."""

    points: Floats
    turn: Callable[[Any], Any]  # from a column of weights, one that gives these points the same differences of scores


class Classes:
    """Two non-empty classes of points, with exact answers about their scores."""

    def __init__(self, points: Floats, positive: Bools, lens: Lens | None = None) -> None:
        self.points, self.positive, self._lens = points, positive, lens
        self.sides = np.flatnonzero(positive), np.flatnonzero(~positive)
        self._exact: dict[int, list[Rational]] = {}

    @functools.cached_property
    def _sizes(self) -> Floats:
        return np.abs(self.points) + UNDERFLOW

    def row(self, index: int) -> list[Rational]:
        if index not in self._exact:
            self._exact[index] = [rational(value) for value in self.points[index].tolist()]
        return self._exact[index]

    def innermost(self, weights: Sequence[Rational]) -> tuple[tuple[Rational, int], tuple[Rational, int]]:
        """The (score, row) of the lowest positive and of the highest negative."""
        column = fmpq_mat(len(weights), 1, list(weights))
        lowest, highest = _contenders(self.sides, self.points, self._sizes, weights)
        if self._lens is not None and len(lowest) + len(highest) > 4 * len(weights):
            seen, turned = self._lens.points, self._lens.turn(column).entries()
            lowest, highest = _contenders((lowest, highest), seen, np.abs(seen) + UNDERFLOW, turned)
        return min(self._scores(lowest.tolist(), column)), max(self._scores(highest.tolist(), column))

    def _scores(self, rows: list[int], weights: Any) -> list[tuple[Rational, int]]:
        scores = fmpq_mat([self.row(row) for row in rows]) * weights
        return list(zip(scores.entries(), rows, strict=True))


def _contenders(
    sides: tuple[Ints, Ints], points: Floats, sizes: Floats, weights: Sequence[Rational]
) -> tuple[Ints, Ints]:
    """The rows that may score lowest on the first side, and those that may score highest on the second."""
    peak = max(map(abs, weights)) or 1
    rounded = np.array([float(as_fraction(weight / peak)) for weight in weights])
    with np.errstate(all="ignore"):
        scores = points @ rounded
        errors = 4 * (len(weights) + 4) * ROUNDOFF * (sizes @ (np.abs(rounded) + UNDERFLOW)) + UNDERFLOW
        return _maybe_least(sides[0], scores, errors), _maybe_least(sides[1], -scores, errors)


def _maybe_least(rows: Ints, scores: Floats, errors: Floats) -> Ints:
    surely_above = scores[rows] - errors[rows] > (scores[rows] + errors[rows]).min()
    return rows[np.flatnonzero(~surely_above)]


def decide(
    points: Floats,
    positive: Bools,
    hint: Iterable[int] = (),
    *,
    margin: float = 0.0,
    nonnegative: bool = False,
    lens: Lens | None = None,
) -> Verdict:
    """Wolfe's method for the shortest vector between the two classes' hulls, started from the rows in `hint`.

    With `nonnegative`, the positives' hull also extends along every axis. Index −1−j stands for axis j.
    """
    classes, least = Classes(points, positive, lens), (2 * rational(margin)) ** 2
    corral = _start(classes, [int(row) for row in hint])
    while True:
        direction = (fmpq_mat([list(corral.values())]) * _signed_rows(classes, list(corral))).entries()
        squared = sum(entry * entry for entry in direction)
        if squared == 0 or squared < least:
            return Verdict(None, {row: as_fraction(share) for row, share in corral.items() if row >= 0})
        if nonnegative and min(direction) < 0:
            entering = -1 - direction.index(min(direction))
        else:
            (low, lowest), (high, highest) = classes.innermost(direction)
            if low > high and (low - high) ** 2 >= least * squared:
                return Verdict([as_fraction(entry) for entry in direction], {})
            # A class's members all score alike, and the two levels are `squared` apart.
            member = next(row for row in corral if row >= 0 and positive[row])
            level = sum(x * w for x, w in zip(classes.row(member), direction, strict=True))
            entering = lowest if level - low >= high - (level - squared) else highest
        corral = _descend(classes, corral | {entering: fmpq(0)})


def _start(classes: Classes, hint: list[int]) -> dict[int, Rational]:
    sides = [[row for row in hint if row >= 0 and classes.positive[row] == side] for side in (True, False)]
    sides = [rows or [int(everyone[0])] for rows, everyone in zip(sides, classes.sides, strict=True)]
    even = {row: fmpq(1, len(rows)) for rows in sides for row in rows} | {row: fmpq(1) for row in hint if row < 0}
    try:
        return _descend(classes, even)
    except ZeroDivisionError:  # the hinted rows are affinely dependent
        return {rows[0]: fmpq(1) for rows in sides}


def _signed_rows(classes: Classes, members: list[int]) -> Any:
    axes = range(-1, -1 - classes.points.shape[1], -1)

    def signed(member: int) -> list[Rational]:
        if member < 0:
            return [fmpq(int(axis == member)) for axis in axes]
        return classes.row(member) if classes.positive[member] else [-entry for entry in classes.row(member)]

    return fmpq_mat([signed(member) for member in members])


def _descend(classes: Classes, corral: dict[int, Rational]) -> dict[int, Rational]:
    """Move the shares towards the best affine ones, dropping each member whose share runs out on the way."""
    while True:
        best = dict(zip(corral, _best_affine_shares(classes, list(corral)), strict=True))
        step = min((share / (share - best[row]) for row, share in corral.items() if best[row] < 0), default=1)
        corral = {row: moved for row, share in corral.items() if (moved := share + step * (best[row] - share)) > 0}
        if step == 1:
            return corral


def _best_affine_shares(classes: Classes, members: list[int]) -> list[Rational]:
    """Shares of any sign, summing to 1 in each class, that make the signed sum shortest."""
    rows = _signed_rows(classes, members)
    sums = [[int(row >= 0 and classes.positive[row] == side) for row in members] for side in (True, False)]
    if len(members) == rows.ncols() + 2:  # enough members to reach zero, and a system with half the digits
        system = rows.transpose().tolist() + sums
    else:
        gram = (rows * rows.transpose()).tolist()
        system = [[*products, *marks] for products, *marks in zip(gram, *sums, strict=True)]
        system += [[*marks, 0, 0] for marks in sums]
    target = fmpq_mat(len(system), 1, [0] * (len(system) - 2) + [1, 1])
    return list(fmpq_mat(system).solve(target).entries()[: len(members)])


def separates(points: Floats, positive: Bools, weights: Iterable[float | Fraction]) -> bool:
    """Whether every positive scores strictly above every negative."""
    (low, _), (high, _) = Classes(points, positive).innermost([rational(weight) for weight in weights])
    return bool(low > high)


def mixtures_meet(points: Floats, positive: Bools, mixture: dict[int, Fraction], nonnegative: bool = False) -> bool:
    """Whether the shares mix each class to one point; with `nonnegative`, the negatives' may also lie above."""
    totals = [sum(share for row, share in mixture.items() if positive[row] == side) for side in (True, False)]
    if totals != [1, 1] or min(mixture.values()) < 0:
        return False
    signed = [rational(share if positive[row] else -share) for row, share in mixture.items()]
    excess = (fmpq_mat([signed]) * rational_matrix(points[list(mixture)])).entries()
    return all(entry <= 0 if nonnegative else entry == 0 for entry in excess)
