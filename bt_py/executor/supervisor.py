"""Keeps a container alive after the executor has died, until the guardian has done its work.

When a container's command ends, the kernel kills every process in it. So there the process forks:
the child goes on as the executor, and the parent runs this file, which imports nothing of bt_py.
"""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress

_HOST_NAMESPACE = "pid:[4026531836]"  # the kernel's PROC_PID_INIT_INO
_FORWARDED = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
)


def is_container_command() -> bool:
    """Tell whether a container's PID 1 is this process, or may be waiting for it."""
    if os.path.basename(os.path.realpath("/proc/self/ns/pid")) == _HOST_NAMESPACE:
        return False
    leader = os.getsid(0)  # `docker exec` starts a new session, and so do a few inits
    with suppress(OSError), open(f"/proc/{leader}/stat", "rb") as stat:
        if stat.read().rpartition(b")")[2].split()[1] == b"1":
            return True
    return leader <= 1


def fork_supervisor() -> int:
    """Return only in a child, with a pipe. The supervisor stays until nobody has that open."""
    for_supervisor, for_child = os.pipe()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
    if child := os.fork():
        os.set_inheritable(for_supervisor, True)
        os.execv(sys.executable, [sys.executable, "-S", __file__, str(child), str(for_supervisor)])
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    os.close(for_supervisor)
    os.register_at_fork(after_in_child=lambda: _replace_with_nothing(for_child))
    return for_child


def _replace_with_nothing(descriptor: int) -> None:
    """Let go of the pipe, so that a plugin's forked worker does not keep the supervisor."""
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), descriptor, inheritable=False)


def main(child: int, pipe: int) -> int:
    """Pass signals on, and return the child's exit code as a shell would."""

    def forward(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    for number in _FORWARDED:
        signal.signal(number, forward)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _FORWARDED)
    pid, status = os.wait()
    while pid != child:  # PID 1 inherits every orphan
        pid, status = os.wait()
    signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
    os.read(pipe, 1)
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
