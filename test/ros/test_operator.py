"""Lifecycle, services and parameters, as an operator uses them."""

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import State, Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rosgraph_msgs.msg import Clock

from bt_py import TreeError
from support.world import feed, job

FOREVER = '<Sleep msec="9999999"/>'
TWO_JOBS = f"<Sequence>{job(1)}{job(2)}</Sequence>"
PLUGIN = """
import time
from bt_py import Input, StatefulAction, Status, SyncAction

class Faulty(StatefulAction):
    where = Input(str)

    def on_start(self):
        return Status.RUNNING

    def on_running(self):
        if self.where == "tick":
            raise RuntimeError("tick broke")
        return Status.RUNNING

    def on_halted(self):
        if self.where == "halt":
            raise RuntimeError("halt broke")

class Slow(SyncAction):
    def tick(self):
        time.sleep(0.05)
        return Status.SUCCESS
"""


def change_state(world, transition):
    request = ChangeState.Request(transition=Transition(id=transition))
    return world.call(ChangeState, "bt_executor/change_state", request).success


def at_second_job(world, tree=TWO_JOBS):
    server = world.server()
    world.run(tree)
    world.until(lambda: 1 in server.running)
    server.finish(1)
    world.until(lambda: 2 in server.running)
    del server.log[:]
    return server


def test_without_autostart_each_step_is_the_operators(world):
    server = world.server()
    world.run(job(), autostart=False)
    world.until_status("IDLE")
    assert not change_state(world, Transition.TRANSITION_ACTIVATE)
    assert change_state(world, Transition.TRANSITION_CONFIGURE)
    assert "not active" in world.command("start").message
    assert change_state(world, Transition.TRANSITION_ACTIVATE)
    assert world.command("start").success
    world.until(lambda: 1 in server.running)
    assert change_state(world, Transition.TRANSITION_DEACTIVATE)
    world.until(lambda: "canceled 1" in server.log)
    world.until_status("IDLE")
    assert change_state(world, Transition.TRANSITION_CLEANUP)
    world.until(lambda: not world.node.count_subscribers("job/_action/feedback"))
    assert server.log == ["goal 1", "cancel 1", "canceled 1"]


def test_a_failed_configure_says_why_and_can_be_tried_again(world, capfd):
    world.run("<Sleap/>", autostart=False)
    assert not change_state(world, Transition.TRANSITION_CONFIGURE)
    assert "did you mean 'Sleep'" in capfd.readouterr().err
    world.write("tree.xml", FOREVER)
    assert change_state(world, Transition.TRANSITION_CONFIGURE)


def test_stop_cancels_and_start_begins_afresh(world):
    server = at_second_job(world)
    world.robot.tree.blackboard["left_over"] = 1
    world.write("tree.xml", "<Broken")  # only ~/reload reads the file
    assert world.command("stop").success
    world.until_status("IDLE")
    assert world.command("start").success
    world.until(lambda: 1 in server.running)
    assert server.log == ["cancel 2", "canceled 2", "goal 1"]
    assert "left_over" not in world.robot.tree.blackboard


def test_pause_cancels_and_resume_sends_the_same_goal_again(world):
    server = at_second_job(world)
    assert not world.command("resume").success
    assert world.command("pause").success
    world.until_status("PAUSED")
    assert world.command("resume").success
    world.until(lambda: "goal 2" in server.log)
    assert server.log == ["cancel 2", "canceled 2", "goal 2"]


def test_on_resume_fail_does_not_repeat_a_relative_motion(world):
    server = at_second_job(world, f"<Sequence>{job(1)}{job(2, on_resume='fail')}</Sequence>")
    assert world.command("pause").success and world.command("resume").success
    assert "pause" in world.failure().reason
    assert "goal 2" not in server.log


@pytest.mark.parametrize("bad", ["<Sequence>", job().replace("goal.order", "goal.odrer")])
def test_reloading_a_bad_file_leaves_the_running_tree_alone(world, bad):
    server = at_second_job(world)
    world.write("tree.xml", bad)
    reply = world.command("reload")
    assert not reply.success and "tree.xml:1" in reply.message
    server.finish(2)
    world.until_status("SUCCESS")
    assert server.log == ["succeed 2"]


