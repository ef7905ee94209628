"""Whether a hyperplane separates two classes, with a proof either way."""

import functools
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from coversweep.tasks import rational
from coversweep.tasks.arrays import Array, Bools, Floats, Ints, as_points
from coversweep.tasks.errors import InputError, some
from coversweep.tasks.hull.reshaping import Reshaping, reshape
from coversweep.tasks.kernels.margin import settle_margin_prefixes
from coversweep.tasks.kernels.two_class import Prefixes, settle_prefixes

_WORTH_RESHAPING = 200  # values


def separable_prefixes(X: Floats, y: Floats, sizes: Ints, margin: float = 0.0) -> Ints:
    """Per trial of X (trial, point, feature) with labels ±1, how many of the ascending prefix sizes are separable."""
    found = settle_margin_prefixes(X, y, sizes, margin) if margin else settle_prefixes(X, y, sizes)
    for trial in np.flatnonzero(~found.decided).tolist():
        hint = _support(found, trial)
        for size in sizes[found.passed[trial] :]:
            positive = y[trial, :size] > 0
            mixed = positive.any() and not positive.all()
            if mixed and _decide_hard_case(X[trial, :size], positive, hint, margin)[0] is None:
                break
            found.passed[trial] += 1
    return found.passed


def _decide_hard_case(
    points: Floats, positive: Bools, hint: Ints, margin: float = 0.0
) -> tuple[list[Fraction] | None, Ints]:
    """Weights, or else rows that conflict. Mostly some column follows from others, and reshaping mends that."""
    count, d = points.shape
    # In a tall sample a few more rows nearly always complete the conflict.
    rows = np.union1d(hint, np.arange(min(count, 4 * d + 64)))
    if not margin and count > d and points.size >= _WORTH_RESHAPING and (points[rows] != points[0]).any():
        shape, labels = _reshaped(points[rows].tobytes(), d), np.where(positive[rows], 1.0, -1.0)
        found = settle_prefixes(shape.points[None], labels[None], np.array([len(rows)]), literal=False)
        if found.decided[0] and not found.passed[0]:
            return None, rows[_support(found, 0)]
        if found.passed[0] and len(rows) == count:
            return shape.original_weights(found.planes[0, :-1]), hint
    weights, mixture = rational.decide(points, positive, hint, margin=margin)
    return weights, np.array(sorted(mixture), np.int64)


@functools.lru_cache(maxsize=1)
def _reshaped(points: bytes, d: int) -> Reshaping:
    """The same points often come again with other labels."""
    return reshape(np.frombuffer(points).reshape(-1, d), nonnegative=False, keep_axes=False)


def _support(found: Prefixes, trial: int) -> Ints:
    return np.sort(found.support[trial][found.support[trial] >= 0])


@dataclass(frozen=True)
class Witness:
    """A few rows whose two classes overlap: mixed by `shares`, each class gives the same point."""

    rows: Ints
    _points: Floats = field(repr=False)
    _positive: Bools = field(repr=False)

    @functools.cached_property
    def shares(self) -> list[Fraction]:
        """One exact share per row. They sum to 1 within each class."""
        mixture = rational.decide(self._points, self._positive, range(len(self.rows))).mixture
        return [mixture.get(index, Fraction(0)) for index in range(len(self.rows))]


@dataclass(frozen=True)
class Separation:
    """The verdict on one labelled sample.

    If it is separable, `X @ weights + bias` is positive for the label `positive` and negative for the other. They are
    floats, or `Fraction`s where no floats were found that do it. If it is not separable, `witness` shows why.
    """

    separable: bool
    weights: Array | None
    bias: float | Fraction | None
    witness: Witness | None
    positive: object
    _points: Floats = field(repr=False)
    _is_positive: Bools = field(repr=False)

    def __bool__(self) -> bool:
        return self.separable

    def verify(self) -> bool:
        """Check the proof again, in exact rationals and without the compiled solver."""
        if self.witness is not None:
            mixture = dict(zip(self.witness.rows.tolist(), self.witness.shares, strict=True))
            return not self.separable and rational.mixtures_meet(self._points, self._is_positive, mixture)
        if self.weights is None or self.bias is None:
            return False
        return self.separable and _plane_separates(
            self._points, self._is_positive, np.array([*self.weights, self.bias])
        )


def separate(X: ArrayLike, y: ArrayLike) -> Separation:
    """Decide whether a hyperplane separates the rows of X by their labels y, which take any two values."""
    points = as_points(X)
    positive, label = _two_classes(y, len(points))
    plane, rows = _plane_or_conflict(points, positive)
    if plane is not None:
        return Separation(True, plane[:-1], plane.item(-1), None, label, points, positive)
    return Separation(False, None, None, Witness(rows, points[rows], positive[rows]), label, points, positive)


def _plane_or_conflict(points: Floats, positive: Bools) -> tuple[Array | None, Ints]:
    if positive.all():
        return np.append(np.zeros(points.shape[1]), 1.0), np.arange(0)
    labels, sizes = np.where(positive, 1.0, -1.0)[None], np.array([len(points)])
    stride = points.shape[1] // (2 * len(points) + 8)  # in a wide table a few of the columns nearly always do
    if stride > 2 and (few := settle_prefixes(points[None, :, ::stride].copy(), labels, sizes)).passed[0]:
        plane = np.zeros(points.shape[1] + 1)
        plane[:-1:stride], plane[-1] = few.planes[0, :-1], few.planes[0, -1]
        return plane, np.arange(0)
    found = settle_prefixes(points[None], labels, sizes)
    rows = _support(found, 0)
    if found.decided[0]:
        return (found.planes[0] if found.passed[0] else None), rows
    weights, rows = _decide_hard_case(points, positive, rows)
    if weights is None:
        return None, rows
    (low, _), (high, _) = rational.Classes(points, positive).innermost([rational.rational(w) for w in weights])
    exact = np.array([*weights, rational.as_fraction(-(low + high) / 2)])
    exact /= np.abs(exact).max()
    return (exact.astype(float) if _plane_separates(points, positive, exact.astype(float)) else exact), rows


def _plane_separates(points: Floats, positive: Bools, plane: Array) -> bool:
    signed = np.column_stack([points, np.ones(len(points))]) * np.where(positive, 1.0, -1.0)[:, None]
    with_origin = np.vstack([signed, np.zeros(signed.shape[1])])
    return rational.separates(with_origin, np.arange(len(with_origin)) < len(points), plane.tolist())


def _two_classes(y: ArrayLike, rows: int) -> tuple[Bools, object]:
    """Which rows carry the larger of the label values, and that value."""
    labels = np.asarray(y)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(f"y must hold one label for each of the {rows} rows of X, but its shape is {labels.shape}.")
    labels = labels.ravel()
    if labels.dtype.kind == "O":
        import pandas as pd

        absent = pd.isna(labels)
    else:
        absent = labels != labels
    if absent.any():
        raise InputError(f"y has no label in row {absent.argmax()}. Remove or label that row.")
    like_first = labels == labels[0]
    other = labels[like_first.argmin()]
    if not (like_first | (labels == other)).all():
        values = some(dict.fromkeys(labels.tolist()))
        raise InputError(
            f"y must take two values, but it holds {values}. For one class against the rest, pass y == value."
        )
    first, second = labels.item(0), labels.item(like_first.argmin())
    try:
        first_is_larger = first >= second
    except TypeError:
        first_is_larger = True
    return (like_first, first) if first_is_larger else (~like_first, second)
