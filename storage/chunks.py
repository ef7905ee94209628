"""A cube's files, in Zarr format 3.

Chunks and metadata are encoded here, not through zarr's arrays: a commit must be one atomic write, a damaged chunk
must be named, and zarr's cost per chunk is several times that of the decoding.
"""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numcodecs import VLenUTF8, Zstd

from coversweep.storage import schema
from coversweep.storage.location import Location
from coversweep.storage.manifest import Manifest
from coversweep.tasks.arrays import Array
from coversweep.tasks.errors import StoreError

_ZSTD = {"level": 1, "checksum": True}
_COORDINATES_PER_CHUNK = 1024


class DamagedChunk(StoreError):
    pass


class Place(NamedTuple):
    """A chunk's index along each dimension."""

    observer: int
    sizes: int
    d: int
    trials: int

    def key(self, name: str) -> str:
        return f"{name}/c.{self.observer}.{self.sizes}.{self.d}.{self.trials}"


@dataclass(frozen=True)
class Chunks:
    """Reads and writes chunks as arrays (size, trial)."""

    store: Location
    shape: tuple[int, int]

    @classmethod
    def of(cls, store: Location, manifest: Manifest) -> "Chunks":
        return cls(store, (manifest.sizes_per_chunk, manifest.trials_per_chunk))

    def places(self, name: str = "status") -> list[Place]:
        """The chunks that have been written."""
        indices = (file.split(".") for file in self.store.names(name))
        return sorted(
            Place(*map(int, index[1:]))
            for index in indices
            if index[0] == "c" and len(index) == 5 and index[4].isdigit()
        )

    def read(self, name: str, place: Place) -> Array | None:
        """Read-only, or None if it was never written."""
        if (content := self.store.get(place.key(name))) is None:
            return None
        try:
            return np.frombuffer(Zstd().decode(content), _little_endian(schema.VARIABLES[name].dtype)).reshape(
                self.shape
            )
        except (RuntimeError, ValueError, MemoryError, OverflowError, SystemError):
            raise DamagedChunk(
                f"The chunk {place.key(name)} of {self.store} is damaged. "
                f"Run `coversweep repair {self.store}`, and then the sweep again."
            ) from None

    def editable(self, name: str, place: Place) -> Array:
        stored, variable = self.read(name, place), schema.VARIABLES[name]
        return np.full(self.shape, variable.fill, _little_endian(variable.dtype)) if stored is None else stored.copy()

    def write(self, name: str, place: Place, values: Array) -> None:
        self.store.put(place.key(name), Zstd(**_ZSTD).encode(values))


def _little_endian(dtype: Any) -> Any:
    return np.dtype(dtype).newbyteorder("<")


def commit(store: Location, manifest: Manifest, previous: Manifest | None) -> None:
    """Create or grow the arrays. Until the last write, readers see the previous cube, whole."""
    arrays, before = {}, previous.coordinates() if previous else {}
    for name, (dimension, values) in manifest.coordinates().items():
        is_text = values.dtype == object
        fill = "" if is_text else "NaN" if values.dtype.kind == "f" else 0
        arrays[name] = _array(
            "string" if is_text else values.dtype.name, values.shape, [_COORDINATES_PER_CHUNK], [dimension], fill
        )
        if name not in before or len(before[name][1]) != len(values):
            _write_coordinate(store, name, values)
    along_observer = " ".join(name for name in arrays if name not in manifest.dimensions)
    for name in manifest.variables:
        variable, chunks = schema.VARIABLES[name], [1, manifest.sizes_per_chunk, 1, manifest.trials_per_chunk]
        is_integer = variable.fill == -1
        arrays[name] = _array(variable.dtype, manifest.shape, chunks, manifest.dimensions, -1 if is_integer else "NaN")
        # xarray masks integers only by the attribute, and Zarr fills absent chunks only by the fill value.
        arrays[name]["attributes"] = (
            schema.attributes(name) | {"coordinates": along_observer} | ({"_FillValue": -1} if is_integer else {})
        )
    for name, metadata in arrays.items():
        store.put(f"{name}/zarr.json", json.dumps(metadata).encode())
    consolidated = {"kind": "inline", "must_understand": False, "metadata": arrays}
    root = {
        "zarr_format": 3,
        "node_type": "group",
        "attributes": manifest.attributes(),
        "consolidated_metadata": consolidated,
    }
    store.put("zarr.json", json.dumps(root).encode(), durable=True)


def _write_coordinate(store: Location, name: str, values: Array) -> None:
    for index, start in enumerate(range(0, len(values), _COORDINATES_PER_CHUNK)):
        chunk = np.resize(values[start : start + _COORDINATES_PER_CHUNK], _COORDINATES_PER_CHUNK)
        encoded = VLenUTF8().encode(chunk) if values.dtype == object else chunk.astype(_little_endian(chunk.dtype))
        store.put(f"{name}/c.{index}", Zstd(**_ZSTD).encode(encoded))


def _array(dtype: str, shape: Any, chunks: list[int], dimensions: Any, fill: Any) -> dict[str, Any]:
    to_bytes = (
        {"name": "vlen-utf8", "configuration": {}}
        if dtype == "string"
        else {"name": "bytes", "configuration": {"endian": "little"}}
    )
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(shape),
        "data_type": dtype,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "fill_value": fill,
        "codecs": [to_bytes, {"name": "zstd", "configuration": _ZSTD}],
        "dimension_names": list(dimensions),
        "attributes": {},
    }
