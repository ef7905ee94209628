"""Array types, and the checks on arrays that users hand in."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from coversweep.tasks.errors import InputError

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]

LANES = 8  # float64 values in one vector
PANEL = 16  # float32 values in one vector
ROUNDOFF = 2.0**-53
UNDERFLOW = 1e-280  # added to magnitudes in a bound, it covers subnormal inputs and products


def padded(length: int, multiple: int = LANES) -> int:
    return -(-length // multiple) * multiple


def aligned(*shape: int, dtype: DTypeLike = np.float64, cleared: bool = True) -> Array:
    """An array, of zeros if `cleared`, that starts on a cache line, where vector loads are twice as fast."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = (np.zeros if cleared else np.empty)(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def as_points(X: ArrayLike) -> Floats:
    """A user's table of numbers as float64 rows, each float standing for the decimal that was given."""
    if hasattr(X, "dtypes") and hasattr(X, "items") and getattr(X, "ndim", 0) == 2 and len(set(X.dtypes)) > 1:
        # A DataFrame would widen mixed columns by their bits, not by their decimals.
        return np.hstack([as_points(np.asarray(column)[:, None]) for _, column in X.items()])
    try:
        given = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
        if given.dtype.kind in "cmMV":
            raise TypeError(f"it holds {given.dtype} values")
        narrow = given.dtype.kind == "f" and given.dtype.itemsize < 8
        points = np.require(given.astype(str) if narrow else given, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"X must hold real numbers in rows of equal length, but {error}.") from None
    if points.ndim != 2 or points.size == 0:
        raise InputError(
            f"X must have a row per point and a column per feature, but its shape is {points.shape}. "
            "For one feature, pass X.reshape(-1, 1)."
        )
    if np.ma.is_masked(X):
        points = np.where(np.ma.getmaskarray(np.ma.asarray(X)), np.nan, points)
    if not (finite := np.isfinite(points)).all():
        row, column = np.argwhere(~finite)[0]
        raise InputError(f"X holds {points[row, column]} in row {row}, column {column}. Remove or mend that row.")
    if given.dtype.kind in "iuO" and max(points.max(), -points.min()) >= 2**53:
        _refuse_rounded_integers(given, points)
    return points


def _refuse_rounded_integers(given: Array, points: Floats) -> None:
    from decimal import Decimal

    for row, column in np.argwhere(np.abs(points) >= 2**53):
        value = given[row, column]
        if isinstance(value, int | np.integer) and Decimal(str(points[row, column])) != int(value):
            raise InputError(
                f"X holds {value} in row {row}, column {column}, which has more digits than a float keeps. "
                "Subtract a constant from that column first; no verdict changes."
            )
