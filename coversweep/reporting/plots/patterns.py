"""One against all: Fsep curves, and point sets in the plane."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

import coversweep as cs
from coversweep.reporting.plots import canvas
from coversweep.sweeps.spec import Spec
from coversweep.tasks.arrays import Floats, Ints, as_points
from coversweep.tasks.errors import InputError

_MOST_ARROWS = 200


def fsep(cube: xr.Dataset, along: str | None = None, *, fraction: bool = False) -> Figure:
    """Fsep, or Fsep/M, against M or d with 95% bands, beside the exact expectation where one is known."""
    found, looks = cs.fsep_curve(cube, along), canvas.looks(cube)
    along, fixed = ("M", "d") if found.attrs["along"] == "M" else ("d", "M")
    result = canvas.with_axes(found, "observer", "M", "d").sortby(along)
    parts = [result.isel({fixed: at}) for at in range(result.sizes[fixed])]
    parts = canvas.spread([part for part in parts if part["fsep"].notnull().any()], f"values of {fixed}")
    figure, panels = canvas.panels(len(parts))
    for axes, part in zip(panels, parts, strict=True):
        scaled = part[["fsep", "low", "high", "expected"]] / (part["M"] if fraction else 1)
        for label in part["observer"].values:
            own = scaled.sel(observer=label)
            canvas.curve(axes, own[along], own["fsep"], own["low"], own["high"], label, looks[label])
        if (expected := scaled["expected"].max("observer").dropna(along)).size > 1:
            axes.plot(expected[along], expected, label="exact expectation", **canvas.THEORY)
        if part[along].max() > 50 * part[along].min():
            axes.set_xscale("log")
        if not fraction and along == "M" and scaled["fsep"].max() > 50 * scaled["fsep"].min() > 0:
            axes.set_yscale("log")
        else:
            axes.set_ylim(0, None)
        if axes.get_xscale() == "linear":
            axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set_title(f"{fixed} = {int(part[fixed]):,}")
    return canvas.finished(figure, along, "Fsep / M" if fraction else "Fsep, separable patterns")


def points(source: xr.Dataset | ArrayLike, row: int | None = None, spec: Spec | None = None) -> Figure:
    """A point set in the plane with its hull, and one row's separating line and difference vectors.

    `source` is an array with two columns, or a cube of which one trial at d = 2 is selected.
    """
    X = _planar(cs.replay(source, spec=spec).X if isinstance(source, xr.Dataset) else source)
    figure, (left, right) = canvas.panels(2, (3.2, 3.2))
    row, weights = _draw_set(left, X, row)
    differences = X[row] - X[(X[row] != X).any(axis=1)][:_MOST_ARROWS]
    units = differences / np.linalg.norm(differences, axis=1, keepdims=True)
    for unit in units:
        right.plot([0, unit[0]], [0, unit[1]], color=canvas.PALETTE[2], linewidth=0.6)
    right.plot(*units.T, "+", color=canvas.PALETTE[2], label="unit difference vector")
    if weights is not None:
        right.axline((0, 0), (weights[1], -weights[0]), color=canvas.PALETTE[3])
    right.set(title=f"row {row} less each other row", xlim=(-1.15, 1.15), ylim=(-1.15, 1.15), aspect="equal")
    return canvas.finished(figure, "first attribute", "second attribute")


def point_sets(sets: Mapping[str, ArrayLike]) -> Figure:
    """Several point sets in the plane, by title, each with its hull and one separating line."""
    figure, panels = canvas.panels(len(sets), (3.0, 3.0))
    for axes, (title, X) in zip(panels, sets.items(), strict=True):
        _draw_set(axes, _planar(X), None)
        axes.set_title(canvas.literal(title))
    return canvas.finished(figure, "first attribute", "second attribute")


def _planar(X: ArrayLike) -> Floats:
    if (array := as_points(X)).shape[1] != 2:
        raise InputError(f"A point set is drawn at d = 2, not {array.shape[1]}. Select d = 2.")
    return array


def _draw_set(axes: Any, X: Floats, row: int | None) -> tuple[int, Floats | None]:
    found = cs.one_against_all(X)
    row = int(found.separable.argmax()) if row is None else row
    if not 0 <= row < len(X):
        raise InputError(f"row is from 0 to {len(X) - 1}, not {row}.")
    axes.plot(*X[_round_trip(X, found.hull)].T, label="hull", **canvas.THEORY | {"zorder": 1})
    if not found.separable.all():
        axes.plot(*X[~found.separable].T, ".", color="0.55", label="not separable", rasterized=len(X) > 5000)
    axes.plot(*X[found.separable].T, "o", color=canvas.PALETTE[0], markersize=5, label="separable")
    axes.plot(*X[row], "o", markerfacecolor="none", color=canvas.PALETTE[3], markersize=11)
    axes.set(title=f"{found.separable.sum():,} of {len(X):,} are separable", box_aspect=1)
    if not found.separable[row] or len(X) == 1:
        return row, None
    weights = found.weights[row].astype(float)
    others = np.delete(X, row, axis=0)
    middle = (X[row] + others[(others @ weights).argmax()]) / 2
    along = np.array([weights[1], -weights[0]]) * np.ptp(X, axis=0).max() / np.abs(weights).max()
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    axes.axline(middle, middle + along, color=canvas.PALETTE[3], label="separating line")
    return row, weights / np.abs(weights).max()


def _round_trip(X: Floats, hull: Ints) -> Ints:
    offsets = X[hull] - X[hull].mean(axis=0)
    ordered = hull[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    return np.append(ordered, ordered[0])
