"""Fast DDS without shared memory, whose health checks can hold up a publisher for 333 ms."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from airhockey_policy.common.files import share_directory

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_LOOPBACK = "udp_loopback.xml"
_IMAGE_BUFFER = 4194304
# Fast DDS 3 reads the first, and earlier ones the second.
_PROFILES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_PROFILES_IN_THE_FOLDER = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
_OWN_CHOICES = (
    *("FASTDDS_BUILTIN_TRANSPORTS", "FASTDDS_ENVIRONMENT_FILE", "SKIP_DEFAULT_XML"),
    *("ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE"),
)


def choose_transport() -> None:
    """Set this process up. Call it before rclpy is imported, or it does nothing.

    Fast DDS reads its profiles once in a process. After that, a wider discovery range would apply
    without the profile that keeps it to this machine.
    """
    if "rclpy" in sys.modules:
        return
    from rclpy.utilities import get_rmw_implementation_identifier

    if get_rmw_implementation_identifier().startswith("rmw_fastrtps"):
        added = udp_environment(os.environ)
        # Fast DDS 3 has that name, and ROS then warns of the older variable.
        if (
            _PROFILES[1] not in os.environ
            and b"/libfastdds" in Path("/proc/self/maps").read_bytes()
        ):
            added.pop(_PROFILES[1], None)
        os.environ.update(added)


def udp_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables to add for Fast DDS: none if the user has made a choice of their own."""
    folder = share_directory() / "config/dds"
    named = {Path(environment[name]) for name in _PROFILES if environment.get(name)}
    if (
        any(profile.parent != folder for profile in named)
        or any(map(environment.get, _OWN_CHOICES))
        or any(map(os.path.exists, _PROFILES_IN_THE_FOLDER))
    ):
        return {}
    loopback = folder / _LOOPBACK
    humble = environment.get("ROS_DISTRO") == "humble"
    old_switch = environment.get("ROS_LOCALHOST_ONLY") == "1"
    if not (old_switch or loopback in named or environment.get(_RANGE) == "LOCALHOST"):
        return _naming(folder / "udp.xml")
    # The loopback profile has run on Jazzy and later only, and it would shut out static peers.
    if humble or old_switch or environment.get("ROS_STATIC_PEERS"):
        return {}
    profile = _naming(loopback)
    return profile and profile | {_RANGE: "SYSTEM_DEFAULT"}


def keeps_to_loopback(environment: Mapping[str, str]) -> bool:
    """Whether `choose_transport` has chosen this machine only, for this process or its parent."""
    profile = environment.get(_PROFILES[0], "")
    return environment.get(_RANGE) == "SYSTEM_DEFAULT" and Path(profile).name == _LOOPBACK


def image_buffer_problem() -> str:
    """An image is sent as a burst of datagrams, and is lost if the socket cannot hold them all."""
    limit = Path("/proc/sys/net/core/rmem_max")  # A container may not show it.
    granted = int(limit.read_text()) if limit.exists() else _IMAGE_BUFFER
    if granted >= _IMAGE_BUFFER:
        return ""
    return (
        f"sockets hold only {granted} bytes, so images that are sent best effort will be lost: run "
        f"`sudo sysctl -w net.core.rmem_max={_IMAGE_BUFFER}` and launch again"
    )


def _naming(profile: Path) -> dict[str, str]:
    return dict.fromkeys(_PROFILES, str(profile)) if os.access(profile, os.R_OK) else {}
