"""KeepPublishing, SetParameter, GetParameter and SetLifecycleState, with real nodes."""

import os
import re
import signal

import pytest
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_msgs.msg import Float64MultiArray

from support.processes import executor, kill_both, lists

DRIVE = (
    '<KeepPublishing topic_name="cmd_vel" type="geometry_msgs/msg/TwistStamped"'
    ' msg.header.frame_id="base" msg.header.stamp="now" msg.twist.linear.x="0.2"/>'
)
NODES = """
import os, time
from bt_py import GeneratorAction
from bt_py.ros import Publisher

class Creep(GeneratorAction):
    drive = Publisher("geometry_msgs/msg/TwistStamped", "cmd_vel", stop=True)
    def run(self):
        while True:
            self.drive.publish(header={"frame_id": "base"}, twist={"linear": {"x": 0.2}})
            while os.path.exists(__file__ + ".stuck"):
                time.sleep(0.01)
            yield
"""


def listen(world, topic="cmd_vel", cls=TwistStamped):
    heard = []
    world.node.create_subscription(cls, topic, heard.append, 10)
    return heard


def until_speed(world, heard, speed):
    world.until(lambda: heard and heard[-1].twist.linear.x == speed)
    assert heard[-1].header.frame_id == "base"


def test_a_halt_sends_zeros_with_a_fresh_stamp_and_of_the_same_shape(world):
    joints = (
        '<KeepPublishing topic_name="joints" type="std_msgs/msg/Float64MultiArray" msg.data="1;2"/>'
    )
    heard, arrays = listen(world), listen(world, "joints", Float64MultiArray)
    world.run(f"<Parallel>{DRIVE}{joints}</Parallel>")
    until_speed(world, heard, 0.2)
    world.until(lambda: arrays)
    world.command("stop")
    until_speed(world, heard, 0)
    world.until(lambda: list(arrays[-1].data) == [0, 0])
    assert heard[-1].header.stamp.sec >= heard[0].header.stamp.sec > 0


@pytest.mark.parametrize("node", [DRIVE, "<Creep/>"], ids=["xml", "python"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_stop_follows_a_kill_and_a_signal(world, node, number):
    heard = listen(world, "renamed")
    process = executor(world, node, "-r", "cmd_vel:=renamed", plugins=world.write("n.py", NODES))
    until_speed(world, heard, 0.2)
    process.signal(number)
    until_speed(world, heard, 0)
    process.wait()
    world.until(lambda: not list(world.folder.glob("ros_home/bt_py/goals/*")))
    assert heard[-1].twist.linear.x == 0


def test_the_guardian_stops_a_stuck_loop_and_the_node_then_fails(world):
    heard = listen(world)
    process = executor(world, "<Creep/>", plugins=world.write("n.py", NODES), stall_timeout=3.0)
    until_speed(world, heard, 0.2)
    stuck = world.write("n.py.stuck", "")
    until_speed(world, heard, 0)
    os.remove(stuck)
    world.until_status("FAILURE")
    world.until(lambda: "was stopped, since the loop was stuck" in process.output)
    assert heard[-1].twist.linear.x == 0


def test_the_next_start_sends_the_stop_if_the_guardian_died_too(world):
    heard = listen(world)
    process = executor(world, DRIVE)
    until_speed(world, heard, 0.2)
    world.until(lambda: any("cmd_vel" in each.read_text() for each in lists(world)))
    kill_both(process)
    executor(world, "<AlwaysSuccess/>")
    until_speed(world, heard, 0)
    world.until_status("SUCCESS")


def test_parameters_take_their_declared_types_and_are_read_back(world):
    given = {"score": 0.5, "label": "a", "gains": [1.0], "key": [b"\x01"], "on": False}
    for name, value in given.items():
        world.node.declare_parameter(name, value)
    world.node.declare_parameter("unset", Parameter.Type.INTEGER)
    texts = {"score": "1", "label": "007", "gains": "1;2", "key": "7;8", "on": "True", "unset": "3"}
    steps = "".join(
        f'<SetParameter node="world" parameter="{name}" value="{text}"/>'
        f'<GetParameter node="world" parameter="{name}" value="{{{name}}}"/>'
        for name, text in texts.items()
    )
    world.run(f"<Sequence>{steps}</Sequence>")
    world.until_status("SUCCESS")
    read = [world.robot.tree.blackboard[name] for name in texts]
    assert repr(read) == "[1.0, '007', [1.0, 2.0], [7, 8], True, 3]"


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        ('SetParameter parameter="score" value="2"', "refused to set 'score': .*out of range"),
        ('SetParameter parameter="scor" value="1"', "world has no parameter 'scor'"),
        ('GetParameter parameter="scor" value="{x}"', "no value for a parameter 'scor'"),
    ],
)
def test_a_refusal_fails_with_its_reason(world, node, reason):
    limits = FloatingPointRange(from_value=0.0, to_value=1.0)
    world.node.declare_parameter("score", 0.5, ParameterDescriptor(floating_point_range=[limits]))
    world.run(f'<{node} node="world"/>')
    assert re.search(reason, world.failure().reason)


class Camera(LifecycleNode):
    activations = 0

    def on_activate(self, state):
        self.activations += 1
        is_first = self.activations == 1
        return TransitionCallbackReturn.SUCCESS if is_first else TransitionCallbackReturn.FAILURE


def test_a_lifecycle_node_goes_up_stays_goes_down_and_refuses(world):
    camera = Camera("camera", namespace=world.namespace, context=world.node.context)
    world._spinner.add_node(camera)
    states = enumerate(["active", "active", "unconfigured", "active"])
    steps = "".join(
        f'<SetLifecycleState name="s{n}" node="camera" state="{s}"/>' for n, s in states
    )
    try:
        world.run(f"<Sequence>{steps}</Sequence>")
        failure = world.failure()
    finally:
        world._spinner.remove_node(camera)
        camera.destroy_node()
    assert (failure.path, camera.activations) == ("Sequence/s3", 2)
    assert failure.reason == "camera is not active: its 'activate' has failed"
