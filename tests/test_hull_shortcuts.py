"""The sieve and the polygon drop or settle rows without a search, so they are tried where rounding matters most."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

import coversweep as cs
from coversweep.tasks import rational
from coversweep.tasks.hull import sieve
from coversweep.tasks.hull.extremes import Extremes
from coversweep.tasks.kernels.polygon import polygon_weights


def on_a_sphere(stream, count, d):
    X = stream.normal(size=(count, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def on_the_facets(stream, d, offset):
    """A full simplex, and points that only rounding moves off its facets, to either side."""
    shares = stream.dirichlet(np.ones(d + 1), 3000)
    shares[np.arange(0, 3000, 25), stream.integers(0, d + 1, 120)] = 0
    shares[1 : d + 2] = np.eye(d + 1)
    return shares / shares.sum(axis=1, keepdims=True) @ stream.normal(size=(d + 1, d)) + offset


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("d", [2, 3, 5])
def test_the_sieve_keeps_vertices_that_stand_out_by_one_rounding(d, offset):
    X = on_the_facets(np.random.default_rng(d), d, offset)
    kept, vertices = sieve.candidates(X), Extremes(X, False, 1, sieved=False).hull
    assert len(vertices) > d + 1
    assert np.isin(vertices, kept).all()
    assert len(kept) < len(X) / 4


SIEVED = {
    "lattice": lambda r, d: r.integers(0, 40, (6000, d)) / 10,
    "nearly flat": lambda r, d: (r.normal(size=(6000, d)) * [1e-10, *[1] * (d - 1)]) @ r.normal(size=(d, d)),
    "wild scales": lambda r, d: r.normal(size=(6000, d)) * [1e-200, 1e200, 1, 1e-9, 1e9][:d],
    "near twins": lambda r, d: np.repeat(r.normal(size=(2000, d)), 3, axis=0) + 1e-15 * r.normal(size=(6000, d)),
    "a shell": lambda r, d: on_a_sphere(r, 6000, d) * r.choice([0.3, 1], (6000, 1), p=[0.8, 0.2]),
}


@pytest.mark.parametrize("d", [2, 4])
@pytest.mark.parametrize("kind", SIEVED)
def test_the_sieve_drops_most_rows_and_no_vertex(kind, d):
    X = SIEVED[kind](np.random.default_rng(d), d)
    kept = sieve.candidates(X)
    assert len(kept) < len(X) / 2
    assert np.isin(Extremes(X, False, 1, sieved=False).hull, kept).all()


def test_the_sieve_keeps_a_point_whose_shares_would_overflow():
    X = np.random.default_rng(0).normal(size=(6000, 3)) * 1e-9
    X[1:9] = np.where(np.arange(8)[:, None] >> np.arange(3) & 1, 1e308, -1e308)
    assert np.isin(np.arange(1, 9), sieve.candidates(X)).all()


def test_a_fan_without_room_for_the_whole_hull_is_still_right(monkeypatch):
    monkeypatch.setattr(sieve, "_MOST_SIMPLICES", 300)
    X = np.random.default_rng(0).normal(size=(8000, 5))
    assert np.flatnonzero(cs.one_against_all(X).separable).tolist() == sorted(ConvexHull(X).vertices)


ARCS = {
    "circle": lambda r: on_a_sphere(r, 300, 2),
    "short arc": lambda r: np.column_stack([np.cos(angles := 1 + 2e-6 * r.random(300)), np.sin(angles)]),
    "steep arc": lambda r: np.column_stack([np.cos(angles := 2e-6 * r.normal(size=300)), np.sin(angles)]),
    "far circle": lambda r: on_a_sphere(r, 300, 2) + 1e11,
    "rounded circle": lambda r: np.unique(on_a_sphere(r, 400, 2).round(2), axis=0),
    "decimals in line": lambda r: np.column_stack([x := np.arange(300) / 10, np.abs(3 * x - 21).round(1)]),
    "tiny": lambda r: on_a_sphere(r, 300, 2) * [1e-320, 1e100],
}


@pytest.mark.parametrize("kind", ARCS)
def test_a_polygons_weights_hold_exactly(kind):
    X = ARCS[kind](np.random.default_rng(0))
    weights = polygon_weights(X)
    proved = np.flatnonzero(~np.isnan(weights[:, 0]))
    assert len(proved) or kind == "tiny"
    for row in proved:
        assert rational.separates(X, np.arange(len(X)) == row, weights[row].tolist())
    assert cs.one_against_all(X).verify()


def test_a_circle_needs_no_search(monkeypatch):
    monkeypatch.setattr("coversweep.tasks.hull.contest.build_tree", None)
    X = on_a_sphere(np.random.default_rng(0), 5000, 2)
    found = cs.one_against_all(np.vstack([X, X[:7]]))
    assert np.flatnonzero(~found.separable).tolist() == [*range(7), *range(5000, 5007)]
    assert found.verify()
