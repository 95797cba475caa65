"""When a checkpoint is written, what that costs, and what an edit of the tree does to it."""

import sys

import pytest

from bt_py.executor.node import ExecutorNode
from bt_py.testing import SUCCESS, load
from bt_py.transport.interface import RELIABLE
from support.memory_world import job
from support.restarts import Disk, Robot
from support.scripted import document

DOSE = '<RosPublish topic_name="dose" type="std_msgs/msg/Int32" msg.data="1"/>'
PLUGIN = """
from bt_py.ros import AsyncAction

class Load(AsyncAction):
    async def run(self):
        for order in (1, 2):
            await self.call_action("pkg/action/Job", "job", order=order).options(once=True)
"""


@pytest.fixture
def world(tmp_path, monkeypatch, caplog):
    world = Robot(tmp_path, Disk(monkeypatch), caplog)
    yield world
    world.robot.shut_down()


def steps(*orders, around="Sequence"):
    return f"<{around}>{''.join(map(job, orders))}</{around}>"


def finish(world):
    assert world.command("resume").success
    while world.until(lambda: world.job.running or not world.robot.run.under_way) is not True:
        world.job.succeed()
    assert world.robot.reporter.status == "SUCCESS"


def test_an_awaited_goal_that_succeeds_while_the_executor_is_down_is_taken(world, tmp_path):
    (tmp_path / "load_node.py").write_text(PLUGIN)
    parameters = {"plugins": [str(tmp_path / "load_node.py")]}
    world.launch("<Load/>", parameters)
    world.reach(2)
    world.job.accept().ignore_cancels()
    world.kill(guardian=False)
    world.job.succeed()
    world.launch(None, parameters)
    finish(world)
    assert world.orders == [1, 2]


@pytest.mark.parametrize(
    "loop",
    [
        f'<Repeat num_cycles="100">{DOSE}</Repeat>',
        f'<KeepRunningUntilFailure><Sequence><ScriptCondition code="n &lt; 100"/>{DOSE}'
        '<Script code="n += 1"/></Sequence></KeepRunningUntilFailure>',
    ],
    ids=["counted by a control", "counted by a key"],
)
def test_a_loop_whose_running_path_stays_the_same_is_saved(world, loop):
    kind = world.node.message_type("std_msgs/msg/Int32")
    heard = world.node.subscribe(kind, "dose", RELIABLE, 1000)
    world.launch(f"<ForceSuccess>{loop}</ForceSuccess>", {"blackboard.n": 0})
    doses = []
    world.until(lambda: doses.extend(heard.take(1000)) or len(doses) >= 89)
    world.kill()
    world.launch(None, {"blackboard.n": 0})
    finish(world)
    assert len(doses) + len(heard.take(1000)) == 100


def test_a_run_once_beside_a_long_goal_is_saved(world):
    late = f'<Precondition if="go" else="SUCCESS"><RunOnce>{DOSE}</RunOnce></Precondition>'
    heard = world.node.subscribe(world.node.message_type("std_msgs/msg/Int32"), "dose", RELIABLE, 9)
    tree = f"<ReactiveSequence>{late}{job()}</ReactiveSequence>"
    world.launch(tree, {"blackboard.go": False})
    world.reach(1)
    world.robot.tree.blackboard["go"] = True
    world.advance(60)
    world.kill()
    world.launch(None, {"blackboard.go": False})
    finish(world)
    assert len(heard.take(9)) == 1


def test_a_wait_with_a_changing_reason_and_feedback_writes_nothing(world):
    near = '<ScriptCondition code="distance &lt; 0"/>'
    drive = job(ports='feedback.left="{left}"')
    feed = {"topic": "distance", "type": "std_msgs/msg/Float64", "field": "data", "max_age": 1.0}
    feed["fall_back"] = True
    distance = world.publisher("std_msgs/msg/Float64", "distance")
    world.launch(
        f"<ReactiveFallback>{near}{drive}</ReactiveFallback>",
        {f"topics.distance.{name}": value for name, value in feed.items()},
    )
    distance.publish({"data": 1.0})
    world.reach(1)
    world.advance(0.2)
    writes = world.disk.writes
    for n in range(100):
        distance.publish({"data": 1.0 + n})
        world.job.feedback(left=n)
        world.advance(0.05)
    assert world.robot.tree.blackboard["left"] == 99 and world.disk.writes == writes


def test_a_step_appends_little_however_large_the_tree_and_its_keys_are(world):
    world.launch(steps(*range(300))).tree.blackboard["path"] = list(range(20_000))
    world.reach(5)
    size = world.file.stat().st_size
    world.reach(6)
    assert 0 < world.file.stat().st_size - size < 1000 < size / 100


def test_a_write_that_a_power_cut_has_torn_is_left_out(world):
    world.launch(steps(1, 2, 3))
    world.reach(2)
    world.kill()
    world.file.write_bytes(world.file.read_bytes() + b'{"sha256": "0f\0\0\0')
    world.launch()
    finish(world)
    assert world.orders == [1, 2, 2, 3]


def retried(attempts):
    return (
        f'<RetryUntilSuccessful num_attempts="{attempts}">{steps(1, 2, 3)}</RetryUntilSuccessful>'
    )


