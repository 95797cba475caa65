"""What the executor and the navigator share: a program that runs trees on a lifecycle node."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from bt_py.core.errors import TreeError
from bt_py.core.run import TreeRun
from bt_py.core.status import Status
from bt_py.executor.missions.server import GoalServer
from bt_py.executor.reports.reporter import Reporter
from bt_py.executor.runner import Runner
from bt_py.executor.trees.store import TreeStore
from bt_py.ros.runtime import RosRuntime


class Application(ABC):
    """The lifecycle's steps may raise TreeError. A step that undoes another is safe at any time."""

    goal_server: GoalServer[Any, Any]

    def __init__(self, ros: RosRuntime, runner: Runner, store: TreeStore) -> None:
        self.ros, self.runner, self.store = ros, runner, store
        self.parameters = ros.parameters
        self.reporter = Reporter(ros, runner, self._describe_rules)
        self.exit_code: int | None = None
        """Setting it ends the process."""

    @abstractmethod
    def configure(self) -> None:
        """Load the plugins, and put the actions on the graph."""

    @abstractmethod
    def activate(self) -> None:
        """Begin to run trees."""

    @abstractmethod
    def deactivate(self, reason: str = "") -> None:
        """Halt the tree, and end every client's goal."""

    def clean_up(self, at_exit: bool = False) -> None:
        """Undo `configure`."""
        self.goal_server.close(at_exit)
        self.reporter.close_monitors()
        self.store.close()

    @abstractmethod
    def shut_down(self) -> None:
        """Stop for good. The loop runs on while goals live or answers are owed."""

    def close(self) -> None:
        """Close the clients, publishers and feeds, before the ROS node goes."""
        self.ros.pool.close()

    def owes_answers(self) -> bool:
        """Tell whether a client is still waiting to hear how its goal ended."""
        return self.goal_server.owes_answers()

    @abstractmethod
    def on_error(self, error: TreeError) -> None:
        """End the current run, since a callback has raised."""

    @abstractmethod
    def verdict(self, run: TreeRun, status: Status) -> Status:
        """Return what a tick's status means for the run. With RUNNING it goes on."""

    def idle_time(self) -> float:
        """Return, after a tick, for how many seconds the timer's ticks may be left out."""
        return 0.0

    def _describe_rules(self, run: TreeRun) -> list[dict[str, Any]]:
        checked = self.store.built_from.get(run)
        return [] if checked is None else checked.rules.describe()
