"""The parent's side: persistent children that can be killed, one per busy thread."""

import contextlib
import io
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from coversweep.tasks.errors import RunError
from coversweep.tasks.foreign.child import Answer, Request
from coversweep.tasks.samples import Status

_LOADING_SECONDS = 600
_BUFFER_BYTES = 2**16  # of answers that surely fit in the socket
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Else glibc hands each fit's arrays back to the system, and the next fit pays page faults for them.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
# Linux kills a child when the *thread* that started it ends, so one thread that never ends starts them all.
_starter = ThreadPoolExecutor(1, "coversweep-children")
_lock = threading.Lock()
_idle: list["_Child"] = []
_busy: dict["_Child", int] = {}  # with the thread that uses each


class _Child(io.RawIOBase):
    """Answers are read through a buffer, many at a time, since a system call for each would cost a tenth of a fit."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            program = f"from coversweep.tasks.foreign.child import serve; serve({theirs.fileno()}, {os.getpid()})"
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                pass_fds=[theirs.fileno()],
                env=_KEEP_MEMORY | dict(os.environ) | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=2,  # what an estimator prints is not one of our results
                start_new_session=True,
            )
        self._socket, self._answers, self.dismissed = ours, io.BufferedReader(self, _BUFFER_BYTES), False
        self._patience = self._pause = 0.0

    def kill(self) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def send(self, request: Request) -> None:
        self._socket.settimeout(None)
        with self._socket.makefile("wb") as file:
            pickle.dump(request, file, protocol=5)

    def receive(self, seconds: float, pause: float = 0.0) -> Any:
        """The next message. If it has to be read, that waits for `pause`, so that more come with it."""
        self._patience, self._pause = seconds, pause
        return pickle.load(self._answers)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        time.sleep(self._pause)
        self._pause = 0.0
        while self._patience > 0:
            self._socket.settimeout(min(self._patience, 1.0))
            try:
                count = self._socket.recv_into(buffer)
            except TimeoutError:
                self._patience -= 1.0
                if self.process.poll() is None:  # its own children may hold the socket open after it has died
                    continue
                count = 0
            if not count:
                raise EOFError
            return count
        raise TimeoutError

    def close(self) -> None:
        self._socket.close()
        super().close()


def fits(request: Request, timeout: float) -> list[tuple[Status, Answer]]:
    """Answers in order, up to and including the first fit that hung or crashed."""
    answers: list[tuple[Status, Answer]] = []
    with _borrowed() as child:
        try:
            child.send(request)
            if problem := child.receive(_LOADING_SECONDS):
                return [(Status.RAISED, Answer(error=problem))] * len(request.fits)
            began, room = time.monotonic(), _BUFFER_BYTES / (8 * request.X.shape[1] + 1000)
            for left in range(len(request.fits), 0, -1):
                each = (time.monotonic() - began) / len(answers) if answers else 0.0
                answer = Answer(*child.receive(timeout, pause=min(0.02, each * min((left - 1) / 4, room / 2))))
                status = (
                    Status.RAISED if answer.error else Status.FINISHED if answer.converged else Status.OUT_OF_BUDGET
                )
                answers.append((status, answer))
        except TimeoutError:
            child.kill()
            answers.append((Status.TIMED_OUT, Answer(error=f"a fit took longer than its timeout of {timeout:g} s")))
        except (EOFError, ConnectionError):
            if child.dismissed:
                raise RunError("The run was stopped.") from None
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.process.wait(2)
            child.kill()
            code = child.process.returncode
            cause = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
            answers.append((Status.CRASHED, Answer(error=f"the estimator's process {cause}")))
    return answers


@contextlib.contextmanager
def _borrowed() -> Iterator[_Child]:
    with _lock:
        _idle[:] = [child for child in _idle if child.process.poll() is None]
        child = _idle.pop() if _idle else _starter.submit(_Child).result()
        _busy[child] = threading.get_ident()
    try:
        yield child
    except BaseException:
        child.kill()
        raise
    finally:
        with _lock:
            del _busy[child]
            _idle.append(child)


def dismiss(threads: Container[int] = (), everyone: bool = False) -> None:
    """End the idle children, and those that work for the given threads or for anyone."""
    with _lock:
        for child in _idle + [child for child, thread in _busy.items() if everyone or thread in threads]:
            child.dismissed = True
            child.kill()
        _idle.clear()
