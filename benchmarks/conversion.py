"""What it costs to make a message safe to send, beside what rclpy spends on sending it."""

from functools import partial

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import LaserScan

from benchmarks.common import document, race, table
from bt_py import Factory
from bt_py.nav2.nodes.paths import TruncatePath
from bt_py.nav2.robot.geometry import length
from bt_py.transport.rclpy_backend.cdr.views import decode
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
    read_paths()


def read_paths() -> None:
    """What a node pays that is the first to read a whole plan."""
    kind, rows, factory = message_type(Path), [], Factory()
    factory.register(TruncatePath)
    tree = factory.from_text(document('<TruncatePath input_path="{plan}" output_path="{path}"/>'))

    def truncate(raw: bytes) -> None:
        tree.blackboard["plan"] = decode(kind, raw)
        tree.tick()

    for count in (1_000, 10_000):
        poses = [
            {"header": {"frame_id": "map"}, "pose": {"position": {"x": at / 20}}}
            for at in range(count)
        ]
        raw = serialize_message(kind.make(poses=poses))
        cost = race(
            {
                "length": lambda raw=raw: length(decode(kind, raw).poses),
                "truncation": partial(truncate, raw),
                "rclpy": partial(deserialize_message, raw, Path),
            },
            rounds=15,
        )
        rows.append(
            [f"{count:,}", *(cost[name] * 1e3 for name in ("length", "truncation", "rclpy"))]
        )
    table("A path from its bytes, ms", ["Poses", "Length", "Truncation", "rclpy's decoding"], rows)


if __name__ == "__main__":
    main()
