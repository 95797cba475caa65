"""Filling messages from a tree, and services and publishers."""

import math
import random

import numpy
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, PoseStamped
from nav_msgs.msg import Path
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import String
from std_srvs.srv import SetBool
from test_msgs import msg as test_msgs

from bt_py import TreeError
from bt_py.transport.rclpy_backend.types import message_type
from support.loading import document
from support.world import job

ARM = '<RosService service_name="arm" type="std_srvs/srv/SetBool" {}/>'


def published(world, cls, attributes, **blackboard):
    heard = []
    world.node.create_subscription(cls, "out", heard.append, 10)
    kind = f"{cls.__module__.partition('.')[0]}/msg/{cls.__name__}"
    robot = world.run(
        f'<Sequence><WaitValueUpdate entry="go"><AlwaysSuccess/></WaitValueUpdate>'
        f'<RosPublish topic_name="out" type="{kind}" {attributes}/></Sequence>',
        {f"blackboard.{key}": 0 for key in ("go", *blackboard)},
    )
    robot.tree.blackboard.update(blackboard)
    world.until(lambda: heard or robot.reporter.status in ("FAILURE", "ERROR"))
    return heard[0] if heard else robot.reporter.error or robot.tree.failure.reason


def test_one_message_from_the_first_tick_is_not_lost(world):
    assert published(world, String, 'msg.data="docked"').data == "docked"


def test_paths_indices_stamps_and_integers_for_floats(world):
    path = published(
        world,
        Path,
        'msg.header.stamp="now" msg.poses.1.pose.position.x="{x}" msg.poses.0.header.frame_id="7"',
        x=3,
    )
    assert path.header.stamp.sec > 0
    assert [(each.header.frame_id, each.pose.position.x) for each in path.poses] == [
        ("7", 0.0),
        ("", 3.0),
    ]


def test_constants_and_json(world):
    status = published(
        world, DiagnosticStatus, """msg.level="WARN" msg.values='json:[{"key": "k", "value": 1}]'"""
    )
    assert (status.level, status.values[0].value) == (DiagnosticStatus.WARN, "1")


def test_overriding_a_field_of_a_whole_message_leaves_the_blackboard_alone(world):
    pose = PoseStamped()
    # An int would abort the process if it were sent. Only Humble's setter would refuse it.
    pose.pose.position._x = 2
    sent = published(world, PoseStamped, 'msg.header.frame_id="map" msg="{pose}"', pose=pose)
    assert (sent.header.frame_id, sent.pose.position.x, pose.header.frame_id) == ("map", 2.0, "")


@pytest.mark.parametrize(
    ("field", "value", "reason"),
    [
        ("uint8_value", 256, "0 to 255"),
        ("int32_value", 2.5, "a whole number"),
        ("float32_value", 1e39, "float32"),
        ("float64_value", "far", "a number"),
        pytest.param("float64_value", 10**400, "a number", id="huge"),
        ("bool_value", 2, "true or false"),
    ],
)
def test_a_value_that_does_not_fit_is_a_failure_with_a_reason(world, field, value, reason):
    outcome = published(world, test_msgs.BasicTypes, f'msg.{field}="{{v}}"', v=value)
    assert outcome.startswith(f"msg.{field}: ") and reason in outcome
    assert world.robot.reporter.status == "FAILURE"


def test_a_goal_value_out_of_range_is_a_failure_and_nothing_is_sent(world):
    server = world.server()
    world.run(job("{n}").replace("job{n}", "big"), {"blackboard.n": 2**40})
    assert "goal.order" in world.failure().reason
    assert server.log == []


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('msg.pose.positon.x="1"', "did you mean 'position'"),
        ('msg.pose.position.x="1,5"', "expected a number"),
        ('msg.pose.position.x.y="1"', "no field 'y'"),
        ('msg.header.stamp.sec="3000000000"', "int32"),
        ("msg.pose='json:{'", "bad JSON"),
    ],
)
def test_paths_and_literals_are_checked_at_load(world, attributes, message):
    with pytest.raises(TreeError, match=f"tree.xml:1.*{message}"):
        world.run(f'<RosPublish topic_name="out" type="geometry_msgs/PoseStamped" {attributes}/>')


def test_any_value_in_any_field_is_refused_or_survives_serialisation():
    rng = random.Random(4)
    values = [0, 1, -1, 255, 2**31, 2**64, 0.5, math.inf, math.nan, True, None, "", "é" * 30, "3"]
    values += [b"x", Point(), {}, numpy.float32(2), numpy.arange(3), numpy.zeros((3, 3))]
    values += [[each] * count for each in values for count in (1, 3, 4)]
    names = "Arrays BasicTypes BoundedSequences Builtins Nested Strings UnboundedSequences WStrings"
    sent = 0
    for _ in range(4000):
        cls = getattr(test_msgs, rng.choice(names.split()))
        field, value = rng.choice(list(cls.get_fields_and_field_types())), rng.choice(values)
        given = {field: value}
        if rng.random() < 0.5:
            given = cls()
            setattr(given, f"_{field}", value)
        try:
            message = message_type(cls).convert(given, {})
        except ValueError as error:
            assert field in str(error)  # noqa: PT017
        else:
            sent += isinstance(deserialize_message(serialize_message(message), cls), cls)
    assert sent > 300


def test_a_sound_message_is_sent_without_a_copy():
    path = Path(poses=[PoseStamped() for _ in range(3)])
    assert message_type(Path).convert(path, {}) is path


@pytest.mark.parametrize(
    ("attributes", "status"),
    [
        ('request.data="True"', "SUCCESS"),
        ('request.data="false"', "FAILURE"),
        ("""request.data="false" success_if="message == 'jammed'" """, "SUCCESS"),
    ],
)
def test_a_service_is_judged_by_its_success_field_or_success_if(world, attributes, status):
    world.node.create_service(
        SetBool, "arm", lambda request, _: SetBool.Response(success=request.data, message="jammed")
    )
    robot = world.run(ARM.format(f'{attributes} response.message="{{said}}"'), tick_rate=1e-3)
    world.until_status(status)
    assert robot.tree.blackboard["said"] == "jammed"
    assert status == "SUCCESS" or "jammed" in robot.tree.failure.reason


def test_a_service_that_does_not_answer_fails_after_its_timeout(world):
    world.node.create_service(SetBool, "arm", lambda _, response: response)
    robot = world.run(ARM.format('timeout="0.2"'))
    world.frozen = True
    world.until(lambda: robot.reporter.status == "FAILURE")
    assert "no reply" in robot.tree.failure.reason


def test_an_absent_service_fails(world):
    world.run(ARM.format('timeout="0.1"'), startup_timeout=0)
    assert "no server" in world.failure().reason


def test_a_subtrees_constant_reaches_each_field_as_that_field_reads_it(world):
    heard = []
    world.node.create_subscription(DiagnosticStatus, "out", heard.append, 10)
    publish = """<RosPublish topic_name="out" type="diagnostic_msgs/DiagnosticStatus"
        qos="" msg="" msg.name="{bay}" msg.level="{bay}"/>"""
    again = f"<KeepRunningUntilFailure>{publish}</KeepRunningUntilFailure>"
    world.run(document('<SubTree ID="A" bay="007"/>', A=again))
    world.until(lambda: heard)
    assert (heard[0].name, heard[0].level) == ("007", b"\x07")
