"""cs.one_against_all where shortcuts fail, on one core."""

import functools
from unittest import mock

import numpy as np
from scipy.spatial import ConvexHull, QhullError

import coversweep as cs
from benchmarks import peers
from benchmarks.measuring import Bench, best, one_core
from coversweep.tasks import rational
from coversweep.tasks.arrays import Bools, Floats


def _sphere(r: np.random.Generator, M: int, d: int) -> Floats:
    X = r.normal(size=(M, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


_KINDS = {
    "sphere": _sphere,
    "clusters": lambda r, M, d: r.normal(size=(20, d))[r.integers(0, 20, M)] + r.normal(size=(M, d)) / 100,
    "heavy tails": lambda r, M, d: r.standard_cauchy((M, d)),
    "nearly flat": lambda r, M, d: (
        r.normal(size=(M, d // 2 + 1)) @ r.normal(size=(d // 2 + 1, d)) + r.normal(size=(M, d)) * 1e-9
    ),
    "0/1": lambda r, M, d: r.integers(0, 2, (M, d)) * 1.0,
    "ratings 1..5": lambda r, M, d: r.integers(1, 6, (M, d)) * 1.0,
    "mostly twins": lambda r, M, d: r.normal(size=(M // 20, d))[r.integers(0, M // 20, M)],
    "sorted": lambda r, M, d: (X := r.normal(size=(M, d)))[np.argsort(X[:, 0])],
}
_CASES = [(kind, M, d) for kind in _KINDS for M, d in ((100_000, 3), (20_000, 5), (10_000, 12), (3000, 30))]
_KINDS["shares that sum to 1"] = lambda r, M, d: r.dirichlet(np.ones(d), M)
_CASES += [
    ("shares that sum to 1", 10_000, 7),
    ("sphere", 20_000, 2),
    ("sorted", 20_000, 20),
    ("heavy tails", 3000, 100),
    ("ratings 1..5", 3000, 100),
    ("sorted", 5000, 100),
]


def _by_qhull(X: Floats) -> Bools:
    """Its vertices, less those that have a twin."""
    vertices, separable = ConvexHull(X).vertices, np.zeros(len(X), bool)
    suspects = np.flatnonzero(np.isin(X[:, 0], X[vertices, 0]))
    keys = X[suspects] @ np.pi ** np.arange(X.shape[1])
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    separable[np.intersect1d(suspects[firsts[counts == 1]], vertices)] = True
    return separable


def run(bench: Bench) -> None:
    cs.one_against_all(bench.stream.random((9999, 3)))
    with one_core():
        for kind, M, d in _CASES:
            if not bench.wants(job := f"{kind}, {M:,} × {d}"):
                continue
            X = _KINDS[kind](bench.stream, M, d)
            with mock.patch.object(rational, "decide", wraps=rational.decide) as decide:
                right = cs.one_against_all(X).separable
            seconds, sample = peers.nnls_per_row(X, bench.stream, 0.3)
            times, agree = (
                {"nnls per row": seconds},
                {"nnls per row": list(sample.values()) == right[list(sample)].tolist()},
            )
            if d <= 5:
                try:
                    agree["Qhull"] = (_by_qhull(X) == right).all()
                    times["Qhull"] = best(functools.partial(ConvexHull, X)).seconds
                except QhullError:
                    agree["Qhull"] = False
            notes = [f"{decide.call_count:,} rows in rationals"] * bool(decide.call_count)
            notes += [f"{name} is wrong" for name, same in agree.items() if not same]
            correct = {name: each for name, each in times.items() if agree[name]} or {"nnls per row": seconds}
            bench.row(
                job,
                best(functools.partial(cs.one_against_all, X)),
                correct,
                2,
                "; ".join(notes),
                decide.call_count < M / 2,
            )
