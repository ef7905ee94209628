import dataclasses
import itertools

import numpy as np
import pytest
from flint import fmpz
from hypothesis import given, settings
from hypothesis import strategies as st

import coversweep as cs
from coversweep.tasks import rational
from coversweep.tasks.kernels.integer_rank import _PRIMES
from coversweep.tasks.kernels.two_class import settle_prefixes
from coversweep.tasks.separation import separable_prefixes
from tests.support import brute_separable, golden, lattice_arrays, unimodular

seeds = st.integers(0, 2**32)


@pytest.mark.parametrize("case", golden("hard_cases")["two_class"], ids=lambda case: case["why"])
def test_hard_cases(case):
    found = cs.separate(case["X"], case["y"])
    assert found.separable == case["separable"]
    assert found.verify()


@settings(max_examples=400)
@given(lattice_arrays(), seeds, st.sampled_from([1, 10, 1e-9, 1e12]))
def test_verdicts_on_degenerate_decimals_match_brute_force(integers, seed, divisor):
    X, y = integers / divisor, np.random.default_rng(seed).random(len(integers)) < 0.5
    found = cs.separate(X, y)
    assert found.separable == brute_separable(X, y)
    assert found.verify()


@given(lattice_arrays(14, 5), seeds)
def test_a_verdict_survives_affine_maps_row_order_and_a_label_swap(X, seed):
    stream = np.random.default_rng(seed)
    y, order = stream.random(len(X)) < 0.5, stream.permutation(len(X))
    moved = X @ unimodular(X.shape[1], seed) + stream.integers(-(10**9), 10**9, X.shape[1])
    assert cs.separate(moved[order], ~y[order]).separable == cs.separate(X, y).separable


def count_labelings(X):
    y = np.array(list(itertools.product([-1.0, 1.0], repeat=len(X))))
    return separable_prefixes(np.repeat(X[None] * 1.0, len(y), axis=0), y, np.array([len(X)])).sum()


@given(st.integers(1, 9), st.integers(1, 5), seeds)
def test_points_in_general_position_have_covers_count(N, d, seed):
    assert count_labelings(np.random.default_rng(seed).normal(size=(N, d))) == cs.theory.count(N, d)


@given(lattice_arrays())
def test_degenerate_points_have_at_most_covers_count(X):
    assert count_labelings(X) <= cs.theory.count(*X.shape)


@given(seeds, st.sampled_from([0, 0.2]))
def test_a_whole_curve_equals_each_size_alone(seed, margin):
    stream = np.random.default_rng(seed)
    X, y, sizes = stream.integers(0, 4, (5, 20, 4)) * 1.0, stream.choice([-1.0, 1.0], (5, 20)), np.arange(1, 21)
    alone = sum(separable_prefixes(X[:, :N].copy(), y[:, :N].copy(), np.array([N]), margin) for N in sizes)
    np.testing.assert_array_equal(separable_prefixes(X, y, sizes, margin), alone)


@pytest.mark.parametrize(
    ("N", "d", "planted"), [(40, 3000, False), (3000, 20, True), (3000, 20, False), (130, 64, False)]
)
def test_large_samples_come_with_proofs(N, d, planted):
    stream = np.random.default_rng(N + d)
    X = stream.lognormal(size=(N, d))
    y = X @ stream.normal(size=d) if planted else stream.normal(size=N)
    found = cs.separate(X, y > np.median(y))
    assert found.verify()
    assert found.separable or not (planted or d > N)


def test_a_wide_table_with_a_twin_of_the_other_class_is_inseparable():
    X = np.random.default_rng(0).normal(size=(30, 2000))
    X[7] = X[2]
    found = cs.separate(X, np.arange(30) % 2)
    assert found.witness.rows.tolist() == [2, 7]
    assert found.verify()


def test_weights_point_to_the_larger_label_and_a_false_proof_fails():
    X, y = np.array([[0.0], [1.0], [3.0]]), np.array(["well", "well", "ill"])
    found = cs.separate(X, y)
    assert ((X @ found.weights + found.bias > 0) == (y == found.positive)).all()
    assert not dataclasses.replace(found, weights=-found.weights).verify()


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[1], [np.nan]], [0, 1], "row 1"),
        ([[1], [2], [3]], [0, 1, 2], "two values"),
        ([[1], [2]], [0], "one label"),
        ([1, 2], [0, 1], "reshape"),
        ([["a"], ["b"]], [0, 1], "real numbers"),
        ([[2**60 + 1], [0]], [0, 1], "digits"),
    ],
)
def test_bad_samples_are_refused(X, y, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.separate(X, y)


def test_the_moduli_of_the_rank_proof_are_prime():
    assert all(fmpz(int(prime)).is_prime() for prime in _PRIMES)


@pytest.mark.parametrize(("N", "d", "trials"), [(800, 250, 60), (1560, 500, 6)])
def test_floats_settle_large_gaussian_samples(N, d, trials):
    """A rational verdict takes minutes at these sizes."""
    stream = np.random.default_rng(0)
    X, y = stream.normal(size=(trials, N, d)), stream.choice([-1.0, 1.0], (trials, N))
    assert settle_prefixes(X, y, np.array([N])).decided.all()


THIN = {
    "shares": lambda X: X / X.sum(axis=1, keepdims=True),
    "a total": lambda X: np.column_stack([X, X.sum(axis=1)]),
    "one-hot": lambda X: np.column_stack([X, np.eye(3)[np.arange(len(X)) % 3]]),
}


@pytest.mark.parametrize("kind", THIN)
def test_a_column_that_follows_from_others_needs_no_search_in_rationals(kind, monkeypatch):
    stream = np.random.default_rng(0)
    X, labelings = THIN[kind](stream.lognormal(size=(26, 11))), stream.random((40, 26)) < 0.5
    expected = [rational.decide(X, y).weights is not None for y in labelings]
    assert 5 < sum(expected) < 35
    with monkeypatch.context() as patch:
        patch.setattr(rational, "decide", None)
        found = [cs.separate(X, y) for y in labelings]
        passed = separable_prefixes(np.repeat(X[None], 40, axis=0), labelings * 2.0 - 1, np.array([26]))
    assert [each.separable for each in found] == expected == passed.astype(bool).tolist()
    assert all(each.verify() for each in found)


@pytest.mark.parametrize("kind", THIN)
def test_a_tall_thin_sample_is_refuted_by_its_first_rows(kind):
    stream = np.random.default_rng(0)
    found = cs.separate(THIN[kind](stream.lognormal(size=(5000, 11))), stream.random(5000) < 0.5)
    assert not found.separable
    assert found.verify()
