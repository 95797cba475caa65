"""The executor does not let a silent topic start the robot, unless it is told to."""

import pytest
from std_msgs.msg import Bool

from bt_py import Condition, TreeError
from bt_py.ros import Subscription
from support.processes import executor
from support.world import feed, job

STOP_OR_DRIVE = f"<ReactiveFallback>{{}}{job()}</ReactiveFallback>"
FED = STOP_OR_DRIVE.format('<ScriptCondition code="estop"/>')


def test_a_tree_that_would_drive_on_silence_is_refused(world):
    with pytest.raises(TreeError, match=r"'job1': if \S*estop goes silent"):
        world.run(FED, feed("estop", "Bool", 1))


def test_fall_back_lets_it_drive_and_an_unread_feed_is_named(world):
    server = world.server()
    feeds = feed("estop", "Bool", 1, fall_back=True) | feed("spare", "Bool", 1)
    process = executor(world, FED, startup_timeout=0.1, **feeds)
    world.until(lambda: 1 in server.running and "reads topics.spare" in process.output)
    assert "reads topics.estop" not in process.output


def test_a_topic_condition_answers_if_stale_when_its_topic_dies(world):
    server = world.server()
    timer = world.stream(world.publisher(Bool, "estop"), Bool(data=False))
    guard = (
        '<TopicCondition topic_name="estop" type="std_msgs/msg/Bool" max_age="1" code="data"'
        ' if_stale="true"/>'
    )
    world.run(STOP_OR_DRIVE.format(guard))
    world.until(lambda: 1 in server.running)
    timer.cancel()
    world.until_status("SUCCESS")
    world.until(lambda: "canceled 1" in server.log)


class Pressed(Condition):
    estop = Subscription("std_msgs/msg/Bool", "estop", field="data", max_age=1.0)

    def check(self):
        return self.estop


def register(factory):
    factory.register(Pressed)


COPY = '<ForceSuccess><Script code="pressed := estop"/></ForceSuccess>'
UNLESS_PRESSED = '<ReactiveSequence><WaitUntil code="!pressed"/>{}</ReactiveSequence>'
SHAPES = {
    "flag": f"<ReactiveSequence>{COPY}{UNLESS_PRESSED}</ReactiveSequence>",
    "sibling": f"<ParallelAll><KeepRunningUntilFailure>{COPY}</KeepRunningUntilFailure>"
    f"{UNLESS_PRESSED}</ParallelAll>",
    "timeout": '<Fallback><Timeout msec="50"><WaitUntil code="estop"/></Timeout>{}</Fallback>',
    "subscription": "<ReactiveFallback><Pressed/>{}</ReactiveFallback>",
    "service": '<Fallback><ServiceCondition service_name="dead" type="std_srvs/srv/Trigger"'
    ' timeout="0.1"/>{}</Fallback>',
}


def run_forever(world, body):
    settings = {"blackboard.pressed": False, **feed("estop", "Bool", 1)}
    tree = f'<RetryUntilSuccessful num_attempts="-1">{body}</RetryUntilSuccessful>'
    world.run(tree, settings, plugins=[__name__], startup_timeout=0.1)


@pytest.mark.parametrize("shape", SHAPES)
def test_silence_sends_no_goal(world, shape):
    server = world.server()
    run_forever(world, SHAPES[shape].format(job()))
    world.ticks(20)
    world.elapse(0.5)
    assert not server.log


@pytest.mark.parametrize("shape", ["timeout", "subscription", "service"])
def test_one_node_can_be_allowed(world, shape):
    server = world.server()
    run_forever(world, SHAPES[shape].format(job(_runWithoutData="true")))
    world.until(lambda: 1 in server.running)


@pytest.mark.parametrize("shape", ["flag", "sibling", "subscription"])
def test_the_goal_is_cancelled_when_the_topic_dies(world, shape):
    server = world.server()
    timer = world.stream(world.publisher(Bool, "estop"), Bool(data=False))
    run_forever(world, SHAPES[shape].format(job()))
    world.until(lambda: 1 in server.running)
    timer.cancel()
    world.until(lambda: "canceled 1" in server.log)
