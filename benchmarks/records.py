"""The largest runs, by `coversweep run` on all cores. No peer can finish them. Memory is for all workers together."""

import os

import coversweep as cs
from benchmarks.measuring import COMMAND, Bench, process, spec_file

_RUNS = {
    "exact curve, integers 1..1000, d = 12, to M = 10^6": {
        "points": {"kind": "integers", "range": 1000}, "d": 12, "M": [100, 1000, 6400, 10**4, 10**5, 10**6],
    },
    "exact, Gaussian, d = 3, M = 10^9": {"d": 3, "M": 10**9},
    "`sampled` with 40,000 probes, Gaussian, d = 12, M = 10^7": {
        "d": 12, "M": 10**7, "observers": [{"kind": "sampled", "probes": 40_000}],
    },
}  # fmt: skip


def run(bench: Bench) -> None:
    for index, (job, keys) in enumerate(_RUNS.items()):
        if not bench.wants(job):
            continue
        spec = {"experiment": "one-against-all", "seed": bench.seed, "trials": 1} | keys
        cost = process(COMMAND, "run", spec_file(spec), "--store", f"record{index}")
        rows = cs.fsep_curve(cs.open_cube(f"record{index}")).to_dataframe().reset_index()
        note = "Fsep " + ", ".join(f"{row.fsep:,.0f} at {row.M:,}" for row in rows.itertuples())
        last, met = rows.iloc[-1], cost.megabytes < 2000 * os.cpu_count()
        if "observers" in keys:
            error = (last.high - last.low) / 2
            note += (
                f" ±{error / last.fsep:.1%}, {abs(last.fsep - last.expected) / (error / 1.96):.1f} standard errors off"
            )
            met &= error < 0.1 * last.fsep and abs(last.fsep - last.expected) < 4 * error / 1.96
        note += f"; expected {last.expected:,.0f}" if last.expected > 0 else ""
        bench.row(job, cost, {}, None, f"{note}; seed {bench.seed}", met)
