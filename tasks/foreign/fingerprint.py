"""A digest of an estimator's parameters and code, so that results of different estimators are never mixed.

Installed code is known by its name, version and file. The user's own code is followed function by function, through
the globals that it uses, so that an edit elsewhere in a script changes nothing.
"""

import contextlib
import dis
import functools
import hashlib
import inspect
import site
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

import numpy as np

_BOOKKEEPING = ("__doc__", "__dict__", "__weakref__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl")


def is_users(module: types.ModuleType | None) -> bool:
    """Whether a module is a script, a notebook or a file of the user's, and not an installed library."""
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return bool(file) and not module.__name__.startswith("coversweep") and not str(file).startswith(_library_folders())


@functools.cache
def _library_folders() -> tuple[str, ...]:
    return (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


class Fingerprint:
    """`digest` changes with the code and parameters. `modules` are the user's modules that were met."""

    def __init__(self, estimator: Any) -> None:
        self.modules: set[types.ModuleType] = set()
        self._seen: dict[int, Any] = {}  # it keeps each object alive, so that no id is used twice
        self.digest = hashlib.sha256("\n".join(self._words(estimator)).encode(errors="replace")).hexdigest()[:16]

    def _words(self, value: Any) -> Iterator[str]:
        if value is None or isinstance(value, bool | int | float | complex | str | bytes | np.generic | Path):
            yield repr(value)
        elif isinstance(value, np.ndarray):
            yield from self._words((value.shape, value.tolist() if value.dtype == object else value.dtype.str))
            yield "" if value.dtype == object else hashlib.sha256(value.tobytes()).hexdigest()
        elif isinstance(value, tuple):
            yield f"tuple {len(value)}"
            for item in value:
                yield from self._words(item)
        elif isinstance(value, set | frozenset):
            yield from sorted(" ".join(self._words(item)) for item in value)
        elif id(value) in self._seen:
            yield "again"
        else:
            self._seen[id(value)] = value
            yield from self._words(self._contents(value))

    def _contents(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, list):
            return tuple(value)
        if isinstance(value, Mapping):
            return tuple(value.items())
        if isinstance(value, types.CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, types.ModuleType):
            return (value.__name__, "" if self._is_own(value) else _version(value))
        if isinstance(value, type | types.FunctionType):
            module = sys.modules.get(value.__module__)
            if module is not None and not self._is_own(module):
                wrapped = getattr(value, "__wrapped__", None)
                return value.__module__, value.__qualname__, _version(module), wrapped
            return self._class(value) if isinstance(value, type) else self._function(value)
        return self._instance(value)

    def _is_own(self, module: types.ModuleType) -> bool:
        if own := is_users(module):
            self.modules.add(module)
        return own

    def _class(self, kind: type) -> tuple[Any, ...]:
        members = {name: member for name, member in vars(kind).items() if name not in _BOOKKEEPING}
        return kind.__name__, kind.__bases__, tuple(sorted(members.items()))

    def _function(self, function: types.FunctionType) -> tuple[Any, ...]:
        names = sorted({name for code in _nested(function.__code__) for name in code.co_names})
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        used += (imported := _imported_within(function))
        modules = [value for value in used if isinstance(value, types.ModuleType) and is_users(value)]
        used += [vars(module)[name] for module in modules for name in names if name in vars(module)]
        used += map(_source_digest, imported)  # a child reads these files anew, even if a notebook has not
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
        return function.__code__, function.__defaults__, function.__kwdefaults__, cells, tuple(used)

    def _instance(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, property):
            return value.fget, value.fset
        if hasattr(value, "__func__") or hasattr(value, "__wrapped__"):
            return getattr(value, "__self__", None), getattr(value, "__func__", None) or value.__wrapped__
        if hasattr(value, "get_params"):
            return type(value), tuple(sorted(value.get_params(deep=False).items()))
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # a lock or a file, say, which has no content to compare
            return (type(value),)
        return (reduced,) if isinstance(reduced, str) else (*reduced[:3], *(tuple(rest or ()) for rest in reduced[3:5]))


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _nested(constant)


def _imported_within(function: types.FunctionType) -> list[types.ModuleType]:
    """The user's modules that a function imports only when it runs. They are imported now, to be followed too."""
    modules = []
    for code in _nested(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, wanted, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with contextlib.suppress(Exception):  # the fit reports it, if it ever gets that far
                    name = resolve_name("." * level.argval + step.argval, function.__globals__.get("__package__"))
                    modules += _own_modules(name, wanted.argval or ())
    return modules


def _own_modules(name: str, members: tuple[str, ...]) -> list[types.ModuleType]:
    """What `from name import members` loads of the user's code. A library is left unimported."""
    top = find_spec(name.partition(".")[0])
    places = [] if top is None else [top.origin] if top.has_location else top.submodule_search_locations or []
    if all(str(place).startswith(_library_folders()) for place in places):
        return []
    module = __import__(name, fromlist=members or ["__name__"])
    found = [module, *(getattr(module, member, None) for member in members)]
    return [each for each in found if isinstance(each, types.ModuleType) and is_users(each)]


@functools.cache
def _version(module: types.ModuleType) -> str:
    package = module.__name__.partition(".")[0]
    if package in sys.stdlib_module_names or package == "numpy":
        return ""
    return f"{getattr(sys.modules.get(package), '__version__', '')} {_source_digest(module)}"


def _source_digest(module: types.ModuleType) -> str:
    file = Path(getattr(module, "__file__", None) or "")
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.suffix == ".py" and file.is_file() else ""
