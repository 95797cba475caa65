"""The demo's client. It sends the goal that $ACTION and $ORDER give, and prints what it hears."""

from __future__ import annotations

import os

from bt_py.ros.config.settings import Settings
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.rclpy_backend.node import open_transport


def main() -> None:
    """Send the goal once the executor is there, and wait for its end."""
    action, order = os.environ["ACTION"], int(os.environ["ORDER"])
    ros = RosRuntime(open_transport("demo_fleet"), Settings())
    kind = ros.transport.action_type("test_msgs/action/Fibonacci")
    client = ros.goals.open_client(kind, action)
    while not client.ready():
        ros.loop.run_once(0.1)
    print(f"[fleet] {action}, with the order {order}", flush=True)
    goal = client.send(kind.goal.make(order=order), 60.0, "fleet")
    while goal.outcome is None:
        ros.loop.run_once(0.1)
    items = list(goal.result.sequence) if goal.result else []
    details = f", with the items {items}" if items else ""
    print(f"[fleet] the mission has {goal.outcome.name}{details}", flush=True)


if __name__ == "__main__":
    main()
