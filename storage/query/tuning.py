"""Separation rate and AUC against a swept setting, pooled over (N, d)."""

import functools
from collections import defaultdict
from typing import Any

import numpy as np
import xarray as xr

from coversweep.storage.query.intervals import Resampled, ratio
from coversweep.storage.query.selection import Selection, lazy_dataset
from coversweep.storage.query.tally import GROUPS, Quantity, Tally, separation, tally
from coversweep.tasks.arrays import Array, Ints
from coversweep.tasks.errors import InputError, suggestion

_NUMBERS = ("rate", "low", "high", "rate_two_class", "auc", "auc_low", "auc_high")


def tuning(cube: xr.Dataset, setting: str | None = None, criterion: str = "auc") -> xr.Dataset:
    """Over (family, setting): `rate` with `low` and `high`, `rate_two_class`, and `auc` with its interval.

    Per family, `finding` says in words where the rate is highest. `best` is that value if it is an interior optimum,
    clearly above both ends of the grid, and else NaN. Each cell that all of a family's values share counts once.
    """
    selection = Selection(cube, "cover")
    records = selection.records()
    setting = _chosen(setting, list(dict.fromkeys(name for record in records for name in record["swept"])))
    families: dict[str, dict[Any, int]] = defaultdict(dict)
    for position, record in enumerate(records):
        if setting in record["swept"]:
            others = ", ".join(f"{name}={value}" for name, value in record["swept"].items() if name != setting)
            families[record["family"] + (f"({others})" if others else "")][record["swept"][setting]] = position
    values = list(dict.fromkeys(value for members in families.values() for value in members))
    ordered = not any(isinstance(value, str) for value in values)
    values = sorted(values) if ordered else values
    table = np.array([[members.get(value, -1) for value in values] for members in families.values()])
    sums = [tally(selection, separation(selection, criterion), GROUPS)]
    sums += [tally(selection, Quantity("auc"), GROUPS)] if "auc" in cube else []
    compute = functools.partial(_tune, table, setting, values, ordered, selection.sizes if "count" in cube else None)
    name = selection.manifest.coordinate_name(setting)
    variables = dict.fromkeys((*_NUMBERS, "best"), float) | {"failed": np.int64, "finding": object}
    result = lazy_dataset(compute, sums, {"family": len(families), name: len(values)}, variables)
    result = result.assign({each: result[each].isel({name: 0}) for each in ("best", "finding")})
    coordinates = {"family": list(families), name: values if ordered else list(map(str, values))}
    return result.assign_coords(coordinates).assign_attrs(setting=name, criterion=criterion)


def _chosen(setting: str | None, swept: list[str]) -> str:
    if not swept:
        raise InputError("No selected observer has a swept setting. Give one a grid, such as grid = { s = [1, 2, 4] }.")
    if setting is None and len(swept) == 1:
        return swept[0]
    if setting is None or setting not in swept:
        problem = "Several settings are swept; name one." if setting is None else f"{setting!r} is not swept."
        raise InputError(f"{problem} {suggestion(setting or '', swept)}")
    return setting


def _tune(
    table: Ints, setting: str, values: list[Any], ordered: bool, exhaustive_sizes: Ints | None, *tallies: Tally
) -> dict[str, Array]:
    rates = tallies[0] if exhaustive_sizes is None else tallies[0].per_labeling(exhaustive_sizes)
    arrays: dict[str, Array] = {name: np.full(table.shape, np.nan) for name in (*_NUMBERS, "best")}
    arrays |= {"failed": np.zeros(table.shape, np.int64), "finding": np.full(table.shape, "no data", object)}
    for family, positions in enumerate(table):
        curves = _on_shared_cells(rates, positions)
        aucs = _on_shared_cells(tallies[1], positions, curves) if len(tallies) > 1 else {}
        used = np.any([(curve.done + curve.failed).any(axis=0) for curve in curves.values()], axis=0)
        pooled = {column: _pooled(curve, used) for column, curve in curves.items()}
        for column, rate in pooled.items():
            numbers = [rate.means[0], *rate.span(rate.worst[:, 0], rate.best[:, 0])]
            if column in aucs:
                auc, curve = _pooled(aucs[column], used), curves[column]
                both_classes = aucs[column].done.sum()
                numbers += [float(ratio(curve.total.sum() - curve.done.sum() + both_classes, both_classes))]
                numbers += [auc.means[0], *auc.span(auc.worst[:, 0], auc.best[:, 0])]
            for name, number in zip(_NUMBERS, numbers, strict=False):
                arrays[name][family, column] = np.clip(number, 0, 1)
            arrays["failed"][family, column] = curves[column].failed.sum()
        if pooled:
            arrays["best"][family], arrays["finding"][family] = _optimum(pooled, setting, values, ordered)
    return arrays


def _on_shared_cells(sums: Tally, positions: Ints, within: dict[int, Tally] | None = None) -> dict[int, Tally]:
    """Per column that has results, its cells among those at which every such column has some."""

    def codes(curve: Tally) -> Ints:
        return curve.cells[:, 1] << 32 | curve.cells[:, 2]

    curves = {
        column: sums.take((sums.cells[:, 0] == position) & sums.done.any(axis=1))
        for column, position in enumerate(positions)
    }
    reference = [codes(curve) for curve in (curves if within is None else within).values() if len(curve.cells)]
    shared = functools.reduce(np.intersect1d, reference) if reference else np.arange(0)
    kept = {column: curve.take(np.isin(codes(curve), shared)) for column, curve in curves.items()}
    return {column: curve for column, curve in kept.items() if len(curve.cells)}


def _pooled(curve: Tally, used: Array) -> Resampled:
    means, worst, best, stretch = Resampled.of(curve, used)
    return Resampled(
        means.mean(keepdims=True), worst.mean(axis=1, keepdims=True), best.mean(axis=1, keepdims=True), stretch
    )


def _optimum(pooled: dict[int, Resampled], setting: str, values: list[Any], ordered: bool) -> tuple[float, str]:
    top = max(pooled, key=lambda column: pooled[column].means[0])
    highest = f"the rate is highest at {setting} = {values[top]}"
    if not ordered:
        return np.nan, highest
    leads = (pooled[top].worst[:, 0] - pooled[end].best[:, 0] for end in (min(pooled), max(pooled)))
    if all(pooled[top].span(lead, lead)[0] > 0 for lead in leads):
        return values[top], f"{highest}, an interior optimum"
    why = "an end of the grid" if top in (min(pooled), max(pooled)) else "but not clearly above both ends of the grid"
    return np.nan, f"no interior optimum: {highest}, {why}"
