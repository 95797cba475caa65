"""The two sides that the executor is compared with: `publish LOAD`, and `listen LOAD` as usual."""

import sys
import time
from functools import partial
from typing import Any, NamedTuple

import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import BatteryState, Image, Imu, JointState, LaserScan, Range
from std_msgs.msg import Bool, Float32

from benchmarks.rig import NAMESPACE


class Topic(NamedTuple):
    name: str
    message: Any
    hertz: float


READ = [Topic("battery", BatteryState(percentage=0.9), 80), Topic("estop", Bool(), 80)]
LOADS = {
    "nine topics at 80 Hz": [
        *READ,
        Topic("scan", LaserScan(ranges=[1.0] * 720), 80),
        Topic("odom", Odometry(), 80),
        Topic("imu", Imu(), 80),
        Topic("joints", JointState(name=list("abcdef"), position=[0.0] * 6), 80),
        Topic("pose", PoseWithCovarianceStamped(), 80),
        Topic("twist", TwistStamped(), 80),
        Topic("sonar", Range(), 80),
    ],
    "two topics at 80 Hz": READ,
    "and a 1 kHz topic": [*READ, Topic("imu", Imu(), 1000)],
    "and a 1 MB image at 30 Hz": [*READ, Topic("image", Image(data=bytes(10**6)), 30)],
    "and 98 more feeds at 10 Hz": [*READ, *(Topic(f"t{n}", Float32(), 10) for n in range(98))],
}


def publish(node: Any, topics: list[Topic]) -> None:
    senders = [
        partial(node.create_publisher(type(message), name, 10).publish, serialize_message(message))
        for name, message, _ in topics
    ]
    # Sensors are not in step with each other.
    due = [time.monotonic() + n / len(topics) / each.hertz for n, each in enumerate(topics)]
    while True:
        index = due.index(min(due))
        time.sleep(max(0.0, due[index] - time.monotonic()))
        senders[index]()
        due[index] += 1 / topics[index].hertz


def listen(node: Any, topics: list[Topic]) -> None:
    """Be an ordinary rclpy node: a callback a topic, and a 20 Hz timer that reads two."""
    latest: dict[str, Any] = {}
    for name, message, _ in topics:
        node.create_subscription(type(message), name, partial(latest.__setitem__, name), 10)
    while len(latest) < len(topics):
        rclpy.spin_once(node)
    print("ready", flush=True)
    node.create_timer(0.05, lambda: latest["battery"].percentage > 0.2 and not latest["estop"].data)
    rclpy.spin(node)


if __name__ == "__main__":
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    role = {"publish": publish, "listen": listen}[sys.argv[1]]
    role(rclpy.create_node(sys.argv[1], namespace=NAMESPACE), LOADS[sys.argv[2]])
