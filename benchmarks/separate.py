"""One call of cs.separate on one core."""

import functools

import coversweep as cs
from benchmarks import peers
from benchmarks.measuring import Bench, best, one_core

_SHAPES = [
    (10, 2),
    (100, 10),
    (10_000, 3),
    (200, 100),
    (3000, 50),
    (100_000, 50),
    (1000, 500),
    (57, 2000),
    (130, 22_283),
]


def run(bench: Bench) -> None:
    cs.separate([[0], [1]], [0, 1])
    with one_core():
        for N, d in _SHAPES:
            for labels in ("random", "planted"):
                if not bench.wants(job := f"{N:,} × {d:,}, {labels} labels"):
                    continue
                X = bench.stream.normal(size=(N, d))
                y = (X @ bench.stream.normal(size=d) if labels == "planted" else bench.stream.normal(size=N)) > 0
                judges = {"nnls": peers.by_nnls, "highspy": peers.by_highspy}
                times = {name: best(functools.partial(judge, X, y)).seconds for name, judge in judges.items()}
                bench.row(
                    job, best(functools.partial(cs.separate, X, y)), times, 2 if min(times.values()) > 1e-3 else None
                )
