"""Looking into an observer: its settings, and its ROC curve."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy.special import ndtr, ndtri

import coversweep as cs
from coversweep.reporting.plots import canvas
from coversweep.storage.query.selection import Selection
from coversweep.sweeps.spec import Spec

_EDGE = 1e-4  # a probit scale cannot show 0 or 1
_PROBIT_TICKS = np.array([_EDGE, 0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1 - _EDGE])


def tuning(cube: xr.Dataset, setting: str | None = None, criterion: str = "auc") -> Figure:
    """Separation rate and AUC against a swept setting, on a probit scale and, where it can be, a log scale."""
    result = cs.tuning(cube, setting, criterion).compute()
    name = result.attrs["setting"]
    families = [family for family in result["family"].values if result["rate"].sel(family=family).notnull().any()]
    families = canvas.spread(families, "grids")
    figure, panels = canvas.panels(len(families))
    for axes, family in zip(panels, families, strict=True):
        own, x = result.sel(family=family), _positions(axes, result[name].values)
        measures = {
            f"separation rate ({canvas.CRITERIA[criterion]})": ("rate", "low", "high"),
            "mean AUC": ("auc", "auc_low", "auc_high"),
        }
        axes.set_yscale("function", functions=(lambda p: ndtri(np.clip(p, _EDGE / 10, 1 - _EDGE / 10)), ndtr))
        for (label, names), look in zip(measures.items(), (("0.1", "o", "-"), ("0.45", "s", "--")), strict=True):
            value, low, high = (own[each].clip(_EDGE, 1 - _EDGE) for each in names)
            canvas.curve(
                axes, x, value, low, high, label, dict(zip(("color", "marker", "linestyle"), look, strict=True))
            )
        bottom, top = axes.get_ylim()
        ticks = _PROBIT_TICKS[slice(*np.searchsorted(_PROBIT_TICKS, [bottom, top]).clip(1, 12) + np.array([-1, 1]))]
        axes.set_yticks(ticks, [{_EDGE: "≤ ", 1 - _EDGE: "≥ "}.get(tick, "") + f"{tick:g}" for tick in ticks])
        axes.set_title(canvas.literal(family))
    return canvas.finished(figure, canvas.literal(name), "pooled over N and d (probit scale)")


def _positions(axes: Any, values: Any) -> Any:
    if values.dtype.kind not in "if":
        axes.set_xticks(range(len(values)), map(canvas.literal, values))
        return np.arange(len(values))
    if values.min() > 0:
        axes.set_xscale("log")
        canvas.plain_ticks(axes.xaxis, values)
    return values


def roc(cube: xr.Dataset, spec: Spec | None = None) -> Figure:
    """The ROC curves of the selected observers on one trial. Select its N, d and trial first."""
    selection, looks = Selection(cube, "cover"), canvas.looks(cube)
    scoring = [record["label"] for record in selection.records() if record["kind"] != "exact"]
    figure, (axes,) = canvas.panels(1, (3.0, 3.0))
    for label in scoring or selection.observers.tolist():
        found = cs.roc(cube, label, spec=spec).compute()
        text = f"{canvas.literal(label)}, AUC {float(found['auc']):.3f}"
        axes.plot(
            found["fpr"],
            found["tpr"],
            label=text,
            markersize=3.5,
            markevery=1 + len(found["fpr"]) // 40,
            **looks[label],
        )
    axes.plot([0, 1], [0, 1], label="chance", **canvas.THEORY)
    axes.set(title=f"N = {int(found['N'])}, d = {int(found['d'])}, trial {int(found['trial'])}", aspect="equal")
    return canvas.finished(figure, "false positive fraction", "true positive fraction")
