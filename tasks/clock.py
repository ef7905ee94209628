"""A clock per thread that stops for set-up, such as compiling, so that one task's time foretells the next one's."""

import threading
import time


class _Clock(threading.local):
    _stops = 0  # that are in force; they nest
    _lost = _stopped_at = 0.0

    def seconds(self) -> float:
        return time.perf_counter() - self._lost

    def stop(self) -> None:
        self._stopped_at = self._stopped_at if self._stops else time.perf_counter()
        self._stops += 1

    def go_on(self) -> None:
        self._stops -= 1
        self._lost += 0.0 if self._stops else time.perf_counter() - self._stopped_at


work_clock = _Clock()
