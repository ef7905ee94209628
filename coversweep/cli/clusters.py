"""Commands for a cluster that is started by hand."""

import json
import sys

import click

from coversweep.cli import options
from coversweep.cli.app import command
from coversweep.cli.output import show


@command("coversweep keys")
@click.argument("folder", required=False, type=options.PATH)
def keys(folder: str | None) -> None:
    """Make TLS keys that only you can read. Copy them to each host."""
    from coversweep.sweeps.clusters.keys import keys_folder, write_keys

    write_keys(folder)
    show(keys_folder(folder))


@command("coversweep scheduler --host 10.0.0.1")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", default=8786, type=click.IntRange(0, 65535))
@options.keys
def scheduler(host: str, port: int, keys: str | None) -> None:
    """Start a scheduler that speaks TLS, and print its address."""
    from coversweep.sweeps.clusters.keys import read_keys
    from coversweep.sweeps.clusters.serve import serve_scheduler

    serve_scheduler(host, port, read_keys(keys))


@command("coversweep worker tls://10.0.0.1:8786")
@click.argument("address")
@options.keys
@click.option("--threads", type=int, help="[default: one per core]")
@click.option("--memory", help="Such as 4GB. Past it the worker restarts.  [default: the machine's]")
@click.option("--patience", default=600.0, help="Seconds to wait for a scheduler that is out of reach.")
def worker(address: str, keys: str | None, threads: int | None, memory: str | None, patience: float) -> None:
    """Start a worker for a scheduler."""
    from coversweep.sweeps.clusters.keys import Keys, read_keys
    from coversweep.sweeps.clusters.serve import end_with_stdin, serve_worker
    from coversweep.tasks.cores import worker_count

    if keys == "-":  # how a driver starts its own workers
        held = Keys(*json.loads(sys.stdin.readline()))
        end_with_stdin()
    else:
        held = read_keys(keys)
    serve_worker(address, held, worker_count(threads), memory, patience)
