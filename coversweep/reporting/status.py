"""What a store holds, and where it came from."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from coversweep.reporting.cells import aligned
from coversweep.storage import journal, schema
from coversweep.storage.inventory import census
from coversweep.storage.location import StoreName, locate
from coversweep.storage.manifest import Manifest, read_manifest
from coversweep.tasks.errors import some

_TOTALS = ("done", "failed", "missing")


@dataclass(frozen=True, repr=False)
class Status:
    store: str
    manifest: Manifest
    counts: dict[str, Counter[str]]
    failures: list[dict[str, Any]]
    timings: list[dict[str, Any]]

    @classmethod
    def of(cls, store: StoreName) -> "Status":
        location = locate(store)
        manifest = read_manifest(location)
        counts = census(location, manifest)
        failures = [entry for entry in journal.failures(location) if counts[entry["observer"]]["failed"]]
        return cls(str(location), manifest, counts, failures, journal.timings(location))

    def total(self, name: str) -> int:
        return sum(count[name] for count in self.counts.values())

    def trials(self) -> dict[str, list[Any]]:
        """By column. Ways of ending that never occurred are left out."""
        names = [*_TOTALS, *(name for name in schema.STATUS_MEANINGS[1:] if self.total(name))]
        return {"observer": list(self.counts)} | {
            name: [count[name] for count in self.counts.values()] for name in names
        }

    def facts(self) -> dict[str, str]:
        manifest = self.manifest
        facts = {"experiment": manifest.experiment, "seed": str(manifest.seed), "points": json.dumps(manifest.points)}
        facts |= {"labels": manifest.labels} if manifest.experiment == "cover" else {}
        facts |= {manifest.size_name: some(sorted(manifest.sizes), 12), "d": some(sorted(manifest.d), 12)}
        facts |= {"trials": f"{manifest.trials:,}", "format": str(schema.FORMAT)}
        workers = [each for timing in self.timings for each in timing["worker_environments"]]
        environments = (
            ", ".join([*(f"{name} {version}" for name, version in each["versions"].items()), each["cpu"]])
            for each in manifest.runs + workers
        )
        facts["versions"] = "; ".join(dict.fromkeys(environments))
        if self.timings:
            last = self.timings[-1]
            facts["last run"] = f"{last['started']}, {last['wall_seconds']:.1f} s on {len(last['workers'])} workers"
        return facts

    def failure_lines(self) -> list[str]:
        return [
            f"{entry['observer']}: {entry['count']:,} × {entry['reason']} "
            f"(such as {self.manifest.size_name} = {size}, d = {d}, trial {trial})"
            for entry in self.failures
            for size, d, trial in entry["examples"][:1]
        ]

    def __repr__(self) -> str:
        facts = [f"{name:<11} {value}" for name, value in ({"store": self.store} | self.facts()).items()]
        failures = ["", "Failed trials, which the next run retries:", *self.failure_lines()] if self.failures else []
        return "\n".join([*facts, "", *aligned(self.trials()), *failures])

    def to_dict(self) -> dict[str, Any]:
        totals = {name: self.total(name) for name in _TOTALS}
        observers = {label: {name: count[name] for name in (*_TOTALS, *count)} for label, count in self.counts.items()}
        records = {"failures": self.failures, "provenance": asdict(self.manifest), "timings": self.timings}
        return {"store": self.store, **totals, "observers": observers, **records}
