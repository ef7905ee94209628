import shutil

import pytest

import coversweep as cs

pytestmark = pytest.mark.system


def test_the_interval_from_a_capacity_search_covers_one_over_a_thousand_seeds():
    covered = 0
    for seed in range(1000):
        found = cs.capacity({"seed": seed, "d": 10}, "s", 0.04, progress=False).squeeze()
        assert "known to" in found["finding"].item()
        covered += bool(found["low"] <= 1 <= found["high"])
        shutil.rmtree("s")
    assert covered >= 920


def test_searches_for_the_svm_cover_its_index_with_a_quarter_of_a_grids_fits():
    spec, covered, fits = {"d": 25, "observers": ["svm"]}, 0, []
    reference = cs.run(spec | {"seed": 1000, "N": [65, 66, 67, 68], "trials": 100_000}, "reference", progress=False)
    index = cs.complexity(reference)["index"].values.item()
    for seed in range(200):
        found = cs.capacity(spec | {"seed": seed}, "s", progress=False).squeeze()
        covered += bool(found["low"] <= index <= found["high"])
        fits.append(int(found["trials"]))
        shutil.rmtree("s")
    assert covered >= 184
    assert sorted(fits)[-5] < 21 * 1300 / 4  # a grid needs 1,300 trials a cell for ±2%, if it is lucky
