"""An unreliable rclpy action server for `a` and `b`, which prints its ledger: EVENT GOAL a line."""

import itertools
import os
import random
import sys
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException
from rclpy.task import Future
from test_msgs.action import Fibonacci

from benchmarks.rig import NAMESPACE

STEP = 0.003


class Server:
    """Acknowledges late, rejects, aborts, refuses cancels, and is slow to obey them."""

    def __init__(self, node: Any, seed: str) -> None:
        self.rng = random.Random(seed)
        self.numbers = itertools.count()
        self.sleepers: list[Any] = []
        node.create_timer(STEP, self._step)
        for name in "ab":
            ActionServer(
                node,
                Fibonacci,
                name,
                self._execute,
                goal_callback=self._on_goal,
                cancel_callback=self._on_cancel,
                callback_group=ReentrantCallbackGroup(),
                result_timeout=2,
            )

    def _step(self) -> None:
        sleepers, self.sleepers = self.sleepers, []
        for future in sleepers:
            future.set_result(None)

    async def _sleep(self, steps: int) -> None:
        for _ in range(steps):
            self.sleepers.append(future := Future())
            await future

    def _note(self, event: str, goal: Any) -> None:
        os.write(1, f"{event} {goal.order}\n".encode())

    async def _on_goal(self, goal: Any) -> Any:
        goal.order = next(self.numbers)
        self._note("received", goal)
        steps = self.rng.choices([0, 3, 100], weights=[80, 19.5, 0.5])[0]
        if steps == 100:
            self._note("acknowledged_after_timeout", goal)
        await self._sleep(steps)
        if self.rng.random() < 0.1:
            self._note("rejected", goal)
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _on_cancel(self, handle: Any) -> Any:
        if self.rng.random() < 0.01:
            self._note("cancel_refused", handle.request)
            return CancelResponse.REJECT
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        endless = self.rng.random() < 0.5  # only a cancel ends it, so an orphan would stay
        for _ in itertools.count() if endless else range(self.rng.randrange(4)):
            if handle.is_cancel_requested:
                break
            handle.publish_feedback(Fibonacci.Feedback(sequence=[1]))
            await self._sleep(1)
        await self._sleep(self.rng.choice([0, 0, 2]))
        how = "canceled" if handle.is_cancel_requested else self.rng.choice(["succeed", "abort"])
        self._note(how, handle.request)
        getattr(handle, how)()
        return Fibonacci.Result()


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("server", namespace=NAMESPACE)
    Server(node, sys.argv[1])
    print("ready", flush=True)
    with suppress(ExternalShutdownException, RuntimeError):  # SIGTERM, at any moment
        rclpy.spin(node)
    rclpy.try_shutdown()
