"""Filling and querying a cube of 10^9 outcomes, on all cores."""

import sys

import xarray as xr
from distributed import Client, LocalCluster

import coversweep as cs
from benchmarks.measuring import COMMAND, Bench, best, process, spec_file


def plain_mean(store: str, **selection: int) -> float:
    return best(lambda: xr.open_zarr(store)["separated"].sel(selection).mean("trial").compute(), 2).seconds


def run(bench: Bench) -> None:
    spec = {"seed": bench.seed, "d": [1, 2], "N": {"start": 1, "stop": 64}}
    cs.run(spec | {"trials": 1}, "warm", progress=False)
    filled = {}
    for power in (7, 8, 9):
        filled[power] = process(COMMAND, "run", spec_file(spec | {"trials": 10**power // 128}), "--store", f"e{power}")
        flat = filled[power].megabytes < 1.5 * filled[7].megabytes
        bench.row(
            f"`coversweep run`, 10^{power} outcomes",
            filled[power],
            {},
            None,
            "memory should stay flat" * (power > 7),
            flat,
        )
    plain, ours = {"xarray's mean": plain_mean("e9")}, best(lambda: cs.f_surface(cs.open_cube("e9")).compute(), 3)
    memory = process(
        sys.executable, "-c", "import coversweep as cs; cs.f_surface(cs.open_cube('e9')).compute()"
    ).megabytes
    bench.row("f_surface, 10^9 outcomes", ours._replace(megabytes=memory), plain, 2, "within 500 MB", memory < 500)
    bench.row(
        "complexity", best(lambda: cs.complexity(cs.open_cube("e9")).compute(), 3), {"our f_surface": ours.seconds}, 0.5
    )
    bench.row("`coversweep query … f`, both criteria", process(COMMAND, "query", "e9", "f"), plain)
    bench.row("`coversweep status`", process(COMMAND, "status", "e9"), plain)
    selected = best(lambda: cs.f_surface(cs.open_cube("e9").sel(N=6, d=2)).compute(), 2)
    bench.row("f_surface of one cell in 128", selected, {"xarray's mean": plain_mean("e9", N=6, d=2)})
    cs.run({"trials": 20_000, "d": list(range(1, 21)), "ratio": [0.5, 0.75, 1, 1.25, 1.5]}, "ragged", progress=False)
    ragged = best(lambda: cs.f_surface(cs.open_cube("ragged")).compute(), 1)
    bench.row("f_surface, ragged grid of 100 cells", ragged, {"xarray's mean": plain_mean("ragged")})
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster):
        cs.f_surface(cs.open_cube("e8")).compute()
        there = best(lambda: cs.f_surface(cs.open_cube("e9")).compute(), 3)
        bench.row("f_surface, 10^9 outcomes, on `distributed`", there, {"xarray's mean there": plain_mean("e9")})
