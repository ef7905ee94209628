"""A cube, or any selection of one, as queries see it; and results in the same shape."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import delayed

from coversweep.storage.manifest import Manifest, from_attributes
from coversweep.tasks.arrays import Array, Ints
from coversweep.tasks.errors import InputError


class Selection:
    """The cube with all four dimensions present, even those that were selected away."""

    def __init__(self, cube: xr.Dataset, experiment: str | None = None) -> None:
        if not isinstance(cube, xr.Dataset) or "status" not in cube or not {"separated", "count", "fsep"} & set(cube):
            raise InputError(
                "A query takes a cube with all its variables, from cs.run or cs.open_cube(store), or a selection "
                "of one."
            )
        self.given, self.size_name = cube, "M" if "fsep" in cube else "N"
        if experiment == "cover" and self.size_name == "M":
            raise InputError("This is a one-against-all cube, which has no f or AUC. Ask for fsep (cs.fsep_curve).")
        if experiment == "one-against-all" and self.size_name == "N":
            raise InputError("This is a Cover cube, which has no Fsep. Ask for f (cs.f_surface), auc or complexity.")
        self.dimensions = "observer", self.size_name, "d", "trial"
        for name in self.dimensions[:3]:
            if name not in cube.coords or cube[name].dims not in ((), (name,)):
                raise InputError(
                    f"The selection has lost its {name} coordinate. Select by values or lists, without drop=True."
                )
        self.observers, self.sizes, self.d = (np.atleast_1d(cube[name].values) for name in self.dimensions[:3])
        self.trials = (
            np.atleast_1d(cube["trial"].values) if "trial" in cube.coords else np.arange(cube.sizes.get("trial", 1))
        )
        self.shape = len(self.observers), len(self.sizes), len(self.d)

    @functools.cached_property
    def manifest(self) -> Manifest:
        if "provenance" not in self.given.attrs:
            raise InputError("The cube has lost its attributes. Select from it with sel or isel, which keep them.")
        return from_attributes(self.given.attrs)

    def records(self) -> list[dict[str, Any]]:
        """What the store knows of each selected observer."""
        known = {observer["label"]: observer for observer in self.manifest.observers}
        return [
            known.get(label, {"kind": "", "family": label, "swept": {}, "settings": {}})
            for label in self.observers.tolist()
        ]

    def variable(self, name: str) -> Any:
        """A Dask array over the four dimensions."""
        variable = self.given[name].variable
        return da.asarray(variable.set_dims(self.dimensions).data)

    def result(
        self,
        compute: Callable[..., Mapping[str, Array]],
        inputs: list[Any],
        dimensions: tuple[str, ...],
        variables: Mapping[str, Any],
    ) -> xr.Dataset:
        """A lazy Dataset of what `compute` makes of the inputs, over some of the selection's dimensions."""
        lengths = dict(zip(self.dimensions, self.shape, strict=False))
        whole = lazy_dataset(compute, inputs, {name: lengths[name] for name in dimensions}, variables)
        kept = {
            name: values.variable
            for name, values in self.given.coords.items()
            if name != "trial" and set(values.dims) <= set(dimensions)
        }
        dataset = whole.squeeze([name for name in dimensions if name not in self.given.dims]).assign_coords(kept)
        return dataset.assign_attrs(
            {key: self.given.attrs[key] for key in ("labels", "points") if key in self.given.attrs}
        )


def lazy_dataset(
    compute: Callable[..., Mapping[str, Array]],
    inputs: list[Any],
    lengths: Mapping[str, int],
    variables: Mapping[str, Any],
) -> xr.Dataset:
    """`variables` gives each name's dtype. Every variable has all the dimensions."""
    arrays, shape = delayed(compute, pure=False)(*inputs), tuple(lengths.values())
    return xr.Dataset(
        {name: (tuple(lengths), da.from_delayed(arrays[name], shape, dtype)) for name, dtype in variables.items()}
    )


def scattered(shape: tuple[int, ...], cells: Ints, values: Array) -> Array:
    """Values at their cells, and NaN or 0 elsewhere."""
    dense = np.full(shape, np.nan if values.dtype.kind == "f" else 0, values.dtype)
    dense[tuple(cells.T)] = values
    return dense
