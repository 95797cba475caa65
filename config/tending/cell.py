"""A mock cell: a base, an arm, a gripper, a camera and three machines. It prints what happens.

A person walks past once, and the battery runs low once. What would do harm ends the program.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import rclpy
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from test_msgs.action import Fibonacci

PLACES = {1: "rack", 2: "charger", 11: "cnc1", 12: "cnc2", 13: "cnc3"}
MACHINES = ["cnc1", "cnc2", "cnc3"]
PROGRAMS = ["stow", "rack", "chuck"]
STEP = 0.1
STEPS_A_MOTION = 5

Motion = Callable[[int], Iterator[str]]
"""Begins and yields its name. Unless it is cancelled, it then ends and yields what it has done."""


class Cell(Node):
    def __init__(self) -> None:
        super().__init__("cell")
        self.at, self.arm, self.holding = "charger", "stow", False
        self.unstarted: set[str] = set()
        """The machines that have a new part in their chuck."""
        self.percent, self.motions, self.person_steps = 60, 0, 0
        self._waiting: list[Future] = []
        self._person = self.create_publisher(Bool, "person_in_zone", 10)
        self._battery = self.create_publisher(BatteryState, "battery", 10)
        self._doors = [self.create_publisher(Bool, f"machines/{m}/door_open", 10) for m in MACHINES]
        for machine in MACHINES:
            self.create_service(Trigger, f"machines/{machine}/start", partial(self.start, machine))
        self._serve("drive", self.drive)
        self._serve("arm", self.move_arm)
        self._serve("gripper", self.grip)
        self.create_timer(STEP, self._step)

    def say(self, text: str) -> None:
        print(f"[cell]  battery {self.percent:3}%  {text}", flush=True)

    def require(self, is_safe: bool, harm: str) -> None:
        if not is_safe:
            self.say(f"HARM: {harm}")
            os._exit(1)

    def drive(self, tag: int) -> Iterator[str]:
        self.require(self.arm == "stow", "a drive with the arm out")
        self.at = "the aisle"
        yield f"drive to {PLACES[tag]}"
        self.at = PLACES[tag]
        yield f"at {self.at}"

    def move_arm(self, program: int) -> Iterator[str]:
        to = PROGRAMS[program]
        places = {"stow": [self.at], "rack": ["rack"], "chuck": MACHINES}[to]
        self.require(self.at in places, f"a reach for the {to} at {self.at}")
        self.arm = "moving"
        yield f"arm to {to}"
        self.arm = to
        yield f"the arm is at {to}"

    def grip(self, closes: int) -> Iterator[str]:
        if self.holding and not closes:
            self.require(self.arm == "chuck", "a part is dropped")
            self.require(self.at not in self.unstarted, "a second part in the chuck")
            self.holding = False
            self.unstarted.add(self.at)
            self.say(f"LOADED {self.at}")
        yield "close the gripper" if closes else "open the gripper"
        self.holding |= bool(closes) and self.arm == "rack"
        yield "the gripper has a part" if self.holding else "the gripper is empty"

    def start(self, machine: str, _: Any, response: Any) -> Any:
        self.require(self.arm == "stow", "a start with the arm in the machine")
        response.success = machine in self.unstarted
        response.message = "" if response.success else "no new part"
        self.unstarted.discard(machine)
        self.say(f"STARTED {machine}" if response.success else f"{machine} has no new part")
        return response

    def _serve(self, name: str, motion: Motion) -> None:
        async def execute(goal: Any) -> Any:
            steps = motion(goal.request.order)
            self.say(what := next(steps))
            self._disturb()
            for _ in range(STEPS_A_MOTION):
                self._waiting.append(step := Future(executor=self.executor))
                await step
                if goal.is_cancel_requested:
                    self.say(f"cancelled: {what}")
                    goal.canceled()
                    return Fibonacci.Result()
            self.say(next(steps))
            goal.succeed()
            return Fibonacci.Result(sequence=[1] * self.holding)

        ActionServer(
            self,
            Fibonacci,
            name,
            execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def _disturb(self) -> None:
        self.motions += 1
        if self.motions == 2:
            self.person_steps = 10
            self.say("a person walks past")
        elif self.motions == 4:
            self.percent = 15
            self.say("the battery is low")

    def _step(self) -> None:
        if self.at == "charger":
            self.percent = min(self.percent + 5, 100)
        self.person_steps = max(self.person_steps - 1, 0)
        self._person.publish(Bool(data=self.person_steps > 0))
        self._battery.publish(BatteryState(percentage=self.percent / 100))
        for door in self._doors:
            door.publish(Bool(data=True))
        while self._waiting:
            self._waiting.pop().set_result(None)


def main() -> None:
    rclpy.init()
    camera = LifecycleNode("camera")
    camera.declare_parameter("min_score", 0.5)
    executor = SingleThreadedExecutor()
    executor.add_node(camera)
    executor.add_node(Cell())
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        executor.spin()


if __name__ == "__main__":
    main()
