import random
import shutil
import signal
import site
from pathlib import Path

import pytest

import coversweep as cs
from tests.faults import LONG, stop_at_a_random_moment
from tests.processes import finish, wait_for_progress
from tests.support import ROOT, assert_no_wrong_value, assert_same_cube, write_spec

pytestmark = pytest.mark.system


def test_a_hundred_kills_end_with_the_undisturbed_cube(processes):
    whole, moments, kills = LONG | {"trials": 6000, "d": [5, 25, 12]}, random.Random(0), 0
    cs.run(whole, "quiet")
    while kills < 100:  # each round creates a store, and extends it twice
        for spec in (whole | {"d": 25, "observers": ["perceptron"], "trials": 4000}, whole | {"trials": 5000}, whole):
            for _ in range(4):
                kills += stop_at_a_random_moment(processes, spec, signal.SIGKILL, moments, "quiet") != 0
        cs.run(whole, "s")
        assert_same_cube("s", "quiet")
        shutil.rmtree("s")
    assert not processes.alive()


def test_a_disk_that_fills_up(processes, small_disk, reference):
    store, ballast = small_disk / "s", small_disk / "ballast"
    driver = processes.start("run", write_spec(LONG), "--store", store, "--workers", 1)
    wait_for_progress(driver, store)
    with pytest.raises(OSError, match="No space"):
        ballast.write_bytes(bytes(30 * 2**20))
    assert "Free some space" in finish(driver, 1)
    assert assert_no_wrong_value(store, reference)
    ballast.unlink()
    cs.run(LONG, store)
    assert_same_cube(store, reference)


def test_a_read_only_install_and_home(processes, tmp_path):
    (home := tmp_path / "home").mkdir()
    mounts = " && ".join(f"mount --bind -o ro {folder} {folder}" for folder in (ROOT, site.getsitepackages()[0], home))
    frozen = {"prefix": ["unshare", "-m", "sh", "-c", f'{mounts} && exec "$@"', "sh"]}
    frozen["env"] = {"HOME": str(home), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    spec = write_spec({"trials": 50, "d": 3, "N": [6, 8], "observers": ["perceptron"]})
    assert "cannot be written, so kernels compile" in processes.run("run", spec, **frozen)
    processes.run("plot", "spec.zarr", **frozen)
    cs.run(spec, "quiet")
    assert_same_cube("spec.zarr", "quiet")
    assert Path("spec-f.png").exists()
