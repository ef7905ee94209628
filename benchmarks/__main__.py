"""python -m benchmarks [SUITE…] prints the tables; with --write they replace those in docs/performance.md."""

import importlib
import os
import re
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import click

SUITES = [
    "sweeps",
    "observers",
    "separate",
    "hulls",
    "awkward",
    "tables",
    "study",
    "queries",
    "waiting",
    "growth",
    "scaling",
    "records",
]
ROOT = Path(__file__).resolve().parents[1]


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option("--seed", type=int, default=lambda: secrets.randbelow(10**6), help="By default a fresh one.")
@click.option("--match", default="", help="Only the jobs whose name matches this pattern.")
@click.option("--write", is_flag=True, help="Put the tables in docs/performance.md.")
def main(suites: tuple[str, ...], seed: int, match: str, write: bool) -> None:
    if write and match:
        raise click.UsageError("--write takes whole suites.")
    if len(suites) != 1:  # a process each, so that no suite inherits another's memory
        for suite in suites or SUITES:
            options = ["--seed", str(seed), "--match", match, *["--write"] * write]
            subprocess.run([sys.executable, "-m", "benchmarks", suite, *options], cwd=ROOT, check=True)
        return
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would hold the peers to an older CPU's code
        os.environ.pop(name, None)
    from benchmarks.measuring import HEADER, Bench

    print(f"\n{suites[0]}, seed {seed}\n{HEADER}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        importlib.import_module(f"benchmarks.{suites[0]}").run(bench := Bench(seed, match))
    if write:
        page, mark = ROOT / "docs" / "performance.md", f"<!-- {suites[0]} -->"
        table = "\n".join([mark, "", HEADER, *bench.lines, "", mark])
        page.write_text(re.sub(f"{mark}.*{mark}", lambda _: table, page.read_text(), flags=re.DOTALL))


if __name__ == "__main__":
    main()
