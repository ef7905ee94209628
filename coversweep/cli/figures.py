"""Commands that write figures and reports."""

import sys
from pathlib import Path
from typing import Any

import click

from coversweep.cli import options
from coversweep.cli.app import command
from coversweep.cli.output import emit, show
from coversweep.storage.outputs import FIGURE_SUFFIXES, output_path

_KINDS = ["f", "surface", "heatmap", "difference", "complexity", "tuning", "roc", "fsep", "fraction", "points"]


@command("coversweep plot sweep.zarr --kind f --out f.pdf", "coversweep plot hull.zarr --kind fsep --along d")
@options.store
@click.option("--kind", type=click.Choice(_KINDS, False), help="[default: f or fsep, by the experiment]")
@click.option("--out", type=options.PATH, help="A .png, .svg or .pdf file.  [default: STORE-KIND.png, in this folder]")
@options.selection
@options.question
@click.option("--row", type=int, help="For points: the row whose line and difference vectors are drawn.")
def plot(store: str, kind: str | None, out: str | None, **asked: Any) -> None:
    """Draw a figure from a store."""
    path = out and output_path(out, FIGURE_SUFFIXES)
    cube = options.selected(store, **{name: asked.pop(name) for name in ("observer", "N", "M", "d", "trial")})
    from coversweep.reporting import plots, tables

    kind = kind or ("fsep" if "fsep" in cube else "f")
    path = path or output_path(f"{Path(store).stem}-{kind}.png", FIGURE_SUFFIXES)
    plots.save(plots.of_kind(cube, kind, tables.Question(**asked)), path)
    show(path)


@command("coversweep report sweep.zarr hull.zarr --out report.html")
@click.argument("stores", nargs=-1, required=True, type=options.PATH)
@click.option("--out", type=options.PATH, default="report.html")
def report(stores: tuple[str, ...], out: str) -> None:
    """Write one self-contained HTML page about one or more stores."""
    from coversweep.reporting import report as reporting

    show(reporting.report(stores, out))


@command("coversweep reproduce --out papers")
@click.option("--out", type=options.PATH, required=True, help="The folder for specs, stores, figures and the report.")
@click.option("--full", is_flag=True, help="More trials, and curves past the papers' limits.")
@click.option("--microarray", type=options.PATH, help="An expression matrix.  [default: scikit-learn's tumour data]")
@click.option("--samples", type=click.Choice(["rows", "columns"]), help="In that file.  [default: its shorter side]")
@options.where_to_run
def reproduce(out: str, full: bool, microarray: str | None, samples: str | None, **where: Any) -> None:
    """Redo every table and data figure of the two papers."""
    from coversweep.reporting import reproduction

    found = reproduction.reproduce(out, full, microarray, samples=samples, client=where.pop("scheduler"), **where)
    emit(found.claims[["where", "verdict", "claim"]], "table")
    show(f"\n{found.report}")
    sys.exit(0 if found.complete else 1)


@command("coversweep scaling sweep.toml --workers 1,2,4 --out scaling.png")
@options.spec
@click.option("--workers", required=True, multiple=True, metavar="VALUES", help="Threads, or a cluster's jobs: 1,2,4.")
@options.cluster
@click.option("--out", type=options.PATH, default="scaling.png")
@options.form
def scaling(spec: str, workers: tuple[str, ...], cluster: str | None, out: str, form: str) -> None:
    """Time a sweep's strong and weak scaling, and plot it."""
    path, counts = output_path(out, FIGURE_SUFFIXES), options.ranges("--workers", workers)
    from coversweep.questions import scaling as experiment
    from coversweep.reporting import plots

    table = experiment.scaling(spec, (count for span in counts for count in span), cluster)
    emit(table, form)
    plots.save(plots.scaling(table), path)
