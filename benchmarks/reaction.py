"""How soon the executor reacts, as the server sees it: guard to cancel, and result to next goal.

The guardian, ten rules and a checkpoint are all on.
"""

import random
import tempfile
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import Bool
from test_msgs.action import Fibonacci

from benchmarks import rig
from benchmarks.common import percentile, table
from bt_py.ros.loop import EventLoop
from bt_py.transport.rclpy_backend.transport import RclpyTransport

TRIALS = 500
TREE = (
    '<ReactiveSequence><ScriptCondition code="!estop"/><Sequence>'
    + '<RosAction action_name="job" type="test_msgs/action/Fibonacci"/>' * 2
    + "</Sequence></ReactiveSequence>"
)
RULES = {f"rule_{n}": {"node": "job", "only_while": f"!estop || {n} < 0"} for n in range(10)}


class Robot:
    """An rclpy action server and an e-stop, which notes when its callbacks are reached."""

    def __init__(self, node: Any) -> None:
        self.loop = EventLoop(RclpyTransport(node))
        self.estop = node.create_publisher(Bool, "estop", 10)
        self.goal_at = self.cancel_at = self.result_at = 0.0
        self.end: Any = None
        ActionServer(
            node,
            Fibonacci,
            "job",
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=1,
        )

    def _on_goal(self, _: Any) -> Any:
        self.goal_at = time.perf_counter()
        return GoalResponse.ACCEPT

    def _on_cancel(self, _: Any) -> Any:
        self.cancel_at = time.perf_counter()
        return CancelResponse.ACCEPT

    async def _execute(self, goal: Any) -> Any:
        self.end = Future()
        await self.end
        (goal.canceled if goal.is_cancel_requested else goal.succeed)()
        self.result_at = time.perf_counter()
        return Fibonacci.Result()

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "the executor does not react"
            self.loop.run_once(0.005)

    def finish(self) -> None:
        end, self.end = self.end, None
        end.set_result(None)

    def await_goal(self, rng: random.Random) -> None:
        """Wait for a goal, then for a random part of the tick period."""
        self.until(lambda: self.end or self.estop.publish(Bool(data=False)))
        later = time.monotonic() + 0.01 + rng.random() * 0.05
        self.until(lambda: time.monotonic() > later)

    def trial(self, rng: random.Random) -> tuple[float, float]:
        self.await_goal(rng)
        self.finish()
        self.until(lambda: self.end)
        next_goal = self.goal_at - self.result_at
        self.await_goal(rng)
        pressed = time.perf_counter()
        self.estop.publish(Bool(data=True))
        self.until(lambda: self.cancel_at > pressed)
        self.finish()
        self.until(lambda: self.result_at > pressed)
        return (self.cancel_at - pressed) * 1e3, next_goal * 1e3


def main() -> None:
    rclpy.init()
    rows, rng = [], random.Random(1)
    for wake in (True, False):
        node = rclpy.create_node(f"robot_{len(rows)}", namespace=rig.NAMESPACE)
        robot = Robot(node)
        estop = {"topic": "estop", "type": "std_msgs/Bool", "field": "data", "max_age": 60}
        given = {"on_finish": "repeat", "topics": {"estop": estop | {"wake": wake}}, "rules": RULES}
        with (
            tempfile.TemporaryDirectory() as folder,
            rig.executor(TREE, given | {"checkpoint_file": f"{folder}/run.json"}) as executor,
        ):
            cancels, goals = zip(*(robot.trial(rng) for _ in range(TRIALS)), strict=True)
            executor.terminate()
            robot.until(lambda executor=executor: executor.poll() is not None)
        node.destroy_node()
        measured = {
            f"Guard published to cancel received, {'`wake`' if wake else 'polled'}": cancels
        }
        measured |= {} if wake else {"Result returned to next goal received": goals}
        rows += [
            [name, percentile(each, 0.5), percentile(each, 0.99)] for name, each in measured.items()
        ]
    table(f"Reaction at 20 Hz, ms, {TRIALS} trials", ["From, to", "Median", "p99"], rows)


if __name__ == "__main__":
    main()
