"""The parent's side: persistent children that can be killed, one per busy thread."""

import contextlib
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
from multiprocessing.connection import Connection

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


class _Child:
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
        self.connection, self.dismissed = Connection(ours.detach()), False

    def kill(self) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def receive(self, seconds: float) -> bytes:
        # A child's own children may hold the socket open after it has died, so look at the process too.
        while not self.connection.poll(min(seconds, 1.0)):
            if (seconds := seconds - 1.0) <= 0:
                raise TimeoutError
            if self.process.poll() is not None:
                raise EOFError
        return self.connection.recv_bytes()


def fits(request: Request, timeout: float) -> list[tuple[Status, Answer]]:
    """Answers in order, up to and including the first fit that hung or crashed."""
    answers: list[tuple[Status, Answer]] = []
    with _borrowed() as child:
        try:
            child.connection.send(request)
            if problem := pickle.loads(child.receive(_LOADING_SECONDS)):
                return [(Status.RAISED, Answer(error=problem))] * len(request.fits)
            began, room = time.monotonic(), _BUFFER_BYTES / (8 * request.X.shape[1] + 1000)
            for left in range(len(request.fits), 0, -1):
                if answers and left > 3 and not child.connection.poll():  # waking for every fit would slow the child
                    each = (time.monotonic() - began) / len(answers)
                    time.sleep(min(0.05, each * min(left, room) / 2))
                answer = Answer(*pickle.loads(child.receive(timeout)))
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
