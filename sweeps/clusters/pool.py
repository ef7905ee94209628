"""Running graphs on a `distributed` cluster whose workers come and go.

Each graph is pinned to one vetted worker. Tasks are pure, so one that is lost or overdue is simply run again.
"""

import asyncio
import pickle
import queue
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from distributed import KilledWorker

from coversweep.sweeps.clusters.on_worker import Unprepared, run_pickled
from coversweep.sweeps.clusters.roster import Joined, Left, Refused, Roster, SchedulerLost
from coversweep.sweeps.graphs import Executor, Timed, graph_of
from coversweep.sweeps.local import drain
from coversweep.sweeps.spec import Sweep
from coversweep.tasks.errors import InputError, RunError
from coversweep.tasks.notes import note
from coversweep.tasks.steps import Call

TASKS_PER_SECOND = 100  # what the driver is asked to sustain; benchmarks/ measures what it can
_SUSPECT_DEATHS, _GUILTY_DEATHS = 2, 6
_OVERDUE_SECONDS = 15


@dataclass(eq=False)
class _Job:
    ticket: Any
    call: Call
    started: float = 0.0
    deaths: int = 0  # of workers that held it
    attempts: dict[str, Any] = field(default_factory=dict)  # a future, by worker


@dataclass(eq=False)
class _Worker:
    threads: int
    jobs: set[_Job] = field(default_factory=set)


class _Ended(NamedTuple):
    job: _Job
    address: str
    outcome: Timed | BaseException


