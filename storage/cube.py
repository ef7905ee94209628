"""Opening a store as a lazy xarray Dataset with sorted axes."""

import itertools
import uuid
import weakref
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from coversweep.storage import schema
from coversweep.storage.chunks import Chunks, Place
from coversweep.storage.location import Location, StoreName, locate
from coversweep.storage.manifest import Manifest, read_manifest
from coversweep.tasks.arrays import Array, Ints
from coversweep.tasks.errors import StoreError

# Queries look a variable up by its Dask name, to read selections of it without decoding them to floats.
OPENED: "weakref.WeakValueDictionary[str, StoredVariable]" = weakref.WeakValueDictionary()


class StoredVariable:
    """One variable, on sorted axes and with NaN for what is missing, as Dask indexes it: by slices within a chunk."""

    ndim = 4

    def __init__(self, store: Location, manifest: Manifest, name: str, token: str) -> None:
        self.chunks_on_disk, self.name, self.token = Chunks.of(store, manifest), name, token
        self.shape, self.dtype = manifest.shape, schema.VARIABLES[name].decoded
        self.axes = np.array(manifest.observer_labels, object), np.array(manifest.sizes), np.array(manifest.d)
        self.size_order, self.d_order = np.argsort(manifest.sizes), np.argsort(manifest.d)

    def __getitem__(self, slices: tuple[slice, ...]) -> Array:
        observers, rows = np.arange(self.shape[0])[slices[0]], self.size_order[slices[1]]
        dimensions, trials = self.d_order[slices[2]], range(self.shape[3])[slices[3]]
        values = np.full((len(observers), len(rows), len(dimensions), len(trials)), np.nan, self.dtype)
        height, width = self.chunks_on_disk.shape
        if values.size:
            place = Place(observers[0], rows[0] // height, dimensions[0], trials[0] // width)
            if (stored := self.chunks_on_disk.read(self.name, place)) is None:
                require_visible(self.chunks_on_disk.store)
            else:
                part = stored[rows % height, trials[0] % width :][:, : len(trials)]
                np.copyto(values[0, :, 0], part, where=part >= 0)
        return values

    def lazy(self) -> Any:
        height, width = self.chunks_on_disk.shape
        name = f"coversweep-{self.name}-{self.token}"
        OPENED[name] = self
        chunks = (1, _run_lengths(self.size_order // height), 1, width)
        return da.from_array(self, chunks, name=name, fancy=False, meta=np.empty((0,) * 4, self.dtype))


def require_visible(store: Location) -> None:
    """An absent chunk means "not run" only where the store itself can be seen."""
    if store.get("status/zarr.json") is None:
        raise StoreError(
            f"{store} cannot be seen from the process that is reading it. If that is a worker without your disk, "
            "compute with scheduler='threads', or keep the store on S3."
        )


def _run_lengths(values: Ints) -> tuple[int, ...]:
    return tuple(len(list(run)) for _, run in itertools.groupby(values.tolist()))


def open_cube(store: "StoreName | Location") -> xr.Dataset:
    """A store's cube. No outcome is read until it is computed, and nothing that the store names is imported."""
    location = locate(store)
    manifest, token = read_manifest(location), uuid.uuid4().hex
    marked = {"source": token}  # lost when a coordinate is relabelled, and then labels no longer say where values lie
    coordinates = {
        name: xr.Variable(dimension, values if dimension == "observer" else np.sort(values), encoding=marked)
        for name, (dimension, values) in manifest.coordinates().items()
    }
    coordinates["trial"] = xr.Variable("trial", pd.RangeIndex(manifest.trials), encoding=marked)
    variables = {
        name: (manifest.dimensions, StoredVariable(location, manifest, name, token).lazy(), schema.attributes(name))
        for name in manifest.variables
    }
    return xr.Dataset(variables, coordinates, manifest.attributes())
