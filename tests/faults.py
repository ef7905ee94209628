"""A sweep of several seconds, and stopping it."""

import signal
import time
from pathlib import Path

from tests.processes import family, wait_for
from tests.support import assert_no_wrong_value, write_spec

LONG = {
    "trials": 2500,
    "d": [5, 25],
    "ratio": {"start": 0.5, "stop": 1.5, "num": 9},
    "observers": ["exact", "perceptron", "mlp"],
}


def stop_at_a_random_moment(processes, spec, stop, moments, reference):
    """Half of the stops come just after the lock is taken, while the store is created or extended."""
    driver = processes.start("run", write_spec(spec), "--store", "s")
    own = family(driver)[0]
    wait_for(lambda: driver.poll() is not None or any(file.path.endswith("lock") for file in own.open_files()))
    time.sleep(moments.uniform(0, moments.choice([0.08, 3])))
    driver.send_signal(stop)
    code = driver.wait(60)
    assert code in (0, -9 if stop == signal.SIGKILL else 1, -stop), driver.said()
    assert "Traceback" not in driver.said()
    if Path("s/zarr.json").exists():
        assert_no_wrong_value("s", reference)
    return code
