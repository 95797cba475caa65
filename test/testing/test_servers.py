"""Playing servers: the real ROS nodes, on the transport in memory."""

from types import SimpleNamespace

import pytest

from bt_py import Decorator, Input, Output, SyncAction, TreeError, nav2
from bt_py.nav2.nodes.clients import Nav2Action
from bt_py.ros import Outcome, RosAction, RosService
from bt_py.testing import FAILURE, RUNNING, SKIPPED, SUCCESS, UsageError, load
from support.scripted import document

BAY = 'goal.bay="{bay}"'
ARM = '<RosService service_name="/arm" type="pkg/srv/Arm" request.on="true" {}/>'


def action(name="dock", ports=""):
    return f'<RosAction name="{name}" action_name="/{name}" type="pkg/action/Absent" {ports}/>'


POSE = "0;map;1;0;0;0;0;0;1"


def kit(body, *subtrees, **options):
    return load(document(body, *subtrees), **options)


class Drive(RosAction):
    action_type, action_name = "pkg/action/Absent", "drive"
    x = Input(float)
    left = Output(float)

    def __init__(self):
        self.sent = None

    def make_goal(self, goal):
        goal.pose.position.x = self.sent = self.x
        goal.label = "8"
        goal.stops.append({"name": "door"})

    def needs_update(self):
        return self.x != self.sent

    def on_feedback(self, feedback):
        self.left = feedback.distance.metres

    def on_result(self, result):
        return SUCCESS if result.error < 0.1 else self.fail(f"off by {result.error}")

    def on_failure(self, outcome, result):
        return SUCCESS if outcome is Outcome.ABORTED and result.near else self.fail(outcome.name)


@pytest.fixture
def tree():
    tree = kit('<Drive x="{x}" left="{left}"/>', plugins=Drive, blackboard={"x": 1})
    tree.server("/drive")
    tree.tick()
    return tree


def test_make_goal_fills_a_message_whose_type_is_not_installed(tree):
    (goal,) = tree.server("drive").goals
    assert goal == {"pose": {"position": {"x": 1.0}}, "label": "8", "stops": [{"name": "door"}]}
    assert goal.pose.position.x == 1.0
    assert tree.sent("Drive") == [{"x": 1.0}] and tree.started("Drive") == 1


@pytest.mark.parametrize("message", [dict, SimpleNamespace])
def test_feedback_and_a_result_reach_the_hooks(tree, message):
    tree.server("Drive").feedback(message(distance=message(metres=4)))
    assert tree.tick() is RUNNING and tree.blackboard["left"] == 4
    tree.server("Drive").succeed(message(error=0.5))
    assert tree.tick() is FAILURE and tree.why("Drive") == "off by 0.5"


@pytest.mark.parametrize(
    ("play", "reason"),
    [
        (lambda server: server.accept().feedback(distance={"metres": 1}).abort(), "ABORTED"),
        (lambda server: server.reject(), "REJECTED"),
        (lambda server: server.hold(), "UNACKNOWLEDGED"),
        (lambda server: server.cancel(), "CANCELED"),
        (lambda server: server.leave(), "LOST"),
        (lambda server: server.leave().come_back(), "LOST"),
    ],
)
def test_on_failure_hears_each_way_to_fail(tree, play, reason):
    play(tree.server("/drive"))
    assert tree.run() is FAILURE and tree.why("Drive") == reason


def test_on_failure_can_make_a_success_of_an_abort(tree):
    tree.server("/drive").abort(near=True)
    assert tree.tick() is SUCCESS


def test_an_update_sends_a_goal_without_a_cancel_and_a_halt_cancels_both(tree):
    drive = tree.server("/drive")
    tree.blackboard["x"] = 2
    tree.tick()
    assert [goal.pose.position.x for goal in drive.running] == [1, 2] and not drive.cancels
    tree.halt()
    assert drive.cancels == drive.goals and not drive.running and tree.halted("Drive") == 1


