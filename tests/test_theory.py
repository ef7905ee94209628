import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coversweep as cs
from coversweep.tasks.theory import capacity_distribution, count, expected_vertices, fraction

sizes, dimensions = st.integers(1, 300), st.integers(1, 300)


@given(sizes, dimensions)
def test_count_is_the_sum_of_binomials(N, d):
    assert count(N, d) == 2 * sum(math.comb(N - 1, k) for k in range(d + 1))
    assert fraction(N, d) == pytest.approx(float(Fraction(count(N, d), 2**N)), rel=1e-11)


@given(sizes, dimensions)
def test_one_more_point_adds_the_count_of_one_dimension_fewer(N, d):
    assert count(N + 1, d) == count(N, d) + count(N, d - 1)


@given(sizes, dimensions)
def test_every_labeling_is_separable_exactly_up_to_d_plus_one(N, d):
    assert (count(N, d) == 2**N) == (d + 1 >= N)


@given(st.integers(0, 5_000_000))
def test_half_are_separable_at_capacity(d):
    assert fraction(2 * (d + 1), d) == 0.5


@given(st.integers(2, 10**7), st.floats(-4, 4))
def test_complementary_dimensions_sum_to_one(N, z):
    d = int(np.clip(N / 2 + z * math.sqrt(N) / 2, 0, N - 2))
    assert fraction(N, d) + fraction(N, N - d - 2) == pytest.approx(1, abs=1e-9)


@given(sizes)
def test_counts_in_few_dimensions_are_the_polynomials(N):
    assert [count(N, d) for d in (1, 2, 3)] == [2 * N, N**2 - N + 2, (N**3 - 3 * N**2 + 8 * N) // 3]


@given(dimensions)
def test_capacity_is_distributed_with_mean_and_variance_twice_d_plus_one(d):
    N = np.arange(1, 4 * d + 200)
    p = capacity_distribution(N, d)
    np.testing.assert_allclose(p, fraction(N, d) - fraction(N + 1, d), atol=1e-12)
    assert [p.sum(), p @ N, p @ (N - p @ N) ** 2] == pytest.approx([1, 2 * (d + 1), 2 * (d + 1)])


def test_fraction_at_ten_million_follows_the_normal_limit():
    N, d = 10**7, 5 * 10**6 + 1581
    assert fraction(N, d) == pytest.approx(0.5 * math.erfc(-(d + 1 - N / 2) / math.sqrt((N - 1) / 2)), abs=1e-6)


@pytest.mark.parametrize(
    ("M", "d", "points", "expected"),
    [
        (4, 2, "gaussian", 3.649041),
        (100, 3, "gaussian", 21.851783),
        (1000, 5, "gaussian", 164.686388),
        (500, 12, "gaussian", 471.831258),
        (10**6, 12, "gaussian", 78486.41),
        (10**7, 12, "gaussian", 213086.3),
        (10**9, 3, "gaussian", 132.959),
        (8, 2, "cube", 5.398983),
        (100, 2, "cube", 11.984614),
        (10**6, 2, "cube", 36.532212),
        (77, 4, "sphere", 77),
        (5, 9, "ball", 5),
    ],
)
def test_expected_vertices(M, d, points, expected):
    assert expected_vertices(M, d, points) == pytest.approx(expected, rel=4e-6)


def test_gardner_and_shell():
    assert [cs.theory.gardner_capacity(k) for k in (0, 0.25, 0.5, 1)] == pytest.approx(
        [2, 1.364643, 0.961205, 0.519572]
    )
    assert cs.theory.shell_fraction(0.2, 5) == pytest.approx(0.67232)


@pytest.mark.parametrize(
    "call", [lambda: count(0, 1), lambda: fraction(2.5, 1), lambda: expected_vertices(9, 3, "cube")]
)
def test_what_theory_cannot_say_is_refused(call):
    with pytest.raises(cs.InputError):
        call()
