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
