"""Two observers on the samples that they share."""

import functools

import numpy as np
import xarray as xr

from coversweep.storage import schema
from coversweep.storage.query.intervals import Resampled, Z, mean_interval, ratio, with_failures
from coversweep.storage.query.selection import Selection
from coversweep.storage.query.surfaces import COUNTS, cell_arrays
from coversweep.storage.query.tally import GROUPS, Quantity, Tally, separation, tally
from coversweep.tasks.arrays import Array
from coversweep.tasks.errors import InputError, suggestion

_POOLED = ("pooled", "pooled_low", "pooled_high")


def compare(cube: xr.Dataset, first: str, second: str, criterion: str = "auc") -> xr.Dataset:
    """Over (N, d): the paired `difference` f(first) − f(second), with `low`, `high`, `trials` and `failed`.

    `pooled`, `pooled_low` and `pooled_high` average it over N at each d. For a one-against-all cube the difference is
    in Fsep/M.
    """
    selection = Selection(cube)
    for label in (first, second):
        if label not in selection.observers:
            raise InputError(f"The cube has no observer {label!r}. {suggestion(label, selection.observers.tolist())}")
    pair = [cube.sel(observer=label, drop=True) if "observer" in cube.dims else cube for label in (first, second)]
    a, b = (_fraction(side, selection, criterion) for side in pair)
    failed = np.maximum(pair[0]["status"], pair[1]["status"])
    # Tallies take values from 0 up, so the difference is shifted. Any outcome's name makes it a cube.
    name = "fsep" if selection.size_name == "M" else "count"
    paired = Selection(xr.Dataset({name: a - b + 1, "status": failed}).assign_coords(observer=f"{first} − {second}"))
    compute = functools.partial(_differences, paired.shape, "separated" in cube)
    variables = dict.fromkeys(("difference", "low", "high", *_POOLED), float) | COUNTS
    result = paired.result(compute, [tally(paired, Quantity(name), GROUPS)], paired.dimensions[:3], variables)
    if selection.size_name in result.dims:
        result = result.assign({each: result[each].isel({selection.size_name: 0}, drop=True) for each in _POOLED})
    return result.assign_attrs(criterion=criterion)


def _fraction(side: xr.Dataset, selection: Selection, criterion: str) -> xr.DataArray:
    if selection.size_name == "M":
        return side["fsep"] / side["M"]
    name, stand_in, is_zero = separation(selection, criterion)
    values = (side[name] == 0).where(side[name].notnull()) if is_zero else side[name]
    values = values.fillna(side[stand_in]) if stand_in else values
    values = values.where(side["status"] < schema.FIRST_FAILURE)
    return values / 2.0 ** side["N"] if "count" in side else values


def _differences(shape: tuple[int, ...], binary: bool, grouped: Tally) -> dict[str, Array]:
    sums = Tally(grouped.cells, *(part.sum(axis=1, keepdims=True) for part in grouped[1:]))
    estimate = mean_interval(sums)
    if binary:  # Agresti and Min's interval, which stays honest when the two seldom disagree
        n = sums.done[:, 0] + 2
        lead, disagreements = (sums.total - sums.done)[:, 0], (sums.squares - 2 * sums.total + sums.done)[:, 0] + 1
        half = Z * np.sqrt(disagreements - lead**2 / n) / n
        estimate = estimate._replace(low=1 + ratio(lead, n) - half, high=1 + ratio(lead, n) + half)
    difference, low, high = np.array(with_failures(estimate, sums, 2.0)) - 1
    pooled = np.full((3, *shape), np.nan)
    for (d,), curve in grouped.take(grouped.done.any(axis=1)).curves((2,)):
        resampled = Resampled.of(curve, most=2.0)
        numbers = resampled.means.mean(), *resampled.span(resampled.worst.mean(axis=1), resampled.best.mean(axis=1))
        pooled[..., d] = np.clip(np.array(numbers) - 1, -1, 1)[:, None, None]
    return cell_arrays(shape, sums, difference=difference, low=low, high=high) | dict(zip(_POOLED, pooled, strict=True))
