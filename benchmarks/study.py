"""A whole study, stored and queried, on all cores."""

import os

import numpy as np
import xarray as xr
import xyzpy

import coversweep as cs
from benchmarks import peers
from benchmarks.measuring import COMMAND, Bench, Cost, once, process, spec_file

_JUDGES = {"exact": peers.by_nnls, "perceptron": peers.by_perceptron, "svm": peers.by_svc}
_RATIOS, _D, _TRIALS = np.linspace(0.5, 1.5, 21), [10, 25, 50], 1000


def _trial(observer: str, d: int, trial: int, seed: int) -> np.ndarray:
    """A call per curve, not per cell, keeps xyzpy's overhead small."""
    stream, sizes = np.random.default_rng([seed, d, trial]), np.floor(_RATIOS * 2 * (d + 1) + 0.5).astype(int)
    X, y = stream.normal(size=(sizes[-1], d)), stream.random(sizes[-1]) < 0.5
    return np.array([_JUDGES[observer](X[:N], y[:N]) for N in sizes])


def _with_xyzpy(seed: int) -> None:
    runner = xyzpy.Runner(
        _trial, "separated", var_dims="ratio", var_coords={"ratio": _RATIOS}, constants={"seed": seed}
    )
    cube = runner.run_combos(
        {"observer": list(_JUDGES), "d": _D, "trial": range(_TRIALS)}, num_workers=os.cpu_count(), verbosity=0
    )
    cube.assign_coords(observer=cube["observer"].astype(object)).to_zarr("peer.zarr", consolidated=False)
    xr.open_zarr("peer.zarr", consolidated=False)["separated"].mean("trial").compute()


def run(bench: Bench) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the peer's processes
    spec = {
        "seed": bench.seed,
        "trials": _TRIALS,
        "d": _D,
        "ratio": _RATIOS.round(2).tolist(),
        "observers": list(_JUDGES),
    }
    cs.f_surface(cs.run(spec | {"trials": 1}, "warm", progress=False)).compute()
    ours = once(lambda: cs.f_surface(cs.run(spec, "python", progress=False)).compute())
    commands = process(COMMAND, "run", spec_file(spec)), process(COMMAND, "query", "spec.zarr", "f")
    peer = {"xyzpy": once(lambda: _with_xyzpy(bench.seed)).seconds}
    job = "exact, perceptron and SVM; 21 N; d = 10, 25, 50; 1,000 trials"
    bench.row(f"{job}, in Python", ours, peer, 10)
    bench.row(
        "the same, by `run` and `query`", Cost(sum(each.seconds for each in commands), commands[0].megabytes), peer, 10
    )
