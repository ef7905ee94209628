"""cs.one_against_all on one core, with proofs."""

import functools

from scipy.spatial import ConvexHull

import coversweep as cs
from benchmarks import peers
from benchmarks.measuring import Bench, best, one_core

_AGAINST_NNLS = {(6400, 12): 200, (10**4, 50): 200, (10**5, 12): 1000, (10**6, 12): 5000}
_AGAINST_QHULL = [(20_000, 3), (20_000, 4), (10**6, 2), (10**6, 3), (10**6, 4), (10**6, 5), (10**4, 6), (10**4, 7)]
POINTS = {
    "integers": lambda stream, M, d: stream.integers(1, 1001, (M, d)) * 1.0,
    "Gaussian": lambda stream, M, d: stream.normal(size=(M, d)),
    "skewed": peers.skewed,
}


def run(bench: Bench) -> None:
    cs.one_against_all(bench.stream.random((9999, 3)))
    with one_core():
        for M, d in [*_AGAINST_QHULL, *_AGAINST_NNLS]:
            for kind, draw in POINTS.items():
                if not bench.wants(job := f"{M:,} × {d}, {kind}"):
                    continue
                X = draw(bench.stream, M, d)
                ours = best(functools.partial(cs.one_against_all, X))
                if (M, d) in _AGAINST_NNLS:
                    seconds, sample = peers.nnls_per_row(X, bench.stream, 2)
                    bench.row(
                        job, ours, {"nnls per row": seconds}, _AGAINST_NNLS[M, d], f"peer timed on {len(sample)} rows"
                    )
                else:
                    bench.row(job, ours, {"Qhull": best(functools.partial(ConvexHull, X)).seconds})