@pytest.mark.parametrize(
    ("old", "new", "said", "rest"),
    [
        (retried(2), retried(3), "was '2' and is '3'", [2, 3]),
        (steps(1, 2, 3), steps(1, 2, 3, 4), "is new", [2, 3, 4]),
        (steps(1, 2, 3), steps(1, 2, 7, 3), "is new", [2, 7, 3]),
        (steps(1, 2, 3), steps(1, 2), "is gone", [2]),
        (steps(1, 2, 3), steps(2, 3), "is gone", [2, 3]),
        (steps(1, 2, 3), steps(1, 2, 4), "was '3' and is '4'", [2, 4]),
    ],
)
def test_it_resumes_after_an_edit_and_says_what_has_changed(world, old, new, said, rest):
    world.launch(old)
    world.reach(2)
    world.kill()
    world.launch(new)
    assert said in world.log
    finish(world)
    assert world.orders == [1, 2, *rest]


@pytest.mark.parametrize(
    "new", [steps(1, 3), steps(7, 1, 2, 3), steps(2, 1, 3), steps(1, 2, 3, around="Fallback")]
)
def test_an_edit_that_would_skip_or_repeat_a_step_is_refused_and_can_be_undone(world, new):
    world.launch(steps(1, 2, 3))
    world.reach(2)
    world.kill()
    world.launch(new)
    world.advance(5)
    assert world.robot.reporter.status == "IDLE" and "has changed since" in world.log
    world.write(steps(1, 2, 3))
    assert world.command("reload").success
    finish(world)
    assert world.orders == [1, 2, 2, 3]


def test_a_run_that_has_raised_goes_on_once_the_typo_is_put_right(world):
    tree = f'<Sequence>{job(1)}{job(2)}<Script code="x := 1 / DIVISOR"/>{job(3)}</Sequence>'
    world.launch(tree.replace("DIVISOR", "missing"))
    world.reach(2)
    world.job.succeed()
    world.until_status("ERROR")
    world.write(tree.replace("DIVISOR", "2"))
    assert world.command("reload").success
    finish(world)
    assert world.orders == [1, 2, 3]


def test_robots_that_are_given_one_file_each_get_their_own(world):
    given = {"tree_file": world.write(steps(1, 2)), "checkpoint_file": str(world.file)}
    paths = {}
    for name in ("a", "b", "b", "a"):
        robot = world.start(ExecutorNode, f"/{name}/bt_executor", given)
        path = robot.checkpoints.journal.writer.file.path
        assert paths.setdefault(name, path) == path
        robot.shut_down()
    assert [each.name for each in paths.values()] == ["run.json", "run.b.json"]


def test_no_private_name_is_stored(world):
    guard = '<ScriptCondition code="true"/>'
    tree = f"<ReactiveSequence>{guard}<Resumable>{retried(2)}</Resumable></ReactiveSequence>"
    world.launch(tree)
    world.reach(2)
    assert '"_' not in (text := world.file.read_text()) and "passed" not in text


def test_a_way_back_that_is_due_outlasts_a_restart(world):
    low = '<ScriptCondition code="low"/>'
    charge = f'<ReactiveSequence name="charge">{low}{job(8)}</ReactiveSequence>'
    back = f'<WayBack after="charge">{job(9)}</WayBack>'
    tree = (
        f"<ReactiveFallback>{charge}<Resumable>{steps(1, 2)}{back}</Resumable></ReactiveFallback>"
    )
    world.launch(tree, {"blackboard.low": False})
    world.reach(2)
    world.robot.parameters.live_keys.write("low", True)
    world.until(lambda: world.job.running == [{"order": 8}])
    world.kill()
    world.launch(None, {"blackboard.low": False}).parameters.live_keys.write("low", False)
    finish(world)
    assert world.orders == [1, 2, 8, 9, 2]


def test_a_tick_that_waits_does_the_same_work_however_large_the_tree_is():
    def lines_in_a_tick(count):
        step = f'<RetryUntilSuccessful num_attempts="2">{job(1)}</RetryUntilSuccessful>'
        tree, lines = load(document(f"<Sequence>{step * count}{job(2, 'last')}</Sequence>")), []
        tree.script("job", SUCCESS)
        tree.run(count / 5)
        assert tree.running("last")

        def trace(frame, event, _):
            lines.append(event)
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            tree.tick()
        finally:
            sys.settrace(before)
        return len(lines)

    assert lines_in_a_tick(200) < lines_in_a_tick(5) + 50


def test_a_key_that_an_edit_creates_in_a_passed_step_needs_a_value(world):
    def tree(first, last):
        return f'<Sequence><Script code="{first}"/>{steps(1, 2)}<Script code="{last}"/></Sequence>'

    world.launch(tree("a := 0", "a += 1"))
    world.reach(2)
    world.kill()
    world.launch(tree("a := 0; laps := 0", "a += 1; laps += 1"))
    assert world.robot.reporter.status == "IDLE" and "now writes 'laps'" in world.log
    world.kill()
    world.launch(None, {"blackboard.laps": 0})
    finish(world)
    assert world.orders == [1, 2, 2]
