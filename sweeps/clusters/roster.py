"""Watching who is in the cluster, and vetting each worker as it joins. This runs in the client's event loop."""

import asyncio
import contextlib
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from coversweep.sweeps import environment
from coversweep.sweeps.clusters import on_worker
from coversweep.sweeps.plan import size_in_bytes
from coversweep.sweeps.spec import Sweep
from coversweep.tasks.sources import RealData

_POLL_SECONDS, _SCHEDULER_PATIENCE = 0.2, 60
# Sent as text for `eval`: no pickled function is safe on a worker whose Python is not yet known.
_DESCRIBE = "__import__('importlib').import_module('coversweep.sweeps.environment').describe()"


class Joined(NamedTuple):
    address: str
    threads: int
    environment: dict[str, Any]


class Refused(NamedTuple):
    address: str
    reason: str


class Left(NamedTuple):
    address: str


class SchedulerLost(NamedTuple):
    pass


class Roster:
    def __init__(self, client: Any, sweep: Sweep, memory_needed: int, tell: Callable[[Any], None]) -> None:
        self.run = uuid.uuid4().hex
        self._client, self._memory_needed, self._tell = client, memory_needed, tell
        self._data = sweep.source.values if isinstance(sweep.source, RealData) else None
        self._uses_estimators = any(entry.observer.may_fail for entry in sweep.entries)
        self._vettings: dict[str, asyncio.Task[None]] = {}
        self.to_vet_again: set[str] = set()

    @property
    def is_vetting(self) -> bool:
        return not all(vetting.done() for vetting in list(self._vettings.values()))

    async def watch(self) -> None:
        try:
            while self._client.status == "running":
                present = await asyncio.wait_for(self._client.nthreads(), _SCHEDULER_PATIENCE)
                for address in [
                    address for address in self._vettings if address not in present or address in self.to_vet_again
                ]:
                    self._vettings.pop(address).cancel()
                    self.to_vet_again.discard(address)
                    self._tell(Left(address))
                for address in present.keys() - self._vettings.keys():
                    self._vettings[address] = asyncio.create_task(self._vet(address, present[address]))
                await asyncio.sleep(_POLL_SECONDS + len(present) / 1000)
        except (OSError, RuntimeError, AttributeError):  # the ways in which a client that is closing fails
            pass
        finally:
            self._tell(SchedulerLost())
            for vetting in self._vettings.values():
                vetting.cancel()

    async def _vet(self, address: str, threads: int) -> None:
        try:
            described = (await self._client.run(eval, _DESCRIBE, workers=[address]))[address]
            reason = environment.mismatch(described, self._uses_estimators)
            if not reason and described["memory"] < self._memory_needed:
                reason = (
                    f"it has {size_in_bytes(described['memory'])} of memory, and a task needs "
                    f"{size_in_bytes(self._memory_needed)}"
                )
            if not reason:
                await self._client.run(on_worker.prepare, self.run, self._data, workers=[address])
        except (OSError, KeyError):  # it left, or is out of reach for now
            await asyncio.sleep(1)
            self.to_vet_again.add(address)
        except Exception as error:
            self._tell(Refused(address, f"coversweep does not load there ({type(error).__name__}: {error})"))
        else:
            fitting = max(1, described["memory"] // max(1, self._memory_needed))
            self._tell(Refused(address, reason) if reason else Joined(address, min(threads, fitting), described))

    async def release(self, addresses: list[str]) -> None:
        with contextlib.suppress(Exception):  # a worker that is gone needs no releasing
            await asyncio.wait_for(
                self._client.run(on_worker.release, self.run, workers=addresses, on_error="ignore"), 3
            )
