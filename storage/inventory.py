"""What a store holds and what it lacks, read from `status` a chunk at a time; and mending it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coversweep.storage import journal, schema
from coversweep.storage.chunks import Chunks, DamagedChunk, Place, commit
from coversweep.storage.location import Location
from coversweep.storage.manifest import Manifest, read_manifest
from coversweep.tasks.arrays import Array, Bools, Ints


class Gap(NamedTuple):
    """Consecutive trials that lack the same sizes."""

    sizes: Ints
    trials: range


class Inventory:
    def __init__(self, store: Location, manifest: Manifest | None) -> None:
        self.store, self.manifest = store, manifest
        self._places = set(Chunks.of(store, manifest).places()) if manifest else set()
        self._begun = {(place.observer, place.d) for place in self._places}
        axes = (manifest.observer_labels, manifest.sizes, manifest.d) if manifest else ((), (), ())
        self._observers, self._sizes, self._d = ({value: index for index, value in enumerate(axis)} for axis in axes)

    def gaps(self, observer: str, d: int, sizes: Ints, trials: int) -> list[Gap]:
        """The trials that have not run or have failed."""
        if self.manifest is None or (self._observers.get(observer), self._d.get(d)) not in self._begun:
            return [Gap(sizes, range(trials))]
        gaps: list[Gap] = []
        for first, status in self._statuses(self.manifest, observer, d, sizes, trials):
            lacking = status.view(np.uint8) >= schema.FIRST_FAILURE  # −1 wraps round
            for start, stop in _runs(lacking) if lacking.any() else ():
                gap = Gap(sizes[lacking[:, start]], range(first + start, first + stop))
                if gaps and gaps[-1].trials.stop == gap.trials.start and np.array_equal(gaps[-1].sizes, gap.sizes):
                    gap = Gap(gap.sizes, range(gaps.pop().trials.start, gap.trials.stop))
                if len(gap.sizes):
                    gaps.append(gap)
        return gaps

    def has_fitted(self, observer: str) -> bool:
        """Whether an observer has ever given a result. A sample of one class needs no fit, so it does not count."""
        if self.manifest is None:
            return False
        chunks = Chunks.of(self.store, self.manifest)
        name = "auc" if "auc" in self.manifest.variables else self.manifest.variables[0]
        own = (chunks.read(name, place) for place in self._places if place.observer == self._observers.get(observer))
        return any(values is not None and (values >= 0).any() for values in own)

    def _statuses(
        self, manifest: Manifest, observer: str, d: int, sizes: Ints, trials: int
    ) -> Iterator[tuple[int, Array]]:
        chunks = Chunks.of(self.store, manifest)
        height, width = chunks.shape
        rows = np.array([self._sizes.get(size, -1) for size in sizes.tolist()])
        for first in range(0, trials, width):
            status = np.full((len(sizes), min(width, trials - first)), -1, np.int8)
            for size_chunk in np.unique(rows // height).tolist():
                place = Place(self._observers[observer], size_chunk, self._d[d], first // width)
                if place in self._places and (stored := chunks.read("status", place)) is not None:
                    own = rows // height == size_chunk
                    status[own] = stored[rows[own] % height, : status.shape[1]]
            yield first, status


def _runs(lacking: Bools) -> Iterator[tuple[int, int]]:
    changes = np.flatnonzero((lacking[:, 1:] != lacking[:, :-1]).any(axis=0)) + 1
    return itertools.pairwise([0, *changes.tolist(), lacking.shape[1]])


def census(store: Location, manifest: Manifest) -> dict[str, Counter[str]]:
    """Per observer, how many trials ended in each way, and how many are `done`, `failed` and `missing`."""
    chunks, labels = Chunks.of(store, manifest), manifest.observer_labels
    counts: dict[str, Counter[str]] = {label: Counter() for label in labels}
    for place in chunks.places():
        if place.observer < len(labels) and (status := chunks.read("status", place)) is not None:
            for code in range(status.max() + 1):
                found = int(np.count_nonzero(status == code))
                counts[labels[place.observer]].update({schema.STATUS_MEANINGS[code]: found})
                counts[labels[place.observer]]["done" if code < schema.FIRST_FAILURE else "failed"] += found
    asked: dict[str, dict[tuple[int, int], int]] = defaultdict(dict)
    for request in sorted(journal.requests(store), key=lambda request: request.trials):
        cells = {(size, d): request.trials for d, sizes in request.cells.items() for size in sizes}
        for label in request.observers:
            asked[label] |= cells
    for label, count in counts.items():
        count["missing"] = max(0, sum(asked[label].values()) - count["done"] - count["failed"])
    return counts


def repair(store: Location) -> list[str]:
    """Clear what is damaged, so that the next run computes it again. Returns the keys of the chunks that were."""
    read_manifest(store)
    with store.locked():
        manifest = read_manifest(store)
        chunks, damaged = Chunks.of(store, manifest), []
        for place in sorted({place for name in manifest.variables for place in chunks.places(name)}):
            if faults := _faults(chunks, manifest, place):
                damaged += faults
                for name in reversed(manifest.variables):  # `status` first, so that a kill here is harmless
                    store.delete(place.key(name))
        commit(store, manifest, None)  # the coordinates and array metadata follow from the manifest
    return damaged


def _faults(chunks: Chunks, manifest: Manifest, place: Place) -> list[str]:
    found, faults = {}, []
    for name in manifest.variables:
        try:
            found[name] = chunks.read(name, place)
        except DamagedChunk:
            faults.append(place.key(name))
    if faults or (status := found["status"]) is None:
        return faults
    # A power cut can keep a newer status and lose the values that were written before it.
    done = status.view(np.uint8) < schema.FIRST_FAILURE
    trained = manifest.experiment == "cover" and manifest.observers[place.observer]["kind"] != "exact"
    required = {name: found[name] for name in manifest.variables[: 1 + trained]}
    return [
        place.key(name)
        for name, values in required.items()
        if done.any() and (values is None or not (values[done] >= 0).all())
    ]
