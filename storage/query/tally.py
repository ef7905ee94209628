"""Sums over trials, cell by cell: the one pass over the outcomes that every query makes.

Trials can also be summed apart by their number modulo GROUPS. The groups are independent, and each holds whole
trials, so resampling them respects the correlation along N at any trial count.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import delayed

from coversweep.storage import schema
from coversweep.storage.chunks import Chunks, Place
from coversweep.storage.cube import OPENED, StoredVariable, require_visible
from coversweep.storage.query.selection import Selection
from coversweep.tasks.arrays import Array, Floats, Ints
from coversweep.tasks.errors import InputError

GROUPS = 256
_CHUNKS_PER_TASK = 128
_SELECTING = ("getitem-", "shuffle-", "coversweep-", "original-coversweep-")

Read = Callable[[str], Array | None]  # a variable's values (cell, trial); those below 0 and NaN are missing


class Quantity(NamedTuple):
    """A variable, with a second that stands in where it is missing."""

    name: str
    stand_in: str | None = None
    is_zero: bool = False  # count the zeros of `name`, and not its values


def check_criterion(criterion: str) -> None:
    if criterion not in ("auc", "threshold"):
        raise InputError(f'criterion is "auc" or "threshold", not {criterion!r}.')


def separation(selection: Selection, criterion: str) -> Quantity:
    check_criterion(criterion)
    if "count" in selection.given:
        return Quantity("count") if criterion == "auc" else Quantity("count_threshold", "count")
    return Quantity("separated") if criterion == "auc" else Quantity("errors", "separated", is_zero=True)


class Tally(NamedTuple):
    """Sums over (cell, group), for the cells that hold anything."""

    cells: Ints  # (cell, 3): positions in the selection, in ascending order
    done: Floats
    total: Floats
    squares: Floats
    failed: Floats

    def take(self, chosen: Any) -> "Tally":
        return Tally._make(part[chosen] for part in self)

    def curves(self, axes: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], "Tally"]]:
        """The cells that share their positions along `axes`."""
        members = defaultdict(list)
        for index, key in enumerate(self.cells[:, axes].tolist()):
            members[tuple(key)].append(index)
        return ((key, self.take(np.array(chosen))) for key, chosen in members.items())

    def per_labeling(self, sizes: Ints) -> "Tally":
        """Counts of labelings as fractions of all 2^N."""
        return self.divided(2.0 ** sizes[self.cells[:, 1]])

    def divided(self, by: Array) -> "Tally":
        return self._replace(total=self.total / by[:, None], squares=self.squares / by[:, None] ** 2)


def tally(selection: Selection, quantity: Quantity, groups: int = 1) -> Any:
    """A delayed Tally."""
    names = [name for name in (quantity.name, quantity.stand_in, "status") if name]
    stored = _as_stored(selection, names)
    pieces = (
        _stored_pieces(selection, stored, quantity, groups)
        if stored
        else _computed_pieces(selection, names, quantity, groups)
    )
    while len(pieces) > 32:
        pieces = [delayed(_combined)(groups, pieces[at : at + 32]) for at in range(0, len(pieces), 32)]
    return delayed(_combined)(groups, pieces)


def _as_stored(selection: Selection, names: list[str]) -> StoredVariable | None:
    """The stored variable, if the values are provably a plain selection of a store with consecutive trials."""
    cube, found = selection.given, []
    for name in names:
        layers = getattr(getattr(cube[name].data, "dask", None), "layers", {})
        origins = [OPENED[layer] for layer in layers if layer in OPENED]
        if len(origins) != 1 or origins[0].name != name or not all(layer.startswith(_SELECTING) for layer in layers):
            return None
        if cube[name].dims != cube["status"].dims:
            return None
        found += origins
    tokens = {stored.token for stored in found} | {
        cube[name].encoding.get("source") if name in cube.coords else None for name in selection.dimensions
    }
    return found[0] if len(tokens) == 1 and len(selection.trials) and (np.diff(selection.trials) == 1).all() else None


def _stored_pieces(selection: Selection, stored: StoredVariable, quantity: Quantity, groups: int) -> list[Any]:
    """Read only the chunks that exist and are selected, as the small integers that they are."""
    chunks, (height, width) = stored.chunks_on_disk, stored.chunks_on_disk.shape
    positions: list[dict[int, list[int]]] = []
    for labels, axis in zip((selection.observers, selection.sizes, selection.d), stored.axes, strict=True):
        index_of = {label: index for index, label in enumerate(axis.tolist())}
        positions.append(defaultdict(list))
        for position, label in enumerate(labels.tolist()):
            positions[-1][index_of[label]].append(position)
    first, last, work = int(selection.trials[0]), int(selection.trials[-1]) + 1, []
    for place in sorted(chunks.places(), key=lambda place: (place.observer, place.d)):
        trials = range(max(first, place.trials * width), min(last, (place.trials + 1) * width))
        if trials and place.observer in positions[0] and place.d in positions[2]:
            rows = [(row, size) for row in range(height) for size in positions[1].get(place.sizes * height + row, ())]
            for observer, d in itertools.product(positions[0][place.observer], positions[2][place.d]) if rows else ():
                work.append((place, [row for row, _ in rows], trials, [(observer, size, d) for _, size in rows]))
    tasks = (work[at : at + _CHUNKS_PER_TASK] for at in range(0, len(work), _CHUNKS_PER_TASK))
    return [delayed(functools.partial(_read_and_sum, chunks, task, quantity, groups), pure=False)() for task in tasks]


def _read_and_sum(chunks: Chunks, work: list[Any], quantity: Quantity, groups: int) -> Tally:
    require_visible(chunks.store)

    def read(place: Place, rows: list[int], trials: range, name: str) -> Array | None:
        if (values := chunks.read(name, place)) is None:
            return None
        values = values[:, trials.start % values.shape[1] :][:, : len(trials)]
        return values[: len(rows)] if rows == [*range(len(rows))] else values[rows]

    parts = (
        _summed(functools.partial(read, place, rows, trials), np.array(cells), trials.start, quantity, groups)
        for place, rows, trials, cells in work
    )
    return _combined(groups, parts)


def _computed_pieces(selection: Selection, names: list[str], quantity: Quantity, groups: int) -> list[Any]:
    """Any other cube, block by block. Trials are grouped by their position."""
    first = selection.variable(names[0])
    if 0 in first.shape:
        return []
    blocks = [selection.variable(name).rechunk(first.chunks).to_delayed() for name in names]
    starts = [np.cumsum([0, *lengths]).tolist() for lengths in first.chunks]
    return [
        delayed(
            functools.partial(_sum_block, names, [starts[axis][at] for axis, at in enumerate(index)], quantity, groups),
            pure=False,
        )(*(each[index] for each in blocks))
        for index in np.ndindex(blocks[0].shape)
    ]


def _sum_block(names: list[str], corner: list[int], quantity: Quantity, groups: int, *blocks: Array) -> Tally:
    cells = np.indices(blocks[0].shape[:3]).reshape(3, -1).T + corner[:3]
    flat = {name: block.reshape(len(cells), -1) for name, block in zip(names, blocks, strict=True)}
    return _summed(flat.get, cells, corner[3], quantity, groups)


def _summed(read: Read, cells: Ints, first_trial: int, quantity: Quantity, groups: int) -> Tally:
    def by_group(values: Array) -> Floats:
        return _grouped(values, first_trial, groups)

    values, present = _values(read, quantity)
    done = total = squares = failed = np.zeros((len(cells), groups))
    if values is not None and present is not None:
        done, total = by_group(present), by_group(values)
        squares = total if values.dtype == bool else by_group(np.square(values, dtype=float))
    if (present is None or done.sum() < present.size) and (status := read("status")) is not None:
        failed = by_group((status >= schema.FIRST_FAILURE) & (True if present is None else ~present))
    return Tally(cells, done, total, squares, failed).take((done + failed).any(axis=1))


def _values(read: Read, quantity: Quantity) -> tuple[Array | None, Array | None]:
    """The values with 0 for the missing ones, and which are present."""
    values, present, stored = None, None, read(quantity.name)
    if stored is not None:
        present = stored >= 0
        if quantity.is_zero:
            values = stored == 0
        else:
            values = stored > 0 if quantity.name == "separated" else np.where(present, stored, 0)
    if quantity.stand_in and (present is None or not present.all()):
        other, other_present = _values(read, Quantity(quantity.stand_in))
        if present is None or values is None:
            return other, other_present
        if other is not None and other_present is not None:
            unknown = ~present.any(axis=1, keepdims=True)  # a cell whose observer stores no such variable
            return np.where(unknown, other, values), np.where(unknown, other_present, present)
    return values, present


def _grouped(values: Array, first_trial: int, groups: int) -> Floats:
    before, after = first_trial % GROUPS, -(first_trial + values.shape[1]) % GROUPS
    rounds = (np.pad(values, ((0, 0), (before, after))) if before or after else values).reshape(len(values), -1, GROUPS)
    if values.dtype == bool:  # narrow sums are many times faster
        sums = rounds.view(np.uint8).sum(axis=1, dtype=np.uint8 if rounds.shape[1] < 256 else np.uint32)
    else:
        sums = rounds.sum(axis=1, dtype=float)
    return np.asarray(sums if groups > 1 else np.sum(sums, axis=1, keepdims=True), float)


def _combined(groups: int, parts: Iterable[Tally]) -> Tally:
    alike: dict[bytes, Tally] = {}  # most parts are further trials of the same cells, which need no sorting
    for part in parts:
        earlier = alike.get(key := part.cells.tobytes())
        alike[key] = part if earlier is None else Tally(part.cells, *map(np.add, earlier[1:], part[1:]))
    nothing = Tally(np.zeros((0, 3), int), *np.zeros((4, 0, groups)))
    joined = Tally(*map(np.concatenate, zip(nothing, *alike.values(), strict=True)))
    if not len(joined.cells):
        return joined
    joined = joined.take(np.lexsort(joined.cells.T[::-1]))
    firsts = np.flatnonzero(np.append(True, np.diff(joined.cells, axis=0).any(axis=1)))
    return Tally(joined.cells[firsts], *(np.add.reduceat(sums, firsts) for sums in joined[1:]))
