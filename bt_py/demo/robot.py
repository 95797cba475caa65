"""A floor sweeper with a battery: `python -m bt_py.demo.robot`.

Both of its actions borrow `test_msgs/Fibonacci`, the one action type that every ROS 2 has. For
`sweep`, `order` is the number of rooms, and the feedback holds the number left.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import BatteryState
from test_msgs.action import Fibonacci

STEP = 0.1
STEPS_A_ROOM = 6


class Robot(Node):
    """Publishes `battery`, and serves `sweep` and `charge`."""

    def __init__(self) -> None:
        super().__init__("demo_robot")
        self.percent = 70
        self._waiting: list[Any] = []
        self._battery = self.create_publisher(BatteryState, "battery", 10)
        self.create_timer(STEP, self._step)
        self._serve("sweep", self._sweep)
        self._serve("charge", self._charge)

    def say(self, text: str) -> None:
        """Tell the story."""
        print(f"[robot] battery {self.percent:3}%  {text}", flush=True)

    def _sweep(self, goal: Any) -> Iterator[None]:
        for left in reversed(range(goal.request.order)):
            for _ in range(STEPS_A_ROOM):
                yield
                self.percent = max(self.percent - 2, 0)
            self.say(f"swept a room, {left} to go")
            goal.publish_feedback(Fibonacci.Feedback(sequence=[left]))

    def _charge(self, _: Any) -> Iterator[None]:
        while self.percent < 100:
            yield
            self.percent = min(self.percent + 5, 100)

    def _serve(self, name: str, work: Callable[[Any], Iterator[None]]) -> None:
        async def execute(goal: Any) -> Any:
            self.say(f"{name}: goal started")
            for _ in work(goal):
                self._waiting.append(next_step := Future())
                await next_step
                if goal.is_cancel_requested:
                    self.say(f"{name}: goal cancelled by the tree")
                    goal.canceled()
                    return Fibonacci.Result()
            self.say(f"{name}: goal succeeded")
            goal.succeed()
            return Fibonacci.Result()

        ActionServer(
            self,
            Fibonacci,
            name,
            execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    def _step(self) -> None:
        self._battery.publish(BatteryState(percentage=self.percent / 100))
        waiting, self._waiting = self._waiting, []
        for future in waiting:
            future.set_result(None)


def main() -> None:
    """Run the robot until Ctrl-C."""
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Robot())


if __name__ == "__main__":
    main()
