"""Work that succeeds in spite of a halt is not done twice, and `finish_if` lets it succeed."""

from pathlib import Path

import pytest

from bt_py import TreeError
from bt_py.executor.node import ExecutorNode
from bt_py.testing import RUNNING, SUCCESS, load
from bt_py.testing.servers import PlayedService
from support import delivery
from support.memory_world import MemoryWorld, job
from support.scripted import document

RESULT = 'result.value="{value}"'
CALL = '<RosService service_name="call" type="pkg/srv/Call" response.value="{value}" %s/>'
FINISHING = job(ports=f'{RESULT} finish_if="!estop"')


class Robot(MemoryWorld):
    """The key `go` interrupts the tree, and `estop` is a feed."""

    def launch(self, tree, *, max_age="inf", **more):
        self.job = self.server()
        self.call = PlayedService(self.graph, "/call", self.node.service_type("pkg/srv/Call"))
        self.estop = self.publisher("std_msgs/msg/Bool", "estop")
        feed = {"topic": "estop", "type": "std_msgs/msg/Bool", "field": "data", "wake": True}
        feed |= {"max_age": float(max_age), "if_stale": False}
        given = {f"topics.estop.{name}": value for name, value in feed.items()}
        self.run(tree, given | {"blackboard.go": True}, **more)
        self.estop.publish({"data": False})
        self.until(lambda: self.job.running or self.call.requests)
        self.advance(0.1)

    def go(self, value):
        self.robot.tree.blackboard["go"] = value
        self.advance(0.2)

    def order(self, command):
        assert self.command(command).success
        self.advance(0.2)


def guarded(tree):
    return f'<ReactiveSequence><WaitUntil code="go"/>{tree}</ReactiveSequence>'


@pytest.fixture
def world(tmp_path):
    return Robot(tmp_path)


@pytest.fixture(params=["pause", "Resumable"])
def switch(request, world):
    """Interrupts a Resumable in the guarded tree, or goes on, in either way."""
    if request.param == "pause":
        return lambda on: world.order("resume" if on else "pause")
    return world.go


def resumable(tree):
    return guarded(f"<Resumable>{tree}</Resumable>")


@pytest.mark.parametrize("on_resume", ["restart", "fail"])
@pytest.mark.parametrize("ends", ["in the pause", "after it", "after a second one"])
def test_a_goal_that_succeeds_in_spite_of_its_cancel_is_taken(world, switch, on_resume, ends):
    world.launch(resumable(job(ports=f'{RESULT} on_resume="{on_resume}"')))
    world.job.ignore_cancels()
    for on in {"in the pause": [0], "after it": [0, 1], "after a second one": [0, 1, 0, 1]}[ends]:
        switch(bool(on))
    assert world.job.cancels
    world.job.succeed(value=7)
    if ends == "in the pause":
        world.advance(60)
        switch(True)
    world.until_status("SUCCESS")
    assert world.robot.tree.blackboard["value"] == 7 and len(world.job.goals) == 1


@pytest.mark.parametrize("on_resume", ["restart", "fail"])
@pytest.mark.parametrize("end", ["cancel", "abort", "succeed"])
def test_a_goal_that_does_not_succeed_follows_on_resume(world, switch, on_resume, end):
    world.launch(resumable(job(ports=f'on_resume="{on_resume}"')))
    world.job.ignore_cancels()
    switch(False)
    switch(True)
    getattr(world.job, end)(success=False)
    if on_resume == "fail":
        world.until_status("FAILURE")
        assert "on_resume" in world.robot.tree.failure.reason and len(world.job.goals) == 1
    else:
        world.until(lambda: len(world.job.goals) == 2)


def test_a_cancel_that_never_ends_fails_the_resumed_node_in_time(world, switch):
    world.launch(resumable(job()), cancel_timeout=3)
    world.job.ignore_cancels()
    switch(False)
    switch(True)
    world.advance(3)
    assert "held back" in world.robot.tree.failure.reason


@pytest.mark.parametrize("on_resume", ["restart", "fail"])
@pytest.mark.parametrize("resumes_first", [False, True])
def test_a_reply_to_an_interrupted_call_is_taken(world, switch, on_resume, resumes_first):
    world.launch(resumable(CALL % f'on_resume="{on_resume}"'))
    switch(False)
    if resumes_first:
        switch(True)
    world.call.reply(value=7)
    if not resumes_first:
        switch(True)
    world.until_status("SUCCESS")
    assert world.robot.tree.blackboard["value"] == 7 and len(world.call.requests) == 1


@pytest.mark.parametrize("replies", [False, True])
def test_a_call_that_has_failed_or_is_lost_is_made_again(world, switch, replies):
    world.launch(resumable(CALL % ""))
    switch(False)
    if replies:
        world.call.reply(success=False)
    switch(True)
    world.until(lambda: len(world.call.requests) == 2)
    world.call.reply(value=7)
    world.until_status("SUCCESS")


@pytest.mark.parametrize("tree", [job(), CALL % ""])
def test_the_result_is_forgotten_when_the_node_is_halted_for_good(world, tree):
    world.launch(guarded(tree))
    world.job.ignore_cancels()
    world.order("pause")
    world.job.succeed() if world.job.goals else world.call.reply()
    world.go(False)
    world.order("resume")
    world.go(True)
    assert len(world.job.goals + world.call.requests) == 2


