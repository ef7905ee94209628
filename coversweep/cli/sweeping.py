"""Commands that plan, fill, inspect and mend a store."""

import sys
from typing import Any

import click

from coversweep.cli import options
from coversweep.cli.app import command
from coversweep.cli.output import as_json, emit, show
from coversweep.tasks.notes import note


@command("coversweep run sweep.toml --store sweep.zarr")
@options.spec
@options.store_beside_spec
@options.where_to_run
def run(spec: str, store: str | None, scheduler: str | None, **where: Any) -> None:
    """Compute whatever a store lacks of a spec."""
    from coversweep.sweeps.spec import parse_spec

    sweep, store = parse_spec(spec), options.store_for(spec, store)
    from coversweep.sweeps.run import Where, run_sweep

    complete = run_sweep(sweep, store, Where(client=scheduler, **where))
    show(store)
    sys.exit(0 if complete else 1)


@command("coversweep plan sweep.toml")
@options.spec
@click.option("--store", type=options.PATH, help="Leave out what this store already holds.")
def plan(spec: str, store: str | None) -> None:
    """Estimate a sweep's cells, CPU time, memory and disk."""
    from coversweep.storage.location import locate
    from coversweep.sweeps import run as running

    estimate = running.plan(spec, store)
    show(estimate)
    estimate.check(running.Where().memory, locate(store or ".").free_bytes())


@command("coversweep capacity sweep.toml --precision 0.02")
@options.spec
@options.store_beside_spec
@click.option("--precision", default=0.02, help="Stop when the index is known to within this share of itself.")
@click.option("--budget", default=200_000, help="The most trials per observer and d.")
@click.option("--max-ratio", default=32.0, help="Give up if f is still above 1/2 at this N/2(d+1).")
@options.criterion
@options.form
@options.where_to_run
def capacity(
    spec: str, store: str | None, criterion: str | None, form: str, scheduler: str | None, **rest: Any
) -> None:
    """Find where each observer's f falls to 1/2. The spec needs no N."""
    import coversweep
    from coversweep.reporting import tables

    found = coversweep.capacity(
        spec, options.store_for(spec, store), criterion=criterion or "auc", client=scheduler, **rest
    )
    emit(tables.frame_of(found.drop_vars("crossing")), form, tables.legend([found.attrs["criterion"]]))
    sys.exit(1 if found["failed"].any() else 0)


@command("coversweep status sweep.zarr")
@options.store
@click.option("--format", "form", type=click.Choice(["table", "json"], False), default="table")
def status(store: str, form: str) -> None:
    """Count the done, failed and missing trials, and show provenance."""
    from coversweep.reporting.status import Status

    found = Status.of(store)
    show(found if form == "table" else as_json(found.to_dict()).rstrip())


@command("coversweep repair sweep.zarr")
@options.store
def repair(store: str) -> None:
    """Clear damaged chunks, so that the next run computes them again."""
    from coversweep.storage import inventory
    from coversweep.storage.location import locate

    for key in (damaged := inventory.repair(locate(store))):
        show(key)
    note("These were damaged, and are cleared. Run the sweep again." if damaged else "No chunk is damaged.")
