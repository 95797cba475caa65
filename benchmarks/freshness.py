"""Ten minutes of healthy topics on a loaded machine: the guard on them must never see "no data".

Each topic has a publisher at 10 Hz, whose clock `faketime` sets right, ahead or behind.
"""

import os
import select
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks import rig
from benchmarks.common import table

SECONDS, MAX_AGE = 600, 0.5
SHIFTS = {"right": 0, "ahead": 120, "behind": -120}


def publish(topic: str) -> None:
    import rclpy
    from rclpy.utilities import get_rmw_implementation_identifier
    from std_msgs.msg import Bool

    if get_rmw_implementation_identifier() == "rmw_fastrtps_cpp":
        # This profile keeps it on loopback, and off shared memory, which needs one clock.
        profile = Path(__file__).parents[1] / "test/support/fastdds_udp.xml"
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
        os.environ["ROS_LOCALHOST_ONLY"] = "0"
    rclpy.init()
    node = rclpy.create_node(topic, namespace=rig.NAMESPACE)
    publisher = node.create_publisher(Bool, topic, 10)
    # It ends when its input is closed. Unlike time.sleep, select works under faketime.
    while not select.select([sys.stdin], [], [], 0.1)[0]:
        publisher.publish(Bool(data=True))


def main() -> int:
    feed = {"type": "std_msgs/msg/Bool", "field": "data", "max_age": MAX_AGE}
    topics = {name: {"topic": name, **feed} for name in SHIFTS}
    guards = "".join(f'<ScriptCondition code="{name}"/>' for name in SHIFTS)
    body = f'<ReactiveSequence>{guards}<Sleep msec="{SECONDS * 1000}"/></ReactiveSequence>'
    with ExitStack() as stack:
        for name, shift in SHIFTS.items():
            faketime = ["faketime", "--exclude-monotonic", "-f", f"{shift:+}s"]
            command = [*faketime, sys.executable, "-m", "benchmarks.freshness", name]
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        for _ in range(2 * (os.cpu_count() or 1) - int(os.getloadavg()[0])):
            spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.callback(stack.enter_context(spinner).kill)
        with rig.executor(body, {"topics": topics, "on_finish": "exit"}) as child:
            code = child.wait()
    row = [SECONDS, MAX_AGE, os.getloadavg()[1], "never" if code == 0 else "YES"]
    table("Healthy topics at 10 Hz", ["Seconds", "max_age", "Load average", "No data seen"], [row])
    return code


if __name__ == "__main__":
    sys.exit(publish(sys.argv[1]) if sys.argv[1:] else main())
