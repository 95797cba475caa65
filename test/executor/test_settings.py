"""The executor's parameters, read without ROS."""

import math

import pytest

from bt_py import TreeError
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.parameters import Parameters
from bt_py.ros.config.params_file import reaches, read_params_file
from bt_py.ros.config.settings import ExecutorSettings

CLEAN = """\
/**/bt_executor:
  ros__parameters:
    tick_rate: 20.0
    autostart: false
    blackboard: {速度: 0.5}
    topics:
      estop: {topic: /estop, type: std_msgs/msg/Bool, max_age: .inf, wake: true}
"""
SHARED = "/**:\n  ros__parameters:\n    "


def read(tmp_path, text, node=None):
    path = tmp_path / "params.yaml"
    path.write_bytes(text.encode())
    return read_params_file(path, node)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("20.0", "20").replace("false", "False").replace("true", '"True"'),
        CLEAN.replace("20.0", "2e1").replace(".inf", "inf"),
        CLEAN + "bt_navigator:\n  ros__parameters:\n    tick_rate: 5\n",
        CLEAN.replace("/**/", "/robot1/") + "/robot2/**:\n  ros__parameters:\n    tick_rate: 5\n",
        CLEAN.replace("/**/", "/*/"),
        CLEAN.replace("/**/bt_executor", "/**"),
        CLEAN.replace("/**/bt_executor", "bt_navigator"),
        CLEAN + SHARED + "topics: [/scan, /odom]",
        CLEAN + SHARED + "topics: {odom: /odom, joy: {topic: joy_vel, timeout: 0.5, priority: 9}}",
        CLEAN + SHARED + "topic: /chatter",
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
        ("20.0", r'"C:\Ubadc0de0\t.xml"', "line 3: .*use single quotes"),
        ("20.0", r'"C:\ud800"', "line 3: .*use single quotes"),
        ("bt_executor", "bt_executer", "no section for bt_executor, only for .*bt_executer"),
        ("/**/bt_executor", "amcl", "no section for bt_executor, only for amcl"),
        ("max_age", "maxage", "did you mean 'max_age'"),
        ("max_age", "timeout", "topics.estop.timeout': expected topics.<key>.<option>"),
        ("estop: {", "scan: /scan\n      estop: {", "topics.scan': expected topics.<key>"),
        ("topics:", "topic:", "did you mean 'topics'"),
        ("    autostart", "\tautostart", "line 4"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(TreeError, match=f"params.yaml:.*{message}"):
        read(tmp_path, CLEAN.replace(old, new))


def test_a_mistyped_feed_is_refused_in_a_shared_section_too(tmp_path):
    with pytest.raises(TreeError, match="did you mean 'topic'"):
        read(tmp_path, SHARED + "topics: {estop: {topc: /estop, type: a/B, max_age: 1}}")


@pytest.mark.parametrize(("section", "shared"), [("amcl", "use_sim_time"), ("bt_exector", "groot")])
def test_a_shared_section_does_not_hide_that_ours_is_missing(tmp_path, section, shared):
    text = CLEAN.replace("/**/bt_executor", section) + f"{SHARED}{shared}: true"
    with pytest.raises(TreeError, match="no section for bt_executor"):
        read(tmp_path, text)


def test_a_file_for_several_nodes_is_read_for_one(tmp_path):
    names = ["/robot1/bt_executor", "/robot2/bt_executor", "arm"]
    text = "".join(
        f"{name}:\n  ros__parameters:\n    tick_rate: {rate}\n"
        for rate, name in enumerate(names, 1)
    )
    assert [read(tmp_path, text, name).tick_rate for name in names] == [1, 2, 3]
    with pytest.raises(TreeError, match="/robot1/bt_executor and /robot2/bt_executor; name"):
        read(tmp_path, text)


def test_another_nodes_topics_may_be_declared_and_never_become_a_feed():
    theirs = {"topics.joy.topic": "joy_vel", "topics.joy.timeout": 0.5}
    parameters = Parameters(ExecutorSettings(), theirs)
    assert parameters.foreign == theirs
    for name, value in theirs.items():
        parameters.check(name, value, declared=True)
        parameters.apply({name: value})
    assert parameters.settings.topics == {}


def test_a_section_with_many_wildcards_is_matched_at_once():
    node = "/a" * 30 + "/bt_executor"
    assert reaches("/**" * 30, node) and not reaches("/**" * 30 + "/other", node)
    assert reaches("/*/**/a/bt_executor", node) and not reaches("/*/*", "/bt_executor")
