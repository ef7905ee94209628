"""From a dotted name or an instance to an estimator that is ready to be sent to a child process."""

import contextlib
import copy
import importlib
import inspect
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from coversweep.tasks.errors import InputError, suggestion
from coversweep.tasks.foreign.fingerprint import Fingerprint


@contextlib.contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """What is not installed is looked for in the folder."""
    sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def import_class(dotted: str) -> Any:
    module_name, _, name = dotted.rpartition(".")
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(
            f"{module_name!r} cannot be imported ({type(error).__name__}: {error}). "
            "Install it, or put its file beside the spec."
        ) from None
    if not callable(getattr(module, name, None)):
        classes = [known for known in dir(module) if known[:1].isupper()]
        raise InputError(f"{module_name} has no class {name!r}. {suggestion(name, classes)}")
    return getattr(module, name)


def configured(kind: Any, settings: dict[str, Any]) -> Any:
    """A fresh estimator from a class or an instance, with the settings applied and checked."""
    from sklearn.base import clone

    is_instance = hasattr(kind, "fit") and not isinstance(kind, type)
    if is_instance:
        known = list(kind.get_params() if hasattr(kind, "get_params") else vars(kind))
    else:
        parameters = inspect.signature(kind).parameters
        known = list(settings if any(p.kind == p.VAR_KEYWORD for p in parameters.values()) else parameters)
    for name in settings.keys() - set(known):
        raise InputError(f"it has no setting {name!r}. {suggestion(name, [*known, 'timeout', 'name', 'grid'])}")
    try:
        if not is_instance:
            estimator = kind(**settings)
        elif hasattr(kind, "get_params"):
            estimator = clone(kind).set_params(**settings) if settings else clone(kind)
        else:
            estimator = copy.deepcopy(kind)
            vars(estimator).update(settings)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except Exception as error:
        raise InputError(f"it cannot be built. {type(error).__name__}: {error}") from None
    scoring = ("decision_function", "predict_proba", "predict")
    if not hasattr(estimator, "fit") or not any(hasattr(estimator, method) for method in scoring):
        raise InputError("an estimator needs a fit method, and one of decision_function, predict_proba and predict.")
    return estimator


def packed(estimator: Any) -> dict[str, Any]:
    """The fields of a foreign observer. The user's own modules travel by value, so workers need no copy of them."""
    import sklearn

    fingerprint = Fingerprint(estimator)
    by_value = [
        module for module in fingerprint.modules if module.__name__ not in cloudpickle.list_registry_pickle_by_value()
    ]
    try:
        for module in by_value:
            cloudpickle.register_pickle_by_value(module)
        payload = cloudpickle.dumps((estimator, _import_folders(fingerprint.modules)))
    except Exception as error:
        raise InputError(f"it cannot be sent to a child process ({error}). Create such members inside fit.") from None
    finally:
        for module in by_value:
            cloudpickle.unregister_pickle_by_value(module)
    with sklearn.config_context(print_changed_only=True):
        shown = (
            repr(estimator) if hasattr(estimator, "get_params") else f"{type(estimator).__name__}({vars(estimator)})"
        )
    description = re.sub(r" at 0x[0-9a-f]+", "", " ".join(shown.split()))[:1000]
    return {"description": description, "code": fingerprint.digest, "payload": payload}


def _import_folders(modules: Iterable[ModuleType]) -> list[str]:
    """Where these were imported from. An import that runs only inside a method needs its file after all."""
    folders = set()
    for module in modules:
        if file := getattr(module, "__file__", None):
            depth = 1 + module.__name__.count(".") + hasattr(module, "__path__")
            folders.add(os.path.abspath(os.path.join(file, *[os.pardir] * depth)))
    return sorted(folders)
