"""A driver that is stopped, raced or watched. The soak in system/ does the same a hundred times."""

import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

import coversweep as cs
from tests.faults import LONG, stop_at_a_random_moment
from tests.processes import done, family, finish, listening, wait_for, wait_for_progress
from tests.support import assert_no_wrong_value, assert_same_cube, write_spec


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_a_stopped_driver_leaves_a_right_store_that_resumes(stop, processes, reference):
    moments = random.Random(stop)
    for spec in (LONG | {"d": 25, "trials": 900}, LONG):  # creation, then extension
        stop_at_a_random_moment(processes, spec, stop, moments, reference)
    cs.run(LONG, "s")
    assert_same_cube("s", reference)


def test_ctrl_c_keeps_what_is_done_and_leaves_no_child(processes):
    spec = write_spec({"trials": 10**6, "d": 3, "N": 9, "observers": ["sklearn.svm.SVC"]})
    for stop, code in ((signal.SIGINT, 1), (signal.SIGKILL, -9)):
        before, driver = done("spec.zarr"), processes.start("run", spec)
        wait_for_progress(driver, "spec.zarr", before)
        assert len(family(driver)) > 1
        assert not listening(family(driver))
        time.sleep(1.5)  # to between two flushes
        driver.send_signal(stop)
        said = finish(driver, code)
        if stop == signal.SIGINT:
            reported = int(re.findall(r"([\d,]+) of [\d,]+ outcomes", said)[-1].replace(",", ""))
            assert "is stored" in said
            assert done("spec.zarr") >= reported > 0
        wait_for(lambda: not processes.alive(), 10)


def test_a_second_driver_is_refused_and_a_reader_sees_only_right_values(processes, reference):
    driver = processes.start("run", write_spec(LONG), "--store", "s", "--workers", 1)
    wait_for(Path("s/zarr.json").exists)
    with pytest.raises(cs.StoreError, match="Another run"):
        cs.run(LONG, "s")
    counts = []
    while driver.poll() is None:
        cube = cs.open_cube("s")
        status = cube["status"].compute()  # first, as it is written last
        right = cs.open_cube(reference)["separated"].compute()
        assert cube["separated"].where(status >= 0).equals(right.where(status >= 0))
        counts.append(int(status.count()))
    finish(driver)
    assert counts == sorted(counts)
    assert len(set(counts)) > 1
    assert_same_cube("s", reference)


def test_a_write_that_fails_stops_the_run_and_loses_nothing_stored(reference, monkeypatch):
    small, replace, writes = LONG | {"trials": 40}, Path.replace, []

    def filling_up(self, target):
        writes.append(target)
        if len(writes) > allowed:
            raise OSError(28, os.strerror(28))
        return replace(self, target)

    for allowed in range(0, 60, 5):  # noqa: B007
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", filling_up)
            writes.clear()
            try:
                cs.run(small, "s")
            except cs.RunError as error:
                assert "Free some space" in str(error)  # noqa: PT017
        if Path("s/zarr.json").exists():
            assert_no_wrong_value("s", reference)
    cs.run(small, "s")
    assert assert_no_wrong_value("s", reference) == cs.plan(small).outcomes


def test_a_kill_in_a_long_trial_keeps_the_sizes_that_were_settled(processes):
    spec = {"experiment": "one-against-all", "trials": 1, "d": 12, "M": [1000, 30_000, 200_000]}
    driver = processes.start("run", write_spec(spec), "--store", "s", "--workers", 1)
    wait_for_progress(driver, "s")
    driver.kill()
    driver.wait()
    assert 0 < done("s") < 3
    cs.run(spec | {"M": [1000, 30_000]}, "right")
    assert cs.run(spec, "s")["fsep"][0, :2].equals(cs.open_cube("right")["fsep"][0])
