"""Clocks, peak memory and table rows. Linux only."""

import contextlib
import ctypes
import os
import pickle
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import coversweep as cs

HEADER = "| Job | Ours | Peak MB | Fastest peer | Its time | Ratio | Goal | Notes |\n|---|--:|--:|---|--:|--:|--:|---|"
COMMAND = str(Path(sys.executable).with_name("coversweep"))
# A small parent, because a child's peak memory starts from that of the process that forked it.
_WATCH = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
seconds = time.perf_counter() - began
print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss / 1000, usage.ru_utime + usage.ru_stime)
"""
_SLICED = """
import pickle, sys
spec, workers, sys.path = pickle.load(sys.stdin.buffer)
from benchmarks.measuring import sweep
sweep(spec | {"trials": 1}, workers=workers)
print(flush=True)
print(sweep(spec, workers=workers).megabytes, flush=True)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float = np.nan

    def per(self, count: float) -> "Cost":
        return self._replace(seconds=self.seconds / count)


def once(job: Callable[[], Any]) -> Cost:
    """The memory is how far this process's peak rises while the job runs."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, began = _peak_megabytes(), time.perf_counter()
    job()
    return Cost(time.perf_counter() - began, _peak_megabytes() - before)


def _peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def best(job: Callable[[], Any], budget: float = 0.5) -> Cost:
    """The fastest of as many runs as fit in the budget."""
    first, deadline = once(job), time.perf_counter() + budget
    seconds = first.seconds
    while time.perf_counter() + seconds / 2 < deadline:
        began = time.perf_counter()
        job()
        seconds = min(seconds, time.perf_counter() - began)
    return first._replace(seconds=seconds)


def mean_seconds(job: Callable[[], Any], budget: float = 0.5) -> float:
    """For a job that draws a new sample each time."""
    began, count = time.perf_counter(), 0
    while not count or time.perf_counter() - began < budget:
        job()
        count += 1
    return (time.perf_counter() - began) / count


def process(*arguments: Any, repeats: int = 1, code: int = 0) -> Cost:
    costs = []
    for _ in range(repeats):
        watched = subprocess.run(
            [sys.executable, "-S", "-c", _WATCH, *map(str, arguments)], capture_output=True, text=True
        )
        exit_code, *numbers = map(float, watched.stdout.split())
        if exit_code != code:
            raise RuntimeError(watched.stderr)
        costs.append(Cost(*numbers))
    return min(costs)


def spec_file(spec: dict[str, Any], name: str = "spec.toml") -> str:
    import tomli_w

    Path(name).write_text(tomli_w.dumps(spec))
    return name


def sweep(spec: dict[str, Any], **where: Any) -> Cost:
    with tempfile.TemporaryDirectory(dir=os.curdir) as store:
        return once(lambda: cs.run(spec, store, progress=False, **where))


def per_trial(spec: dict[str, Any], budget: float) -> Cost:
    """Through cs.run on one worker, with enough trials to fill the budget. The first run loads the kernels."""
    trials, cost = 1, sweep(spec | {"trials": 1}, workers=1)
    while True:
        trials = max(8 if cost.seconds < 8 * budget else 1, int(trials * min(100, 1.3 * budget / cost.seconds)))
        if (cost := sweep(spec | {"trials": trials}, workers=1)).seconds > 0.7 * budget:
            return cost.per(trials)


def in_turns(
    ours: Callable[[], Cost], peers: Callable[[], dict[str, float]], rounds: int = 3
) -> tuple[Cost, dict[str, float]]:
    """The best of each side, taking turns, since a shared machine's speed drifts."""
    costs, times = zip(*((ours(), peers()) for _ in range(rounds)), strict=True)
    return min(costs), {name: min(each[name] for each in times) for name in times[0]}


def sweep_in_slices(spec: dict[str, Any], workers: int, peer: Callable[[], float]) -> tuple[Cost, float]:
    """A sweep's cost per trial, and the mean of what `peer` measures while the sweep is frozen, twice a second.

    A shared machine's speed drifts by more than two close rivals differ, unless their turns are this short.
    """
    ours = psutil.Popen([sys.executable, "-c", _SLICED], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    ours.stdin.write(pickle.dumps((spec, workers, sys.path)))
    ours.stdout.readline()
    seconds, theirs, began = 0.0, [], time.perf_counter()
    children: list[psutil.Process] = []
    while not select.select([ours.stdout], [], [], 0.5)[0]:
        ours.suspend()
        children = children if len(children) == workers else ours.children()  # looking takes milliseconds
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.suspend()
        seconds += time.perf_counter() - began
        theirs.append(peer())
        began = time.perf_counter()
        for each in (*children, ours):
            with contextlib.suppress(psutil.NoSuchProcess):
                each.resume()
    seconds += time.perf_counter() - began
    return Cost(seconds / spec["trials"], float(ours.communicate()[0])), statistics.harmonic_mean(theirs)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    def confine(cores: set[int]) -> None:
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)

    allowed = os.sched_getaffinity(0)
    confine({min(allowed)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        confine(allowed)


def duration(seconds: float) -> str:
    scale, unit = next(each for each in ((3600, "h"), (1, "s"), (1e-3, "ms"), (0, "µs")) if seconds >= each[0])
    return f"{figure(seconds / (scale or 1e-6))} {unit}"


def figure(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.0f}" if number >= 100 else f"{number:.3g}"


class Bench:
    def __init__(self, seed: int, match: str) -> None:
        self.seed, self.stream, self.lines, self._match = seed, np.random.default_rng(seed), list[str](), match

    def wants(self, job: str) -> bool:
        return re.search(self._match, job) is not None

    def row(
        self, job: str, ours: Cost, peers: dict[str, float], goal: float | None = 2, note: str = "", met: bool = True
    ) -> None:
        """`goal` is the least ratio, and `met` whether any other condition in the note holds."""
        cells, ranked = ["", "", ""], sorted(peers.items(), key=lambda peer: peer[1])
        if ranked:
            name, seconds = ranked[0]
            cells, met = (
                [name, duration(seconds), f"{figure(seconds / ours.seconds)}×"],
                met and seconds >= (goal or 0) * ours.seconds,
            )
        notes = [note] * bool(note) + [f"{name} {figure(seconds / ours.seconds)}×" for name, seconds in ranked[1:]]
        wanted = (f"{figure(goal)}×" if goal and ranked else "") + ("" if met else " **short**")
        cells = [job, duration(ours.seconds), f"{max(ours.megabytes, 0):,.0f}", *cells, wanted, "; ".join(notes)]
        self.lines.append(f"| {' | '.join(cells)} |")
        print(self.lines[-1], flush=True)
