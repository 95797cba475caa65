"""Sends this process's output and its log file through a relay, which always takes them.

The relay is a process. A thread could not run while rclpy's logger holds the GIL, and would lose
the last words of a crash.
"""

from __future__ import annotations

import atexit
import os
import subprocess
import sys
from contextlib import suppress

from bt_py.executor.console import relay
from bt_py.executor.signals import stop_signals_blocked

_LAST_WORDS = 1.0
"""Seconds that the exit waits for the relay."""


def divert_output(log_files: list[int]) -> None:
    """Put a relay behind stdout, stderr and these descriptors, until the exit."""
    originals = {stream: os.dup(stream) for stream in (1, 2, *log_files) if _is_open(stream)}
    # Streams with one destination share a pipe, which keeps their lines in order.
    is_shared = originals.keys() >= {1, 2} and os.path.sameopenfile(1, 2)
    pipes = {stream: os.pipe() for stream in originals if not (is_shared and stream == 1)}
    routes = [end for stream, pipe in pipes.items() for end in (pipe[0], originals[stream])]
    with stop_signals_blocked():
        process = subprocess.Popen(
            [sys.executable, "-S", relay.__file__, *map(str, routes)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=routes,
            start_new_session=True,  # so it outlives a signal to our process group
        )
    for stream in originals:
        os.dup2((pipes.get(stream) or pipes[2])[1], stream, inheritable=stream <= 2)
    for pipe in pipes.values():
        for end in pipe:
            os.close(end)
    atexit.register(_restore, originals, process)


def _is_open(stream: int) -> bool:
    return os.path.exists(f"/proc/self/fd/{stream}")


def _restore(originals: dict[int, int], process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError, ValueError):
        print(end="", flush=True)
    for stream in originals.keys() & {1, 2}:  # ROS has closed its log file
        os.dup2(originals[stream], stream)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_LAST_WORDS)
