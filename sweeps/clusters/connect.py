"""An executor on a given client, at a scheduler's address, or on a cluster that is started for the run."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from typing import Any

from distributed import Client

from coversweep.sweeps.clusters.description import ClusterName, read_cluster
from coversweep.sweeps.clusters.keys import KeysFolder, read_keys
from coversweep.sweeps.clusters.launch import started
from coversweep.sweeps.clusters.pool import Pool
from coversweep.sweeps.graphs import Executor
from coversweep.sweeps.spec import Sweep
from coversweep.tasks.errors import InputError


@contextlib.contextmanager
def distributed_executor(
    sweep: Sweep, memory_needed: int, client: Any, cluster: ClusterName | None, keys: KeysFolder
) -> Iterator[Executor]:
    scale: Callable[[float], None] = lambda cpu_seconds: None  # noqa: E731
    with contextlib.ExitStack() as stack:
        if cluster is not None:
            stack.enter_context(quiet_dask())
            client, scale = stack.enter_context(started(read_cluster(cluster)))
        elif isinstance(client, str):
            client = stack.enter_context(connected(client, keys))
        elif not isinstance(client, Client) or client.status != "running":
            raise InputError("client must be a running distributed.Client, or a scheduler's address.")
        yield stack.enter_context(contextlib.closing(Pool(client, sweep, memory_needed, scale)))


@contextlib.contextmanager
def connected(address: str, keys: KeysFolder) -> Iterator[Any]:
    """Named keys insist on TLS. Without them a tls:// address uses Dask's configuration, or our default keys."""
    import dask.config

    if "@" in address:
        raise InputError("A scheduler's address is tls://HOST:PORT, and holds no credentials.")
    ours = keys is not None or (
        address.startswith("tls://") and not dask.config.get("distributed.comm.tls.ca-file", None)
    )
    security = read_keys(keys).security() if ours else None
    with quiet_dask():
        try:
            client = Client(address, security=security, timeout=10, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"No scheduler answers at {address} ({error}). "
                "Check the address, and that both sides hold the same keys."
            ) from None
        try:
            yield client
        finally:
            with contextlib.suppress(OSError):
                client.close(timeout=5)


@contextlib.contextmanager
def quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for every lost connection. We expect those, and say what matters in our own words."""
    names = "distributed", "distributed.client", "tornado", "tornado.application", "dask_jobqueue"
    loggers = [logging.getLogger(name) for name in names]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
