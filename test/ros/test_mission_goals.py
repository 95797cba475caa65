"""Missions with real action types and a real client."""

import json
import os
import signal

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.qos import QoSProfile
from test_msgs.action import Fibonacci, NestedMessage

from bt_py import TreeError
from bt_py.cli import main
from bt_py.testing import load
from support.processes import executor
from support.world import LATCHED, feed, job

FIBONACCI = {"missions.work.type": "test_msgs/action/Fibonacci", "missions.work.tree": "Main"}
QUEUE = {"missions.work.when_busy": "queue"}


class Client:
    def __init__(self, world, cls):
        self._world, self._client = world, world.action_client(cls, "work")
        self.feedback = []

    def send(self, goal):
        sent = self._client.send_goal_async(goal, lambda each: self.feedback.append(each.feedback))
        self._world.until(sent.done)
        return sent.result()

    def end_of(self, handle):
        reply = handle.get_result_async()
        self._world.until(reply.done)
        return reply.result().status, reply.result().result


def test_a_goal_drives_the_tree_and_hears_its_feedback_and_result(world, capfd):
    server = world.server()
    world.run(
        job("{order}", feedback__sequence="{sequence}", result__sequence="{sequence}").replace(
            "job{order}", "job"
        ),
        FIBONACCI,
    )
    client = Client(world, Fibonacci)
    handle = client.send(Fibonacci.Goal(order=4))
    world.until(lambda: 4 in server.running)
    assert not client.send(Fibonacci.Goal(order=5)).accepted
    server.feedback(4, [1])
    world.until(lambda: client.feedback)
    server.finish(4, sequence=[1, 2])
    status, result = client.end_of(handle)
    assert (status, list(result.sequence)) == (GoalStatus.STATUS_SUCCEEDED, [1, 2])
    assert list(client.feedback[0].sequence) == [1]
    assert "nothing writes" not in capfd.readouterr().err


def test_a_cancel_is_answered_after_the_robots_goal_has_ended(world):
    server = world.server()
    server.on_cancel = "ignore"
    world.run(job(1), FIBONACCI | {"missions.work.when_busy": "queue"})
    client = Client(world, Fibonacci)
    first = client.send(Fibonacci.Goal())
    world.until(lambda: server.running)
    queued, reply = client.send(Fibonacci.Goal()), first.get_result_async()
    first.cancel_goal_async()
    world.until(lambda: "cancel 1" in server.log)
    queued.cancel_goal_async()
    assert client.end_of(queued)[0] == GoalStatus.STATUS_CANCELED and not reply.done()
    server.on_cancel = "obey"
    assert client.end_of(first)[0] == GoalStatus.STATUS_CANCELED
    assert server.log.count("goal 1") == 1


def test_a_clean_up_answers_and_the_action_comes_back(world):
    server = world.server()
    world.run(job(1), FIBONACCI)
    client = Client(world, Fibonacci)
    handle = client.send(Fibonacci.Goal())
    world.until(lambda: server.running)
    reply = handle.get_result_async()
    world.transition("deactivate")
    assert not client.send(Fibonacci.Goal()).accepted
    world.transition("cleanup")
    world.until(reply.done)
    assert reply.result().status == GoalStatus.STATUS_ABORTED
    world.transition("configure", "activate")
    assert [each.name for each in world.robot.missions.actions] == ["work"]
    assert not world.set_parameter("missions.work.tree", "Other").successful


def test_a_signal_cancels_the_robots_goal_and_answers_every_client(world):
    server = world.server()
    process = executor(world, job(1), **FIBONACCI, **{"missions.work.when_busy": "queue"})
    world.until(lambda: "waiting for a goal" in process.output)
    client = Client(world, Fibonacci)
    replies = [client.send(Fibonacci.Goal()).get_result_async() for _ in range(2)]
    world.until(lambda: server.running)
    process.signal(signal.SIGINT)
    assert process.wait() == 0
    world.until(lambda: all(reply.done() for reply in replies))
    assert [reply.result().status for reply in replies] == [GoalStatus.STATUS_ABORTED] * 2
    assert server.log == ["goal 1", "cancel 1", "canceled 1"]


@pytest.mark.parametrize("depth", [10, 100], ids=["a stock client", "a client with deep queues"])
def test_a_burst_of_100_goals_gets_100_answers(world, depth):
    if depth == 10 and os.environ.get("BT_PY_ROS") == "pypi":
        pytest.skip("the wheels may be emulated, and then too slow for a client's queue of ten")
    world.run("<AlwaysSuccess/>", FIBONACCI | QUEUE | {"missions.work.queue_size": 60})
    qos = {f"{name}_service_qos_profile": QoSProfile(depth=depth) for name in ("goal", "result")}
    client, answers = world.action_client(Fibonacci, "work", **qos), []

    def on_acknowledgement(sent):
        if sent.result().accepted:
            reply = sent.result().get_result_async()
            reply.add_done_callback(lambda reply: answers.append(reply.result().status))
        else:
            answers.append("rejected")

    for order in range(100):
        client.send_goal_async(Fibonacci.Goal(order=order)).add_done_callback(on_acknowledgement)

    def has_all():
        for _ in range(5):  # the client shares this thread, and keeps only ten replies
            world._spinner.spin_once(0)
        return len(answers) == 100

    world.until(has_all)
    assert answers.count(GoalStatus.STATUS_SUCCEEDED) == 100 - answers.count("rejected") > 60


