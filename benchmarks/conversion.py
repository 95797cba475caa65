"""What it costs to make a message safe to send, beside what rclpy spends on sending it."""

from functools import partial

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.serialization import serialize_message
from sensor_msgs.msg import LaserScan

from benchmarks.common import race, table
from bt_py.transport.rclpy_backend.types import message_type


def main() -> None:
    pose = {"header": {"frame_id": "map"}, "pose": {"position": {"x": 1, "y": 2}}}
    cases = {"A pose, from a mapping": (PoseStamped, pose)}
    for count in (1_000, 10_000):
        cases[f"A scan of {count:,} integers"] = (LaserScan, {"ranges": list(range(count))})
    for count in (1_000, 10_000, 100_000):
        path = Path(poses=[PoseStamped() for _ in range(count)])
        cases[f"A path of {count:,} poses"] = (Path, path)
    rows = []
    for name, (cls, value) in cases.items():
        ours, theirs = (
            partial(message_type(cls).convert, value, {}),
            partial(serialize_message, message_type(cls).convert(value, {})),
        )
        cost = race({"ours": ours, "rclpy": theirs}, rounds=3)
        rows.append([name, cost["ours"] * 1e3, cost["rclpy"] * 1e3])
    table("Message conversion, ms", ["Message", "bt_py's check", "rclpy's serialisation"], rows)


if __name__ == "__main__":
    main()
