"""More workers, and what the driver costs."""

import contextlib
import time

from distributed import Client, LocalCluster

from benchmarks.measuring import COMMAND, Bench, Cost, in_turns, once, process, spec_file, sweep
from coversweep.reporting.status import Status
from coversweep.sweeps.clusters.pool import TASKS_PER_SECOND, Pool
from coversweep.sweeps.spec import parse_spec
from coversweep.tasks.steps import Call

_LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}


def run(bench: Bench) -> None:
    spec = {"seed": bench.seed, "trials": 3000, "d": [5, 25], "ratio": {"start": 0.5, "stop": 1.5, "num": 21}}
    spec["observers"] = ["exact", "perceptron", "mlp", "svm"]
    if bench.wants(job := "two workers, in process"):
        sweep(spec | {"trials": 1})
        two, one = in_turns(lambda: sweep(spec, workers=2), lambda: {"one worker": sweep(spec, workers=1).seconds})
        bench.row(job, two, one, 1.8, "the best of three turns each")
    if bench.wants(job := "two workers, on `distributed`"):
        costs = []
        for count in (1, 2):
            with LocalCluster(n_workers=count, threads_per_worker=1, **_LOOPBACK) as cluster, Client(cluster) as client:
                sweep(spec | {"trials": 600}, client=client)
                costs.append(sweep(spec, client=client))
        bench.row(job, costs[1], {"one worker": costs[0].seconds}, 1.8)
    if bench.wants(job := "orchestration and storing in a one-minute sweep"):
        trials = int(60 * spec["trials"] / sweep(spec).seconds)
        whole = process(COMMAND, "run", spec_file(spec | {"trials": trials}), "--store", "minute")
        timing = Status.of("minute").timings[-1]
        share = (timing["driver_seconds"] + timing["storing_seconds"]) / whole.cpu_seconds
        bench.row(job, whole, {}, None, f"{share:.1%} of the CPU time; the goal is under 5%", share < 0.05)
    if bench.wants("stand-in"):
        _task_rate(bench)


def _task_rate(bench: Bench) -> None:
    """The driver, the scheduler and all the workers share this machine's cores, so a real cluster has more room."""
    with LocalCluster(n_workers=4, threads_per_worker=250, **_LOOPBACK) as cluster, Client(cluster) as client:
        pool = Pool(client, parse_spec({"trials": 1, "N": 1, "d": 1}), 1, lambda seconds: None)
        with contextlib.closing(pool):
            while pool.slots < 1000:
                pool.collect(0.1)
            cost = once(lambda: _sleep_through(pool, 3000, 0.01, 64))
            rate = 3000 / cost.seconds
            note = f"{rate:,.0f} a second; tasks are sized to need {TASKS_PER_SECOND}"
            bench.row("stand-in tasks that sleep 10 ms", cost.per(3000), {}, None, note, rate > TASKS_PER_SECOND / 0.9)
            seconds = pool.task_seconds
            ends = _sleep_through(pool, 5000, seconds, 2 * pool.slots)
            busy = 3000 * seconds / (pool.slots * (ends[4500] - ends[1500]))
            note = f"{min(busy, 1):.0%} busy once started, on 4 workers of 250 threads; the goal is 90%"
            bench.row(
                f"stand-in tasks of {seconds:g} s on 1,000 slots",
                Cost(ends[-1], cost.megabytes),
                {},
                None,
                note,
                busy > 0.9,
            )


def _sleep_through(pool: Pool, tasks: int, seconds: float, in_flight: int) -> list[float]:
    """The time at which each result came."""
    began, sent, ends = time.perf_counter(), 0, list[float]()
    while len(ends) < tasks:
        while sent < min(tasks, len(ends) + in_flight):
            pool.submit(sent, Call(time.sleep, seconds))
            sent += 1
        ends += [time.perf_counter() - began for _ in pool.collect(0.25)]
    return ends
