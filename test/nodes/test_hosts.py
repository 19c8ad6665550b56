"""The tracker on another host: two network namespaces that only reach each other."""

import os
import shutil
import subprocess
import sys

import pytest

from support.paths import ROOT, needs_ros
from support.system import AIRHOCKEY, Process

pytestmark = needs_ros
ADDRESSES = {"robot": "10.213.0.1", "sensor": "10.213.0.2"}
LIST_TOPICS = """
import rclpy, time
rclpy.init()
node = rclpy.create_node("tool")
while "/airhockey/mallet/target" not in dict(node.get_topic_names_and_types()):
    time.sleep(0.1)
"""


def ip(*words):
    subprocess.run(["ip", *words], check=True, timeout=10, capture_output=True)


@pytest.fixture
def hosts():
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("network namespaces need root and iproute2")
    names = {host: f"airhockey-{os.getpid()}-{host}" for host in ADDRESSES}
    try:
        try:
            for name in names.values():
                ip("netns", "add", name)
        except subprocess.CalledProcessError:
            pytest.skip("this machine does not allow network namespaces")
        ip(
            "-n",
            names["robot"],
            "link",
            "add",
            "wire",
            "type",
            "veth",
            "peer",
            "wire",
            "netns",
            names["sensor"],
        )
        for host, name in names.items():
            ip("-n", name, "address", "add", f"{ADDRESSES[host]}/30", "dev", "wire")
            for link in ("lo", "wire"):
                ip("-n", name, "link", "set", link, "up")
        yield names
    finally:
        for name in names.values():
            subprocess.run(["ip", "netns", "delete", name], timeout=10, capture_output=True)


def test_a_simulation_sends_nothing_to_the_network_and_is_seen_on_its_machine(hosts):
    inside = ["ip", "netns", "exec", hosts["robot"]]
    ip("-n", hosts["robot"], "route", "add", "default", "via", ADDRESSES["sensor"])

    def datagrams_at_the_other_host():
        command = ["ip", "netns", "exec", hosts["sensor"], "cat", "/proc/net/snmp"]
        lines = subprocess.check_output(command, text=True, timeout=10).splitlines()
        names, values = (line.split() for line in lines if line.startswith("Ip:"))
        return int(dict(zip(names, values, strict=True))["InReceives"])

    open_shell = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    zenoh = open_shell | {"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}  # It ignores the range.
    with Process([*inside, *AIRHOCKEY, "up", "sim", "count:=0"], 0, **zenoh) as system:
        system.wait_for_output("Shot 1")
        assert "this run uses Fast DDS" in system.output
        assert datagrams_at_the_other_host() == 0
        with Process([*inside, sys.executable, "-c", LIST_TOPICS], 0, **open_shell) as tool:
            assert tool.wait() == 0
        assert datagrams_at_the_other_host() > 0  # The tool's own, which shows that they count.


def test_a_remote_tracker_works_and_a_cut_link_stops_the_arm(hosts):
    script = [sys.executable, "-m", "support.two_hosts", hosts["sensor"], ADDRESSES["robot"]]
    environment = {"ROS_STATIC_PEERS": ADDRESSES["sensor"], "PYTHONPATH": str(ROOT / "test")}
    result = subprocess.run(
        ["ip", "netns", "exec", hosts["robot"], *script],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "after the cut: stopped: targets are stale" in result.stdout
