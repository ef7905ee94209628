"""Starting a cluster for one run: a scheduler in this process, and workers from a queue, over SSH, or here."""

import asyncio
import contextlib
import json
import math
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from distributed import Client, Scheduler, SpecCluster

from coversweep.sweeps.clusters.description import QUEUES, Cluster
from coversweep.sweeps.clusters.keys import Keys, new_keys, write_keys
from coversweep.sweeps.clusters.serve import LOOPBACK_HTTP, scheduler_options
from coversweep.tasks.errors import InputError, RunError, missing_extra
from coversweep.tasks.notes import note

Scale = Callable[[float], None]  # hears the CPU seconds that are left
_SECONDS_WORTH_A_JOB = 30  # per core
_REVIEW_SECONDS = 3
_SUBMITTERS = {"slurm": "sbatch", "pbs": "qsub", "sge": "qsub"}


@contextlib.contextmanager
def started(cluster: Cluster) -> Iterator[tuple[Any, Scale]]:
    with contextlib.ExitStack() as stack:
        try:
            dask_cluster, scale = (_queued if cluster.kind in QUEUES else _hosted)(cluster, stack)
        except (RuntimeError, OSError, ValueError) as error:
            if isinstance(error, InputError | RunError):
                raise
            raise InputError(
                f"The cluster cannot start: {error}. Check host, interface and port in its file."
            ) from None
        yield stack.enter_context(Client(dask_cluster, set_as_default=False)), _now_and_then(scale)


def _now_and_then(scale: Scale) -> Scale:
    due = 0.0

    def limited(cpu_seconds: float) -> None:
        nonlocal due
        if time.monotonic() >= due and cpu_seconds > 0:
            scale(cpu_seconds)
            due = time.monotonic() + _REVIEW_SECONDS

    return limited


def _queued(cluster: Cluster, stack: contextlib.ExitStack) -> tuple[Any, Scale]:
    try:
        import dask_jobqueue
    except ImportError:
        raise missing_extra("A queue cluster", "cluster") from None
    if not shutil.which(_SUBMITTERS[cluster.kind]):
        raise InputError(
            f"{_SUBMITTERS[cluster.kind]} is not on the PATH. "
            f"Run this on a machine that can submit {cluster.kind} jobs."
        )
    folder = Path(cluster.folder).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    keys = write_keys(stack.enter_context(tempfile.TemporaryDirectory(prefix="keys-", dir=folder)))
    kind, options = getattr(dask_jobqueue, f"{cluster.kind.upper()}Cluster"), queue_options(cluster, folder)
    scheduler = scheduler_options(cluster.host, cluster.interface, cluster.port)
    queue = stack.enter_context(
        kind(security=keys.security(), protocol="tls://", scheduler_options=scheduler, silence_logs=False, **options)
    )
    note(f"Submitting up to {cluster.jobs} {cluster.kind} jobs. Their logs go to {folder}.")
    return queue, _Jobs(queue, cluster).scale


class _Jobs:
    """Keeps as many jobs in the queue as the work is worth. Asking again replaces those past their wall time."""

    def __init__(self, queue: Any, cluster: Cluster) -> None:
        self._queue, self._cluster = queue, cluster
        self._any_accepted, self._refusals = False, set[str]()

    def scale(self, cpu_seconds: float) -> None:
        seconds = cpu_seconds / self._cluster.cores
        at_work = min(len(self._queue.observed), math.ceil(seconds))  # worth keeping to the end
        wanted = min(self._cluster.jobs, max(at_work, math.ceil(seconds / _SECONDS_WORTH_A_JOB)))
        for refusal in self._queue.sync(self._submit, wanted):
            if not self._any_accepted:
                raise RunError(f"The queue refused a job ({refusal}). Mend the cluster file.")
            if refusal not in self._refusals:  # a quota or a busy controller must not end a long sweep
                self._refusals.add(refusal)
                note(f"The queue refused a job ({refusal}). The sweep goes on, and asks again.")

    async def _submit(self, jobs: int) -> list[str]:
        """The queue's reasons for the jobs that it refuses."""
        self._queue.scale(jobs=jobs)
        # Awaiting the cluster itself would drop the errors of jobs that were refused before.
        with contextlib.suppress(RuntimeError):
            await self._queue._correct_state()
        ends = await asyncio.gather(*self._queue.workers.values(), return_exceptions=True)
        refusals = [" ".join(str(end).rpartition("stderr:")[2].split()) for end in ends if isinstance(end, Exception)]
        self._any_accepted |= len(refusals) < len(ends)
        return refusals


