"""Reports how the tree is doing: `~/status`, `~/transitions`, `/diagnostics` and the monitors."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from bt_py.core.errors import TreeError
from bt_py.core.run import RunState, TreeRun
from bt_py.executor.reports.transitions_topic import TransitionsTopic
from bt_py.executor.runner import Runner
from bt_py.monitor.summary import summarise
from bt_py.ros.requests.request import Request
from bt_py.ros.requests.tracker import why_still_live
from bt_py.ros.resources import TreeResources
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.feeds import RosFeed, reported_feeds

if TYPE_CHECKING:
    from bt_py.monitor import Monitors

_OK, _WARN, _ERROR = range(3)  # the levels of diagnostic_msgs/DiagnosticStatus
_MISSIONS_SHOWN = 4
_STANDSTILL = "time stands still: /clock does not advance, so no timer fires and no data ages"


class Reporter:
    """Listens to a run. Publishes its status when that changes, and diagnostics each second."""

    def __init__(
        self, ros: RosRuntime, runner: Runner, rules: Callable[[TreeRun], list[dict[str, Any]]]
    ) -> None:
        self.status = ""
        self.error = ""
        self.describe_missions: Callable[[], dict[str, Any]] = dict
        """Gives what `~/mission` has, if the node serves missions."""
        self._unsuccessful: deque[dict[str, Any]] = deque(maxlen=_MISSIONS_SHOWN)
        self._rules = rules
        """Gives the name, text and verdict of each rule that is about a tree."""
        self._ros, self._runner = ros, runner
        self._run: TreeRun | None = None
        self._monitors: Monitors | None = None
        self._streams: list[Request[Any]] = []
        self._measured_rate = 0.0
        self._seconds_in_status = 0
        """Counts the ends of seconds. After two, the rate was measured wholly in this status."""
        self._counted = (ros.steady.now(), 0, 0)
        self._overrunning = False
        self._time_seen = ros.clock.now()
        self._time_stands_still = False
        resources = TreeResources(ros)
        self._status = resources.publisher("std_msgs/msg/String", "~/status", "latched", depth=1)
        self._diagnostics = resources.publisher(
            "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics"
        )
        self._transitions = TransitionsTopic(resources)
        self._refresh = ros.loop.lazy_timer(0.1, self._refresh_monitors)
        ros.loop.timer(1.0, self._each_second).start()
        runner.run_logger.listeners.append(self._record_line)
        ros.goals.listeners.append(self._on_request)
        self._publish("IDLE")

    def _on_state(self, run: TreeRun) -> None:
        if run is self._run:
            self.error = str(run.error or "")
            self._publish("IDLE" if run.state is RunState.STARTING else run.state.name)

    def _publish(self, status: str) -> None:
        if status != self.status:
            self.status, self._seconds_in_status = status, 0
            self._status.publish(self._status.kind.make(data=status))
            self._diagnose()
            self._refresh_monitors()

    def _refresh_monitors(self) -> None:
        if self._monitors is not None:
            self._monitors.refresh()

    def _on_request(self, request: Request[Any]) -> None:
        """Show a goal before the next tick, which may be stuck."""
        if self._monitors is not None:
            self._streams = [each for each in self._streams if each is not request]
            if request.kind == "stream" and not request.is_given_up:
                self._streams.append(request)
            self._ros.loop.call_soon(self._refresh_monitors)

    def _record_line(self, level: int, text: str) -> None:
        if self._monitors is not None:
            self._monitors.note(level, text)

    def open_monitors(self, groot_port: int | None) -> None:
        """Start the viewer, the recorder and the Groot2 server, as far as they are asked for."""
        settings = self._ros.settings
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
        self._transitions.follow(None)
        monitors, self._monitors, self._run = self._monitors, None, None
        if monitors is not None:
            monitors.close()

    def watch(self, run: TreeRun) -> None:
        """Report on this run from now on."""
        self._refresh_monitors()  # so that the last run's recording has its mission's answer
        self._run = run
        run.subscribe(self._on_state)
        self._transitions.follow(run.tree)
        if self._monitors is not None:
            self._monitors.watch(run.tree)
        self._on_state(run)

    def _facts(self) -> dict[str, Any]:
        rules = self._rules(self._run) if self._run else []
        error = self._run and self._run.error
        return {
            "status": self.status,
            "error": self.error,
            **({"error_node": error.node} if error else {}),
            **self._mission_facts(),
            **({"rules": rules} if rules else {}),
            **({"clock_stopped": True} if self._time_stands_still else {}),
            "ros_time": self._ros.transport.ros_time() / 1e9,
            "tick_rate": self._runner.rate,
            **({"measured_rate": self._measured_rate} if self._seconds_in_status > 1 else {}),
            "overruns": self._runner.overruns,
            "goals": list(self._goals()),
        }

    def _goals(self) -> Iterator[dict[str, Any]]:
        """Yield the live goals, and the streams such as KeepPublishing's, which act as goals do."""
        now = self._ros.steady.now()
        for goal in self._ros.goals.live():
            about = {"id": goal.id.hex()[:8], "node": goal.owner, "state": goal.state.name}
            yield {"action": goal.client.name, **about, "age": now - goal.sent_at}
        for stream in self._streams:
            about = {"node": stream.node.node_path, "state": "PUBLISHING"}
            yield {"action": stream.client.name, **about, "age": now - (stream.sent_at or now)}

    def _mission_facts(self) -> dict[str, Any]:
        """Return the mission, the start of the queue, and the latest that have not succeeded."""
        about = self.describe_missions()
        if not about:
            return {}
        if (last := about["last"]) and last["state"] != "SUCCEEDED":
            ended = {name: last[name] for name in ("id", "name", "state", "message")}
            if ended not in self._unsuccessful:
                self._unsuccessful.appendleft(ended)
        queue = about["queue"]
        return {
            "mission": {name: about.get(name) for name in ("id", "name", "state", "goal")},
            "waits_for_operator": about["waits_for_operator"],
            "queued": len(queue),
            "queue": [summarise(each) for each in queue[:_MISSIONS_SHOWN]],
            "unsuccessful": list(self._unsuccessful),
        }

    def _each_second(self) -> None:
        then, ticks, overruns = self._counted
        kept_up = self._runner.ticks + self._runner.ticks_left_out
        self._counted = (self._ros.steady.now(), kept_up, self._runner.overruns)
        self._measured_rate = (kept_up - ticks) / (self._counted[0] - then)
        self._seconds_in_status += 1
        self._overrunning = self._runner.overruns > overruns
        before, self._time_seen = self._time_seen, self._ros.clock.now()
        self._time_stands_still = self._time_seen == before
        self._diagnose()

    def _diagnose(self) -> None:
        if not self._diagnostics.heard():
            return
        failure = self._run and self._run.tree.failure
        unconfirmed = [why_still_live(goal) for goal in self._ros.goals.unconfirmed()]
        feeds = {feed: _describe(feed) for feed in reported_feeds(self._ros.pool)}
        waits = self._runner.run_logger.waits()
        missions = self.describe_missions()
        mission, held_up = missions.get("name"), missions.get("waits_for_operator")
        values = {
            "status": self.status,
            **({"mission": mission} if mission else {}),
            "last failure": str(failure or ""),
            "waiting": "; ".join(waits),
            "tick rate": f"{self._runner.rate:g}",
            "measured tick rate": f"{self._measured_rate:.1f}",
            "ticks": str(self._runner.ticks),
            "overruns": str(self._runner.overruns),
            "live goals": str(len(self._ros.goals.live())),
            "unconfirmed cancels": "; ".join(unconfirmed),
            **{f"age of {feed.key}": age for feed, (age, _) in feeds.items()},
        }
        errors = [*unconfirmed, *filter(None, [self.error])]
        warnings = [_STANDSTILL] if self._time_stands_still else []
        warnings += [trouble for _, trouble in feeds.values() if trouble]
        warnings += ["ticks overrun their period"] if self._overrunning else []
        warnings += [str(failure)] if self.status == "FAILURE" else []
        warnings += [f"goals are rejected, since {held_up}"] if held_up else []
        name = self._ros.transport.name
        status = {
            "level": _ERROR if errors else _WARN if warnings else _OK,
            "name": f"{name.lstrip('/')}: tree",
            "hardware_id": name,
            "message": "; ".join([self.status, *errors, *warnings, *waits]),
            "values": [{"key": key, "value": value} for key, value in values.items()],
        }
        header = {"stamp": self._ros.clock.stamp()}
        self._diagnostics.publish(self._diagnostics.kind.make(header=header, status=[status]))


def _describe(feed: RosFeed) -> tuple[str, str]:
    """Return a feed's age, and what is wrong with it."""
    age = feed.age()
    return "no data" if age is None else f"{age:.3f}", feed.trouble()
