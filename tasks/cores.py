"""How many cores there are, and keeping libraries from taking them all."""

import functools
import os
from contextlib import AbstractContextManager
from typing import Any, cast

from threadpoolctl import ThreadpoolController

from coversweep.tasks.errors import InputError

MOST_WORKERS = 4096


def worker_count(asked: int | None) -> int:
    if asked is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not hasattr(asked, "__index__") or not 1 <= asked <= MOST_WORKERS:
        raise InputError(f"workers must be a whole number from 1 to {MOST_WORKERS}, not {asked!r}.")
    return int(asked)


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Our tasks already fill the cores."""
    return cast(AbstractContextManager[Any], _controller().limit(limits=1))


@functools.cache
def _controller() -> Any:
    return ThreadpoolController()