def queue_options(cluster: Cluster, folder: Path) -> dict[str, Any]:
    """dask-jobqueue's arguments. Kernels release the GIL, so a job is one process with a thread per core."""
    return {
        "name": "coversweep",
        "cores": cluster.cores,
        "processes": 1,
        "memory": cluster.memory,
        "walltime": cluster.walltime,
        "queue": cluster.queue,
        "project" if cluster.kind == "sge" else "account": cluster.account,
        "python": shlex.quote(cluster.python),
        "job_extra_directives": list(cluster.directives),
        "job_script_prologue": list(cluster.prologue),
        "log_directory": str(folder),
        "death_timeout": 60,  # a job that starts after the driver has died ends by itself
        "worker_extra_args": ["--no-dashboard", "--dashboard-address", LOOPBACK_HTTP],
    }


def _hosted(cluster: Cluster, stack: contextlib.ExitStack) -> tuple[Any, Scale]:
    keys, here = new_keys(), cluster.kind == "local"
    options = scheduler_options(cluster.host or ("127.0.0.1" if here else None), cluster.interface, cluster.port)
    scheduler = {"cls": Scheduler, "options": options | {"security": keys.security()}}
    dask_cluster = stack.enter_context(SpecCluster(scheduler=scheduler, security=keys.security(), silence_logs=False))
    worker = [
        cluster.python,
        "-P",
        "-m",
        "coversweep",
        "worker",
        dask_cluster.scheduler_address,
        "--keys",
        "-",
        "--threads",
        str(cluster.cores),
    ]
    worker += ["--memory", cluster.memory] if cluster.memory else []
    remote = [
        [*cluster.ssh, "-o", "BatchMode=yes", "-o", "ServerAliveInterval=15", host, shlex.join(worker)]
        for host in cluster.hosts
    ]
    processes = stack.enter_context(contextlib.closing(_Processes([worker] * cluster.jobs if here else remote, keys)))
    return dask_cluster, lambda cpu_seconds: processes.keep_running(anyone_working=bool(dask_cluster.observed))


class _Processes:
    """Each worker gets its keys on stdin, and ends when that closes, as it does however the driver dies."""

    def __init__(self, commands: list[list[str]], keys: Keys) -> None:
        self._commands, self._keys = commands, keys
        self._running = [self._start(command) for command in commands]
        self._restarts, self._anyone_worked = [0] * len(commands), False

    def _start(self, command: list[str]) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, start_new_session=True, bufsize=0)
        with contextlib.suppress(BrokenPipeError):
            assert process.stdin is not None
            process.stdin.write(json.dumps(list(self._keys)).encode() + b"\n")
        return process

    def keep_running(self, anyone_working: bool) -> None:
        self._anyone_worked |= anyone_working
        ended = [at for at, process in enumerate(self._running) if process.poll() is not None]
        if not self._anyone_worked and len(ended) == len(self._running):
            raise RunError(
                "No worker could be started; the lines above say why. Check hosts and python in the cluster file."
            )
        for at in ended if self._anyone_worked else ():
            self._restarts[at] += 1
            if self._restarts[at].bit_count() == 1:  # ever less often, for a host that stays down
                self._running[at].communicate()
                self._running[at] = self._start(self._commands[at])

    def close(self) -> None:
        for process in self._running:
            assert process.stdin is not None
            process.stdin.close()
        for process in self._running:
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
