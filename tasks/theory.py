"""What theory says: Cover's counts, Gardner's capacity, and the expected vertices of random hulls."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coversweep.tasks.arrays import Floats, Ints
from coversweep.tasks.errors import InputError

_EXACT_UP_TO = 128  # N up to which fractions come from exact integers, and so are correctly rounded


def count(N: int, d: int) -> int:
    """C(N, d): how many of the 2^N labelings of N points in general position a hyperplane separates."""
    N, d = int(_whole(N, "N", 1)), int(_whole(d, "d", 0))
    if d + 1 >= N:
        return 1 << N
    if 2 * (d + 1) > N:
        return (1 << N) - count(N, N - d - 2)
    total = term = 1
    for k in range(1, d + 1):
        term = term * (N - k) // k
        total += term
    return 2 * total


def fraction(N: ArrayLike, d: ArrayLike) -> Any:
    """f(N, d) = C(N, d) / 2^N. Broadcasts over arrays."""
    sizes, dims = np.broadcast_arrays(_whole(N, "N", 1), _whole(d, "d", 0))
    result = np.ones(sizes.shape)
    small = (sizes > dims + 1) & (sizes <= _EXACT_UP_TO)
    result[small] = [_exact_fraction(*cell) for cell in zip(sizes[small].tolist(), dims[small].tolist(), strict=True)]
    if (large := (sizes > dims + 1) & ~small).any():
        from scipy.special import betainc

        result[large] = betainc(sizes[large] - 1 - dims[large], dims[large] + 1, 0.5)
        result[sizes == 2 * (dims + 1)] = 0.5
    return result if result.ndim else float(result)


def capacity_distribution(N: ArrayLike, d: ArrayLike) -> Any:
    """p_d(N) = f(N, d) − f(N+1, d): the chance that exactly the first N points of a sequence are separable."""
    from scipy.stats import binom

    sizes, dims = np.broadcast_arrays(_whole(N, "N", 1), _whole(d, "d", 0))
    result = np.array(binom.pmf(dims, sizes - 1, 0.5) / 2)
    small = sizes <= _EXACT_UP_TO
    result[small] = [
        math.comb(n - 1, k) / 2**n for n, k in zip(sizes[small].tolist(), dims[small].tolist(), strict=True)
    ]
    return result if result.ndim else float(result)


def gardner_capacity(margin: float) -> float:
    """The limit of N_half / d for standard Gaussian points that must keep `margin` from the hyperplane."""
    below = 0.5 * math.erfc(-margin / math.sqrt(2))
    return 1 / ((1 + margin**2) * below + margin * math.exp(-(margin**2) / 2) / math.sqrt(2 * math.pi))


def shell_fraction(thickness: ArrayLike, d: ArrayLike) -> Any:
    """The share of a unit ball's volume that lies within `thickness` of its surface."""
    depth = np.asarray(thickness, float)
    if not ((depth >= 0) & (depth <= 1)).all():
        raise InputError(f"thickness must lie between 0 and 1, not {thickness!s}.")
    return 1 - (1 - depth) ** _whole(d, "d", 1)


def expected_vertices(M: ArrayLike, d: ArrayLike, points: str = "gaussian") -> Any:
    """The mean Fsep of M random points in d dimensions. Broadcasts over arrays.

    It is known for "gaussian" points, for the "sphere" with d ≥ 2, for the "cube" with d = 2, and for every
    continuous source when d = 1 or M ≤ d + 1.
    """
    sizes, dims = np.broadcast_arrays(_whole(M, "M", 1), _whole(d, "d", 1))
    result = np.vectorize(known_vertices, otypes=[float])(sizes, dims, points)
    if (unknown := np.isnan(result)).any():
        raise InputError(
            f"No formula is known for points={points!r} at M = {sizes[unknown][0]}, d = {dims[unknown][0]}. "
            "There is one for 'gaussian', for 'sphere' "
            "with d ≥ 2 and for 'cube' with d = 2. Measure the rest with a one-against-all sweep."
        )
    return result if result.ndim else float(result)


def known_vertices(M: int, d: int, points: str) -> float:
    """`expected_vertices` for one cell, or NaN where no formula is known."""
    M, d = operator.index(M), operator.index(d)
    if points == "sphere":
        return float(M) if d >= 2 else math.nan
    if points not in ("gaussian", "cube", "ball"):
        return math.nan
    if d + 1 >= M or d == 1:
        return float(min(M, d + 1))
    if points == "gaussian":
        return 2 * sum(_gaussian_term(M, m) for m in range(d, 0, -2))
    return _square_vertices(M) if (points, d) == ("cube", 2) else math.nan


def _whole(value: ArrayLike, name: str, least: int) -> Ints:
    given = np.asarray(value)
    is_number = given.dtype.kind in "iuf"
    wrong = given[~((given >= least) & (given <= 1e15) & (given == np.round(given)))] if is_number else given.ravel()
    if len(wrong):
        raise InputError(f"{name} must be a whole number from {least} to 10^15, not {wrong[0]}.")
    return given.astype(np.int64)


@functools.cache
def _exact_fraction(N: int, d: int) -> float:
    return count(N, d) / (1 << N)


def _square_vertices(M: int) -> float:
    from scipy.special import digamma

    halves = sum(0.5**k / k for k in range(1, min(M, 60) + 1))
    return 8 / 3 * (float(digamma(M + 1)) + np.euler_gamma - halves - 0.5**M / M)


def _gaussian_term(M: int, m: int) -> float:
    """m · binom(M, m) · ∫ φ(x) Φ(x/√m)^(M−m) dx · J(m), in logarithms."""
    from scipy.special import log_ndtr

    x = np.linspace(-12, 12 + 8 * math.sqrt(m), 8001)
    outer = _log_gaussian_integral(-(x**2) / 2 + (M - m) * log_ndtr(x / math.sqrt(m)), x)
    return math.exp(math.log(m * math.comb(M, m)) + outer + _log_inner_angle(m))


@functools.cache
def _log_inner_angle(m: int) -> float:
    """log J(m), where J = ∫ φ(x) Φ(ix/√m)^(m−1) dx.

    Along the real axis the integrand oscillates and cancels. It is entire, so the path may move to the parallel
    through its saddle point, where it is a positive bump and doubles suffice.
    """
    from scipy.special import log_ndtr

    def exponent(z: Any) -> Any:
        return -(z**2) / 2 + (m - 1) * log_ndtr(1j * z / math.sqrt(m))

    heights = np.linspace(0, 2 * m, 20001)
    saddle = heights[np.argmin(exponent(1j * heights).real)]
    x = np.linspace(-12, 12, 8001) * math.sqrt(m)
    return _log_gaussian_integral(exponent(x + 1j * saddle), x)


def _log_gaussian_integral(exponents: Any, x: Floats) -> float:
    peak = float(exponents.real.max())
    return peak + math.log(np.exp(exponents - peak).sum().real * (x[1] - x[0]) / math.sqrt(2 * math.pi))
