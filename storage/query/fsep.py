"""Fsep curves, and their landmarks."""

import functools

import numpy as np
import xarray as xr

from coversweep.storage.query import crossing, intervals
from coversweep.storage.query.selection import Selection, scattered
from coversweep.storage.query.surfaces import COUNTS, cell_arrays
from coversweep.storage.query.tally import GROUPS, Quantity, Tally, tally
from coversweep.tasks import theory
from coversweep.tasks.arrays import Array, Floats, Ints
from coversweep.tasks.errors import InputError


def fsep_curve(cube: xr.Dataset, along: str | None = None) -> xr.Dataset:
    """Over (observer, M, d): the mean `fsep`, `sd`, `low`, `high`, `fraction` of M, `trials` and `failed`.

    `slope` is the derivative along M, or along d if M is fixed or `along="d"`. `expected` is the exact expectation
    where one is known, and `epochs` and `epochs_to_win` are the means of what iterative solvers used.
    """
    selection = Selection(cube, "one-against-all")
    along = along or ("d" if len(selection.sizes) == 1 < len(selection.d) else "M")
    if along not in ("M", "d"):
        raise InputError(f'along is "M" or "d", not {along!r}.')
    names = ("fsep", "sd", "low", "high", "fraction", "slope", "expected", "epochs", "epochs_to_win")
    sums = [tally(selection, Quantity(name)) for name in ("fsep", "hits", "probes", "epochs", "epochs_to_win")]
    compute = functools.partial(
        _curve, selection.shape, selection.sizes, selection.d, along, cube.attrs.get("points", "")
    )
    return selection.result(compute, sums, selection.dimensions[:3], dict.fromkeys(names, float) | COUNTS).assign_attrs(
        along=along
    )


def _curve(
    shape: tuple[int, ...], sizes: Ints, d: Ints, along: str, points: str, sums: Tally, *others: Tally
) -> dict[str, Array]:
    hits, probes, epochs, to_win = (
        scattered(shape, part.cells, intervals.ratio(part.total, part.done)[:, 0]) for part in others
    )
    cells, M, done = tuple(sums.cells.T), sizes[sums.cells[:, 1]], sums.done[:, 0]
    mean, low, high = intervals.mean_interval(sums)
    # The spread of a few trials can hide the error of probing, and one trial has no spread at all.
    probed = intervals.wilson(
        np.round(hits[cells] * done), np.where(probes[cells] < M, np.round(probes[cells] * done), np.nan)
    )
    estimate = intervals.Estimate(mean, np.fmin(low, M * probed.low), np.fmax(high, M * probed.high))
    mean, low, high = intervals.with_failures(estimate, sums, M)
    known = functools.cache(theory.known_vertices)
    expected = np.array(
        [known(size, dimension, points) for size, dimension in zip(M.tolist(), d[cells[2]].tolist(), strict=True)],
        float,
    )
    arrays = cell_arrays(
        shape, sums, fsep=mean, sd=intervals.deviation(sums), low=low, high=high, fraction=mean / M, expected=expected
    )
    axis, x = (1, sizes) if along == "M" else (2, d)
    slope = np.apply_along_axis(_slope, axis, arrays["fsep"], x) if 0 not in shape else arrays["fsep"]
    return arrays | {"slope": slope, "epochs": epochs, "epochs_to_win": to_win}


def _slope(values: Floats, x: Ints) -> Floats:
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.unique(x[known], return_index=True)[1]]
    slope = np.full(len(values), np.nan)
    if len(known) > 1:
        slope[known] = np.gradient(values[known], x[known].astype(float))
    return slope


def fsep_landmarks(cube: xr.Dataset, level: float = 0.5) -> xr.Dataset:
    """Over (observer, d): `M_level`, at which Fsep/M falls to `level`, with `low`, `high` and `crossing`.

    `M_peak` and `peak` give the highest measured mean, if the curve has clearly fallen from it by the largest M, as it
    does on a lattice. Otherwise they are NaN.
    """
    selection = Selection(cube, "one-against-all")
    if not 0 < level < 1:
        raise InputError(f"level is a fraction between 0 and 1, not {level}.")
    variables = dict.fromkeys(("M_level", "low", "high", "M_peak", "peak"), float) | {"crossing": "U16"}
    compute = functools.partial(_landmarks, selection.shape, selection.sizes, level)
    sums = tally(selection, Quantity("fsep"), GROUPS)
    return selection.result(compute, [sums], ("observer", "d"), variables).assign_attrs(level=level)


def _landmarks(shape: tuple[int, ...], sizes: Ints, level: float, sums: Tally) -> dict[str, Array]:
    numbers, sides = np.full((5, shape[0], shape[2]), np.nan), np.full((shape[0], shape[2]), crossing.NO_DATA, "U16")
    for place, unordered in sums.curves((0, 2)):
        M, order = np.unique(sizes[unordered.cells[:, 1]], return_index=True)
        fractions = unordered.take(order).divided(M.astype(float))
        found = crossing.find_crossing(M.astype(float), np.diff(M) == 1, fractions, level, resolution=float(M[-1]))
        numbers[:3, place[0], place[1]], sides[place] = (found.value, found.low, found.high), found.side
        if found.side != crossing.NO_DATA:
            numbers[3:, place[0], place[1]] = _peak(M, intervals.Resampled.of(fractions))
    return dict(zip(("M_level", "low", "high", "M_peak", "peak"), numbers, strict=True)) | {"crossing": sides}


def _peak(M: Ints, fractions: intervals.Resampled) -> tuple[float, float]:
    means = fractions.means * M
    top = int(np.nanargmax(means))
    falls = fractions.worst[:, top] * M[top] - fractions.best[:, -1] * M[-1]
    # A single trial has no interval, so its fall must be beyond the noise of a count.
    clear = (
        fractions.span(falls, falls)[0] > 0 if np.isfinite(fractions.stretch) else falls[0] > 2 * np.sqrt(means[top])
    )
    return (float(M[top]), float(means[top])) if clear and top > 0 else (np.nan, np.nan)
