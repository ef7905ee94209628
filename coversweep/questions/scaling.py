"""Strong and weak scaling of a sweep."""

import contextlib
import dataclasses
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from coversweep.storage import journal
from coversweep.storage.location import locate
from coversweep.sweeps.clusters.description import Cluster
from coversweep.sweeps.run import Where, run_sweep
from coversweep.sweeps.spec import Spec, Sweep, parse_spec
from coversweep.tasks.cores import worker_count
from coversweep.tasks.errors import InputError
from coversweep.tasks.notes import note


def scaling(spec: Spec, workers: Sequence[int], cluster: Cluster | None = None) -> pd.DataFrame:
    """Time the sweep as it is (strong), and with trials in proportion to the workers (weak), into scratch stores.

    Workers are threads, or jobs of the cluster. Speed-up is against the fewest workers, taken as that many.
    """
    sweep, counts, rows = parse_spec(spec), sorted({worker_count(count) for count in workers}), []
    for count in counts:
        with _prepared(count, cluster) as where:
            _timed(dataclasses.replace(sweep, trials=min(sweep.trials, count)), where)  # loads the kernels
            for mode, trials in (("strong", sweep.trials), ("weak", sweep.trials * count // counts[0])):
                note(f"{mode} scaling with {count} worker{'s' * (count > 1)}")
                measured = (
                    rows[-1]
                    if rows and count == counts[0]
                    else _timed(dataclasses.replace(sweep, trials=trials), where)
                )
                rows.append(measured | {"mode": mode, "workers": count, "trials": trials})
    table = pd.DataFrame(rows).sort_values(["mode", "workers"], ignore_index=True)
    rate = table["trials"] / table["wall_seconds"]
    table["speedup"] = counts[0] * rate / rate.groupby(table["mode"]).transform("first")
    table["efficiency"] = table["speedup"] / table["workers"]
    slots = table["workers"] * (cluster.cores if cluster else 1)
    table["idle_seconds"] = (slots * table["wall_seconds"] - table["task_seconds"]).clip(lower=0)
    return table[
        [
            "mode",
            "workers",
            "trials",
            "wall_seconds",
            "speedup",
            "efficiency",
            "task_seconds",
            "idle_seconds",
            "driver_seconds",
            "storing_seconds",
        ]
    ]


@contextlib.contextmanager
def _prepared(count: int, cluster: Cluster | None) -> Iterator[Where]:
    if cluster is None:
        yield Where(count)
        return
    from coversweep.sweeps.clusters.connect import quiet_dask
    from coversweep.sweeps.clusters.launch import started

    if cluster.kind == "ssh" and count > len(cluster.hosts):
        raise InputError(f"The cluster file lists {len(cluster.hosts)} hosts, too few for {count} workers.")
    with (
        quiet_dask(),
        started(cluster.model_copy(update={"jobs": count, "hosts": cluster.hosts[:count]})) as (client, scale),
    ):
        while len(client.nthreads()) < count:
            scale(1e12)
            time.sleep(0.2)
        yield Where(client=client)


def _timed(sweep: Sweep, where: Where) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        run_sweep(sweep, Path(folder), where, shown=False)
        return journal.timings(locate(folder))[-1]
