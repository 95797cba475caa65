"""A robot with a battery: `python -m bt_py.demo.robot`.

Its actions borrow `test_msgs/Fibonacci`, the one action type that every ROS 2 has. For `sweep`,
`order` is the number of rooms, and the feedback holds the number left. For `pick` and `place`,
`order` is an item's number. Every result lists the items that have been placed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from bt_py.ros.loop import EventLoop
from bt_py.transport.interface import RELIABLE, ServedGoal, Transport
from bt_py.transport.rclpy_backend.node import open_transport

STEP = 0.1
STEPS_A_TASK = 6


class Robot:
    """Publishes `battery`, and serves `sweep`, `pick`, `place`, `charge` and `drive_back`."""

    def __init__(self, transport: Transport) -> None:
        self.percent = 70
        self.placed: list[int] = []
        self.action = transport.action_type("test_msgs/action/Fibonacci")
        self._state = transport.message_type("sensor_msgs/msg/BatteryState")
        self._battery = transport.publisher(self._state, "battery", RELIABLE, 10)
        self._jobs = [
            Job(self, "sweep", self._sweep),
            Job(self, "pick", self._pick),
            Job(self, "place", self._place),
            Job(self, "charge", self._charge),
            Job(self, "drive_back", self._drive_back),
        ]
        for job in self._jobs:
            transport.serve_action(self.action, job.name, job, keep_results=60)

    def say(self, text: str) -> None:
        """Tell the story."""
        print(f"[robot] battery {self.percent:3}%  {text}", flush=True)

    def step(self) -> None:
        """Let a moment pass."""
        self._battery.publish(self._state.make(percentage=self.percent / 100))
        for job in self._jobs:
            job.step()

    def _work(self) -> Iterator[bool]:
        for _ in range(STEPS_A_TASK):
            yield True
            self.percent = max(self.percent - 2, 0)

    def _pick(self, goal: ServedGoal) -> Iterator[bool]:
        yield from self._work()
        self.say(f"picked item {goal.request.order}")

    def _place(self, goal: ServedGoal) -> Iterator[bool]:
        yield from self._work()
        self.placed.append(goal.request.order)
        self.say(f"placed item {goal.request.order}")

    def _sweep(self, goal: ServedGoal) -> Iterator[bool]:
        for left in reversed(range(goal.request.order)):
            yield from self._work()
            self.say(f"swept a room, {left} to go")
            goal.publish_feedback(self.action.feedback.make(sequence=[left]))

    def _charge(self, _: ServedGoal) -> Iterator[bool]:
        while self.percent < 100:
            yield True
            self.percent = min(self.percent + 5, 100)

    def _drive_back(self, _: ServedGoal) -> Iterator[bool]:
        yield from [True] * STEPS_A_TASK
        self.say("back from the charger")


class Job:
    """Handles one action's goals. `work` yields after each step, until the goal is done."""

    def __init__(self, robot: Robot, name: str, work: Callable[[ServedGoal], Iterator[bool]]):
        self.name, self._robot, self._work = name, robot, work
        self._running: dict[ServedGoal, Iterator[bool]] = {}

    def accepts(self, request: Any) -> bool:
        return True

    def on_goal(self, goal: ServedGoal) -> None:
        self._robot.say(f"{self.name}: goal started")
        self._running[goal] = self._work(goal)

    def on_cancel(self, goal: ServedGoal) -> None:
        self._finish(goal, succeeded=False)

    def step(self) -> None:
        """Take each goal one step further."""
        for goal, steps in list(self._running.items()):
            if not next(steps, False):
                self._finish(goal, succeeded=True)

    def _finish(self, goal: ServedGoal, succeeded: bool) -> None:
        del self._running[goal]
        how = "succeeded" if succeeded else "cancelled by the tree"
        self._robot.say(f"{self.name}: goal {how}")
        goal.finish(succeeded, self._robot.action.result.make(sequence=self._robot.placed))


def main() -> None:
    """Run the robot until Ctrl-C."""
    transport = open_transport("demo_robot")
    loop = EventLoop(transport)
    loop.timer(STEP, Robot(transport).step).start()
    with suppress(KeyboardInterrupt):
        while True:
            loop.run_once()


if __name__ == "__main__":
    main()
