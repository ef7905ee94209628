"""The one writer of a store. It buffers outcomes, and a thread flushes them: values first, `status` last."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coversweep.storage import journal, schema
from coversweep.storage.chunks import Chunks, Place, commit
from coversweep.storage.location import Location
from coversweep.storage.manifest import Manifest, find_manifest
from coversweep.tasks.arrays import Array, Ints
from coversweep.tasks.samples import Outcomes

FLUSH_SECONDS = 2.0
_MOST_BUFFERED = 2**23  # outcomes


class Block(NamedTuple):
    """Outcomes over (size, trial), and where they belong."""

    observer: str
    d: int
    sizes: Ints
    first_trial: int
    outcomes: Outcomes


class Writer:
    """Use it through `writing`."""

    def __init__(self, store: Location, manifest: Manifest | None) -> None:
        self.store, self._manifest = store, manifest
        self.seconds = 0.0  # CPU time spent flushing
        self._blocks: list[Block] = []
        self._buffered = 0
        self._retried: set[str] = set()
        self._failure: BaseException | None = None
        self._buffer_lock, self._store_lock = threading.Lock(), threading.Lock()

    @property
    def manifest(self) -> Manifest:
        assert self._manifest is not None
        return self._manifest

    def grow(self, wanted: Manifest, requests: list[journal.Request]) -> None:
        with self._store_lock:
            grown = self._manifest.grown_to(wanted, self.store) if self._manifest else wanted
            if grown != self._manifest:
                commit(self.store, grown, self._manifest)
                self._manifest = grown
            journal.add_requests(self.store, requests)

    def add(self, block: Block) -> None:
        with self._buffer_lock:
            self._blocks.append(block)
            self._buffered += block.outcomes.values["status"].size
        if self._failure or self._buffered > _MOST_BUFFERED:
            self.flush()

    def flush(self) -> None:
        with self._store_lock:
            if self._failure:
                raise self._failure
            began = time.thread_time()
            with self._buffer_lock:
                blocks, self._buffered = self._blocks[:], 0
            if blocks:
                self._write(blocks)
            with self._buffer_lock:  # only now, so that a flush cut short by Ctrl-C is done again
                del self._blocks[: len(blocks)]
            self.seconds += time.thread_time() - began

    def flush_until(self, finished: threading.Event) -> None:
        try:
            while not finished.wait(FLUSH_SECONDS):
                self.flush()
        except Exception as error:
            self._failure = error

    def _write(self, blocks: list[Block]) -> None:
        chunks, manifest = Chunks.of(self.store, self.manifest), self.manifest
        indices = [
            {value: index for index, value in enumerate(axis)}
            for axis in (manifest.observer_labels, manifest.sizes, manifest.d)
        ]
        pieces: dict[Place, list[tuple[tuple[Ints, slice], dict[str, Array]]]] = defaultdict(list)
        for block in blocks:
            rows = np.array([indices[1][size] for size in block.sizes.tolist()])
            for (size_chunk, trial_chunk), target, source in _cut(rows, block, chunks.shape):
                place = Place(indices[0][block.observer], size_chunk, indices[2][block.d], trial_chunk)
                pieces[place].append((target, {name: values[source] for name, values in block.outcomes.values.items()}))
        self._record_failures(blocks)
        for place, parts in pieces.items():
            for name in manifest.variables:
                if name in parts[0][1]:
                    values = chunks.editable(name, place)
                    for target, outcomes in parts:
                        values[target] = outcomes[name]
                    chunks.write(name, place, values)

    def _record_failures(self, blocks: list[Block]) -> None:
        failures = [
            (block.observer, reason, [int(block.sizes[row]), block.d, block.first_trial + column])
            for block in blocks
            if block.outcomes.reasons
            for (row, column), reason in zip(
                np.argwhere(block.outcomes.values["status"] >= schema.FIRST_FAILURE).tolist(),
                block.outcomes.reasons,
                strict=True,
            )
        ]
        if failures:
            observers = {observer for observer, _, _ in failures}
            journal.add_failures(self.store, failures, observers - self._retried)
            self._retried |= observers


def _cut(
    rows: Ints, block: Block, shape: tuple[int, int]
) -> Iterator[tuple[tuple[int, int], tuple[Ints, slice], tuple[Ints, slice]]]:
    """For each chunk that a block touches: its indices, and the part as indexed in the chunk and in the block."""
    (height, width), first = shape, block.first_trial
    last = first + block.outcomes.values["status"].shape[1]
    for size_chunk in np.unique(rows // height).tolist():
        own = np.flatnonzero(rows // height == size_chunk)
        for base in range(first - first % width, last, width):
            start, stop = max(base, first), min(base + width, last)
            yield (
                (size_chunk, base // width),
                (rows[own] % height, slice(start - base, stop - base)),
                (own, slice(start - first, stop - first)),
            )


@contextlib.contextmanager
def writing(store: Location) -> Iterator[Writer]:
    """Lock the store. However the block ends, what was added is flushed."""
    find_manifest(store)  # a folder that is not ours gets no lock file
    with store.locked():
        writer, finished = Writer(store, find_manifest(store)), threading.Event()
        flusher = threading.Thread(target=writer.flush_until, args=(finished,), daemon=True)
        flusher.start()
        try:
            yield writer
        finally:
            finished.set()
            flusher.join()
            writer.flush()
