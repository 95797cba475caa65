"""`bt_executor`: runs one tree file, under an operator's control."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from std_srvs.srv import Trigger

from bt_py.core.clock import PausableClock
from bt_py.core.errors import TreeError
from bt_py.core.status import FAILURE, RUNNING, SUCCESS, Status
from bt_py.core.tree import Tree
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.ros.managed import TreeNode
from bt_py.ros.startup import Startup

_REPEATED_LOG_GAP = 5.0


class Executor(TreeNode[ExecutorSettings]):
    """The lifecycle node behind `bt_executor`."""

    tree: Tree

    def __init__(self, **options: Any) -> None:
        super().__init__("bt_executor", ExecutorSettings(), **options)
        self._startup: Startup | None = None
        self._used = False
        self._logged_at = -_REPEATED_LOG_GAP
        for command in (self.start, self.stop, self.pause, self.resume, self.reload):
            self.create_service(Trigger, f"~/{command.__name__}", partial(self._serve, command))

    def configure(self) -> None:
        super().configure()
        self.tree, self._used = self._load(), False
        settings = self.settings
        self.reporter.open_monitors(settings, settings.groot_port if settings.groot else None)
        self.reporter.watch(self.tree)

    def activate(self) -> None:
        if self.settings.autostart:
            self.start()

    def deactivate(self) -> None:
        if self._under_way:
            self._end("IDLE")

    def apply_settings(self) -> None:
        super().apply_settings()
        if self.runner.rate != self.settings.tick_rate:
            self.runner.rate = self.settings.tick_rate

    def start(self) -> str:
        """Run a fresh tree from the beginning."""
        if not self.active:
            raise TreeError("the node is not active")
        if self._used:
            self._end("IDLE")
            self.tree = self.renew(self.tree)
            self.reporter.watch(self.tree)
        self._used = True
        self._wait_then_run()
        return f"starting {self.tree.name}"

    def stop(self) -> str:
        """Halt the tree."""
        self._end("IDLE")
        if self.reporter.error:
            raise TreeError(f"stopped, but {self.reporter.error}")
        return "stopped"

    def pause(self) -> str:
        """Halt the running leaves, keep every position, and freeze the tree's time."""
        if not self._under_way:
            raise TreeError(f"nothing to pause: the tree is {self.reporter.status}")
        self._cancel_startup()
        self._tree_clock.pause()
        try:
            self.runner.pause()
        except TreeError as error:
            self.after_error(error)
            raise TreeError(f"stopped instead, since {error}") from None
        self.reporter.set_status("PAUSED")
        return "paused"

    def resume(self) -> str:
        """Go on after a pause."""
        if self.reporter.status != "PAUSED":
            raise TreeError(f"nothing to resume: the tree is {self.reporter.status}")
        self._tree_clock.resume()
        if self.runner.tree is None:
            self.reporter.set_status("IDLE")
            self._wait_then_run()
        else:
            self._run()
        return "resumed"

    def reload(self) -> str:
        """Load `tree_file` again. Only a good file stops the tree that runs."""
        if not self.configured:
            raise TreeError("the node is not configured")
        fresh = self._load()
        self._end("IDLE")
        self.discard(self.tree)
        self.tree, self._used = fresh, False
        self.reporter.watch(fresh)
        return f"loaded {self.settings.tree_file}; call ~/start to run it"

    def after_tick(self, status: Status) -> None:
        if status is RUNNING:
            return
        cause = f": {self.tree.failure}" if status is FAILURE else ""
        self._log_finish(f"{self.tree.name} finished with {status.name}{cause}", status is SUCCESS)
        if self.settings.on_finish != "repeat":
            self._end(status.name)
            if self.settings.on_finish == "exit" and self.exit_code is None:
                self.exit_code = 0 if status is SUCCESS else 1

    def after_error(self, error: TreeError) -> None:
        self.log.error(str(error))
        self._end("ERROR", str(error))
        if self.settings.on_finish == "exit":
            self.exit_code = 2

    @property
    def _under_way(self) -> bool:
        return self._startup is not None or self.reporter.status in ("RUNNING", "PAUSED")

    @property
    def _tree_clock(self) -> PausableClock:
        clock = self.tree.context.clock
        assert isinstance(clock, PausableClock)
        return clock

    def _load(self) -> Tree:
        if not self.settings.tree_file:
            raise TreeError("parameter 'tree_file' is required")
        path = os.path.expanduser(self.settings.tree_file)
        return self.load(path, self.settings.main_tree or None)

    def _wait_then_run(self) -> None:
        nodes, timeout = self.settings.wait_for_nodes, self.settings.startup_timeout
        self._startup = Startup(self.tree.context.host, nodes, timeout, self._run)

    def _run(self) -> None:
        self._startup = None
        self.log.info(f"running {self.tree.name} at {self.settings.tick_rate:g} Hz")
        self.reporter.set_status("RUNNING")
        self.runner.run(self.tree)

    def _cancel_startup(self) -> None:
        if self._startup is not None:
            self._startup.cancel()
            self._startup = None

    def _end(self, status: str, error: str = "") -> None:
        self._cancel_startup()
        try:
            self.runner.stop()
        except TreeError as raised:
            self.log.error(str(raised))
            status, error = "ERROR", error or str(raised)
        self.reporter.set_status(status, error)

    def _log_finish(self, text: str, good: bool) -> None:
        now = self.ros.clock.now()
        if self.settings.on_finish == "repeat" and now - self._logged_at < _REPEATED_LOG_GAP:
            return
        self._logged_at = now
        if good:
            self.log.info(text)
        else:
            self.log.warning(text)

    def _serve(self, command: Callable[[], str], _: Any, response: Any) -> Any:
        try:
            response.message, response.success = command(), True
        except TreeError as error:
            response.message = str(error)
            self.log.warning(f"~/{command.__name__} failed: {error}")
        return response
