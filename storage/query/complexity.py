"""The complexity index: where f falls to 1/2, against where Cover's theorem has it fall."""

import functools

import numpy as np
import xarray as xr

from coversweep.storage.query import crossing
from coversweep.storage.query.selection import Selection
from coversweep.storage.query.tally import GROUPS, Tally, separation, tally
from coversweep.tasks.arrays import Array, Ints
from coversweep.tasks.errors import InputError


def complexity(cube: xr.Dataset, criterion: str = "auc", along: str | None = None) -> xr.Dataset:
    """Over (observer, d): `N_half`, `index` = N_half / 2(d+1) with `low` and `high`, and `d_effective`.

    With N fixed and d swept, or with `along="d"`, it is over (observer, N) and also has `d_half`. Where the grid does
    not bracket f = 1/2 the numbers are NaN, and `crossing` says on which side of the grid it lies.
    """
    selection = Selection(cube, "cover")
    along = swept_axis(selection, along)
    names = ["d_half"] * (along == "d") + ["N_half", "index", "low", "high", "d_effective"]
    variables = dict.fromkeys(names, float) | {"crossing": "U16", "failed": np.int64}
    compute = functools.partial(_indices, selection.shape, selection.sizes, selection.d, along, "count" in cube)
    sums = tally(selection, separation(selection, criterion), GROUPS)
    dimensions = "observer", "d" if along == "N" else "N"
    return selection.result(compute, [sums], dimensions, variables).assign_attrs(criterion=criterion, along=along)


def swept_axis(selection: Selection, along: str | None) -> str:
    if along not in ("N", "d", None):
        raise InputError(f'along is "N" or "d", not {along!r}.')
    if along or len(selection.d) == 1:
        return along or "N"
    derived_d = "provenance" in selection.given.attrs and all("d" not in run["spec"] for run in selection.manifest.runs)
    return "d" if len(selection.sizes) == 1 or derived_d else "N"


def curve_crossing(sizes: Ints, d: Ints, curve: Tally) -> tuple[crossing.Crossing, Tally]:
    """The crossing as a ratio N / 2(d+1), and the cells in ascending order of that ratio."""
    curve = curve.take(np.unique(sizes[curve.cells[:, 1]] / (d[curve.cells[:, 2]] + 1), return_index=True)[1])
    own_sizes, own_d = sizes[curve.cells[:, 1]], d[curve.cells[:, 2]]
    neighbours = np.abs(np.diff(own_sizes)) + np.abs(np.diff(own_d)) == 1
    return crossing.find_crossing(own_sizes / (2 * (own_d + 1)), neighbours, curve), curve


def _indices(
    shape: tuple[int, ...], sizes: Ints, d: Ints, along: str, exhaustive: bool, sums: Tally
) -> dict[str, Array]:
    kept = 2 if along == "N" else 1
    sides = np.full((shape[0], shape[kept]), crossing.NO_DATA, "U16")
    numbers = np.full((3, *sides.shape), np.nan)
    failed = np.zeros(sides.shape, np.int64)
    flipped = {crossing.BELOW: crossing.ABOVE, crossing.ABOVE: crossing.BELOW} if along == "d" else {}
    for place, curve in (sums.per_labeling(sizes) if exhaustive else sums).curves((0, kept)):
        found, _ = curve_crossing(sizes, d, curve)
        numbers[:, place[0], place[1]] = found.value, found.low, found.high
        sides[place], failed[place] = flipped.get(found.side, found.side), curve.failed.sum()
    index, low, high = numbers
    half = index * 2 * (d + 1) if along == "N" else np.where(np.isnan(index), np.nan, sizes)
    arrays = {
        "N_half": half,
        "index": index,
        "low": low,
        "high": high,
        "d_effective": half / 2 - 1,
        "crossing": sides,
        "failed": failed,
    }
    return arrays | {"d_half": half / (2 * index) - 1}
