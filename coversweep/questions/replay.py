"""Looking into one trial: its sample, and an observer's ROC curve on it."""

import functools
import operator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from coversweep.storage.manifest import Manifest
from coversweep.storage.query.selection import Selection, lazy_dataset
from coversweep.sweeps.spec import Spec, parse_points, parse_source_and_observers
from coversweep.tasks import streams
from coversweep.tasks.arrays import Array, Floats, Ints
from coversweep.tasks.errors import InputError, RunError, some, suggestion
from coversweep.tasks.observers.base import Observer, TrainedObserver
from coversweep.tasks.observers.registry import BUILT_IN
from coversweep.tasks.samples import Batch
from coversweep.tasks.sources import Source


class Sample(NamedTuple):
    """Points, and their labels 0 and 1. There are no labels in a one-against-all or an exhaustive sweep."""

    X: Floats
    y: Ints | None


def replay(
    cube: xr.Dataset,
    observer: str | None = None,
    N: int | None = None,
    d: int | None = None,
    trial: int | None = None,
    *,
    M: int | None = None,
    spec: Spec | None = None,
) -> Sample:
    """The sample of one trial, which is the same for every observer. A value that the cube fixes may be left out.

    Pass the `spec` if the points were an array, or if their file has moved.
    """
    selection = Selection(cube)
    if observer is not None:
        _one_of(selection.observers, observer, "observer")
    batch = _batch(selection, N if M is None else M, d, trial, spec)
    if selection.size_name == "M" or batch.labels == "exhaustive":
        return Sample(batch.points(int(batch.sizes[0]))[0], None)
    samples = batch.samples(int(batch.sizes[0]))
    return Sample(samples.X[0], (samples.y[0] > 0).astype(int))


def roc(
    cube: xr.Dataset,
    observer: str | None = None,
    N: int | None = None,
    d: int | None = None,
    trial: int | None = None,
    *,
    spec: Spec | None = None,
) -> xr.Dataset:
    """One trial's empirical ROC curve, by training again: `fpr`, `tpr` and `threshold` over `point`, and `auc`.

    An estimator needs the `spec`, because nothing that a store names is ever imported.
    """
    selection = Selection(cube, "cover")
    label, batch = _one_of(selection.observers, observer, "observer"), _batch(selection, N, d, trial, spec)
    trained = _observer(selection.manifest, label, spec)
    if not isinstance(trained, TrainedObserver) or batch.labels == "exhaustive":
        raise InputError(f"{label} has no ROC curve here: that needs an observer that gives scores, and one labeling.")
    size = int(batch.sizes[0])
    if np.ptp(batch.samples(size).y) == 0:
        raise InputError(
            f"Trial {batch.trials[0]} has one class only at N = {size}, and so no ROC curve. Choose another."
        )
    variables = dict.fromkeys(("fpr", "tpr", "threshold", "auc"), float)
    result = lazy_dataset(functools.partial(_curve, trained, batch), [], {"point": size + 1}, variables)
    return result.assign(auc=result["auc"].isel(point=0)).assign_coords(
        observer=label, N=size, d=batch.d, trial=batch.trials[0]
    )


def _curve(observer: TrainedObserver, batch: Batch) -> dict[str, Array]:
    samples = batch.samples(int(batch.sizes[0]))
    scored = observer.scores(samples)
    scores, positive = scored.scores[0], samples.y[0] > 0
    if scored.reasons or not np.isfinite(scores).all():
        raise RunError(f"This trial has no ROC curve: {scored.reasons[0] if scored.reasons else 'training diverged'}.")
    thresholds = np.append(np.inf, np.sort(scores)[::-1])
    tpr, fpr = (1 - np.searchsorted(np.sort(scores[side]), thresholds) / side.sum() for side in (positive, ~positive))
    return {"fpr": fpr, "tpr": tpr, "threshold": thresholds, "auc": np.full(len(tpr), np.trapezoid(tpr, fpr))}


def _one_of(axis: Array, value: Any, name: str) -> Any:
    if value is None and len(axis) == 1:
        return axis.item(0)
    if value is None or value not in axis:
        choices = (
            suggestion(str(value), axis.tolist()) if name == "observer" else f"It has {some(axis[:1000].tolist(), 12)}."
        )
        raise InputError(
            f"Say which {name}. {choices}" if value is None else f"The cube has no {name} {value!r}. {choices}"
        )
    return value


def _batch(selection: Selection, size: int | None, d: int | None, trial: int | None, spec: Spec | None) -> Batch:
    manifest: Any = selection.manifest
    if manifest.numpy_streams != streams.fingerprint():
        raise InputError(
            f"This NumPy draws other numbers than the store's did. Install {manifest.runs[0]['versions']['numpy']}."
        )
    axes = zip(
        (selection.sizes, selection.d, selection.trials), (size, d, trial), selection.dimensions[1:], strict=True
    )
    size, d, trial = (operator.index(int(_one_of(*axis))) for axis in axes)
    source = _source(manifest, spec)
    if source.identity() != manifest.points:
        raise InputError(
            "These points are not the ones that the store was made from. Pass the spec with the original data."
        )
    return Batch(source, manifest.labels, manifest.seed, d, np.array([size]), range(trial, trial + 1))


def _source(manifest: Manifest, spec: Spec | None) -> Source:
    if spec is not None:
        return parse_source_and_observers(spec)[0]
    points = manifest.runs[-1]["spec"]["points"] if manifest.points["kind"] == "data" else manifest.points
    if not isinstance(points, dict):
        raise InputError("The store keeps only a hash of points that were given as an array. Pass the spec as well.")
    return parse_points(points, Path.cwd())


def _observer(manifest: Manifest, label: str, spec: Spec | None) -> Observer:
    record = manifest.observers[manifest.observer_labels.index(label)]
    if kind := BUILT_IN[manifest.experiment].get(record["kind"]):
        return kind(**record["settings"])
    for entry in parse_source_and_observers(spec)[1] if spec is not None else ():
        if entry.label == label and entry.record()["settings"] == record["settings"]:
            return entry.observer
    raise InputError(f"{label} is an estimator, which a store does not hold. Pass the spec that defines it, unchanged.")
