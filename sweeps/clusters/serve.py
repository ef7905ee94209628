"""A scheduler and workers that speak only TLS to other machines."""

import asyncio
import contextlib
import os
import signal
import sys
import threading
from typing import Any

import psutil
from distributed import Nanny, Scheduler
from distributed.comm.addressing import get_address_host
from distributed.utils import get_ip

from coversweep.sweeps.clusters.keys import Keys
from coversweep.tasks.errors import InputError, RunError
from coversweep.tasks.notes import note

LOOPBACK_HTTP = "127.0.0.1:0"  # Dask always serves plain HTTP somewhere


def scheduler_options(host: str | None, interface: str | None, port: int) -> dict[str, Any]:
    where = {"host": host} if host else {"interface": interface} if interface else {}
    return where | {
        "port": port,
        "protocol": "tls://",
        "dashboard": False,
        "dashboard_address": LOOPBACK_HTTP,
        "worker_ttl": "60s",
    }


def serve_scheduler(host: str | None, port: int, keys: Keys) -> None:
    async def serve() -> None:
        async with Scheduler(security=keys.security(), **scheduler_options(host, None, port)) as scheduler:
            print(scheduler.address, flush=True)
            await scheduler.finished()

    try:
        asyncio.run(serve())
    except (RuntimeError, OSError) as error:
        raise InputError(f"The scheduler cannot start: {error.__cause__ or error}. Check --host and --port.") from None


def serve_worker(address: str, keys: Keys, threads: int, memory: str | None, patience: float) -> None:
    """Work, and rejoin after any break, until the scheduler has been out of reach for `patience` seconds."""
    if not address.startswith("tls://"):
        raise InputError("A worker takes the tls:// address that `coversweep scheduler` prints.")

    async def serve() -> None:
        while True:
            options: dict[str, Any] = {
                "host": get_ip(get_address_host(address)),  # else it listens on every interface
                "nthreads": threads,
                "memory_limit": memory or "auto",
                "dashboard": False,
                "dashboard_address": LOOPBACK_HTTP,
            }
            async with Nanny(
                address, security=keys.security(), death_timeout=patience, silence_logs=40, **options
            ) as nanny:
                note(f"Working for {address} as {nanny.worker_address}.")
                await nanny.finished()
            await asyncio.sleep(1)

    signal.signal(signal.SIGTERM, lambda *_: _end())
    try:
        asyncio.run(serve())
    except ValueError as error:
        raise InputError(f"The worker cannot start: {error}. Check the address and --memory.") from None
    except (RuntimeError, OSError) as error:
        raise RunError(f"The scheduler at {address} cannot be reached: {error.__cause__ or error}") from None


def end_with_stdin() -> None:
    def wait() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        _end()

    threading.Thread(target=wait, daemon=True).start()


def _end() -> None:
    """At once: tasks are pure, so there is nothing to wind up."""
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            child.kill()
    os._exit(0)
