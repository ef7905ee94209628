"""Commands that print numbers: from a store, or from theory."""

import contextlib
from collections.abc import Iterator
from typing import Any

import click

from coversweep.cli import options
from coversweep.cli.app import command
from coversweep.cli.output import emit
from coversweep.tasks.errors import InputError

_KINDS = ["f", "auc", "complexity", "tuning", "compare", "roc", "replay", "fsep", "landmarks"]
_MOST_THEORY_CELLS = 1_000_000


@command(
    "coversweep query sweep.zarr f --observer exact --d 25 --format csv",
    "coversweep query sweep.zarr compare --observer exact --observer perceptron",
    "coversweep query sweep.zarr replay --N 52 --d 25 --trial 7",
)
@options.store
@click.argument("kind", type=click.Choice(_KINDS, False), metavar="KIND")
@options.form
@options.selection
@options.question
@click.option("--level", default=0.5, help="For landmarks: the fraction of M to fall to.")
@options.scheduler
@options.keys
def query(store: str, kind: str, form: str, scheduler: str | None, keys: str | None, **asked: Any) -> None:
    """Print a result from a store, with 95% intervals.

    \b
    KIND is one of:
      f           the fraction of samples separated, beside Cover's theorem
      auc         the mean training AUC
      complexity  where f falls to 1/2, and the complexity index
      tuning      separation rate and AUC against a swept setting
      compare     the paired difference between two observers
      roc         one trial's ROC curve
      replay      one trial's points and labels
      fsep        how many patterns are separable from all the rest
      landmarks   where Fsep/M falls to a level, and Fsep's peak
    """
    cube = options.selected(store, **{name: asked.pop(name) for name in ("observer", "N", "M", "d", "trial")})
    from coversweep.reporting import tables

    with _computing(scheduler, keys):
        frame, heading = tables.answer(cube, kind, tables.Question(**asked), for_reading=form == "table")
    emit(frame, form, heading)


@contextlib.contextmanager
def _computing(address: str | None, keys: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    import dask.config

    from coversweep.sweeps.clusters.connect import connected

    with connected(address, keys) as client, dask.config.set(scheduler=client):
        yield


@command("coversweep theory --N 1:12 --d 2,3", "coversweep theory --M 1e6 --d 12")
@click.option("--N", "N", multiple=True, metavar="VALUES", help="Points in a sample, such as 5,25 or 10:40.")
@click.option("--M", "M", multiple=True, metavar="VALUES", help="Patterns, for the expected Fsep instead.")
@click.option("--d", multiple=True, metavar="VALUES", required=True, help="Dimensions.")
@click.option("--points", default="gaussian", help="With --M: gaussian, sphere, or cube at d = 2.")
@options.form
def theory(N: tuple[str, ...], M: tuple[str, ...], d: tuple[str, ...], points: str, form: str) -> None:
    """Print Cover's count, fraction and capacity distribution, or the expected Fsep."""
    if bool(N) == bool(M):
        raise InputError("Give either --N (for Cover's theorem) or --M (for the expected Fsep).")
    axes = options.ranges("--N" if N else "--M", N or M), options.ranges("--d", d)
    if sum(map(len, axes[0])) * sum(map(len, axes[1])) > _MOST_THEORY_CELLS:
        raise InputError(f"That is more than the limit of {_MOST_THEORY_CELLS:,} lines. Add a step, as in 1:1e6:1000.")
    from coversweep.reporting import theorems

    sizes, dimensions = ([value for span in axis for value in span] for axis in axes)
    emit(theorems.cover_table(sizes, dimensions) if N else theorems.vertex_table(sizes, dimensions, points), form)
