"""Tells the world how the tree is doing: `~/status`, `/diagnostics` and the monitors."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import String

from bt_py.core.errors import NoData, TreeError
from bt_py.core.tree import Tree
from bt_py.ros.config.settings import Settings
from bt_py.ros.goals.ledger import why_still_live
from bt_py.ros.host import Publisher, Ros, RosHost
from bt_py.ros.runner import Runner
from bt_py.ros.topics.feeds import TopicFeed

if TYPE_CHECKING:
    from bt_py.monitor import Monitors


class Reporter:
    """Publishes the status when it changes, and diagnostics then and once a second."""

    def __init__(self, ros: Ros, runner: Runner) -> None:
        self.status = ""
        self.error = ""
        self._ros, self._runner = ros, runner
        self._tree: Tree | None = None
        self._monitors: Monitors | None = None
        self._measured_rate = 0.0
        self._counted = (time.monotonic(), 0, 0)
        self._overrunning = False
        host = RosHost(ros)
        self._status = host.share("status", lambda: _latched(ros.node))
        self._diagnostics = host.publisher(DiagnosticArray, "/diagnostics")
        self._refresh = ros.loop.timer(0.1, self._refresh_monitors)
        ros.loop.timer(1.0, self._each_second).start()
        self.set_status("IDLE")

    def set_status(self, status: str, error: str = "") -> None:
        """Publish a new status."""
        self.error = error
        if status != self.status:
            self.status = status
            self._status.publish(String(data=status))
            self._diagnose()
            self._refresh_monitors()

    def _refresh_monitors(self) -> None:
        if self._monitors is not None:
            self._monitors.refresh()

    def open_monitors(self, settings: Settings, groot_port: int | None) -> None:
        """Start the viewer, the recorder and the Groot2 server, as far as they are asked for."""
        if not (settings.viewer or settings.record_dir or groot_port is not None):
            return
        from bt_py.monitor import Monitors

        try:
            self._monitors = Monitors(
                viewer_port=settings.viewer_port if settings.viewer else None,
                groot_port=groot_port,
                host=settings.monitor_host,
                record_dir=settings.record_dir or None,
                record_max_bytes=int(settings.record_max_mb * 1e6),
                facts=self._facts,
                warn=lambda text: self._ros.log.warning(text),
            )
        except OSError as error:
            raise TreeError(str(error)) from None
        self._refresh.start()
        if self._monitors.url:
            self._ros.log.info(f"viewer: {self._monitors.url}")

    def close_monitors(self) -> None:
        """Stop them."""
        self._refresh.stop()
        monitors, self._monitors, self._tree = self._monitors, None, None
        if monitors is not None:
            monitors.close()

    def watch(self, tree: Tree) -> None:
        """Report on a new run of this tree."""
        self._tree = tree
        if self._monitors is not None:
            self._monitors.watch(tree)

    def _facts(self) -> dict[str, Any]:
        now = time.monotonic()
        return {
            "status": self.status,
            "error": self.error,
            "tick_rate": self._runner.rate,
            "measured_rate": self._measured_rate,
            "overruns": self._runner.overruns,
            "goals": [
                {
                    "action": goal.channel.name,
                    "id": goal.id.hex()[:8],
                    "node": goal.owner,
                    "state": goal.state.name,
                    "age": now - goal.sent_at,
                }
                for goal in self._ros.goals.live()
            ],
        }

    def _each_second(self) -> None:
        then, ticks, overruns = self._counted
        self._counted = (time.monotonic(), self._runner.ticks, self._runner.overruns)
        self._measured_rate = (self._runner.ticks - ticks) / (self._counted[0] - then)
        self._overrunning = self._runner.overruns > overruns
        self._diagnose()

    def _diagnose(self) -> None:
        if not self._diagnostics.heard():
            return
        failure = self._tree and self._tree.failure
        unconfirmed = [why_still_live(goal) for goal in self._ros.goals.unconfirmed()]
        feeds = {feed: _describe(feed) for feed in self._ros.feeds}
        values = {
            "status": self.status,
            "last failure": str(failure or ""),
            "tick rate": f"{self._runner.rate:g}",
            "measured tick rate": f"{self._measured_rate:.1f}",
            "ticks": str(self._runner.ticks),
            "overruns": str(self._runner.overruns),
            "live goals": str(len(self._ros.goals.live())),
            "unconfirmed cancels": "; ".join(unconfirmed),
            **{f"age of {feed.key}": age for feed, (age, _) in feeds.items()},
        }
        errors = [*unconfirmed, *filter(None, [self.error])]
        warnings = [trouble for _, trouble in feeds.values() if trouble]
        warnings += ["ticks overrun their period"] if self._overrunning else []
        warnings += [str(failure)] if self.status == "FAILURE" else []
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        name = self._ros.node.get_fully_qualified_name()
        message = DiagnosticArray()
        message.header.stamp = self._ros.node.get_clock().now().to_msg()
        message.status = [
            DiagnosticStatus(
                level=DiagnosticStatus.ERROR if errors else level,
                name=f"{name.lstrip('/')}: tree",
                hardware_id=name,
                message="; ".join([self.status, *errors, *warnings]),
                values=[KeyValue(key=key, value=value) for key, value in values.items()],
            )
        ]
        self._diagnostics.publish(message)


def _latched(node: Any) -> Publisher:
    return Publisher(node, String, "~/status", "latched", depth=1)


def _describe(feed: TopicFeed) -> tuple[str, str]:
    """Return a feed's age, and what is wrong with it."""
    if feed.parked:
        return "not read by the tree", ""
    age = feed.age()
    try:
        feed.require_fresh()
    except NoData as error:
        return "no data" if age is None else f"{age:.3f}", str(error)
    return f"{age:.3f}", ""
