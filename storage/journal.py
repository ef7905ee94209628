"""Small JSON records beside the arrays: what was asked for, why trials failed, and how long runs took."""

import json
from typing import Any, NamedTuple

from coversweep.storage.location import PRIVATE, Location

_EXAMPLES = 3
_REASONS_PER_OBSERVER = 20


class Request(NamedTuple):
    """These observers, at these sizes for each d, for the first `trials` trials."""

    observers: list[str]
    cells: dict[int, list[int]]
    trials: int

    def covers(self, other: "Request") -> bool:
        return (
            self.trials >= other.trials
            and set(self.observers) >= set(other.observers)
            and all(set(self.cells.get(d, ())) >= set(sizes) for d, sizes in other.cells.items())
        )


def _read(store: Location, name: str) -> list[Any]:
    """No result depends on a record, so one that a power cut has damaged counts as empty."""
    try:
        return list(json.loads(store.get(f"{PRIVATE}/{name}.json") or b"[]"))
    except ValueError:
        return []


def _write(store: Location, name: str, entries: list[Any]) -> None:
    store.put(f"{PRIVATE}/{name}.json", json.dumps(entries).encode())


def requests(store: Location) -> list[Request]:
    return [
        Request(labels, {int(d): sizes for d, sizes in cells.items()}, trials)
        for labels, cells, trials in _read(store, "requests")
    ]


def add_requests(store: Location, new: list[Request]) -> None:
    kept = before = requests(store)
    for request in new:
        if not any(old.covers(request) for old in kept):
            kept = [*(old for old in kept if not request.covers(old)), request]
    if kept != before:
        _write(store, "requests", kept)


def failures(store: Location) -> list[dict[str, Any]]:
    """Each has an observer, a reason, a count, and examples as [size, d, trial]."""
    return _read(store, "failures")


def add_failures(store: Location, new: list[tuple[str, str, list[int]]], retried: set[str]) -> None:
    """Record (observer, reason, example)s, and forget the older failures of observers that are being retried."""
    entries = {
        (entry["observer"], entry["reason"]): entry for entry in failures(store) if entry["observer"] not in retried
    }
    for observer, reason, example in new:
        if (observer, reason) not in entries and sum(key[0] == observer for key in entries) >= _REASONS_PER_OBSERVER:
            reason = "other reasons"
        entry = entries.setdefault(
            (observer, reason), {"observer": observer, "reason": reason, "count": 0, "examples": []}
        )
        entry["count"] += 1
        entry["examples"] = [*entry["examples"], example][:_EXAMPLES]
    _write(store, "failures", list(entries.values()))


def timings(store: Location) -> list[dict[str, Any]]:
    return _read(store, "timings")


def add_timing(store: Location, timing: dict[str, Any]) -> None:
    _write(store, "timings", [*timings(store), timing])
