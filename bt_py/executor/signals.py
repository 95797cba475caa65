"""Turns SIGINT, SIGTERM and SIGHUP into a request to stop, which even a stuck loop obeys."""

from __future__ import annotations

import os
import select
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bt_py.core.clock import Clock

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STOP_WITH_LAUNCH = "--stop-with-launch"
"""The option that makes the death of `ros2 launch` a request to stop."""
EXIT_GRACE = 4.0
"""Seconds that goals get to end at exit. `ros2 launch` escalates at 5."""
LAST_RESORT = EXIT_GRACE + 0.5
"""Seconds after a signal at which a process that is still stuck is ended by force."""
UNLOAD_GRACE = 10
"""Seconds for libraries to unload. Fast DDS can spin for ever there, where only SIGALRM reaches."""
_NUDGE = 0.125


def stop_is_waiting(received: socket.socket) -> bool:
    """Tell whether a stop signal is among the numbers in `Signals.received`."""
    try:
        numbers = received.recv(4096, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False
    return any(number in STOP_SIGNALS for number in numbers)


@contextmanager
def stop_signals_blocked() -> Iterator[None]:
    """A program started in this block is deaf to them. systemd sends them to a whole service."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def signal_when_closed(pipe: int, number: int) -> None:
    """Send this process a signal once the other end of a pipe is closed, as it is by a death."""

    def watch() -> None:
        poll = select.poll()
        poll.register(pipe, 0)  # a hang-up is always reported
        poll.poll()
        os.kill(os.getpid(), number)

    threading.Thread(target=watch, name="parent", daemon=True).start()


class Signals:
    """The signals of this process. A child that it forks gets the usual handlers back."""

    def __init__(self, steady: Clock) -> None:
        self.received_at: float | None = None
        self.received, self._sink = socket.socketpair()
        """Gets each signal's number, even while Python cannot run. A stop signal stays in it."""
        self._steady = steady
        self._nudge: Callable[[], None] = lambda: None
        self._retired = threading.Event()
        self._forking = threading.local()
        self._usual = {number: signal.getsignal(number) for number in STOP_SIGNALS}
        self._sink.setblocking(False)
        signal.set_wakeup_fd(self._sink.fileno(), warn_on_full_buffer=False)
        for number, usual in self._usual.items():
            if number != signal.SIGHUP or usual is not signal.SIG_IGN:  # respect nohup
                signal.signal(number, self._on_signal)
        os.register_at_fork(
            before=self._block, after_in_parent=self._unblock, after_in_child=self._hand_back
        )

    def serve(
        self, wake: Callable[[], None], nudge: Callable[[], None], give_up: Callable[[], None]
    ) -> None:
        """Say what follows a stop signal, until `retire`.

        A thread calls `wake` at once, and `give_up` again and again from LAST_RESORT on. `nudge`
        is called several times a second in the main thread, wherever that is, and may raise.
        """
        self._nudge = nudge
        arguments = (threading.get_ident(), wake, give_up)
        threading.Thread(target=self._relay, args=arguments, name="signals", daemon=True).start()

    def retire(self) -> None:
        """Let the process end undisturbed."""
        self._retired.set()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def _on_signal(self, *_: object) -> None:
        if self.received_at is None:
            self.received_at = self._steady.now()
        else:
            self._nudge()

    def _relay(
        self, main_thread: int, wake: Callable[[], None], give_up: Callable[[], None]
    ) -> None:
        while (number := self.received.recv(1, socket.MSG_PEEK)[0]) not in STOP_SIGNALS:
            self.received.recv(1)
        began = self._steady.now()
        if not self._retired.is_set():
            wake()
        while not self._retired.is_set():
            # Only a signal to the main thread itself ends a blocking call in a node that is stuck.
            signal.pthread_kill(main_thread, number)
            time.sleep(_NUDGE)
            if self._steady.passed(LAST_RESORT, began):
                give_up()

    def _block(self) -> None:
        """Hold signals back over a fork, so that none reaches a child that has our handlers."""
        self._forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)

    def _unblock(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._forking.mask)

    def _hand_back(self) -> None:
        signal.set_wakeup_fd(-1)
        for number, usual in self._usual.items():
            if signal.getsignal(number) == self._on_signal:
                signal.signal(number, usual)
        self._unblock()
