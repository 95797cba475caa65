"""A condition that calls a service: when it asks, and what its answers may start or keep going."""

import random

import pytest

from bt_py import Input, Status
from bt_py.nav2.nodes.ports import PATH
from bt_py.ros import ServiceCondition
from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from support.memory_world import MemoryWorld, job
from support.scripted import document

ASK = (
    '<ServiceCondition service_name="free" type="pkg/srv/Free" request.way="{way}"'
    ' success_if="free"/>'
)
GUARDS = ["ReactiveSequence", "PipelineSequence", "WhileDoElse"]


class Oracle:
    """A server that says which ways are free, `delay` seconds after it is asked."""

    def __init__(self, world):
        self.free, self.delay, self.asked = {1}, 0.0, []
        self._world = world
        world.graph.services["/free"] = self._hear

    def _hear(self, request, reply):
        self.asked.append(request.way)
        answer = self._world.node.message_type("pkg/msg/Free").make(free=request.way in self.free)
        timer = self._world.robot.ros.loop.timer(1.0, lambda: (timer.stop(), reply(answer)))
        timer.start(self.delay)


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


def start(world, tree, **more):
    oracle, server = Oracle(world), world.server()
    world.run(tree, {"blackboard.way": 1}, **more)
    return oracle, server


def set_way(world, way):
    world.robot.runner.run.tree.blackboard["way"] = way


def failure(world):
    world.until_status("FAILURE")
    return world.robot.store.runs[-1].tree.failure


@pytest.mark.parametrize("delay", [0.0, 0.3])
@pytest.mark.parametrize("control", GUARDS)
def test_a_guard_keeps_one_goal_going_and_cancels_it_on_a_no(world, control, delay):
    oracle, server = start(world, f"<{control}>{ASK}{job()}</{control}>")
    oracle.delay = delay
    world.until(lambda: server.goals)
    world.advance(5)
    assert (len(server.goals), server.cancels) == (1, [])
    assert 10 <= len(oracle.asked) <= 55
    oracle.free = set()
    world.advance(2 * delay + 0.3)
    assert len(server.cancels) == 1 and not failure(world).no_data


@pytest.mark.parametrize("delay", [0.0, 0.15])
@pytest.mark.parametrize("control", GUARDS)
@pytest.mark.parametrize(
    "group",
    [
        f"<Sequence>{ASK * 2}</Sequence>",
        f"<Sequence>{ASK}<Sequence>{ASK * 2}</Sequence></Sequence>",
        f"<Fallback><ForceFailure>{ASK}</ForceFailure>{ASK}</Fallback>",
    ],
    ids=["two", "three", "either"],
)
def test_a_group_of_them_is_one_guard(world, group, control, delay):
    oracle, server = start(world, f"<{control}>{group}{job()}</{control}>")
    oracle.delay = delay
    world.advance(5)
    assert (len(server.goals), server.cancels) == (1, [])
    oracle.free = set()
    world.advance(2 * delay + 0.3)
    assert len(server.cancels) == 1 and not failure(world).no_data


def test_each_entry_to_a_group_asks_anew(world):
    oracle, _ = start(world, f'<Repeat num_cycles="3"><Sequence>{ASK * 2}</Sequence></Repeat>')
    world.until_status("SUCCESS")
    assert len(oracle.asked) == 6


def test_nothing_starts_before_the_first_answer(world):
    oracle, server = start(world, f"<PipelineSequence>{ASK}{job()}</PipelineSequence>")
    oracle.delay, oracle.free = 0.8, set()
    assert not failure(world).no_data and not server.goals


@pytest.mark.parametrize("control", GUARDS)
def test_a_server_that_falls_silent_ends_the_goal_for_lack_of_data(world, control):
    oracle, server = start(world, f"<{control}>{ASK}{job()}</{control}>")
    world.until(lambda: server.goals)
    oracle.delay = 1e6
    world.advance(1.1)
    assert server.cancels
    assert failure(world).no_data and "no reply from /free" in failure(world).reason


def test_a_reply_that_is_older_than_max_age_is_never_a_yes(world):
    oracle, server = start(world, f"<Sequence><Inverter>{ASK}</Inverter>{job()}</Sequence>")
    oracle.delay, oracle.free = 1.2, set()
    assert failure(world).no_data and not server.goals


def test_each_entry_asks_anew(world):
    steps = f'{ASK}<Script code="way += 1"/>'
    oracle, _ = start(world, f'<Repeat num_cycles="3"><Sequence>{steps}</Sequence></Repeat>')
    oracle.free = {1, 2}
    assert not failure(world).no_data and oracle.asked == [1, 2, 3]


