"""The two sides that the executor is compared with: `publish LOAD`, and `listen LOAD` as usual."""

import sys
import time
from functools import partial
from typing import Any, NamedTuple

import rclpy
import rclpy.executors
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import Odometry, Path
from rclpy.serialization import serialize_message
from sensor_msgs.msg import BatteryState, Image, Imu, JointState, LaserScan, Range
from std_msgs.msg import Bool, Float32, Header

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
_ENTRIES = [
    DiagnosticStatus(
        name=f"driver {n}",
        message="all is well",
        values=[KeyValue(key=f"reading {k}", value=str(n * k)) for k in range(3)],
    )
    for n in range(100)
]
_POSES = [PoseStamped(header=Header(frame_id="map")) for _ in range(1000)]
LARGE = {
    "a path of 1,000 poses": [Topic("large", Path(poses=_POSES), 20)],
    "diagnostics with 100 entries": [Topic("large", DiagnosticArray(status=_ENTRIES), 20)],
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


def listen(
    node: Any, topics: list[Topic], executor: Any = rclpy.executors.SingleThreadedExecutor
) -> None:
    """Be an ordinary rclpy node: a callback a topic, and a 20 Hz timer that looks at the latest."""
    latest: dict[str, Any] = {}
    for name, message, _ in topics:
        node.create_subscription(type(message), name, partial(latest.__setitem__, name), 10)
    spinner = executor()
    spinner.add_node(node)
    while len(latest) < len(topics):
        spinner.spin_once()
    print("ready", flush=True)
    node.create_timer(0.05, lambda: latest[topics[0].name].header.frame_id)
    spinner.spin()


def listen_with_events(node: Any, topics: list[Topic]) -> None:
    """The same with rclpy's fastest executor, which older releases lack."""
    from rclpy.experimental import EventsExecutor

    listen(node, topics, EventsExecutor)


if __name__ == "__main__":
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    role = {"publish": publish, "listen": listen, "events": listen_with_events}[sys.argv[1]]
    role(rclpy.create_node(sys.argv[1], namespace=NAMESPACE), (LOADS | LARGE)[sys.argv[2]])
