"""What all plots share: panels, legends, each observer's look, and saving."""

import io
import textwrap
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.figure import Figure

from coversweep.storage.outputs import FIGURE_SUFFIXES, FileName, output_path, write_output
from coversweep.storage.query.selection import Selection
from coversweep.tasks.errors import InputError
from coversweep.tasks.notes import note

# From the colour-blind-safe palettes of Okabe and Ito, and of Tol. Markers and dashes tell the rest apart.
_OWN_COLOURS = {"exact": "#0072B2", "perceptron": "#E69F00", "mlp": "#009E73", "svm": "#D55E00"}
_SPARE_COLOURS = ["#CC79A7", "#56B4E9", "#332288", "#882255", "#999933", "#777777"]
PALETTE = [*_OWN_COLOURS.values(), *_SPARE_COLOURS]
MARKERS, _DASHES = "os^DvP<X>*", ["-", "--", "-.", ":"]
THEORY: dict[str, Any] = {"color": "black", "linewidth": 1.0, "linestyle": (0, (4, 2)), "zorder": 3}
CRITERIA = {"auc": "AUC = 1", "threshold": "no errors"}
_MOST_PANELS = 12
Item = TypeVar("Item")


class Plot(Figure):
    """A figure that shows itself in a notebook, with or without pyplot."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png", dpi=110)


def rendered(figure: Figure, form: str, dpi: int = 200) -> bytes:
    figure.savefig(content := io.BytesIO(), format=form, dpi=dpi, bbox_inches="tight")
    return content.getvalue()


def save(figure: Figure, file: FileName) -> None:
    """As PNG, SVG or PDF, by the file's suffix."""
    path = output_path(file, FIGURE_SUFFIXES)
    write_output(path, rendered(figure, path.suffix[1:].lower()))


def literal(text: object) -> str:
    """A user's text, which matplotlib must not take for mathematics."""
    return "\n".join(textwrap.wrap(str(text), 34, max_lines=3, placeholder="…")).replace("$", r"\$")


def looks(cube: xr.Dataset) -> dict[str, dict[str, Any]]:
    """By label. A look follows from the label and the store's earlier observers, so no selection changes it."""
    selection, uses, styles = Selection(cube), Counter[str](), {}
    stored = selection.manifest.observer_labels if "provenance" in cube.attrs else []
    for label in dict.fromkeys([*stored, *selection.observers.tolist()]):
        first = zlib.crc32(label.encode()) % len(_SPARE_COLOURS)
        choices = [*_SPARE_COLOURS[first:], *_SPARE_COLOURS[:first], *_OWN_COLOURS.values()]
        colour = _OWN_COLOURS.get(label) or min(choices, key=uses.__getitem__)
        marker = MARKERS[(PALETTE.index(colour) + 3 * uses[colour]) % len(MARKERS)]
        styles[label] = {"color": colour, "marker": marker, "linestyle": _DASHES[uses[colour] % len(_DASHES)]}
        uses[colour] += 1
    return styles


def with_axes(result: xr.Dataset, *names: str) -> xr.Dataset:
    """Computed, with the dimensions that were selected away put back."""
    result = result.compute()
    return result.expand_dims([name for name in names if name not in result.dims]).transpose(*names)


def spread(items: Sequence[Item], what: str) -> list[Item]:
    """As many as there is room for panels, evenly chosen."""
    if not items:
        raise InputError("No trial of this selection has a result to draw yet. Run the sweep, or select others.")
    if len(items) > _MOST_PANELS:
        note(f"Drawing {_MOST_PANELS} of the {len(items)} {what}. Select others to see them.")
    return [items[at] for at in np.unique(np.linspace(0, len(items) - 1, _MOST_PANELS).round().astype(int))]


def panels(count: int, size: tuple[float, float] = (3.6, 3.0), **options: Any) -> tuple[Plot, list[Any]]:
    columns = 2 if count == 4 else min(count, 3)
    rows, zoom = -(-count // columns), 1.3 if count == 1 else 1
    figure = Plot((size[0] * columns * zoom + 0.4, size[1] * rows * zoom + 0.3), layout="constrained")
    axes = [figure.add_subplot(rows, columns, at + 1, **options) for at in range(count)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def curve(axes: Any, x: Any, values: Any, low: Any, high: Any, label: str, look: dict[str, Any]) -> None:
    """The points that are known, with their band."""
    x, values, low, high = (np.asarray(each, float) for each in (x, values, low, high))
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.argsort(x[known])]
    if len(known) == 1:
        axes.vlines(x[known], low[known], high[known], color=look["color"], linewidth=1)
    if len(known):
        axes.fill_between(x[known], low[known], high[known], color=look["color"], alpha=0.18, linewidth=0)
        thinning = 1 + len(known) // 40
        axes.plot(
            x[known], values[known], label=literal(label), linewidth=1.2, markersize=3.5, markevery=thinning, **look
        )


def plain_ticks(axis: Any, values: Any) -> None:
    """For a logarithmic axis of small numbers, which read best as they are."""
    wide = np.max(values) > 30 * np.min(values)
    few = len(values) <= 5
    axis.set_major_locator(ticker.FixedLocator(values) if few else ticker.LogLocator(subs=(1,) if wide else (1, 2, 5)))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def finished(figure: Plot, x_label: str = "", y_label: str = "") -> Figure:
    """Label the outer axes, and widen the figure for one legend beside them."""
    for axes in figure.axes:
        place: Any = axes.get_subplotspec()
        if x_label:
            axes.set_xlabel(x_label)
        if y_label and place.is_first_col():
            axes.set_ylabel(y_label)
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    in_order = sorted(lines.items(), key=lambda item: item[1].get_color() == THEORY["color"])
    named = {label: line for label, line in in_order if not label.startswith("_child")}
    for axes in figure.axes if len(named) > 8 else ():  # many bands would blend into one
        for band in (each for each in axes.collections if each.get_alpha()):
            band.set_alpha(0.06)
    if named:
        columns = 1 + len(named) // 33
        legend = figure.legend(
            named.values(), named, loc="outside right center", frameon=False, fontsize=9, ncols=columns
        )
        box, (width, height) = legend.get_window_extent(), figure.get_size_inches()
        figure.set_size_inches(width + box.width / figure.dpi, max(height, box.height / figure.dpi + 0.3))
    return figure
