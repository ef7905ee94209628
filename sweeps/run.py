"""Running a sweep into a store."""

import contextlib
import os
import signal
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from coversweep.storage import journal
from coversweep.storage.inventory import Inventory
from coversweep.storage.location import StoreName, locate
from coversweep.storage.manifest import find_manifest
from coversweep.storage.writer import Writer, writing
from coversweep.sweeps import plan as planning
from coversweep.sweeps.clusters.description import ClusterName, read_cluster
from coversweep.sweeps.dispatch import Dispatcher
from coversweep.sweeps.environment import machine_memory
from coversweep.sweeps.graphs import Executor
from coversweep.sweeps.local import threads
from coversweep.sweeps.progress import progress as progress_bar
from coversweep.sweeps.spec import Spec, Sweep, parse_spec
from coversweep.sweeps.strands import strands_of
from coversweep.sweeps.timing import Timing
from coversweep.tasks.cores import worker_count
from coversweep.tasks.errors import CoversweepError, InputError, RunError
from coversweep.tasks.notes import note

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Where:
    """Where tasks run: on threads here, on a client or a scheduler's address, or on a cluster that a file describes."""

    workers: int | None = None
    client: Any = None
    cluster: ClusterName | None = None
    keys: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        worker_count(self.workers)
        if sum(choice is not None for choice in (self.workers, self.client, self.cluster)) > 1:
            raise InputError(
                "Give only one of workers, a scheduler or client, and a cluster file: each says where to run."
            )
        if self.cluster is not None:
            read_cluster(self.cluster)

    @property
    def memory(self) -> int | None:
        """A worker's memory, where it is known before any starts."""
        if self.cluster is not None:
            return read_cluster(self.cluster).memory_bytes
        return machine_memory() if self.client is None else None

    def executor(self, sweep: Sweep, memory_needed: int) -> contextlib.AbstractContextManager[Executor]:
        if self.client is None and self.cluster is None:
            fitting = max(1, machine_memory() // max(1, memory_needed))
            return threads(min(worker_count(self.workers), fitting))
        from coversweep.sweeps.clusters.connect import distributed_executor

        return distributed_executor(sweep, memory_needed, self.client, self.cluster, self.keys)


class Session:
    """A locked store and, once there is work, an executor. It can fill one set of requests after another."""

    def __init__(self, sweep: Sweep, writer: Writer, where: Where, shown: bool, stack: contextlib.ExitStack) -> None:
        self.sweep, self.writer, self.timing = sweep, writer, Timing()
        self.failures: dict[str, Counter[str]] = {}
        self.given_up: set[str] = set()
        self.executor: Executor | None = None
        self._where, self._shown, self._stack = where, shown, stack

    def fill(self, requests: list[journal.Request]) -> int:
        """Compute and store what the requests lack. Returns how many outcomes that was."""
        sweep, store = self.sweep, self.writer.store
        inventory = Inventory(store, find_manifest(store))
        lacks = planning.find_lacks(sweep, requests, inventory)
        estimate = planning.estimate(sweep, lacks)
        estimate.check(self._where.memory, store.free_bytes())
        if not lacks:
            return 0
        if self.executor is None:
            self.executor = self._stack.enter_context(self._where.executor(sweep, estimate.memory_bytes))
        self.writer.grow(planning.manifest_of(sweep, requests), requests)
        unproven = {
            entry.label for entry in sweep.entries if entry.observer.may_fail and not inventory.has_fitted(entry.label)
        }
        strands = [strand for lack in lacks for strand in strands_of(sweep, lack)]
        dispatcher = Dispatcher(strands, self.executor, self.writer, self.timing, unproven)
        with progress_bar(self._shown) as report:
            dispatcher.run(report)
        self.writer.flush()
        failures = {label: reasons for label, reasons in dispatcher.failures.items() if reasons}
        self.failures |= failures
        self.given_up |= failures.keys() & dispatcher.unproven.keys()
        return estimate.remaining

    def conclude(self) -> None:
        for label, reasons in self.failures.items():
            if label not in self.given_up:
                note(
                    f"{label}: {reasons.total():,} trials failed, and the next run retries them. Most often: "
                    f"{reasons.most_common(1)[0][0]}"
                )
        if self.given_up:
            raise RunError(
                "\n".join(
                    f"{label} failed every time, and was stopped: {self.failures[label].most_common(1)[0][0]}"
                    for label in sorted(self.given_up)
                )
            )


@contextlib.contextmanager
def session(sweep: Sweep, store: StoreName, where: Where, shown: bool) -> Iterator[Session]:
    """Everything that can be refused is refused before the store is touched."""
    location = locate(store)
    if manifest := find_manifest(location):
        manifest.grown_to(planning.manifest_of(sweep, []), location)
    else:
        requests = planning.requests_of(sweep)
        planning.estimate(sweep, planning.find_lacks(sweep, requests, Inventory(location, None))).check(
            where.memory, location.free_bytes()
        )
    with _terminated_gently(), writing(location) as writer, contextlib.ExitStack() as stack:
        current = Session(sweep, writer, where, shown, stack)
        try:
            yield current
        finally:
            writer.flush()
            if current.executor and current.timing.count:
                with contextlib.suppress(CoversweepError):  # whatever stopped the run matters more
                    journal.add_timing(location, current.timing.record(writer.seconds, current.executor.environments()))
    current.conclude()


@contextlib.contextmanager
def _terminated_gently() -> Iterator[None]:
    """Turn SIGTERM and a closed terminal into an orderly exit, unless the program has its own plans for them."""

    def stop(number: int, _: Any) -> None:
        raise SystemExit(128 + number)

    in_main = threading.current_thread() is threading.main_thread()
    ours = [
        number for number in (signal.SIGTERM, signal.SIGHUP) if in_main and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in ours:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


def run_sweep(sweep: Sweep, store: StoreName, where: Where, shown: bool = True) -> bool:
    """Returns whether every trial succeeded."""
    with session(sweep, store, where, shown) as current:
        if not current.fill(planning.requests_of(sweep)) and shown:
            note(f"{store} already holds every trial of this spec.")
    return not current.failures


def run(
    spec: Spec,
    store: StoreName,
    workers: int | None = None,
    client: Any = None,
    *,
    cluster: str | os.PathLike[str] | None = None,
    keys: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> "xr.Dataset":
    """Compute whatever the store lacks of the spec, and return the lazy cube.

    Tasks run on `workers` threads (by default one per core), on a `distributed` client or scheduler address, or on
    the cluster that the file `cluster` describes. `keys` is the folder of TLS keys for a tls:// address.
    """
    run_sweep(parse_spec(spec), store, Where(workers, client, cluster, keys), progress)
    from coversweep.storage.cube import open_cube

    return open_cube(store)


def plan(spec: Spec, store: StoreName | None = None) -> planning.Plan:
    """Estimate a sweep, less what the store already holds. Nothing runs and nothing is written."""
    sweep, location = parse_spec(spec), locate(store or os.curdir)
    manifest = find_manifest(location) if store else None
    if manifest:
        manifest.grown_to(planning.manifest_of(sweep, []), location)
    return planning.estimate(
        sweep, planning.find_lacks(sweep, planning.requests_of(sweep), Inventory(location, manifest))
    )
