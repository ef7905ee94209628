"""One call of cs.separate on one core."""

import functools

import numpy as np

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
        if bench.wants(job := "200 × 90, shares that sum to 1, random labels"):
            X, y = bench.stream.dirichlet(np.ones(90), 200), bench.stream.random(200) < 0.5
            # New rows each time, since the last reshaping is kept.
            ours = best(lambda: cs.separate(X[order := bench.stream.permutation(200)], y[order]))
            bench.row(job, ours, {"nnls": best(functools.partial(peers.by_nnls, X, y)).seconds})
