"""The one object that a program which ticks a tree needs in order to be watched."""

from __future__ import annotations

import atexit
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from bt_py.core.errors import TreeError
from bt_py.core.tree import Tree

if TYPE_CHECKING:
    from bt_py.monitor.hub import Hub
    from bt_py.monitor.watching.tap import Tap

_LOG = logging.getLogger("bt_py")


class Monitors:
    """Whichever of the viewer, the Groot2 server and the recorder are asked for.

    A port of None is off, and 0 is any free one. Call every method on the tick thread; `facts`
    and `warn` are called only there.
    """

    def __init__(
        self,
        viewer_port: int | None = None,
        groot_port: int | None = None,
        host: str = "127.0.0.1",
        record_dir: str | os.PathLike[str] | None = None,
        record_max_bytes: int = 100_000_000,
        facts: Callable[[], Mapping[str, Any]] = dict,
        warn: Callable[[str], object] = _LOG.warning,
    ) -> None:
        self.url: str | None = None
        """Where the viewer is, if it is on."""
        self.groot_port: int | None = None
        """The port that the Groot2 server listens on, if it is on."""
        self._warn = warn
        self._warnings: deque[str] = deque(maxlen=20)
        self._servers = ExitStack()
        self._hub: Hub | None = None
        self._tap: Tap | None = None
        if viewer_port is None and groot_port is None and not record_dir:
            return
        for name, port in (("viewer", viewer_port), ("Groot2", groot_port)):
            if port is not None and not 0 <= port <= 65535:
                raise TreeError(f"the {name} port must be from 0 to 65535, not {port}")

        from bt_py.monitor.hub import Hub
        from bt_py.monitor.recording.recorder import Recorder
        from bt_py.monitor.watching.sampler import Sampler

        report = self._warnings.append
        self._sampler = Sampler(facts, report)
        recorder = Recorder(record_dir, record_max_bytes, report) if record_dir else None
        self._hub = Hub(recorder)
        atexit.register(self.close)  # an error that ends the program belongs in the recording
        try:
            self._serve(self._hub, host or "127.0.0.1", viewer_port, groot_port)
        except BaseException:
            self.close()
            raise

    def _serve(self, hub: Hub, host: str, viewer_port: int | None, groot_port: int | None) -> None:
        if viewer_port is not None:
            from bt_py.monitor.viewing.server import Viewer

            viewer = Viewer(hub, host, viewer_port)
            self._servers.callback(viewer.close)
            self.url = viewer.url
        if groot_port is not None:
            try:
                from bt_py.monitor.groot import GrootServer
            except ImportError as error:
                raise TreeError(
                    f"the Groot2 server needs pyzmq and msgpack, but {error.name} is missing;"
                    " install python3-zmq and python3-msgpack, or bt_py[groot2]"
                ) from None
            groot = GrootServer(hub, host, groot_port)
            self._servers.callback(groot.close)
            self.groot_port = groot.port

    def watch(self, tree: Tree | None, every_tick: bool = False) -> None:
        """Show `tree` from now on, as a new run. Its recording begins when it first ticks.

        With `every_tick`, each tick is a step with all the feeds, also if it changes nothing.
        """
        if self._hub is None:
            return
        from bt_py.monitor.description import describe, node_classes
        from bt_py.monitor.live import Run, Subject
        from bt_py.monitor.watching.tap import Tap

        old, self._tap = self._tap, None
        if old is not None:
            old.close()
        if tree is None:
            self._hub.begin(Run(None))
        else:
            subject = None if old is None else old.run.subject
            if old is None or (
                old.tree.root.spec is not tree.root.spec or old.tree.name != tree.name
            ):
                new = Subject(describe(tree), node_classes(tree))
                subject = subject if subject == new else new  # a page then keeps its view
            assert subject is not None
            self._tap = Tap(tree, subject, self._hub, every_tick)
        self._sampler.restart()

    def note(self, level: int, text: str) -> None:
        """Add a line of the log to the page and the recording, at a level of `logging`."""
        if self._tap is not None:
            self._tap.note(level, text)

    def refresh(self) -> None:
        """Bring the monitors up to date. Call it about ten times a second, ticking or not."""
        self._refresh(last=False)

    def _refresh(self, last: bool) -> None:
        hub, tap = self._hub, self._tap
        if hub is not None:
            ticked = tap is not None and tap.refresh()
            recording = hub.recording and tap is not None
            sample, keep = self._sampler.sample(tap, ticked, recording, hub.looked_at(), last)
            if sample:
                hub.send(sample, keep)
            hub.wake(0.0 if tap is None else tap.now())
        self._pass_on_warnings()

    def close(self, timeout: float = 1.0) -> None:
        """Finish the recording and stop. Waits about `timeout` seconds at most for the disk."""
        if self._hub is not None:
            atexit.unregister(self.close)
            deadline = time.monotonic() + timeout
            self._refresh(last=True)
            self.watch(None)
            hub, self._hub = self._hub, None
            self._servers.close()
            if not hub.close(deadline) and hub.recording:
                self._warnings.append("the end of the recording could not be written in time")
            self._pass_on_warnings()

    def _pass_on_warnings(self) -> None:
        while self._warnings:
            self._warn(self._warnings.popleft())
