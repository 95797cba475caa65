"""Many executors on one machine, each in its own namespace, with a guard and a running goal."""

import os
import threading
import time
from contextlib import ExitStack

import rclpy
from rclpy.qos import QoSProfile
from std_msgs.msg import Bool

from benchmarks import rig
from benchmarks.common import table
from benchmarks.guardian import PATIENCE, TREE, Server

GOAL = TREE.replace('"job"', f'"{rig.NAMESPACE}/job" accept_timeout="60"')
GUARDED = f'<ReactiveSequence><WaitUntil code="!estop"/>{GOAL}</ReactiveSequence>'
ESTOP = {"type": "std_msgs/msg/Bool", "field": "data", "max_age": 30.0, "wake": True}


class Cell(Server):
    """One server and one e-stop for all the robots."""

    def __init__(self) -> None:
        super().__init__(QoSProfile(depth=100))
        self.is_pressed = False
        self._estop = self.node.create_publisher(Bool, "estop", 10)
        self.node.create_timer(0.1, self.publish)

    def publish(self) -> None:
        self._estop.publish(Bool(data=self.is_pressed))


def measure(cell: Cell, count: int) -> list[float]:
    given = {"topics": {"estop": {"topic": f"{rig.NAMESPACE}/estop", **ESTOP}}}
    with ExitStack() as stack:
        cell.is_pressed, began = False, time.monotonic()
        executors = [
            stack.enter_context(rig.executor(GUARDED, given, f"{rig.NAMESPACE}/robot{n}"))
            for n in range(count)
        ]
        for _ in executors:
            cell.accepted.get(timeout=PATIENCE)
        start = time.monotonic() - began
        time.sleep(5.0)  # the guardians start beside the executors
        pids = [pid for each in executors for pid in rig.family_of(each.pid)]
        cpu, memory = rig.cpu_percent(pids, 8.0), sum(map(rig.proportional_megabytes, pids))
        cell.is_pressed, pressed_at = True, time.monotonic()
        cell.publish()
        last = max(cell.cancelled_at.get(timeout=PATIENCE) for _ in executors)
        return [count, start, cpu / count, memory / count, 1e3 * (last - pressed_at)]


def main() -> None:
    # On loopback, Cyclone DDS has room for 32 processes, and each executor has a guardian too.
    room = "<Discovery><MaxAutoParticipantIndex>99</MaxAutoParticipantIndex></Discovery>"
    os.environ["CYCLONEDDS_URI"] = room
    rclpy.init()
    cell, done = Cell(), threading.Event()

    def spin() -> None:
        while not done.is_set():
            rclpy.spin_once(cell.node, timeout_sec=0.5)

    spinner = threading.Thread(target=spin, daemon=True)
    spinner.start()
    rows = [measure(cell, count) for count in (2, 20)]
    done.set()
    spinner.join()
    header = ["Executors", "All goals sent, s", "CPU of each, % of a core", "Memory of each, MB"]
    table("A fleet on one machine", [*header, "E-stop to the last cancel, ms"], rows)


if __name__ == "__main__":
    main()
