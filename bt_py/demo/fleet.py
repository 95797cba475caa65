"""The demo's client. It orders one delivery, and prints what it hears."""

from __future__ import annotations

from bt_py.ros.config.settings import Settings
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.rclpy_backend.node import open_transport

ITEMS = 4


def main() -> None:
    """Send the goal once the executor is there, and wait for its end."""
    ros = RosRuntime(open_transport("demo_fleet"), Settings())
    kind = ros.transport.action_type("test_msgs/action/Fibonacci")
    client = ros.goals.open_client(kind, "deliver")
    while not client.ready():
        ros.loop.run_once(0.1)
    print(f"[fleet] deliver {ITEMS} items", flush=True)
    goal = client.send(kind.goal.make(order=ITEMS), 60.0, "fleet")
    while goal.outcome is None:
        ros.loop.run_once(0.1)
    items = list(goal.result.sequence) if goal.result else []
    print(f"[fleet] the mission has {goal.outcome.name}, with the items {items}", flush=True)


if __name__ == "__main__":
    main()
