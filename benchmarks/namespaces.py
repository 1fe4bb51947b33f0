"""Several computers on one: network namespaces joined to each other and to nothing else."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

_INSIDE = "FORESTWALK_OWN_NETWORK"
_SUBNET = "10.77.0"


def leave_the_network():
    """Start this script anew in an empty namespace, and give that a switch."""
    if not os.environ.get(_INSIDE):
        as_root = ["--user", "--map-root-user"] * bool(os.geteuid())
        command = ["unshare", *as_root, "--net", sys.executable, *sys.argv]
        os.execvpe("unshare", command, os.environ | {_INSIDE: "1"})
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    _ip([], "link set lo up", "link add switch type bridge", "link set switch up")
    _ip([], f"address add {_SUBNET}.1/24 dev switch")
    os.environ.pop("ROS_LOCALHOST_ONLY", None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    os.environ["FASTDDS_BUILTIN_TRANSPORTS"] = "UDPv4"  # shared memory would pass the network by


class Computer(ExitStack):
    """A namespace with a cable to the switch. Put `prefix` before a command to run it there."""

    def __init__(self, number):
        super().__init__()
        holder = ["unshare", "--net", "sh", "-c", "echo; exec cat"]  # until its input is closed
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._holder = self.enter_context(subprocess.Popen(holder, **pipes))
        self._holder.stdout.readline()
        self.prefix = ["nsenter", "--net", "--target", str(self._holder.pid)]
        cable = f"cable{self._holder.pid}"
        _ip([], f"link add {cable} type veth peer name eth0 netns {self._holder.pid}")
        _ip([], f"link set {cable} master switch up")
        _ip(self.prefix, f"address add {_SUBNET}.{number + 2}/24 dev eth0")
        _ip(self.prefix, "link set lo up", "link set eth0 up")

    def bytes_sent(self):
        """Over its cable, so far."""
        lines = Path(f"/proc/{self._holder.pid}/net/dev").read_text().splitlines()
        (counters,) = (line.partition(":")[2].split() for line in lines if "eth0:" in line)
        return int(counters[8])


def _ip(prefix, *commands):
    subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
