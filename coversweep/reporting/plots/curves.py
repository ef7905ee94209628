"""f against N/2(d+1), and the complexity index."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import coversweep as cs
from coversweep.reporting.plots import canvas
from coversweep.storage.query.complexity import swept_axis
from coversweep.storage.query.selection import Selection
from coversweep.tasks.errors import InputError

_RATIO = "N / 2(d+1)"


def f(cube: xr.Dataset, criterion: str = "auc", along: str | None = None) -> Figure:
    """f with 95% bands over the theory. There is a panel for each d, or for each N if it is d that is swept."""
    fixed = "N" if swept_axis(Selection(cube, "cover"), along) == "d" else "d"
    result, looks = canvas.with_axes(cs.f_surface(cube, criterion), "observer", "N", "d"), canvas.looks(cube)
    parts = [result.isel({fixed: at}) for at in range(result.sizes[fixed])]
    parts = canvas.spread([part for part in parts if part["f"].notnull().any()], f"values of {fixed}")
    figure, panels = canvas.panels(len(parts))
    for axes, part in zip(panels, parts, strict=True):
        ratio = part["N"] / (2 * (part["d"] + 1))
        for label in part["observer"].values:
            own = part.sel(observer=label)
            canvas.curve(axes, ratio, own["f"], own["low"], own["high"], label, looks[label])
        swept = part["d" if fixed == "N" else "N"].values[part["f"].notnull().any("observer").values]
        dense = np.unique(np.geomspace(swept.min(), swept.max(), 400).round())
        N, d = (int(part["N"]), dense) if fixed == "N" else (dense, int(part["d"]))
        planted = cube.attrs.get("labels") == "planted"
        ideal = np.ones(len(dense)) if planted else cs.theory.fraction(N, d)
        axes.plot(
            N / (2 * (d + 1)),
            ideal,
            label="ideal" if planted else "Cover's theorem",
            marker="_" * (len(dense) == 1),
            **canvas.THEORY,
        )
        axes.set(title=f"{fixed} = {int(part[fixed]):,}", ylim=(-0.03, 1.03))
    return canvas.finished(figure, _RATIO, f"fraction separated ({canvas.CRITERIA[criterion]})")


def theory(d: Sequence[int] = (1, 5, 25, 125)) -> Figure:
    """Cover's f for several d, and its limit."""
    figure, (axes,) = canvas.panels(1)
    for at, dimension in enumerate(d):
        N = np.unique(np.linspace(1, 5 * (dimension + 1), 600).round())
        look = {"color": canvas.PALETTE[at % 10], "marker": canvas.MARKERS[at % 10], "markevery": 1 + len(N) // 25}
        axes.plot(N / (2 * (dimension + 1)), cs.theory.fraction(N, dimension), label=f"d = {dimension}", ms=3.5, **look)
    axes.plot([0, 1, 1, 2.5], [1, 1, 0, 0], label="d → ∞", **canvas.THEORY)
    return canvas.finished(figure, _RATIO, "fraction of labelings that are separable")


def complexity(cube: xr.Dataset, criterion: str = "auc", along: str | None = None) -> Figure:
    """The index against d (or N, if d is swept). The ideal hyperplane has 1."""
    found, looks = cs.complexity(cube, criterion, along), canvas.looks(cube)
    name = "d" if found.attrs["along"] == "N" else "N"
    result = canvas.with_axes(found, "observer", name)
    if result["index"].isnull().all():
        raise InputError("No curve falls through f = 1/2 within its grid. Widen it, or run `coversweep capacity`.")
    figure, (axes,) = canvas.panels(1)
    for label in result["observer"].values:
        own = result.sel(observer=label)
        canvas.curve(axes, own[name], own["index"], own["low"], own["high"], label, looks[label])
    axes.axhline(1, label="ideal hyperplane", **canvas.THEORY)
    axes.set(xscale="log", ylim=(0, None))
    canvas.plain_ticks(axes.xaxis, result[name].values)
    return canvas.finished(figure, name, f"complexity index ({canvas.CRITERIA[criterion]})")
