"""A store's provenance and axes, and the rule for what may be added to it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from coversweep.storage import schema
from coversweep.storage.location import PRIVATE, Location
from coversweep.tasks.arrays import Array
from coversweep.tasks.errors import StoreError


@dataclass(frozen=True)
class Manifest:
    """Axes are in stored order, which only ever grows at the end."""

    experiment: str
    seed: int
    labels: str
    points: dict[str, Any]
    numpy_streams: str
    observers: list[dict[str, Any]]  # label, family, swept, kind, version, settings
    sizes: list[int]
    d: list[int]
    trials: int
    sizes_per_chunk: int
    runs: list[dict[str, Any]] = field(default_factory=list)  # each different spec and environment

    @property
    def size_name(self) -> str:
        return schema.size_name(self.experiment)

    @property
    def variables(self) -> tuple[str, ...]:
        return schema.variable_names(self.experiment, self.labels)

    @property
    def dimensions(self) -> tuple[str, ...]:
        return "observer", self.size_name, "d", "trial"

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.observers), len(self.sizes), len(self.d), self.trials

    @property
    def trials_per_chunk(self) -> int:
        return schema.CHUNK_VALUES // self.sizes_per_chunk

    @property
    def observer_labels(self) -> list[str]:
        return [observer["label"] for observer in self.observers]

    def attributes(self) -> dict[str, Any]:
        summary = {
            "experiment": self.experiment,
            "seed": self.seed,
            "labels": self.labels,
            "points": self.points["kind"],
        }
        return {"coversweep_format": schema.FORMAT, **summary, "provenance": json.dumps(asdict(self))}

    def coordinates(self) -> dict[str, tuple[str, Array]]:
        """By name, the dimension and the values. A swept setting is NaN or empty for observers that do not sweep it."""
        along_observer = {
            "observer": np.array(self.observer_labels, object),
            "family": np.array([observer["family"] for observer in self.observers], object),
        }
        for setting in dict.fromkeys(name for observer in self.observers for name in observer["swept"]):
            values = [observer["swept"].get(setting) for observer in self.observers]
            numeric = all(value is None or type(value) in (int, float) for value in values)
            texts = [str(observer["swept"].get(setting, "")) for observer in self.observers]
            along_observer[self.coordinate_name(setting)] = (
                np.array(values, float) if numeric else np.array(texts, object)
            )
        axes = {self.size_name: (self.size_name, np.array(self.sizes)), "d": ("d", np.array(self.d))}
        return {name: ("observer", values) for name, values in along_observer.items()} | axes

    def coordinate_name(self, setting: str) -> str:
        taken = setting in (*self.dimensions, *self.variables, "family", "f", "low", "high", "trials", "index", PRIVATE)
        return f"{setting}_setting" if taken else setting

    def grown_to(self, wanted: Self, store: Location) -> Self:
        """This manifest with the other's observers, axes, trials and runs added. They must not contradict it."""
        if differences := list(self._differences(wanted)):
            listed = "".join(f"\n  {difference}" for difference in differences)
            only_observers = all(difference.startswith("observer") for difference in differences)
            mend = "Give the changed observer a new `name`, or" if only_observers else "Restore the spec, or"
            raise StoreError(f"{store} holds a different experiment:{listed}\n{mend} choose another store.")
        known = set(self.observer_labels)
        return replace(
            self,
            observers=self.observers + [observer for observer in wanted.observers if observer["label"] not in known],
            sizes=list(dict.fromkeys(self.sizes + wanted.sizes)),
            d=list(dict.fromkeys(self.d + wanted.d)),
            trials=max(self.trials, wanted.trials),
            runs=self.runs + [run for run in wanted.runs if run not in self.runs],
        )

    def _differences(self, wanted: Self) -> Iterator[str]:
        for key in ("experiment", "seed", "labels"):
            yield from _changes(key, getattr(self, key), getattr(wanted, key))
        if self.points.get("sha256") != wanted.points.get("sha256") and self.points["kind"] == wanted.points["kind"]:
            shapes = [" × ".join(map(str, manifest.points["shape"])) for manifest in (self, wanted)]
            yield f"points: the data have changed (the store's were {shapes[0]}; these are {shapes[1]})"
        else:
            yield from _changes("points", self.points, wanted.points)
        if self.numpy_streams != wanted.numpy_streams:
            yield f"this NumPy draws other random numbers than the store's did ({self.runs[0]['versions']['numpy']})"
        stored = {observer["label"]: observer for observer in self.observers}
        for observer in wanted.observers if self.experiment == wanted.experiment else ():
            old, prefix = stored.get(observer["label"], observer), f"observer {observer['label']!r}"
            if old["kind"] != observer["kind"]:
                yield from _changes(f"{prefix}: kind", old["kind"], observer["kind"])
                continue
            yield from _changes(f"{prefix}: algorithm version", old["version"], observer["version"])
            for name in old["settings"] | observer["settings"]:
                yield from _changes(f"{prefix}: {name}", old["settings"].get(name), observer["settings"].get(name))


def _changes(what: str, stored: Any, wanted: Any) -> Iterator[str]:
    if stored != wanted:
        yield f"{what} is {stored!r} in the store, but {wanted!r} here"


def from_attributes(attributes: dict[str, Any]) -> Manifest:
    return Manifest(**json.loads(attributes["provenance"]))


def find_manifest(store: Location) -> Manifest | None:
    """None if the place is free for a new store. Anything else that is not one of our stores is refused."""
    content = store.get("zarr.json")
    if content is None:
        names = set(store.names()) - {".DS_Store", "lost+found"}
        begun = PRIVATE in names and not any(name.startswith("c.") for name in store.names("status"))
        if names and not begun:
            raise StoreError(
                f"{store} is not a coversweep store, and is not empty. Nothing was changed; choose another path."
            )
        return None
    try:
        attributes = json.loads(content)["attributes"]
        if (version := attributes["coversweep_format"]) == schema.FORMAT:
            return from_attributes(attributes)
    except (ValueError, KeyError, TypeError):
        problem = "has a damaged zarr.json" if PRIVATE in store.names() else "is not a coversweep store"
        raise StoreError(f"{store} {problem}. Nothing was changed; choose another path.") from None
    raise StoreError(
        f"{store} has store format {version}, and this coversweep reads {schema.FORMAT}. Upgrade coversweep."
    )


def read_manifest(store: Location) -> Manifest:
    if (manifest := find_manifest(store)) is None:
        raise StoreError(
            f"There is no store at {store}. Check the path, or make one with `coversweep run SPEC --store {store}`."
        )
    return manifest