@pytest.mark.parametrize("control", GUARDS)
def test_after_a_pause_the_goal_waits_for_a_new_answer(world, control):
    oracle, server = start(world, f"<{control}>{ASK}{job()}</{control}>")
    world.until(lambda: server.goals)
    assert world.command("pause").success
    oracle.free, oracle.delay = set(), 0.5
    assert world.command("resume").success
    assert not failure(world).no_data and len(server.goals) == 1


def test_a_no_stands_too_while_the_alternative_runs(world):
    oracle, server = start(world, f"<ReactiveFallback>{ASK}{job()}</ReactiveFallback>")
    oracle.free = set()
    world.advance(3)
    assert (len(server.goals), server.cancels) == (1, [])
    oracle.free = {1}
    world.until_status("SUCCESS")


def test_its_questions_do_not_fill_the_log(world, caplog):
    caplog.set_level("INFO")
    oracle, _ = start(world, f"<ReactiveSequence>{ASK}{job()}</ReactiveSequence>")
    world.advance(3)
    assert len(oracle.asked) > 10 and "the goal of" in caplog.text
    assert "the call of" not in caplog.text


def test_a_question_that_changes_on_every_tick_starves_nothing(world):
    both = ASK + ASK.replace("/>", ' max_age="3"/>')
    tree = f'<ReactiveSequence><Script code="way += 1"/>{both}{job()}</ReactiveSequence>'
    oracle, server = start(world, tree)
    oracle.free, oracle.delay = range(10**6), 0.12
    world.advance(3)
    assert (len(server.goals), server.cancels) == (1, [])


@pytest.mark.parametrize("seed", range(10))
def test_a_goal_goes_out_only_for_a_way_that_was_said_to_be_free(world, seed):
    dice, step = random.Random(seed), job("{way}")
    loop = f"<KeepRunningUntilFailure>{step}</KeepRunningUntilFailure>"
    oracle, server = start(world, f"<ReactiveSequence>{ASK}{loop}</ReactiveSequence>")
    oracle.free = {1, 2, 3}
    for way in (2, 3, 4):
        world.until(lambda: server.running)
        oracle.delay = dice.uniform(0, 0.3)
        world.advance(dice.uniform(0.7, 1))
        set_way(world, way)
        server.succeed()
    failure(world)
    assert [goal.order for goal in server.goals] == [1, 2, 3]


class IsDoorOpen(ServiceCondition):
    service_type, service_name = "pkg/srv/Door", "door"
    door = Input(str)

    def make_request(self, request):
        request.door = self.door

    def on_response(self, response):
        return Status.SUCCESS if response.open else self.fail("the door is shut")


def test_a_user_writes_one_and_scripts_it_like_a_condition():
    xml = f'<ReactiveSequence><IsDoorOpen door="lab"/>{job()}</ReactiveSequence>'
    tree = load(document(xml), plugins=IsDoorOpen)
    assert not tree.warnings
    tree.script("IsDoorOpen", True)
    assert tree.run(1) is RUNNING and tree.started("RosAction") == 1
    tree.script("IsDoorOpen", False)
    assert tree.tick() is FAILURE


@pytest.mark.parametrize("node", ["IsPathValid", "ValidatePath"])
@pytest.mark.parametrize("control", GUARDS)
def test_a_blocked_path_cancels_follow_path(control, node):
    xml = f'<{control}><{node} path="{{path}}"/><FollowPath path="{{path}}"/></{control}>'
    path = PATH.convert("0;map;0;map;1;0;0;0;0;0;1", {})
    tree = load(document(xml), blackboard={"path": path})
    planner, controller = tree.service("is_path_valid"), tree.server("follow_path")
    planner.always(is_valid=True)
    assert tree.run(3) is RUNNING and (len(controller.goals), controller.cancels) == (1, [])
    planner.always(is_valid=False)
    assert tree.run(0.3) is FAILURE and len(controller.cancels) == 1


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ({"success": True, "costs": [254.0]}, FAILURE),
        ({"success": True, "costs": [255.0]}, SUCCESS),
        ({"success": False, "costs": [0.0]}, FAILURE),
    ],
)
def test_a_pose_is_free_only_if_the_costmap_says_so(reply, status):
    xml = '<Inverter><CheckPoseOccupancy pose="0;map;1;0;0;0;0;0;1"/></Inverter>'
    tree = load(document(xml))
    tree.service("CheckPoseOccupancy").always(**reply)
    assert tree.run() is status