def test_the_result_counts_for_one_round_of_a_loop(world, switch):
    world.launch(resumable(f'<Repeat num_cycles="2">{job()}</Repeat>'))
    world.job.ignore_cancels()
    switch(False)
    world.job.succeed()
    switch(True)
    assert len(world.job.goals) == 2 and world.robot.reporter.status == "RUNNING"


def test_other_requests_wait_for_a_finishing_goal_without_a_timeout(world):
    dock = world.server("dock")
    other = f'<Fallback><ScriptCondition code="go"/>{job(name="dock")}</Fallback>'
    world.launch(f"<ReactiveSequence>{other}<Resumable>{FINISHING}</Resumable></ReactiveSequence>")
    world.go(False)
    world.advance(100)
    assert not dock.goals and not world.job.cancels and world.robot.reporter.status == "RUNNING"
    world.job.succeed(value=7)
    world.until(lambda: dock.running)
    dock.succeed()
    world.until_status("SUCCESS")
    assert world.robot.tree.blackboard["value"] == 7 and len(world.job.goals) == 1


def test_resuming_takes_a_finishing_goal_up_again(world, switch):
    world.launch(resumable(FINISHING))
    switch(False)
    switch(True)
    world.estop.publish({"data": True})  # the script is only about a halted node
    world.advance(30)
    world.job.succeed(value=7)
    world.until_status("SUCCESS")
    assert not world.job.cancels and len(world.job.goals) == 1


@pytest.fixture(params=["running", "paused", "finished"])
def halted(request, world):
    """Returns a function that leaves a goal to finish, with the tree in each of three states."""

    def halt(**options):
        tree = guarded(FINISHING)
        if request.param == "finished":
            tree = tree.replace("WaitUntil", "ScriptCondition")
        world.launch(tree, **options)
        world.order("pause") if request.param == "paused" else world.go(False)
        assert world.job.running and not world.job.cancels

    return halt


def test_a_moments_estop_cancels_a_finishing_goal_at_once(world, halted):
    halted()
    for value in (True, False):
        world.estop.publish({"data": value})
    world.advance(0.005)
    assert world.job.cancels


def test_silence_cancels_a_finishing_goal_whatever_if_stale_says(world, halted):
    halted(max_age=2)
    world.estop.publish({"data": False})
    world.advance(1.95)
    assert not world.job.cancels
    world.advance(0.11)
    assert world.job.cancels


@pytest.mark.parametrize("end", ["stop", "start", "reload", "deactivate", "shut_down", "on_error"])
def test_ending_the_run_cancels_a_finishing_goal(world, halted, end):
    halted()
    if end == "reload":
        assert world.command(end).success
    else:
        getattr(world.robot, end)(*[TreeError("a callback raised")] * (end == "on_error"))
    world.advance(0.005)
    assert world.job.cancels


@pytest.mark.parametrize(
    "tree",
    [
        f'<Parallel>{FINISHING}<Script _skipIf="go" code="x := 1 + \'a\' * 2"/></Parallel>',
        guarded(job(ports='finish_if="!estop" _onHalted="x := 1 + \'a\' * 2"')),
        guarded(job(ports='finish_if="never_written"')),
        guarded(job(ports='finish_if="estop"')),
        job(ports='finish_if="!estop" feedback_timeout="0.25"'),
    ],
)
def test_an_error_a_false_script_or_the_nodes_own_failure_cancels(world, tree):
    world.launch(tree)
    world.go(False)
    world.advance(0.2)
    assert world.job.cancels


def nav2_tree(xml, **values):
    tree = load(document(xml), plugins=["bt_py.nav2"])
    tree.blackboard.update(values)
    return tree


def test_a_nav2_action_is_left_to_finish_and_its_outputs_are_taken():
    tree = nav2_tree('<Spin finish_if="safe" error_code_id="{code}"/>', safe=True)
    server = tree.server("Spin")
    tree.run(1)
    tree.pause()
    tree.blackboard["code"] = 1
    server.succeed(error_code=0)
    tree.advance(1)
    tree.resume()
    assert tree.tick() is SUCCESS and tree.blackboard["code"] == 0
    assert len(server.goals) == 1 and not server.cancels


@pytest.mark.parametrize(("controller", "goals"), [("a", 1), ("b", 2)])
def test_an_action_that_follows_its_inputs_is_sent_again_if_they_have_changed(controller, goals):
    tree = nav2_tree('<FollowPath controller_id="{controller}"/>', controller="a")
    server = tree.server("FollowPath").ignore_cancels()
    tree.run(1)
    tree.pause()
    server.succeed(error_code=0)
    tree.blackboard["controller"] = controller
    tree.resume()
    assert tree.run(1) is (SUCCESS if goals == 1 else RUNNING) and len(server.goals) == goals


@pytest.mark.parametrize("choice", [{"if_stale": 0.0}, {"fall_back": True}])
def test_a_mission_that_stops_to_charge_loads_without_a_warning(world, caplog, choice):
    given = {key: value for key, value in delivery.PARAMETERS.items() if "if_stale" not in key}
    given |= {f"topics.battery.{option}": value for option, value in choice.items()}
    path = world.write("")
    Path(path).write_text(delivery.mission(4))
    world.start(ExecutorNode, "/bt_executor", given | {"tree_file": path})
    assert not caplog.records
