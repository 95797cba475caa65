"""Guarantee 4 over real DDS: no goal is orphaned, and none overlaps a cancelled one."""

import pytest
from action_msgs.srv import CancelGoal
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.task import Future
from std_srvs.srv import Trigger

from support.world import job

GUARDED = '<ReactiveSequence><ScriptCondition code="go"/>{}</ReactiveSequence>'
SWITCHING = '<ReactiveFallback><ReactiveSequence><ScriptCondition code="go"/>{}</ReactiveSequence>{}</ReactiveFallback>'  # noqa: E501


def switching(world, first, second, **parameters):
    """Run `second` until the test sets `go`. Then `first` starts before `second` is halted."""
    return world.run(SWITCHING.format(first, second), {"blackboard.go": False}, **parameters)


def test_goal_feedback_and_result(world):
    server = world.server()
    robot = world.run(
        job(7, feedback__sequence="{so_far}", result__sequence__1="{second}"), on_finish="hold"
    )
    world.until(lambda: 7 in server.running)
    server.feedback(7, [0, 1])
    assert list(world.until(lambda: robot.tree.blackboard.get("so_far"))) == [0, 1]
    world.until_status("RUNNING")
    server.finish(7, sequence=[5, 8])
    world.until_status("SUCCESS")
    assert robot.tree.blackboard["second"] == 8
    assert server.log == ["goal 7", "succeed 7"]


def test_a_result_starts_the_next_goal_without_waiting_for_the_period(world):
    server = world.server()
    world.run(f"<Sequence>{job(1)}{job(2)}</Sequence>", tick_rate=0.001)
    world.until(lambda: 1 in server.running)
    server.finish(1)
    assert world.until(lambda: 2 in server.running)


def test_a_halt_before_the_acknowledgement_cancels_the_goal_once_it_exists(world):
    server = world.server()
    server.hold_acknowledgement = Future()
    robot = world.run(GUARDED.format(job()), {"blackboard.go": True})
    world.until(lambda: server.log)
    robot.tree.blackboard["go"] = False
    world.until_status("FAILURE")
    world.until(lambda: robot.ros.goals.live()[0].last_cancel_reply)  # "unknown goal"
    server.hold_acknowledgement.set_result(None)
    world.until(lambda: not robot.ros.goals.live())
    assert server.log == ["goal 1", "cancel 1", "canceled 1"]


def test_an_acknowledgement_after_the_timeout_is_followed_by_a_cancel(world):
    server = world.server()
    server.hold_acknowledgement = Future()
    world.run(job(accept_timeout=0.2))
    assert "not acknowledged in time" in world.failure().reason
    server.hold_acknowledgement.set_result(None)
    world.until(lambda: "canceled 1" in server.log)


def test_a_goal_that_is_halted_in_the_tick_that_started_it_never_goes_out(world):
    server = world.server()
    world.run(
        f"<Sequence><ForceSuccess><Parallel>{job(1)}<AlwaysFailure/></Parallel></ForceSuccess>"
        f"{job(2)}</Sequence>"
    )
    world.until(lambda: 2 in server.running)
    assert server.log == ["goal 2"]


@pytest.mark.parametrize("other_action", ["job", "other"])
def test_after_a_switch_the_old_goal_ends_before_the_new_one_is_sent(world, other_action):
    server = world.server()
    world.server("other", server.log)
    server.on_cancel = "ignore"
    robot = switching(world, job(2, other_action), job(1))
    world.until(lambda: 1 in server.running)
    robot.tree.blackboard["go"] = True
    world.until(lambda: "cancel 1" in server.log)
    world.ticks(10)
    server.on_cancel = "obey"
    world.until(lambda: "goal 2" in server.log)
    assert server.log == ["goal 1", "cancel 1", "canceled 1", "goal 2"]


def test_a_held_goal_carries_the_values_of_the_tick_that_sends_it(world):
    server = world.server()
    server.on_cancel = "ignore"
    robot = switching(world, job("{n}").replace("job{n}", "next"), job(1), **{"blackboard.n": 2})
    world.until(lambda: 1 in server.running)
    robot.tree.blackboard["go"] = True
    world.until(lambda: "cancel 1" in server.log)
    robot.tree.blackboard["n"] = 3
    server.on_cancel = "obey"
    world.until(lambda: 3 in server.running)
    assert "goal 2" not in server.log


def test_a_service_call_waits_for_cancels_unless_it_is_exempt(world):
    server = world.server()
    server.on_cancel = "ignore"
    for name in ("brake", "beep"):
        world.node.create_service(
            Trigger,
            name,
            lambda *_, name=name: server.log.append(name) or Trigger.Response(success=True),
        )
    calls = (
        '<Sequence><RosService service_name="brake" type="std_srvs/srv/Trigger"'
        ' wait_for_cancels="false"/><RosService service_name="beep" type="std_srvs/srv/Trigger"/>'
        "</Sequence>"
    )
    robot = switching(world, calls, job(1))
    world.until(lambda: 1 in server.running)
    robot.tree.blackboard["go"] = True
    world.until(lambda: {"brake", "cancel 1"} <= set(server.log))
    world.ticks(10)
    server.on_cancel = "obey"
    world.until_status("SUCCESS")
    assert server.log[-2:] == ["canceled 1", "beep"]


