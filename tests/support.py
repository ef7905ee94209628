"""Slow references, and helpers that many tests share."""

import json
import math
import os
import re
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import xarray as xr
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import coversweep as cs

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("COVERSWEEP_TEST_DATA", ROOT.parent / "shared" / "data"))
FALSE_ALARMS = 1e-3  # the chance that one statistical test fails on right code, had its seed been random


def golden(name):
    return json.loads((ROOT / "tests" / "data" / f"{name}.json").read_text())


def feasible(strict, weak=()):
    """Whether some w has z·w > 0 for all strict z and z·w ≥ 0 for all weak z, by Fourier–Motzkin elimination."""
    rows = {(tuple(z), True) for z in strict} | {(tuple(z), False) for z in weak}
    while rows and len(next(iter(rows))[0]):
        combined = {(z[1:], sharp) for z, sharp in rows if z[0] == 0}
        for up, sharp_up in (row for row in rows if row[0][0] > 0):
            for down, sharp_down in (row for row in rows if row[0][0] < 0):
                z = [u * -down[0] + v * up[0] for u, v in zip(up[1:], down[1:], strict=True)]
                peak = max(map(abs, z), default=0) or 1
                combined.add((tuple(Fraction(entry) / peak for entry in z), sharp_up or sharp_down))
        rows = combined
    return not any(sharp for _, sharp in rows)


def decimals(X):
    return np.array([[Fraction(str(value)) for value in row] for row in np.asarray(X).tolist()], object)


def brute_separable(X, y):
    return feasible([[*row, 1] if label else [*-row, -1] for row, label in zip(decimals(X), y, strict=True)])


def brute_extremes(X, nonnegative=False):
    exact = decimals(X)
    axes = np.eye(exact.shape[1], dtype=int).tolist() if nonnegative else []
    return [feasible(row - np.delete(exact, at, axis=0), axes) for at, row in enumerate(exact)]


def lattice_arrays(most_rows=8, most_columns=3, high=3):
    shapes = st.tuples(st.integers(1, most_rows), st.integers(1, most_columns))
    return arrays(np.int64, shapes, elements=st.integers(0, high), fill=st.nothing())


def unimodular(d, seed):
    """An integer matrix with an integer inverse."""
    stream = np.random.default_rng(seed)
    lower, upper = (triangle(stream.integers(-3, 4, (d, d)), side) for triangle, side in ((np.tril, -1), (np.triu, 1)))
    return (lower + np.eye(d, dtype=int)) @ (upper + np.eye(d, dtype=int))


def assert_same_cube(store, other):
    a, b = (cs.open_cube(each).compute(scheduler="threads") for each in (store, other))
    xr.testing.assert_equal(a.sortby("observer"), b.sortby("observer"))


def assert_no_wrong_value(store, reference):
    """Returns how many trials are done."""
    cube, right = (cs.open_cube(each).compute(scheduler="threads") for each in (store, reference))
    right, done = right.reindex_like(cube), cube["status"].notnull()
    for name in cube:
        assert cube[name].where(done).equals(right[name].where(done)), name
        assert ((cube[name] == right[name]) | cube[name].isnull()).all(), name
    return int(done.sum())


def assert_binomial(hits, trials, chances):
    """Exact two-sided tests, with the false alarms shared among them."""
    from scipy.stats import binom

    tails = np.minimum(binom.cdf(hits, trials, chances), binom.sf(hits - 1, trials, chances))
    assert tails.size
    assert tails.min() > FALSE_ALARMS / 2 / tails.size


def write_spec(spec, name="spec.toml"):
    def toml(value):
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
        return "[" + ", ".join(map(toml, value)) + "]" if isinstance(value, list) else json.dumps(value)

    Path(name).write_text("".join(f"{key} = {toml(value)}\n" for key, value in spec.items()))
    return name


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def standard_error(values):
    return np.std(values, ddof=1) / math.sqrt(len(values))


def shell_environment():
    return {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
