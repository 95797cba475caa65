"""Publishers in processes whose clock is wrong, as on another machine."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from rclpy.utilities import get_rmw_implementation_identifier

from support.processes import Process

# It publishes each line of a file once, or the last line over and over.
PUBLISHER = """
import os, select, sys, rclpy
from pathlib import Path
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool
orders, how = Path(sys.argv[1]), sys.argv[2]
# If it is killed, faketime leaves these behind, and they stop a later one with the same ID.
for name in ("faketime_shm", "sem.faketime_sem"):
    Path(f"/dev/shm/{name}_{os.getppid()}").unlink(missing_ok=True)
rclpy.init(args=sys.argv)
node = rclpy.create_node("shifted")
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
publisher, done = node.create_publisher(Bool, "estop", latched if how == "latched" else 10), 0
while True:
    words = orders.read_text().split()
    for word in words[done:] if how == "latched" else words[-1:]:
        if word != "silent":
            publisher.publish(Bool(data=word == "true"))
    if len(words) > done:
        print("obeyed", len(words), flush=True)
    done = len(words)
    select.select([], [], [], 0.1)  # faketime breaks time.sleep
"""


def without_shared_memory():
    if get_rmw_implementation_identifier() != "rmw_fastrtps_cpp":
        return {}
    profile = str(Path(__file__).with_name("fastdds_udp.xml"))
    return {  # Either of ROS's switches for loopback would add shared memory to the profile.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "0",
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
    }


class ShiftedButton:
    """Publishes `estop`, with its clock `seconds` ahead. `how` is `latched` or `streamed`."""

    def __init__(self, world, seconds, how, over_udp=False):
        if seconds and (os.environ.get("BT_PY_ROS") == "pypi" and os.uname().machine != "x86_64"):
            pytest.skip("faketime cannot shift the clock of an emulated process")
        if seconds and not shutil.which("faketime"):
            pytest.skip("needs faketime")
        self._world, self._count = world, 0
        self._orders = world.folder / f"orders-{len(world.processes)}"
        self._orders.touch()
        shift = ["faketime", "--exclude-monotonic", "-f", f"{seconds:+}s"] if seconds else []
        arguments = [str(self._orders), how, "--ros-args", "-r", f"__ns:={world.namespace}"]
        command = [*shift, sys.executable, "-c", PUBLISHER, *arguments]
        transport = without_shared_memory() if seconds or over_udp else {}
        self.process = Process(world, *command, env=os.environ | transport)

    def say(self, word):
        """Publish `true` or `false`, or fall `silent`."""
        self._count += 1
        with self._orders.open("a") as orders:
            orders.write(f"{word}\n")
        self._world.until(lambda: f"obeyed {self._count}" in self.process.output)
