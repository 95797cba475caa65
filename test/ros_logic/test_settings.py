"""The executor's parameters, read without ROS."""

import math

import pytest

from bt_py import TreeError
from bt_py.ros.config.params_file import read_params_file
from bt_py.ros.config.settings import FeedSettings

CLEAN = """\
/**/bt_executor:
  ros__parameters:
    tick_rate: 20.0
    autostart: false
    blackboard: {速度: 0.5}
    topics:
      estop: {topic: /estop, type: std_msgs/msg/Bool, max_age: .inf, wake: true}
"""


def read(tmp_path, text):
    path = tmp_path / "params.yaml"
    path.write_bytes(text.encode())
    return read_params_file(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("20.0", "20").replace("false", "False").replace("true", '"True"'),
        CLEAN.replace("20.0", "2e1").replace(".inf", "inf"),
        CLEAN + "other_node:\n  ros__parameters:\n    tick_rate: -1\n",
    ],
)
def test_a_file_as_people_write_it(tmp_path, text):
    settings = read(tmp_path, text)
    assert (settings.tick_rate, settings.autostart) == (20.0, False)
    assert settings.topics == {
        "estop": FeedSettings("/estop", "std_msgs/msg/Bool", math.inf, wake=True)
    }
    assert dict(settings.make_blackboard()) == {"速度": 0.5}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("20.0", "20,5", "tick_rate.*expected a number"),
        ("tick_rate", "tick_rat", "did you mean 'tick_rate'"),
        ("max_age: .inf, ", "", "topics.estop.max_age' is required"),
        (".inf", "0", "seconds above 0"),
        ("速度", "estop", "fed by a topic"),
        ("ros__parameters", "ros_parameters", "not under"),
        ("{速度: 0.5}", "{a: &x 1, b: *x}", "aliases"),
        ("wake: true", "field: y", "topics.estop.field.*put it in quotes"),
        ("0.5", "[1, 2.5]", "速度.*one type in a list, but it has 1 and 2.5"),
        ("0.5", "[[1, 2]]", "速度.*inside a list"),
        (" 20.0", "", "tick_rate.*no value"),
        ("    autostart", "\tautostart", "line 4"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(TreeError, match=f"params.yaml:.*{message}"):
        read(tmp_path, CLEAN.replace(old, new))
