"""bt_navigator beside Nav2's C++ navigator: the same servers, tree, parameters and route."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import ROOT, table
from benchmarks.rig import cpu_percent, guardian_of, resident_megabytes

sys.path.insert(0, str(ROOT / "test"))  # the Nav2 stack is the tests' own

ROUNDS = 2
START, GOAL = (-6.0, 0.0), (6.0, 0.0)
FOLLOWING, IDLING = 10.0, 3.0
STARTS = 8


class Client:
    """An ordinary action client, which subscribes to the feedback as every client does."""

    def __init__(self, stack):
        from nav2_msgs.action import NavigateToPose
        from rclpy.action import ActionClient

        self.stack, self.goal_type, self.feedback = stack, NavigateToPose.Goal, 0
        self.client = ActionClient(stack.node, NavigateToPose, "navigate_to_pose")

    def _count(self, _):
        self.feedback += 1

    def go(self):
        """Send the goal, and return the milliseconds until the first command that moves."""
        from support.nav2_world import pose

        stack = self.stack
        stack.place(*START)
        stack.until(self.client.server_is_ready)
        seen, began = len(stack.commands), time.monotonic()
        self.sent = self.client.send_goal_async(self.goal_type(pose=pose(*GOAL)), self._count)
        moved = stack.until(lambda: [at for at, moves in stack.commands[seen:] if moves], 0.05)
        return 1e3 * (moved[0] - began)

    def cancel(self):
        self.stack.until(self.sent.done)
        result = self.sent.result().get_result_async()
        self.sent.result().cancel_goal_async()
        self.stack.until(result.done)
        self.stack.until_still()


def measure(stack, client, nav2s, figures):
    def note(name, value):
        figures.setdefault(name, {}).setdefault(nav2s, []).append(value)

    def cpu(pid, seconds):
        return cpu_percent([pid] if nav2s else [pid, guardian_of(pid)], seconds)

    def follow(variant, **changes):
        pid = stack.start_navigator(nav2s, **changes).pid
        time.sleep(2)  # for discovery, which is not what is measured
        client.go()
        client.feedback = 0
        note(f"CPU following a path{variant} (% of a core)", cpu(pid, FOLLOWING))
        note(f"Feedback messages a second{variant}", client.feedback / FOLLOWING)
        client.cancel()
        return pid

    follow(", feedback on every tick", feedback_rate=1000)
    pid = follow("")
    note("CPU with no goal (% of a core)", cpu(pid, IDLING))
    note("Resident memory (MB)", resident_megabytes(pid))
    for _ in range(STARTS):
        note("Goal to first motion (ms)", client.go())
        client.cancel()


def main():
    from support.nav2_needs import missing_servers

    if reason := missing_servers():
        print(f"The navigator is not measured: it {reason}.")
        return
    from support.nav2_stack import Stack

    figures = {}
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), speed=0.5) as stack:
        client = Client(stack)
        for nav2s in (True, False) * ROUNDS:
            measure(stack, client, nav2s, figures)
    medians = {
        name: [statistics.median(samples[nav2s]) for nav2s in (False, True)]
        for name, samples in figures.items()
    }
    rows = [[name, ours, theirs, ours / theirs] for name, (ours, theirs) in medians.items()]
    table("The navigator", ["Median", "bt_py", "Nav2 (C++)", "Ratio"], rows)


if __name__ == "__main__":
    main()
