import contextlib
import subprocess
import uuid

import pytest

from tests.system.network import Network


@pytest.fixture
def network(processes):
    with contextlib.closing(Network(f"cs{uuid.uuid4().hex[:6]}")) as made:
        yield made
        processes.close()


@pytest.fixture
def small_disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", path], check=True)
    yield path
    subprocess.run(["umount", "-l", path], check=True)
