"""The chaos run, with an executor that is killed at a random moment and restarted at once.

Run alone as `python -m benchmarks.chaos_kills [KILLS [SEED]]`. It exits with 1 on any fault.
"""

import os
import signal
import sys
import tempfile
import time

import rclpy

from benchmarks import rig
from benchmarks.chaos import PARAMETERS, PATIENCE, TREE, Chaos
from benchmarks.common import table


def live_and_die(chaos: Chaos, kill_guardian: bool) -> None:
    """Run an executor until a random time after its first goal, and kill it."""
    with rig.executor(TREE, PARAMETERS) as executor:
        before = chaos.counts["received"]
        while chaos.counts["received"] == before and not chaos.counts["hangs"]:
            chaos.switch_branch()
        end = time.monotonic() + chaos.rng.uniform(0, 0.4)
        while time.monotonic() < end:
            chaos.switch_branch()
        if kill_guardian:
            os.kill(rig.guardian_of(executor.pid), signal.SIGKILL)
        executor.kill()
        executor.wait()
    chaos.spin(0.05)  # so that its last goal is not taken for the next one's first
    chaos.counts["kills"] += 1
    chaos.counts["kills of the guardian too"] += kill_guardian


def main(kills: int = 200, seed: int = 1) -> int:
    rclpy.init()
    chaos = Chaos(seed)
    counts = chaos.counts
    chaos.restart_server()
    with chaos.servers, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["ROS_HOME"] = home
        while counts["kills"] < kills and not counts["hangs"]:
            left = kills - counts["kills"]
            live_and_die(chaos, kill_guardian=left % 5 == 2)
        deadline = time.monotonic() + PATIENCE
        while chaos.live and time.monotonic() < deadline:
            chaos.spin(0.1)
    counts["orphans"] = len(chaos.live)
    rows = [*sorted(counts.items()), ["longest wait for a goal, s", chaos.longest_gap]]
    table(f"Chaos with kills, seed {seed}", ["What", "Count"], rows)
    return int(any(counts[name] for name in ("orphans", "overlaps", "hangs", "ERROR statuses")))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
