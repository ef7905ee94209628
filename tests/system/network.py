"""Hosts in network namespaces, joined by a bridge and to nothing else."""

import contextlib
import os
import signal
import subprocess

S3_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "dummy-identity",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)


class Network:
    def __init__(self, name):
        self._name, self._spaces = name, [name]
        ip(f"netns add {name}")
        ip(f"-n {name} link add switch up type bridge")

    def host(self, number):
        """Add the host 10.77.0.number, and return the prefix that runs a command on it."""
        self._spaces.append(space := f"{self._name}-{number}")
        ip(f"netns add {space}")
        ip(f"-n {self._name} link add port{number} up master switch type veth peer name eth0 netns {space}")
        ip(f"-n {space} address add 10.77.0.{number}/24 dev eth0")
        ip(f"-n {space} link set eth0 up")
        ip(f"-n {space} link set lo up")
        return ["nsenter", f"--net=/run/netns/{space}", "unshare", "--mount"]

    def cable(self, number, state):
        ip(f"-n {self._name} link set port{number} {state}")

    def close(self):
        for space in self._spaces:
            # Daemons that rewrite their environment are found only by where they live.
            for pid in subprocess.check_output(["ip", "netns", "pids", space]).split():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            ip(f"netns delete {space}")
