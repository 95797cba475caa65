"""The demo's client, for machines that have no `ros2` command.

`python -m bt_py.demo.fleet deliver 2` sends a mission its goal, and waits for the end.
`python -m bt_py.demo.fleet resume` calls that service of the executor.
"""

from __future__ import annotations

import argparse
import sys
import time
from itertools import takewhile
from typing import Any

from bt_py.ros.config.settings import Settings
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.rclpy_backend.node import open_transport

SERVICES = ("pause", "resume", "stop")
"""Each of them does no harm if it is called twice."""
ASK_AGAIN_AFTER = 3.0
REPLY_TIMEOUT = 60.0


def send_goal(ros: RosRuntime, action: str, order: int) -> None:
    """Send the goal once the executor is there, and wait for its end."""
    kind = ros.transport.action_type("test_msgs/action/Fibonacci")
    client = ros.goals.open_client(kind, action)
    while not client.ready():
        ros.loop.run_once(0.1)
    print(f"[fleet] {action}, with the order {order}", flush=True)
    goal = client.send(kind.goal.make(order=order), REPLY_TIMEOUT, "fleet")
    while goal.outcome is None:
        ros.loop.run_once(0.1)
    items = list(goal.result.sequence) if goal.result else []
    details = f", with the items {items}" if items else ""
    print(f"[fleet] the mission has {goal.outcome.name}{details}", flush=True)


def call_service(ros: RosRuntime, name: str) -> None:
    """Call the executor's service once it is there, and wait for the reply."""
    kind = ros.transport.service_type("std_srvs/srv/Trigger")
    client = ros.transport.service_client(kind, f"bt_executor/{name}")
    while not client.ready():
        ros.loop.run_once(0.1)
    replies: list[Any] = []
    while not replies:  # a new client's request, or its reply, can be lost
        client.call(kind.request.make(), replies.append)
        asked = time.monotonic()
        while not replies and time.monotonic() - asked < ASK_AGAIN_AFTER:
            ros.loop.run_once(0.1)
    verdict = "done" if replies[0].success else "refused"
    print(f"[fleet] {name} is {verdict}: {replies[0].message}".rstrip(": "), flush=True)


def main() -> None:
    """Do what the arguments before `--ros-args` say."""
    parser = argparse.ArgumentParser(prog="python -m bt_py.demo.fleet")
    parser.add_argument("name", help=f"a mission, or one of {', '.join(SERVICES)}")
    parser.add_argument("order", nargs="?", type=int, help="the mission's goal")
    own = list(takewhile(lambda word: word != "--ros-args", sys.argv[1:]))
    given = parser.parse_args(own)
    del sys.argv[1 : 1 + len(own)]  # ROS reads the rest
    if given.order is None and given.name not in SERVICES:
        parser.error("a mission needs an order")
    ros = RosRuntime(open_transport("demo_fleet"), Settings())
    try:
        if given.order is None:
            call_service(ros, given.name)
        else:
            send_goal(ros, given.name, given.order)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
