"""What a researcher would otherwise write. Each peer is given its fastest settings."""

import functools
import shutil
import subprocess
import time
import warnings
from collections.abc import Callable
from typing import Any

import highspy
import numpy as np
import sklearn
from scipy.optimize import linprog, nnls
from sklearn.linear_model import Perceptron
from sklearn.svm import SVC, SVR

from coversweep.tasks.arrays import Bools, Floats

Judge = Callable[[Floats, Bools], Any]
_AMORE = """
suppressMessages(library(AMORE))
given <- as.numeric(commandArgs(TRUE)); budget <- given[1]; d <- given[2]; sizes <- given[-(1:2)]
began <- Sys.time(); elapsed <- function() as.numeric(Sys.time() - began, units = "secs"); count <- 0
while (count == 0 || elapsed() < budget) {
  X <- matrix(rnorm(max(sizes) * d), ncol = d); y <- as.numeric(runif(max(sizes)) < 0.5)
  for (N in sizes) {
    net <- newff(c(d, 1, 1), 0.075, 0.5, "LMS", NA, "tansig", "purelin", "ADAPTgdwm")
    P <- X[1:N, , drop = FALSE]
    sim(train(net, P, y[1:N], error.criterium = "LMS", report = FALSE, show.step = 100, n.shows = 1)$net, P)
  }
  count <- count + 1
}
cat(elapsed() / count)
"""


def signed(X: Floats, y: Bools) -> Floats:
    return np.column_stack([X, np.ones(len(X))]) * np.where(y, 1.0, -1.0)[:, None]


def _zero_in_hull(columns: Floats) -> bool:
    target = np.zeros(len(columns) + 1)
    target[-1] = 1
    return bool(nnls(np.vstack([columns, np.ones(columns.shape[1])]), target, maxiter=100 * columns.shape[1])[1] < 1e-9)


def by_nnls(X: Floats, y: Bools) -> bool:
    return not _zero_in_hull(signed(X, y).T)


def margin_by_nnls(X: Floats, y: Bools) -> float:
    """The distance between the two classes' hulls; the heavy rows make each class's shares sum to 1."""
    rows = np.vstack([signed(X, y).T[:-1], 1e4 * y, 1e4 * ~y])
    return float(nnls(rows, np.append(np.zeros(X.shape[1]), [1e4, 1e4]))[1])


def by_linprog(X: Floats, y: Bools) -> bool:
    return bool(linprog(np.zeros(X.shape[1] + 1), -signed(X, y), -np.ones(len(X)), bounds=(None, None)).status == 0)


@functools.cache
def _highs() -> Any:
    solver = highspy.Highs()
    for name, value in {"output_flag": False, "presolve": "off", "threads": 1}.items():
        solver.setOptionValue(name, value)
    return solver


def by_highspy(X: Floats, y: Bools) -> bool:
    Z, solver = signed(X, y), _highs()
    (N, d), free = Z.shape, np.full(max(Z.shape), highspy.kHighsInf)
    starts, columns = np.arange(0, Z.size, d, dtype=np.int32), np.tile(np.arange(d, dtype=np.int32), N)
    solver.clearModel()
    solver.addVars(d, -free[:d], free[:d])
    solver.addRows(N, np.ones(N), free[:N], Z.size, starts, columns, Z.ravel())
    solver.run()
    return bool(solver.getModelStatus() == highspy.HighsModelStatus.kOptimal)


def separates(scores: Floats, y: Bools) -> bool:
    return bool(scores[y].min() > scores[~y].max())


def _fitted(make: Callable[[int], Any], standardize: bool) -> Judge:
    def judge(X: Floats, y: Bools) -> bool:
        if y.all() or not y.any():
            return True
        X = (X - X.mean(axis=0)) / (X.std(axis=0, ddof=1) + 1e-300) if standardize else X
        with (
            sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
            warnings.catch_warnings(action="ignore"),
        ):
            model = make(X.shape[1])
            if isinstance(model, SVR):
                return separates(model.fit(X, (y - y.mean()) / y.std(ddof=1)).predict(X), y)
            return separates(model.fit(X, y).decision_function(X), y)

    return judge


by_perceptron = _fitted(lambda d: Perceptron(max_iter=1000, tol=None, shuffle=False), False)
by_svc = _fitted(lambda d: SVC(gamma=1 / d), True)
by_svr = _fitted(lambda d: SVR(gamma=1 / d), True)


def amore_seconds(sizes: list[int], d: int, budget: float) -> dict[str, float]:
    """Per trial, timed inside R. Its work does not depend on the values. Empty where R or AMORE is absent."""
    if not shutil.which("Rscript"):
        return {}
    ran = subprocess.run(["Rscript", "-e", _AMORE, *map(str, [budget, d, *sizes])], capture_output=True, text=True)
    if "no package called" in ran.stderr:
        return {}
    return {"AMORE": float(ran.stdout)}


def nnls_per_row(X: Floats, stream: np.random.Generator, budget: float = 1.0) -> tuple[float, dict[int, bool]]:
    """The seconds for all rows, from a random sample of at least 8, and the sample's verdicts."""
    columns, verdicts = np.ascontiguousarray(((X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300)).T), {}
    began = time.perf_counter()
    for row in stream.permutation(len(X))[:100_000].tolist():
        differences = columns - columns[:, row : row + 1]
        differences[:, row] = differences[:, row - 1]  # in place of a copy without this row
        verdicts[row] = not _zero_in_hull(differences)
        if len(verdicts) >= 8 and time.perf_counter() - began > budget:
            break
    return (time.perf_counter() - began) * len(X) / len(verdicts), verdicts


def skewed(stream: np.random.Generator, M: int, d: int) -> Floats:
    """Log-normal columns whose logarithms share a common factor, as counts of papers and citations do."""
    return np.exp(0.8 * stream.normal(size=(M, 1)) + 0.6 * stream.normal(size=(M, d))) * 10.0 ** stream.uniform(0, 3, d)
