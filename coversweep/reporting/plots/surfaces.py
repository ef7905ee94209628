"""f over (N, d): in perspective, as a heat map, and less the ideal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.figure import Figure

import coversweep as cs
from coversweep.reporting.plots import canvas


def _by_observer(cube: xr.Dataset, criterion: str) -> list[xr.Dataset]:
    result = canvas.with_axes(cs.f_surface(cube, criterion), "observer", "d", "N")
    parts = [result.isel(observer=at) for at in range(result.sizes["observer"])]
    return canvas.spread([part for part in parts if part["f"].notnull().any()], "observers")


def surface(cube: xr.Dataset, criterion: str = "auc") -> Figure:
    """f(N, d) in three dimensions, with a panel for each observer."""
    parts = {canvas.literal(part["observer"].item()): part["f"] for part in _by_observer(cube, criterion)}
    return _in_perspective(parts, f"f ({canvas.CRITERIA[criterion]})")


def ideal_surface(N: Sequence[int], d: Sequence[int]) -> Figure:
    """Cover's f(N, d) in three dimensions."""
    values = xr.DataArray(cs.theory.fraction(N, np.array(d)[:, None]), {"d": list(d), "N": list(N)})
    return _in_perspective({"Cover's theorem": values}, "f")


def _in_perspective(parts: dict[str, xr.DataArray], z_label: str) -> Figure:
    figure, panels = canvas.panels(len(parts), (3.8, 3.4), projection="3d")
    for axes, (title, values) in zip(panels, parts.items(), strict=True):
        rows, columns = np.nonzero(values.notnull().values)
        N, d, f = values["N"].values[columns], values["d"].values[rows], values.values[rows, columns]
        if np.linalg.matrix_rank(np.column_stack([N - N[0], d - d[0]])) == 2:
            axes.plot_trisurf(N, d, f, cmap="viridis", vmin=0, vmax=1, linewidth=0, antialiased=False)
        else:
            axes.plot(N, d, f, marker="o", markersize=3)
        axes.set(title=title, xlabel="N", ylabel="d", zlabel=z_label, zlim=(0, 1))
        axes.view_init(24, -48)
        axes.set_box_aspect(None, zoom=0.86)
        _whole_ticks(axes)
    return figure


def heatmap(cube: xr.Dataset, criterion: str = "auc") -> Figure:
    """f(N, d) in colour, with a panel for each observer. Cells without a result are grey."""
    parts = [part["f"] for part in _by_observer(cube, criterion)]
    return _maps(parts, f"fraction separated ({canvas.CRITERIA[criterion]})", cmap="viridis", vmin=0, vmax=1)


def difference(cube: xr.Dataset, criterion: str = "auc") -> Figure:
    """f less the ideal, on one scale for all observers."""
    parts = [part["f"] - part["ideal"] for part in _by_observer(cube, criterion)]
    limit = max(0.05, *(float(abs(part).max()) for part in parts))
    return _maps(parts, f"f ({canvas.CRITERIA[criterion]}) less the ideal", cmap="RdBu", vmin=-limit, vmax=limit)


def _maps(parts: list[xr.DataArray], label: str, **colours: Any) -> Figure:
    figure, panels = canvas.panels(len(parts))
    for axes, part in zip(panels, parts, strict=True):
        part = part.sortby("d").sortby("N")
        # A row at a time, as each d of a ragged grid has its own N. Rows are evenly spaced, whatever their d.
        for at, row in enumerate(part):
            asked = row.notnull()
            if asked.any():
                mesh = axes.pcolormesh(
                    _edges(row["N"][asked].values), [at - 0.5, at + 0.5], row[asked].values[None], **colours
                )
        axes.set(title=canvas.literal(part["observer"].item()), xlabel="N", ylabel="d", facecolor="0.85")
        shown = range(0, part.sizes["d"], 1 + part.sizes["d"] // 12)
        axes.set_yticks(shown, part["d"].values[shown])
        axes.set_ylim(-0.5, part.sizes["d"] - 0.5)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
    figure.colorbar(mesh, ax=panels, label=label, shrink=min(1.0, 3.5 / figure.get_figheight()))
    return figure


def _edges(centres: Any) -> Any:
    steps = np.diff(centres) if len(centres) > 1 else np.ones(1)
    return np.append(centres[0] - steps[0] / 2, centres + np.append(steps[: len(centres) - 1], steps[-1]) / 2)


def _whole_ticks(axes: Any) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(ticker.MaxNLocator(5, integer=True))
