"""Users' tables, on one core."""

import os
from pathlib import Path

import pandas as pd

import coversweep as cs
from benchmarks import peers
from benchmarks.measuring import COMMAND, Bench, best, mean_seconds, one_core, process

_DATA = Path(os.environ.get("COVERSWEEP_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def run(bench: Bench) -> None:
    stream = bench.stream
    frame = (
        pd.DataFrame(peers.skewed(stream, 100_000, 12).round(2)).add_prefix("merit ").rename(index="entrant {}".format)
    )
    frame.to_csv("large.csv", index_label="name")
    pd.DataFrame(stream.normal(7, 1, (60, 20_000)).round(2)).add_prefix("gene").to_csv("wide.csv", index=False)
    cs.rank(frame.head(5000).iloc[:, :3], "all")
    cs.check(stream.normal(size=(30, 20)), [0, 1, 1] * 10)
    with one_core():
        files = {
            "bladder matrix": (_DATA / "microarray" / "bladder_expression.tsv.gz", "\t"),
            "100,000 × 12": (Path("large.csv"), ","),
            "60 × 20,000": (Path("wide.csv"), ","),
        }
        for name, (path, separator) in files.items():
            if bench.wants(job := f"read_table, {name}") and path.exists():
                peer = best(lambda path=path, separator=separator: pd.read_csv(path, sep=separator), 2)
                bench.row(
                    job, best(lambda path=path: cs.read_table(path), 2), {"pandas.read_csv": peer.seconds}, 1 / 1.5
                )
        if bench.wants(job := "`coversweep rank`, skewed 100,000 × 12, file to file"):
            seconds, sample = peers.nnls_per_row(frame.to_numpy(), stream, 3)
            ours = process(COMMAND, "rank", "large.csv", "--columns", "all", "--out", "out.csv")
            bench.row(
                job,
                ours,
                {"nnls per row": seconds},
                500,
                f"peer timed on {len(sample)} rows, for one of our two questions",
            )
        if bench.wants(job := "cs.rank, 1000 × 9"):
            small = frame.iloc[:1000, :9]
            bench.row(
                job,
                best(lambda: cs.rank(small, "all")),
                {"nnls per row, twice": 2 * peers.nnls_per_row(small.to_numpy(), stream)[0]},
            )
        if bench.wants(job := "cs.rank, 100,000 × 12 in 200 groups"):
            grouped = frame.assign(group=stream.integers(0, 200, len(frame)))
            peer = 400 * peers.nnls_per_row(frame.to_numpy()[:500], stream)[0]
            bench.row(job, best(lambda: cs.rank(grouped, "all", group="group")), {"nnls per row, twice": peer})
        for N, d in ((130, 60), (5000, 30)):
            if bench.wants(job := f"cs.check, {N:,} × {d}"):
                X, y = stream.normal(size=(N, d)), stream.random(N) < 0.3
                shuffles = cs.check(X, y).splits[0].chance.shuffles
                peer = shuffles * mean_seconds(lambda X=X, y=y: peers.by_nnls(X, stream.permutation(y)))
                bench.row(
                    job,
                    best(lambda X=X, y=y: cs.check(X, y)),
                    {"nnls per shuffle": peer},
                    2,
                    "the peer gives no advice on sizes",
                )