def test_a_pause_cancels_and_a_resume_sends_again(tree):
    drive = tree.server("/drive")
    tree.pause()
    assert not drive.running
    tree.resume()
    tree.tick()
    assert len(drive.goals) == tree.started("Drive") == 2


def test_a_script_takes_over_from_a_server_and_gives_back(tree):
    drive = tree.server("/drive")
    tree.tick()
    tree.script("Drive", SUCCESS)
    assert tree.tick() is SUCCESS and not drive.running
    tree.server("/drive")
    assert tree.run() is SUCCESS and len(drive.goals) == 1
    tree.script("Drive")
    assert tree.run(1) is RUNNING and len(drive.goals) == 2


def test_a_server_that_is_played_late_has_the_goal_of_the_running_node():
    tree = kit(f"<Sequence>{action('a')}{action('dock', BAY)}</Sequence>", blackboard={"bay": 3})
    tree.script("a", SUCCESS)
    tree.run(60)
    dock = tree.server("/dock").succeed()
    assert tree.tick() is SUCCESS and dock.goals == [{"bay": 3}]
    assert tree.start_order("a", "dock") == ["a", "dock"] and len(tree.sent("dock")) == 1


def test_until_a_server_is_played_no_timeout_runs_and_no_code_of_a_subclass():
    class Arm(RosService):
        service_type, service_name = "pkg/srv/Arm", "arm"

        def __init__(self):
            self.host.node.create_timer()

    body = action("dock", 'feedback_timeout="1"')
    tree = kit(f"<Parallel><Arm/>{body}</Parallel>", plugins=Arm)
    assert tree.run(60) is RUNNING
    with pytest.raises(TreeError, match="Arm: it needs ROS"):
        tree.service("arm")


def test_feedback_timeout():
    tree = kit(action("dock", 'feedback_timeout="2" feedback.left="{left}"'))
    dock = tree.server("/dock")
    for left in (3, 2, 1):
        assert tree.run(1.5) is RUNNING
        dock.feedback(left=left)
    assert tree.run() is FAILURE and "no feedback" in tree.why("dock")
    assert tree.blackboard["left"] == 1 and not dock.running


def test_an_absent_server_fails_the_node_after_accept_timeout_unless_it_comes():
    tree = kit(action("dock", 'accept_timeout="2"'))
    dock = tree.server("/dock").leave()
    assert tree.run(1.9) is RUNNING
    assert tree.run(0.2) is FAILURE and "no server for /dock" in tree.why("dock")
    tree.run(1)
    dock.come_back()
    assert tree.run(10) is RUNNING and len(dock.running) == 1


def test_a_goal_that_is_halted_before_its_acknowledgement_is_cancelled_after_it():
    tree = kit(action())
    dock = tree.server("/dock").hold()
    tree.tick(), tree.halt()
    tree.advance(1)
    assert dock.running
    dock.accept()
    tree.advance(0)
    assert not dock.running and len(dock.cancels) == 1


@pytest.mark.parametrize("policy", ["refuse_cancels", "ignore_cancels"])
def test_the_next_goal_waits_until_the_cancelled_one_has_ended(policy):
    tree = kit(f'<Fallback><Timeout msec="1000">{action()}</Timeout>{action("wait")}</Fallback>')
    dock, wait = getattr(tree.server("/dock"), policy)(), tree.server("/wait")
    tree.run(2)
    assert tree.halted("dock") and dock.cancels and dock.running and not wait.goals
    dock.obey_cancels()
    tree.run(1)
    assert wait.running and not dock.running


