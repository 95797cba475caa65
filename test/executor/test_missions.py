"""The executor's missions, on a manual clock. A message has the fields that it is given."""

import gc
import json
import logging
import random
from types import SimpleNamespace

import pytest

from bt_py import TreeError
from bt_py.core.tree import Tree
from bt_py.executor.missions.replies import set_outcome_fields
from bt_py.executor.node import ExecutorNode
from bt_py.ros import Outcome
from bt_py.transport.messages import BasicKind, MessageKind, TextKind
from support.memory_world import MemoryWorld, job

TYPE = "pkg/action/Work"
EXECUTE_TREE = "btcpp_ros2_interfaces/action/ExecuteTree"


class Fleet(MemoryWorld):
    def write_trees(self, **trees):
        for name, body in trees.items():
            text = f'<root BTCPP_format="4"><BehaviorTree ID="{name}">{body}</BehaviorTree></root>'
            (self._folder / f"{name}.xml").write_text(text)

    def serve(self, body, when_busy="reject", parameters=(), **more):
        self.write_trees(Work=body)
        given = {"missions.work.type": TYPE, "missions.work.tree": "Work"}
        given |= {"missions.work.when_busy": when_busy, "tree_folders": [str(self._folder)]}
        return self.start(ExecutorNode, "/bt_executor", given | dict(parameters) | more)

    def send(self, name="work", **goal):
        return self.send_goal(TYPE, name, goal)

    def end_of(self, goal):
        return self.until(lambda: goal.outcome)


@pytest.fixture
def world(tmp_path):
    return Fleet(tmp_path)


def test_nothing_runs_until_a_goal_comes_and_its_keys_make_the_result(world):
    world.serve('<Script code="twice := n * 2"/>')
    world.advance(5)
    assert (world.robot.runner.ticks, world.robot.reporter.status) == (0, "IDLE")
    goal = world.send(n=21)
    assert world.end_of(goal) is Outcome.SUCCEEDED
    assert (goal.result.twice, goal.result.success, goal.result.message) == (42, True, "")
    assert world.robot.reporter.status == "SUCCESS"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('<ScriptCondition name="ready" code="false"/>', "ready: 'false' is false"),
        ('<AlwaysSuccess _skipIf="true"/>', "the tree was SKIPPED"),
        ('<Script code="x := missing + 1"/>', "missing"),
        ('<Sequence><Script code="success := true"/><AlwaysFailure/></Sequence>', "AlwaysFailure"),
    ],
)
def test_any_other_end_aborts_and_the_next_mission_runs(world, body, reason):
    world.serve(f'<Fallback><ScriptCondition code="fine"/>{body}</Fallback>'
                if "skip" not in body else body.replace("true", "!fine"),
                parameters={"blackboard.success": True, "blackboard.message": "done"})  # fmt: skip
    goal = world.send(fine=False)
    assert world.end_of(goal) is Outcome.ABORTED
    assert goal.result.success is False and reason in goal.result.message
    assert world.end_of(world.send(fine=True)) is Outcome.SUCCEEDED


def test_what_the_tree_wrote_is_kept(world):
    world.serve("""<Script code="success := false; message := 'nothing to do'"/>""")
    goal = world.send()
    assert world.end_of(goal) is Outcome.SUCCEEDED
    assert (goal.result.success, goal.result.message) == (False, "nothing to do")


def test_the_outcome_goes_only_into_fields_that_suit_it():
    fields = {"success": BasicKind("int32"), "message": TextKind(4), "error_msg": TextKind(None)}
    kind = MessageKind(SimpleNamespace, "pkg/action/Work_Result", fields, {})
    outcome = {"success": False, "message": "caf\u00e9", "error_msg": "007 \udc80", "other": 1}
    assert vars(set_outcome_fields(kind, kind.blank(), outcome)) == {
        "message": "caf",
        "error_msg": "007 ?",
    }


