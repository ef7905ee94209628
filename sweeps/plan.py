"""What a sweep still has to compute, and what that will take."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coversweep.storage import schema
from coversweep.storage.inventory import Gap, Inventory
from coversweep.storage.journal import Request
from coversweep.storage.manifest import Manifest
from coversweep.sweeps import environment
from coversweep.sweeps.observers import Entry
from coversweep.sweeps.spec import Sweep
from coversweep.tasks.arrays import Ints
from coversweep.tasks.errors import InputError
from coversweep.tasks.sources import RealData

_FILE_BYTES = 4096


class Lack(NamedTuple):
    """What one observer lacks at one d."""

    entry: Entry
    d: int
    gaps: list[Gap]


@dataclass(frozen=True)
class Plan:
    """Estimates for the outcomes that are still to be computed. CPU time may be off by a factor of three or so."""

    cells: int
    outcomes: int
    remaining: int
    cpu_seconds: float
    memory_bytes: int  # per worker thread
    disk_bytes: int
    hungriest: str

    def __repr__(self) -> str:
        return (
            f"cells      {self.cells:,}\n"
            f"outcomes   {self.outcomes:,}, of which {self.remaining:,} to compute\n"
            f"CPU time   about {duration(self.cpu_seconds)}\n"
            f"memory     about {size_in_bytes(self.memory_bytes)} per worker\n"
            f"disk       about {size_in_bytes(self.disk_bytes)}"
        )

    def check(self, memory: int | None, disk: int | None) -> None:
        if memory is not None and self.memory_bytes > memory:
            raise InputError(
                f"{self.hungriest} needs about {size_in_bytes(self.memory_bytes)} of memory, and a worker has "
                f"{size_in_bytes(memory)}. Lower the size or d (for Fsep, use the `sampled` observer), or use "
                "larger machines."
            )
        if disk is not None and self.disk_bytes > disk:
            raise InputError(
                f"The results need about {size_in_bytes(self.disk_bytes)} of disk, and {size_in_bytes(disk)} is free. "
                "Lower trials, or put the store elsewhere."
            )


def duration(seconds: float) -> str:
    units = {"years": 31_557_600, "days": 86_400, "h": 3600, "min": 60}
    name, unit = next(((name, unit) for name, unit in units.items() if seconds >= 2 * unit), ("s", 1))
    return f"{seconds / unit:,.{int(seconds / unit < 10)}f} {name}"


def size_in_bytes(count: float) -> str:
    from rich.filesize import decimal

    return decimal(int(count))


def requests_of(sweep: Sweep) -> list[Request]:
    return [Request([entry.label for entry in sweep.entries], sweep.cells, sweep.trials)]


def manifest_of(sweep: Sweep, requests: list[Request]) -> Manifest:
    sizes = sorted({size for request in requests for cell in request.cells.values() for size in cell})
    described = environment.describe()
    return Manifest(
        experiment=sweep.experiment,
        seed=sweep.seed,
        labels=sweep.labels,
        points=sweep.source.identity(),
        numpy_streams=described["numpy_streams"],
        observers=[entry.record() for entry in sweep.entries],
        sizes=sizes,
        d=list(sweep.cells),
        trials=max((request.trials for request in requests), default=0),
        sizes_per_chunk=_sizes_per_chunk(sizes, [cell for request in requests for cell in request.cells.values()]),
        runs=[{"spec": sweep.record, **{key: described[key] for key in ("versions", "code", "cpu")}}],
    )


def _sizes_per_chunk(sizes: list[int], curves: list[list[int]]) -> int:
    """As many as leave the chunks of a ragged grid at least a third full."""
    rows = [np.searchsorted(sizes, curve) for curve in curves[:: 1 + len(curves) // 100]]
    for height in (16, 8, 4, 2):
        if 3 * sum(map(len, rows)) >= height * sum(len(np.unique(own // height)) for own in rows):
            return height
    return 1


def find_lacks(sweep: Sweep, requests: list[Request], inventory: Inventory) -> list[Lack]:
    entries = {entry.label: entry for entry in sweep.entries}
    lacks = (
        Lack(entries[label], d, inventory.gaps(label, d, np.array(sizes), request.trials))
        for request in requests
        for label in request.observers
        for d, sizes in request.cells.items()
    )
    return [lack for lack in lacks if lack.gaps]


def trial_seconds(sweep: Sweep, entry: Entry, d: int, sizes: Ints) -> float:
    seconds = [entry.observer.seconds(size, d) for size in sizes.tolist()]
    if sweep.labels == "exhaustive":
        seconds = [each * _labelings_tried(entry, size, d) for each, size in zip(seconds, sizes.tolist(), strict=True)]
    return seconds[-1] if entry.observer.shares_work_along_sizes else sum(seconds)


def _labelings_tried(entry: Entry, size: int, d: int) -> int:
    from coversweep.tasks.theory import count

    return 2 * count(size, d) if entry.observer.proves else 1 << size


def estimate(sweep: Sweep, lacks: list[Lack]) -> Plan:
    remaining, seconds, disk, memory, hungriest = 0, 0.0, 0.0, 0, ""
    for entry, d, gaps in lacks:
        outcomes = sum(len(gap.sizes) * len(gap.trials) for gap in gaps)
        fullest = max(gaps, key=lambda gap: len(gap.sizes)).sizes
        remaining += outcomes
        seconds += trial_seconds(sweep, entry, d, fullest) * outcomes / len(fullest)
        is_verdict = entry.observer.proves and sweep.experiment == "cover" and sweep.labels != "exhaustive"
        files = 4 * (1 + len(fullest) // 16 + outcomes // schema.CHUNK_VALUES)
        disk += outcomes * (0.2 if is_verdict else 3) + files * _FILE_BYTES
        if (needed := entry.observer.memory(int(fullest[-1]), d)) > memory:
            memory = needed
            hungriest = f"{entry.label} at {schema.size_name(sweep.experiment)} = {fullest[-1]:,}, d = {d:,}"
    memory += sweep.source.values.nbytes if isinstance(sweep.source, RealData) else 0
    cells = len(sweep.entries) * sum(map(len, sweep.cells.values()))
    return Plan(cells, cells * sweep.trials, remaining, seconds, memory, int(disk), hungriest)