@pytest.mark.parametrize(
    ("ports", "reply", "status"),
    [
        ('success_if="success"', {"success": False}, FAILURE),
        ('success_if="success"', {"success": True}, SUCCESS),
        ('success_if="!success"', {"success": False}, SUCCESS),
        ('success_if="state.codes.1 == 4"', {"state": {"codes": [3, 4]}}, SUCCESS),
        ("", {"success": False}, FAILURE),
        ("", {}, SUCCESS),
    ],
)
def test_a_reply_is_judged(ports, reply, status):
    tree = kit(ARM.format(ports))
    arm = tree.service("/arm")
    assert tree.run(1) is RUNNING and arm.requests == [{"on": True}]
    arm.reply(reply)
    assert tree.tick() is status

    tree = kit(action("dock", ports))
    tree.tick()
    tree.server("/dock").succeed(reply)
    assert tree.tick() is status


@pytest.mark.parametrize("code", ["success", "!success", "code != 0", "state.name != 'off'"])
def test_a_script_cannot_judge_a_field_that_the_reply_lacks(code):
    tree = kit(ARM.format(f'success_if="{code}"'))
    tree.tick()
    tree.service("/arm").reply(sucess=True)
    with pytest.raises(TreeError, match="UnsetField"):
        tree.tick()


@pytest.mark.parametrize(("there", "reason"), [(True, "no reply"), (False, "no server")])
def test_a_played_service_times_out(there, reason):
    tree = kit(ARM.format('timeout="2"'))
    arm = tree.service("/arm").leave()
    if there:
        arm.come_back()
    assert tree.run(1.9) is RUNNING
    assert tree.run(0.2) is FAILURE and reason in tree.why("/arm")


def test_an_action_whose_name_comes_from_the_blackboard():
    class Choose(SyncAction):
        def tick(self):
            self.blackboard["which"] = "/left"
            return SUCCESS

    body = '<RosAction action_name="{which}" type="p/action/A"/>'
    tree = kit(f"<Sequence><Choose/>{body}</Sequence>", plugins=Choose)
    left = tree.server("/left")
    tree.tick()
    assert left.running


def test_what_was_published():
    tree = kit('<RosPublish topic_name="say" type="p/msg/S" msg.words.0="{n}" msg.to.id="2"/>')
    for tree.blackboard["n"] in ("a", "b"):
        tree.tick()
    assert tree.published("/say") == [{"words": [word], "to": {"id": 2}} for word in "ab"]


@pytest.mark.parametrize(("typed", "value"), [("007", "007"), ("8", 8), ("0", 0), ("0.50", 0.5)])
def test_a_subtrees_constant_stays_as_it_was_typed(typed, value):
    class Announce(SyncAction):
        text = Input(str)

    body = f'<Sequence><Announce text="{{bay}}"/>{action("dock", BAY)}</Sequence>'
    tree = kit(
        f'<SubTree ID="Go" bay="{typed}"/>',
        f'<BehaviorTree ID="Go">{body}</BehaviorTree>',
        plugins=Announce,
        stand_ins="Announce",
    )
    tree.tick()
    assert tree.sent("Announce") == [{"text": typed}]
    assert tree.sent("dock") == [{"goal.bay": value}]
    assert tree.server("/dock").goals == [{"bay": value}]


@pytest.mark.parametrize("skip", [True, False])
def test_a_users_decorator_over_a_child_with_a_condition(skip):
    class Through(Decorator):
        def tick(self):
            return self.child.execute()

    body = '<Through><AlwaysSuccess _skipIf="skip"/></Through>'
    tree = kit(body, plugins=Through, blackboard={"skip": skip})
    assert tree.tick() is (SKIPPED if skip else SUCCESS)
    assert tree.started("AlwaysSuccess") == (not skip)


