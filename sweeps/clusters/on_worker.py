"""What runs on a worker. A task is refused unless this run's driver has vetted and prepared the very process."""

import contextlib
import pickle
import sys

from coversweep.sweeps.graphs import Timed, run_node
from coversweep.tasks.arrays import Floats
from coversweep.tasks.cores import single_threaded_blas
from coversweep.tasks.sources import RealData
from coversweep.tasks.steps import Once

_runs: set[str] = set()
_while_running = contextlib.ExitStack()


class Unprepared(Exception):
    """The worker has restarted at the same address."""


def prepare(run: str, data: Floats | None) -> None:
    if not _runs:
        _while_running.enter_context(single_threaded_blas())
    if data is not None:
        RealData.receive(data)
    _runs.add(run)


def release(run: str) -> None:
    _runs.discard(run)
    if not _runs:
        _while_running.close()
        RealData.received.clear()
        Once.received.clear()
        if children := sys.modules.get("coversweep.tasks.foreign.children"):
            children.dismiss(everyone=True)


def run_pickled(run: str, call: bytes, *inputs: Timed) -> Timed:
    """The call travels as bytes, so that the scheduler never unpacks a user's estimator."""
    if run not in _runs:
        raise Unprepared
    return run_node(pickle.loads(call), *inputs)
