"""Running graphs on Dask's threaded scheduler: no port, no process, no `__main__` guard."""

import contextlib
import queue
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from coversweep.sweeps.graphs import Executor, Timed, graph_of
from coversweep.tasks.cores import single_threaded_blas
from coversweep.tasks.steps import Call


class Threads(Executor):
    def __init__(self, workers: int) -> None:
        self._workers, self._threads = workers, set[int]()
        self._pool = ThreadPoolExecutor(workers, "worker", lambda: self._threads.add(threading.get_ident()))
        self._waiters = ThreadPoolExecutor(2 * workers, "graph")  # each sits in the scheduler for one graph
        self._finished: queue.SimpleQueue[tuple[Any, Future[Timed]]] = queue.SimpleQueue()

    @property
    def slots(self) -> int:
        return self._workers

    @property
    def task_seconds(self) -> float:
        return max(0.25, self._workers / 100)

    def submit(self, ticket: Any, call: Call) -> None:
        from dask.threaded import get

        future = self._waiters.submit(get, *graph_of(call), pool=self._pool)
        future.add_done_callback(lambda done: self._finished.put((ticket, done)))

    def collect(self, timeout: float) -> list[tuple[Any, Timed]]:
        return [(ticket, future.result()) for ticket, future in drain(self._finished, timeout)]

    def close(self) -> None:
        self._waiters.shutdown(wait=False, cancel_futures=True)
        self._pool.shutdown(wait=False, cancel_futures=True)
        if children := sys.modules.get("coversweep.tasks.foreign.children"):
            children.dismiss(self._threads)


def drain(items: "queue.SimpleQueue[Any]", timeout: float) -> list[Any]:
    drained = []
    with contextlib.suppress(queue.Empty):
        drained.append(items.get(timeout=timeout))
        while True:
            drained.append(items.get_nowait())
    return drained


@contextlib.contextmanager
def threads(workers: int) -> Iterator[Executor]:
    with single_threaded_blas(), contextlib.closing(Threads(workers)) as executor:
        yield executor