def test_each_recording_has_its_own_missions_name_and_goal(world, tmp_path):
    robot = world.serve('<Sleep msec="500"/>', record_dir=str(tmp_path / "runs"))
    for item in ("cup", "book"):
        world.end_of(world.send(items=[item]))
    robot.shut_down()
    found = []
    for file in (tmp_path / "runs").iterdir():
        records = map(json.loads, file.read_text().splitlines()[1:])
        missions = [each["facts"]["mission"] for each in records if each.get("facts")]
        assert {each["name"] for each in missions} == {"work"}
        found.append(sorted({item for each in missions for item in each["goal"]["items"]}))
    assert sorted(found) == [["book"], ["cup"]]


def test_no_key_of_an_earlier_mission_is_left(world):
    body = '<Script code="count += 1; picked := item" _successIf="item == 0"/>'
    world.serve(body, parameters={"blackboard.count": 10})
    first = world.send(item=7, extra=1)
    world.end_of(first)
    second = world.send(item=0)
    world.end_of(second)
    assert (first.result.count, first.result.picked) == (11, 7)
    assert second.result.count == 10 and not {"picked", "extra"} & vars(second.result).keys()


def test_a_parameter_does_not_overwrite_a_goals_field(world):
    world.serve('<Sleep msec="1000"/>', parameters={"blackboard.n": 1, "blackboard.m": 1})
    goal = world.send(n=5)
    world.until_status("RUNNING")
    world.robot.ros.parameters.apply({"blackboard.n": 2, "blackboard.m": 2})
    world.end_of(goal)
    assert (goal.result.n, goal.result.m) == (5, 2)


def test_feedback_is_sent_on_change_and_at_most_ten_times_a_second(world):
    count = '<Repeat num_cycles="200"><Script code="n += 1"/></Repeat>'
    same = '<Repeat num_cycles="200"><Script code="n = 200"/></Repeat>'
    world.serve(f"<Sequence>{count}{same}</Sequence>", tick_rate=100)
    goal = world.send(n=0)
    world.end_of(goal)
    counts = [each.n for each in goal.feedback()]
    assert counts == sorted(set(counts)) and counts[-1] == 200 and 15 <= len(counts) <= 21


def test_a_busy_robot_rejects_by_default(world):
    server = world.server()
    world.serve(job())
    first = world.send()
    world.until(lambda: server.running)
    assert world.end_of(world.send()) is Outcome.REJECTED
    assert first.outcome is None and not server.cancels


def test_a_replacement_waits_until_the_old_missions_goal_has_ended(world):
    server = world.server().ignore_cancels()
    world.serve(job("{n}"), "replace")
    first = world.send(n=1)
    world.until(lambda: server.running)
    second = world.send(n=2)
    world.advance(30)
    third = world.send(n=3)
    assert world.end_of(second) is Outcome.ABORTED
    assert first.outcome is None and len(server.goals) == 1
    server.obey_cancels()
    assert world.end_of(first) is Outcome.ABORTED and "newer goal" in first.result.message
    world.until(lambda: len(server.goals) == 2)
    server.succeed()
    assert world.end_of(third) is Outcome.SUCCEEDED
    assert [each.order for each in server.goals] == [1, 3]


def test_a_queue_keeps_its_order_and_its_size_and_a_queued_goal_can_be_cancelled(world):
    server = world.server()
    world.serve(job("{n}"), "queue", {"missions.work.queue_size": 3})
    goals = [world.send(n=n) for n in range(5)]
    assert world.end_of(goals[4]) is Outcome.REJECTED
    goals[2].cancel()
    assert world.end_of(goals[2]) is Outcome.CANCELED and goals[2].result.success is False
    for n in (0, 1, 3):
        world.until(lambda: server.running)
        server.succeed()
        assert world.end_of(goals[n]) is Outcome.SUCCEEDED
    assert [each.order for each in server.goals] == [0, 1, 3]


@pytest.mark.parametrize("how", ["stop", "deactivate", "shut_down"])
def test_stopping_answers_the_running_goal_and_the_queued_ones(world, how):
    server = world.server()
    robot = world.serve(job(), "queue")
    goals = [world.send() for _ in range(3)]
    world.until(lambda: server.running)
    getattr(robot, how)()
    assert [world.end_of(goal) for goal in goals] == [Outcome.ABORTED] * 3
    assert len(server.goals) == 1 and not server.running
    world.until(lambda: not robot.owes_answers())


