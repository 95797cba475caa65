"""A reply that refuses is a FAILURE, and no output passes an earlier reply off as the latest."""

import pytest

from bt_py import AsyncAction, Condition, Output, StatefulAction, TreeError
from bt_py.ros import RosAction, on_message
from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from support.scripted import document

NO = {"successful": False, "reason": "too fast"}
REFUSALS = [
    ("std_srvs/srv/Trigger", {"success": False, "message": "busy"}, "(busy)"),
    ("rcl_interfaces/srv/SetParameters", {"results": [{"successful": True}, NO]}, "(too fast)"),
    ("rcl_interfaces/srv/SetParametersAtomically", {"result": NO}, "(too fast)"),
    ("controller_manager_msgs/srv/SwitchController", {"ok": False}, "(ok is false)"),
    ("mavros_msgs/srv/SetMode", {"mode_sent": False}, "(mode_sent is false)"),
    ("mavros_msgs/srv/CommandBool", {"success": False, "result": 4}, "(result 4)"),
    ("moveit_msgs/srv/GetPositionIK", {"error_code": {"val": -31}}, "(error code -31)"),
    ("moveit_msgs/srv/GetPositionIK", {"error_code": {"val": 0}}, "(error code 0)"),
    (
        "moveit_msgs/srv/GetMotionPlan",
        {"motion_plan_response": {"error_code": {"val": -1, "message": "blocked"}}},
        "(error code -1: blocked)",
    ),
    ("nav2_msgs/srv/SaveMap", {"result": False}, "(result is false)"),
    ("nav2_msgs/srv/LoadMap", {"result": 1}, "(result 1)"),
    ("slam_toolbox/srv/SaveMap", {"result": 255}, "(result 255)"),
    ("slam_toolbox/srv/Pause", {"status": False}, "(status is false)"),
]
AGREEMENTS = [
    ("rcl_interfaces/srv/SetParameters", {"results": [{"successful": True}]}),
    ("moveit_msgs/srv/GetPositionIK", {"error_code": {"val": 1}}),
    ("slam_toolbox/srv/SaveMap", {"result": 0}),
    ("pkg/srv/Http", {"success": True, "error_code": 200}),
    ("pkg/srv/Add", {"result": 7}),
]


def answered(sender, kind, reply, ports=""):
    class Awaits(AsyncAction):
        async def run(self):
            await self.call_service(kind, "call")

    xml = (
        "<Awaits/>"
        if sender == "Awaits"
        else f'<{sender} service_name="call" type="{kind}" {ports}/>'
    )
    tree = load(document(xml), plugins=Awaits)
    tree.service("call").always(reply)
    return tree.run(), tree.failure


@pytest.mark.parametrize("sender", ["RosService", "ServiceCondition", "Awaits"])
@pytest.mark.parametrize(("kind", "reply", "reason"), REFUSALS)
def test_a_refusal_fails_with_the_servers_reason(sender, kind, reply, reason):
    status, failure = answered(sender, kind, reply)
    assert status is FAILURE and failure.reason.endswith(f"no success {reason}")


@pytest.mark.parametrize(("kind", "reply"), AGREEMENTS)
def test_an_agreement_succeeds(kind, reply):
    assert answered("RosService", kind, reply)[0] is SUCCESS


def test_success_if_takes_the_place_of_the_conventions():
    assert answered("RosService", "pkg/srv/Ask", {"ok": False}, 'success_if="true"')[0] is SUCCESS


@pytest.mark.parametrize(
    ("kind", "status"),
    [
        ("control_msgs/action/FollowJointTrajectory", FAILURE),
        ("nav2_msgs/action/NavigateToPose", SUCCESS),
    ],
)
def test_a_goal_that_succeeds_with_an_error_code(kind, status):
    tree = load(document(f'<RosAction action_name="job" type="{kind}"/>'))
    job = tree.server("job")
    tree.tick()
    job.succeed(error_code=-4)
    assert tree.tick() is status


GRASP = '<RosAction action_name="job" type="pkg/action/Job" result.stalled="{held}" %s/>'


class Grasp(RosAction):
    action_type, action_name = "pkg/action/Job", "job"
    held = Output(bool)

    def on_result(self, result):
        self.held = result.stalled
        return SUCCESS


def grasped(xml, **values):
    tree = load(document(xml), plugins=Grasp, blackboard=values)
    job = tree.server("job")
    tree.tick()
    job.feedback(gap=0.0).succeed(stalled=True)
    tree.tick()
    assert tree.blackboard["held"] is True
    return tree, job


@pytest.mark.parametrize("node", [GRASP % "", '<Grasp held="{held}"/>'])
@pytest.mark.parametrize("end", ["reject", "leave", "hold", "ignore_cancels"])
@pytest.mark.parametrize("values", [{}, {"held": False}])
def test_a_request_without_a_reply_takes_the_earlier_one_back(node, end, values):
    tree, job = grasped(
        f'<Sequence>{node}<Timeout msec="9000">{node}</Timeout></Sequence>', **values
    )
    getattr(job, end)()
    assert tree.run() is FAILURE
    assert dict(tree.blackboard) == values


def test_a_result_lasts_until_the_next_but_feedback_does_not():
    tree, _ = grasped(GRASP % 'feedback.gap="{gap}"', gap=9.0)
    assert tree.blackboard["gap"] == 0.0
    assert tree.tick() is RUNNING and dict(tree.blackboard) == {"held": True, "gap": 9.0}


@pytest.mark.parametrize("keeper", ["script", "input"])
def test_a_value_that_a_script_wrote_or_that_the_node_needs_stays(keeper):
    tree, job = grasped(GRASP % ('goal.was="{held}"' * (keeper == "input")), held=False)
    if keeper == "script":
        tree.blackboard["held"] = True
    job.reject()
    assert tree.run() is FAILURE and tree.blackboard["held"] is True


def test_a_service_condition_without_a_reply_takes_its_outputs_back():
    tree = load(document('<ServiceCondition service_name="ask" type="p/srv/A" response.n="{n}"/>'))
    ask = tree.service("ask").always(n=1)
    assert tree.run() is SUCCESS and tree.blackboard["n"] == 1
    ask.leave()
    assert tree.run() is FAILURE and tree.failure.no_data and "n" not in tree.blackboard


async def waits(self, *_):
    pass


def yields(self, *_):
    yield


@pytest.mark.parametrize("method", [waits, yields])
@pytest.mark.parametrize(
    ("base", "hook"),
    [
        (StatefulAction, "on_halted"),
        (AsyncAction, "on_halted"),
        (RosAction, "on_feedback"),
        (RosAction, "make_goal"),
        (Condition, "check"),
        (Condition, "count"),
    ],
)
def test_a_hook_that_would_never_run_is_refused_at_load(base, hook, method):
    member = on_message("std_msgs/msg/Empty", "bump")(method) if hook == "count" else method
    cls = type("Pump", (base,), {hook: member, "__module__": __name__})
    with pytest.raises(TreeError, match=f"Pump.{hook} would never run.*plain `def {hook}`"):
        load(document("<Pump/>"), plugins=cls)


def test_a_scripted_failure_takes_the_earlier_reply_back_too():
    tree = load(document(GRASP % ""))
    tree.script("job", SUCCESS, outputs={"result.stalled": True})
    assert tree.run() is SUCCESS and tree.blackboard["held"]
    tree.script("job", FAILURE)
    assert tree.run() is FAILURE and "held" not in tree.blackboard
