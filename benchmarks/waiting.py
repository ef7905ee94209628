"""Whole commands on small inputs, where starting is most of the time."""

import os
import sys
from pathlib import Path

from benchmarks.measuring import COMMAND, Bench, process, spec_file


def run(bench: Bench) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is byte-compiled, as the peers are
    spec = spec_file(
        {"seed": bench.seed, "trials": 500, "d": [5, 25], "ratio": [0.5, 1, 1.5], "observers": ["exact", "perceptron"]}
    )
    Path("wrong.toml").write_text("trails = 5\n")
    process(COMMAND, "run", spec)
    light, heavy, drawing = (
        {f"`import {modules}`": process(sys.executable, "-c", f"import {modules}", repeats=5).seconds}
        for modules in ("numpy, pandas", "xarray, zarr, dask.array", "xarray, zarr, dask.array, matplotlib.pyplot")
    )
    commands = [
        ("--help", light, 1),
        ("run wrong.toml", light, 1),
        ("status spec.zarr", heavy, 1 / 1.5),
        ("query spec.zarr f", heavy, 1 / 1.5),
        ("query spec.zarr complexity", heavy, 1 / 1.5),
        (f"run {spec}", heavy, 1 / 1.5),
        (f"plan {spec}", heavy, None),
        ("theory --N 52 --d 25", heavy, None),
        ("plot spec.zarr", drawing, None),
        ("report spec.zarr", drawing, None),
    ]
    notes = {"run wrong.toml": "a spec error", f"run {spec}": "already finished"}
    for command, peer, goal in commands:
        if bench.wants(job := f"`coversweep {command}`"):
            ours = process(COMMAND, *command.split(), repeats=5, code=2 * ("wrong" in command))
            bench.row(job, ours, peer, goal, notes.get(command, ""))
    if bench.wants(job := "the first run of `exact` and `perceptron`, which compiles them"):
        os.environ["NUMBA_CACHE_DIR"] = os.path.abspath("kernels")
        bench.row(job, process(COMMAND, "run", spec, "--store", "first"), {})