def test_at_exit_a_server_that_goes_on_does_not_keep_the_answer_back(world):
    server = world.server().ignore_cancels()
    robot = world.serve(job())
    goal = world.send()
    world.until(lambda: server.running)
    robot.shut_down()
    world.advance(3)
    assert goal.outcome is Outcome.ABORTED and not robot.owes_answers()


def test_a_pause_holds_for_the_mission_that_takes_over(world):
    server = world.server()
    world.serve(job("{n}"), "replace")
    assert not world.command("pause").success and not world.command("start").success
    world.send(n=1)
    world.until(lambda: server.running)
    assert world.command("pause").success
    second = world.send(n=2)
    world.advance(10)
    assert world.robot.reporter.status == "PAUSED" and not server.running
    assert world.command("resume").success
    world.until(lambda: server.running)
    server.succeed()
    assert world.end_of(second) is Outcome.SUCCEEDED
    assert [each.order for each in server.goals] == [1, 2]


def test_a_reload_applies_from_the_next_mission_and_is_refused_whole(world):
    def version(number):
        return f'<Sequence><Sleep msec="1000"/><Script code="version := {number}"/></Sequence>'

    def run_once():
        goal = world.send()
        world.end_of(goal)
        return goal.result.version

    world.write_trees(Other="<AlwaysSuccess/>")
    other = {"missions.other.type": TYPE, "missions.other.tree": "Other"}
    robot = world.serve(version(1), parameters=other)
    running = world.send()
    world.until_status("RUNNING")
    world.write_trees(Work=version(2))
    assert world.command("reload").success
    assert world.end_of(running) is Outcome.SUCCEEDED and running.result.version == 1
    assert run_once() == 2

    world.write_trees(Work=version(3), Other='<SubTree ID="Gone"/>')
    reply = world.command("reload")
    assert not reply.success and "mission 'other'" in reply.message
    assert run_once() == 2 and len(robot.store.runs) == 3


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"missions.work.tree": "Wrok"}, "did you mean 'Work'"),
        ({"missions.work.when_bussy": "queue"}, "did you mean 'when_busy'"),
        ({"missions.work.when_busy": "wait"}, "one of reject, replace, queue"),
        ({"missions.b.type": TYPE}, "'missions.b.tree' is required"),
        ({"missions.b.tree": "Work"}, "'missions.b.type' is required"),
        ({"mission.b.tree": "Work"}, "did you mean 'missions'"),
        ({"missions.work.action_name": "a b"}, "not a valid name"),
        (
            {"missions.b.type": TYPE, "missions.b.tree": "Work", "missions.b.action_name": "work"},
            "the action /work belongs to 'work'",
        ),
        ({"on_finish": "repeat"}, "cannot repeat"),
        ({"tree_folders": ["package://no_such_package/trees"]}, "cannot find the package"),
    ],
)
def test_a_bad_set_up_is_refused(world, parameters, message):
    with pytest.raises(TreeError, match=message):
        world.serve("<AlwaysSuccess/>", parameters=parameters)


def execute(world, tree, payload=""):
    return world.send_goal(EXECUTE_TREE, "work", {"target_tree": tree, "payload": payload})


