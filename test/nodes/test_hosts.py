"""The tracker on another host: two network namespaces that only reach each other."""

import os
import shutil
import subprocess
import sys

import pytest

from support.paths import ROOT, needs_ros

pytestmark = needs_ros
ADDRESSES = {"robot": "10.213.0.1", "sensor": "10.213.0.2"}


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
