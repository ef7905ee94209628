"""A spec, from TOML or a dict, checked and turned into a sweep. Nothing here runs or writes anything."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from coversweep.sweeps import axes
from coversweep.sweeps.checking import read_toml, validated
from coversweep.sweeps.observers import Entry, parse_observers, plain
from coversweep.tasks.arrays import as_points
from coversweep.tasks.errors import InputError, suggestion
from coversweep.tasks.observers.base import MOST_EXHAUSTIVE_POINTS
from coversweep.tasks.samples import Labels
from coversweep.tasks.settings import Count, Settings, Whole
from coversweep.tasks.sources import DISTRIBUTIONS, RealData, Source

Spec = Mapping[str, Any] | str | os.PathLike[str]


class _Keys(Settings):
    experiment: Literal["cover", "one-against-all"] = "cover"
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    trials: Count | None = None
    N: Any = None
    M: Any = None
    d: Any = None
    ratio: Any = None
    labels: Labels = "random"
    points: Any = "gaussian"
    observers: Any = "exact"


class _DataFile(Settings):
    file: Path
    samples: Literal["rows", "columns"] | None = None
    columns: list[str] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Sweep:
    experiment: str
    seed: int
    labels: Labels
    source: Source
    entries: list[Entry]
    cells: dict[int, list[int]]  # the ascending sizes of each d
    trials: int
    record: dict[str, Any]  # the spec as provenance keeps it


def parse_spec(spec: Spec, *, find_sizes: bool = False) -> Sweep:
    """With `find_sizes` the spec need give no N and no trials, since a capacity search chooses them."""
    with _opened(spec) as (given, folder):
        return _parsed(given, folder, find_sizes)


def parse_source_and_observers(spec: Spec) -> tuple[Source, list[Entry]]:
    with _opened(spec) as (given, folder):
        keys = validated(_Keys, given)
        return parse_points(keys.points, folder), parse_observers(keys.observers, keys.experiment, folder)


@contextlib.contextmanager
def _opened(spec: Spec) -> Iterator[tuple[Mapping[str, Any], Path]]:
    """The keys, and the folder that paths are relative to. Errors within the block name the file."""
    if isinstance(spec, Mapping):
        yield spec, Path.cwd()
        return
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"A spec is a dict or the path of a TOML file, not {type(spec).__name__}.")
    path = Path(spec).expanduser()
    given = read_toml(path)
    try:
        yield given, path.absolute().parent
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parsed(given: Mapping[str, Any], folder: Path, find_sizes: bool) -> Sweep:
    keys = validated(_Keys, given)
    cells = _open_cells(keys) if find_sizes else _cells(keys)
    if keys.trials is None and not find_sizes:
        raise InputError("trials is missing. Add a line such as: trials = 1000")
    if keys.labels == "exhaustive" and (largest := max(sizes[-1] for sizes in cells.values())) > MOST_EXHAUSTIVE_POINTS:
        raise InputError(
            f'labels: "exhaustive" goes up to N = {MOST_EXHAUSTIVE_POINTS}, not {largest}. Lower N, or use "random".'
        )
    entries = parse_observers(keys.observers, keys.experiment, folder)
    source, record = parse_points(keys.points, folder), plain(given)
    if isinstance(source, RealData):
        _check_fit(cells, len(source.values), source.values.shape[1], "N" if keys.experiment == "cover" else "M")
        if isinstance(keys.points, Mapping):
            record["points"]["file"] = str(folder / Path(keys.points["file"]).expanduser())
    return Sweep(
        keys.experiment, keys.seed, keys.labels, source, entries, cells, 0 if find_sizes else keys.trials or 0, record
    )


def _cells(keys: _Keys) -> dict[int, list[int]]:
    if keys.experiment == "cover":
        if keys.M is not None:
            raise InputError('M belongs to experiment = "one-against-all". A Cover sweep counts its points with N.')
        return axes.cover_cells(
            {name: axis for name in ("N", "d", "ratio") if (axis := getattr(keys, name)) is not None}
        )
    for name in keys.model_fields_set & {"N", "ratio", "labels"}:
        raise InputError(f"{name} belongs to Cover sweeps. A one-against-all sweep takes M patterns in d dimensions.")
    if keys.M is None or keys.d is None:
        raise InputError(f"{'M' if keys.M is None else 'd'} is missing. A one-against-all sweep takes both M and d.")
    return axes.product_cells("M", keys.M, keys.d)


def _open_cells(keys: _Keys) -> dict[int, list[int]]:
    if keys.experiment != "cover" or keys.labels == "exhaustive" or keys.d is None:
        raise InputError('A capacity search needs a Cover spec with a d axis, and labels that are not "exhaustive".')
    return {d: [1] for d in axes.whole_numbers("d", keys.d)}


def parse_points(points: Any, folder: Path) -> Source:
    if isinstance(points, str):
        points = {"kind": points}
    if not isinstance(points, Mapping):
        return RealData(_in_memory(points))
    if "file" in points:
        given = validated(_DataFile, points, "points")
        from coversweep.storage.tables.matrix import as_matrix
        from coversweep.storage.tables.table import Reading, load_table

        table = load_table(folder / given.file.expanduser(), Reading(given.decimal, given.sheet, given.encoding))
        return RealData(as_matrix(table, given.samples, given.columns).values)
    settings = dict(points)
    if not isinstance(kind := settings.pop("kind", None), str) or kind not in DISTRIBUTIONS:
        problem = "it needs a kind or a file." if kind is None else f"unknown kind {kind!r}."
        raise InputError(
            f'points: {problem} {suggestion(str(kind), DISTRIBUTIONS)} Real data is {{ file = "table.csv" }}.'
        )
    return validated(DISTRIBUTIONS[kind], settings, f"points ({kind})")


def _in_memory(points: Any) -> Any:
    try:
        if hasattr(points, "columns"):
            from coversweep.storage.tables.matrix import as_matrix
            from coversweep.storage.tables.table import Reading, load_table

            return as_matrix(load_table(points, Reading())).values
        return as_points(points)
    except InputError as error:
        raise InputError(f"points: {error}") from None


def _check_fit(cells: dict[int, list[int]], samples: int, features: int, size_name: str) -> None:
    largest = max(sizes[-1] for sizes in cells.values())
    if largest > samples or max(cells) > features:
        key, asked = (size_name, largest) if largest > samples else ("d", max(cells))
        turned = ' If the table is the other way round, set points.samples to "columns" or "rows".'
        fits_turned = largest <= features and max(cells) <= samples
        raise InputError(
            f"{key} reaches {asked:,}, but the data have {samples:,} samples of {features:,} features, "
            f"and a trial draws without replacement. Lower {key}.{turned * fits_turned}"
        )
