"""The navigator leaves out only the ticks that would change nothing."""

import gc
import random
import weakref

import pytest

from bt_py.nav2.nodes.ports import PATH
from bt_py.testing.servers import PlayedService
from bt_py.transport.interface import RELIABLE
from support.memory_navigator import navigate, publish, start
from support.memory_world import MemoryWorld
from support.shared import shared

SERVERS = ["compute_path_to_pose", "follow_path", "spin", "wait", "backup"]
PLAN = '<RateController hz="1"><ComputePathToPose goal="{goal}" path="{path}"/></RateController>'
FOLLOW = '<FollowPath path="{path}"/>'
SUBCLASS = """
from bt_py.nav2 import NODES

class Watchful(NODES["FollowPath"]):
    pass
"""


def path(x):
    return PATH.convert(f"0;map;0;map;{x};0;0;0;0;0;1", {})


def drive(world, milliseconds, planner=None):
    for _ in range(milliseconds):
        world.graph.clock.advance(0.001)
        for _ in range(4):  # a request and its replies take no time
            world.robot.ros.loop.run_once(0.0)
        if planner is not None and planner.running:
            planner.succeed(path=path(len(planner.goals)))


def ticks_a_second(folder, tree, **parameters):
    world = MemoryWorld(folder)
    planner, controller = world.server("compute_path_to_pose"), world.server("follow_path")
    start(world, f"<PipelineSequence>{tree}</PipelineSequence>", **parameters)
    navigation = navigate(world)
    drive(world, 500, planner)
    before = world.robot.runner.ticks
    navigation.feedback()
    drive(world, 1000, planner)
    assert (len(planner.goals), len(controller.goals)) == (2, 2)
    assert len(navigation.feedback()) == parameters.get("feedback_rate", 20)
    return world.robot.runner.ticks - before


def test_a_tree_that_only_waits_is_seldom_ticked(tmp_path):
    assert 4 <= ticks_a_second(tmp_path, PLAN + FOLLOW) <= 12
    assert ticks_a_second(tmp_path, PLAN + FOLLOW, feedback_rate=100) <= 12


@pytest.mark.parametrize(
    "tree",
    [
        f"<ReactiveSequence><ScriptCondition code='true'/>{FOLLOW}</ReactiveSequence>",
        f"<ScriptCondition code='true'/>{FOLLOW}",
        f"<Timeout msec='99000'>{FOLLOW}</Timeout>",
        '<FollowPath path="{path}" _while="true"/>',
        '<FollowPath path="{path}" feedback_timeout="99"/>',
        '<Watchful path="{path}"/>',
    ],
)
def test_a_guard_or_a_users_node_gets_every_tick(tmp_path, tree):
    plugin = tmp_path / "watchful.py"
    plugin.write_text(SUBCLASS)
    assert ticks_a_second(tmp_path, PLAN + tree, plugins=[str(plugin)]) >= 100


def test_so_does_a_rule(tmp_path):
    rule = {"rules.alone.node": "FollowPath", "rules.alone.only_after": "ComputePathToPose"}
    assert ticks_a_second(tmp_path, PLAN + FOLLOW, **rule) >= 100


def test_a_key_that_is_written_from_outside_is_acted_on_at_once(tmp_path):
    world = MemoryWorld(tmp_path)
    controller = world.server("follow_path")
    start(world, '<FollowPath controller_id="{style}"/>')
    navigate(world)
    drive(world, 100)
    world.robot.runner.run.tree.blackboard["style"] = "slow"
    drive(world, 1)
    assert [goal.controller_id for goal in controller.goals] == ["", "slow"]


def test_a_tree_that_read_a_feed_is_freed_after_a_reload(tmp_path):
    world = MemoryWorld(tmp_path)
    feed = {"topic": "style", "type": "std_msgs/msg/String", "field": "data", "max_age": 1.0}
    given = {f"topics.style.{name}": value for name, value in feed.items()}
    start(world, '<FollowPath controller_id="{style}"/>', always_reload_bt_xml=True, **given)
    runs = []
    for _ in range(4):
        navigation = navigate(world)
        world.until(lambda navigation=navigation: navigation.outcome is not None)
        runs.append(weakref.ref(world.robot.actions[0].run))
    gc.collect()
    assert [run() is None for run in runs[:2]] == [True, True]


def requests_by_time(folder, tree, seed, rests):
    """Play the same random events, and return what each server had after each millisecond."""
    world, rng = MemoryWorld(folder), random.Random(seed)
    servers = [world.server(name) for name in SERVERS]
    clearing = world.node.service_type("nav2_msgs/srv/ClearEntireCostmap")
    for each in ("local", "global"):
        name = f"/{each}_costmap/clear_entirely_{each}_costmap"
        PlayedService(world.graph, name, clearing).always()
    start(world, "<AlwaysSuccess/>")
    if not rests:
        world.robot.idle_time = lambda: 0.0
    navigation, history = navigate(world, tree), []
    for _ in range(4000):
        drive(world, 1)
        luck, server = rng.random(), rng.choice(servers)
        if servers[0].running and luck < 0.05:
            servers[0].succeed(path=path(luck))
        elif server.running and luck > 0.996:
            server.abort(error_code=100 if server is servers[1] else 200)
        elif 0.5 < luck < 0.501:
            choice = {"data": str(luck)}
            publish(world, "std_msgs/msg/String", "controller_selector", RELIABLE, choice)
        elif navigation.outcome is not None or 0.6 < luck < 0.6003:
            navigation = navigate(world, tree)
        history.append([(len(each.goals), len(each.running)) for each in servers])
    return history, world.robot.runner.ticks


@pytest.mark.parametrize("seed", range(4))
def test_servers_see_the_same_with_and_without_it(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    tree = str(shared("corpus") / "nav2/jazzy/navigate_to_pose_w_replanning_and_recovery.xml")
    resting, few = requests_by_time(tmp_path, tree, seed, rests=True)
    ticking, many = requests_by_time(tmp_path, tree, seed, rests=False)
    assert resting == ticking
    assert few < many and ticking[-1][1][0] > 1
