"""Where a run's time went: by task, by worker and by observer."""

import datetime
import time
from collections import Counter, defaultdict
from typing import Any

from coversweep.sweeps.graphs import Timed

_TASKS_KEPT = 2000


class Timing:
    def __init__(self) -> None:
        self._started = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        self._began, self._driver_began = time.perf_counter(), time.thread_time()
        self._tasks: list[list[Any]] = []  # every `_stride`-th task, so that a long run's record stays small
        self._stride = 1
        self._counts: Counter[str] = Counter()
        self._by_worker: dict[str, float] = defaultdict(float)
        self._by_observer: dict[str, float] = defaultdict(float)
        self.count = 0

    def add(self, observer: str, timed: Timed) -> None:
        if self.count % self._stride == 0:
            self._tasks.append(
                [observer, timed.worker, round(time.perf_counter() - self._began, 4), round(timed.seconds, 5)]
            )
            if len(self._tasks) >= _TASKS_KEPT:
                self._tasks, self._stride = self._tasks[::2], 2 * self._stride
        self.count += 1
        self._counts[timed.worker] += 1
        self._by_worker[timed.worker] += timed.seconds
        self._by_observer[observer] += timed.seconds

    def record(self, storing_seconds: float, environments: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "started": self._started,
            "wall_seconds": time.perf_counter() - self._began,
            "task_seconds": sum(self._by_worker.values()),
            "driver_seconds": time.thread_time() - self._driver_began,
            "storing_seconds": storing_seconds,
            "workers": {
                name: {"tasks": self._counts[name], "seconds": seconds} for name, seconds in self._by_worker.items()
            },
            "observers": dict(self._by_observer),
            "worker_environments": environments,
            "task_stride": self._stride,
            "tasks": self._tasks,
        }
