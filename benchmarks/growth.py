"""Ten times the size, on one core. The peer is the small job's time, multiplied as the job itself grows."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import coversweep as cs
from benchmarks.measuring import Bench, best, one_core, sweep


def run(bench: Bench) -> None:
    stream, hull = bench.stream, {"experiment": "one-against-all", "trials": 1}

    def running(spec: dict[str, Any]) -> Callable[[], Any]:
        return lambda: sweep(spec | {"seed": bench.seed}, workers=1)

    def reading(rows: int) -> Callable[[], Any]:
        pd.DataFrame(stream.random((rows, 8)).round(4)).add_prefix("c").to_csv("t.csv", index=False)
        return lambda: cs.read_table("t.csv")

    def querying(cells: int) -> Callable[[], Any]:
        cs.run({"trials": 20, "N": range(1, cells // 20 + 1), "d": range(1, 21)}, f"cells{cells}", progress=False)
        return lambda: cs.f_surface(cs.open_cube(f"cells{cells}")).compute()

    # By job: the small size, a maker of the job, and how much more work ten times the size must be.
    jobs: dict[str, tuple[int, Callable[[int], Callable[[], Any]], int]] = {
        "trials of exact": (3000, lambda n: running({"trials": n, "d": 25, "ratio": [0.5, 1, 1.5]}), 10),
        "N of exact, planted": (10_000, lambda n: running({"trials": 40, "d": 10, "N": n, "labels": "planted"}), 10),
        "N of the perceptron": (3000, lambda n: running({"trials": 8, "d": 10, "N": n, "observers": "perceptron"}), 10),
        "N of the MLP": (3000, lambda n: running({"trials": 16, "d": 10, "N": n, "observers": "mlp"}), 10),
        "N of the SVM (work grows as N²)": (
            1000,
            lambda n: running({"trials": 4, "d": 10, "N": n, "observers": "svm"}),
            100,
        ),
        "cells of a sweep": (
            2000,
            lambda n: running({"trials": 20, "N": range(1, n // 20 + 1), "d": range(1, 21)}),
            10,
        ),
        "observers of a sweep": (
            30,
            lambda n: running(
                {"trials": 20, "N": [9, 12], "d": 5, "observers": [{"kind": "svm", "grid": {"s": range(1, n + 1)}}]}
            ),
            10,
        ),
        "cells of a query": (2000, querying, 10),
        "M of a curve, d = 3": (3 * 10**6, lambda n: running(hull | {"M": [1000, n], "d": 3}), 10),
        "M of `sampled`, d = 12": (
            300_000,
            lambda n: running(hull | {"M": n, "d": 12, "observers": [{"kind": "sampled", "probes": 2000}]}),
            10,
        ),
        "rows of one_against_all, d = 8": (
            30_000,
            lambda n: functools.partial(cs.one_against_all, stream.normal(size=(n, 8))),
            10,
        ),
        "rows of separate, d = 20": (
            100_000,
            lambda n: functools.partial(cs.separate, X := stream.normal(size=(n, 20)), X.sum(axis=1) > 0),
            10,
        ),
        "rows of rank, d = 5": (
            30_000,
            lambda n: functools.partial(cs.rank, np.round(stream.normal(size=(n, 5)), 3), "all"),
            10,
        ),
        "rows of read_table": (100_000, reading, 10),
    }
    with one_core():
        for name, (size, make, factor) in jobs.items():
            if bench.wants(job := f"{name}: {size:,} to {10 * size:,}"):
                (first := make(size))()
                small = best(first)
                bench.row(
                    job,
                    best(make(10 * size)),
                    {f"{factor} × the small job": factor * small.seconds},
                    0.7,
                    f"from {small.megabytes:,.0f} MB",
                )
