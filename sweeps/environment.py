"""What results may depend on, besides the spec: recorded as provenance, and compared between driver and workers."""

import functools
import hashlib
import importlib.metadata
import platform
from pathlib import Path
from typing import Any

import psutil

import coversweep
from coversweep.tasks import streams

_LIBRARIES = ("numpy", "scipy", "numba", "llvmlite", "scikit-learn", "python-flint", "dask")


@functools.cache
def describe() -> dict[str, Any]:
    versions = {"coversweep": coversweep.__version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in _LIBRARIES}
    return {
        "versions": versions,
        "code": _code_digest(),
        "numpy_streams": streams.fingerprint(),
        "cpu": _cpu(),
        "memory": machine_memory(),
    }


def mismatch(theirs: dict[str, Any], uses_estimators: bool) -> str | None:
    """Why a worker's results could not be mixed with the driver's, if they could not."""
    ours = describe()
    for name in ("coversweep", "python", *["scikit-learn"] * uses_estimators):
        own, other = ours["versions"][name], theirs["versions"][name]
        if own.split(".")[:2] != other.split(".")[:2] if name == "python" else own != other:
            return f"it has {name} {other}, and the driver has {own}"
    if theirs["code"] != ours["code"]:
        return "its coversweep has the driver's version number but other code"
    if theirs["numpy_streams"] != ours["numpy_streams"]:
        return f"its NumPy {theirs['versions']['numpy']} draws other random numbers than the driver's"
    return None


def machine_memory() -> int:
    """What this process may use: the machine's memory, or less inside a container or a batch job."""
    limit = psutil.virtual_memory().total
    try:
        with open("/sys/fs/cgroup/memory.max", encoding="ascii") as file:
            return min(limit, int(file.read()))
    except (OSError, ValueError):
        return limit


def _code_digest() -> str:
    sources = sorted(Path(streams.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes().replace(b"\r", b"") for path in sources)).hexdigest()[:16]


def _cpu() -> str:
    from llvmlite.binding import get_host_cpu_name

    return f"{platform.machine()} {get_host_cpu_name()}"
