"""The signals that ask a process to end. This imports nothing slow, so that it can come first."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def catching_signals(until_exit: bool = False) -> Iterator[list[int]]:
    """Yield a list to which each signal that asks us to end is added.

    After one has come, or `until_exit`, later ones are ignored: Python restores the default
    handlers as it exits, and a signal would then change how the process ends.
    """
    signals, before = list[int](), {}
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            before[number] = signal.signal(number, lambda received, _: signals.append(received))
    try:
        yield signals
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if signals or until_exit else handler)
