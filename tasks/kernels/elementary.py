"""exp and tanh of float64 vectors, to within a few roundings."""

import math

from coversweep.tasks.kernels.jit import inline
from coversweep.tasks.kernels.simd import Vector, bits_to_exponent, fma, larger, select

_ROUNDER = 1.5 * 2**52 + 1023  # adding it rounds to an integer, and leaves that plus the exponent bias in the low bits
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(k) for k in range(13))


@inline
def exp(x: Vector) -> Vector:
    """For x up to 700. It bottoms out near 1e-300, and NaN stays NaN."""
    x = larger(-690.0, x)
    rounded = fma(x, 1 / math.log(2), _ROUNDER)
    power = rounded - _ROUNDER
    r = fma(power, -_LOG_2_LOW, fma(power, -_LOG_2_HIGH, x))
    r2 = r * r
    r4 = r2 * r2
    c = _TAYLOR  # in groups of four, which do not wait for each other
    low = fma(fma(r, c[3], c[2]), r2, fma(r, c[1], c[0]))
    middle = fma(fma(r, c[7], c[6]), r2, fma(r, c[5], c[4]))
    high = fma(r4, c[12], fma(fma(r, c[11], c[10]), r2, fma(r, c[9], c[8])))
    return fma(fma(high, r4, middle), r4, low) * bits_to_exponent(rounded)


@inline
def tanh(x: Vector) -> Vector:
    return 1.0 - 2.0 / (exp(select(x > 40.0, 80.0, x + x)) + 1.0)
