"""`bt_py check` and the test kit read a parameter file to the values that ROS reads."""

import os
import random

import pytest
import rclpy
from rclpy._rclpy_pybind11 import RCLError

from bt_py import TreeError
from bt_py.ros.config.rcl_yaml import read_parameters

WORDS = """
y Y n yes Yes yEs NO on Off true TRUE tRUE null ~ 12:30 2027-01-02 ٣ '1' "y" ''
1e3 1E-3 1. .5 -.5e+2 010 08 0x1F -0 0o7 1_000 .inf -.INF +.Inf .iNf .nan -.nan inf Infinity NaN
9223372036854775807 9223372036854775808 -9223372036854775808 [1,2] [y,off] [1e1,2.0] [a,'1']
"""


def write(world, values):
    lines = "".join(f"    p{index}: {value}\n" for index, value in enumerate(values))
    return world.write("params.yaml", f"/**:\n  ros__parameters:\n{lines}")


def read_by_ros(world, path):
    arguments = ["--ros-args", "--params-file", path]
    node = rclpy.create_node(
        "reader",
        context=world.robot_context,
        cli_args=arguments,
        automatically_declare_parameters_from_overrides=True,
    )
    values = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
    node.destroy_node()
    return values


def test_bare_words_mean_what_they_do_to_ros(world):
    rng = random.Random(2)
    made_up = ("".join(rng.choices("00112789+.e", k=rng.randint(1, 4))) for _ in range(150))
    tagged = [] if os.environ.get("ROS_DISTRO") == "humble" else ["!!str 5"]  # it ignores tags
    if os.environ.get("ROS_DISTRO") == "lyrical":
        tagged += ["!!float 5", "!!int '5'", "!!bool 'on'", "!!float '1e3'"]
    values = [*WORDS.split(), *tagged, *made_up]
    path = write(world, values)
    ours, theirs = read_parameters(path)["/**"], read_by_ros(world, path)
    assert len(ours) == len(values)
    assert {name: repr(value) for name, value in ours.items()} == {
        name: repr(theirs[name]) for name in ours
    }


@pytest.mark.parametrize("value", ["[1, 2.5]", "[x, y]", "[[1], [2]]", ""])
def test_what_ros_refuses_is_refused_at_its_line(world, value):
    path = write(world, [1, value])
    with pytest.raises(RCLError):
        read_by_ros(world, path)
    with pytest.raises(TreeError, match="params.yaml:4: parameter 'p1'"):
        read_parameters(path)


def test_an_empty_list_reaches_the_blackboard(world):
    text = "/**:\n  ros__parameters:\n    plugins: []\n    blackboard: {stops: []}\n"
    tree = '<Loop queue="{stops}" value="{stop}"><AlwaysFailure/></Loop>'
    robot = world.run(tree, arguments=["--params-file", world.write("params.yaml", text)])
    world.until_status("SUCCESS")
    assert robot.tree.blackboard["stops"] == []


def test_another_nodes_topics_in_a_shared_section_are_ignored(world):
    text = (
        "/**:\n  ros__parameters:\n    topics: {joy: {topic: joy_vel, timeout: 0.5, priority: 9}}"
    )
    arguments = ["--params-file", world.write("params.yaml", text)]
    robot = world.run("<AlwaysSuccess/>", arguments=arguments)
    world.until_status("SUCCESS")
    assert not robot.tree.blackboard.feeds