class Pool(Executor):
    def __init__(self, client: Any, sweep: Sweep, memory_needed: int, scale: Callable[[float], None]) -> None:
        self._client, self._scale = client, scale
        self._events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._roster = Roster(client, sweep, memory_needed, self._events.put)
        self._watching = self._in_loop(self._roster.watch())
        self._workers: dict[str, _Worker] = {}
        self._hungry: dict[str, None] = {}  # workers with room, in turn
        self._waiting: deque[_Job] = deque()
        self._suspects: deque[_Job] = deque()
        self._refusals: dict[str, str] = {}
        self._environments: list[dict[str, Any]] = []
        self._slots, self._next_review, self._next_note = 0, 0.0, time.monotonic() + 10

    @property
    def slots(self) -> int:
        return self._slots

    @property
    def task_seconds(self) -> float:
        return max(1.0, self._slots / TASKS_PER_SECOND)

    def expect(self, cpu_seconds: float) -> None:
        self._scale(cpu_seconds)

    def environments(self) -> list[dict[str, Any]]:
        return self._environments

    def submit(self, ticket: Any, call: Call) -> None:
        self._waiting.append(_Job(ticket, call))
        self._assign()

    def collect(self, timeout: float) -> list[tuple[Any, Timed]]:
        results, events = [], drain(self._events, timeout)
        for event in events:
            if isinstance(event, _Ended):
                results += self._ended(*event)
            else:
                self._hear(event)
        if not results and any(isinstance(event, SchedulerLost) for event in events):
            raise RunError("The scheduler is gone. What was finished is stored; start the cluster and run again.")
        if time.monotonic() > self._next_review:
            self._review()
        self._assign()
        return results

    def close(self) -> None:
        self._watching.cancel()
        for worker in self._workers.values():
            for job in worker.jobs:
                self._forget(job)
        if self._client.status == "running" and self._workers:
            self._in_loop(self._roster.release(list(self._workers))).result()

    def _in_loop(self, coroutine: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)

    def _hear(self, event: Joined | Refused | Left | SchedulerLost) -> None:
        if isinstance(event, Joined):
            self._workers[event.address], self._hungry[event.address] = _Worker(event.threads), None
            self._slots += event.threads
            seen = {key: event.environment[key] for key in ("versions", "cpu")}
            self._environments += [seen] * (seen not in self._environments)
        elif isinstance(event, Refused):
            self._refusals[event.address] = event.reason
            note(f"The worker {event.address} was refused: {event.reason}.")
        elif isinstance(event, SchedulerLost):
            self._events.put(event)  # heard again once the results that came with it are stored
        elif worker := self._workers.pop(event.address, None):
            self._hungry.pop(event.address, None)
            self._slots -= worker.threads
            for job in worker.jobs:
                self._retry(job, event.address, died=True)
        else:
            self._refusals.pop(event.address, None)

    def _ended(self, job: _Job, address: str, outcome: Timed | BaseException) -> list[tuple[Any, Timed]]:
        if address not in job.attempts:  # another attempt won, or this one was given up
            return []
        for holder in list(job.attempts) if isinstance(outcome, Timed) else [address]:
            self._workers[holder].jobs.discard(job)
            self._hungry[holder] = None
        if isinstance(outcome, Timed):
            self._forget(job)
            return [(job.ticket, outcome._replace(worker=address))]
        if isinstance(outcome, Unprepared):
            self._roster.to_vet_again.add(address)
            self._hungry.pop(address)
        elif not isinstance(outcome, KilledWorker | MemoryError | CancelledError | asyncio.CancelledError | OSError):
            raise outcome
        self._retry(job, address, died=not isinstance(outcome, Unprepared))
        return []

    def _forget(self, job: _Job) -> None:
        while job.attempts:
            job.attempts.popitem()[1].cancel()

    def _retry(self, job: _Job, address: str, died: bool) -> None:
        job.attempts.pop(address).cancel()
        job.deaths += died and self._client.status == "running"
        if job.deaths >= _GUILTY_DEATHS:
            raise RunError(
                f"One task brought down {job.deaths} workers, the last ones while running alone. "
                "It probably needs more "
                "memory or wall time than they have. What was finished is stored; run again with larger workers."
            )
        if not job.attempts:
            # A worker's death casts blame on all its tasks, so a suspect is tried alone before that is believed.
            (self._suspects if job.deaths >= _SUSPECT_DEATHS else self._waiting).appendleft(job)

    def _assign(self) -> None:
        while self._hungry and (self._waiting or self._suspects):
            address = next(iter(self._hungry))
            worker = self._workers[address]
            del self._hungry[address]
            if self._suspects and not worker.jobs:
                self._start(self._suspects.popleft(), address)
            elif not self._suspects and len(worker.jobs) < 2 * worker.threads:
                self._start(self._waiting.popleft(), address)
                self._hungry[address] = None

    def _review(self) -> None:
        """Once a second: give idle workers the tasks that are overdue, as behind a network partition."""
        now = time.monotonic()
        self._next_review = now + 1
        if self._refusals and not self._environments and not self._roster.is_vetting and self._events.empty():
            address, reason = next(iter(self._refusals.items()))
            raise InputError(
                f"Every worker was refused, such as {address}: {reason}. Give the workers the driver's environment."
            )
        if not self._workers and now > self._next_note:
            note("Waiting for workers to join.")
            self._next_note = now + 600
        idle = [address for address, worker in self._workers.items() if not worker.jobs]
        limit = now - max(_OVERDUE_SECONDS, 10 * self.task_seconds)
        overdue = {
            job
            for worker in self._workers.values()
            for job in worker.jobs
            if job.started < limit and len(job.attempts) < 3
        }
        for address, job in zip(idle, overdue, strict=False):
            self._start(job, address)

    def _start(self, job: _Job, address: str) -> None:
        graph, key = graph_of(job.call, lambda call: partial(run_pickled, self._roster.run, pickle.dumps(call)))
        job.attempts[address], job.started = self._in_loop(self._attempt(job, address, graph, key)), time.monotonic()
        self._workers[address].jobs.add(job)

    async def _attempt(self, job: _Job, address: str, graph: dict[str, Any], key: str) -> None:
        try:
            outcome = await self._client.get(graph, key, sync=False, workers=[address], allow_other_workers=False)
        except Exception as error:
            outcome = error if self._client.status == "running" else CancelledError()
        self._events.put(_Ended(job, address, outcome))
