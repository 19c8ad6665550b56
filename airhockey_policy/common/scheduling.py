"""Real-time priority, CPU affinity and locked memory for a process. Linux may refuse each."""

from __future__ import annotations

import ctypes
import os
import re
import resource
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import setting

_MCL_CURRENT = 1
_MCL_FUTURE = 2
_MCL_ONFAULT = 4


@dataclass(frozen=True)
class SchedulingSettings:
    realtime_priority: int = setting(0, "SCHED_FIFO priority; 0 for normal scheduling", high=99)
    cpu_affinity: str = setting("", "CPUs to run on, such as 2,3 or 2-5; empty for all")
    lock_memory: bool = setting(False, "Keep the process's memory from being paged out")


def parse_cpus(text: str) -> set[int]:
    cpus: set[int] = set()
    for part in text.split(",") if text else ():
        match = re.fullmatch(r"\s*(\d{1,4})(?:-(\d{1,4}))?\s*", part, re.ASCII)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else ()
        if not span:
            raise AirHockeyError(f"cpu_affinity is {text!r}, expected CPUs such as 2,3 or 2-5")
        cpus.update(span)
    return cpus


def apply_scheduling(settings: SchedulingSettings) -> Iterator[str]:
    """Apply the settings to every thread, DDS's too, and yield a warning for each refusal."""
    if priority := settings.realtime_priority:
        parameter = os.sched_param(priority)
        if why := _for_threads(lambda t: os.sched_setscheduler(t, os.SCHED_FIFO, parameter)):
            yield (
                f"realtime_priority {priority} was refused ({why}), so scheduling stays normal: "
                "raise rtprio in /etc/security/limits.conf"
            )
    cpus = parse_cpus(settings.cpu_affinity)
    if cpus and (why := _for_threads(lambda thread: os.sched_setaffinity(thread, cpus))):
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))))
        yield f"cpu_affinity {settings.cpu_affinity} was refused ({why}), so it stays {allowed}"
    if settings.lock_memory and (why := _lock_memory()):
        yield (
            f"lock_memory was refused ({why}), so memory may be paged out: "
            "raise memlock in /etc/security/limits.conf"
        )


def leave_realtime() -> None:
    """Give the calling thread normal scheduling, whatever it has inherited."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def _for_threads(action: Callable[[int], None]) -> str:
    try:
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):
                action(int(thread))
    except OSError as error:
        return str(error.strerror)
    return ""


def _lock_memory() -> str:
    # Under a finite limit, locking future pages would turn a later allocation into a crash.
    unlimited = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY
    flags = _MCL_CURRENT | _MCL_ONFAULT | _MCL_FUTURE * unlimited
    libc = ctypes.CDLL(None, use_errno=True)
    return os.strerror(ctypes.get_errno()) if libc.mlockall(flags) else ""
