"""Figures fit for a paper. Each function takes a cube, or any selection of one, and returns a matplotlib Figure."""

from collections.abc import Callable

import xarray as xr
from matplotlib.figure import Figure

from coversweep.reporting.plots.canvas import save
from coversweep.reporting.plots.curves import complexity, f, theory
from coversweep.reporting.plots.patterns import fsep, point_sets, points
from coversweep.reporting.plots.settings import roc, tuning
from coversweep.reporting.plots.surfaces import difference, heatmap, ideal_surface, surface
from coversweep.reporting.plots.timing import scaling
from coversweep.reporting.tables import Question

__all__ = [
    "complexity", "difference", "f", "fsep", "heatmap", "ideal_surface", "of_kind", "point_sets", "points", "roc",
    "save", "scaling", "surface", "theory", "tuning",
]  # fmt: skip


def of_kind(cube: xr.Dataset, kind: str, asked: Question) -> Figure:
    criterion = asked.criterion or "auc"
    kinds: dict[str, Callable[[], Figure]] = {
        "f": lambda: f(cube, criterion, asked.along),
        "surface": lambda: surface(cube, criterion),
        "heatmap": lambda: heatmap(cube, criterion),
        "difference": lambda: difference(cube, criterion),
        "complexity": lambda: complexity(cube, criterion, asked.along),
        "tuning": lambda: tuning(cube, asked.setting, criterion),
        "roc": lambda: roc(cube, asked.spec),
        "fsep": lambda: fsep(cube, asked.along),
        "fraction": lambda: fsep(cube, asked.along, fraction=True),
        "points": lambda: points(cube, asked.row, asked.spec),
    }
    return kinds[kind]()
