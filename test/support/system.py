"""Our nodes in their own processes, on a DDS domain that no other test uses."""

import contextlib
import os
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AIRHOCKEY = [sys.executable, "-m", "airhockey_policy"]
# Waits end a hang. They say nothing about speed, so a slow and busy machine must fit in them.
HANG_SECONDS = 180


@contextlib.contextmanager
def private_domain():
    """The shared-memory port of a killed node holds up the domain's next user for a second."""
    for domain in random.sample(range(20, 100), 80):
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0airhockey-test-domain-{domain}")
            except OSError:
                continue
            if shared_ports(domain):
                continue
            try:
                yield domain
            finally:
                for path in shared_ports(domain):
                    path.unlink(missing_ok=True)
            return
    raise RuntimeError("no free DDS domain: each is in use, or has ports left in /dev/shm")


def shared_ports(domain):
    """Fast DDS's files for the 250 ports that RTPS gives to a domain."""
    ports = {
        path: int(re.search(r"_port(\d+)", path.name)[1])
        for path in Path("/dev/shm").glob("*fast*_port[0-9]*")
    }
    return [path for path, port in ports.items() if (port - 7400) // 250 == domain]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class Process:
    """A command in a process group of its own, which ends with the `with` block."""

    def __init__(self, command, domain, cwd=None, **environment):
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.popen = subprocess.Popen(
            [str(word) for word in command],
            env=os.environ | {"ROS_DOMAIN_ID": str(domain)} | environment,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            cwd=cwd,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # A polite end first: a killed process leaves Fast DDS's shared memory behind.
        for number in (signal.SIGINT, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.popen.wait(10)
        print(self.output[-3000:])
        self.popen.stdin.close()
        self._log.close()

    @property
    def output(self):
        return Path(self._log.name).read_text()

    @property
    def ended(self):
        return self.popen.poll() is not None

    def wait(self):
        self._follow(lambda: False)
        return self.popen.returncode

    def wait_for_output(self, text):
        self._follow(lambda: text in self.output)
        assert text in self.output

    def _follow(self, condition):
        """Wait for `condition` or the end. A process that keeps reporting has not hung."""
        while not (condition() or self.ended):
            wait_for(lambda seen=self.output: self.ended or self.output != seen)

    def nodes(self):
        """The process id of each node that `airhockey up` has started."""
        pid = self.popen.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        lines = {int(c): Path(f"/proc/{c}/cmdline").read_text().split("\0") for c in children}
        return {words[words.index("--ros-args") - 1]: child for child, words in lines.items()}


def up(domain, mode, *arguments, **environment):
    return Process([*AIRHOCKEY, "up", mode, *arguments], domain, **environment)


def parameter_file(folder, **parameters):
    path = folder / "parameters.yaml"
    lines = "".join(f"    {name}: {value}\n" for name, value in parameters.items())
    path.write_text(f"/**:\n  ros__parameters:\n{lines}")
    return f"params_file:={path}"