def test_reloading_a_good_file_stops_the_tree(world):
    server = at_second_job(world)
    assert world.set_parameter("tree_file", world.write("other.xml", job(3))).successful
    assert world.command("reload").success
    world.until_status("IDLE")
    assert world.command("start").success
    world.until(lambda: 3 in server.running)
    assert server.log == ["cancel 2", "canceled 2", "goal 3"]


def test_a_reload_is_answered_once_its_rules_are_verified(world):
    server = world.server()
    tree = f'<Sequence><AlwaysSuccess name="ready"/>{job(1)}</Sequence>'
    robot = world.run(tree, {"rules.order.node": "RosAction", "rules.order.only_after": "ready"})
    world.until(lambda: 1 in server.running)
    world.write("tree.xml", f'<Sequence>{job(1)}<AlwaysSuccess name="ready"/></Sequence>')
    reply = world.command("reload")
    assert not reply.success and "rule order: broken" in reply.message
    assert robot.run.under_way and server.log == ["goal 1"]
    world.write("tree.xml", tree)
    assert world.command("reload").success
    world.until_status("IDLE")


def test_tick_rate_changes_live_without_disturbing_the_tree(world):
    server = world.server()
    robot = world.run(job(), tick_rate=1e-3)
    world.until(lambda: 1 in server.running)
    assert world.set_parameter("tick_rate", 200).successful
    world.ticks(20)
    assert world.set_parameter("tick_rate", 1e-3).successful
    ticks = robot.runner.ticks
    world.until(lambda: world.diagnostics.get("tick rate") == "0.001")
    assert (robot.runner.ticks, server.log) == (ticks, ["goal 1"])


def test_a_refused_parameter_changes_nothing(world):
    server = at_second_job(world)
    for name, value, reason in [
        ("tick_rate", 0, "above 0"),
        ("tick_rate", 1000.5, "at most 1000"),
        ("tick_rate", float("nan"), "above 0"),
        ("tick_rate", "fast", "a number"),
        ("tick_rate", True, "above 0"),
        ("tickrate", 5, "did you mean 'tick_rate'"),
        ("colour", "red", "unknown parameter"),
        ("on_finish", "explode", "hold, repeat, exit"),
        ("plugins", ["other"], "unconfigured"),
        ("topics.level.max_age", 3.0, "when the node starts"),
    ]:
        result = world.set_parameter(name, value)
        assert not result.successful and reason in result.reason, name
    assert world.robot_node.get_parameter("tick_rate").value == world.robot.runner.rate == 50
    assert (server.log, world.robot.reporter.status) == ([], "RUNNING")


def test_blackboard_parameters_change_live_and_last_through_a_restart(world):
    given = {"blackboard.speed": 1, **feed("level", "Int32", 1)}
    tree = f'<Sequence>{FOREVER}<Script code="both := new + len(rooms)"/></Sequence>'
    robot = world.run(tree, given, startup_timeout=0)
    assert "did you mean 'speed'" in world.set_parameter("blackboard.sped", 2).reason
    for key, value in [("speed", 2.5), ("new", 1), ("new", 1.5), ("rooms", [1, 2])]:
        assert world.set_parameter(f"blackboard.{key}", value).successful
        assert robot.tree.blackboard[key] == value
    assert "fed by a topic" in world.set_parameter("blackboard.level", 3).reason
    assert world.command("start").success
    assert dict(robot.tree.blackboard) == {"speed": 2.5, "new": 1.5, "rooms": [1, 2]}


def test_repeat_runs_the_tree_again_with_its_blackboard(world):
    robot = world.run('<Script code="laps += 1"/>', {"blackboard.laps": 0}, on_finish="repeat")
    world.until(lambda: robot.tree.blackboard["laps"] >= 3)
    assert robot.reporter.status == "RUNNING"


