"""What a program that runs trees, such as the executor, offers to its ROS node and its process."""

from __future__ import annotations

from typing import Protocol

from bt_py.core.errors import TreeError
from bt_py.executor.runner import Runner
from bt_py.ros.runtime import RosRuntime


class Application(Protocol):
    """The lifecycle's steps may raise TreeError. A step that undoes another is safe at any time."""

    ros: RosRuntime
    runner: Runner
    exit_code: int | None
    """Setting it ends the process."""

    def configure(self) -> None: ...
    def activate(self) -> None: ...
    def deactivate(self) -> None: ...
    def clean_up(self) -> None: ...
    def shut_down(self) -> None:
        """Stop for good. The loop runs on while goals live or answers are owed."""

    def owes_answers(self) -> bool:
        """Tell whether a client is still waiting to hear how its goal ended."""

    def on_error(self, error: TreeError) -> None:
        """Hear that a callback has raised."""
