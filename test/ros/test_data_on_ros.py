"""Paths, text, angles, bytes and constants, with real message types."""

import math

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Pose, PoseStamped, Quaternion
from rcl_interfaces.msg import Parameter
from std_msgs.msg import Int32, String
from std_srvs.srv import Trigger

from bt_py import TreeError
from bt_py.transport.messages import FieldPath
from bt_py.transport.rclpy_backend.types import message_type
from support.world import LATCHED, job

HALF = math.sqrt(0.5)


def publish(kind, topic, fields):
    return f'<RosPublish topic_name="{topic}" type="{kind}" qos="latched" {fields}/>'


def heard(world, cls, topic):
    messages = []
    world.node.create_subscription(cls, topic, messages.append, LATCHED)
    return world.until(lambda: messages)[0]


def feed(key, kind, field=""):
    options = {"topic": key, "type": kind, "max_age": 60.0, **({"field": field} if field else {})}
    return {f"topics.{key}.{name}": value for name, value in options.items()}


def test_a_station_from_a_file_becomes_a_pose_a_name_and_a_text(world):
    started = []

    def start(_, response):
        started.append("cnc1")
        response.success = True
        return response

    world.node.create_service(Trigger, "machines/cnc1/start", start)
    steps = [
        '<Script code="yaw := radians(stations[id].yaw)"/>',
        '<RosService service_name="machines/{id}/start" type="std_srvs/srv/Trigger"/>',
        publish(
            "geometry_msgs/msg/PoseStamped",
            "{id}/goal",
            'msg.header.frame_id="{id}_base" msg.pose.position="{stations[id].at}"'
            ' msg.pose.orientation.yaw="{yaw}"',
        ),
    ]
    stations = world.write("stations.yaml", "cnc1: {at: {x: 1, y: 2.5}, yaw: 90}")
    given = {"data.stations": stations, "blackboard.id": "cnc1"}
    world.run(f"<Sequence>{''.join(steps)}</Sequence>", given)
    sent = heard(world, PoseStamped, "cnc1/goal")
    assert (started, sent.header.frame_id, sent.pose.position.y) == (["cnc1"], "cnc1_base", 2.5)
    assert (sent.pose.orientation.z, sent.pose.orientation.w) == pytest.approx((HALF, HALF))


@pytest.mark.parametrize(
    "node",
    [
        '<RosService service_name="machines/{id}/start" type="std_srvs/srv/Trigger"/>',
        job(1, "machines/{id}/load"),
        publish("std_msgs/msg/String", "machines/{id}/say", ""),
    ],
)
def test_a_name_that_ros_cannot_have_is_an_error_of_its_run(world, node):
    world.run(f"<Sequence><Script code=\"id := 'no 3'\"/>{node}</Sequence>")
    world.until_status("ERROR")
    assert "machines/no 3/" in str(world.robot.run.error)


def test_ros_still_fills_in_its_own_names(world):
    world.run(publish("std_msgs/msg/String", "{node}/hello", 'msg.data="to {nobody}"'))
    assert heard(world, String, "bt_executor/hello").data == "to {nobody}"


def test_data_that_a_field_cannot_take_is_refused_at_load(world):
    given = {"data.jobs": world.write("jobs.yaml", "a: {n: 1}\nb: {n: 1.5}"), "blackboard.id": "b"}
    with pytest.raises(TreeError, match=r"a whole number.*'jobs.b.n' \(.*jobs.yaml:2\)"):
        world.run(job("{jobs[id].n}"), given)


def test_the_angles_of_a_topic_are_read_by_feeds_scripts_and_ports(world):
    for topic in ("heading", "pose"):
        world.stream(world.publisher(Pose, topic), Pose(orientation=Quaternion(z=HALF, w=HALF)))
    kind = "geometry_msgs/msg/Pose"
    ask = f'topic_name="pose" type="{kind}" max_age="60" code="orientation.yaw > 1.5"'
    say = 'msg.data="{n} {heading} {pose.orientation.rpy[-1]}"'
    world.run(
        f"<Sequence><TopicCondition {ask}/>"
        '<Script code="n := round(degrees(pose.orientation.yaw))"/>'
        f"{publish('std_msgs/msg/String', 'say', say)}</Sequence>",
        feed("heading", kind, "orientation.yaw") | feed("pose", kind),
    )
    said = heard(world, String, "say").data
    assert [*map(float, said.split())] == pytest.approx([90, math.pi / 2, math.pi / 2])


def test_a_diagnostic_level_is_a_number(world):
    report = DiagnosticArray(status=[DiagnosticStatus(level=DiagnosticStatus.ERROR)])
    world.stream(world.publisher(DiagnosticArray, "level"), report)
    send = publish("std_msgs/msg/Int32", "seen", 'msg.data="{level}"')
    no = "<AlwaysFailure/>"
    world.run(
        f'<Switch2 variable="{{level}}" case_1="1" case_2="2">{no}{send}{no}</Switch2>',
        feed("level", "diagnostic_msgs/msg/DiagnosticArray", "status.0.level"),
    )
    assert heard(world, Int32, "seen").data == 2


def test_constants_of_nested_messages_can_be_named(world):
    world.node.declare_parameter("gain", 0.5)
    ask = (
        '<RosService service_name="world/get_parameters" type="rcl_interfaces/srv/GetParameters"'
        ' request.names.0="gain" success_if="values[0].type == PARAMETER_DOUBLE"/>'
    )
    send = publish("rcl_interfaces/msg/Parameter", "p", 'msg.value.type="PARAMETER_DOUBLE"')
    world.run(f"<Sequence>{ask}{send}</Sequence>")
    assert heard(world, Parameter, "p").value.type == 3


def test_a_text_field_takes_no_far_constant_and_a_quaternion_no_mixture():
    kind = message_type(Parameter)
    assert FieldPath(kind, "name").convert("PARAMETER_DOUBLE", {}) == "PARAMETER_DOUBLE"
    assert kind.make(value={"type": "PARAMETER_STRING"}).value.type == 4
    turned = message_type(Pose).make(orientation={"rpy": [math.pi / 2, 0, 0]}).orientation
    assert (turned.x, turned.w) == pytest.approx((HALF, HALF))
    with pytest.raises(ValueError, match="but not yaw and w"):
        message_type(Pose).make(orientation={"yaw": 1, "w": 1})