@pytest.mark.parametrize("where", ["tick", "halt"])
def test_a_plugin_that_raises_cancels_every_goal_and_the_node_can_restart(world, where):
    server = world.server()
    robot = world.run(
        f'<Parallel>{job(1)}<Faulty where="{{where}}"/>{job(2)}</Parallel>',
        {"blackboard.where": "nowhere"},
        plugins=[world.write("faulty.py", PLUGIN)],
    )
    world.until(lambda: len(server.running) == 2)
    robot.tree.blackboard["where"] = where
    if where == "halt":
        assert "halt broke" in world.command("stop").message
    world.until_status("ERROR")
    world.until(lambda: f"{where} broke" in world.diagnostics.get("message", ""))
    world.until(lambda: {"canceled 1", "canceled 2"} <= set(server.log))
    assert world.command("start").success
    world.until(lambda: len(server.running) == 2)
    world.until_status("RUNNING")


def test_an_overrun_warning_names_the_slowest_node_and_is_rate_limited(world, capfd):
    tree = f'<ReactiveSequence><AlwaysSuccess/><Slow name="snail"/>{FOREVER}</ReactiveSequence>'
    robot = world.run(tree, plugins=[world.write("slow.py", PLUGIN)])
    world.ticks(5)
    (warning,) = [line for line in capfd.readouterr().err.splitlines() if "overrun" in line]
    assert "the slowest node was snail (" in warning
    assert robot.runner.overruns >= 5


def test_the_first_tick_waits_for_nodes_to_be_active(world):
    state, asked = State(id=State.PRIMARY_STATE_INACTIVE), []
    world.node.create_service(
        GetState,
        "navigator/get_state",
        lambda *_: asked.append(1) or GetState.Response(current_state=state),
    )
    robot = world.run("<AlwaysSuccess/>", wait_for_nodes=["navigator"], startup_timeout=0)
    world.until(lambda: len(asked) >= 2)
    assert robot.runner.ticks == 0
    state.id = State.PRIMARY_STATE_ACTIVE
    world.until_status("SUCCESS")


def test_a_mistyped_parameter_is_refused_at_the_start(world):
    with pytest.raises(TreeError, match="did you mean 'max_age'"):
        world.run(FOREVER, {"topics.level.maxage": 1})


class Simulation:
    def __init__(self, world):
        self.world, self.message = world, Clock()
        self.message.clock.sec = 1000
        world.stream(world.publisher(Clock, "clock"), self.message)

    def run(self, tree, parameters=(), **more):
        arguments = ["-r", f"/clock:={self.world.namespace}/clock"]
        return self.world.run(tree, parameters, arguments, use_sim_time=True, **more)

    def move(self, seconds):
        self.message.clock.sec += seconds
        now = self.world.robot_node.get_clock().now
        self.world.until(lambda: now().to_msg().sec == self.message.clock.sec)


def test_tree_time_follows_the_simulation_fast_and_backwards(world):
    simulation = Simulation(world)
    robot = simulation.run('<Sleep msec="3600000"/>')
    world.ticks(1)
    for seconds in (1800, -2000, 1799):
        simulation.move(seconds)
        assert robot.reporter.status == "RUNNING"
    simulation.move(1)
    world.until_status("SUCCESS")


def test_diagnostics_say_when_time_stands_still(world):
    simulation = Simulation(world)
    simulation.run('<Sleep msec="3600000"/>')

    def says_so():
        return "time stands still" in world.diagnostics.get("message", "")

    world.until(says_so)
    assert world.diagnostics["level"] == DiagnosticStatus.WARN
    world.until(lambda: simulation.move(1) or not says_so())
    assert world.diagnostics["level"] == DiagnosticStatus.OK


def test_cancels_work_while_the_simulation_is_paused(world):
    server = world.server()
    server.on_cancel = "reject"
    Simulation(world).run(job())
    world.until(lambda: 1 in server.running)
    assert world.command("stop").success
    world.until(lambda: server.log.count("cancel 1") >= 2)
