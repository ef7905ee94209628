"""The values of an axis, from any of the ways in which a spec may give it."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from numbers import Real
from typing import Any

from coversweep.tasks.errors import InputError, suggestion

MOST_VALUES = 100_000
MOST_CELLS = 2_000_000
LARGEST = 10**12
_FORMS = "a number, a list, {start, stop, step} or {start, stop, num}"


def numbers(key: str, axis: Any) -> list[Fraction]:
    """Exact values, so that a half rounds the same way wherever it comes from."""
    if isinstance(axis, Mapping):
        return _spanned(key, axis)
    if isinstance(axis, Iterable) and not isinstance(axis, str) and getattr(axis, "ndim", 1) > 0:
        axis = axis if hasattr(axis, "__len__") else list(axis)
        _limit(key, len(axis))
        return [_number(key, value) for value in axis]
    return [_number(key, axis)]


def whole_numbers(key: str, axis: Any) -> list[int]:
    """Sorted and without repeats. Values between a range's ends are rounded."""
    values = numbers(key, axis)
    rounds = isinstance(axis, Mapping) or hasattr(axis, "dtype")
    if not rounds and (broken := [value for value in values if value.denominator != 1]):
        raise InputError(f"{key}: {float(broken[0]):g} is not a whole number.")
    return checked(key, map(round_half_up, values))


def checked(key: str, values: Iterable[int], origin: str = "") -> list[int]:
    ordered = sorted(set(values))
    if ordered[0] < 1:
        raise InputError(f"{key}: {ordered[0]}{origin} is below 1. Raise it.")
    if ordered[-1] > LARGEST:
        raise InputError(f"{key}: {ordered[-1]:.3g}{origin} is above the limit of {LARGEST:.0e}. Lower it.")
    return ordered


def round_half_up(value: Fraction) -> int:
    return math.floor(value + Fraction(1, 2))


def cover_cells(axes: Mapping[str, Any]) -> dict[int, list[int]]:
    """The N of each d, from any two of N, d and ratio."""
    if len(axes) != 2:
        given = ", ".join(axes) or "none"
        raise InputError(f"A Cover sweep takes exactly two of N, d and ratio, but the spec gives {given}.")
    if "ratio" not in axes:
        return product_cells("N", axes["N"], axes["d"])
    ratios = numbers("ratio", axes["ratio"])
    if min(ratios) <= 0:
        raise InputError(f"ratio: {float(min(ratios)):g} is not above 0. Raise it.")
    key = "d" if "d" in axes else "N"
    known = whole_numbers(key, axes[key])
    _limit_cells(len(known) * len(ratios))
    if key == "d":
        return {
            d: checked("N", (round_half_up(ratio * 2 * (d + 1)) for ratio in ratios), f" (from ratio at d = {d})")
            for d in known
        }
    cells: dict[int, list[int]] = {}
    for N in known:
        for d in checked("d", (round_half_up(N / (2 * ratio)) - 1 for ratio in ratios), f" (from ratio at N = {N})"):
            cells.setdefault(d, []).append(N)
    return dict(sorted(cells.items()))


def product_cells(size_name: str, size_axis: Any, d_axis: Any) -> dict[int, list[int]]:
    sizes, dimensions = whole_numbers(size_name, size_axis), whole_numbers("d", d_axis)
    _limit_cells(len(sizes) * len(dimensions))
    return dict.fromkeys(dimensions, sizes)


def _number(key: str, value: Any) -> Fraction:
    value = value[()] if getattr(value, "ndim", None) == 0 else value
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{key}: {value!r} is not a number. An axis is {_FORMS}.")
    return Fraction(str(value))


def _spanned(key: str, span: Mapping[str, Any]) -> list[Fraction]:
    known = ("start", "stop", "step", "num", "log")
    for name in span.keys() - set(known):
        raise InputError(f"{key}: unknown key {name!r}. {suggestion(str(name), known)}")
    if not {"start", "stop"} <= span.keys() or {"step", "num"} <= span.keys():
        raise InputError(f"{key}: a range needs start and stop, and at most one of step and num.")
    start, stop = (_number(f"{key}.{name}", span[name]) for name in ("start", "stop"))
    if stop < start:
        raise InputError(f"{key}: stop ({span['stop']}) is below start ({span['start']}). Swap them.")
    if (log := span.get("log", False)) not in (True, False) or (log and ("num" not in span or start <= 0)):
        raise InputError(f"{key}: log is true or false, and true needs num and a start above 0.")
    if "num" not in span:
        if (step := _number(f"{key}.step", span.get("step", 1))) <= 0:
            raise InputError(f"{key}.step: {span['step']} is not above 0. Raise it.")
        return [start + index * step for index in range(_limit(key, (stop - start) // step + 1))]
    if (num := _number(f"{key}.num", span["num"])) < 1 or num.denominator != 1:
        raise InputError(f"{key}.num: {span['num']} is not a whole number of at least 1.")
    shares = [Fraction(index, max(int(num) - 1, 1)) for index in range(_limit(key, int(num)))]
    if log:
        return [Fraction(f"{float(start) * float(stop / start) ** float(share):.13g}") for share in shares]
    return [start + share * (stop - start) for share in shares]


def _limit(key: str, count: int) -> int:
    if count == 0:
        raise InputError(f"{key}: the axis is empty. Give {_FORMS}.")
    if count > MOST_VALUES:
        raise InputError(
            f"{key}: {count:,} values are more than the limit of {MOST_VALUES:,}. Use num, with log = true."
        )
    return count


def _limit_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"The axes make {count:,} cells, more than the limit of {MOST_CELLS:,}. Thin one of them.")
