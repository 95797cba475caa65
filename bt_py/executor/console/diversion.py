"""Sends this process's output through a relay, which always takes it.

The relay is a process. A thread could not run while rclpy's logger holds the GIL, and would lose
the last words of a crash.
"""

from __future__ import annotations

import atexit
import os
import stat
import subprocess
import sys
from contextlib import suppress

from bt_py.executor.console import relay

_LAST_WORDS = 1.0
"""Seconds that the exit waits for the relay."""


def divert_output() -> None:
    """Put a relay behind stdout and stderr until the exit, unless they go to files."""
    originals = {stream: os.dup(stream) for stream in (1, 2) if _has_a_reader(stream)}
    if not originals:
        return
    if os.isatty(2):
        os.environ.setdefault("RCUTILS_COLORIZED_OUTPUT", "1")
    # Streams with one destination share a pipe, which keeps their lines in order.
    is_shared = len(originals) == 2 and os.path.sameopenfile(1, 2)
    pipes = {stream: os.pipe() for stream in ([2] if is_shared else originals)}
    routes = [end for stream, pipe in pipes.items() for end in (pipe[0], originals[stream])]
    process = subprocess.Popen(
        [sys.executable, "-S", relay.__file__, *map(str, routes)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=routes,
        start_new_session=True,  # so it outlives a signal to our process group
    )
    for stream in originals:
        os.dup2(pipes[2 if is_shared else stream][1], stream)
    for pipe in pipes.values():
        for end in pipe:
            os.close(end)
    atexit.register(_restore, originals, process)


def _has_a_reader(stream: int) -> bool:
    try:
        mode = os.fstat(stream).st_mode
    except OSError:  # it is closed
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(stream)


def _restore(originals: dict[int, int], process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError, ValueError):
        print(end="", flush=True)
    for stream, original in originals.items():
        os.dup2(original, stream)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_LAST_WORDS)
