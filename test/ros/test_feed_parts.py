"""Feeds that read a part of a message, a part of a topic, or a transform, over real DDS."""

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav_msgs.msg import Path
from rclpy.serialization import serialize_message

from bt_py import NoData, TreeError
from support.world import job

MOTORS = {
    "topic": "/diagnostics",
    "type": "diagnostic_msgs/msg/DiagnosticArray",
    "select_in": "status",
    "select": "name == 'motors' && level != STALE",
    "field": "level",
    "max_age": 1.5,
}


def guarded(world, code, options):
    server = world.server()
    tree = f'<ReactiveSequence><ScriptCondition code="{code}"/>{job()}</ReactiveSequence>'
    given = {f"topics.it.{name}": value for name, value in options.items()}
    return server, world.run(tree, given, startup_timeout=60)


def test_one_entry_of_diagnostics_gets_old_although_the_executor_reports_there_too(world):
    report = DiagnosticArray(status=[DiagnosticStatus(name=name) for name in ("fan", "motors")])
    world.stream(world.publisher(DiagnosticArray, "/diagnostics"), report)
    server, _ = guarded(world, "it == 0", MOTORS)
    world.until(lambda: 1 in server.running and "age of it" in world.diagnostics)
    del report.status[1]
    failure = world.failure()
    assert failure.no_data and "older than 1.5 s (it selects" in failure.reason
    world.until(lambda: "canceled 1" in server.log)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"select": "nmae == 'motors'"}, "no field 'nmae'.*'name'"),
        ({"select_in": "header"}, "'header' is not a list of messages"),
        ({"field": "status.0.level"}, "DiagnosticStatus has no field 'status'"),
    ],
)
def test_a_selection_is_checked_against_the_type(world, mistake, message):
    with pytest.raises(TreeError, match=f"topics.it.*{message}"):
        guarded(world, "it == 0", MOTORS | mistake)


def test_users_get_real_messages_and_a_short_one_is_no_data(world):
    path = Path(poses=[PoseStamped() for _ in range(3)])
    path.poses[2].pose.position.x = 1.5
    publisher = world.publisher(Path, "plan")
    timer = world.stream(publisher, path)
    options = {"topic": "plan", "type": "nav_msgs/msg/Path", "field": "poses", "max_age": 60}
    server, robot = guarded(
        world, "last := it.2; len(it) == 3 && it.0.pose.position.x == 0", options
    )
    world.until(lambda: 1 in server.running)
    board = robot.tree.blackboard
    assert (board["it"], board["last"]) == (path.poses, path.poses[2])
    timer.cancel()
    publisher.publish(serialize_message(path)[:-40])
    assert "short or damaged" in world.failure().reason
    with pytest.raises(NoData):
        board["it"]


def test_a_transform_guards_a_goal(world):
    message = pytest.importorskip("tf2_msgs.msg", reason="needs tf2").TFMessage
    pytest.importorskip("tf2_geometry_msgs", reason="needs tf2")
    link = TransformStamped(child_frame_id=f"{world.namespace[1:]}/base")
    link.header.frame_id, link.transform.translation.x = "map", 3.0
    publisher = world.publisher(message, "/tf")

    def publish():
        link.header.stamp = world.node.get_clock().now().to_msg()
        publisher.publish(message(transforms=[link]))

    world.node.create_timer(0.05, publish)
    frames = {"source_frame": link.child_frame_id, "target_frame": "map"}
    options = frames | {"field": "transform.translation", "max_age": 5}
    server, _ = guarded(world, "hypot(it.x, it.y) &lt; 4", options)
    world.until(lambda: 1 in server.running)
    link.transform.translation.y = 4.0
    assert not world.failure().no_data
    world.until(lambda: "canceled 1" in server.log)
