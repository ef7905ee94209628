import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import coversweep as cs
from coversweep.reporting.status import Status
from tests.faults import LONG
from tests.processes import done, family, finish, wait_for, wait_for_progress
from tests.support import assert_same_cube, write_spec

pytestmark = pytest.mark.system
DATA = {"points": {"file": "data.npy"}}
SPECS = {
    "cover": LONG | DATA | {"trials": 2000},
    "one-against-all": {"experiment": "one-against-all", "trials": 8, "d": [3, 12], "M": [100, 40_000]} | DATA,
}


def plain_http(host):
    """The ports of a host that answer HTTP, other than on loopback."""
    probe = """
import psutil, socket
for each in psutil.net_connections():
    if each.status == "LISTEN" and each.laddr.ip != "127.0.0.1":
        with socket.create_connection(each.laddr, 5) as connection:
            connection.sendall(b"GET /health HTTP/1.0\\r\\n\\r\\n")
            try:
                print(each.laddr.port, connection.recv(4) == b"HTTP")
            except OSError:
                print(each.laddr.port, False)
"""
    lines = subprocess.check_output([*host, sys.executable, "-c", probe], text=True).splitlines()
    assert lines
    return [line for line in lines if line.endswith("True")]


def lasting(seconds, spec, store):
    """The spec with so many trials that it took this long here, whatever the machine's speed."""
    cs.run(spec, store)  # loads the kernels
    step, deadline = spec["trials"], time.monotonic() + seconds
    while time.monotonic() < deadline:
        cs.run(spec := spec | {"trials": spec["trials"] + step}, store)
    return spec


@pytest.mark.parametrize("experiment", SPECS)
def test_three_hosts_over_tls_while_one_is_cut_off_and_comes_back(
    experiment, network, processes, cli, tmp_path, tmp_path_factory
):
    np.save("data.npy", np.random.default_rng(0).normal(size=(40_000, 30)))
    spec = write_spec(lasting(55, SPECS[experiment], "quiet"))
    cli("keys", "keys")
    hosts = {number: network.host(number) for number in (1, 2, 3, 4)}
    scheduler = processes.start("scheduler", "--host", "10.77.0.1", "--keys", "keys", prefix=hosts[1])
    address = wait_for(lambda: re.search(r"^tls://\S+", scheduler.said(), re.MULTILINE))[0]
    for number in (2, 3, 4):
        keys = shutil.copytree("keys", tmp_path_factory.mktemp("host") / "keys")
        blind = ["sh", "-c", f'cd / && mount -t tmpfs tmpfs {tmp_path} && exec "$@"', "sh"]  # to the driver's folder
        processes.start("worker", address, "--keys", keys, "--threads", 1, prefix=hosts[number] + blind)
    driver = processes.start("run", spec, "--store", "s", "--scheduler", address, "--keys", "keys", prefix=hosts[1])
    wait_for_progress(driver, "s")
    time.sleep(4)
    assert not plain_http(hosts[1]) + plain_http(hosts[2])
    network.cable(4, "down")
    time.sleep(3)
    cut = done("s")
    time.sleep(17)
    assert done("s") > cut
    network.cable(4, "up")
    back = time.time()
    finish(driver)
    timing, after = Status.of("s").timings[-1], time.time() - back
    late = {worker for _, worker, ended, _ in timing["tasks"] if ended > timing["wall_seconds"] - after + 2}
    assert {re.search(r"10\.77\.0\.(\d)", worker)[1] for worker in late} == {"2", "3", "4"}
    assert_same_cube("s", "quiet")


def test_workers_over_ssh(network, processes, reference, tmp_path):
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name], check=True)
    os.makedirs("/run/sshd", exist_ok=True)
    Path("known").write_text("10.77.0.* " + Path("host.pub").read_text())
    settings = [f"HostKey={tmp_path}/host", f"AuthorizedKeysFile={tmp_path}/user.pub", "StrictModes=no", "PidFile=none"]
    daemon = ["/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", *(f"-o{each}" for each in settings)]
    here, servers = network.host(1), [processes.start(command=daemon, prefix=network.host(number)) for number in (2, 3)]
    wait_for(lambda: all("listening" in server.said() for server in servers))
    ssh = ["ssh", "-F", "/dev/null", "-i", "user", "-o", "UserKnownHostsFile=known"]
    described = write_spec(
        {"kind": "ssh", "hosts": ["10.77.0.2", "10.77.0.3"], "host": "10.77.0.1", "ssh": ssh}, "ssh.toml"
    )
    processes.run("run", write_spec(LONG), "--store", "s", "--cluster", described, prefix=here)
    assert_same_cube("s", reference)
    assert len(Status.of("s").timings[-1]["workers"]) == 2
    wait_for(lambda: all(len(family(server)) == 1 for server in servers), 20)