def test_a_request_with_no_id_cancels_every_goal_and_the_status_shows_it(world):
    server, listed = world.server(), []
    world.run(job(1), FIBONACCI | QUEUE)
    world.node.create_subscription(GoalStatusArray, "work/_action/status", listed.append, LATCHED)
    client = Client(world, Fibonacci)
    handles = [client.send(Fibonacci.Goal()) for _ in range(3)]
    world.until(lambda: server.running)
    reply = world.call(CancelGoal, "work/_action/cancel_goal", CancelGoal.Request())
    assert [each.goal_id for each in reply.goals_canceling] == [each.goal_id for each in handles]
    cancelled = [GoalStatus.STATUS_CANCELED] * 3
    assert [client.end_of(handle)[0] for handle in handles] == cancelled
    world.until(lambda: listed and [each.status for each in listed[-1].status_list] == cancelled)
    assert server.log.count("goal 1") == 1


def test_a_result_is_kept_from_the_missions_end_and_then_dropped(world, monkeypatch):
    monkeypatch.setattr("bt_py.executor.missions.missions.KEEP_RESULTS", 0.5)
    world.run('<Sleep msec="{order}"/>', FIBONACCI)
    client = Client(world, Fibonacci)
    long = client.send(Fibonacci.Goal(order=700))
    assert client.end_of(long)[0] == client.end_of(long)[0] == GoalStatus.STATUS_SUCCEEDED
    client.end_of(client.send(Fibonacci.Goal(order=700)))
    assert client.end_of(long)[0] == GoalStatus.STATUS_UNKNOWN


def test_a_mission_needs_no_permission_to_call_its_own_action(world):
    """SROS2's `execute` allows an action's server endpoints, and none of a client's."""
    world.run("<AlwaysSuccess/>", FIBONACCI)
    node = world.robot_node
    clients = node.get_client_names_and_types_by_node(node.get_name(), node.get_namespace())
    services = node.get_service_names_and_types_by_node(node.get_name(), node.get_namespace())
    assert sum("/work/_action/" in name for name, _ in services) == 3
    assert not [name for name, _ in clients if "/work/_action/" in name]


def test_a_key_that_does_not_fit_the_result_is_no_success(world):
    world.run("""<Script code="sequence := 'soon'"/>""", FIBONACCI)
    client = Client(world, Fibonacci)
    assert client.end_of(client.send(Fibonacci.Goal()))[0] == GoalStatus.STATUS_ABORTED
    assert "'sequence' does not fit the result's field" in world.robot.reporter.error


def test_nested_messages_pass_through(world):
    copy = '<ScriptCondition code="nested_field_no_pkg.duration_value.sec == 7"/>'
    world.run(copy, FIBONACCI | {"missions.work.type": "test_msgs/NestedMessage"})
    client, goal = Client(world, NestedMessage), NestedMessage.Goal()
    goal.nested_field_no_pkg.duration_value.sec = 7
    status, result = client.end_of(client.send(goal))
    assert status == GoalStatus.STATUS_SUCCEEDED
    assert result.nested_field_no_pkg == goal.nested_field_no_pkg


def test_a_goals_field_that_names_a_fed_key_is_a_load_error(world):
    with pytest.raises(TreeError, match="field 'order' names a key that is fed"):
        world.run("<AlwaysSuccess/>", FIBONACCI | feed("order", "Int32", 1.0))


def test_the_command_and_the_kit_know_an_installed_type(world, capsys):
    tree = world.write("tree.xml", '<Script code="sequence := ordre + order"/>')
    given = {"bt_executor": {"ros__parameters": {"tree_file": tree, **FIBONACCI}}}
    params = world.write("robot.yaml", json.dumps(given))
    assert main(["check", "--params", params]) == 0
    warnings = capsys.readouterr().out.splitlines()
    assert len(warnings) == 1 and "'ordre'" in warnings[0]
    with pytest.raises(TreeError, match="does not fit"):
        load(params=params, mission="work", goal={"order": 1}, blackboard={"ordre": 0.5}).run()


def test_a_behaviortree_ros2_client_works(world):
    package = "btcpp_ros2_interfaces"
    execute = pytest.importorskip(f"{package}.action", reason=f"needs {package}").ExecuteTree
    get_trees = pytest.importorskip(f"{package}.srv").GetTrees
    trees = """<root BTCPP_format="4">
      <BehaviorTree ID="Check"><ScriptCondition name="big" code="size > 1"/></BehaviorTree>
      <BehaviorTree ID="Echo"><Script code="return_message := payload"/></BehaviorTree></root>"""
    world.run(trees, {"missions.work.type": f"{package}/action/ExecuteTree"})
    assert world.call(get_trees, "get_loaded_trees", get_trees.Request()).tree_ids == [
        "Check",
        "Echo",
    ]
    client = Client(world, execute)

    def ask(tree, payload):
        status, result = client.end_of(client.send(execute.Goal(target_tree=tree, payload=payload)))
        return (
            status == GoalStatus.STATUS_SUCCEEDED,
            result.node_status.status,
            result.return_message,
        )

    assert ask("Check", '{"size": 2}') == (True, 2, "Tree finished with status: SUCCESS")
    assert ask("Check", '{"size": 0, "node_status": 2}') == (False, 3, "big: 'size > 1' is false")
    assert ask("Check", "{size: 2}")[0]
    assert ask("Echo", "plain text") == (True, 2, "plain text")
    assert ask("Nope", "") == (False, 0, "there is no tree with the ID 'Nope'")
