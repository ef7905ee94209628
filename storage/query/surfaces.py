"""f and AUC over (observer, N, d)."""

import functools

import numpy as np
import xarray as xr

from coversweep.storage.query import intervals
from coversweep.storage.query.selection import Selection, scattered
from coversweep.storage.query.tally import Quantity, Tally, separation, tally
from coversweep.tasks import theory
from coversweep.tasks.arrays import Array, Ints
from coversweep.tasks.errors import InputError

COUNTS = {"trials": np.int64, "failed": np.int64}


def f_surface(cube: xr.Dataset, criterion: str = "auc") -> xr.Dataset:
    """The fraction `f` separated, with `low`, `high`, `trials`, `failed`, and Cover's `ideal`.

    By "auc" a sample is separated if every positive scores above every negative; by "threshold", if the observer
    makes no error.
    """
    selection = Selection(cube, "cover")
    compute = functools.partial(
        _f, selection.shape, selection.sizes, selection.d, "count" in cube, cube.attrs.get("labels") == "planted"
    )
    variables = dict.fromkeys(("f", "low", "high"), float) | COUNTS | {"ideal": float}
    sums = tally(selection, separation(selection, criterion))
    return selection.result(compute, [sums], selection.dimensions[:3], variables).assign_attrs(criterion=criterion)


def _f(shape: tuple[int, ...], sizes: Ints, d: Ints, exhaustive: bool, planted: bool, sums: Tally) -> dict[str, Array]:
    if exhaustive:
        estimate = intervals.with_failures(intervals.mean_interval(sums.per_labeling(sizes)), sums, 1.0)
    else:
        estimate = intervals.wilson(sums.total[:, 0], sums.done[:, 0], sums.failed[:, 0])
    ideal = 1.0 if planted or 0 in shape else theory.fraction(sizes[:, None], d)
    return cell_arrays(shape, sums, f=estimate.value, low=estimate.low, high=estimate.high) | {
        "ideal": np.full(shape, ideal)
    }


def auc_surface(cube: xr.Dataset) -> xr.Dataset:
    """The mean training `auc` of the samples that have both classes, with `low`, `high`, `trials` and `failed`."""
    selection = Selection(cube, "cover")
    if "auc" not in cube:
        raise InputError("A cube of exhaustive labels holds counts and no AUC. Ask for f.")
    variables = dict.fromkeys(("auc", "low", "high"), float) | COUNTS
    return selection.result(
        functools.partial(_auc, selection.shape),
        [tally(selection, Quantity("auc"))],
        selection.dimensions[:3],
        variables,
    )


def _auc(shape: tuple[int, ...], sums: Tally) -> dict[str, Array]:
    auc, low, high = intervals.mean_interval(sums)
    # Equal values say little of rare exceptions. Wilson's interval holds for the widest spread that is possible.
    cautious, alike = intervals.wilson(sums.total[:, 0], sums.done[:, 0]), ~(high - low > 1e-6)
    estimate = intervals.Estimate(auc, np.where(alike, cautious.low, low), np.where(alike, cautious.high, high))
    auc, low, high = intervals.with_failures(estimate, sums, 1.0)
    return cell_arrays(shape, sums, auc=auc, low=low, high=high)


def cell_arrays(shape: tuple[int, ...], sums: Tally, **columns: Array) -> dict[str, Array]:
    columns |= {"trials": sums.done.sum(axis=1).astype(np.int64), "failed": sums.failed.sum(axis=1).astype(np.int64)}
    return {name: scattered(shape, sums.cells, values) for name, values in columns.items()}
