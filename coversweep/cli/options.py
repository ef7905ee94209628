"""Arguments and options that several commands share."""

import functools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coversweep.tasks.errors import InputError, some, suggestion

if TYPE_CHECKING:
    import xarray as xr

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
PATH = click.Path(readable=False)  # for completion only: our own messages say more


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), function)


spec = click.argument("spec", type=PATH)
store = click.argument("store", type=PATH)
store_beside_spec = click.option(
    "--store", type=PATH, help="A folder or an s3:// address.  [default: the spec's name with .zarr, in this folder]"
)
form = click.option("--format", "form", type=click.Choice(["table", "csv", "json"], False), default="table")
criterion = click.option(
    "--criterion",
    type=click.Choice(["auc", "threshold"], False),
    help="Separated means AUC = 1 (the default), or no error at the observer's own threshold.",
)
keys = click.option("--keys", type=PATH, help="The folder of TLS keys.  [default: where `coversweep keys` puts them]")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Compute on a running Dask scheduler.")
cluster = click.option("--cluster", type=PATH, help="Start the cluster that this TOML file describes.")
workers = click.option("--workers", type=int, help="Threads on this machine.  [default: one per core]")
where_to_run = together(workers, scheduler, cluster, keys)
reading = together(
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the file leaves it open."),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option("--encoding", help="The text encoding, such as cp1251, if it is not Unicode or Western European."),
)
selection = together(
    click.option("--observer", multiple=True, help="A label, or a grid's name for all its members. May be repeated."),
    *(
        click.option(f"--{name}", name, multiple=True, metavar="VALUES", help="Such as 5,25 or 10:40.")
        for name in ("N", "M", "d")
    ),
    click.option("--trial", type=int, help="One trial, counted from 0."),
)
question = together(
    criterion,
    click.option("--setting", help="For tuning: the swept setting, if there are several."),
    click.option("--along", type=click.Choice(["N", "M", "d"]), help="For complexity and fsep: the axis to follow."),
    click.option("--spec", type=PATH, help="For one trial: the spec, if it has an estimator or its data have moved."),
)


def store_for(spec: str, store: str | None) -> str:
    return f"{Path(spec).stem}.zarr" if store is None else store


def ranges(option: str, texts: Iterable[str]) -> list[range]:
    """From values such as 5,25 and 10:40 or 10:40:5, with the stop included."""
    found = []
    for part in (part for text in texts for part in text.split(",")):
        try:
            numbers = [float(number) for number in re.split(r":|\.\.", part)]
            start, stop, step = {1: [*numbers, *numbers, 1], 2: [*numbers, 1]}.get(len(numbers), numbers)
            if stop < start or step <= 0 or not all(number.is_integer() for number in numbers):
                raise ValueError
        except ValueError:
            raise InputError(f"{option} takes whole numbers such as 5,25 or 10:40 or 10:40:5, not {part!r}.") from None
        found.append(range(int(start), int(stop) + 1, int(step)))
    return found


def selected(store: str, observer: Iterable[str] = (), trial: int | None = None, **axes: Iterable[str]) -> "xr.Dataset":
    wanted = {name: ranges(f"--{name}", texts) for name, texts in axes.items() if texts}
    from coversweep.storage.cube import open_cube

    cube = open_cube(store)
    chosen: dict[str, Any] = {"observer": _observers(cube, observer)} if observer else {}
    for name, spans in wanted.items():
        if name not in cube.dims:
            raise InputError(
                f"This {cube.attrs['experiment']} cube has no {name}. Use --{'N' if name == 'M' else 'M'}."
            )
        values = cube[name].values.tolist()
        for span in (span for span in spans if not any(value in span for value in values)):
            asked = f"= {span[0]}" if len(span) == 1 else f"from {span[0]} to {span[-1]}"
            raise InputError(f"{store} has no {name} {asked}. It has {some(values, 30)}.")
        chosen[name] = [value for value in values if any(value in span for span in spans)]
    if trial is not None:
        if not 0 <= trial < cube.sizes["trial"]:
            raise InputError(f"{store} has trials 0 to {cube.sizes['trial'] - 1}, and no trial {trial}.")
        chosen["trial"] = slice(trial, trial)
    return cube.sel(chosen)


def _observers(cube: "xr.Dataset", texts: Iterable[str]) -> list[str]:
    labels, families = cube["observer"].values.tolist(), cube["family"].values.tolist()
    found = []
    for text in texts:
        for name in [text] if text in labels + families else re.split(r"\s*,\s*(?![^(]*\))", text):
            members = (
                [name] if name in labels else [own for own, of in zip(labels, families, strict=True) if of == name]
            )
            if not members:
                raise InputError(f"The cube has no observer {name!r}. {suggestion(name, labels + families)}")
            found += members
    return list(dict.fromkeys(found))
