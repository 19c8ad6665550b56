"""Which processes on this machine use Fast DDS's shared memory."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

_PORT_FILE = re.compile(rb"/dev/shm/fast(?:rtps|dds)_port(\d+)")
# RTPS gives each domain 250 ports from 7400 on.
_FIRST_PORT = 7400
_PORTS = 250


def shared_memory_users(domain: int) -> list[str]:
    """Return each as its command and id. Another user's or container's cannot be seen."""
    users = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            ports = _PORT_FILE.findall((process / "maps").read_bytes())
            in_domain = any((int(port) - _FIRST_PORT) // _PORTS == domain for port in ports)
            if in_domain and int(process.name) != os.getpid():
                words = (process / "cmdline").read_text(errors="replace").split("\0")
                command = " ".join(Path(word).name for word in words[:4]).strip()
                users.append(f"{command:.60} (process {process.name})")
    return users
