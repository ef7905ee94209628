"""Strong and weak scaling of a sweep."""

import contextlib
import dataclasses
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from coversweep.storage import journal
from coversweep.storage.location import locate
from coversweep.sweeps.clusters.description import Cluster, ClusterName, read_cluster
from coversweep.sweeps.run import Where, run_sweep
from coversweep.sweeps.spec import Spec, Sweep, parse_spec
from coversweep.tasks.cores import worker_count
from coversweep.tasks.errors import InputError
from coversweep.tasks.notes import note


def scaling(spec: Spec, workers: Iterable[int], cluster: ClusterName | None = None) -> pd.DataFrame:
    """Time the sweep as it is (strong), and with trials in proportion to the workers (weak), into scratch stores.

    Workers are threads, or jobs of the cluster. Speed-up is against the fewest workers, taken as that many.
    """
    sweep, counts, rows = parse_spec(spec), sorted({worker_count(count) for count in workers}), list[dict[str, Any]]()
    described = None if cluster is None else read_cluster(cluster)
    for count in counts:
        with _prepared(count, described) as where:
            timed(dataclasses.replace(sweep, trials=min(sweep.trials, count)), where)  # loads the kernels
            for mode, trials in (("strong", sweep.trials), ("weak", sweep.trials * count // counts[0])):
                note(f"{mode} scaling with {count} worker{'s' * (count > 1)}")
                measured = (
                    rows[-1] if rows and count == counts[0] else timed(dataclasses.replace(sweep, trials=trials), where)
                )
                rows.append(measured | {"mode": mode, "workers": count, "trials": trials})
    table = pd.DataFrame(rows).sort_values(["mode", "workers"], ignore_index=True)
    rate = table["trials"] / table["wall_seconds"]
    table["speedup"] = counts[0] * rate / rate.groupby(table["mode"]).transform("first")
    table["efficiency"] = table["speedup"] / table["workers"]
    slots = table["workers"] * (described.cores if described else 1)
    table["idle_seconds"] = (slots * table["wall_seconds"] - table["task_seconds"]).clip(lower=0)
    seconds = [f"{part}_seconds" for part in ("wall", "task", "idle", "driver", "storing")]
    return table[["mode", "workers", "trials", "speedup", "efficiency", *seconds]]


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


def timed(sweep: Sweep, where: Where) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        run_sweep(sweep, Path(folder), where, shown=False)
        return journal.timings(locate(folder))[-1]
