"""How kernels are compiled, and where the machine code is kept."""

import atexit
import functools
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

from coversweep.tasks.clock import work_clock
from coversweep.tasks.notes import note

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so numba's reference counting is off; it would cost more than a small solve.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_KERNEL_IMPORT = re.compile(r"^from coversweep\.tasks\.([\w.]+) import", re.MULTILINE)
_entry_points: set[Any] = set()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    # numba notices edits to the function's own file only, so the folder is named for its imports too.
    folder = _cache_root() / _source_digest(function.__module__.removeprefix("coversweep.tasks."))
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = before
    _entry_points.add(compiled)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only other compiled code calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A step so short that a call would cost as much as its work."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


@functools.cache
def _source_digest(module: str) -> str:
    source = (Path(__file__).parents[1] / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")
    imported = "".join(_source_digest(name) for name in _KERNEL_IMPORT.findall(source))
    return hashlib.sha256((source + imported).encode()).hexdigest()[:16]


@functools.cache
def _cache_root() -> Path:
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()) / "coversweep"
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        note(f"{root} cannot be written, so kernels compile on every start. Set NUMBA_CACHE_DIR to keep them.")
        root = Path(tempfile.mkdtemp(prefix="coversweep-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if (compiled := started.data["dispatcher"]) in _entry_points:
            note(f"Compiling the {compiled.__name__} kernel. This happens once.")

    def on_end(self, ended: Any) -> None:
        pass


class _ClockStopper(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        work_clock.stop()

    def on_end(self, ended: Any) -> None:
        work_clock.go_on()


event.register("numba:compile", _Announcer())
event.register("numba:compiler_lock", _ClockStopper())  # this covers waiting for another thread's compiling too
