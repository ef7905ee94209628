"""Real processes for the fault tests. Everything listens on loopback or in a namespace of our own."""

import contextlib
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil

import coversweep as cs
from coversweep.reporting.status import Status

COMMAND = [sys.executable, "-m", "coversweep"]


class Processes:
    """Starts processes, and finds all their descendants by a mark in the environment, even orphans."""

    def __init__(self):
        self._mark = uuid.uuid4().hex

    def start(self, *arguments, prefix=(), command=COMMAND, env=None):
        log = Path(f"{uuid.uuid4().hex[:8]}.log").absolute()
        with log.open("w") as file:
            process = subprocess.Popen(
                [*map(str, [*prefix, *command, *arguments])],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env=os.environ | {"COVERSWEEP_TEST_MARK": self._mark} | (env or {}),
                start_new_session=True,
            )
        process.said = log.read_text
        return process

    def run(self, *arguments, code=0, **options):
        return finish(self.start(*arguments, **options), code)

    def alive(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                found += [process] * (process.environ().get("COVERSWEEP_TEST_MARK") == self._mark)
        return found

    def close(self):
        for process in self.alive():
            with contextlib.suppress(psutil.Error):
                process.kill()


def finish(process, code=0):
    assert process.wait(600) == code, process.said()
    assert "Traceback" not in process.said(), process.said()
    return process.said()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def done(store):
    try:
        return Status.of(store).total("done")
    except cs.StoreError:
        return 0


def wait_for_progress(driver, store, beyond=0):
    wait_for(lambda: done(store) > beyond or driver.poll() is not None)
    assert driver.poll() is None, driver.said()


def family(process):
    return [own := psutil.Process(process.pid), *own.children(recursive=True)]


def listening(processes):
    sockets = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            sockets += [each.laddr for each in process.net_connections() if each.status == "LISTEN"]
    return sockets