@pytest.mark.parametrize(("policy", "cause"), [("reject", "rejects"), ("ignore", "goes on")])
def test_a_cancel_that_does_not_work_is_reported_and_holds_later_goals(world, capfd, policy, cause):
    server = world.server()
    server.on_cancel = policy
    robot = world.run(
        f"<Sequence><ForceSuccess>{GUARDED.format(job(1))}</ForceSuccess>{job(2)}</Sequence>",
        {"blackboard.go": True},
    )
    world.until(lambda: 1 in server.running)
    robot.tree.blackboard["go"] = False
    world.until(lambda: robot.ros.goals.live()[0].last_cancel_reply)
    assert world.set_parameter("cancel_timeout", 0.3).successful
    failure = world.failure()
    assert failure.path.endswith("job2")
    assert "job1" in failure.reason and cause in failure.reason
    world.until(lambda: cause in world.diagnostics.get("unconfirmed cancels", ""))
    assert world.diagnostics["level"] == DiagnosticStatus.ERROR
    if policy == "reject":
        world.until(lambda: server.log.count("cancel 1") >= 3)
    world.until(lambda: "new goals are held" in capfd.readouterr().err)
    server.on_cancel = "obey"
    world.until(lambda: not robot.ros.goals.live())
    assert "goal 2" not in server.log


def test_tracking_outlives_the_tree(world):
    server = world.server()
    server.on_cancel = "ignore"
    world.run(job(1))
    world.until(lambda: 1 in server.running)
    world.write("tree.xml", job(2, "other"))
    world.server("other", server.log)
    assert world.command("reload").success and world.command("start").success
    world.ticks(25)
    server.on_cancel = "obey"
    world.until(lambda: "goal 2" in server.log)
    assert server.log == ["goal 1", "cancel 1", "canceled 1", "goal 2"]


def test_an_absent_server_is_a_failure_that_a_fallback_handles(world):
    robot = world.run(
        f"<Fallback>{job(accept_timeout=0.1)}<AlwaysSuccess/></Fallback>", startup_timeout=0
    )
    world.until_status("SUCCESS")
    assert f"no server for {world.namespace}/job" in robot.tree.failure.reason


def test_a_rejected_goal_fails(world):
    world.server().accept = False
    world.run(job())
    assert "was rejected" in world.failure().reason


def test_an_aborted_goal_fails_and_its_result_is_kept(world):
    server = world.server()
    robot = world.run(job(result__sequence__0="{code}"))
    world.until(lambda: 1 in server.running)
    server.finish(1, "abort", [42])
    assert "was aborted" in world.failure().reason
    assert robot.tree.blackboard["code"] == 42


def test_a_goal_that_someone_else_cancels_fails(world):
    server = world.server()
    world.run(job())
    world.until(lambda: 1 in server.running)
    world.call(CancelGoal, "job/_action/cancel_goal", CancelGoal.Request())
    assert "cancelled by someone else" in world.failure().reason


def test_silent_feedback_fails_the_node_and_cancels_the_goal(world):
    server = world.server()
    world.run(job(feedback_timeout=0.2))
    assert "no feedback" in world.failure().reason
    world.until(lambda: "canceled 1" in server.log)


@pytest.mark.parametrize(("sequence", "status"), [([3], "SUCCESS"), ([4], "FAILURE")])
def test_success_if_judges_the_result(world, sequence, status):
    server = world.server()
    world.run(job(success_if="sequence.0 == @wanted"), {"blackboard.wanted": 3})
    world.until(lambda: 1 in server.running)
    server.finish(1, sequence=sequence)
    world.until(lambda: world.statuses[-1:] in (["SUCCESS"], ["FAILURE"]))
    assert world.statuses[-1] == status


@pytest.mark.parametrize("replaced", [False, True])
def test_a_server_that_leaves_or_is_replaced_is_lost(world, replaced):
    server = world.server()
    world.run(job())
    world.until(lambda: 1 in server.running)
    world.remove(server)
    if replaced:
        world.server()
    assert "lost its server" in world.failure().reason


UPDATING = """
from bt_py import Input
from bt_py.ros import RosAction

class Chase(RosAction):
    action_type = "test_msgs/action/Fibonacci"
    action_name = "job"
    target = Input(int)

    def make_goal(self, goal):
        goal.order = self.sent = self.target

    def needs_update(self):
        return self.target != self.sent

    def on_halted(self):
        pass
"""


def test_an_update_sends_no_cancel_and_a_halt_cancels_both_goals(world):
    server = world.server()
    plugins = [world.write("chase.py", UPDATING)]
    given = {"blackboard.go": True, "blackboard.n": 1}
    robot = world.run(GUARDED.format('<Chase target="{n}"/>'), given, plugins=plugins)
    for order in (1, 2, 3):
        robot.tree.blackboard["n"] = order
        world.until(lambda order=order: order in server.running)
    server.finish(1, "abort")
    world.ticks(10)
    assert server.log == ["goal 1", "goal 2", "goal 3", "abort 1"]
    assert robot.reporter.status == "RUNNING"
    robot.tree.blackboard["go"] = False
    world.until(lambda: {"canceled 2", "canceled 3"} <= set(server.log))


def test_an_action_name_is_remapped(world):
    server = world.server("elsewhere")
    world.run(job(), arguments=["-r", "job:=elsewhere"])
    assert world.until(lambda: 1 in server.running)


def test_an_exempt_service_call_goes_out_from_a_catch_on_halt(world):
    server = world.server()
    world.node.create_service(
        Trigger, "brake", lambda _, reply: server.log.append("brake") or reply
    )
    world.run(
        f'<TryCatch catch_on_halt="true">{job()}<RosService service_name="brake"'
        ' type="std_srvs/srv/Trigger" wait_for_cancels="false"/></TryCatch>'
    )
    world.until(lambda: 1 in server.running)
    assert world.command("stop").success
    assert world.until(lambda: {"brake", "canceled 1"} <= set(server.log))
