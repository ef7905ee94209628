"""From a spec's `observers` to labelled observers, one per point of each grid."""

import contextlib
import itertools
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from coversweep.sweeps import axes
from coversweep.sweeps.checking import validated
from coversweep.tasks.errors import InputError, suggestion
from coversweep.tasks.observers.base import Observer
from coversweep.tasks.observers.registry import BUILT_IN, FOREIGN

MOST_OBSERVERS = 10_000


class Entry(NamedTuple):
    """An observer with its place on the cube's axis. A family is the observers that came from one grid."""

    label: str
    family: str
    swept: dict[str, Any]
    observer: Observer

    def record(self) -> dict[str, Any]:
        return {"label": self.label, "family": self.family, "swept": self.swept, **self.observer.identity()}


def plain(value: Any) -> Any:
    """A value as JSON can hold it."""

    def fallback(other: Any) -> Any:
        if isinstance(other, Mapping):
            return dict(other)
        if len(getattr(other, "shape", ())) > 1:
            return f"<a table of shape {tuple(other.shape)}>"
        if isinstance(other, range):
            return list(other)
        if isinstance(other, Path):
            return str(other)
        return other.tolist() if hasattr(other, "tolist") else getattr(other, "__name__", None) or _described(other)

    return json.loads(json.dumps(value, default=fallback, skipkeys=True), parse_constant=str)


def _described(value: Any) -> str:
    return " ".join(repr(value).split()) if hasattr(value, "get_params") else type(value).__name__


def parse_observers(given: Any, experiment: str, folder: Path) -> list[Entry]:
    items = list(given) if isinstance(given, list | tuple) else [given]
    if not items:
        raise InputError('observers: the list is empty. Name one, such as "exact".')
    entries: dict[str, Entry] = {}
    for index, item in enumerate(items):
        settings = dict(item) if isinstance(item, Mapping) else {"kind": item}
        with _imports_for(settings.get("kind"), folder):
            family = _family(settings, experiment, f"observers[{index}]")
        for entry in family:
            if entries.setdefault(entry.label, entry) is not entry:
                raise InputError(
                    f"observers[{index}]: two observers have the label {entry.label!r}. Give one a `name`."
                )
    return list(entries.values())


def _imports_for(kind: Any, folder: Path) -> contextlib.AbstractContextManager[None]:
    if not (isinstance(kind, str) and "." in kind):
        return contextlib.nullcontext()
    from coversweep.tasks.foreign.loading import importing_from

    return importing_from(folder)


def _family(settings: dict[str, Any], experiment: str, where: str) -> list[Entry]:
    if "kind" not in settings:
        raise InputError(f"{where}: kind is missing. {suggestion('', BUILT_IN[experiment])}")
    kind = _resolved(settings.pop("kind"), experiment, where)
    family = settings.pop("name", kind if isinstance(kind, str) else getattr(kind, "__name__", type(kind).__name__))
    if not isinstance(family, str) or not family.strip() or not family.isprintable():
        raise InputError(f"{where}: name should be a line of text, not {family!r}.")
    where = f"{where} ({family})"
    grid = _grid(settings.pop("grid", {}), where)
    for key in grid.keys() & settings.keys():
        raise InputError(f"{where}: {key} is both set and swept. Remove one of the two.")
    entries = []
    for values in itertools.product(*grid.values()):
        swept = dict(zip(grid, values, strict=True))
        shown = {key: _as_coordinate(value) for key, value in swept.items()}
        suffix = ", ".join(
            f"{key}={value:.12g}" if type(value) is float else f"{key}={value}" for key, value in shown.items()
        )
        observer = _built(kind, settings | swept, experiment, where)
        entries.append(Entry(f"{family}({suffix})" if grid else family, family, shown, observer))
    return entries


def _as_coordinate(value: Any) -> Any:
    value = plain(value)
    return value if type(value) in (int, float, str) else json.dumps(value)


def _resolved(kind: Any, experiment: str, where: str) -> Any:
    """A built-in kind's name, or an estimator's class or instance."""
    if not isinstance(kind, str):
        if not hasattr(kind, "fit"):
            raise InputError(f"{where}: {kind!r} is neither a kind's name nor an estimator with a fit method.")
        return kind
    if "." in kind:
        from coversweep.tasks.foreign.loading import import_class

        try:
            return import_class(kind)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if kind not in BUILT_IN[experiment]:
        elsewhere = [name for name, kinds in BUILT_IN.items() if kind in kinds]
        mend = f'It needs experiment = "{elsewhere[0]}".' if elsewhere else suggestion(kind, BUILT_IN[experiment])
        raise InputError(
            f"{where}: {experiment} sweeps have no observer {kind!r}. {mend} An estimator takes its dotted name."
        )
    return kind


def _grid(grid: Any, where: str) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping) or not all(isinstance(key, str) and key.isidentifier() for key in grid):
        raise InputError(f"{where}: grid should be a table of settings and their values, such as {{ s = [1, 2, 4] }}.")
    swept: dict[str, list[Any]] = {}
    for key, axis in grid.items():
        if isinstance(axis, Mapping):
            values = axes.numbers(f"{where}: grid.{key}", axis)
            swept[key] = [int(value) if value.denominator == 1 else float(f"{float(value):.6g}") for value in values]
        else:
            axis = axis.tolist() if hasattr(axis, "tolist") else axis
            swept[key] = list(axis) if isinstance(axis, list | tuple | range) else [axis]
        if not swept[key]:
            raise InputError(f"{where}: grid.{key} is empty. Give it values, or remove it.")
    if (count := math.prod(map(len, swept.values()))) > MOST_OBSERVERS:
        raise InputError(f"{where}: the grid has {count:,} points, more than the limit of {MOST_OBSERVERS:,}. Thin it.")
    return swept


def _built(kind: Any, settings: dict[str, Any], experiment: str, where: str) -> Observer:
    if isinstance(kind, str):
        return validated(BUILT_IN[experiment][kind], settings, where, also=("name", "grid"))
    from coversweep.tasks.foreign.loading import configured, packed

    ours = {"timeout": settings.pop("timeout")} if "timeout" in settings else {}
    try:
        fields = packed(configured(kind, settings))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return validated(FOREIGN[experiment], fields | ours, where)
