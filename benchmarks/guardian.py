"""What the guardian costs, and how soon after a SIGKILL the server has the cancel."""

import os
import queue
import select
import threading
import time
from typing import Any

import rclpy
from rclpy.action import ActionServer, CancelResponse
from rclpy.qos import qos_profile_services_default
from test_msgs.action import Fibonacci

from benchmarks import rig
from benchmarks.common import percentile, table

KILLS = 20
PATIENCE = 90.0
TREE = '<RosAction action_name="job" type="test_msgs/action/Fibonacci"/>'


class Server:
    """Runs each goal until it is cancelled, and notes when that was."""

    def __init__(self, qos: Any = qos_profile_services_default) -> None:
        self.accepted: queue.Queue[Any] = queue.Queue()
        self.cancelled_at: queue.Queue[float] = queue.Queue()
        self.node = rclpy.create_node("server", namespace=rig.NAMESPACE)
        ActionServer(
            self.node,
            Fibonacci,
            "job",
            self._execute,
            handle_accepted_callback=self.accepted.put,
            cancel_callback=self._on_cancel,
            goal_service_qos_profile=qos,
            result_service_qos_profile=qos,
            cancel_service_qos_profile=qos,
        )

    def _on_cancel(self, handle: Any) -> Any:
        self.cancelled_at.put(time.monotonic())
        handle.execute()
        return CancelResponse.ACCEPT

    def _execute(self, handle: Any) -> Any:
        handle.canceled()
        return Fibonacci.Result()


def main() -> None:
    rclpy.init()
    server, done = Server(), threading.Event()

    def spin() -> None:
        while not done.is_set():
            rclpy.spin_once(server.node, timeout_sec=0.5)

    spinner = threading.Thread(target=spin, daemon=True)
    spinner.start()
    delays, memory, cpu = [], [], 0.0
    for number in range(KILLS):
        with rig.executor(TREE, {}) as executor:
            server.accepted.get(timeout=PATIENCE)
            time.sleep(1.5)  # the guardian starts beside the executor
            guardian = rig.guardian_of(executor.pid)
            memory.append(rig.proportional_megabytes(guardian))
            if number == 0:
                cpu = rig.cpu_percent([guardian], 10.0)
            ended = os.pidfd_open(guardian)
            killed_at = time.monotonic()
            executor.kill()
            delays.append(1e3 * (server.cancelled_at.get(timeout=PATIENCE) - killed_at))
            select.select([ended], [], [], PATIENCE)
            os.close(ended)
    done.set()
    spinner.join()
    rows = [
        ["kill to cancel, median, ms", percentile(delays, 0.5)],
        ["kill to cancel, worst, ms", max(delays)],
        ["proportional memory, worst, MB", max(memory)],
        ["idle CPU, % of a core", cpu],
    ]
    table(f"The guardian, on {rclpy.get_rmw_implementation_identifier()}", ["What", ""], rows)


if __name__ == "__main__":
    main()