@pytest.mark.parametrize(
    "name", [n for n, cls in nav2.NODES.items() if issubclass(cls, Nav2Action)]
)
@pytest.mark.parametrize(("end", "status"), [("succeed", SUCCESS), ("abort", FAILURE)])
def test_each_of_nav2s_actions_runs_against_a_played_server(name, end, status):
    ports = " ".join(f'{p.name}="x"' for p in nav2.NODES[name].ports.values() if p.required)
    ports += "".join(f' {p}="{POSE}"' for p in ("goal", "goals") if p in nav2.NODES[name].ports)
    ports += ' is_recovery="true"' * (name == "AssistedTeleop")
    tree = kit(f'<{name} {ports} error_code_id="{{code}}"/>')
    server = tree.server(name)
    tree.tick()
    server.feedback()
    assert tree.tick() is RUNNING
    getattr(server, end)(error_code=0 if status is SUCCESS else 104)
    assert tree.tick() is status
    assert tree.blackboard["code"] == (0 if status is SUCCESS else 104)


@pytest.mark.parametrize("is_played", [False, True])
@pytest.mark.parametrize(
    "node",
    [
        'NavigateToPose goal="{unset}"',
        'NavigateThroughPoses goals="{unset}"',
        'ComputePathToPose goal="{unset}"',
        'ComputeRoute use_poses="true" goal="{unset}"',
        'FollowPath path="{unset}"',
        'Spin spin_dist="{unset}"',
        'DockRobot dock_id="{unset}"',
    ],
)
def test_a_nav2_action_that_is_not_told_where_to_go_fails_and_sends_nothing(node, is_played):
    inner = f'<BehaviorTree ID="Inner"><{node}/></BehaviorTree></root>'
    tree = load(document('<SubTree ID="Inner"/>').replace("</root>", inner), main_tree="Main")
    server = tree.server(node.split()[0]) if is_played else None
    assert "reads 'unset', which nothing writes" in tree.warnings[0]
    assert tree.run() is FAILURE and "'unset', which has no value" in tree.failure.reason
    assert server is None or not server.goals


def test_nor_does_one_without_the_port():
    tree = kit("<NavigateToPose/>")
    server = tree.server("NavigateToPose")
    assert tree.run() is FAILURE and not server.goals and "not given" in tree.failure.reason


@pytest.mark.parametrize("is_played", [False, True])
@pytest.mark.parametrize(("name", "code"), [("Spin", 700), ("UndockRobot", 999)])
def test_a_motion_fails_after_a_pause_whether_it_is_scripted_or_played(name, code, is_played):
    tree = kit(f'<{name} error_code_id="{{code}}"/>')
    if is_played:
        tree.server(name)
    tree.run(1)
    tree.pause()
    tree.resume()
    assert tree.run() is FAILURE and "on_resume" in tree.failure.reason
    assert tree.blackboard["code"] == code


def test_nav2s_cancel_node_ends_the_goal():
    tree = kit("<Parallel><Spin/><Sequence><Sleep msec='500'/><CancelSpin/></Sequence></Parallel>")
    spin, cancel = tree.server("spin"), tree.service("CancelSpin")
    tree.run(1)
    cancel.reply()
    assert tree.run() is SUCCESS and spin.cancels == spin.goals


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda tree: tree.server("/dokc"), "no action '/dokc'; did you mean '/dock'"),
        (lambda tree: tree.server("/arm"), r"use service\("),
        (lambda tree: tree.service("/dock"), r"use server\("),
        (lambda tree: tree.service("/arn"), "did you mean '/arm'"),
        (lambda tree: tree.server("RosAction"), "means /dock and /lift"),
        (lambda tree: tree.server("/lift"), "stand_ins"),
        (lambda tree: tree.published("/dock"), r"use server\("),
        (lambda tree: tree.published("/say"), "no published topic '/say'"),
        (lambda tree: tree.server("/dock").succeed(), "none has arrived; tick"),
        (lambda tree: tree.service("/arm").reply(), "no request"),
        (lambda tree: tree.server("/dock").abort({"a": 1}, b=2), "not both"),
    ],
)
def test_mistakes(mistake, message):
    tree = kit(f"<Sequence>{action()}{action('lift')}{ARM.format('')}</Sequence>", stand_ins="lift")
    with pytest.raises(UsageError, match=message):
        mistake(tree)
