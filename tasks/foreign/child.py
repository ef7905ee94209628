"""The child process: it fits estimators on request, and answers after every fit."""

import contextlib
import copy
import ctypes
import gc
import os
import pickle
import random
import signal
import socket
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from coversweep.tasks.arrays import Floats, Ints

_PR_SET_PDEATHSIG = 1
_STREAM = np.random.RandomState()
_IMMUTABLE = (int, float, str, type(None))


class Fit(NamedTuple):
    which: int  # a sample; or without labels, the row to put first
    size: int
    seed: int


class Request(NamedTuple):
    """Fit the samples X (sample, point, feature) to the labels y; or without y, one sample to each row in turn."""

    estimator: bytes  # pickled, with the folders that it may import from
    X: Floats
    y: Ints | None
    fits: list[Fit]


class Answer(NamedTuple):
    """One fit's scores or weights, as raw float64, or else why there are none."""

    values: bytes = b""
    threshold: float = 0.0
    epochs: float = np.nan
    converged: bool = True
    error: str | None = None


def serve(descriptor: int, parent: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        return
    gc.disable()
    with contextlib.suppress(EOFError, ConnectionError), socket.socket(fileno=descriptor) as connection:
        requests = connection.makefile("rb")
        while True:
            _answer(pickle.load(requests), lambda message: connection.sendall(pickle.dumps(message)))


def _answer(request: Request, send: Callable[[Any], None]) -> None:
    try:
        template, folders = pickle.loads(request.estimator)
        sys.path += [folder for folder in folders if folder not in sys.path]
        fresh = _cloner(template)
    except Exception as error:
        send(f"it cannot be loaded in a child process ({_describe(error)})")
        return
    send(None)
    if not gc.isenabled():  # the libraries are loaded now, and need never be scanned
        gc.freeze()
        gc.enable()
    sklearn = sys.modules.get("sklearn")  # importing it takes a second, so only for estimators that use it
    checks = sklearn.config_context(assume_finite=True) if sklearn else contextlib.nullcontext()
    with warnings.catch_warnings(record=True) as caught, checks:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", UserWarning)
        for fit in request.fits:
            caught.clear()
            try:
                answer = _fit(fresh(fit.seed), request, fit)
            except Exception as error:
                answer = Answer(error=_describe(error))
            if any(warning.category.__name__ == "ConvergenceWarning" for warning in caught):
                answer = answer._replace(converged=False)
            if sklearn and fit is request.fits[0] and not answer.error:  # the same parameters have just passed
                sklearn.set_config(skip_parameter_validation=True)
            send(tuple(answer))


def _cloner(template: Any) -> Callable[[int], Any]:
    """A maker of copies of the estimator, in which all randomness that its author left open follows from a seed."""
    parameters = template.get_params(deep=True) if hasattr(template, "get_params") else vars(template)
    names = [name for name, value in parameters.items() if name.split("__")[-1] == "random_state" and value is None]
    unseeded = [parameters.get(name.removesuffix("random_state").removesuffix("__"), template) for name in names]
    is_flat = _is_sklearns(template) and all(isinstance(value, _IMMUTABLE) for value in vars(template).values())

    def fresh(seed: int) -> Any:
        if is_flat:
            parts = [estimator := copy.copy(template)][: len(unseeded)]
        else:
            estimator, parts = copy.deepcopy((template, unseeded))
        for offset, part in enumerate(parts):
            # From a number scikit-learn would build a new generator, which costs a tenth of a small fit.
            part.random_state = _STREAM if _is_sklearns(part) else seed + offset
        _STREAM.seed(seed + 2**30)
        random.seed(seed)
        np.random.seed(seed)
        return estimator

    return fresh


def _is_sklearns(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.")


def _fit(estimator: Any, request: Request, fit: Fit) -> Answer:
    index, size, _ = fit
    if request.y is None:
        X = request.X[0]
        estimator.fit(X.copy(), (np.arange(len(X)) == index).astype(int))
        epochs = getattr(estimator, "n_iter_", None)
        return Answer(_weights(estimator, X).tobytes(), epochs=np.nan if epochs is None else float(np.max(epochs)))
    estimator.fit(request.X[index, :size].copy(), request.y[index, :size].copy())
    scores, threshold = _scores(estimator, request.X[index, :size])
    return Answer(scores.tobytes(), threshold)


def _scores(estimator: Any, X: Floats) -> tuple[Floats, float]:
    method = next(name for name in ("decision_function", "predict_proba", "predict") if hasattr(estimator, name))
    scores = np.asarray(getattr(estimator, method)(X.copy()), float)
    if scores.shape == (len(X), 2):
        scores = scores[:, 1] if method == "predict_proba" else scores[:, 1] - scores[:, 0]
    if scores.size != len(X):
        raise ValueError(f"{method} returned the shape {scores.shape} for {len(X)} points, not one score each")
    return scores.ravel(), 0.0 if method == "decision_function" else 0.5


def _weights(estimator: Any, X: Floats) -> Floats:
    if np.size(getattr(estimator, "coef_", [])) == X.shape[1]:
        return np.asarray(estimator.coef_, float).ravel()
    # A pipeline has no coef_, so read the weights off its scores, a step along each axis from the first row.
    steps = np.ptp(X, axis=0) + (np.ptp(X, axis=0) == 0)
    scores, _ = _scores(estimator, np.vstack([X, X[0] + np.diag(steps)]))
    weights: Floats = (scores[len(X) :] - scores[0]) / steps
    if not np.allclose((X - X[0]) @ weights, scores[: len(X)] - scores[0], atol=1e-6 * np.ptp(scores)):
        raise ValueError("its scores are not linear in the columns; one-against-all needs a linear estimator")
    return weights


def _describe(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:400]