@pytest.mark.parametrize(
    ("tree", "payload", "reason"),
    [
        ("Wrok", "", "did you mean 'Work'"),
        ("../Work.xml", "", "no tree with the ID"),
        ("x" * 10**6, "", "no tree with the ID"),
        ("Work", "x" * 100_001, "too long"),
        ("Work", "{a: 1", "not JSON or YAML"),
        ("Work", "{a:1}", "put a space after"),
        ("Work", "battery: 1", "fed by a topic"),
        ("Work", '{"a": NaN}', "not JSON"),
        ("Work", '{"a": 1e999}', "not JSON"),
        ("Work", '{"a": "\\ud800"}', "not JSON"),
        ("Work", '{"a": ' + "[" * 40 + "]" * 40 + "}", "too deeply"),
        ("Work", '{"a": ' + "[" * 40_000 + "]" * 40_000 + "}", "too deeply"),
        ("Work", '{"battery": 1}', "fed by a topic"),
        ("Work", '{"@battery": 1}', "cannot be a key"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_execute_tree_goal_is_aborted_and_replaces_nothing(world, tree, payload, reason):
    feed = {"topic": "battery", "type": "std_msgs/msg/Float64", "max_age": 1}
    parameters = {f"topics.battery.{name}": value for name, value in feed.items()}
    world.serve(
        '<Sleep msec="{n}"/>', "replace", {"missions.work.type": EXECUTE_TREE, **parameters}
    )
    running = execute(world, "", json.dumps({"n": 9000}))
    world.until_status("RUNNING")
    bad = execute(world, tree, payload)
    assert world.end_of(bad) is Outcome.ABORTED
    assert reason in bad.result.return_message and len(bad.result.return_message) < 300
    assert world.end_of(running) is Outcome.SUCCEEDED


@pytest.mark.parametrize(
    ("payload", "keys"),
    [
        ('{"size": 2}', {"size": 2}),
        ("\ufeff {size: 2, to: [a, 'b']}", {"size": 2, "to": ["a", "b"]}),
        ("size: 2\r\nat: 12:30\r\nfast: True", {"size": 2, "at": "12:30", "fast": True}),
        ("note: it's: no map", {}),
        ("kitchen", {}),
    ],
)
def test_a_payload_may_be_json_yaml_or_any_text(world, payload, keys):
    robot = world.serve("<AlwaysSuccess/>", parameters={"missions.work.type": EXECUTE_TREE})
    assert world.end_of(execute(world, "Work", payload)) is Outcome.SUCCEEDED
    assert dict(robot.tree.blackboard) == {"payload": payload, **keys}


def file_with(body, name="Draft"):
    return f'<root BTCPP_format="4"><BehaviorTree ID="{name}">{body}</BehaviorTree></root>'


BAD_FILES = {
    "not XML yet": file_with("<Sequence>"),
    "empty tree": file_with(""),
    "unknown node": file_with("<Pik/>"),
    "unknown subtree": file_with('<SubTree ID="Later"/>'),
    "calls itself": file_with('<SubTree ID="Draft"/>'),
    "cannot be built": file_with(job(name="a b")),
}


@pytest.mark.parametrize("text", BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_by_name_unless_a_mission_names_it(world, tmp_path, text, caplog):
    (tmp_path / "a.xml").write_text(text)
    (tmp_path / "b.xml").write_text(file_with('<SubTree ID="Draft"/>', "Caller"))
    world.serve("<AlwaysSuccess/>", parameters={"missions.work.type": EXECUTE_TREE})
    assert "left out" in caplog.text and "a.xml" in caplog.text
    assert world.end_of(execute(world, "Work")) is Outcome.SUCCEEDED
    for name in ("Draft", "Caller"):
        assert world.end_of(bad := execute(world, name)) is Outcome.ABORTED
        assert f"the tree '{name}' cannot run: {tmp_path}" in bad.result.return_message

    (tmp_path / "a.xml").write_text(file_with("<AlwaysSuccess/>"))
    assert world.command("reload").success
    assert world.end_of(execute(world, "Caller")) is Outcome.SUCCEEDED

    (tmp_path / "a.xml").write_text(text)
    world.serve("<AlwaysSuccess/>")
    assert world.end_of(world.send()) is Outcome.SUCCEEDED
    for kind in (TYPE, EXECUTE_TREE):
        with pytest.raises(TreeError, match=r"a\.xml"):
            world.serve("", parameters={"missions.work.type": kind, "missions.work.tree": "Draft"})


def test_neither_of_two_trees_with_one_id_is_served(world, tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.xml").write_text(file_with("<AlwaysSuccess/>"))
    world.serve("<AlwaysSuccess/>", parameters={"missions.work.type": EXECUTE_TREE})
    assert world.end_of(bad := execute(world, "Draft")) is Outcome.ABORTED
    assert "already used" in bad.result.return_message


def test_a_subtree_never_runs_in_the_place_of_a_bad_main_tree(world, tmp_path):
    (tmp_path / "a.xml").write_text(BAD_FILES["not XML yet"])
    world.write_trees(Step="<AlwaysSuccess/>")
    given = {"tree_folders": [str(tmp_path)]}
    with pytest.raises(TreeError, match=r"a\.xml"):
        world.start(ExecutorNode, "/bt_executor", given)
    assert world.start(ExecutorNode, "/bt_executor", given | {"main_tree": "Step"}).run.under_way


@pytest.mark.parametrize("seed", range(30))
def test_whatever_happens_each_goal_has_one_true_answer_and_none_overlap(world, seed):
    chance, server, goals = random.Random(seed), world.server(), []
    parameters = {}
    for name in ("replace", "queue"):
        options = {"type": TYPE, "tree": "Work", "when_busy": name}
        parameters |= {f"missions.{name}.{key}": value for key, value in options.items()}
    robot = world.serve(job("{n}"), parameters=parameters)
    finished, steps = set(), ["send"] * 4 + ["succeed"] * 3 + ["abort", "cancel", "command", "mood"]
    for _ in range(80):
        step = chance.choice(steps)
        if step == "send":
            goals.append(world.send(chance.choice(["work", "replace", "queue"]), n=len(goals)))
        elif step in ("succeed", "abort") and server.running:
            finished |= {server.goals[-1].order} if step == "succeed" else set()
            getattr(server, step)()
        elif step == "cancel" and goals:
            chance.choice(goals[-4:]).cancel()
        elif step == "command":
            world.command(chance.choice(["pause", "resume", "resume", "stop", "reload"]))
        elif step == "mood":
            chance.choice([server.ignore_cancels, server.obey_cancels])()
        world.advance(chance.choice([0, 0.005, 0.2]))
        assert len(robot.ros.goals.live()) <= 1
    server.obey_cancels()
    world.advance(0.1)
    robot.shut_down()
    world.until(lambda: not robot.owes_answers())
    for n, goal in enumerate(goals):
        assert goal.answers == (goal.outcome is not Outcome.REJECTED)
        assert goal.outcome is not Outcome.SUCCEEDED or n in finished
        assert goal.result is None or goal.result.success is (goal.outcome is Outcome.SUCCEEDED)


def test_missions_leave_nothing_behind(world, caplog):
    caplog.set_level(logging.ERROR, "bt_py")
    robot = world.serve('<Sequence><Sleep msec="1"/><Script code="m := n"/></Sequence>')

    def left_after(missions):
        for _ in range(missions):
            assert world.end_of(world.send(n=1)) is Outcome.SUCCEEDED
        gc.collect()
        trees = sum(isinstance(each, Tree) for each in gc.get_objects())
        return trees, len(robot.ros.loop.timers), len(robot.store.runs)

    assert left_after(2) == left_after(50)


def test_a_goal_that_is_left_to_finish_holds_back_the_answer_until_a_cancel(world):
    server = world.server()
    place = job(ports='finish_if="true"')
    world.serve(f'<ForceSuccess><Timeout msec="500">{place}</Timeout></ForceSuccess>')
    goal = world.send()
    world.advance(30)
    assert goal.outcome is None and server.running and not server.cancels
    goal.cancel()
    world.end_of(goal)
    assert not server.running


def test_the_trees_of_several_missions_are_each_checked_as_a_main_tree(world, caplog):
    def serve():
        given = {"topics.stop.topic": "stop", "topics.stop.type": "std_msgs/msg/Bool"}
        given |= {"topics.stop.field": "data", "topics.stop.max_age": 1.0}
        for n in range(5):
            given |= {f"missions.m{n}.type": TYPE, f"missions.m{n}.tree": f"T{n}"}
        world.serve(job(), parameters=given)

    world.write_trees(**{f"T{n}": job() for n in range(5)})
    world.write_trees(T3=f'<Fallback><ScriptCondition code="stop"/>{job()}</Fallback>')
    with pytest.raises(TreeError, match=r"^mission 'm3': .*T3.xml.*goes silent"):
        serve()
    caplog.clear()
    world.write_trees(T3='<ScriptCondition code="stop"/>', Spare='<Sleep mses="1"/>')
    serve()
    assert caplog.text.count("unknown port 'mses'") == 1 and "never calls" in caplog.text
