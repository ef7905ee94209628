"""Whole curves through cs.run on one core, per trial, with drawing, proofs and storing."""

import itertools
import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Perceptron
from threadpoolctl import threadpool_limits

import coversweep as cs
from benchmarks import peers
from benchmarks.measuring import Bench, in_turns, mean_seconds, once, one_core, per_trial, sweep, sweep_in_slices
from coversweep.sweeps.spec import parse_spec

RATIOS = {"start": 0.5, "stop": 1.5, "num": 21}
OBSERVERS: dict[str, tuple[Any, float, dict[str, peers.Judge]]] = {
    "exact": ("exact", 15, {"nnls": peers.by_nnls, "highspy": peers.by_highspy, "linprog": peers.by_linprog}),
    "perceptron": ("perceptron", 15, {"scikit-learn": peers.by_perceptron}),
    "svm": ("svm", 10, {"SVC": peers.by_svc}),
    "svm regression": ({"kind": "svm", "mode": "regression"}, 10, {"SVR": peers.by_svr}),
    "mlp": ("mlp", 5, {}),
}


def peer_seconds(bench: Bench, spec: dict[str, Any], judges: dict[str, peers.Judge], budget: float) -> dict[str, float]:
    """Per trial of a spec with one d, drawing the same kinds of points and labels."""
    ((d, sizes),), points = parse_spec(spec | {"trials": 1}).cells.items(), spec.get("points", "gaussian")
    stream, shape = bench.stream, (sizes[-1], d)

    def trial(judge: peers.Judge) -> None:
        if isinstance(points, np.ndarray):
            X = points[
                np.ix_(
                    *(stream.choice(have, want, replace=False) for have, want in zip(points.shape, shape, strict=True))
                )
            ]
        else:
            X = (
                stream.normal(size=shape)
                if points == "gaussian"
                else stream.integers(1, points["range"] + 1, shape) * 1.0
            )
        y = (X @ stream.normal(size=d) if spec.get("labels") == "planted" else stream.normal(size=len(X))) > 0
        for size in sizes:
            judge(X[:size], y[:size])

    if not judges:
        return peers.amore_seconds(sizes, d, budget)
    return {name: mean_seconds(lambda judge=judge: trial(judge), budget) for name, judge in judges.items()}


def run(bench: Bench) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    with one_core():
        for (name, (observer, goal, judges)), d in itertools.product(OBSERVERS.items(), (5, 25, 125)):
            if bench.wants(job := f"{name}, d = {d}, 21 ratios"):
                spec = {"seed": bench.seed, "d": d, "ratio": RATIOS, "observers": [observer]}
                bench.row(
                    job, *in_turns(partial(per_trial, spec, 1), partial(peer_seconds, bench, spec, judges, 0.6)), goal
                )
        _other_observers(bench)
    for d in (5, 25, 125):
        _estimator(bench, d)
    _capacity(bench)


def _other_observers(bench: Bench) -> None:
    stream = bench.stream
    if bench.wants(job := "exact with margin 0.5, d = 25, 21 ratios"):
        spec = {
            "seed": bench.seed,
            "d": 25,
            "ratio": RATIOS | {"start": 0.25, "stop": 0.75},
            "observers": [{"kind": "exact", "margin": 0.5}],
        }
        bench.row(job, per_trial(spec, 1), peer_seconds(bench, spec, {"nnls": peers.margin_by_nnls}, 1))
    if bench.wants(job := "exact, all labelings of 16 × 5"):
        half = 2**15 * peer_seconds(bench, {"N": 16, "d": 5}, {"nnls": peers.by_nnls}, 1)["nnls"]
        bench.row(
            job, per_trial({"seed": bench.seed, "d": 5, "N": 16, "labels": "exhaustive"}, 1), {"nnls on half": half}
        )

    def alpha() -> None:
        X = stream.random((500, 12))
        units = (X[0] - X[1:]) / np.linalg.norm(X[0] - X[1:], axis=1, keepdims=True)
        units[0] *= -1  # it needs two classes
        Perceptron(fit_intercept=False, max_iter=100, tol=0, n_iter_no_change=2, shuffle=False).fit(
            units, np.arange(499) > 0
        )

    def marquardt() -> None:
        X, targets = (
            np.column_stack([stream.uniform(-1.7, 1.7, (500, 12)), np.ones(500)]),
            2.0 * (np.arange(500) == 0) - 1,
        )
        least_squares(
            lambda w: np.tanh(X @ w) - targets,
            np.zeros(13),
            lambda w: X / np.cosh(X @ w)[:, None] ** 2,
            method="lm",
            max_nfev=10,
        )

    for kind, name, fit_row in (
        ("alpha-perceptron", "scikit-learn", alpha),
        ("levenberg-marquardt", "MINPACK", marquardt),
    ):
        if bench.wants(job := f"{kind}, 500 × 12"):
            spec = {
                "experiment": "one-against-all",
                "seed": bench.seed,
                "points": "cube",
                "M": 500,
                "d": 12,
                "observers": [kind],
            }
            bench.row(job, per_trial(spec, 1), {name: 500 * mean_seconds(fit_row)})


def _estimator(bench: Bench, d: int) -> None:
    if not bench.wants(job := f"LogisticRegression, d = {d}, 21 ratios"):
        return
    estimator = LogisticRegression()
    spec = {"seed": bench.seed, "d": d, "ratio": RATIOS, "observers": [estimator]}

    def judge(X: Any, y: Any) -> bool:
        return y.all() or not y.any() or peers.separates(clone(estimator).fit(X, y).decision_function(X), y)

    def loop() -> float:
        return peer_seconds(bench, spec, {"plain loop": judge}, 0.25)["plain loop"]

    with one_core():
        loop()
        ours, peer = sweep_in_slices(spec | {"trials": 1000}, 1, loop)
    bench.row(job, ours, {"plain loop": peer}, 1, "1,000 trials, with the start of the child")
    with threadpool_limits(1):
        ours, peer = sweep_in_slices(spec | {"trials": 2000}, 2, loop)
    bench.row(f"{job}, two cores", ours, {"plain loop": peer}, 1.8, "2,000 trials, likewise")


def _capacity(bench: Bench) -> None:
    if not bench.wants(job := "capacity of the SVM at d = 25 to ±2%, two cores"):
        return
    spec, found, trials = {"seed": bench.seed, "d": 25, "observers": ["svm"]}, [], 500
    cs.capacity(spec, "warm", 0.5, progress=False)
    ours = once(lambda: found.append(cs.capacity(spec, "searched", progress=False).squeeze()))
    spec["ratio"] = {"start": 0.25, "stop": 4, "num": 21}
    while True:
        grid = cs.complexity(cs.run(spec | {"trials": trials}, "grid", progress=False)).compute().squeeze()
        if max(grid["high"] - grid["index"], grid["index"] - grid["low"]) <= 0.02 * grid["index"]:
            break
        trials = int(trials * 1.1)
    fits, uniform = int(found[0]["trials"]), sweep(spec | {"trials": trials})
    note = f"{fits:,} fits against {21 * trials:,}; the goal is a quarter"
    bench.row(job, ours, {"our own 21-point grid": uniform.seconds}, None, note, 4 * fits <= 21 * trials)
